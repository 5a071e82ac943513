#' Cholesky factors and triangular systems on the device
#'
#' These work on device objects as in base R, with an ordinary matrix or vector on either side of a
#' triangular system. `chol()` reads the upper triangle. If a leading minor is not positive, or is
#' not a number, it raises a `clmatrix_singular_error` that gives the minor's order.
#'
#' `chol(pivot = TRUE)` downloads the matrix, computes on the host and uploads the factor.
#'
#' @param x,r,l Device objects or, beside one, ordinary data.
#' @param pivot,tol,k,upper.tri,transpose,... As in base R.
#' @return A `gpuMatrix`, or a `gpuVector` if the right side is a vector.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' covariance <- gpuMatrix(c(4, 2, 2, 3), 2)
#' root <- chol(covariance)
#' 2 * sum(log(diag(root))) # The log-determinant
#' backsolve(root, backsolve(root, c(1, 2), transpose = TRUE))
#' chol2inv(root)
#' @name gpu-cholesky
#' @include array-classes.R
NULL

# The first rows and columns of a matrix or vector, as a matrix without labels.
corner <- function(x, rows, columns = rows) {
  x <- reshaped(x, c(NROW(x), NCOL(x)))
  block_at(x, regular_subscript(1, rows), regular_subscript(1, columns))
}

# An ordinary result of the host's, in the real type and on the device of `x`.
uploaded_like <- function(values, x) {
  uploaded(values, type = element_type(as_real(x)), device = gpuDevice(x))
}

#' @rdname gpu-cholesky
#' @export
chol.gpuArray <- function(x, pivot = FALSE, tol = -1, ...) {
  if (!check_flag(pivot, "chol")) {
    return(.Call(C_cholesky_factor, x))
  }
  x <- as_device_matrix(x)
  check_square(x, "chol")
  if (tol < 0 && element_type(x) == "float") tol <- nrow(x) * epsilon_of(x) * max(diag(x))
  uploaded_like(base::chol(to_host(x, is_fallback = TRUE), pivot = TRUE, tol = tol), x)
}

inverse_from_cholesky <- function(x, size) {
  .Call(C_cholesky_inverse, x, if (!missing(size)) check_count(size, "chol2inv"))
}

#' @rdname gpu-cholesky
#' @export
setMethod("chol2inv", "gpuArray", function(x, ...) inverse_from_cholesky(x, ...))

# `order` is NULL for all the columns.
solve_triangle <- function(triangle, x, order, is_upper, transpose, operation) {
  .Call(C_solve_triangular, operation, as_operand(triangle, operation), as_operand(x, operation),
        if (!is.null(order)) check_count(order, operation, "k"),
        check_flag(is_upper, operation, "upper.tri"), check_flag(transpose, operation))
}

#' @rdname gpu-cholesky
#' @export
backsolve <- function(r, x, k = ncol(r), upper.tri = TRUE, transpose = FALSE) {
  if (is_device(r) || is_device(x)) {
    return(solve_triangle(r, x, if (!missing(k)) k, upper.tri, transpose, "backsolve"))
  }
  r <- as.matrix(r)
  base::backsolve(r, x, k, upper.tri, transpose)
}

#' @rdname gpu-cholesky
#' @export
forwardsolve <- function(l, x, k = ncol(l), upper.tri = FALSE, transpose = FALSE) {
  if (is_device(l) || is_device(x)) {
    return(solve_triangle(l, x, if (!missing(k)) k, upper.tri, transpose, "forwardsolve"))
  }
  l <- as.matrix(l)
  base::forwardsolve(l, x, k, upper.tri, transpose)
}
