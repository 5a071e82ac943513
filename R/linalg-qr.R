#' QR factorisation and least squares on the device
#'
#' `qr()` of a device object gives base R's result, of class `c("gpuQR", "qr")`, in which `qr` and
#' `qraux` stay on the device. The rank and the pivoting are base R's too: a column goes to the end
#' if the columns before it leave less than `tol` of its norm. The functions that use the result
#' take ordinary or device data for `y`, and give device objects, as `qr.X()` does.
#'
#' `qr(LAPACK = TRUE)` downloads the matrix, computes on the host and uploads the result. Otherwise
#' only a few numbers for each column are downloaded. `kappa()` downloads the triangular factor,
#' and makes base R's estimate from it on the host.
#'
#' @param x,a A device object or, for `a`, the result of `qr()`.
#' @param tol By default `1e-7` for doubles, as in base R, and `1e-5` for floats.
#' @param qr,z The result of `qr()` on a device object.
#' @param y,b A device object or ordinary data.
#' @param LAPACK,complete,Dvec,k,... As in base R.
#' @return As in base R, with device objects for matrices and vectors of reals.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' design <- gpuMatrix(cbind(intercept = 1, as.matrix(mtcars[c("wt", "hp")])))
#' fit <- qr(design)
#' fit$rank
#' qr.coef(fit, mtcars$mpg)
#' sum(qr.resid(fit, mtcars$mpg)^2)
#' @name gpu-qr
#' @aliases gpuQR-class
#' @exportClass gpuQR
#' @include array-classes.R
NULL

setOldClass("gpuQR")

#' @rdname gpu-qr
#' @method qr gpuArray
#' @export
qr.gpuArray <- function(x, tol = NULL, LAPACK = FALSE, ...) {
  x <- as_real(as_device_matrix(x))
  if (check_flag(LAPACK, "qr")) {
    if (length(x) == 0L) fail("shape", "qr", "LAPACK cannot factorise ", describe(x))
    result <- base::qr(to_host(x, is_fallback = TRUE), LAPACK = TRUE)
    result[c("qr", "qraux")] <- lapply(result[c("qr", "qraux")], uploaded_like, x)
  } else {
    if (is.null(tol)) tol <- if (element_type(x) == "float") 1e-5 else 1e-7
    result <- .Call(C_qr_factors, x, check_tolerance(tol, "qr"))
    result$qr <- with_attributes_of(result$qr, x)
    if (!is.null(colnames(x))) colnames(result$qr) <- colnames(x)[result$pivot]
  }
  structure(result, class = c("gpuQR", "qr"))
}

is_from_lapack <- function(qr) isTRUE(attr(qr, "useLAPACK"))

# Q or its transpose times `y`, from the first `count` reflectors.
reflected <- function(qr, y, transpose, operation, count = qr$rank) {
  refuse_arrays(operation, y)
  y <- in_real_type(qr$qr, y, operation)[[2L]]
  heads <- qr$qraux
  if (is_from_lapack(qr)) {
    heads <- heads != 0L
    y <- as_device_matrix(y)
  }
  count <- max(min(count, nrow(qr$qr) - 1L), 0L)
  with_attributes_of(.Call(C_qr_reflect, qr$qr, heads, count, transpose, y), y)
}

# The part of `y` within the span of the first `count` columns, or the part outside it.
projected <- function(qr, y, count, within, operation) {
  if (is_from_lapack(qr)) fail("argument", operation, "not supported for LAPACK QR")
  effects <- reflected(qr, y, TRUE, operation, count)
  if (length(effects) == 0L) {
    return(effects)
  }
  is_kept <- (sequence_beside(effects, NROW(effects)) <= count) == within
  kept <- where(recycled(is_kept, length(effects)), reshaped(effects), 0L)
  if (is.matrix(effects)) kept <- reshaped(kept, dim(effects))
  reflected(qr, with_attributes_of(kept, effects), FALSE, operation, count)
}

#' @rdname gpu-qr
#' @export
setMethod("qr.qy", "gpuQR", function(qr, y) reflected(qr, y, FALSE, "qr.qy"))

#' @rdname gpu-qr
#' @export
setMethod("qr.qty", "gpuQR", function(qr, y) reflected(qr, y, TRUE, "qr.qty"))

#' @rdname gpu-qr
#' @export
setMethod("qr.resid", "gpuQR", function(qr, y) projected(qr, y, qr$rank, FALSE, "qr.resid"))

#' @rdname gpu-qr
#' @export
setMethod("qr.fitted", "gpuQR", function(qr, y, k = qr$rank) {
  if (check_count(k, "qr.fitted") > qr$rank) fail("argument", "qr.fitted", "`k` is above the rank")
  projected(qr, y, floor(k), TRUE, "qr.fitted")
})

