#' Linear systems, determinants and condition numbers on the device
#'
#' These work on device objects as in base R, by LU factorisation with partial pivoting. `det()`
#' works through `determinant()`. A system that is singular, or whose reciprocal condition number is
#' below `tol`, raises a `clmatrix_singular_error`. A few more right sides, solved along with `b`,
#' usually show that it is well above; only otherwise is it estimated. A sparse matrix of the Matrix
#' package is made dense first; [gpuSolve()] keeps it sparse.
#'
#' What becomes of a matrix with missing or infinite values depends on R and its LAPACK, so it
#' [falls back][gpu-fallback]. In a function that is being differentiated, missing values spread.
#'
#' @param a,b,x Device objects or, beside one, ordinary data.
#' @param tol By default, the machine epsilon of the type that the system is solved in.
#' @param logarithm,norm,... As in base R. `rcond()` also takes `triangular`.
#' @return For `solve()`, a device object in the shape of `b`. The others give what base R gives.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' a <- gpuMatrix(c(0, 4, 2, 1), 2)
#' solve(a, c(6, 8))
#' solve(a) %*% a
#' det(a)
#' rcond(a)
#' @name gpu-solve
#' @aliases solve,Matrix,gpuArray-method
#' @include array-classes.R
NULL

epsilon_of <- function(x) {
  if (element_type(x) == "float") 2^-23 else .Machine$double.eps
}

check_square <- function(x, operation) {
  if (NROW(x) != NCOL(x) || length(x) == 0L) {
    fail("shape", operation, "the matrix must be square and not empty; it is ", describe(x))
  }
}

check_tolerance <- function(tol, operation) {
  if (!is.numeric(tol) || length(tol) != 1L || is.na(tol)) {
    fail("argument", operation, "`tol` must be one number")
  }
  as.double(tol)
}

# What becomes of such values depends on R and its LAPACK, so the call is left to those.
refuse_not_finite <- function(x, operation) {
  if (!all(is.finite(x))) fail_unsupported(operation, "a matrix with missing or infinite values")
}

identity_like <- function(x, rows, columns = rows) {
  .Call(C_identity_like, x, c(rows, columns))
}

# Two operands as device objects of one real type, with their shapes and labels.
in_real_type <- function(x, y, operation) {
  originals <- list(as_operand(x, operation), as_operand(y, operation))
  operands <- on_device(originals, operation)
  type <- common_real_type(operands)
  Map(with_attributes_of, lapply(operands, converted, type), originals)
}

#' @rdname gpu-solve
#' @method solve gpuArray
#' @export
solve.gpuArray <- function(a, b, tol = NULL, ...) {
  if (!is.null(tol)) tol <- check_tolerance(tol, "solve")
  if (missing(b)) {
    return(.Call(C_invert_matrix, a, tol))
  }
  .Call(C_solve_system, as_operand(a, "solve"), as_operand(b, "solve"), tol)
}

#' @rdname gpu-solve
#' @export
setMethod("solve", c("ANY", "gpuArray"), function(a, b, ...) {
  if (is.qr(a)) qr.coef(a, b) else solve.gpuArray(a, b, ...)
})

# Matrix's own methods would call themselves without end. Its sparse matrices are made dense.
suppressMessages(setMethod("solve", list(matrix_class("Matrix"), "gpuArray"), function(a, b, ...) {
  solve.gpuArray(a, b, ...)
}))

#' @rdname gpu-solve
#' @export
determinant.gpuArray <- function(x, logarithm = TRUE, ...) {
  check_matrix(x, "determinant")
  logarithm <- check_flag(logarithm, "determinant")
  parts <- .Call(C_log_determinant, x)
  if (!is_device(parts$modulus) && !is.finite(parts$modulus)) refuse_not_finite(x, "determinant")
  parts$modulus <- structure(if (logarithm) parts$modulus else exp(parts$modulus),
                             logarithm = logarithm)
  structure(parts, class = "det")
}

reciprocal_condition <- function(x, norm = "O", triangular = FALSE, ...) {
  check_matrix(x, "rcond")
  norm <- check_choice(norm, c("O", "I", "1"), "rcond")
  if (nrow(x) != ncol(x)) {
    factors <- qr(if (nrow(x) < ncol(x)) t(x) else x) # An error within dispatch loses its class.
    return(reciprocal_condition(qr.R(factors), norm))
  }
  estimate <- .Call(C_reciprocal_condition, x, norm == "I", check_flag(triangular, "rcond"))
  if (!isTRUE(estimate > 0)) refuse_not_finite(x, "rcond")
  estimate
}

#' @rdname gpu-solve
#' @export
setMethod("rcond", c("gpuArray", "ANY"), function(x, norm, ...) reciprocal_condition(x, norm, ...))

#' @rdname gpu-solve
setMethod("rcond", c("gpuArray", "missing"), function(x, norm, ...) {
  reciprocal_condition(x, "O", ...)
})

# The method that comes with the generic skips dispatch, which would break Matrix's objects.
#' @rdname gpu-solve
setMethod("rcond", c("ANY", "missing"), function(x, norm, ...) rcond(x, norm = "O", ...))
