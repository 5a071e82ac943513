skip_without_device()
skip_if_not_installed("Matrix")

plane <- poisson_matrix(10, 2)
loads <- cos(seq_len(100))
drift <- plane + Matrix::bandSparse(100, k = c(-1, 1), diagonals = lapply(c(-0.5, 0.5), rep, 99))

# Olmstead's model of a viscoelastic flow, linearised: velocities interleaved with stresses.
olmstead <- function(points) {
  bend <- poisson_matrix(points, 1) * (points / pi)^2
  as_dgc(Matrix::kronecker(bend, rbind(c(-0.1, -0.9), 0)) +
           Matrix::kronecker(Matrix::Diagonal(points), rbind(c(4.7, 0), c(0.5, -0.5))))
}

# No diagonal to speak of, and rows and columns of very different sizes.
shuffled <- function(a) {
  withr::local_seed(1)
  sizes <- function() Matrix::Diagonal(x = 10^runif(nrow(a), -2, 2))
  sizes() %*% a[sample(nrow(a)), ] %*% sizes()
}

test_that("the default solves what Jacobi cannot", {
  saddle <- rbind(cbind(plane, drift[, 1:40]), cbind(Matrix::t(drift[, 1:40]), matrix(0, 40, 40)))
  interpreted(for (a in list(olmstead(150), shuffled(drift), shuffled(saddle))) {
    b <- as.vector(a %*% sin(seq_len(nrow(a))))
    failure_of(gpuSolve(a, b, preconditioner = "jacobi", maxit = 300))
    expect_solves(a, b, maxit = 400)
    expect_solves(a, b, "bicgstab", preconditioner = "ilut")
    expect_lte(attr(expect_solves(as.matrix(a), b, preconditioner = "ilut"), "iterations"), 30L)
    expect_lt(true_residual(a, b, gpuSolve(gpuSparse(a, "float"), b)), 1.1e-5)
    expect_lt(true_residual(a, b, gpuSolve(t(gpuSparse(Matrix::t(a))), b)), 1.1e-10)
  })
  interpreted(expect_solves(saddle, cos(1:140)))
  expect_solves(diag(c(1, -1)), c(1, 1))
})

test_that("the default is cg where that suits, and copes with singular systems", {
  expect_identical(gpuSolve(plane, loads)[], gpuSolve(plane, loads, "cg")[])
  floating <- plane - Matrix::Diagonal(x = Matrix::rowSums(plane))
  for (kind in c("auto", "ilut")) {
    expect_solves(floating, loads - mean(loads), preconditioner = kind)
    error <- failure_of(gpuSolve(floating, loads + 1, preconditioner = kind))
    expect_gt(error$residual, 0.01)
  }
  failure_of(gpuSolve(matrix(0, 2, 2), 1:2))
})

test_that("ILU(0) saves iterations, and says when it does not suit", {
  iterations <- function(...) attr(expect_solves(...), "iterations")
  for (method in c("cg", "bicgstab", "gmres")) {
    a <- if (method == "cg") -plane else drift
    expect_lt(iterations(a, loads, method, preconditioner = "ilu0"),
              0.6 * iterations(a, loads, method))
  }
  # Kershaw's matrix is definite, but has a negative incomplete pivot.
  kershaw <- rbind(c(3, -2, 0, 2), c(-2, 3, -2, 0), c(0, -2, 3, -2), c(2, 0, -2, 3))
  expect_solves(kershaw, 1:4, "cg", preconditioner = "ilu0")
  expect_solves(rbind(c(1, 1, 0), c(1, 1, 1), c(0, 2, 1)), 1:3, preconditioner = "ilu0")
  expect_solves(matrix(2), 1, preconditioner = "ilu0")
  expect_error(gpuSolve(1 - diag(2), 1:2, preconditioner = "ilu0"), "diagonal is zero in row 1")
  expect_error(gpuSolve(diag(450) + 1, 1:450, preconditioner = "ilu0"), "rows are long")
})

test_that("later columns start with what solved the first", {
  a <- olmstead(150)
  b <- cbind(1, sin(1:300))
  x <- interpreted(gpuSolve(a, b))
  expect_equal(as.matrix(x)[, ], solve(as.matrix(a), b), tolerance = 1e-7)
  expect_lt(attr(x, "iterations")[2L], 10L)
})

test_that("hard systems are differentiated and batched", {
  a <- olmstead(150)
  on_device <- gpuSparse(a)
  found <- interpreted(gpuGrad(function(b) sum(gpuSolve(on_device, b)))(sin(1:300)))
  expect_equal(as.vector(found$gradient), solve(t(as.matrix(a)), rep(1, 300)), tolerance = 1e-7)
  matrices <- array(c(2, 1, 0, 3, 0, 1, 1, 0), c(2, 2, 2))
  solved <- gpuMap(function(a) c(gpuSolve(a, c(1, 2), preconditioner = "ilut")), gpuArray(matrices))
  expect_equal(as.vector(solved), c(0.5, 0.5, 2, 1))
})

test_that("GMRES waits about once a cycle, and launches few kernels", {
  a <- gpuSparse(poisson_matrix(30, 2))
  b <- gpuSync(gpuVector(cos(1:900)^2))
  run <- function(maxit) {
    counted(failure_of(gpuSolve(a, b, "gmres", 0, maxit, NULL, "jacobi", 20))$solution)
  }
  with_device_settings(c(small_gpu, reduce.last_group = 1), {
    run(20)
    short <- run(40)
    long <- run(140)
  })
  expect_identical(long$downloads - short$downloads, 5)
  expect_lt(long$launches - short$launches, 100 * 8)
  expect_identical(long$compiles, 0)
})

test_that("long cycles of GMRES keep their basis orthogonal", {
  a <- Matrix::Diagonal(x = 10^seq(0, 8, length.out = 100)) + drift / 100
  x <- interpreted(expect_solves(a, loads, "gmres", preconditioner = "none", restart = 100))
  expect_lt(attr(x, "iterations"), 300L)
})
