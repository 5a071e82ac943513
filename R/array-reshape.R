#' Rearrange device objects
#'
#' These functions work on device objects as in base R. Most move no data: whatever uses the result
#' reads the original. `row()`, `col()`, `upper.tri()` and `lower.tri()` take no memory at all.
#'
#' @param x,a A device object.
#' @param ...,nrow,ncol,names,value,as.factor,diag,lag,differences,length.out,times,perm,resize As
#'   in base R.
#' @return A device object.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(1:9, 3)
#' diag(x) <- 0L
#' x * upper.tri(x)
#' rep(gpuVector(1:2), each = 2)
#' aperm(gpuArray(1:12, c(2, 3, 2)), c(2, 1, 3))
#' @name gpu-rearranging
#' @include array-classes.R
NULL

recycled <- function(x, shape) {
  if (prod(shape) == length(x)) {
    reshaped(x, shape)
  } else {
    .Call(C_mapped, x, 0, 1, length(x), 0, shape)
  }
}

# Each element of `x` `times` times over, in the given shape.
repeated_each <- function(x, times, shape = length(x) * as.double(times)) {
  .Call(C_mapped, x, 0, 0, times, 1, shape)
}

# A matrix like `x` whose column j is full of `values[j]`.
across_columns <- function(values, x) {
  if (is_split(x)) {
    return(with_whole(function(piece, values) across_columns(values, piece), x, values))
  }
  repeated_each(on_device(list(x, values), "recycle")[[2L]], nrow(x), dim(x))
}

sequence_beside <- function(x, count) {
  .Call(C_sequence, real_like(x), count)
}

#' @rdname gpu-rearranging
#' @export
rev.gpuArray <- function(x) {
  if (length(x) == 0L) x else as_subset_of(slice(x, length(x), length(x), -1), x)
}

#' @rdname gpu-rearranging
#' @export
aperm.gpuArray <- function(a, perm = NULL, resize = TRUE, ...) {
  if (!is.array(a)) fail("shape", "aperm", "`a` must be a matrix or an array, not ", describe(a))
  .Call(C_permuted, a, if (length(perm) == 0L) rev(seq_along(dim(a))) else to_host(perm), resize)
}

repeated <- function(x, times = 1, length.out = NA, each = 1, ...) {
  times <- to_host(times)
  if (length(times) != 1L && is.na(length.out)) {
    positions <- tryCatch(rep(seq_along(x), times, each = each), error = function(error) {
      fail("argument", "rep", "`times` must be one count, or a count for each element")
    })
    return(extract_elements(x, positions))
  }
  result <- repeated_each(x, check_count(each, "rep"))
  total <- if (is.na(length.out)) {
    length(result) * check_count(times, "rep")
  } else {
    check_count(length.out, "rep")
  }
  if (length(result) == 0L) {
    return(filled_like(x, NA, total))
  }
  labels <- if (!is.null(names(x))) rep(names(x), length.out = total, each = each)
  labelled(recycled(result, total), names = labels)
}

#' @rdname gpu-rearranging
#' @export
rep.gpuArray <- function(x, ...) repeated(x, ...)

#' @rdname gpu-rearranging
#' @method rep_len gpuArray
#' @export
rep_len.gpuArray <- function(x, length.out) repeated(reshaped(x), length.out = length.out)

#' @rdname gpu-rearranging
#' @method rep.int gpuArray
#' @export
# The dots are for R CMD check, which takes this for a method of rep() too.
rep.int.gpuArray <- function(x, times, ...) repeated(reshaped(x), times)

