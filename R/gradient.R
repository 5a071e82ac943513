#' Differentiate R code on the device
#'
#' `gpuGrad()` turns a function of a vector or matrix into one that also gives its gradient, by
#' reverse-mode differentiation. The gradient is exact to rounding and costs a small multiple of the
#' function, however many parameters there are. [gpuOptim()] does this itself when `par` is a
#' `gpuVector` or a list, and there is no `gr`.
#'
#' `fn` is run at every call, so its loops and branches may depend on the parameters. The backward
#' pass is made of ordinary device operations, and fuses as they do. Until it has run, the
#' intermediate results that were stored stay in memory.
#'
#' @section What is differentiated:
#' * Arithmetic, the `Math` functions, `atan2()`, `ifelse()`, `pmin()`, `pmax()` and the
#'   [distributions][gpu-distributions], except with respect to a count.
#' * Recycling, indexing, assignment, binding and [rearranging][gpu-rearranging]; `sweep()`,
#'   `outer()` and `kronecker()`.
#' * Sums, means, products, extremes and variances, of everything or by row or column; `cumsum()`
#'   and its family, `rowsum()`, `sort()` and `median()`.
#' * Matrix products, `gpuDots()`, `cov()`, `cor()`, `scale()`, `norm()`, and Euclidean, Manhattan
#'   and Minkowski distances from `gpuDistance()`.
#' * [Complex arithmetic][gpu-complex], [fft()][gpu-fourier], [filter() and acf()][gpu-series].
#' * All [operations on sparse matrices][gpu-sparse-operations].
#' * `chol()`, `chol2inv()`, `backsolve()`, `forwardsolve()`, `solve()`, `determinant()` and
#'   `det()`. A triangle that is not read has the derivative 0. At a singular matrix `det()` has its
#'   cofactors, and the log determinant has `NaN`.
#' * `gpuSolve()`, by a second solve with the same settings.
#' * `qr()` and the functions that use it, such as `qr.solve()` and `qr.resid()`; `svd()`; and
#'   `eigen()` of a symmetric matrix. It is an error to use what the matrix does not determine, such
#'   as the vectors of equal eigenvalues. Pivoted `chol()` and `qr(LAPACK = TRUE)` are refused.
#' * `gpuGrad()` itself, [gpuHessian()] and [gpuJacobian()]. Whatever they give that depends on the
#'   outer function's parameters stays on the device. [gpuHessian()] says what happens at kinks.
#'
#' Comparisons, rounding, positions and ranks have the derivative 0. Tied elements share the
#' derivative equally, in `min()`, `pmin()`, `cummin()`, `sort()` and their like, and that of
#' `abs()` at 0 is 0. In the chain rule a factor of 0 wins over one that is infinite or missing, so
#' neither the branch that `ifelse()` does not take nor what `na.rm` removes can spoil a gradient.
#'
#' An infinite slope that is undone again counts as the two steps do together. So at `w = 0` the
#' derivative is right for `exp()` of a sum with `log(w)` or a multiple of it, as in a mixture, and
#' for `(sqrt(w) * a)^2` and `crossprod(sqrt(w) * X)`. Other such pairs lose their term at exactly
#' 0, as `cos(sqrt(w))` and `exp(dpois(1, w, log = TRUE))` do. Give those a `w` just above 0, as
#' [gpuOptim()] does on a bound.
#'
#' @section Single numbers:
#' Inside `fn`, a number that depends on the parameters, such as `x[1]` or `sum(x)`, stays on the
#' device as a `gpuVector` of length one. Compute with it as with any number. Comparing or testing
#' it, or a 1 x 1 matrix, gives an ordinary logical, so `if (sigma > 1)` works, and `print()` shows
#' it. `as.list()` gives such numbers, for `with(as.list(par), ...)`.
#'
#' @section Ordinary R:
#' Write `fn` as you would for ordinary numbers. In it, and in the R functions that it calls, those
#' of other packages too, base R's ways of building and converting data keep a device value on the
#' device:
#' * assigning it into an ordinary vector or matrix, as in `N <- matrix(0, 2, 2); N[1, 2] <- x[1]`;
#' * `c()`, `unlist()`, `matrix()`, `array()`, `as.numeric()`, `as.vector()` and `as.matrix()`;
#' * `max()`, `sum()` and their family, whichever argument it is;
#' * `for`, `sapply()`, `vapply()`, `mapply()`, `Reduce()` and the like;
#' * the functions of a [family][stats::family] object.
#'
#' Nothing changes outside the call.
#'
#' A step that would lose a derivative is an error, never a zero, even if `fn` catches it. That
#' means any download, and so any function that [falls back][gpu-fallback], such as compiled code.
#' It is also an error to compute with a value kept from an earlier call of `fn`.
#'
#' @param fn A function that gives one number. Its first argument is a `gpuVector` or a `gpuMatrix`.
#' @return A function of `x`, and of further arguments for `fn`, that returns a list: `value`, an
#'   ordinary number, and `gradient`, which has the shape and names of `x`. If `x` is ordinary it is
#'   uploaded, and the gradient is ordinary too. If `fn` returns a finite constant the gradient is
#'   0. If it returns an infinite constant or a missing value the gradient is `NaN`. A later
#'   argument that is named `x`, as in `gpuGrad(fn)(beta, x = design)`, goes to `fn`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' y <- gpuVector(mtcars$mpg)
#' misfit <- function(par) {
#'   sigma <- exp(par["log_sd"])
#'   -sum(dnorm(y, par["mean"], sigma, log = TRUE))
#' }
#' gpuGrad(misfit)(c(mean = 20, log_sd = 1))
#' gpuOptim(gpuVector(c(mean = 20, log_sd = 1)), misfit)$par
#' @export
gpuGrad <- function(fn) derivative_function(fn, "gpuGrad", differentiated)

