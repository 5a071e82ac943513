#' Put a matrix, vector or array on a device
#'
#' `gpuMatrix()` and `gpuArray()` work as [matrix()] and [array()] do, but keep the shape and names
#' of `data` unless you give others. Given a device object, these functions convert its type or move
#' it to another device. `vclMatrix()` and `vclVector()` are `gpuMatrix()` and `gpuVector()` under
#' the names that gpuR also uses.
#'
#' Device objects have value semantics: after `b <- a`, nothing done to `b` changes `a`.
#'
#' @section Types:
#' Operands are promoted in the order logical, integer, float, double. An ordinary R number, vector
#' or matrix beside a float object becomes float. Where base R makes doubles from integers, the
#' result has the type in the option `clmatrix.type`. Float has its own `NA`, and is downloaded as
#' double. [Complex][gpu-complex] objects have two parts, both double or both float.
#'
#' @section Saving:
#' [saveRDS()], [save()] and [serialize()] write an ordinary vector with the object's attributes, so
#' an R without clmatrix reads it, and can use it after `unclass()`. The class says whether the
#' values are float. A loaded object goes to a device when it is first computed with, and can be
#' read without one. It is checked for changes at each use, which `gpuMatrix()` or `gpuVector()` of
#' it is spared.
#'
#' Objects in format 1, of clmatrix 0.2.0 and earlier, load too. That stored form, which an index
#' still uses, is a list of `version` (1), `type`, `shape` (a length, or two dimensions) and
#' `values` (a plain vector by columns; for float, an integer vector of the bits).
#'
#' @param data Logical, numeric or complex data: a vector, matrix, array, data frame, time series,
#'   table, object of the Matrix package or device object. A single value is filled in on the
#'   device.
#' @param nrow,ncol,byrow,dimnames As for [matrix()].
#' @param dim As for [array()].
#' @param length The vector's length, to which `data` is recycled. With no `data` it holds zeros.
#' @param type `"double"`, `"float"`, `"integer"`, `"logical"`, `"complex"` or `"complex float"`. By
#'   default the type of `data`, with the option `clmatrix.type` deciding the precision of ordinary
#'   numbers.
#' @param device As for [gpuUse()]. By default where `data` is, or else the current device. Several
#'   devices share the rows of a matrix or vector: see [gpu-split].
#' @return A `gpuMatrix`, a `gpuVector` or, with one dimension or more than two, a `gpuNdArray`.
#' @seealso [gpu-download] to get the values back.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(rnorm(6), 2, 3)
#' x
#' gpuMatrix(mtcars, type = "float")
#' gpuVector(length = 5)
#' gpuArray(1:24, c(2, 3, 4))
#' @export
gpuMatrix <- function(data = NA, nrow = 1, ncol = 1, byrow = FALSE, dimnames = NULL, type = NULL,
                      device = NULL) {
  data <- plain_data(data, "gpuMatrix")
  byrow <- check_flag(byrow, "gpuMatrix")
  if (missing(nrow) && missing(ncol) && length(dim(data)) == 2L) {
    result <- with_attributes_of(construct(data, dim(data), type, device, "gpuMatrix"), data)
  } else {
    shape <- matrix_shape(length(data), if (!missing(nrow)) check_count(nrow, "gpuMatrix"),
                          if (!missing(ncol)) check_count(ncol, "gpuMatrix"))
    result <- if (byrow && length(data) > 1L) {
      by_rows(data, shape, type, device)
    } else {
      construct(data, shape, type, device, "gpuMatrix")
    }
  }
  if (!is.null(dimnames)) dimnames(result) <- dimnames
  result
}

