skip_without_device()

singular <- matrix(c(1, 2, 2, 4), 2)
hilbert <- function(order) 1 / (outer(seq_len(order), seq_len(order), "+") - 1)

test_that("systems are solved as in base R", {
  right <- matrix(as.double(1:6), 3, dimnames = list(NULL, c("u", "v")))
  in_each_form(forms = system_forms, expect_all_as_base(
    solve(M(general)), solve(M(general), named), solve(M(general), M(right)),
    solve(general, V(1:3)), solve(M(unname(general)), V(named)), solve(t(M(square))),
    solve(M(matrix(1:4, 2))), solve(V(4)), solve(V(4), 2),
    solve(M(matrix(c(1e-20, 1, 1, 1), 2)), 1:2),
    solve(M(singular)), solve(M(hilbert(14))), solve(M(hilbert(3)), tol = 0.01), solve(M(wide)),
    dim(solve(M(hilbert(14)), tol = 0)), solve(M(square), 1:3), solve(M(matrix(0, 0, 0))),
    solve(M(general), right[, 0]), solve(M(square), c(1, NA)), solve(M(square * 1e-300), 1:2),
    solve(M(square * 1e300), 1:2), solve(M(diag(c(1, 1e-20)))),
    exact_na = FALSE, scale = 0.1
  ))
})

test_that("floats need no doubles", {
  in_each_form(forms = list(list(), tiny_blocks_without_double), expect_all_as_base(
    solve(MF(general), 3:1), det(MF(general)), rcond(MF(general)),
    scale = 1
  ))
})

test_that("singular systems say why", {
  in_each_form(forms = system_forms, {
    kind <- "clmatrix_singular_error"
    expect_error(solve(gpuMatrix(diag(1:30 != 21))), "exactly singular: U\\[21,21\\]", class = kind)
    expect_error(solve(gpuMatrix(hilbert(14))), "computationally singular", class = kind)
  })
  # Base R takes this with a warning, so the call is left to it.
  withr::local_options(clmatrix.fallback = "error")
  expect_error(suppressWarnings(solve(gpuMatrix(square), tol = "low")),
               class = "clmatrix_unsupported_error")
  expect_error(solve(gpuMatrix(hilbert(8), type = "float")), class = "clmatrix_singular_error")
})

test_that("missing and infinite values give what this R and its LAPACK give", {
  local_fallbacks()
  in_each_form(forms = system_forms, for (bad in c(NA, NaN, Inf, -Inf)) {
    for (place in c(1, 3, 5, 7, 9)) {
      a <- replace(crossprod(general), place, bad)
      expect_all_as_base(
        solve(M(a)), solve(a, V(1:3)), determinant(M(a)), rcond(M(a)), chol(M(a)),
        backsolve(M(a), c(1, 0, 2)), backsolve(M(crossprod(general)), a[, 1] + a[, 3]),
        exact_na = FALSE, scale = 1
      )
    }
  })
  expect_true(is.na(gpuGrad(function(a) sum(solve(a)))(replace(square, 2, NaN))$value))
})

test_that("determinants are base R's", {
  withr::local_seed(1)
  x <- random_matrix(37, 37)
  in_each_form(forms = system_forms, expect_all_as_base(
    det(M(general)), determinant(M(x)), determinant(M(x[37:1, ]), FALSE),
    determinant(M(x[c(2, 1, 3:37), ] * 1e200)), determinant(M(singular)), det(M(singular)),
    det(M(matrix(0, 3, 3))), determinant(M(matrix(0, 0, 0))), det(M(matrix(-2L))), det(M(wide)),
    det(V(1:4)), determinant(M(square), NA)
  ))
})

test_that("condition estimates are base R's", {
  withr::local_seed(2)
  x <- random_matrix(37, 37)
  in_each_form(forms = system_forms, expect_all_as_base(
    rcond(M(x)), rcond(M(x), "I"), rcond(M(x), triangular = TRUE),
    rcond(M(x), "I", triangular = TRUE),
    rcond(M(x[, 1:9])), rcond(M(x[1:9, ]), "1"), rcond(M(hilbert(5))), rcond(M(singular)),
    rcond(M(general), triangular = TRUE), rcond(M(matrix(3))), rcond(M(x * 1e-280)), rcond(V(1:4)),
    rcond(M(x), "F"), tolerance = 1e-9
  ))
})

test_that("solutions have small backward errors", {
  withr::local_seed(3)
  at_each_boundary(function(order, type) {
    a <- in_type(random_matrix(order, order), type)
    resident <- gpuMatrix(a, type = type)
    for (columns in c(1, 19)) {
      b <- in_type(random_matrix(order, columns), type)
      x <- as.matrix(solve(resident, b, tol = 0))
      expect_rounding_error(a %*% x - b, one_norm(a) * one_norm(x), type)
    }
    expect_equal(determinant(resident), determinant(a), tolerance = sqrt(unit_roundoff[[type]]))
    expect_identical(as.matrix(resident), a)
  })
})

