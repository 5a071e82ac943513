# The kernels that a CPU has for products with vectors and with few columns.
library(clmatrix)
set.seed(1)

settings <- list(gpu = FALSE, units = 2, pool.reuse = 0, stream.longest_interpreted = 0,
                 cpu.shortest_dots = 0, cpu.smallest_product = 0)
products <- function(x, y) {
  list(x %*% y[1L, ], crossprod(x, y[, 1L]), rowSums(x * y), tcrossprod(x, y[1:3, ]),
       crossprod(x, y[, 1:2]))
}
for (shape in list(c(43, 11), c(5, 67), c(16391, 2))) {
  x <- matrix(round(rnorm(prod(shape)), 2), shape[1L])
  y <- replace(x, length(x), NA)
  got <- clmatrix:::with_device_settings(settings, {
    lapply(products(gpuMatrix(x), gpuMatrix(y)), clmatrix:::to_host)
  })
  stopifnot(all.equal(got, products(x, y), tolerance = 1e-5))
}
cat("a CPU's products agree\n")
