#' Index device objects
#'
#' `[`, `[[` and their assignments take positive, negative, zero, logical, character, missing and
#' matrix indices, on the host or the device, as base R does. `x[]` downloads `x`, and a result that
#' is one number is an ordinary R value. Any other result stays on the device.
#'
#' An assignment costs what it writes, not a copy of `x`, and leaves copies of `x` and results
#' computed from it as they were. Assigning an ordinary number into a float object keeps it float.
#'
#' Reading many single elements of one object downloads it, once that is cheaper.
#'
#' An index on the device is checked there, which downloads a few single numbers. If `x` has names,
#' which live on the host, the index is downloaded to pick them.
#'
#' @param x A device object.
#' @param i,j,...,drop,value,n As in base R.
#' @return A device object, or an ordinary value.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(1:12, 3)
#' x[-1, c(TRUE, FALSE)]
#' x[2, 3]
#' x[x > 10] <- NA
#' x[]
#' @name gpu-indexing
#' @include array-classes.R
NULL

# These give device objects however short, and trust their arguments.

elements_at <- function(x, subscript) .Call(C_extract_labelled, x, list(subscript))

block_at <- function(x, rows, columns) .Call(C_extract_labelled, x, list(rows, columns))

slice <- function(x, start, count, step = 1) {
  elements_at(x, regular_subscript(start, count, step))
}

column_of <- function(x, j) {
  rows <- regular_subscript(1, nrow(x))
  reshaped(block_at(bare(x), rows, regular_subscript(j, 1)))
}

gathered <- function(x, positions) {
  elements_at(x, listed_subscript(positions, length(x), FALSE))
}

# Rows of a matrix, or elements of a vector.
gathered_rows <- function(x, positions) {
  if (!is.matrix(x)) {
    return(gathered(x, positions))
  }
  block_at(x, listed_subscript(positions, nrow(x), FALSE), regular_subscript(1, ncol(x)))
}

# `[` keeps the dimension of an array that has only one. `part` is a vector of elements of `x`.
as_subset_of <- function(part, x) {
  if (length(dim(x)) != 1L || length(part) < 2L) {
    return(part)
  }
  labels <- if (!is.null(dimnames(x))) stats::setNames(list(names(part)), names(dimnames(x)))
  with_dim(part, stats::setNames(length(part), names(dim(x))), labels)
}

extract_elements <- function(x, index) {
  if (is_device(x)) .Call(C_extract_elements, x, index) else x[index]
}

# What C++ takes for an index that was left out.
left_out <- quote(.left_out)

# The indexes after the second, from the dots of a method's `frame`.
later_indexes <- function(frame) {
  lapply(paste0("..", seq_len(eval(quote(...length()), frame))), function(name) {
    eval(bquote(if (missing(.(as.name(name)))) left_out else .(as.name(name))), frame)
  })
}

#' @rdname gpu-indexing
#' @export
setMethod("[", "gpuArray", function(x, i, j, ..., drop = TRUE) {
  count <- nargs() - 1L - !missing(drop)
  if (missing(i) && count < 2L) {
    return(to_host(x))
  }
  .Call(C_subset, x, count, if (missing(i)) left_out else i, if (missing(j)) left_out else j,
        if (count > 2L) later_indexes(environment()), drop)
})

#' @rdname gpu-indexing
#' @export
setMethod("[[", "gpuArray", function(x, i, j, ...) {
  if ("exact" %in% ...names()) fail_unsupported("[[", "`exact`")
  .Call(C_single_element, x, nargs() - 1L, if (missing(i)) left_out else i,
        if (missing(j)) left_out else j, if (nargs() > 3L) later_indexes(environment()))
})

#' @rdname gpu-indexing
#' @export
setMethod("drop", "gpuArray", function(x) .Call(C_drop, x))

# How many of `extent` head() and tail() keep.
kept_count <- function(n, extent) {
  if (is.na(n)) extent else if (n < 0) max(extent + n, 0) else min(n, extent)
}

end_of <- function(x, n, from_tail, operation) {
  extents <- .Call(C_shape, x)
  if (!is.numeric(n) || all(is.na(n)) || length(n) > length(extents)) {
    fail("argument", operation, "`n` must be a number for one or more dimensions of ", describe(x))
  }
  subscripts <- Map(function(n, extent) {
    count <- floor(kept_count(n, extent))
    regular_subscript(if (from_tail) extent - count + 1 else 1, count)
  }, n[seq_along(extents)], extents)
  if (!is.matrix(x)) {
    rest <- elements_at(x, subscripts[[1L]])
    return(if (length(rest) == 1L) rest[1L] else rest)
  }
  block_at(x, subscripts[[1L]], subscripts[[2L]])
}

#' @rdname gpu-indexing
#' @importFrom utils head
#' @export
head.gpuArray <- function(x, n = 6L, ...) {
  if (is_nd_array(x)) utils::head.matrix(x, n, ...) else end_of(x, n, FALSE, "head")
}

#' @rdname gpu-indexing
#' @param keepnums Whether `tail()` names unnamed rows and columns by their numbers.
#' @importFrom utils tail
#' @export
tail.gpuArray <- function(x, n = 6L, keepnums = TRUE, ...) {
  if (is_nd_array(x)) {
    return(utils::tail.matrix(x, n, keepnums, ...))
  }
  result <- end_of(x, n, TRUE, "tail")
  if (!is.matrix(x) || !keepnums) {
    return(result)
  }
  labels <- if (is.null(dimnames(result))) list(NULL, NULL) else dimnames(result)
  for (margin in which(!is.na(n))) {
    numbers <- seq.int(to = dim(x)[margin], length.out = dim(result)[margin])
    if (is.null(labels[[margin]]) && length(numbers) > 0L) {
      labels[[margin]] <- format(sprintf(c("[%d,]", "[,%d]")[margin], numbers), justify = "right")
    }
  }
  labelled(result, labels)
}