#' @rdname gpuMatrix
#' @export
gpuVector <- function(data, length, type = NULL, device = NULL) {
  if (missing(data)) {
    size <- if (missing(length)) 0 else check_count(length, "gpuVector")
    return(construct(0, size, type, device, "gpuVector"))
  }
  data <- plain_data(data, "gpuVector")
  size <- if (missing(length)) base::length(data) else check_count(length, "gpuVector")
  result <- construct(data, size, type, device, "gpuVector")
  keeps_names <- base::length(dim(data)) < 2L && size == base::length(data)
  if (!keeps_names) {
    return(result)
  }
  with_attributes(labelled(result, names = names(data)), other_attributes(data))
}

#' @rdname gpuMatrix
#' @export
gpuArray <- function(data = NA, dim = length(data), dimnames = NULL, type = NULL, device = NULL) {
  # plain_data() makes a vector of a table of one dimension.
  model <- if (length(base::dim(data)) == 1L) data
  data <- plain_data(data, "gpuArray")
  if (is.null(model)) model <- data
  keeps_shape <- missing(dim) && is.array(model)
  dim <- if (keeps_shape) base::dim(model) else checked_dim(dim, "gpuArray")
  result <- with_dim(construct(data, dim, type, device, "gpuArray"), dim)
  if (keeps_shape) result <- with_attributes_of(result, model)
  if (!is.null(dimnames)) dimnames(result) <- dimnames
  result
}

# Ordinary data on a device, in its own shape.
uploaded <- function(x, ...) if (is.array(x)) gpuArray(x, ...) else gpuVector(x, ...)

#' @rdname gpuMatrix
#' @export
vclMatrix <- gpuMatrix

#' @rdname gpuMatrix
#' @export
vclVector <- gpuVector

by_rows <- function(data, shape, type, device) {
  first <- if (length(device) > 1L) device[1L] else device
  if (!is_device(data) && 8 * length(data) > largest_array(device_id(first, "gpuMatrix"))) {
    return(construct(t(array(data, rev(shape))), shape, type, device, "gpuMatrix"))
  }
  columns <- construct(data, prod(shape), type, first, "gpuMatrix")
  construct(t(reshaped(columns, rev(shape))), shape, element_type(columns), device, "gpuMatrix")
}

matrix_shape <- function(count, rows, columns) {
  if (is.null(rows) && is.null(columns)) columns <- 1
  if (count > 0 && identical(c(rows, columns), 0)) {
    fail("shape", "gpuMatrix", "no matrix with a dimension of 0 holds ", count, " elements")
  }
  if (is.null(rows)) rows <- ceiling(count / max(columns, 1))
  if (is.null(columns)) columns <- ceiling(count / max(rows, 1))
  if (count > 1 && (rows * columns == 0 || (rows * columns) %% count != 0)) {
    warning("data length [", plain_number(count), "] does not fit a ", plain_number(rows), " x ",
            plain_number(columns), " matrix", call. = FALSE)
  }
  c(rows, columns)
}

construct <- function(data, shape, type, device, operation) {
  if (!is.null(type)) type <- check_choice(type, names(element_bytes), operation)
  is_placed <- is.null(device) && is_device(data)
  ids <- if (is_placed) gpuDevice(data) else device_ids(device, operation)
  if (is.null(type)) type <- type_for(data, ids)
  if (length(data) == 0L) data <- NA
  if (is.complex(data) || type %in% names(part_types)) {
    return(construct_complex(data, shape, type, ids, operation))
  }
  present <- if (is_placed && is_split(data) && shape[1L] == NROW(data)) layout_of(data)
  if (length(shape) > 2L && length(ids) > 1L) {
    fail("argument", operation, "only matrices and vectors are split; give one `device`")
  }
  layout <- if (length(shape) <= 2L) planned_layout(shape, type, ids, operation, present)
  if (is.null(layout) && !is_split(data)) {
    .Call(C_construct, data, shape, type, ids)
  } else {
    construct_in_pieces(data, shape, type, layout, ids[1L])
  }
}

type_for <- function(data, ids) {
  type <- element_type(data)
  if (!type %in% c("double", "complex") || is_device(data) && has_doubles(ids)) {
    return(type)
  }
  if (type == "complex") complex_type(default_type(ids)) else default_type(ids)
}

