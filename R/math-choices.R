#' Choose between elements
#'
#' `ifelse()`, `pmin()` and `pmax()` give a device object if any argument is one, and fuse with the
#' chain around them. On ordinary objects they are base R's.
#'
#' As in base R, a branch of `ifelse()` that the test never takes has no effect. If the branches are
#' variables or arithmetic, it need not wait for a test on the device to know; and if they have one
#' type, it gives that type even where every test is `NA`.
#'
#' @param test,yes,no,...,na.rm As in base R.
#' @return A device object, or what base R gives.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuVector(c(-1, 2, NA))
#' ifelse(x > 0, x, 0)
#' pmax(0, x, na.rm = TRUE)
#' @name gpu-choices
NULL

# Called from C++, when the branch for one `side` of the test fails in the `frame` of ifelse().
skip_if_untaken <- function(frame, side) {
  if (!.Call(C_takes_side, frame$test, side)) {
    frame[[if (side) "yes" else "no"]] <- NA
    do.call(base::return, list(quote(
      .Call(C_choose_lazily, environment(), test, substitute(yes), substitute(no))
    )), envir = frame)
  }
}

#' @rdname gpu-choices
#' @export
ifelse <- function(test, yes, no) {
  if (is.object(test) && .Call(C_is_device_object, test)) {
    return(.Call(C_choose_lazily, environment(), test, substitute(yes), substitute(no)))
  }
  taken <- if (is.logical(test)) test else suppressWarnings(as.logical(test))
  if (!any(taken, na.rm = TRUE)) yes <- NA
  if (all(taken, na.rm = TRUE)) no <- NA
  if (.Call(C_any_on_device, list(yes, no))) {
    .Call(C_choose_between, test, yes, no)
  } else {
    base::ifelse(test, yes, no)
  }
}

#' @rdname gpu-choices
#' @export
pmin <- function(..., na.rm = FALSE) {
  if (.Call(C_any_on_device, list(...))) {
    .Call(C_parallel_extreme, "pmin", list(...), na.rm)
  } else {
    base::pmin(..., na.rm = na.rm)
  }
}

#' @rdname gpu-choices
#' @export
pmax <- function(..., na.rm = FALSE) {
  if (.Call(C_any_on_device, list(...))) {
    .Call(C_parallel_extreme, "pmax", list(...), na.rm)
  } else {
    base::pmax(..., na.rm = na.rm)
  }
}

# Other packages call base R's pmin() and pmax(), which take anything with a class apart in R code,
# and then give other types and names than for ordinary data. That code starts with is.na(), whose
# method calls this for its caller's `frame`.
take_over_extreme <- function(frame) {
  caller <- if (frame > 0L) sys.function(frame)
  if (!identical(caller, base::pmin) && !identical(caller, base::pmax)) {
    return()
  }
  operation <- if (identical(caller, base::pmin)) "pmin" else "pmax"
  given <- eval(quote(list(values = list(...), na.rm = na.rm)), sys.frame(frame))
  if (all(vapply(given$values, is_whole_data, NA)) && is_flag(given$na.rm)) {
    return_from(frame, withVisible(.Call(C_parallel_extreme, operation, given$values, given$na.rm)))
  }
}
