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
  # Oclgrind takes what the host has written to a mapped buffer for uninitialised.
  settings <- list(gpu = gpu, pool.reuse = 0, host_blas = 0)
  got <- clmatrix:::with_device_settings(settings, gpuMap(fn, a)[])
  stopifnot(all.equal(got, apply(a, 3, fn), tolerance = tolerance))
}

# Teams, of which a group has several, with a last panel that is not full.
larger <- function(a) {
  s <- crossprod(a) + diag(13)
  c(chol2inv(chol(s)), solve(a, s[, 1:9]), eigen(s, TRUE)$values)
}
a <- array(rnorm(13 * 13 * 2), c(13, 13, 2))
tall <- array(rnorm(33 * 2 * 2), c(33, 2, 2))
clmatrix:::with_device_settings(list(gpu = TRUE, pool.reuse = 0), {
  stopifnot(all.equal(gpuMap(larger, a)[], apply(a, 3, larger), tolerance = tolerance),
            all.equal(c(gpuMap(tcrossprod, tall)[]), c(apply(tall, 3, tcrossprod)),
                      tolerance = tolerance))
})
cat("batches agree\n")
