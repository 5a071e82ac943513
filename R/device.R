#' List and choose devices
#'
#' New device objects go to the current device. At first that is the one which the environment
#' variable `CLMATRIX_DEVICE` names, or else the first that is usable. Devices are numbered best
#' first: GPUs before CPUs, and among them those with their own memory, with doubles and with the
#' most memory.
#'
#' Before a driver is first used, it must compile a small kernel and get its known answers. A device
#' whose driver fails that, or is older than OpenCL 1.2, is not usable: it is passed over with a
#' warning that says why, and choosing it is an error. A pass is kept in the cache of kernels.
#'
#' @param device An id from `gpuDevices()`, or a regular expression, which picks the first usable
#'   device whose name, type, vendor or platform it matches, ignoring case.
#' @param expr Code to run with `device` as the current device.
#' @param x A device object, a sparse matrix or an index.
#' @return `gpuDevices()` gives a data frame with a row for each device of every OpenCL platform:
#'   `id`, `name`, `type`, `double` (whether it has double precision), `memory` (bytes), `unified`
#'   (whether it shares the host's memory), `max_buffer` (bytes in its largest array), `units`,
#'   `vendor`, `platform`, `driver`, `usable` and `problem` (why it is not usable, or `NA`). With no
#'   driver it has no rows.
#'
#'   `gpuUse()` gives the id of the device that was current, invisibly; `withGpu()` the value of
#'   `expr`; and `gpuDevice()` the id of the device that holds `x`, or of the current one.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' gpuDevices()
#' gpuDevice(withGpu(1, gpuVector(1:3)))
#' @export
gpuDevices <- function() {
  devices <- device_table()
  problems <- vapply(devices$id, function(id) {
    tryCatch(driver_problem(id), clmatrix_error = conditionMessage)
  }, "")
  cbind(devices, usable = !nzchar(problems), problem = replace(problems, !nzchar(problems), NA))
}

# What the drivers say of their devices, none of which is opened for it.
device_table <- function() {
  if (is.null(state$devices)) {
    columns <- .Call(C_device_columns)
    state$devices <- data.frame(id = seq_along(columns$name), columns)
  }
  state$devices
}

driver_problem <- function(id) .Call(C_driver_problem, id)

device_id <- function(device, operation) {
  if (is.null(device)) {
    return(current_device())
  }
  first_usable(devices_named(device, operation), operation)
}

installed_devices <- function(operation) {
  devices <- device_table()
  if (nrow(devices) == 0L) {
    fail("device", operation, "no OpenCL device was found; install ", driver_advice)
  }
  devices
}

driver_advice <- paste("your GPU's newest driver with its OpenCL part, or PoCL to use the CPU",
                       "(on Debian and Ubuntu, pocl-opencl-icd)")

device_labels <- function(ids) paste0(ids, " (", device_table()$name[ids], ")")

devices_named <- function(device, operation) {
  devices <- installed_devices(operation)
  found <- if (length(device) != 1L || is.na(device)) {
    NULL
  } else if (is.character(device) && !grepl("^[0-9]+$", device)) {
    matching_rows(device, devices[c("name", "type", "vendor", "platform")])
  } else if (is.character(device) || is.numeric(device)) {
    which(devices$id == device)
  }
  if (length(found) == 0L) {
    problem <- if (length(device) > 1L) "this needs one device, not " else "no one device is "
    fail("device", operation, problem, deparse1(device), "; choose from ",
         toString(device_labels(devices$id)))
  }
  found
}

# A name such as "Intel(R) Arc" is meant literally, and need not be a valid pattern.
matching_rows <- function(pattern, fields) {
  matches <- function(text) {
    as_pattern <- function() suppressWarnings(grepl(pattern, text, ignore.case = TRUE))
    grepl(pattern, text, fixed = TRUE) | tryCatch(as_pattern(), error = function(error) FALSE)
  }
  which(Reduce(`|`, lapply(fields, matches)))
}

# Later devices are not checked, since that may compile. Each that is passed over warns once.
first_usable <- function(ids, operation) {
  refusals <- character()
  for (id in ids) {
    problem <- driver_problem(id)
    if (!nzchar(problem)) {
      news <- setdiff(refusals, state$refusals)
      state$refusals <- c(state$refusals, news)
      for (refusal in news) warning(refusal, "; using device ", device_labels(id), call. = FALSE)
      return(id)
    }
    refusals <- c(refusals, paste0("device ", device_labels(id), " is not usable: ", problem))
  }
  fail("device", operation, paste(refusals, collapse = "; "), "; install ", driver_advice)
}

# The device that a process starts with.
starting_device <- function(operation) {
  preset <- Sys.getenv("CLMATRIX_DEVICE")
  if (nzchar(preset)) {
    return(device_id(preset, "CLMATRIX_DEVICE"))
  }
  first_usable(installed_devices(operation)$id, operation)
}

current_device <- function() {
  if (is.null(state$device)) state$device <- starting_device("device")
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
