# Sparse products with empty, short and long rows in small tiles, and a solve by GMRES.
library(clmatrix)
tolerance <- if (gpuDevices()$double[1L]) 1e-8 else 1e-3
near <- function(got, wanted) all.equal(got, wanted, tolerance = tolerance)
set.seed(1)

x <- t(vapply(c(0, 0, 70, 1, 3, 0, 9, 40, 2, rep(0, 40), 1, 0), function(count) {
  sample(c(rnorm(count), numeric(70 - count)))
}, numeric(70)))
dense <- matrix(rnorm(70 * 3), 70)
square <- dense[1:6, c(1:3, 1:3)] + diag(9, 6)
for (is_gpu in c(TRUE, FALSE)) {
  settings <- list(gpu = is_gpu, pool.reuse = 0, max_group_size = 64, sparse.group_size = 16,
                   sparse.lanes = if (is_gpu) 2 else 16)
  clmatrix:::with_device_settings(settings, {
    a <- gpuSparse(x)
    stopifnot(near(a %*% dense[, 1L], x %*% dense[, 1L]), near(a %*% dense, x %*% dense),
              near(colSums(a), colSums(x)), near(diag(a), diag(x)))
    solved <- gpuSolve(gpuSparse(square), dense[1:6, 1L], tol = tolerance / 100)
    stopifnot(near(as.vector(solved), solve(square, dense[1:6, 1L])))
  })
  cat("sparse products", if (is_gpu) "for a GPU" else "for a CPU", "agree\n")
}
