#' Put a sparse matrix on a device
#'
#' `gpuSparse()` takes any sparse class of the Matrix package and holds its stored entries, explicit
#' zeros included. Symmetric and unit triangular matrices are written out in full, and logical and
#' pattern matrices become ones and zeros. See [gpu-sparse-operations] for what works on the result,
#' and [gpuSolve()] for linear systems.
#'
#' `x[]`, `as(x, "CsparseMatrix")` and `as(x, "sparseMatrix")` download a `dgCMatrix`.
#' `as.matrix(x)` downloads a dense matrix, and `gpuMatrix(x)` makes one on the device.
#'
#' @section Memory:
#' An entry takes 4 bytes and its value, and there can be up to 2^31 - 1 of them. Products need
#' compressed rows. So the first product with a matrix that came in compressed columns, or with the
#' transpose of one that came in compressed rows or was symmetric, sorts the entries on the device
#' and keeps that copy, at 8 bytes and a value for each entry.
#'
#' @section Saving:
#' [saveRDS()], [save()] and [serialize()] store the slots: `.version` (2), `.dim`, `.labels` (the
#' dimnames), `.by_columns`, and `.starts`, `.indices` and `.values`, which are the `p`, the `i` or
#' `j` and the `x` of Matrix's compressed classes, each saved as a [gpuVector()] is. Version 1 had
#' arrays of format 1.
#'
#' @param x An object of the Matrix package or a `gpuSparse`. Of a matrix, data frame or
#'   `gpuMatrix`, the elements that are not zero are taken.
#' @param type `"float"` or `"double"`. By default that of `x` if it is real and on a device, and
#'   otherwise the option `clmatrix.type`.
#' @param device One device, as for [gpuUse()]. By default where `x` is, or else the current device.
#' @param object A `gpuSparse`.
#' @param value The new dimnames.
#' @param i,j,drop,... Not used: a `gpuSparse` has no subsets.
#' @return A `gpuSparse`.
#' @examplesIf isTRUE(gpuDevices()$double[1]) && requireNamespace("Matrix", quietly = TRUE)
#' a <- gpuSparse(Matrix::rsparsematrix(5, 4, 0.3))
#' a
#' a %*% c(1, 2, 3, 4)
#' (2 * t(a))[]
#' @aliases gpuSparse-class coerce,gpuSparse,CsparseMatrix-method coerce,gpuSparse,Matrix-method
#' @aliases coerce,gpuSparse,dgCMatrix-method coerce,gpuSparse,sparseMatrix-method
#' @aliases coerce,gpuSparse,matrix-method
#' @exportClass gpuSparse
#' @exportMethod coerce
#' @include array-classes.R array-attributes.R
#' @export
gpuSparse <- function(x, type = NULL, device = NULL) {
  if (!is_any_sparse(x)) x <- plain_data(x, "gpuSparse")
  check_matrix(x, "gpuSparse")
  is_resident <- is_sparse(x) || is_device(x)
  device <- device_id(if (is.null(device) && is_resident) gpuDevice(x) else device, "gpuSparse")
  if (is.null(type)) type <- real_type_like(if (is_resident) x, default_type(device))
  type <- check_choice(type, c("double", "float"), "gpuSparse")
  if (is_sparse(x) && device == gpuDevice(x)) {
    return(if (type == typeof(x)) x else with_values(x, converted(x@.values, type)))
  }
  parts <- if (is_sparse(x)) own_parts(x) else if (is_host_sparse(x)) parts_of(x) else nonzeros(x)
  placed <- function(part, type) .Call(C_construct, part, length(part), type, device)
  new_sparse(placed(parts$starts, "integer"), placed(parts$indices, "integer"),
             placed(parts$values, type), dim(x), parts$by_columns, dimnames(x))
}

sparse_version <- 2L

setClass(
  "gpuSparse",
  representation(.version = "integer", .dim = "integer", .labels = "list", .by_columns = "logical",
                 .starts = "gpuVector", .indices = "gpuVector", .values = "gpuVector",
                 .pointer = "externalptr"),
  validity = function(object) {
    shape <- object@.dim
    labels <- lengths(object@.labels)
    if (length(shape) != 2L || !isTRUE(all(shape >= 0L)) ||
          !isTRUE(object@.by_columns %in% c(TRUE, FALSE))) {
      "its dimensions are invalid"
    } else if (length(labels) != 2L || !all(labels == 0L | labels == shape)) {
      "its names do not match its size"
    } else if (!is_real(object@.values) || length(object@.values) != length(object@.indices)) {
      "it does not have a real value for each index"
    } else {
      TRUE
    }
  }
)

is_sparse <- function(x) isS4(x) && inherits(x, "gpuSparse")

is_host_sparse <- function(x) isS4(x) && !is_device(x) && is(x, "sparseMatrix")

is_any_sparse <- function(x) is_sparse(x) || is_host_sparse(x)

new_sparse <- function(starts, indices, values, dim, by_columns, dimnames) {
  x <- new("gpuSparse", .version = sparse_version, .dim = as.integer(dim),
           .labels = if (is.null(dimnames)) list(NULL, NULL) else dimnames,
           .by_columns = by_columns, .starts = starts, .indices = indices, .values = values)
  attr(x, ".pointer") <- .Call(C_sparse_from_slots, x)
  x
}

# `values` is a real device vector with an element for each entry.
with_values <- function(x, values) {
  attr(x, ".pointer") <- .Call(C_sparse_with_values, x, values)
  attr(x, ".values") <- values
  x
}

