#' Eigenvalues, singular values and principal components on the device
#'
#' These work on device objects as in base R. As with different builds of LAPACK, the sign of each
#' vector is arbitrary. `svd()` reduces the matrix itself, not its cross-product, so small singular
#' values are accurate to the rounding of the largest.
#'
#' The device reduces the matrix to two or three diagonals. The host solves such a band if it has up
#' to 256 rows, and otherwise only small parts of it.
#'
#' `eigen()` of a matrix that is not symmetric downloads it and computes on the host. The results
#' are uploaded if they are real, and are ordinary complex objects if not.
#'
#' @param x,object A device object.
#' @param symmetric,only.values,EISPACK,nu,nv,LINPACK,retx,center,scale.,rank.,... As in base R.
#' @param tol,tol1 As in base R. For `isSymmetric()`, the default follows the type.
#' @param newdata A device matrix or ordinary data, for `predict()`.
#' @return As in base R, with device objects for the vectors and matrices. In the result of
#'   `prcomp()`, of class `c("gpuPrcomp", "prcomp")`, `sdev` is an ordinary vector.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(USArrests)
#' eigen(cor(x))$values
#' svd(x, nu = 0)
#' components <- prcomp(x, scale. = TRUE)
#' summary(components)
#' predict(components, USArrests[1:2, ])
#' @name gpu-spectra
#' @importFrom stats prcomp predict
NULL

#' @rdname gpu-spectra
#' @export
isSymmetric.gpuArray <- function(object, tol = NULL, tol1 = 8 * tol, ...) {
  refuse_complex("isSymmetric", object)
  if (!is.matrix(object) || nrow(object) != ncol(object)) {
    return(FALSE)
  }
  # This takes one wait, and the rest ten.
  if (identical(dimnames(object), rev(dimnames(object))) && isTRUE(all(object == t(object)))) {
    return(TRUE)
  }
  if (is.null(tol)) tol <- 100 * epsilon_of(object)
  # all.equal() takes differences below its tolerance as absolute, and a float's is large.
  largest <- if (element_type(object) == "float") max(abs(object), 0) else 1
  if (isTRUE(largest > 0 && largest < 1)) object <- object / largest
  agree <- function(x, y, tolerance) isTRUE(all.equal.gpuArray(x, y, tolerance = tolerance, ...))
  order <- nrow(object)
  # Base R holds a few rows to a tolerance of their own.
  for (i in if (order > 1L && length(tol1) > 0L) unique(c(1L, 2L, order - 1L, order))) {
    if (!agree(object[i, ], object[, i], tol1)) {
      return(FALSE)
    }
  }
  agree(object, t(object), tol)
}

general_eigen <- function(x, only.values) {
  if (!all(is.finite(x))) fail("argument", "eigen", "infinite or missing values in the matrix")
  result <- base::eigen(to_host(x, is_fallback = TRUE), FALSE, only.values)
  result[] <- lapply(result, function(part) if (is.double(part)) uploaded_like(part, x) else part)
  result
}

#' @rdname gpu-spectra
#' @export
eigen <- function(x, symmetric, only.values = FALSE, EISPACK = FALSE) {
  if (!is_device(x)) {
    return(base::eigen(x, symmetric, only.values))
  }
  refuse_complex("eigen", x)
  x <- bare(as_device_matrix(x))
  check_square(x, "eigen")
  only.values <- check_flag(only.values, "eigen")
  if (missing(symmetric)) {
    values <- without_derivative(x)
    symmetric <- isTRUE(all(values == t(values))) || isSymmetric.gpuArray(values)
    # Both halves were read, so both have a derivative.
    if (symmetric && is_traced(x)) x <- x / 2L + t(x) / 2L
  }
  if (!check_flag(symmetric, "eigen")) {
    return(general_eigen(x, only.values))
  }
  result <- .Call(C_symmetric_eigen, x, !only.values)
  if (only.values) result else structure(result, class = "eigen")
}

#' @rdname gpu-spectra
#' @export
svd <- function(x, nu = min(n, p), nv = min(n, p), LINPACK = FALSE) {
  x <- if (is_device(x)) as_device_matrix(x) else as.matrix(x)
  n <- NROW(x)
  p <- NCOL(x)
  if (!is_device(x)) {
    return(if (missing(LINPACK)) base::svd(x, nu, nv) else base::svd(x, nu, nv, LINPACK))
  }
  counts <- base::pmin(c(check_count(nu, "svd"), check_count(nv, "svd")), c(n, p))
  .Call(C_singular_values, x, counts[1L], counts[2L])[c(TRUE, counts > 0)]
}

#' @rdname gpu-spectra
#' @export
prcomp.gpuArray <- function(x, retx = TRUE, center = TRUE, scale. = FALSE, tol = NULL, rank. = NULL,
                            ...) {
  chkDots(...)
  x <- scale(as_real(x), center = center, scale = scale.)
  used <- lapply(c(center = "scaled:center", scale = "scaled:scale"), attr, x = x)
  if (isTRUE(any(used$scale == 0L))) {
    fail("argument", "prcomp", "cannot rescale a constant or zero column to unit variance")
  }
  count <- min(dim(x), if (!is.null(rank.)) check_count(rank., "prcomp"))
  if (count < 1) fail("argument", "prcomp", "`rank.` and the dimensions must be positive")
  parts <- svd(x, nu = 0L, nv = count)
  deviations <- to_host(parts$d) / sqrt(max(1, nrow(x) - 1))
  if (!is.null(tol)) {
    count <- min(count, sum(deviations > deviations[1L] * check_tolerance(tol, "prcomp")))
  }
  labels <- list(colnames(x), sprintf("PC%d", seq_len(count)))
  rotation <- labelled(corner(parts$v, ncol(x), count), labels)
  used[vapply(used, is.null, NA)] <- FALSE
  result <- c(list(sdev = deviations, rotation = rotation), used)
  if (check_flag(retx, "prcomp")) result$x <- x %*% rotation
  structure(result, class = c("gpuPrcomp", "prcomp"))
}

#' @rdname gpu-spectra
#' @export
predict.gpuPrcomp <- function(object, newdata, ...) {
  chkDots(...)
  if (missing(newdata)) {
    if (is.null(object$x)) fail("argument", "predict", "there are no scores: use `retx = TRUE`")
    return(object$x)
  }
  check_matrix(newdata, "predict")
  variables <- rownames(object$rotation)
  if (!all(variables %in% colnames(newdata))) {
    fail("argument", "predict", "`newdata` lacks ", toString(setdiff(variables, colnames(newdata))))
  }
  if (!is.null(variables)) newdata <- newdata[, variables, drop = FALSE]
  newdata <- in_real_type(object$rotation, newdata, "predict")[[2L]]
  scale(newdata, object$center, object$scale) %*% object$rotation
}

#' @rdname gpu-spectra
#' @importFrom stats biplot
#' @export
biplot.gpuPrcomp <- function(x, ...) biplot(structure(lapply(x, to_host), class = "prcomp"), ...)
