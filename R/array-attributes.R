#' Dimensions, names and type of device objects
#'
#' These work as on ordinary objects and move no data. `typeof()` gives the type of the elements:
#' `"double"`, `"float"`, `"integer"`, `"logical"`, `"complex"` or `"complex float"`.
#'
#' @param x A device object.
#' @param value The new dimensions, names or mode.
#' @return As in base R.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuVector(1:6)
#' dim(x) <- c(2, 3)
#' colnames(x) <- c("a", "b", "c")
#' typeof(x)
#' @name gpu-attributes
#' @include array-classes.R
NULL

# The labels must fit. Base R mostly drops dimnames that name nothing, but not everywhere.
labelled <- function(x, dimnames = NULL, names = NULL, keep_blank = FALSE) {
  if (!keep_blank && is.null(names(dimnames)) && all(lengths(dimnames) == 0L)) dimnames <- NULL
  .Call(C_relabelled, x, names, dimnames)
}

# The names of an array of one dimension are its dimnames.
own_names <- function(x) if (length(dim(x)) != 1L) names(x)

# Unlike colnames(), this takes an array of one dimension.
column_names <- function(x) if (is.matrix(x)) colnames(x)

other_classes <- function(x) {
  classes <- if (!isS4(x)) oldClass(x)[!oldClass(x) %in% device_classes]
  if (length(classes) > 0L) classes
}

# Those besides dimensions, names and class.
other_attributes <- function(x) {
  all <- attributes(x)
  all[!names(all) %in% c(".handle", ".labels", ".pieces", "class", "dim", "dimnames", "names")]
}

with_attributes <- function(x, others) {
  for (name in names(others)) attr(x, name) <- others[[name]]
  x
}

# `x` with the labels and other attributes of `model`, which has its shape.
with_attributes_of <- function(x, model) {
  if (is.array(model) && length(x) == length(model)) x <- with_dim(x, dim(model))
  labels <- if (is.array(x)) dimnames(model)
  with_attributes(labelled(x, labels, names(model), keep_blank = TRUE), other_attributes(model))
}

# Keeps all attributes but names. `dim` is integer, and may have one extent, or names.
with_dim <- function(x, dim, dimnames = NULL) .Call(C_with_dim, x, dim, dimnames)

# The elements alone, in the given shape.
reshaped <- function(x, shape = length(x)) {
  if (is_split(x) && isTRUE(shape[1L] == NROW(x) && prod(shape) == length(x))) {
    return(each_piece(x, function(piece) reshaped(piece, c(NROW(piece), shape[-1L]))))
  }
  .Call(C_reshape, x, shape)
}

# The elements as a vector, for work in which their order does not matter.
unordered <- function(x) if (is_split(x)) each_piece(x, reshaped) else reshaped(x)

checked_dim <- function(dim, operation) {
  dim <- to_host(dim)
  if (!is.numeric(dim) || length(dim) == 0L || !isTRUE(all(dim >= 0))) {
    fail("argument", operation, "the dimensions must be numbers, none missing or negative")
  }
  if (any(dim > .Machine$integer.max)) {
    fail("shape", operation, "R cannot hold a dimension of ", plain_number(max(dim)))
  }
  stats::setNames(as.integer(dim), names(dim))
}

as_labels <- function(labels) {
  if (is.character(labels) && !is.object(labels)) labels else as.character(to_host(labels))
}

#' @rdname gpu-attributes
#' @export
setMethod("length", "gpuArray", function(x) .Call(C_array_length, x))

#' @rdname gpu-attributes
#' @export
setMethod("dim", "gpuArray", function(x) .Call(C_dim_of, x))

#' @rdname gpu-attributes
#' @export
setMethod("dim<-", "gpuArray", function(x, value) {
  if (is.null(value)) {
    return(with_attributes(reshaped(x), other_attributes(x)))
  }
  with_dim(x, checked_dim(value, "dim<-"))
})

#' @rdname gpu-attributes
#' @export
setMethod("dimnames", "gpuArray", function(x) .Call(C_dimnames_of, x))

#' @rdname gpu-attributes
#' @export
setMethod("dimnames<-", "gpuArray", function(x, value) {
  if (length(value) == 0L) {
    return(labelled(x, NULL, own_names(x)))
  }
  rank <- length(dim(x))
  if (rank == 0L) fail("shape", "dimnames<-", "`x` must be a matrix or an array, not ", describe(x))
  if (!is.list(value) || length(value) > rank) {
    fail("argument", "dimnames<-", "dimnames must be a list of at most ", rank, " elements")
  }
  length(value) <- rank
  value <- lapply(value, function(labels) if (length(labels) > 0L) as_labels(labels))
  if (any(lengths(value) != 0L & lengths(value) != dim(x))) {
    fail("shape", "dimnames<-", paste(lengths(value), collapse = " x "), " names do not fit ",
         describe(x))
  }
  labelled(x, value, own_names(x), keep_blank = TRUE)
})

#' @rdname gpu-attributes
#' @export
setMethod("names", "gpuArray", function(x) .Call(C_names_of, x))

#' @rdname gpu-attributes
#' @export
setMethod("names<-", "gpuArray", function(x, value) {
  if (length(value) > length(x)) {
    fail("shape", "names<-", length(value), " names do not fit ", describe(x))
  }
  others <- if (length(dim(x)) > 1L) dimnames(x)
  labelled(x, others, if (!is.null(value)) as.vector(as_labels(value))[seq_along(x)])
})

#' @rdname gpu-attributes
#' @export
setMethod("typeof", "gpuArray", function(x) element_type(x))

#' @rdname gpu-attributes
#' @export
setMethod("storage.mode", "gpuArray", function(x) element_type(x))

#' @rdname gpu-attributes
#' @export
setMethod("mode<-", "gpuArray", function(x, value) {
  if (identical(value, mode(x))) {
    return(x)
  }
  if (identical(value, "complex")) {
    return(as_complex(x))
  }
  with_attributes_of(converted(x, if (identical(value, "numeric")) real_type_like(x) else value), x)
})

#' @rdname gpu-attributes
#' @export
setMethod("is.numeric", "gpuArray", function(x) {
  switch(.Call(C_element_type, x), double = , float = , integer = TRUE, FALSE)
})

#' @rdname gpu-attributes
#' @export
setMethod("is.matrix", "gpuArray", function(x) length(.Call(C_dim_of, x)) == 2L)

#' @rdname gpu-attributes
#' @export
setMethod("is.array", "gpuArray", function(x) !is.null(.Call(C_dim_of, x)))
