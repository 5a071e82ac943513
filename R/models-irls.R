# Iteratively reweighted least squares, with base R's start, test of convergence and warnings.
# A point has the linear predictor `eta`, the means `mu`, their `deviance`, whether it `is_valid`
# and, unless it was given as means, its `coefficients`.

long_components <- c("residuals", "fitted.values", "linear.predictors", "weights", "prior.weights",
                     "y")

# In the words of stats, since code that expects a warning knows it by them.
warn_as_stats <- function(message, ...) {
  warning(gettextf(message, ..., domain = "R-stats"), call. = FALSE, domain = NA)
}

# A float design is multiplied by the change from the `last` point, whose rounding shrinks as the
# steps do. Otherwise the deviance would never settle.
point_at <- function(coefficients, design, model, data, last = NULL) {
  origin <- if (design$type == "float" && !is.null(last$coefficients)) {
    last
  } else {
    list(coefficients = 0, eta = data$offset)
  }
  change <- beside_family(design_times(design, coefficients - origin$coefficients), design)
  c(model$at(origin$eta + change), list(coefficients = coefficients))
}

starting_point <- function(design, model, data) {
  order <- design$attributes$dim[2L]
  point <- if (!is.null(data$etastart)) {
    model$at(data$etastart)
  } else if (is.null(data$start)) {
    model$at(model$linkfun(data$mustart))
  } else if (length(data$start) == order) {
    point_at(as.double(data$start), design, model, data)
  } else {
    fail_fit(design$operation, "length of 'start' should equal ", order, " and correspond to ",
             "initial coefs for ", toString(design$attributes$dimnames[[2L]]))
  }
  if (!point$is_valid) {
    fail_fit(design$operation, "cannot find valid starting values: please specify some")
  }
  point
}

working_problem <- function(point, model, data) {
  working <- model$working(point)
  c(working, list(response = point$eta - data$offset + working$residuals))
}

# The weighted regression of one step, with the `roots` and the `response` that it had, and the
# coefficients that it was taken `from`.
regression_at <- function(point, design, model, data, tol) {
  working <- working_problem(point, model, data)
  response <- working$response
  is_first <- is.null(point$coefficients)
  name_flaw <- function(error) {
    flaw <- model$flaw(point)
    if (!is.null(flaw)) fail_fit(design$operation, flaw)
  }
  solution <- withCallingHandlers(
    least_squares(design, working$roots, response, tol, if (is_first) 0 else point$coefficients,
                  if (is_first) response else working$residuals),
    clmatrix_argument_error = name_flaw
  )
  if (!is.null(solution)) {
    c(solution, list(roots = working$roots, response = response, from = point$coefficients))
  }
}

# `point`, moved halfway back to the `last` until it is usable. It says whether it `was_halved`.
usable_point <- function(point, last, design, model, data, control) {
  tests <- list(
    "step size truncated due to divergence" = function(point) is.finite(point$deviance),
    "step size truncated: out of bounds" = function(point) point$is_valid
  )
  was_halved <- FALSE
  for (i in seq_along(tests)) {
    if (tests[[i]](point)) next
    if (is.null(last$coefficients)) {
      fail_fit(design$operation,
               "no valid set of coefficients has been found: please supply starting values")
    }
    warn_as_stats(names(tests)[i])
    for (halving in seq_len(control$maxit)) {
      point <- point_at((point$coefficients + last$coefficients) / 2, design, model, data, last)
      if (tests[[i]](point)) break
    }
    if (!tests[[i]](point)) {
      fail_fit(design$operation, "inner loop ", i, "; cannot correct step size")
    }
    if (control$trace) cat("Step halved: new deviance = ", point$deviance, "\n", sep = "")
    was_halved <- TRUE
  }
  c(point, list(was_halved = was_halved))
}

# The last `point`, the `regression` that led to it, and how the search ended.
reweighted <- function(design, model, data, control, singular.ok) {
  tol <- rank_tolerance(design, min(1e-7, control$epsilon / 1000))
  point <- starting_point(design, model, data)
  regression <- NULL
  converged <- FALSE
  for (iteration in seq_len(control$maxit)) {
    step <- regression_at(point, design, model, data, tol)
    obstacle <- if (is.null(step)) {
      "no observations informative at iteration %d"
    } else if (!all(is.finite(step$coefficients))) {
      "non-finite coefficients at iteration %d"
    }
    if (!is.null(obstacle)) {
      if (is.null(regression)) fail_fit(design$operation, sprintf(obstacle, iteration))
      warn_as_stats(obstacle, iteration)
      break
    }
    regression <- step
    check_not_singular(regression, singular.ok, design$operation)
    last <- point
    point <- point_at(c(regression$coefficients), design, model, data, last)
    if (control$trace) {
      cat("Deviance = ", point$deviance, " Iterations - ", iteration, "\n", sep = "")
    }
    point <- usable_point(point, last, design, model, data, control)
    converged <- abs(point$deviance - last$deviance) < control$epsilon * (0.1 + abs(point$deviance))
    if (isTRUE(converged)) break
  }
  list(point = point, regression = regression, tol = tol, iterations = iteration,
       converged = isTRUE(converged))
}

