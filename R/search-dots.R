#' Dot products of queries with a resident set of vectors
#'
#' Put the set on the device once, with one vector in each row. Each call then sends only the query.
#'
#' @param x The set: a `gpuMatrix` or a [gpuIndex()]. Ordinary data is uploaded, at every call.
#' @param y One query, as a vector of length `ncol(x)`, or a matrix with a query in each row. It may
#'   be ordinary data or a device object. Beside a float set, ordinary numbers become float.
#' @param paired Whether to take only row `i` of `x` with row `i` of `y`.
#' @return For one query or paired rows, a `gpuVector` of length `nrow(x)`. For a matrix of queries,
#'   a `gpuMatrix`, `nrow(x)` by `nrow(y)`. Row names are carried over.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' set <- gpuMatrix(rnorm(1000 * 16), 1000, type = "float")
#' scores <- gpuDots(set, rnorm(16))
#' max(scores)
#' dim(gpuDots(set, matrix(rnorm(3 * 16), 3)))
#' @export
gpuDots <- function(x, y, paired = FALSE) {
  if (is_index(x)) {
    return(index_dots(x, y, paired))
  }
  x <- plain_data(x, "gpuDots")
  y <- plain_data(y, "gpuDots")
  paired <- check_flag(paired, "gpuDots")
  shape <- dim(x)
  if (length(shape) != 2L) check_matrix(x, "gpuDots")
  is_batch <- length(dim(y)) == 2L
  if (paired && !identical(shape, dim(y))) {
    fail("shape", "gpuDots", "paired rows need the same dimensions, but `x` is ", describe(x),
         " and `y` is ", describe(y))
  }
  if (shape[2L] != if (is_batch) ncol(y) else length(y)) {
    fail("shape", "gpuDots", "`x` is ", describe(x), " and `y` is ", describe(y), "; a query must ",
         "be a vector of length ", ncol(x), ", or a row of a matrix with as many columns")
  }
  if (!is_device(x) && !is_device(y)) x <- gpuMatrix(x)
  if (is_batch && !paired) {
    return(.Call(C_matrix_product, "tcrossprod", x, y))
  }
  scores <- evaluated(row_dots(x, y))
  labels <- if (paired && is.null(rownames(x))) rownames(y) else rownames(x)
  if (is.null(labels)) scores else labelled(scores, names = labels)
}

# `y` is a matrix like `x`, or one row.
row_dots <- function(x, y) {
  if (is.matrix(y) && any_split(list(x, y))) {
    new_split(piece_by_piece(row_dots, x, y))
  } else if (is_split(x)) {
    with_whole(row_dots, x, y)
  } else {
    .Call(C_row_dots, x, y)
  }
}
