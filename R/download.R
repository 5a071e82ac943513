#' Get the values of a device object
#'
#' These functions, and `x[]`, evaluate the object and copy its values to an ordinary R object.
#' Floats become doubles. Functions that call one of them, such as [apply()] and [paste()], work on
#' device objects by downloading them, and so do `format()` and `sprintf()`.
#'
#' @param x A device object.
#' @param mode,row.names,optional,fmt,... As in base R.
#' @return What the function gives for an ordinary object with the same values and attributes.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(1:6, 2)
#' as.matrix(x * 2)
#' as.vector(x)
#' @name gpu-download
#' @include classes.R
NULL

attributes_on_host <- function(x) {
  if (!is_device(x)) {
    return(as.list(attributes(x)))
  }
  c(if (is.matrix(x)) list(dim = dim(x)), x@.labels, lapply(other_attributes(x), to_host))
}

elements_on_host <- function(x) {
  if (!is_split(x)) {
    return(.Call(C_download, x))
  }
  `dim<-`(stacked(lapply(pieces(evaluated(x)), to_host)), NULL)
}

to_host <- function(x) {
  if (!is_device(x)) {
    return(x)
  }
  values <- elements_on_host(x)
  dim(values) <- dim(x)
  if (length(x@.labels) > 0L || length(attributes(x)) > 3L) {
    attributes(values) <- attributes_on_host(x)
  }
  values
}

#' @rdname gpu-download
#' @export
as.matrix.gpuArray <- function(x, ...) as.matrix(to_host(x), ...)

#' @rdname gpu-download
#' @export
as.array.gpuArray <- function(x, ...) as.array(to_host(x), ...)

#' @rdname gpu-download
#' @method as.vector gpuArray
#' @export
as.vector.gpuArray <- function(x, mode = "any") {
  as.vector(if (mode == "list") to_host(x) else elements_on_host(x), mode)
}

#' @rdname gpu-download
#' @export
as.list.gpuArray <- function(x, ...) {
  if (!is_traced(x)) {
    return(as.list(to_host(x), ...))
  }
  stats::setNames(lapply(seq_along(x), function(i) x[[i]]), names(x))
}

#' @rdname gpu-download
#' @export
as.data.frame.gpuArray <- function(x, row.names = NULL, optional = FALSE, ...) {
  if (is.matrix(x)) {
    return(as.data.frame(to_host(x), row.names = row.names, optional = optional, ...))
  }
  as.data.frame.vector(to_host(x), row.names, optional, nm = deparse1(substitute(x)))
}

#' @rdname gpu-download
#' @export
setMethod("as.numeric", "gpuArray", function(x, ...) as.vector(x, "double"))

#' @rdname gpu-download
#' @export
setMethod("as.integer", "gpuArray", function(x, ...) as.vector(x, "integer"))

#' @rdname gpu-download
#' @export
setMethod("as.logical", "gpuArray", function(x, ...) as.vector(x, "logical"))

#' @rdname gpu-download
#' @export
setMethod("as.character", "gpuArray", function(x, ...) as.vector(x, "character"))

#' @rdname gpu-download
#' @export
format.gpuArray <- function(x, ...) format(to_host(x), ...)

# Base R's would take a device object for one value.
#' @rdname gpu-download
#' @export
sprintf <- function(fmt, ...) {
  if (!any_on_device(list(...))) {
    return(base::sprintf(fmt, ...))
  }
  do.call(base::sprintf, c(list(fmt), lapply(list(...), to_host)))
}