warn_of_ending <- function(ending, family) {
  if (!ending$converged) warn_as_stats("glm.fit: algorithm did not converge")
  if (ending$point$was_halved) warn_as_stats("glm.fit: algorithm stopped at boundary value")
  mu <- ending$point$mu
  least <- 10 * .Machine$double.eps
  if (family$family == "binomial" && any(mu < least | mu > 1 - least)) {
    warn_as_stats("glm.fit: fitted probabilities numerically 0 or 1 occurred")
  }
  if (family$family == "poisson" && any(mu < least)) {
    warn_as_stats("glm.fit: fitted rates numerically 0 occurred")
  }
}

# The square triangle of a QR. Rows that a short design lacks are those of the identity.
square_triangle <- function(top, labels) {
  triangle <- diag(ncol(top))
  triangle[seq_len(nrow(top)), ] <- top * upper.tri(top, diag = TRUE)
  dimnames(triangle) <- list(labels, labels)
  triangle
}

observation_components <- function(point, step, model, data) {
  list(residuals = (data$y - point$mu) / model$mu.eta(point$eta), fitted.values = point$mu,
       linear.predictors = point$eta, weights = step$roots^2, prior.weights = data$weights,
       y = data$y)
}

# The result of glm.fit().
fit_generalised <- function(design, y, weights, start, etastart, mustart, offset, family, control,
                            intercept, singular.ok) {
  check_rows(weights, design)
  check_rows(etastart, design)
  check_rows(mustart, design)
  check_rows(offset, design)
  data <- observations(design, family, y, weights, offset, start, etastart, mustart)
  model <- model_functions(family, data, design)
  ending <- reweighted(design, model, data, control, singular.ok)
  warn_of_ending(ending, family)

  point <- ending$point
  step <- ending$regression
  labels <- design$attributes$dimnames[[2L]]
  parts <- decomposition(step, design, step$roots, step$response, ending$tol, labels)
  null_mean <- if (intercept) {
    constant_beside_family(sum(data$weights * data$y) / sum(data$weights), design)
  } else {
    model$linkinv(data$offset)
  }
  count <- sum(data$weights != 0)
  coefficients <- c(reported_coefficients(step, as.matrix(point$coefficients)))
  if (!is.null(design$spare)) design$spare$from <- step$from
  names <- if (is.matrix(y)) rownames(y) else names(y)
  long <- lapply(observation_components(point, step, model, data), function(values) {
    if (is_device(values)) labelled(values, names = names) else stats::setNames(values, names)
  })
  list(
    coefficients = stats::setNames(coefficients, labels),
    residuals = long$residuals, fitted.values = long$fitted.values,
    effects = parts$effects, R = square_triangle(parts$top, labels[step$pivot]), rank = step$rank,
    qr = structure(parts$qr[c("qr", "rank", "qraux", "pivot", "tol")], class = "qr"),
    family = family, linear.predictors = long$linear.predictors, deviance = point$deviance,
    aic = model$aic(data$y, data$n, point$mu, data$weights, point$deviance) + 2 * step$rank,
    null.deviance = sum(model$dev.resids(data$y, null_mean, data$weights)),
    iter = ending$iterations, weights = long$weights, prior.weights = long$prior.weights,
    df.residual = count - step$rank, df.null = count - as.integer(intercept), y = long$y,
    converged = ending$converged, boundary = point$was_halved
  )
}

# With an offset, the null model has to be fitted too.
null_deviance <- function(fit, design, offset, control) {
  data <- lapply(list(y = fit$y, weights = fit$prior.weights, offset = offset,
                      mustart = fit$fitted.values), beside_family, design)
  ones <- design_of_ones(design)
  on.exit(release_design(ones))
  ending <- reweighted(ones, model_functions(fit$family, data, ones), data, control, TRUE)
  warn_of_ending(ending, fit$family)
  if (!ending$converged) {
    warn_as_stats("fitting to calculate the null deviance did not converge -- increase 'maxit'?")
  }
  ending$point$deviance
}
