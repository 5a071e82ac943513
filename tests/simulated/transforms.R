# The kernels for transforms, filters and complex arithmetic, in both forms, for tools/oclgrind.
library(clmatrix)
options(clmatrix.fallback = "error")
set.seed(1)
tolerance <- if (gpuDevices()$double[1L]) 1e-10 else 1e-4
agrees <- function(got, want) stopifnot(all.equal(c(got[]), c(want), tolerance = tolerance))

x <- rnorm(600)
z <- x + 1i * rev(x)
for (gpu in c(TRUE, FALSE)) {
  settings <- list(gpu = gpu, pool.reuse = 0, filter.shortest_part = 136,
                   filter.longest_whole = 100)
  clmatrix:::with_device_settings(settings, {
    for (n in c(17, 24, 143, 420)) agrees(fft(gpuVector(z[1:n])), fft(z[1:n]))
    agrees(fft(gpuMatrix(x[1:95], 5), TRUE), fft(matrix(x[1:95], 5), TRUE))
    agrees(gpuVector(z[1:9]) * z[1] / Mod(gpuVector(z[1:9])), z[1:9] * z[1] / Mod(z[1:9]))
    gaps <- replace(x, 590, NA)
    agrees(gpuVector(filter(gpuVector(gaps), 1:5)), filter(gaps, 1:5))
    agrees(gpuVector(filter(gpuVector(x), 2:1 / 5, "recursive")), filter(x, 2:1 / 5, "recursive"))
    agrees(acf(gpuVector(x), 3, plot = FALSE)$acf, acf(x, 3, plot = FALSE)$acf)
  })
  clmatrix:::with_device_settings(c(settings, fourier.capacity = 32), {
    agrees(mvfft(gpuMatrix(z[1:360], 120)), mvfft(matrix(z[1:360], 120)))
  })
}
cat("transforms agree\n")
