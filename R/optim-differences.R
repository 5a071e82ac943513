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
