#' @include array-extract.R
NULL

# The vector whose element `permutation[i]` is `values[i]`.
scattered <- function(values, permutation) {
  blank <- filled_like(values, 0, length(values))
  places <- listed_subscript(permutation, length(values), has_missing = FALSE, distinct = TRUE)
  .Call(C_replace, blank, list(places), values)
}

# The next three are called from C++.

# Positions on the device, with all but the last of equal ones made missing.
last_of_equals <- function(positions) {
  positions <- reshaped(positions)
  by_position <- order(positions)
  is_last <- run_ends(gathered(positions, by_position))
  scattered(where(is_last, gathered(positions, by_position), NA), by_position)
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

# Whether assigning by name makes a vector of an array depends on the version of R.
names_drop_dim <- function() !is.array(replace(array(0, 1L, list("a")), "a", 0))

# `x` with an element for each name in `index` that it lacks, and the positions of those names.
with_new_names <- function(x, index) {
  is_new <- is.na(index) | !nzchar(index) | (!index %in% names(x) & !duplicated(index))
  if (any(is_new) || (length(index) > 0L && is.array(x) && names_drop_dim())) {
    x <- extended(x, length(x) + sum(is_new), index[is_new])
  }
  places <- ifelse(is_new, length(x) - sum(is_new) + cumsum(is_new), match(index, names(x)))
  list(x, as.vector(places))
}

#' @rdname gpu-indexing
#' @export
setMethod("[<-", "gpuArray", function(x, i, j, ..., value) {
  if (missing(value)) fail_unsupported("[<-", "a value with no name")
  .Call(C_subassign, x, nargs() - 2L, if (missing(i)) left_out else i,
        if (missing(j)) left_out else j, if (nargs() > 4L) later_indexes(environment()), value)
})

#' @rdname gpu-indexing
#' @export
setMethod("[[<-", "gpuArray", function(x, i, j, ..., value) {
  if (missing(value)) fail_unsupported("[[<-", "a value with no name")
  count <- nargs() - 2L
  if (missing(i) || (count > 1L && missing(j))) fail("index", "[[<-", "a subscript is missing")
  later <- if (count > 2L) later_indexes(environment())
  is_one <- function(index) {
    length(index) == 1L && !is.name(index) && (is.character(index) || isTRUE(index[1L] >= 1))
  }
  if (length(value) != 1L || !all(vapply(c(list(i), if (count > 1L) list(j), later), is_one, NA))) {
    fail("index", "[[<-", "this replaces exactly one element of ", describe(x), " with one value")
  }
  .Call(C_subassign, x, count, i, if (count > 1L) j, later, value)
})

#' @rdname gpu-indexing
#' @export
setMethod("length<-", "gpuArray", function(x, value) {
  value <- check_count(value, "length<-")
  if (value == length(x)) x else if (value < length(x)) slice(x, 1, value) else extended(x, value)
})
