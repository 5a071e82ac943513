# Random draws, and a user's kernel with local memory.
library(clmatrix)

draws <- function() {
  set.seed(1)
  c(gpuRunif(1100, 1:3, 5)[], gpuRnorm(1100, 2, type = "float")[], mean(gpuRnorm(3300)))
}
in_form <- function(...) clmatrix:::with_device_settings(list(pool.reuse = 0, ...), draws())
on_gpu <- in_form(gpu = TRUE, units = 2, stream.longest_interpreted = 100)
stopifnot(all.equal(on_gpu, in_form(gpu = FALSE, stream.longest_interpreted = 2000)))
cat("draws agree\n")

x <- c(0.01, 0.6, 0.999)
special <- function(x) {
  qgamma(x, c(0.3, 4, 500)) + qbinom(x, 400, 0.4) + besselK(60 * x, 1.2) + besselI(x, -0.5)
}
slope <- function(df) sum(pt(c(-3, 0.5), df)) + besselK(2, df)
# Without doubles these have no kernels.
if (gpuDevices()$double[1L]) {
  stopifnot(all.equal(special(gpuVector(x))[], special(x)),
            all.equal(gpuGrad(slope)(3)$gradient, (slope(3 + 1e-5) - slope(3 - 1e-5)) / 2e-5))
  cat("distributions agree\n")
}

reverse <- gpuKernel("
  kernel void reverse(global int* out, global const int* x, local int* shared, int by) {
    shared[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = by * shared[get_local_size(0) - 1 - get_local_id(0)];
  }")
reversed <- clmatrix:::with_device_settings(list(pool.reuse = 0),
                                            reverse(integer(8), 1:8, 4, 2, local = 4)[])
stopifnot(identical(reversed, 2L * c(4:1, 8:5)))
cat("a user's kernel agrees\n")
