skip_without_device()
skip_if_not_installed("Matrix")

krylov_methods <- c("cg", "bicgstab", "gmres")
plane <- poisson_matrix(10, 2)
loads <- cos(seq_len(100))

test_that("each method matches Matrix on its data and on Poisson problems", {
  interpreted({
    counties <- Matrix::Diagonal(3111) - 0.9 * matrix_data("USCounties")
    for (a in list(poisson_matrix(20, 2), poisson_matrix(8, 3), counties)) {
      b <- sin(seq_len(nrow(a)))
      for (method in krylov_methods) {
        expect_equal(as.vector(expect_solves(a, b, method)), as.vector(Matrix::solve(a, b)))
      }
    }
    knex <- matrix_data("KNex")
    x <- gpuSparse(knex$mm)
    expect_equal(as.vector(gpuSolve(crossprod(x), crossprod(x, knex$y), tol = 1e-13)),
                 as.vector(Matrix::qr.coef(Matrix::qr(knex$mm), knex$y)))
  })
})

test_that("dense, float, named and several right-hand sides work", {
  dense <- as.matrix(plane)
  colnames(dense) <- paste0("x", 1:100)
  both <- cbind(u = loads, v = 0, w = 1)
  for (method in krylov_methods) {
    expect_equal(c(gpuSolve(dense, loads, method))[], solve(dense, loads))
    for (a in list(gpuSparse(plane, "float"), gpuMatrix(dense, type = "float"))) {
      x <- gpuSolve(a, loads, method)
      expect_identical(typeof(x), "float")
      expect_lt(true_residual(plane, loads, x), 1.1e-5)
    }
    expect_solves(plane, loads, method, preconditioner = "none")
  }
  x <- gpuSolve(gpuMatrix(dense), both)
  expect_equal(as.matrix(x)[, ], solve(dense, both))
  expect_identical(attr(x, "iterations") > 0L, c(TRUE, FALSE, TRUE))
  expect_s4_class(gpuSolve(plane, matrix(TRUE, 100)), "gpuVector")
  expect_identical(dim(gpuSolve(plane, matrix(0, 100, 0))), c(100L, 0L))
  expect_length(gpuSolve(diag(0), numeric()), 0L)
})

test_that("the scale of the system does not matter", {
  for (method in krylov_methods) {
    for (scales in list(c(1, 1e-200), c(1, 1e200), c(1e-200, 1), c(1e300, 1e300))) {
      expect_solves(plane * scales[1L], loads * scales[2L], method)
    }
    x <- gpuSolve(gpuSparse(plane * 1e-30, "float"), loads * 1e-25, method)
    expect_lt(true_residual(plane * 1e-30, loads * 1e-25, x), 1.1e-5)
  }
  expect_solves(as.matrix(plane) * 1e200, loads, preconditioner = "none")
  for (scale in c(1e-200, 1e200)) {
    expect_match(failure_of(gpuSolve(plane * scale, loads / scale))$message, "out of the range")
  }
})

test_that("systems that are solved at once do not divide zero by zero", {
  for (method in krylov_methods) {
    zero <- gpuSolve(plane, numeric(100), method, start = loads)
    expect_identical(zero[], structure(numeric(100), residual = 0, iterations = 0L))
    for (a in list(Matrix::Diagonal(5), Matrix::Diagonal(x = 2^(1:5)), matrix(-4))) {
      expect_lte(attr(expect_solves(a, seq_len(nrow(a)), method), "iterations"), 2L)
    }
    expect_solves(diag(3), c(1, 0, 0), method)
  }
})

test_that("a Krylov space that ends early is no breakdown", {
  withr::local_seed(1)
  for (trial in 1:40) {
    size <- sample(2:6, 1)
    a <- diag(sample(runif(2, 1, 3), size, TRUE))
    b <- rnorm(size)
    x <- gpuSolve(gpuSparse(a, sample(c("float", "double"), 1)), b, sample(krylov_methods[-1L], 1),
                  preconditioner = sample(c("jacobi", "none"), 1))
    expect_lt(true_residual(a, b, x), 1.1e-5)
  }
})

test_that("Jacobi undoes bad scaling, and bears zeros on the diagonal", {
  interpreted({
    sizes <- Matrix::Diagonal(x = 10^seq(0, 3, length.out = 100))
    for (method in krylov_methods) {
      expect_solves(sizes %*% plane %*% sizes, loads, method, maxit = 400)
    }
    failure_of(gpuSolve(sizes %*% plane %*% sizes, loads, maxit = 400, preconditioner = "none"))
    saddle <- rbind(cbind(plane, 1), c(rep(1, 100), 0))
    expect_solves(saddle, c(loads, 1), "gmres", restart = 101)
    expect_solves(matrix(c(0, 1, 1, 0), 2), c(1, 2), "gmres")
  })
})

