#' Classes of device objects
#'
#' `gpuMatrix` and `gpuVector` objects are made by the functions of those names. Both extend the
#' virtual class `gpuArray`. Their slots are private, and other attributes work as on any R object.
#'
#' @slot .handle The elements and the shape.
#' @slot .labels The `names` and `dimnames`, if any.
#' @name gpuArray-class
#' @aliases gpuMatrix-class gpuVector-class
#' @exportClass gpuArray gpuMatrix gpuVector
#' @keywords internal
NULL

setClass(
  "gpuArray",
  representation("VIRTUAL", .handle = "environment", .labels = "list"),
  validity = function(object) {
    shape <- tryCatch(.Call(C_shape, object), clmatrix_error = conditionMessage)
    if (is.character(shape)) {
      shape
    } else if ((length(shape) == 2L) != is(object, "gpuMatrix")) {
      "the class does not match the shape"
    } else if (!all(names(object@.labels) %in% c("names", "dimnames"))) {
      "the only labels are names and dimnames"
    } else {
      TRUE
    }
  }
)
setClass("gpuMatrix", contains = "gpuArray")
setClass("gpuVector", contains = "gpuArray")

is_device <- function(x) {
  isS4(x) && .Call(C_is_device_object, x)
}

any_on_device <- function(values) {
  for (value in values) {
    if (is_device(value)) {
      return(TRUE)
    }
  }
  FALSE
}

element_type <- function(x) {
  if (is_device(x)) .Call(C_element_type, x) else typeof(x)
}

is_real <- function(x) {
  element_type(x) %in% c("double", "float")
}

# One method for every pairing of a device object with anything.
set_binary_method <- function(generic, method, where = topenv(parent.frame())) {
  for (signature in list(c("gpuArray", "gpuArray"), c("gpuArray", "ANY"), c("ANY", "gpuArray"))) {
    setMethod(generic, signature, method, where = where)
  }
}

# Matrix takes a second to load, so it is not imported, and its classes are known here only by name.
matrix_class <- function(name) structure(name, package = "Matrix")
