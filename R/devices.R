#' List and choose devices
#'
#' New device objects go to the current device. At first that is the one which the environment
#' variable `CLMATRIX_DEVICE` names, or else device 1. Devices are numbered best first: GPUs before
#' CPUs, and among them those with their own memory, with doubles and with the most memory.
#'
#' @param device An id from `gpuDevices()`, or a regular expression, which picks the first device
#'   whose name, type, vendor or platform it matches, ignoring case.
#' @param expr Code to run with `device` as the current device.
#' @param x A device object, a sparse matrix or an index.
#' @return `gpuDevices()` gives a data frame with a row for each device of every OpenCL platform:
#'   `id`, `name`, `type`, `double` (whether it has double precision), `memory` (bytes), `unified`
#'   (whether it shares the host's memory), `max_buffer` (bytes in its largest array), `units`,
#'   `vendor`, `platform` and `driver`. With no driver it has no rows.
#'
#'   `gpuUse()` gives the id of the device that was current, invisibly; `withGpu()` the value of
#'   `expr`; and `gpuDevice()` the id of the device that holds `x`, or of the current one.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' gpuDevices()
#' gpuDevice(withGpu(1, gpuVector(1:3)))
#' @export
gpuDevices <- function() {
  if (is.null(state$devices)) {
    columns <- .Call(C_device_columns)
    state$devices <- data.frame(id = seq_along(columns$name), columns)
  }
  state$devices
}

device_id <- function(device, operation) {
  if (is.null(device)) {
    return(current_device())
  }
  devices <- gpuDevices()
  if (nrow(devices) == 0L) {
    fail("device", operation, "no OpenCL device was found; install your GPU's driver with its ",
         "OpenCL part, or PoCL to use the CPU (on Debian and Ubuntu, pocl-opencl-icd)")
  }
  found <- if (length(device) != 1L || is.na(device)) {
    NA
  } else if (is.character(device) && !grepl("^[0-9]+$", device)) {
    first_match(device, devices[c("name", "type", "vendor", "platform")])
  } else if (is.character(device) || is.numeric(device)) {
    match(device, devices$id)
  } else {
    NA
  }
  if (is.na(found)) {
    problem <- if (length(device) > 1L) "this needs one device, not " else "no one device is "
    fail("device", operation, problem, deparse1(device), "; choose from ",
         toString(paste0(devices$id, " (", devices$name, ")")))
  }
  found
}

# A name such as "Intel(R) Arc" is meant literally, and need not be a valid pattern.
first_match <- function(pattern, fields) {
  matches <- function(text) {
    as_pattern <- function() suppressWarnings(grepl(pattern, text, ignore.case = TRUE))
    grepl(pattern, text, fixed = TRUE) | tryCatch(as_pattern(), error = function(error) FALSE)
  }
  which(Reduce(`|`, lapply(fields, matches)))[1L]
}

current_device <- function() {
  if (is.null(state$device)) {
    preset <- Sys.getenv("CLMATRIX_DEVICE")
    is_preset <- nzchar(preset)
    state$device <- if (is_preset) device_id(preset, "CLMATRIX_DEVICE") else device_id(1L, "device")
  }
  state$device
}

#' @rdname gpuDevices
#' @export
gpuUse <- function(device) {
  chosen <- device_id(device, "gpuUse")
  previous <- tryCatch(current_device(), clmatrix_device_error = function(error) chosen)
  state$device <- chosen
  invisible(previous)
}

#' @rdname gpuDevices
#' @export
withGpu <- function(device, expr) {
  previous <- state$device
  on.exit(state$device <- previous)
  state$device <- device_id(device, "withGpu")
  expr
}

#' @rdname gpuDevices
#' @export
gpuDevice <- function(x) {
  if (missing(x)) {
    return(current_device())
  }
  if (is_index(x)) {
    return(index_devices(x))
  }
  if (is_sparse(x)) x <- x@.values
  if (!is_device(x)) {
    fail("type", "gpuDevice", "`x` is ", describe(x), " on the host, not a device object")
  }
  if (is_split(x)) unique(layout_of(x)$devices) else .Call(C_device_id, x)
}

#' Evaluate device objects and wait for them
#'
#' Operations on device objects return at once and run when their result is needed, so
#' `system.time(a %*% b)` times nothing. `system.time(gpuSync(a %*% b))` times the product.
#' [gpuBench()] and [gpuProfile()] wait for you.
#'
#' @param ... Device objects, or lists that hold some. With none, `gpuSync()` waits for the work
#'   that the devices have been given.
#' @return The first argument, invisibly.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(runif(1e4), 100)
#' system.time(y <- gpuSync(exp(x) + 1))
#' @export
gpuSync <- function(...) {
  .Call(C_synchronize, list(...))
  invisible(if (...length() > 0L) ..1)
}

# As gpuSync(x), but without the wait.
evaluated <- function(x) {
  .Call(C_start_evaluating, x)
  x
}

#' Count transfers, launches and memory
#'
#' Memory that objects no longer need is kept for reuse, up to an eighth of the device's, and R's
#' garbage collector is run as the device fills. `gpuFree()` collects at once and gives all that is
#' not in use back to the driver, for other programs to have.
#'
#' @param cluster A [cluster][gpu-cluster] whose workers are to free their memory too.
#' @param reset Whether to zero the counters after reading them.
#' @return A list, over all devices: the numbers of `uploads` and `downloads` of array data with
#'   their `upload_bytes` and `download_bytes`; kernel `launches`, with the steps that the host's
#'   BLAS or LAPACK takes in their place; `compiles` of kernels that were in no cache;
#'   `bytes_in_use` by objects, including those that R has not yet collected;
#'   `bytes_pooled` for reuse; and the [`fallbacks`][gpu-fallback] among the downloads.
#'   `gpuFree()` gives the same list, invisibly.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuVector(runif(100))
#' invisible(gpuStats(reset = TRUE))
#' gpuSync(exp(-x^2 / 2) + 1)
#' gpuStats()$launches
#' gpuFree()$bytes_pooled
#' @export
gpuStats <- function(reset = FALSE) {
  reset <- check_flag(reset, "gpuStats")
  counts <- c(.Call(C_statistics, reset), fallbacks = state$fallbacks)
  if (reset) state$fallbacks <- 0
  counts
}

#' @rdname gpuStats
#' @export
gpuFree <- function(cluster = NULL) {
  if (!is.null(cluster)) free_workers(cluster)
  .Call(C_release_memory)
  invisible(gpuStats())
}

# Runs `expr` as if the current device had other limits or tuning: see restrict_device() in C++.
with_device_settings <- function(settings, expr) {
  device <- current_device()
  previous <- as.list(state$settings)
  on.exit(.Call(C_restrict_device, device, state$settings <- previous))
  .Call(C_restrict_device, device, state$settings <- utils::modifyList(previous, settings))
  expr
}
