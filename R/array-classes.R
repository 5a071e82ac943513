#' Classes of device objects
#'
#' Every device object extends the virtual class `gpuArray`. One with no dimensions is a
#' `gpuVector`, one with two a `gpuMatrix`, and any other a `gpuNdArray`. They are real R vectors,
#' whose elements are on a device: attributes work as on any other, and for dispatch they are
#' `numeric`, a `matrix` and an `array`.
#'
#' @name gpuArray-class
#' @aliases gpuMatrix-class gpuVector-class gpuNdArray-class
#' @seealso [gpu-fallback] for what runs where.
#' @exportClass gpuArray gpuMatrix gpuVector gpuNdArray
#' @keywords internal
NULL

setClass("gpuArray", representation("VIRTUAL"), validity = function(object) {
  problem <- tryCatch(.Call(C_shape, object), clmatrix_error = conditionMessage)
  if (is.character(problem)) problem else TRUE
})

# Other packages' methods for `ordinary` data apply to a device object, but only where it has none
# of its own. S4 prefers the nearest classes, so those of ordinary data are put far away.
set_device_class <- function(name, ordinary, where = topenv(parent.frame())) {
  setClass(name, contains = c("gpuArray", ordinary), where = where)
  definition <- getClassDef(name, where)
  for (parent in setdiff(names(definition@contains), "gpuArray")) {
    definition@contains[[parent]]@distance <- definition@contains[[parent]]@distance + 20
  }
  assignClassDef(name, definition, where, force = TRUE)
}

set_device_class("gpuMatrix", "matrix")
set_device_class("gpuVector", "numeric")
set_device_class("gpuNdArray", "array")

device_classes <- c("gpuVector", "gpuMatrix", "gpuNdArray", "gpuSplitVector", "gpuSplitMatrix")

# `attributes<-` can give a vector our class without making it an S4 object, and then R's S3
# dispatch does not know what that class extends.
register_for_each_class <- function(package) {
  methods <- getNamespaceInfo(package, "S3methods")
  for (generic in unlist(methods[methods[, 2L] == "gpuArray", 1L])) {
    for (class in device_classes) {
      registerS3method(generic, class, paste0(generic, ".gpuArray"), asNamespace(package))
    }
  }
}

is_device <- function(x) is.object(x) && .Call(C_is_device_object, x)

# Base R's own code indexes these, where a method has a quicker way only for vectors and matrices.
is_nd_array <- function(x) !length(dim(x)) %in% c(0L, 2L)

# Whether it is numbers that are all on one device, or ordinary ones with no class.
is_whole_data <- function(x) {
  if (is_device(x)) .Call(C_holds_array, x) && !is_split(x) else is_comparable(x)
}

any_on_device <- function(values) .Call(C_any_on_device, values)

element_type <- function(x) {
  if (is_device(x)) .Call(C_element_type, x) else typeof(x)
}

is_real <- function(x) {
  element_type(x) %in% c("double", "float")
}

# Matrix takes a second to load, so it is not imported, and its classes are known here only by name.
matrix_class <- function(name) structure(name, package = "Matrix")

# Every pairing of a device object with anything. "ANY" alone would lose to the methods that R and
# Matrix have for ordinary data, or tie with them.
binary_signatures <- local({
  partners <- c(list("vector", "structure", "array", "ANY"),
                lapply(c("Matrix", "dgeMatrix", "sparseVector"), matrix_class))
  c(list(list("gpuArray", "gpuArray")), lapply(partners, function(x) list("gpuArray", x)),
    lapply(partners, list, "gpuArray"))
})

set_methods <- function(generic, signatures, method, where = topenv(parent.frame())) {
  for (signature in signatures) suppressMessages(setMethod(generic, signature, method, where))
}

set_binary_method <- function(generic, method, where = topenv(parent.frame())) {
  set_methods(generic, binary_signatures, method, where)
}

# For roxygen.
method_aliases <- function(generics, signatures = binary_signatures) {
  each <- vapply(signatures, paste, "", collapse = ",")
  paste0("@aliases ", rep(generics, each = length(each)), ",", each, "-method")
}
