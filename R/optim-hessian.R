# The Hessian at the end of gpuOptim(), from differences of the gradient.

# How far the outer two of three curvatures are from the middle one.
curvature_doubt <- function(curvatures) {
  doubt <- max(abs(curvatures / curvatures[2L] - 1))
  if (is.finite(doubt)) doubt else Inf
}

# A step at which second differences agree with those at a shorter and a longer one. Second
# differences magnify rounding, of which a function that computes in float has far more.
step_for_curvature <- function(value, x, i, step, box) {
  curvature <- function(step) {
    slope <- function(x) partial_derivative(value, x, i, step, box)
    partial_derivative(slope, x, i, step, box)
  }
  # Steps beyond the usual one may leave the function's domain.
  tried <- function(step) tryCatch(suppressWarnings(curvature(step)), error = function(error) NaN)
  ratio <- 3.7 # With a whole number, rounded values could agree by chance.
  room <- if (is.null(box)) Inf else max(box$upper[i] - x[[i]], x[[i]] - box$lower[i])
  steps <- step * ratio^(-1:9)
  steps <- steps[steps < room / 4]
  if (length(steps) < 3L) {
    return(step)
  }
  curvatures <- vapply(steps[1:2], tried, 0)
  doubts <- numeric()
  for (longer in steps[-(1:2)]) {
    curvatures <- c(curvatures, tried(longer))
    doubts <- c(doubts, curvature_doubt(utils::tail(curvatures, 3L)))
    is_past_best <- min(doubts) < 0.1 && which.min(doubts) < length(doubts)
    if (min(doubts) < 1e-3 || is_past_best || is.na(curvatures[length(curvatures)])) break
  }
  if (min(doubts) < 0.5) steps[1L + which.min(doubts)] else step
}

final_hessian <- function(objective_for, par, box, control) {
  objective <- objective_for(control)
  if (!is.null(objective$gradient_error) && is.null(control$ndeps)) {
    x <- plain_parameters(par)
    steps <- difference_steps(control, length(x))
    suited <- function(i) step_for_curvature(objective$value, x, i, steps[i], box)
    control$ndeps <- vapply(seq_along(x), suited, 0) / control$parscale
    objective <- objective_for(control)
  }
  difference_hessian(objective, par, box, control)
}

difference_hessian <- function(objective, par, box, control) {
  x <- plain_parameters(par)
  gradient <- from_host(objective$gradient, par)
  steps <- difference_steps(control, length(x))
  is_exact <- is.null(objective$gradient_error)
  is_float <- is_exact && control$type == "float"
  # Steps that a float takes exactly.
  if (is_float) steps <- 2^ceiling(log2(pmax(steps, abs(x) / 1024)))
  may_shorten <- is_exact && !is_float && is.null(control$ndeps)
  column <- function(i) {
    step <- steps[i]
    for (try in 1:4) {
      slopes <- rep_len(partial_derivative(gradient, x, i, step, box), length(x))
      # An exact gradient allows a step that is small beside the parameter's standard error.
      better <- max(1e-3 / sqrt(abs(slopes[i] / control$fnscale)), step / 1e4)
      if (!may_shorten || !isTRUE(better < step / 10)) break
      step <- better
    }
    slopes
  }
  hessian <- matrix(vapply(seq_along(x), column, numeric(length(x))), length(x))
  if (!is.null(names(x))) dimnames(hessian) <- list(names(x), names(x))
  (hessian + t(hessian)) / 2
}
