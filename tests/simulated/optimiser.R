# Enough steps to fold the inverse Hessian.
library(clmatrix)
tolerance <- if (gpuDevices()$double[1L]) 1e-6 else 1e-2

weights <- 1.05^(1:40)
fit <- function(start) {
  gpuOptim(start, function(p) sum(weights * (p^4 + p^2)),
           function(p) weights * (4 * p^3 + 2 * p),
           control = list(maxit = 36, gradtol = 0, scaling = "none"))
}
settings <- list(gpu = TRUE, unified = FALSE, host_blas = 0, pool.reuse = 0, max_group_size = 32)
# Oclgrind loses track of a buffer that is uploaded to in parts, so the vectors stay on the device.
on_device <- clmatrix:::with_device_settings(settings, fit(gpuVector(1, 40)))
stopifnot(on_device$iterations == 36,
          all.equal(on_device$par[], fit(rep(1, 40))$par, tolerance = tolerance))
cat("the optimiser agrees with its form for the host\n")
