# A forked process cannot reach the device. So there the components of a fit that have not been read
# are worked out on the host, from the model frame and the small results of the fit.
#
# A design that comes from a frame has an environment for this, its `spare`. The fitter leaves the
# `factors` of its QR there and, for a generalised model, the coefficients that its last step was
# taken `from`. The `components` are a promise.

# What gives the elements of the component `name` in a forked process, or NULL.
spare_component <- function(spare, name) {
  force(name)
  if (!is.null(spare)) function() as.double(spare$components[[name]])
}

# `make` is given the frame, the design matrix and `...`.
promise_components <- function(spare, make, frame, contrasts, ...) {
  arguments <- list(make, frame, contrasts, ...)
  delayedAssign("components", do.call(spare_components, c(spare, arguments), quote = TRUE),
                assign.env = spare)
}

spare_components <- function(spare, make, frame, contrasts, ...) {
  x <- stats::model.matrix(attr(frame, "terms"), frame, contrasts)
  # The fit has given its warnings already.
  made <- suppressWarnings(make(frame, x, ...))
  problem <- cbind(x[, spare$factors$pivot, drop = FALSE], made$response) * made$roots
  if (!is.null(spare$factors$used)) problem <- problem[spare$factors$used, , drop = FALSE]
  both <- completed_factors(problem, spare$factors)
  columns <- seq_len(ncol(x))
  c(made, list(qr = both[, columns], effects = both[, -columns]))
}

# LINPACK's factors of `problem` beside its effects, from their top. Householder's steps took the
# vectors times some `amounts` from the problem, and those can be found from the top alone.
completed_factors <- function(problem, factors) {
  top <- seq_len(nrow(factors$top))
  kept <- seq_len(factors$rank)
  below <- problem[-top, , drop = FALSE]
  if (factors$rank > 0L && nrow(below) > 0L) {
    upper <- factors$top[kept, , drop = FALSE]
    vectors <- upper[, kept, drop = FALSE]
    diag(vectors) <- factors$heads[kept]
    upper[lower.tri(upper)] <- 0
    amounts <- base::forwardsolve(vectors, problem[kept, , drop = FALSE] - upper)
    vectors <- t(base::backsolve(amounts, t(below[, kept, drop = FALSE]), factors$rank,
                                 transpose = TRUE))
    others <- below[, -kept, drop = FALSE] - vectors %*% amounts[, -kept, drop = FALSE]
    below <- cbind(vectors, others)
  }
  rbind(factors$top, below)
}

without_aliased <- function(coefficients) replace(coefficients, is.na(coefficients), 0)

linear_components <- function(frame, x, coefficients) {
  offset <- as.vector(stats::model.offset(frame))
  if (is.null(offset)) offset <- 0
  weights <- as.vector(stats::model.weights(frame))
  response <- as.double(stats::model.response(frame)) - offset
  predicted <- c(x %*% without_aliased(coefficients))
  list(residuals = response - predicted, fitted.values = predicted + offset,
       response = matrix(response, nrow(x)), roots = if (is.null(weights)) 1 else sqrt(weights))
}

generalised_components <- function(frame, x, coefficients, from, family, start) {
  design <- list(attributes = attributes(x), operation = "gpuGlm")
  data <- observations(design, family, stats::model.response(frame), stats::model.weights(frame),
                       stats::model.offset(frame), start, frame[["(etastart)"]],
                       frame[["(mustart)"]])
  model <- model_functions(family, data, design)
  at <- function(coefficients) model$at(data$offset + c(x %*% coefficients))
  last <- if (is.null(from)) starting_point(design, model, data) else at(from)
  step <- working_problem(last, model, data)
  c(observation_components(at(without_aliased(coefficients)), step, model, data),
    step[c("roots", "response")])
}