test_that("graded and badly scaled systems have small backward errors", {
  withr::local_seed(4)
  graded <- with_singular_values(10^seq(0, -13, length.out = 40))
  in_each_form(forms = system_forms, {
    for (a in list(graded, graded * 10^runif(40, -50, 50), random_matrix(40, 40) * 10^-(1:40))) {
      b <- a %*% rnorm(40)
      x <- as.matrix(solve(gpuMatrix(a), b, tol = 0))
      expect_rounding_error(a %*% x - b, one_norm(a) * one_norm(x), "double")
    }
  })
})

test_that("Matrix may be attached before or after", {
  expect_alike_beside_matrix(function(m) {
    lapply(list(m, gpuMatrix(m), Matrix::Matrix(m)), function(x) {
      results <- list(
        chol(x), chol2inv(chol(x)), solve(x), solve(x, c(1, 2, 3)), solve(m, x), det(x), rcond(x),
        rcond(x, "I"), backsolve(x, 1:3), qr.R(qr(x)), qr.Q(qr(x)), qr.coef(qr(x), 1:3),
        qr.fitted(qr(x), 1:3), qr.solve(x, 1:3), eigen(x)$values, svd(x)$d, isSymmetric(x)
      )
      lapply(results, as.numeric)
    })
  }, unname(positive))
})

test_that("an interrupt stops each factorisation part of the way", {
  skip_on_os("windows")
  shares <- in_new_process(settings = c(tiny_blocks, slice.work = 1), function(settings) {
    x <- gpuMatrix(diag(100) + 1)
    launches <- function(factorise, interrupts) {
      gpuStats(reset = TRUE)
      tryCatch(interrupt = identity, {
        if (interrupts) tools::pskill(Sys.getpid(), tools::SIGINT)
        factorise(x)
        Sys.sleep(interrupts)
      })
      gpuStats()$launches
    }
    clmatrix:::with_device_settings(settings, {
      vapply(c(chol, det, qr, eigen, svd), function(f) launches(f, TRUE) / launches(f, FALSE), 0)
    })
  })
  expect_lt(max(shares), 0.5)
})

test_that("the quick look at the condition number passes no matrix that base R refuses", {
  withr::local_seed(3)
  in_each_form(forms = system_forms, for (size in c(2, 9, 40)) {
    bases <- replicate(2L, qr.Q(qr(random_matrix(size, size))), simplify = FALSE)
    for (smallest in c(1e-3, 1e-9, 1e-13)) {
      a <- bases[[1L]] %*% (c(rep(1, size - 1), smallest) * bases[[2L]])
      expect_as_base(length(solve(M(a), 1:size, tol = 1e-11)))
    }
    # Either side of the threshold, with the weak direction on one axis.
    for (weak in c(1, size)) {
      a <- diag(replace(rep(1, size), weak, 1e-9))
      expect_all_as_base(length(solve(M(a), tol = 1.01e-9)), length(solve(M(a), tol = 0.99e-9)))
    }
  })
})

test_that("a small system is one launch and at most one wait, with its condition check", {
  withr::local_seed(5)
  a <- random_matrix(50, 50)
  b <- random_matrix(50, 200)
  in_each_form(forms = list(list(), in_registers), {
    x <- gpuSync(gpuMatrix(a))
    sides <- gpuSync(gpuMatrix(b))
    side <- gpuSync(gpuVector(b[, 1L]))
    floats <- gpuSync(gpuMatrix(a[1:20, 1:20], type = "float"))
    ill <- gpuSync(gpuMatrix(hilbert(9)))
    expect_launches(1, solve(x, side), solve(x, sides), solve(x), solve(floats), solve(ill),
                    determinant(x))
    expect_equal(as.matrix(solve(t(x), t(gpuMatrix(t(b))))), solve(t(a), b))
  })
})

test_that("a larger one is a launch for each panel, and still one wait", {
  withr::local_seed(6)
  x <- gpuSync(gpuMatrix(random_matrix(128, 128)))
  side <- gpuSync(gpuVector(rnorm(128)))
  with_device_settings(in_registers, expect_launches(4 + 4, solve(x, side)))
  with_device_settings(tiny_blocks, expect_identical(counted(solve(x, side))$downloads, 1))
})

test_that("panels agree with base R when a work-item has several rows", {
  withr::local_seed(8)
  a <- random_matrix(61, 61)
  with_device_settings(tiny_strips, expect_all_as_base(
    solve(M(a), a[, 1:9] + 1), determinant(M(a)), solve(M(a[, c(1:60, 1)] * (1:61 != 40))),
    tolerance = 1e-9, scale = 1
  ))
})

test_that("sides too many to be carried along are solved for afterwards", {
  withr::local_seed(7)
  with_device_settings(c(portable_kernels, factor.abreast = 5), for (order in c(20, 70)) {
    a <- random_matrix(order, order)
    b <- random_matrix(order, 400)
    expect_all_as_base(solve(M(a), b), solve(M(a)), tolerance = 1e-9, scale = 1)
  })
})
