# Has every kernel built with a device's default tuning, for tools/spills. The argument says whether
# the device has doubles.
library(clmatrix)
set.seed(1)
has_doubles <- as.logical(commandArgs(TRUE)[1L])

arrays <- function(x, long) {
  gpuSync(exp(x) * x[, 1L], t(x), rowSums(x), colMeans(exp(x)), x %*% x[1L, ], cumsum(long),
          long[long > 0], order(long), tabulate(abs(long) + 1),
          rowsum(x, rep_len(1:3, nrow(x))), x[1:3] + 1)
  c(sum(long), max(long), which.max(long), prod(long))
}

products <- function(x) {
  part <- function(rows, columns) gpuSync(x[seq_len(rows), seq_len(columns)])
  gpuSync(x %*% x, crossprod(x, x[, 1L] * x), tcrossprod(x), gpuDistance(x), x %*% part(512, 16),
          part(16, 512) %*% x, part(128, 64) %*% part(64, 128), part(32, 32) %*% part(32, 32))
}

factors <- function(x) {
  square <- gpuSync(x[1:80, 1:80] + t(x[1:80, 1:80]) + diag(80, 80))
  gpuSync(chol(square), solve(square), qr.Q(qr(square)), eigen(square), eigen(square[1:9, 1:9]),
          svd(square))
}

searches <- function(x, type) {
  for (least_bytes in c(0, 2^60)) {
    clmatrix:::with_device_settings(list(search.least_bytes = least_bytes), {
      index <- gpuIndex(x, "euclidean", type)
      for (count in c(1, 4, 64)) gpuSearch(index, x[seq_len(count), ], 2)
    })
  }
}

others <- function(x, type) {
  gpuSync(gpuRnorm(5e4, type = type), gpuSparse(diag(99), type = type) %*% x[1:99, 1L])
  gpuOptim(x[, 1L], function(p) sum(p^4), function(p) 4 * p^3, control = list(maxit = 3))
}

settings <- list(double = has_doubles, unified = FALSE, units = 4, max_group_size = 256,
                 local_memory = 65536)
clmatrix:::with_device_settings(settings, for (type in c("float", if (has_doubles) "double")) {
  x <- gpuMatrix(rnorm(512^2), 512, type = type)
  arrays(x, gpuVector(rnorm(1e5), type = type))
  products(x)
  searches(x, type)
  factors(x)
  others(x, type)
})
