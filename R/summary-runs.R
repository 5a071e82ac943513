#' Runs, lags and Toeplitz matrices on the device
#'
#' Base R's own functions refuse any vector that has a class, so these three mask them.
#'
#' @param x A device object or ordinary data.
#' @param dimension,... As in base R.
#' @return As in base R, with device objects for vectors and matrices.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuVector(c(1, 1, 2, 3))
#' rle(x)$lengths
#' embed(x, 2)
#' toeplitz(x)
#' @name gpu-runs
NULL

# What is.vector() would say of it on the host.
check_plain_vector <- function(x, operation) {
  if (!is.null(dim(x)) || length(other_attributes(x)) > 0L) fail_unsupported(operation, describe(x))
}

#' @rdname gpu-runs
#' @export
rle <- function(x) {
  if (!is_device(x)) {
    return(base::rle(x))
  }
  check_plain_vector(x, "rle")
  if (length(x) == 0L || !is.null(names(x))) fail_unsupported("rle", describe(x))
  ends <- which(run_ends(x))
  counts <- ends - c(filled_like(ends, 0L), slice(ends, 1, length(ends) - 1))
  structure(list(lengths = counts, values = gathered(x, ends)), class = "rle")
}

#' @rdname gpu-runs
#' @export
embed <- function(x, dimension = 1) {
  if (!is_device(x)) {
    return(stats::embed(x, dimension))
  }
  check_plain_vector(x, "embed")
  lags <- check_count(dimension, "embed")
  if (lags < 1 || lags > length(x) || lags != dimension) {
    fail("argument", "embed", "`dimension` must be a whole number from 1 to ", length(x))
  }
  rows <- length(x) - lags + 1
  .Call(C_mapped, x, lags - 1, 1, rows, -1, c(rows, lags))
}

#' @rdname gpu-runs
#' @export
toeplitz <- function(x, ...) {
  if (!any_on_device(list(x, ...))) {
    return(stats::toeplitz(x, ...))
  }
  if (...length() > 0L || length(x) == 0L) fail_unsupported("toeplitz")
  check_plain_vector(x, "toeplitz")
  order <- length(x)
  mirrored <- c(rev(slice(reshaped(x), 2, order - 1)), reshaped(x))
  .Call(C_mapped, mirrored, order - 1, 1, order, -1, c(order, order))
}
