#' What runs on the device, and what falls back
#'
#' A device object is a real R vector, so any function of any package takes it and gives what it
#' gives for ordinary data. A function with a form for the device runs there: see [gpu-operators],
#' [gpu-reductions], [gpu-indexing], [gpu-products] and the other pages whose names start with
#' `gpu-`. Any other *falls back*: it gets the values through one download, which is kept with the
#' object and released with it. So does a call that its device form does not cover, such as one with
#' text or a time series.
#'
#' Asking for dimensions, names or the type, setting attributes, printing and `str()` download no
#' more than they show.
#'
#' @section Seeing fallbacks:
#' `gpuStats()$fallbacks` counts them, and [gpuProfile()] names the function that caused each. Your
#' own [as.matrix()][gpu-download] is not one. The option `clmatrix.fallback` is one of:
#'
#' | Value | Effect |
#' |---|---|
#' | `"message"` | The default. One message for a function that downloads 1 MB, or 100 times. |
#' | `"quiet"` | None. |
#' | `"error"` | A `clmatrix_unsupported_error`, before anything is downloaded. |
#'
#' Falling back on a value that is being [differentiated][gpuGrad] is always an error.
#'
#' @section What stays visible:
#' * A device object has a class. So it is not `identical()` to ordinary data: compare with
#'   [all.equal()]. And `is.vector()` is `FALSE`.
#' * It is an S4 object, which `Matrix::sparseMatrix()`, `data.table::fifelse()` and slots of class
#'   `"integer"` or `"logical"` refuse.
#' * Once Matrix is loaded, R refuses a missing argument as an index of any S4 object, as in
#'   `function(x, j) x[1, j]` called without `j`. Give `j` the default `TRUE`.
#' * An S3 generic finds its `matrix` or `array` method for a device matrix, but not its `numeric`
#'   one.
#' * For the first two reasons clmatrix masks `stack()`, `writeBin()`, `rapply()`, `structure()`,
#'   `class<-`, `attr<-` and `attributes<-`. Give `x[]` to a package that calls them itself: the
#'   first three refuse or skip a device object, and the others can leave it an S4 object,
#'   of whose classes R heeds only the first.
#' * R copies that class to some results, such as those of `besselJ()`. They work as any device
#'   object does, and are uploaded when the device first needs them.
#' * Where clmatrix masks a function, such as `colSums()` or `cov()`, other packages still call the
#'   original, which falls back.
#' * A vector's position decides R's dispatch: `c(x, 0)` and `max(x, 0)` stay on the device, and
#'   `c(0, x)`, `max(0, x)` and `ordinary[x]` fall back.
#'
#' @name gpu-fallback
#' @aliases gpu-unsupported class<- attr<- attributes<-
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuVector(c(1, 2, 2, 5))
#' invisible(gpuStats(reset = TRUE))
#' cut(x, 2)
#' besselJ(x, 0)[]
#' gpuStats()$fallbacks
NULL

least_reported_bytes <- 1e6
least_reported_count <- 100

# The next five are called from C++, when R's C code asks for the elements of a device vector.

is_saving <- function() {
  frame <- sys.nframe() - 1L
  package_of_frame(frame) == "base" && name_of_frame(frame) %in% c("saveRDS", "save", "serialize")
}

is_within_writer <- function() {
  is_writer <- function(frame) identical(sys.function(frame), stats::numericDeriv)
  any(vapply(seq_len(sys.nframe()), is_writer, NA))
}

# The function that the user's code called. A primitive has no frame, so what shows is the function
# around it, which tells nothing if that only evaluates the user's code.
fallback_cause <- function() {
  innermost <- sys.nframe() - 1L
  frame <- min(calling_frames(innermost), innermost)
  name <- if (frame > 0L) name_of_frame(frame) else "eval"
  evaluators <- c("eval", "tryCatch", "try", "withCallingHandlers", "suppressWarnings",
                  "suppressMessages", "system.time", "withGpu", "gpuProfile", "gpuBench", "gpuSync")
  if (!name %in% evaluators) name else c(state$retried, "a primitive")[1L]
}

fallback_policy <- function() {
  check_choice(getOption("clmatrix.fallback", "message"), c("message", "quiet", "error"),
               "option clmatrix.fallback", "clmatrix.fallback")
}

permit_fallback <- function(name, bytes, why = "this has no form for the device") {
  if (fallback_policy() == "error") {
    signal_error("unsupported", paste0(
      "[", name, "] ", why, ", and would download ", readable_bytes(bytes),
      ", which the option clmatrix.fallback forbids; call as.matrix() or as.vector() first"
    ))
  }
}

report_fallback <- function(name, bytes, why = "this has no form for the device") {
  state$fallbacks <- state$fallbacks + 1
  count <- sum(state$fallbacks_by[[name]], 1)
  state$fallbacks_by[[name]] <- count
  is_large <- bytes >= least_reported_bytes
  if ((is_large || count >= least_reported_count) && !name %in% state$reported &&
        fallback_policy() == "message") {
    state$reported <- c(state$reported, name)
    message("[", name, "] ", why, ", and has downloaded ",
            if (is_large) readable_bytes(bytes) else paste(count, "arrays"),
            " to run on the CPU; see ?\"gpu-fallback\"")
  }
}

# The caller of the conversion whose method runs in `frame`.
converting_frame <- function(frame) {
  caller <- caller_of_frame(frame)
  is_generic <- caller > 0L && identical(sys.function(caller), base::as.vector)
  if (is_generic) caller_of_frame(caller) else caller
}

# Whether that conversion was written in a package, and not by the user.
is_asked_by_package <- function(frame) {
  caller <- converting_frame(frame)
  if (package_of_frame(caller) %in% c("", "clmatrix")) {
    return(FALSE)
  }
  # These call what they are given, but make a list of their own accord.
  functionals <- c("lapply", "vapply", "mapply", "rapply", "do.call")
  !name_of_frame(caller) %in% functionals || name_of_frame(frame) == "as.list"
}
