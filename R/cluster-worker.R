# What runs on the workers of a cluster: see call_workers().

resident_values <- new.env(parent = emptyenv())

# This travels with every request, so it is short.
serve <- function(request) reply_to(request)

# A Ctrl-C reaches the workers of this machine too, and parallel would then send no reply.
reply_to <- function(request) {
  warnings <- character()
  failed <- function(kind, ...) list(kind = kind, error = paste0(...))
  outcome <- tryCatch(
    withCallingHandlers(
      list(value = run_task(unserialize(request[[2L]]))),
      warning = function(warning) {
        warnings <<- union(warnings, conditionMessage(warning))
        tryInvokeRestart("muffleWarning")
      }
    ),
    error = function(error) {
      is_ours <- inherits(error, "clmatrix_error")
      kind <- if (is_ours) gsub("^clmatrix_|_error$", "", class(error)[1L]) else "argument"
      failed(kind, "failed: ", conditionMessage(error))
    },
    interrupt = function(condition) failed("device", "was interrupted")
  )
  outcome <- c(outcome, list(warnings = warnings, process = process_name()))
  list(request[[1L]], serialize(outcome, NULL, xdr = FALSE))
}

process_name <- function() paste(Sys.info()[["nodename"]], Sys.getpid())

run_task <- function(request) {
  if (length(request$freed) > 0L) {
    rm(list = intersect(request$freed, names(resident_values)), envir = resident_values)
    gc(verbose = FALSE)
  }
  part <- if (is.null(request$by_process)) request$part else request$by_process[[process_name()]]
  if (is.null(part)) fail("device", "worker", "it joined the cluster after the shards were made")
  arguments <- c(request$common, part$arguments)
  if (!is.null(part$from)) {
    if (is.null(resident_values[[part$from]])) {
      fail("device", "worker", "the shard is not here; this is not the worker that loaded it")
    }
    arguments <- c(list(resident_values[[part$from]]), arguments)
  }
  previous <- options(clmatrix.type = request$type)
  on.exit(options(previous))
  run <- function() do.call(request$task, arguments, quote = TRUE)
  result <- if (is.null(part$device)) run() else withGpu(part$device, run())
  if (is.null(part$to)) {
    return(result)
  }
  resident_values[[part$to]] <- result$keep
  result$reply
}

# The devices that are as good as the first, in kind.
offer_devices <- function() {
  preset <- Sys.getenv("CLMATRIX_DEVICE")
  first <- starting_device("worker")
  devices <- device_table()
  is_alike <- devices$type == devices$type[first] & devices$double == devices$double[first]
  is_usable <- function(id) !nzchar(driver_problem(id))
  list(host = Sys.info()[["nodename"]], process = process_name(), type = default_type(first),
       ids = if (nzchar(preset)) first else Filter(is_usable, which(is_alike)))
}

call_user_function <- function(user_function, ...) {
  if (!"package:clmatrix" %in% search()) attachNamespace("clmatrix")
  user_function(...)
}
