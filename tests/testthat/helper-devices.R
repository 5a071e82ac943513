skip_without_device <- function() {
  skip_if(!isTRUE(gpuDevices()$double[1L]), "no OpenCL device with doubles")
}

# What `expr` adds to the counters, once its value has been evaluated.
counted <- function(expr) {
  gpuStats(reset = TRUE)
  gpuSync(expr)
  gpuStats()
}

# Small expressions are interpreted. These settings make them take the path of large ones, in the
# form for this device and in that for a small GPU, whose staging and barriers a CPU never needs.
compiled <- list(stream.longest_interpreted = 0, host_blas = 0)
small_gpu <- c(compiled, gpu = TRUE, unified = FALSE, nvidia_capability = 0, units = 4,
               max_group_size = 256, local_memory = 32768)

in_each_form <- function(expr, forms = list(list(), compiled, small_gpu)) {
  code <- substitute(expr)
  env <- parent.frame()
  for (settings in forms) with_device_settings(settings, eval(code, env))
}

in_new_process <- function(code, ..., env = character(), timeout = 300) {
  skip_if_not_installed("callr")
  environment(code) <- globalenv()
  callr::r(function(code, ...) {
    library(clmatrix)
    code(...)
  }, list(code, ...), env = c(callr::rcmd_safe_env(), env), timeout = timeout)
}

skip_without_two_devices <- function() {
  skip_if(nrow(gpuDevices()) < 2L || !all(gpuDevices()$double[1:2]), "no two devices with doubles")
}

# Measured speeds would leave a CPU beside a GPU none of a few rows.
local_speeds <- function(speeds, env = parent.frame()) {
  previous <- state$speeds
  state$speeds <- speeds
  withr::defer(state$speeds <- previous, env)
}