test_that("a matrix that does not suit the method is solved truly or not at all", {
  drift <- plane + Matrix::bandSparse(100, k = c(-1, 1), diagonals = lapply(c(-1.5, 1.5), rep, 99))
  for (method in c("bicgstab", "gmres")) expect_solves(drift, loads, method)
  error <- failure_of(gpuSolve(drift, loads, "cg", maxit = 1e6))
  expect_match(error$message, "not symmetric")
  expect_lt(error$iterations, 1000)
  expect_solves(-plane, loads)
  expect_solves(plane - 1.1 * Matrix::Diagonal(100), loads)
  expect_match(failure_of(gpuSolve(diag(c(1, -1)), c(1, 1), "cg"))$message, "broke down")
  for (method in krylov_methods) {
    for (singular in list(diag(c(1, 0)), matrix(0, 2, 2), matrix(1, 2, 2))) {
      error <- failure_of(gpuSolve(gpuSparse(singular), c(1, 2), method))
      expect_equal(error$residual, true_residual(singular, c(1, 2), error$solution))
    }
  }
})

test_that("not converging gives the best iterate, from which a solve can go on", {
  for (method in krylov_methods) {
    error <- failure_of(gpuSolve(plane, loads, method, maxit = 7))
    expect_s3_class(error, "clmatrix_error")
    expect_identical(error$iterations, 7L)
    expect_lt(error$residual, 0.5)
    expect_equal(error$residual, true_residual(plane, loads, error$solution))
    x <- expect_solves(plane, loads, method, start = error$solution)
    expect_identical(attr(gpuSolve(plane, loads, method, start = x), "iterations"), 0L)

    error <- failure_of(gpuSolve(gpuSparse(plane, "float"), loads, method, tol = 1e-12))
    expect_match(error$message, "stopped falling")
    expect_lt(error$residual, 1e-6)
  }
})

test_that("bad arguments are refused", {
  expect_error(gpuSolve(plane, replace(loads, 3, NaN)), "`b` has missing")
  expect_error(gpuSolve(plane, loads, start = loads / 0), "`start` has missing")
  expect_error(gpuSolve(diag(c(1, NA)), 1:2), "`a` has missing")
  expect_error(gpuSolve(gpuSparse(diag(c(1, Inf))), 1:2), "`a` has missing")
  for (code in alist(gpuSolve(plane[, -1], loads), gpuSolve(plane, 1:3), gpuSolve(1:3, 1:3),
                     gpuSolve(plane, loads, start = 1))) {
    expect_error(eval(code), class = "clmatrix_shape_error")
  }
  for (bad in list(list(method = "lu"), list(tol = -1), list(tol = NA), list(maxit = -1),
                   list(restart = 0), list(preconditioner = "ilu"),
                   list(method = "cg", preconditioner = "ilut"))) {
    expect_error(do.call(gpuSolve, c(list(plane, loads), bad)), class = "clmatrix_argument_error")
  }
})

test_that("a solve stays on the device, is counted and keeps to the memory limit", {
  a <- gpuSparse(poisson_matrix(30, 2))
  b <- gpuSync(gpuVector(1, 900))
  iterations <- attr(gpuSolve(a, b), "iterations")
  counts <- counted(gpuSolve(a, b))
  expect_identical(c(counts$uploads, counts$compiles), c(0, 0))
  expect_identical(counts$download_bytes, 8 * counts$downloads)
  expect_gt(counts$launches, iterations)
  used <- gpuFree()$bytes_in_use
  withr::local_options(clmatrix.memory_limit = used + 20 * 8 * 900)
  expect_s4_class(gpuSolve(a, b), "gpuVector")
  expect_error(gpuSolve(a, b, "gmres"), class = "clmatrix_memory_error")
  expect_identical(gpuFree()$bytes_in_use, used)
})

test_that("a device without doubles multiplies and solves", {
  withr::local_options(clmatrix.type = "float")
  with_device_settings(list(double = FALSE), {
    expect_lt(true_residual(plane, loads, gpuSolve(plane, loads)), 1.1e-5)
    expect_error(gpuSparse(plane, "double"), class = "clmatrix_type_error")
  })
})

test_that("a time limit stops a solve", {
  seen <- in_new_process(function() {
    a <- gpuSparse(toeplitz(c(2, -1, numeric(298))))
    slow <- function(maxit) {
      gpuSolve(a, rep(1, 300), "gmres", maxit = maxit, preconditioner = "jacobi", restart = 1)
    }
    try(slow(3), silent = TRUE)
    gpuStats(reset = TRUE)
    setTimeLimit(elapsed = 0.5, transient = TRUE) # R looks at this where it looks for Ctrl-C.
    outcome <- tryCatch(slow(1e5), error = conditionMessage)
    setTimeLimit()
    list(outcome, gpuStats()$launches > 20, sum(a %*% rep(1, 300)))
  })
  expect_identical(seen, list("reached elapsed time limit", TRUE, 2))
})

test_that("a right-hand side that float cannot hold is an error, not a solution of zeros", {
  a <- gpuSparse(plane, "float")
  for (b in list(loads * 1e-60, loads * 1e60, cbind(loads, loads * 1e-42))) {
    expect_error(gpuSolve(a, b), "range of float", class = "clmatrix_argument_error")
  }
  expect_identical(sum(abs(gpuSolve(a, 0 * loads))), 0)
})

test_that("a sparse matrix on the host goes to the device of the first guess", {
  skip_without_two_devices()
  expect_identical(gpuDevice(gpuSolve(plane, loads, start = gpuVector(loads, device = 2))), 2L)
  expect_error(gpuSolve(plane, gpuVector(loads, device = 1:2)), "gpuSolve.*split",
               class = "clmatrix_unsupported_error")
})
