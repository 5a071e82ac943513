# Finite differences for gpuOptim(), on the host and within the bounds.

difference_steps <- function(control, size) {
  rep_len(control$parscale * if (is.null(control$ndeps)) 1e-3 else control$ndeps, size)
}

# The derivative of `f` along parameter `i`, to second order also beside a bound, and NA if the
# parameter is fixed.
partial_derivative <- function(f, x, i, step, box) {
  lower <- if (is.null(box)) -Inf else box$lower[i]
  upper <- if (is.null(box)) Inf else box$upper[i]
  if (lower == upper) {
    return(NA_real_)
  }
  here <- x[[i]]
  at <- function(place) {
    x[[i]] <- place
    f(x)
  }
  # A step must not vanish in the rounding of a large parameter.
  step <- max(step, abs(here) * sqrt(.Machine$double.eps))
  ahead <- here + step
  behind <- here - step
  if (behind >= lower && ahead <= upper) {
    return((at(ahead) - at(behind)) / (ahead - behind))
  }
  is_roomier_ahead <- upper - here >= here - lower
  far <- if (is_roomier_ahead) min(upper, here + 2 * step) else max(lower, here - 2 * step)
  (4 * at((here + far) / 2) - 3 * at(here) - at(far)) / (far - here)
}

difference_gradient <- function(value, x, steps, box) {
  vapply(seq_along(x), function(i) partial_derivative(value, x, i, steps[i], box), 0)
}

epsilon_of_type <- function(type) {
  if (type == "float") 2^-23 else .Machine$double.eps
}

# A generous bound on the error of each difference: what halving the step changes, and rounding.
difference_error <- function(value, x, steps, box, type,
                             gradient = difference_gradient(value, x, steps, box)) {
  truncation <- abs(gradient - difference_gradient(value, x, steps / 2, box))
  error <- 10 * (truncation + epsilon_of_type(type) * abs(value(x)) / steps)
  ifelse(is.finite(error), error, 0)
}

difference_objective <- function(value, size, box, control) {
  steps <- difference_steps(control, size)
  error_with <- function(steps, x) difference_error(value, x, steps, box, control$type)
  # Shorter steps have less truncation error, but magnify any noise in the values.
  refine <- function(x) {
    helps <- 2 * error_with(steps / 16, x) < error_with(steps, x)
    steps[helps] <<- steps[helps] / 16
    refinements <<- refinements + 1L
    any(helps)
  }
  refinements <- 0L
  list(value = value,
       gradient = function(x) difference_gradient(value, x, steps, box),
       gradient_error = function(x) error_with(steps, x),
       refine = function(x) is.null(control$ndeps) && refinements < 3L && refine(x))
}

# `f` as a function of ordinary vectors, with an ordinary result.
from_host <- function(f, par) {
  if (!is_device(par)) {
    return(f)
  }
  function(x) as.double(f(gpuVector(x, type = element_type(par), device = gpuDevice(par))))
}

plain_parameters <- function(par) {
  stats::setNames(as.double(par), names(par))
}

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

check_gradient <- function(objective, start, box, control) {
  x <- within_box(plain_parameters(start), box)
  value <- from_host(objective$value, start)
  steps <- difference_steps(control, length(x))
  expected <- difference_gradient(value, x, steps, box)
  allowed <- difference_error(value, x, steps, box, control$type, expected) + 1e-4 * abs(expected)
  given <- from_host(objective$gradient, start)(x)
  wrong <- which(abs(given - expected) > allowed)
  if (length(wrong) > 0L) {
    worst <- wrong[which.max((abs(given - expected) / allowed)[wrong])]
    fail("argument", "gpuOptim", "`gr` does not match `fn` at the start in ", length(wrong), " of ",
         length(x), " parameters: for parameter ", parameter_label(x, worst), " it gives ",
         signif(given[worst], 6L), ", and finite differences ", signif(expected[worst], 6L))
  }
}
