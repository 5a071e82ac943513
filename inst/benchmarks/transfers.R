# Transfers on a device that shares the host's memory, in milliseconds: mapped, as they are there,
# and staged, as they are on other devices.
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))

ordinary <- matrix(runif(4096^2), 4096)
resident <- gpuMatrix(ordinary)
jobs <- alist("Upload 4096^2" = gpuMatrix(ordinary), "Download 4096^2" = as.matrix(resident))
times <- function(unified) {
  settings <- list(unified = unified)
  # Fills the pool, so that neither way pays for new buffers.
  replicate(12L, gpuMatrix(ordinary), simplify = FALSE)
  gc()
  clmatrix:::with_device_settings(settings, vapply(jobs, median_ms, 0, globalenv(), runs = 7L))
}
print_device()
print_table(data.frame(job = names(jobs), mapped = times(TRUE), staged = times(FALSE)))
