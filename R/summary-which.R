#' Find elements of device objects
#'
#' `which()` and `max.col(m, ties.method)` give device vectors, and `which.min()` and `which.max()`
#' ordinary numbers. `max.col()` breaks ties at random by default, as base R does, with R's
#' generator but not with the same draws; `ties.method = "first"` reads the matrix only once.
#'
#' @param x A device object.
#' @param arr.ind,useNames As in base R.
#' @return A device object, or an ordinary number.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(c(1, 5, 7, 2), 2)
#' which(x > 2)
#' which.max(x)
#' max.col(x, "first")
#' @name gpu-which
#' @include array-classes.R
NULL

#' @rdname gpu-which
#' @export
setMethod("which", "gpuArray", function(x, arr.ind = FALSE, useNames = TRUE) {
  if (is.numeric(x)) fail("type", "which", "the argument must be logical, not ", element_type(x))
  mask <- reshaped(x)
  count <- reduce_whole(evaluated(mask), "sum")
  if (is.na(count)) {
    mask <- or_else(mask, FALSE)
    count <- reduce_whole(evaluated(mask), "sum")
  }
  positions <- .Call(C_which_true, mask, count)
  name_by <- function(labels, positions) if (!is.null(labels)) labels[as.vector(positions)]
  if (!arr.ind || !is.array(x)) {
    return(labelled(positions, names = name_by(names(x), positions)))
  }
  indexes <- Map(function(extent, stride) {
    gathered(recycled(repeated_each(sequence_beside(x, extent), stride), length(x)), positions)
  }, unname(dim(x)), strides_of(x))
  cells <- reshaped(do.call(c, indexes), c(count, length(indexes)))
  if (useNames) {
    columns <- if (is.matrix(x)) c("row", "col") else paste0("dim", seq_along(indexes))
    if (any(nzchar(names(dimnames(x))))) columns <- names(dimnames(x))
    dimnames(cells) <- list(name_by(rownames(x), indexes[[1L]]), columns)
  }
  cells
})

which_extreme <- function(x, reducer) {
  position <- if (is_split(x)) split_position(x, reducer) else reduce_whole(x, reducer, TRUE)
  if (is.na(position)) integer() else stats::setNames(position, names(x)[position])
}

#' @rdname gpu-which
#' @export
setMethod("which.min", "gpuArray", function(x) which_extreme(x, "which.min"))

#' @rdname gpu-which
#' @export
setMethod("which.max", "gpuArray", function(x) which_extreme(x, "which.max"))

# R CMD check of R 4.2 takes max.col() for a method of max(). It is content if that has `...`, has
# no usage in the help, and there is such a method, so here is one that changes nothing.
max_as_usual <- function(..., na.rm = FALSE) NextMethod()

#' @rdname gpu-which
#' @rawNamespace export(max.col)
#' @rawNamespace if (getRversion() < "4.3.0") S3method(max, col, max_as_usual)
#' @usage NULL
max.col <- function(m, ties.method = c("random", "first", "last"), ...) {
  if (!is_device(m)) {
    return(base::max.col(m, ties.method, ...))
  }
  ties <- check_choice(ties.method, c("random", "first", "last"), "max.col")
  m <- labelled(as_device_matrix(m))
  first_largest <- function(x) reduce_margin(x, "which.max", 1L, FALSE, "max.col")
  if (ties == "first") {
    return(first_largest(m))
  }
  if (ties == "last") {
    return(ncol(m) + 1L - first_largest(m[, rev(seq_len(ncol(m))), drop = FALSE]))
  }
  # Base R counts as tied whatever is within 1e-5 of the row's largest finite size.
  evaluated(m)
  slack <- 1e-5 * rowMaxs(where(is.finite(m), abs(m), FALSE))
  is_tied <- evaluated(m >= rowMaxs(m) - slack)
  if (!any(.Call(C_count_margin, is_tied, 1L) > 1L, na.rm = TRUE)) {
    return(first_largest(is_tied))
  }
  first_largest(where(is_tied, random_lots(m), -1L))
}