is_number_data <- function(x, operation) {
  taking_complex <- c("gpuMatrix", "gpuVector", "gpuArray", "gpuMap")
  is.numeric(x) || is.logical(x) || is.complex(x) && operation %in% taking_complex
}

# Device objects as they are, and other data as an unclassed vector or matrix of numbers.
plain_data <- function(x, operation) {
  if (is_device(x)) {
    return(x)
  }
  if (is_resident_series(x)) {
    return(.Call(C_reclaimed, x))
  }
  if (is_sparse(x)) {
    if (!operation %in% c("gpuMatrix", "gpuArray")) fail_not_sparse(operation)
    return(densified(x))
  }
  if (is_index(x)) fail_not_matrix(operation)
  if (is.data.frame(x)) {
    return(data_frame_as_matrix(x, operation))
  }
  if (isS4(x) && is(x, "Matrix")) x <- as.matrix(x)
  if (!is_number_data(x, operation)) {
    fail("type", operation, "the data must be numeric or logical, not ",
         if (is.object(x)) class(x)[1L] else typeof(x), "; convert it with as.numeric()")
  }
  if (!is.object(x)) {
    return(x)
  }
  # as.double() knows the classes whose doubles are not their values.
  values <- if (is.double(x)) as.double(x) else as.vector(unclass(x))
  if (length(dim(x)) < 2L) stats::setNames(values, names(x)) else array(values, dim(x), dimnames(x))
}

data_frame_as_matrix <- function(x, operation) {
  for (column in seq_along(x)) {
    values <- x[[column]]
    if (!is_number_data(values, operation)) {
      fail("type", operation, "column `", names(x)[column], "` is of class ", class(values)[1L],
           ", not numeric or logical; drop it, or encode it with model.matrix()")
    }
    if (is.object(values)) x[[column]] <- plain_data(values, operation)
  }
  as.matrix(x)
}

# What C++ takes beside a device object. It names both operands if one is of the wrong type.
as_operand <- function(x, operation) {
  if (is.object(x)) plain_data(x, operation) else x
}

# Called from C++. With `keeps_class`, base R's result would take the class of a time series, a data
# frame or the like. A derivative matters more than that class.
plain_operands <- function(values, operation, keeps_class) {
  for (x in values) {
    if (keeps_class && is.object(x) && !isS4(x) && !is_device(x) && !.Call(C_is_tracing)) {
      fail_unsupported(operation, describe(x))
    }
  }
  lapply(values, as_operand, operation)
}

# The arguments as device objects, placed and typed as they would be beside each other.
on_device <- function(values, operation) .Call(C_on_device, operation, values)

# A constant with the type and the device of `x`.
filled_like <- function(x, value, shape = 1) {
  device <- if (is_split(x)) current_device() else .Call(C_device_id, x)
  if (is.complex(x)) {
    return(construct_complex(value, shape, element_type(x), device, "rep"))
  }
  .Call(C_construct, value, shape, element_type(x), device)
}

missing_like <- function(x) filled_like(x, NA)

# The real type that these device objects are promoted to together.
common_real_type <- function(values) {
  element_type(as_real(.Call(C_join, lapply(values, missing_like))))
}

# The type that R's doubles have on the devices with these ids, or with none, on the host.
default_type <- function(ids = NULL) .Call(C_default_type, as.list(ids))

has_doubles <- function(ids) all(vapply(ids, function(id) .Call(C_has_doubles, id), NA))

# The type of the device object `model` if it is real, and otherwise `default`.
real_type_like <- function(model, default = default_type(gpuDevice(model))) {
  if (typeof(model) %in% c("float", "double")) typeof(model) else default
}

converted <- function(x, type) {
  if (is_split(x)) each_piece(x, converted, type) else .Call(C_convert, x, type)
}

as_real <- function(x) {
  if (is_real(x)) x else converted(x, default_type(gpuDevice(x)))
}