# `compute` takes a function of one argument, a device object and `operation`, and gives a list.
derivative_function <- function(fn, operation, compute) {
  if (!is.function(fn)) fail("argument", operation, "`fn` must be a function, not ", describe(fn))
  if (is_compiled(fn)) {
    return(gpuCompile(derivative_function(uncompiled(fn), operation, compute)))
  }
  fn <- seeing_through(fn)
  at <- function(.x, ...) {
    x <- plain_data(.x, operation)
    resident <- if (is_device(x)) x else uploaded(x)
    result <- compute(function(x) fn(x, ...), resident, operation)
    lapply(result, function(part) if (is_device(x) || is_traced(part)) part else to_host(part))
  }
  at_x <- function(x, ...) at(x, ...)
  # `x` is also the usual name for data, which a formal argument of that name would capture.
  takes_data_x <- "x" %in% names(formals(fn))[-1L]
  function(...) if (takes_data_x || identical(...names()[1L], "")) at(...) else at_x(...)
}

differentiated <- function(fn, x, operation, must_vary = FALSE, routine = gradient_in) {
  call_traced(routine, x, function(x) {
    value <- checked_return(fn(x), 1L, operation, "fn", "one number")
    if (must_vary && is.null(state$refusal) && !is_traced(value) && is.finite(value[1L])) {
      fail("argument", operation, "at the start `fn` gives a constant, with no derivative; if it ",
           "catches errors, call it without doing so to see what fails on the device")
    }
    value
  })
}

gradient_in <- function(x, frame) .Call(C_gradient, x, frame, TRUE)

# Cheaper, for the optimiser, which checks a gradient on a bound against that just inside.
inner_gradient_in <- function(x, frame) .Call(C_gradient, x, frame, FALSE)

# `routine` calls the `fn` of a frame with `x` traced.
call_traced <- function(routine, x, fn) {
  if (!is_real(x)) x <- with_attributes_of(as_real(x), x)
  if (!.Call(C_is_tracing)) state$refusal <- NULL
  checked <- function(x) {
    value <- withCallingHandlers(fn(x), condition = restate)
    # A guard in `fn` that turns errors into a penalty must not hide a lost derivative.
    if (!is.null(state$refusal)) signal_error("unsupported", state$refusal)
    value
  }
  frame <- list2env(list(fn = checked), parent = emptyenv())
  # What `fn` gathers from a split matrix must meet the parameters.
  previous <- state$device
  on.exit(state$device <- previous)
  state$device <- .Call(C_device_id, x)
  routine(x, frame)
}

# Whether `x` depends on the parameters of a function that is being differentiated.
is_traced <- function(x) .Call(C_is_being_traced, x)

# For uses in which the derivative is 0, or no number comes back.
without_derivative <- function(x) {
  if (!is_split(x)) {
    .Call(C_without_derivative, x)
  } else if (is_traced(x)) {
    with_attributes_of(each_piece(x, without_derivative), x)
  } else {
    x
  }
}

# For gpuOptim(), which asks for the gradient where it last asked for the value. After the first
# call, which checks `fn`, both come from `compiled` if there is one.
automatic_objective <- function(fn, compiled) {
  point <- NULL
  result <- NULL
  at <- function(x) {
    if (is.null(point) || !.Call(C_is_same_array, x, point)) {
      result <<- if (is.null(point) || is.null(compiled)) {
        differentiated(fn, x, "gpuOptim", must_vary = is.null(point), routine = inner_gradient_in)
      } else {
        compiled(x)
      }
      point <<- x
    }
    result
  }
  list(value = function(x) at(x)$value, gradient = function(x) at(x)$gradient)
}
