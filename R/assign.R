#' @include extract.R
NULL

# Makes all but the last of equal positions missing, since the last value assigned wins.
without_repeats <- function(subscript) {
  if (subscript$distinct || subscript$count < 2) {
    return(subscript)
  }
  positions <- subscript$positions
  if (is_device(positions)) {
    positions <- reshaped(positions)
    by_position <- order(positions)
    is_last <- run_ends(gathered(positions, by_position))
    positions <- scattered(where(is_last, gathered(positions, by_position), NA), by_position)
  } else {
    positions <- positions_on_host(subscript)
    positions[duplicated(positions, fromLast = TRUE)] <- NA
  }
  listed_subscript(positions, subscript$most, TRUE, TRUE)
}

# The vector whose element `permutation[i]` is `values[i]`.
scattered <- function(values, permutation) {
  blank <- filled_like(values, 0, length(values))
  .Call(C_replace, blank, list(listed_subscript(permutation, length(values), FALSE)), values)
}

replaced <- function(x, subscripts, value) {
  count <- prod(vapply(subscripts, `[[`, 0, "count"))
  if (length(value) > 1L && any(vapply(subscripts, `[[`, NA, "has_missing"))) {
    fail("index", "[<-", "NAs are not allowed in subscripted assignments of several values")
  }
  if (count > 0 && (length(value) == 0L || count %% length(value) != 0)) {
    if (length(value) == 0L || length(subscripts) == 2L) {
      fail("shape", "[<-", "cannot replace ", plain_number(count), " elements of ", describe(x),
           " with ", describe(value), ", whose length must divide that number")
    }
    warning("number of items to replace is not a multiple of replacement length", call. = FALSE)
  }
  if (length(value) > 1L) subscripts <- lapply(subscripts, without_repeats)
  .Call(C_replace, x, subscripts, value)
}

# `x` as a longer vector, filled with NA.
extended <- function(x, extent, new_names = NULL) {
  added <- extent - length(x)
  labels <- if (!is.null(names(x)) || !is.null(new_names)) {
    c(if (is.null(names(x))) character(length(x)) else names(x),
      if (is.null(new_names)) character(added) else new_names)
  }
  longer <- .Call(C_join, list(x, filled_like(x, NA, added)))
  with_attributes(labelled(longer, names = labels), other_attributes(x))
}

replace_elements <- function(x, index, value) {
  # This needs no positions, and so stays lazy.
  if (length(value) == 1L && is_device(index) && !is.numeric(index) && length(index) == length(x)) {
    chosen <- or_else(reshaped(index, .Call(C_shape, x)), FALSE)
    filled <- where(chosen, value, x)
    return(dressed_as(reshaped(filled, .Call(C_shape, x)), x))
  }
  if (is.character(index) && !(is.matrix(x) && is.matrix(index) && ncol(index) == 2L)) {
    unusable <- is.na(index) | !nzchar(index)
    is_new <- unusable | (!index %in% names(x) & !duplicated(index))
    if (any(is_new)) x <- extended(x, length(x) + sum(is_new), index[is_new])
    index <- ifelse(is_new, length(x) - sum(is_new) + cumsum(is_new), match(index, names(x)))
  }
  subscript <- element_subscript(x, index)
  if (subscript$most > length(x)) x <- extended(x, subscript$most)
  replaced(x, list(subscript), value)
}

#' @rdname gpu-indexing
#' @export
setMethod("[<-", "gpuArray", function(x, i, j, ..., value) {
  if (missing(value)) fail_unsupported("[<-", "a value with no name")
  count <- nargs() - 2L
  check_subscript_count(x, count, "[<-")
  value <- as_operand(value, "[<-")
  if (count == 2L) {
    replaced(x, list(margin_subscript(x, 1L, i), margin_subscript(x, 2L, j)), value)
  } else if (missing(i)) {
    replaced(x, list(regular_subscript(1, length(x))), value)
  } else {
    replace_elements(x, i, value)
  }
})

#' @rdname gpu-indexing
#' @export
setMethod("[[<-", "gpuArray", function(x, i, j, ..., value) {
  if (missing(value)) fail_unsupported("[[<-", "a value with no name")
  check_single_subscripts(x, nargs() - 2L, missing(i), missing(j), "[[<-")
  is_one <- function(index) length(index) == 1L && (is.character(index) || isTRUE(index[1L] >= 1))
  if (length(value) != 1L || !is_one(i) || !(missing(j) || is_one(j))) {
    fail("index", "[[<-", "this replaces exactly one element of ", describe(x), " with one value")
  }
  if (missing(j)) x[i] <- value else x[i, j] <- value
  x
})

#' @rdname gpu-indexing
#' @export
setMethod("length<-", "gpuArray", function(x, value) {
  value <- check_count(value, "length<-")
  if (value == length(x)) x else if (value < length(x)) slice(x, 1, value) else extended(x, value)
})
