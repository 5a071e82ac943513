#' Index device objects
#'
#' `[`, `[[` and their assignments take positive, negative, zero, logical, character, missing and
#' matrix indices, on the host or the device, as base R does. `x[]` downloads `x`, and a result that
#' is one number is an ordinary R value. Any other result stays on the device.
#'
#' An assignment costs what it writes, not a copy of `x`, and leaves copies of `x` and results
#' computed from it as they were. Assigning an ordinary number into a float object keeps it float.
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
#' @include classes.R
NULL

one_number_or_array <- function(x) {
  if (length(x) != 1L || is.matrix(x)) x else if (is_traced(x)) number_if_traced(x) else to_host(x)
}

extracted <- function(x, subscripts) {
  if (is_split(x)) split_extract(x, subscripts) else .Call(C_extract, x, subscripts)
}

# The next four give device vectors however short, and trust their arguments.

slice <- function(x, start, count, step = 1) {
  elements_at(x, regular_subscript(start, count, step))
}

column_of <- function(x, j) {
  if (is_split(x)) {
    return(each_piece(x, column_of, j))
  }
  slice(reshaped(x), (j - 1) * nrow(x) + 1, nrow(x))
}

gathered <- function(x, positions) {
  elements_at(x, listed_subscript(positions, length(x), FALSE))
}

extract_elements <- function(x, index) {
  if (is_device(x)) elements_at(x, element_subscript(x, index)) else x[index]
}

elements_at <- function(x, subscript) {
  labels <- NULL
  if (!is.null(names(x))) {
    # Base R knows what to call an element that is not there.
    labels <- names(stats::setNames(nm = names(x))[positions_on_host(subscript)])
  }
  if (subscript$most > length(x)) {
    positions <- subscript$positions
    if (is.null(positions)) positions <- positions_on_host(subscript)
    subscript <- listed_subscript(ifelse(positions <= length(x), positions, NA), length(x), TRUE)
  }
  result <- extracted(x, list(subscript))
  if (is.null(labels)) result else labelled(result, names = labels)
}

block_at <- function(x, rows, columns) {
  result <- extracted(x, list(rows, columns))
  if (is.null(dimnames(x))) {
    return(result)
  }
  pick <- function(labels, subscript) {
    if (!is.null(labels) && subscript$count > 0) labels[positions_on_host(subscript)]
  }
  labelled(result, Map(pick, dimnames(x), list(rows, columns)), keep_blank = TRUE)
}

# Rows of a matrix, or elements of a vector, at trusted positions.
gathered_rows <- function(x, positions) {
  if (!is.matrix(x)) {
    return(gathered(x, positions))
  }
  block_at(x, listed_subscript(positions, nrow(x), FALSE), regular_subscript(1, ncol(x)))
}

check_subscript_count <- function(x, count, operation) {
  if (count > 2L || (count == 2L && !is.matrix(x))) {
    fail("index", operation, "incorrect number of dimensions: ", count, " subscripts for ",
         describe(x))
  }
}

check_single_subscripts <- function(x, count, lacks_first, lacks_second, operation) {
  check_subscript_count(x, count, operation)
  if (lacks_first || (count == 2L && lacks_second)) {
    fail("index", operation, "a subscript is missing")
  }
}

dropped <- function(x) {
  if (!is.matrix(x) || all(dim(x) != 1L)) {
    return(x)
  }
  candidates <- if (length(x) == 1L) {
    Filter(Negate(is.null), dimnames(x))
  } else {
    dimnames(x)[dim(x) != 1L]
  }
  result <- with_attributes(reshaped(x), other_attributes(x))
  if (length(candidates) == 1L) result <- labelled(result, names = candidates[[1L]])
  one_number_or_array(result)
}

#' @rdname gpu-indexing
#' @export
setMethod("[", "gpuArray", function(x, i, j, ..., drop = TRUE) {
  count <- nargs() - 1L - !missing(drop)
  check_subscript_count(x, count, "[")
  if (count < 2L) {
    return(if (missing(i)) to_host(x) else one_number_or_array(extract_elements(x, i)))
  }
  result <- block_at(x, margin_subscript(x, 1L, i), margin_subscript(x, 2L, j))
  if (isFALSE(as.logical(drop))) result else dropped(result)
})

#' @rdname gpu-indexing
#' @export
setMethod("[[", "gpuArray", function(x, i, j, ...) {
  check_single_subscripts(x, nargs() - 1L, missing(i), missing(j), "[[")
  value <- if (length(i) == 1L) if (missing(j)) x[i] else x[i, j]
  is_beyond <- missing(j) && length(i) == 1L && element_subscript(x, i)$most > length(x)
  if (length(value) != 1L || is_beyond) {
    fail("index", "[[", "the subscript must pick exactly one element of ", describe(x))
  }
  unname(value)
})

#' @rdname gpu-indexing
#' @export
setMethod("drop", "gpuArray", function(x) dropped(x))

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
    return(one_number_or_array(elements_at(x, subscripts[[1L]])))
  }
  block_at(x, subscripts[[1L]], subscripts[[2L]])
}

#' @rdname gpu-indexing
#' @importFrom utils head
#' @export
head.gpuArray <- function(x, n = 6L, ...) end_of(x, n, FALSE, "head")

#' @rdname gpu-indexing
#' @param keepnums Whether `tail()` names unnamed rows and columns by their numbers.
#' @importFrom utils tail
#' @export
tail.gpuArray <- function(x, n = 6L, keepnums = TRUE, ...) {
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
