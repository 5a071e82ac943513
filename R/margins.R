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
#' @examplesIf nrow(gpuDevices()) > 0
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
  is_empty <- reduce_margin(!is.na(x), "sum", margin, FALSE, operation) == 0L
  if (!any(is_empty)) {
    return(result)
  }
  where(is_empty, do.call(reducer, list(numeric())), result) # With base R's warning.
}

# Each element less the mean of its row or column. A float's mean is too coarse for data far from
# zero, so what it leaves is taken off as well.
centred <- function(x, margin, na.rm = FALSE) {
  x <- as_real(x)
  for (pass in seq_len(if (element_type(x) == "float") 2L else 1L)) {
    x <- x - spread(.Call(C_reduce_margin, x, "mean", margin, na.rm), x, margin)
  }
  x
}

# Values for the rows or the columns of `x`, ready to be combined with it.
spread <- function(values, x, margin) {
  if (margin == 1L) reshaped(values) else across_columns(values, x)
}

margin_variances <- function(x, margin, na.rm, operation) {
  check_matrix(x, operation)
  na.rm <- check_flag(na.rm, operation)
  values <- labelled(x)
  squares <- centred(values, margin, na.rm)^2
  count <- dim(x)[3L - margin]
  if (na.rm) {
    squares <- where(is.na(values), 0, squares)
    count <- converted(.Call(C_reduce_margin, !is.na(values), "sum", margin, FALSE), "integer")
  }
  variances <- .Call(C_reduce_margin, squares, "sum", margin, FALSE) / (count - 1L)
  variances <- where(count < 2L, NA, variances)
  labelled(variances, names = dimnames(x)[[margin]])
}

margin_statistic <- function(operation, statistic, margin) {
  function(x, ..., na.rm = FALSE) {
    if (!is_device(x) && "package:matrixStats" %in% search()) {
      return(getExportedValue("matrixStats", operation)(x, ..., na.rm = na.rm))
    }
    if (...length() > 0L) fail("argument", operation, "the only arguments are `x` and `na.rm`")
    if (!is_device(x)) {
      apply(x, margin, statistic, na.rm = na.rm)
    } else if (statistic == "var") {
      margin_variances(x, margin, na.rm, operation)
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
