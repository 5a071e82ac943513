#' Row and column minima, maxima and variances
#'
#' These give what `apply()` gives with `min()`, `max()` or `var()`, without a download. They have
#' the names that the matrixStats package uses, and take ordinary matrices too, which they hand to
#' that package if it is attached.
#'
#' @param x A device matrix or an ordinary one.
#' @param ... For matrixStats.
#' @param na.rm Whether to leave out missing values.
#' @return A `gpuVector`, or for an ordinary matrix an ordinary vector.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(rnorm(12), 3)
#' exp(x - rowMaxs(x))
#' colVars(x)
#' @name gpu-margins
NULL

margin_extremes <- function(x, reducer, margin, na.rm, operation) {
  check_matrix(x, operation)
  if (!is.numeric(x)) x <- +x
  result <- reduce_margin(x, reducer, margin, na.rm, operation)
  if (length(result) == 0L || (!na.rm && length(x) > 0L)) {
    return(result)
  }
  is_empty <- present_counts(x, margin) == 0L
  if (!any(is_empty)) {
    return(result)
  }
  nothing <- do.call(reducer, list(numeric())) # With base R's warning.
  with_attributes_of(where(is_empty, nothing, result), result)
}

present_counts <- function(x, margin) .Call(C_present_counts, x, margin)

margin_statistic <- function(operation, statistic, margin) {
  function(x, ..., na.rm = FALSE) {
    if (!is_device(x) && "package:matrixStats" %in% search()) {
      return(getExportedValue("matrixStats", operation)(x, ..., na.rm = na.rm))
    }
    if (...length() > 0L) fail("argument", operation, "the only arguments are `x` and `na.rm`")
    if (!is_device(x)) {
      apply(x, margin, statistic, na.rm = na.rm)
    } else if (statistic == "var") {
      .Call(C_margin_variances, x, margin, na.rm, operation)
    } else {
      margin_extremes(x, statistic, margin, na.rm, operation)
    }
  }
}

#' @rdname gpu-margins
#' @export
rowMins <- margin_statistic("rowMins", "min", 1L)

#' @rdname gpu-margins
#' @export
colMins <- margin_statistic("colMins", "min", 2L)

#' @rdname gpu-margins
#' @export
rowMaxs <- margin_statistic("rowMaxs", "max", 1L)

#' @rdname gpu-margins
#' @export
colMaxs <- margin_statistic("colMaxs", "max", 2L)

#' @rdname gpu-margins
#' @export
rowVars <- margin_statistic("rowVars", "var", 1L)

#' @rdname gpu-margins
#' @export
colVars <- margin_statistic("colVars", "var", 2L)
