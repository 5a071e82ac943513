#' Hessians and Jacobians of R code
#'
#' These are [gpuGrad()] for second derivatives, and for functions that give several numbers. They
#' take the same code, and are exact to rounding.
#'
#' `fn` is run once at each call. Its backward pass is then made once for each element of `x` or,
#' for a Jacobian, of the result if that is shorter. So a Hessian costs a few gradients for each
#' parameter. To multiply it by a vector for the cost of a few in all, nest `gpuGrad()` as in the
#' example.
#'
#' @section Where there is no second derivative:
#' Where a kink is met exactly, the second derivatives that it could change are `NaN`, and so is the
#' slope that an inner `gpuGrad()` gives there. The kinks are `abs()`, `sqrt()` and `log()` at 0,
#' ties in `pmax()`, `max()`, `sort()` and their like, distances of 0 between different rows,
#' singular values of 0, and the edge of a density's support. The square of `abs()`, of `sqrt()` or
#' of a Euclidean distance is known to be smooth. Other kinks that cancel, as in
#' `pmax(x, 0) + log1p(exp(-abs(x)))` at 0, give `NaN`.
#' A comparison is a constant, so `if` and `ifelse()` have the derivatives of the branch they take.
#'
#' Second derivatives are an error for `det()` of a matrix that is nearly singular, and an error
#' or `NaN` for eigenvalues and singular values that are equal.
#'
#' @param fn A function whose first argument is a `gpuVector` or a `gpuMatrix`. It gives one number
#'   for `gpuHessian()`, and a vector or a matrix for `gpuJacobian()`.
#' @return A function of `x`, and of further arguments for `fn`, as from [gpuGrad()]. It returns a
#'   list, whose arrays are ordinary if `x` is:
#'   * For `gpuHessian()`: `value`, `gradient` and `hessian`, which has a row and a column for each
#'     element of `x`.
#'   * For `gpuJacobian()`: `value`, and `jacobian`, which has a row for each element of the value
#'     and a column for each of `x`. The row of a missing element is `NaN`.
#' @seealso [gpuOptim()], whose `hessian = TRUE` uses `gpuHessian()`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' rosenbrock <- function(x) 100 * (x[2] - x[1]^2)^2 + (1 - x[1])^2
#' gpuHessian(rosenbrock)(c(a = 1, b = 1))
#' gpuJacobian(function(x) x / sum(x))(c(1, 3))$jacobian
#'
#' # The Hessian times a vector.
#' slope_along <- function(x, v) sum(gpuGrad(rosenbrock)(x)$gradient * v)
#' gpuGrad(slope_along)(c(1, 1), v = c(1, 0))$gradient
#' @export
gpuHessian <- function(fn) derivative_function(fn, "gpuHessian", with_hessian)

#' @rdname gpuHessian
#' @export
gpuJacobian <- function(fn) derivative_function(fn, "gpuJacobian", with_jacobian)

with_hessian <- function(fn, x, operation) {
  hessian_in <- function(x, frame) .Call(C_hessian, x, frame)
  result <- differentiated(fn, x, operation, routine = hessian_in)
  result$hessian <- labelled(result$hessian, list(names(x), names(x)))
  result
}

with_jacobian <- function(fn, x, operation) {
  value <- NULL
  jacobian_in <- function(x, frame) .Call(C_jacobian, x, frame)
  result <- call_traced(jacobian_in, x, function(x) {
    value <<- fn(x)
    checked_return(value, length(value), operation, "fn", "numbers")
    if (is_device(value)) value else gpuVector(value)
  })
  shaped <- if (is.array(value)) reshaped(result$value, dim(value)) else result$value
  list(value = labelled(shaped, if (is.array(value)) dimnames(value), names(value)),
       jacobian = labelled(result$jacobian, list(names(value), names(x))))
}
