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

# The `value` of a branch, or NA if the test does not take it. Both are promises, and `is_taken` may
# wait for the device, so plain arithmetic is tried first.
branch_value <- function(code, value, is_taken, skip = return(NA)) {
  if (!is.language(code)) {
    return(value)
  }
  if (!.Call(C_is_formula_code, code)) {
    return(if (is_taken) value else NA)
  }
  # A variable can be an argument that is yet to be evaluated.
  seed <- globalenv()$.Random.seed
  withCallingHandlers(value, error = function(error) if (!is_taken) skip)
  if (identical(seed, globalenv()$.Random.seed) || is.null(seed) || is_taken) {
    return(value)
  }
  assign(".Random.seed", seed, globalenv())
  NA
}

#' @rdname gpu-choices
#' @export
ifelse <- function(test, yes, no) {
  if (is_device(test)) {
    takes <- function(side) any(converted(unordered(test), "logical") == side, na.rm = TRUE)
    yes <- branch_value(substitute(yes), yes, takes(TRUE))
    no <- branch_value(substitute(no), no, takes(FALSE))
  } else {
    taken <- if (is.logical(test)) test else suppressWarnings(as.logical(test))
    if (!any(taken, na.rm = TRUE)) yes <- NA
    if (all(taken, na.rm = TRUE)) no <- NA
    if (!is_device(yes) && !is_device(no)) {
      return(base::ifelse(test, yes, no))
    }
    test <- as_peers(list(test), "ifelse")[[1L]]
  }
  if (any_split(list(test, yes, no))) {
    return(split_choice(test, yes, no))
  }
  if (!is_device(test)) test <- dressed_as(on_device(list(test, yes, no), "ifelse")[[1L]], test)
  condition <- converted(test, "logical")
  branches <- on_device(list(test, yes, no), "ifelse")[-1L]
  # The result's type is that of the branches that are taken.
  kinds <- vapply(branches, function(branch) is_real(branch) + is.numeric(branch), 0)
  is_idle <- c(length(test) == 0L, length(test) == 0L)
  if (kinds[1L] != kinds[2L]) {
    is_idle <- !c(any(condition, na.rm = TRUE), any(!condition, na.rm = TRUE))
  }
  shape <- .Call(C_shape, test)
  branches <- Map(function(branch, idle) {
    if (idle) NA else if (length(branch) == 0L) missing_like(branch) else recycled(branch, shape)
  }, branches, is_idle)
  number_if_traced(dressed_as(where(condition, branches[[1L]], branches[[2L]]), test))
}

# Taking `values` two at a time would give three that tie unequal shares of a derivative. This adds
# 0 to their `best`, in a form whose derivative evens them out.
with_ties_shared <- function(best, values) {
  if (length(values) <= 2L || !is_traced(best)) {
    return(best)
  }
  gaps <- lapply(values, function(value) elementwise("-", value, best))
  ties <- lapply(gaps, function(gap) or_else(elementwise("==", gap, 0L), FALSE))
  best + Reduce(`+`, Map(where, ties, gaps, 0L)) / elementwise("pmax", Reduce(`+`, ties), 1L)
}

parallel_extreme <- function(operation, values, na.rm) {
  sizes <- vapply(values, length, 0)
  size <- if (any(sizes == 0)) 0 else max(sizes)
  if (size > 0 && any(size %% sizes != 0)) {
    warning("an argument will be fractionally recycled", call. = FALSE)
  }
  first <- as_peers(values[1L], operation)[[1L]]
  step <- if (check_flag(na.rm, operation)) paste0(operation, ".na.rm") else operation
  better <- function(left, right) elementwise(step, left, right)
  best_of <- function(values) with_ties_shared(Reduce(better, values), values)
  result <- if (any_split(values)) {
    values <- lapply(values, as_operand, operation)
    best <- function(...) best_of(on_device(list(...), operation))
    piecewise(best, values, .Call(C_shape, model_among(values)))
  } else {
    best_of(lapply(on_device(values, operation), recycled, size))
  }
  if (length(first) != size) {
    return(with_attributes(reshaped(result), other_attributes(first)))
  }
  number_if_traced(dressed_as(reshaped(result, if (is.matrix(first)) dim(first) else size), first))
}

#' @rdname gpu-choices
#' @export
pmin <- function(..., na.rm = FALSE) {
  if (any_on_device(list(...))) {
    parallel_extreme("pmin", list(...), na.rm)
  } else {
    base::pmin(..., na.rm = na.rm)
  }
}

#' @rdname gpu-choices
#' @export
pmax <- function(..., na.rm = FALSE) {
  if (any_on_device(list(...))) {
    parallel_extreme("pmax", list(...), na.rm)
  } else {
    base::pmax(..., na.rm = na.rm)
  }
}