# Compiled code trusts these, so they are checked wherever they come from the host.
pattern_flaw <- function(starts, indices, dim, by_columns) {
  if (by_columns) dim <- rev(dim)
  .Call(C_sparse_flaw, starts, indices, dim[1L], dim[2L])
}

# Called from C++, which rebuilds a loaded matrix. It comes in a list, as in saved_contents().
check_saved_sparse <- function(wrapped) {
  x <- wrapped[[1L]]
  check_saved_version(x, sparse_version, "sparse matrix")
  # validObject() would rewrite their errors.
  for (name in c(".starts", ".indices", ".values")) length(attr(x, name))
  problem <- validObject(x, test = TRUE)
  if (!is.character(problem)) {
    problem <- pattern_flaw(as.vector(x@.starts), as.vector(x@.indices), x@.dim, x@.by_columns)
  }
  if (nzchar(problem[1L])) {
    fail("format", "load", "this saved sparse matrix is damaged: ", problem[1L])
  }
}

own_parts <- function(x) {
  .Call(C_check_sparse, x)
  list(starts = x@.starts, indices = x@.indices, values = x@.values, by_columns = x@.by_columns)
}

parts_of <- function(x) {
  is_symmetric <- is(x, "symmetricMatrix")
  # Compressing comes first, since repeated logical triplets are not summed.
  if (!is(x, "RsparseMatrix")) x <- as(x, "CsparseMatrix")
  x <- as(as(x, "generalMatrix"), "dMatrix")
  by_columns <- is(x, "CsparseMatrix")
  indices <- if (by_columns) x@i else x@j
  flaw <- pattern_flaw(x@p, indices, dim(x), by_columns)
  if (length(x@x) != length(indices)) flaw <- "it does not have a value for each index"
  if (nzchar(flaw)) fail("argument", "gpuSparse", "`x` is not a valid sparse matrix: ", flaw)
  list(starts = x@p, indices = indices, values = x@x, by_columns = by_columns && !is_symmetric)
}

nonzeros <- function(x) {
  if (is_traced(x)) {
    fail("unsupported", "gpuSparse", "this would lose the derivative of the elements that are 0; ",
         "multiply a gpuSparse by the matrix instead")
  }
  is_kept <- is.na(x) | x != 0
  list(starts = entries_before(col(x)[is_kept], ncol(x)),
       indices = row(x)[is_kept] - 1L, values = x[is_kept], by_columns = TRUE)
}

#' @rdname gpuSparse
#' @export
setMethod("dim", "gpuSparse", function(x) x@.dim)

#' @rdname gpuSparse
#' @export
setMethod("length", "gpuSparse", function(x) prod(x@.dim))

#' @rdname gpuSparse
#' @export
setMethod("dimnames", "gpuSparse", function(x) if (any(lengths(x@.labels) > 0L)) x@.labels)

#' @rdname gpuSparse
#' @export
setMethod("dimnames<-", "gpuSparse", function(x, value) {
  stand_in <- .Call(C_mapped, filled_like(x@.values, 0), 0, 0, 0, 0, dim(x)) # It takes no memory.
  dimnames(stand_in) <- value
  attr(x, ".labels") <- if (is.null(dimnames(stand_in))) list(NULL, NULL) else dimnames(stand_in)
  x
})

#' @rdname gpuSparse
#' @export
setMethod("typeof", "gpuSparse", function(x) element_type(x@.values))

#' @rdname gpuSparse
#' @export
setMethod("show", "gpuSparse", function(object) {
  device <- gpuDevice(object)
  cat("gpuSparse ", typeof(object), " [", nrow(object), " x ", ncol(object), "], ",
      plain_number(length(object@.values)), " entries on device ", device, " (",
      device_table()$name[device], ")\n", sep = "")
})

#' @rdname gpuSparse
#' @export
str.gpuSparse <- function(object, ...) {
  cat(" ")
  show(object)
}

sparse_to_host <- function(x) {
  if (!requireNamespace("Matrix", quietly = TRUE)) {
    fail("unsupported", "download", "a sparse download needs the Matrix package; install it, or ",
         "call as.matrix()")
  }
  parts <- lapply(own_parts(x), to_host)
  class <- getClass(if (x@.by_columns) "dgCMatrix" else "dgRMatrix", where = asNamespace("Matrix"))
  slots <- list(p = parts$starts, x = parts$values, Dim = x@.dim, Dimnames = x@.labels)
  slots[[if (x@.by_columns) "i" else "j"]] <- parts$indices
  as(do.call(new, c(list(class), slots)), "CsparseMatrix")
}

#' @rdname gpuSparse
#' @export
setMethod("[", "gpuSparse", function(x, i, j, ..., drop = TRUE) {
  if (!missing(i) || !missing(j)) fail_not_sparse("[")
  sparse_to_host(x)
})

#' @rdname gpuSparse
#' @export
as.matrix.gpuSparse <- function(x, ...) {
  parts <- lapply(own_parts(x), to_host)
  places <- cbind(rep(seq_len(length(parts$starts) - 1L), diff(parts$starts)), parts$indices + 1L)
  dense <- matrix(0, nrow(x), ncol(x), dimnames = dimnames(x))
  dense[if (x@.by_columns) places[, 2:1, drop = FALSE] else places] <- parts$values
  dense
}

setAs("gpuSparse", "matrix", function(from) as.matrix.gpuSparse(from))

for (name in c("Matrix", "sparseMatrix", "CsparseMatrix", "dgCMatrix")) {
  suppressMessages(setMethod("coerce", list("gpuSparse", matrix_class(name)),
                             function(from, to, strict = TRUE) sparse_to_host(from)))
}
rm(name)
