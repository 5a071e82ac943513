# The kernels for batches of small matrices, in both layouts, for tools/oclgrind.
library(clmatrix)
options(clmatrix.fallback = "error")
set.seed(1)
tolerance <- if (gpuDevices()$double[1L]) 1e-8 else 1e-3

fn <- function(a) {
  s <- crossprod(a) + diag(3)
  c(chol2inv(chol(s)), solve(s, 1:3), eigen(s, TRUE)$values, qr.coef(qr(a), 1:5))
}
a <- array(rnorm(45), c(5, 3, 3))
for (gpu in c(TRUE, FALSE)) {
  got <- clmatrix:::with_device_settings(list(gpu = gpu, pool.reuse = 0), gpuMap(fn, a)[])
  stopifnot(all.equal(got, apply(a, 3, fn), tolerance = tolerance))
}
cat("batches agree\n")
