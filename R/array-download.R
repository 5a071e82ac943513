#' Get the values of a device object
#'
#' These functions, and `x[]`, evaluate the object and copy its values to an ordinary R object.
#' Floats become doubles. A call of one by another package, as by [table()] or [paste()], counts as
#' a [fallback][gpu-fallback].
#'
#' @param x A device object.
#' @param mode,row.names,optional,... As in base R.
#' @return What the function gives for an ordinary object with the same values and attributes.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(1:6, 2)
#' as.matrix(x * 2)
#' as.vector(x)
#' @name gpu-download
#' @include array-classes.R
NULL

attributes_on_host <- function(x) {
  if (!is_device(x)) {
    return(as.list(attributes(x)))
  }
  all <- attributes(migrated_array(x))
  all$class <- other_classes(x)
  for (name in names(all)) if (is_device(all[[name]])) all[[name]] <- to_host(all[[name]])
  all
}

elements_on_host <- function(x, is_fallback) {
  if (base::typeof(x) %in% c("double", "integer", "logical", "complex", "S4")) {
    .Call(C_elements_on_host, x, is_fallback)
  } else {
    `attributes<-`(as_ordinary(x), NULL)
  }
}

to_host <- function(x, is_fallback = FALSE) {
  if (!is_device(x)) {
    return(x)
  }
  values <- elements_on_host(x, is_fallback)
  attributes(values) <- attributes_on_host(x)
  values
}

# For the methods of conversions, which other packages call too.
asked_for <- function(x) to_host(x, is_asked_by_package(sys.parent()))

elements_asked_for <- function(x, mode) {
  as.vector(elements_on_host(x, is_asked_by_package(sys.parent())), mode)
}

#' @rdname gpu-download
#' @export
as.matrix.gpuArray <- function(x, ...) {
  values <- asked_for(x)
  # mahalanobis() takes a vector for one row, but asks is.vector(), and so comes here.
  is_row <- is.vector(values) && identical(sys.function(sys.parent()), stats::mahalanobis)
  if (is_row) t(values) else as.matrix(values, ...)
}

#' @rdname gpu-download
#' @export
as.array.gpuArray <- function(x, ...) as.array(asked_for(x), ...)

#' @rdname gpu-download
#' @method as.vector gpuArray
#' @export
as.vector.gpuArray <- function(x, mode = "any") {
  # Matrix() takes any S4 object that is not its own for a vector, and would lose the dimensions.
  caller <- if (is.matrix(x)) converting_frame(sys.nframe()) else 0L
  if (package_of_frame(caller) == "Matrix" && name_of_frame(caller) == "Matrix") {
    return_from(caller, call_on_host("Matrix", sys.function(caller), arguments_in(caller, FALSE)))
  }
  keeps_names <- switch(mode, list = , pairlist = , expression = TRUE, FALSE)
  if (keeps_names) as.vector(asked_for(x), mode) else elements_asked_for(x, mode)
}

#' @rdname gpu-download
#' @export
as.list.gpuArray <- function(x, ...) {
  if (!is_traced(x)) {
    return(as.list(asked_for(x), ...))
  }
  stats::setNames(lapply(seq_along(x), function(i) x[[i]]), names(x))
}

#' @rdname gpu-download
#' @export
as.data.frame.gpuArray <- function(x, row.names = NULL, optional = FALSE, ...) {
  if (is.array(x)) {
    frame <- as.data.frame(asked_for(x), row.names = row.names, optional = optional, ...)
    if (length(dim(x)) == 1L && !optional) names(frame) <- deparse1(substitute(x))
    return(frame)
  }
  as.data.frame.vector(asked_for(x), row.names, optional, nm = deparse1(substitute(x)))
}

#' @rdname gpu-download
#' @export
setMethod("as.numeric", "gpuArray", function(x, ...) elements_asked_for(x, "double"))

#' @rdname gpu-download
#' @export
setMethod("as.integer", "gpuArray", function(x, ...) elements_asked_for(x, "integer"))

#' @rdname gpu-download
#' @export
setMethod("as.logical", "gpuArray", function(x, ...) elements_asked_for(x, "logical"))

#' @rdname gpu-download
#' @export
setMethod("as.character", "gpuArray", function(x, ...) elements_asked_for(x, "character"))

#' @rdname gpu-download
#' @export
format.gpuArray <- function(x, ...) format(asked_for(x), ...)
