#' Standard errors of functions of the parameters
#'
#' `gpuDelta()` carries the [covariance of a fit][gpuOptim-inference] over to other quantities, by
#' the delta method.
#'
#' `fn` gets the parameters as the fit's own function did. If that was on the device, its
#' derivatives are those of [gpuJacobian()], and otherwise they are differences.
#'
#' Random effects are given at their modes, and the errors include their own uncertainty.
#'
#' Fixed parameters count as known. A quantity that depends on parameters that are not identified
#' has `NA` for its error, unless it is identified itself, as their sum may be.
#'
#' @param fit A result of [gpuOptim()].
#' @param fn A function of the parameters and `...`, which gives numbers or a named list of them.
#' @param ... Passed to `fn`.
#' @return A data frame of `estimate` and `error`, with a row for each number.
#' @examples
#' misfit <- function(p) -sum(dnorm(mtcars$mpg, p["mean"], exp(p["log_sd"]), log = TRUE))
#' fit <- gpuOptim(c(mean = 20, log_sd = 1), misfit)
#' gpuDelta(fit, function(p) list(sd = exp(p[[2]]), variation = exp(p[[2]]) / p[[1]]))
#' @export
gpuDelta <- function(fit, fn, ...) {
  check_fit(fit, "gpuDelta")
  if (!is.function(fn)) fail("argument", "gpuDelta", "`fn` must be a function, not ", describe(fn))
  curvature <- fit_curvature(fit, "gpuDelta")
  par <- fit$par
  is_automatic <- is.list(par) || is_device(par)
  if (is_automatic) fn <- seeing_through(fn)
  quantities <- function(x) as_quantities(fn(x, ...))
  found <- if (!is.null(fit[["random"]])) {
    through_modes(quantities, fit)
  } else if (is_automatic) {
    cut <- if (is.list(par)) block_cutter(par) else identity
    point <- if (is.list(par)) fit_point(fit, fit_problem(fit, "gpuDelta")) else par
    lapply(with_jacobian(function(x) quantities(cut(x)), point, "gpuDelta"), to_host)
  } else {
    difference_jacobian(quantities, coef(fit), curvature)
  }
  slopes <- if (is_automatic) found$jacobian[, curvature$free, drop = FALSE] else found$jacobian
  error <- carried_errors(slopes, curvature)
  if (!is.null(found$variance)) error <- sqrt(error^2 + found$variance)
  labels <- names(found$value)
  data.frame(estimate = as.double(found$value), error = unname(error),
             row.names = if (!is.null(labels) && all(nzchar(labels))) make.unique(labels))
}

# The errors of quantities that have these slopes in the free parameters.
carried_errors <- function(slopes, curvature) {
  errors <- sqrt(rowSums((slopes %*% curvature$root)^2))
  scaled <- t(t(slopes) / curvature$scales)
  replace(errors, which(moves_along(scaled %*% curvature$flat, sqrt(rowSums(scaled^2)))), NA)
}

as_quantities <- function(result) {
  if (!is.list(result)) {
    return(checked_return(result, length(result), "gpuDelta", "fn", "numbers or a list of them"))
  }
  values <- end_to_end(lapply(result, as_quantities))
  if (!is.null(names(result))) names(values) <- block_labels(result)
  values
}

# In the free parameters, to fourth order. A step is a small part of the error that the parameter
# would have if the others were known.
difference_jacobian <- function(f, x, curvature) {
  value <- to_host(f(x))
  columns <- Map(function(i, step) {
    at <- function(steps) as.double(to_host(f(replace(x, i, x[i] + steps * step))))
    (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)
  }, curvature$free, 1e-3 / curvature$scales)
  list(value = value, jacobian = matrix(as.double(unlist(columns)), length(value), length(columns)))
}