#' @rdname gpu-rearranging
#' @export
diff.gpuArray <- function(x, lag = 1L, differences = 1L, ...) {
  lag <- check_count(lag, "diff")
  differences <- check_count(differences, "diff")
  if (lag < 1 || differences < 1) {
    fail("argument", "diff", "`lag` and `differences` must be 1 or more")
  }
  if (length(dim(x)) > 2L) x <- reshaped(x)
  if (lag * differences >= NROW(x)) {
    # The type and shape of this nothing depend on the version of R.
    nothing <- base::diff(to_host(head.gpuArray(x, 0L)))
    type <- if (is.double(nothing)) element_type(x) else typeof(nothing)
    shape <- if (is.matrix(nothing)) dim(nothing) else 0
    return(with_attributes_of(reshaped(converted(slice(x, 1, 0), type), shape), nothing))
  }
  rows_from <- function(start) {
    rows <- start:(start + NROW(x) - lag - 1)
    if (is.matrix(x)) x[rows, , drop = FALSE] else as_subset_of(extract_elements(x, rows), x)
  }
  for (i in seq_len(differences)) x <- rows_from(1 + lag) - rows_from(1)
  x
}

diagonal_subscript <- function(shape) {
  regular_subscript(1, min(shape), shape[1L] + 1)
}

diagonal_of <- function(x, with_names) {
  values <- .Call(C_diagonal, x)
  if (is.null(dimnames(x))) values else named_as_diagonal(values, x, with_names)
}

named_as_diagonal <- function(result, x, with_names) {
  labels <- lapply(dimnames(x), `[`, seq_along(result))
  is_named <- with_names && length(labels) == 2L && identical(labels[[1L]], labels[[2L]])
  if (is_named && length(result) > 0L) labelled(result, names = labels[[1L]]) else result
}

diagonal_matrix <- function(values, shape) {
  if (length(values) == 0L && min(shape) > 0) fail("shape", "diag", "`x` must have positive length")
  .Call(C_replace, filled_like(values, 0, shape), list(diagonal_subscript(shape)),
        recycled(values, min(shape)))
}

#' @rdname gpu-rearranging
#' @export
setMethod("diag", "gpuArray", function(x = 1, nrow, ncol, names = TRUE) {
  if (is.matrix(x)) {
    if (!missing(nrow) || !missing(ncol)) fail("argument", "diag", "a matrix takes no dimensions")
    return(diagonal_of(x, names))
  }
  refuse_arrays("diag", x)
  if (length(x) == 1L && nargs() == 1L) {
    return(diagonal_matrix(filled_like(as_real(x), 1), rep(check_count(x[1L], "diag"), 2L)))
  }
  rows <- if (missing(nrow)) length(x) else check_count(nrow, "diag")
  diagonal_matrix(x, c(rows, if (missing(ncol)) rows else check_count(ncol, "diag")))
})

#' @rdname gpu-rearranging
#' @export
setMethod("diag<-", "gpuArray", function(x, value) {
  check_matrix(x, "diag<-")
  if (!length(value) %in% c(1, min(dim(x)))) {
    fail("shape", "diag<-", describe(value), " does not fit the diagonal of ", describe(x))
  }
  if (length(x) == 0L) {
    x
  } else {
    .Call(C_replace, x, list(diagonal_subscript(dim(x))), as_operand(value, "diag<-"))
  }
})

margin_numbers <- function(x, margin, as_factor, operation) {
  check_matrix(x, operation)
  if (as_factor) fail_unsupported(operation, "`as.factor = TRUE`")
  numbers <- sequence_beside(x, dim(x)[margin])
  if (margin == 1L) recycled(numbers, dim(x)) else across_columns(numbers, x)
}

#' @rdname gpu-rearranging
#' @export
setMethod("row", "gpuArray", function(x, as.factor = FALSE) margin_numbers(x, 1L, as.factor, "row"))

#' @rdname gpu-rearranging
#' @export
setMethod("col", "gpuArray", function(x, as.factor = FALSE) margin_numbers(x, 2L, as.factor, "col"))

# A vector as one column, as as.matrix() takes it.
as_device_matrix <- function(x) {
  if (is.matrix(x)) x else labelled(reshaped(x, c(length(x), 1)), list(names(x), NULL))
}

#' @rdname gpu-rearranging
#' @export
setMethod("upper.tri", "gpuArray", function(x, diag = FALSE) {
  .Call(C_triangle, x, if (diag) "<=" else "<")
})

#' @rdname gpu-rearranging
#' @export
setMethod("lower.tri", "gpuArray", function(x, diag = FALSE) {
  .Call(C_triangle, x, if (diag) ">=" else ">")
})