# `unknown` is given to the columns beyond the rank.
coefficients_of <- function(qr, y, unknown, operation) {
  y <- in_real_type(qr$qr, y, operation)[[2L]]
  effects <- reflected(qr, y, TRUE, operation)
  count <- ncol(qr$qr)
  result <- filled_like(effects, unknown, c(count, NCOL(y)))
  if (qr$rank > 0L && NCOL(y) > 0L) {
    known <- solve_triangle(qr$qr, as_device_matrix(effects), qr$rank, TRUE, FALSE, operation)
    is_complete <- qr$rank == count && !is.unsorted(qr$pivot)
    if (is_complete) result <- known else result[qr$pivot[seq_len(qr$rank)], ] <- known
  }
  names <- colnames(qr$qr)[base::order(qr$pivot)]
  if (is.matrix(y)) {
    labelled(result, list(names, colnames(y)))
  } else {
    labelled(reshaped(result), names = names)
  }
}

#' @rdname gpu-qr
#' @export
setMethod("qr.coef", "gpuQR", function(qr, y) coefficients_of(qr, y, NA, "qr.coef"))

#' @rdname gpu-qr
#' @method solve gpuQR
#' @export
solve.gpuQR <- function(a, b, ...) {
  if (a$rank != min(dim(a$qr))) {
    fail("singular", "qr.solve", "singular matrix: ", describe(a$qr), " has rank ", a$rank)
  }
  if (missing(b)) {
    check_square(a$qr, "qr.solve")
    b <- identity_like(a$qr, nrow(a$qr))
  }
  result <- coefficients_of(a, b, 0, "qr.solve")
  with_attributes_of(or_else(result, 0L), result)
}

# Beside an S3 generic alone, R CMD check would take qr.Q() and the others for its methods.
#' @rdname gpu-qr
#' @usage NULL
#' @export
setMethod("qr", "gpuArray", function(x, ...) qr.gpuArray(x, ...))

solve_by_qr <- function(a, b, tol = 1e-7) {
  if (is.matrix(a) && !missing(b) && is_device(b)) a <- in_real_type(a, b, "qr.solve")[[1L]]
  if (is_device(a)) a <- qr.gpuArray(a, if (!missing(tol)) tol)
  if (inherits(a, "gpuQR")) solve.gpuQR(a, b) else base::qr.solve(a, b, tol)
}

#' @rdname gpu-qr
#' @aliases qr.solve,gpuQR,gpuArray-method
#' @eval method_aliases("qr.solve")
#' @export
setMethod("qr.solve", c("gpuQR", "ANY"), solve_by_qr)

setMethod("qr.solve", c("gpuQR", "gpuArray"), solve_by_qr)

set_binary_method("qr.solve", solve_by_qr)

#' @rdname gpu-qr
#' @export
setMethod("qr.Q", "gpuQR", function(qr, complete = FALSE, Dvec) {
  rows <- nrow(qr$qr)
  count <- if (check_flag(complete, "qr.Q")) rows else min(dim(qr$qr))
  diagonal <- identity_like(qr$qr, rows, count)
  if (!missing(Dvec)) diagonal <- diagonal * across_columns(Dvec[seq_len(count)], diagonal)
  reflected(qr, diagonal, FALSE, "qr.Q")
})

#' @rdname gpu-qr
#' @export
setMethod("qr.R", "gpuQR", function(qr, complete = FALSE, ...) {
  packed <- qr$qr
  if (!check_flag(complete, "qr.R")) packed <- packed[seq_len(min(dim(packed))), , drop = FALSE]
  with_attributes_of(.Call(C_upper_half, packed), packed)
})

# The generic's default for `ncol` names a variable of base R's function.
utils::globalVariables("R")

# Its default for `ncol` is the generic's, which depends on the version of R.
#' @rdname gpu-qr
#' @usage NULL
#' @export
setMethod("qr.X", "gpuQR", function(qr, complete = FALSE, ncol) {
  triangle <- qr.R(qr, complete = TRUE)
  shape <- dim(triangle)
  if (missing(ncol)) ncol <- if (check_flag(complete, "qr.X")) shape[1L] else min(shape)
  ncol <- check_count(ncol, "qr.X")
  if (is.unsorted(qr$pivot) && ncol < shape[2L]) {
    fail("argument", "qr.X", "`ncol` must be at least ", shape[2L], ", since columns were moved")
  }
  if (ncol > shape[2L]) {
    columns <- identity_like(triangle, shape[1L], ncol)
    columns[, seq_len(shape[2L])] <- triangle
  } else {
    columns <- triangle[, seq_len(ncol), drop = FALSE]
  }
  unmoved <- c(base::order(qr$pivot), shape[2L] + seq_len(ncol))[seq_len(ncol)]
  reflected(qr, columns, FALSE, "qr.X")[, unmoved, drop = FALSE]
})

#' @rdname gpu-qr
#' @export
kappa.gpuQR <- function(z, ...) kappa(structure(list(qr = to_host(qr.R(z))), class = "qr"), ...)
