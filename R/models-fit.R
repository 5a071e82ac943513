#' Fit a linear model to a device matrix
#'
#' These are the functions of stats, which also take a device object for `x` or `y` and then compute
#' as [gpuLm()] and [gpuGlm()] do. `lm.fit()` and `lm.wfit()` fit every column of a matrix `y` at
#' once. `x` may be [split between devices][gpu-split].
#'
#' @param x,y Device objects or ordinary data.
#' @param tol By default `1e-7` for doubles, as in base R, and `1e-5` for floats.
#' @param w,weights,offset,start,etastart,mustart As in base R, on the device or not.
#' @param method,family,control,intercept,singular.ok,... As in base R.
#' @return The list that base R gives. The residuals, the fitted values and the other components
#'   with an element for each observation are device objects. `qr` and `effects` are ordinary, and
#'   are computed when they are read.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(cbind(intercept = 1, as.matrix(mtcars[c("wt", "hp")])))
#' fit <- lm.fit(x, as.matrix(mtcars[c("mpg", "qsec")]))
#' fit$coefficients
#' colSums(fit$residuals^2)
#' @name gpu-fitting
NULL

#' @rdname gpu-fitting
#' @export
lm.fit <- function(x, y, offset = NULL, method = "qr", tol = 1e-7, singular.ok = TRUE, ...) {
  if (!is_device(x) && !is_device(y)) {
    return(stats::lm.fit(x, y, offset, method, tol, singular.ok, ...))
  }
  design <- design_of_matrix(x, y, "lm.fit")
  on.exit(release_design(design))
  fit_linear(design, y, NULL, offset, method, if (!missing(tol)) tol, singular.ok, ...)
}

#' @rdname gpu-fitting
#' @export
lm.wfit <- function(x, y, w, offset = NULL, method = "qr", tol = 1e-7, singular.ok = TRUE, ...) {
  if (!is_device(x) && !is_device(y)) {
    return(stats::lm.wfit(x, y, w, offset, method, tol, singular.ok, ...))
  }
  design <- design_of_matrix(x, y, "lm.wfit")
  on.exit(release_design(design))
  if (is.null(w)) fail("argument", "lm.wfit", "`w` must have a weight for each row")
  fit_linear(design, y, w, offset, method, if (!missing(tol)) tol, singular.ok, ...)
}

#' @rdname gpu-fitting
#' @export
glm.fit <- function(x, y, weights = NULL, start = NULL, etastart = NULL, mustart = NULL,
                    offset = NULL, family = stats::gaussian(), control = list(), intercept = TRUE,
                    singular.ok = TRUE) {
  if (!is_device(x) && !is_device(y)) {
    return(stats::glm.fit(x, y, weights, start, etastart, mustart, offset, family, control,
                          intercept, singular.ok))
  }
  design <- design_of_matrix(if (is_device(x)) as_device_matrix(x) else as.matrix(x), y, "glm.fit")
  on.exit(release_design(design))
  fit <- fit_generalised(design, y, weights, start, etastart, mustart, offset, family,
                         do.call(stats::glm.control, control), intercept, singular.ok)
  fit[long_components] <- lapply(fit[long_components], function(values) {
    labelled(beside_design(values, design), names = names(values))
  })
  fit
}

check_rows <- function(x, design, name = deparse(substitute(x)), columns = 1L) {
  rows <- design$attributes$dim[1L]
  if (!is.null(x) && (NROW(x) != rows || !NCOL(x) %in% columns)) {
    fail("shape", design$operation, "`", name, "` is ", describe(x), ", and there are ",
         plain_number(rows), " observations")
  }
}

# The square roots of a linear model's weights.
checked_roots <- function(w, design) {
  check_rows(w, design, "weights")
  weights <- reshaped(beside_design(w, design))
  if (!isTRUE(all(weights >= 0))) {
    fail_fit(design$operation, "missing or negative weights not allowed")
  }
  if (!any(weights > 0)) fail("argument", design$operation, "every weight is zero")
  sqrt(weights)
}

# The result of lm.fit() or, with weights, of lm.wfit().
fit_linear <- function(design, y, w, offset, method = "qr", tol = NULL, singular.ok = TRUE, ...) {
  check_rows(offset, design, columns = c(1L, NCOL(y)))
  if (NCOL(y) == 0L) fail("shape", design$operation, "there is no response")
  roots <- if (!is.null(w)) checked_roots(w, design)
  tol <- if (is.null(tol)) rank_tolerance(design, 1e-7) else check_tolerance(tol, design$operation)
  if (method != "qr") warning("method = '", method, "' is not supported. Using 'qr'", call. = FALSE)
  chkDots(..., which.call = -2L)
  in_shape <- function(values) {
    if (NCOL(y) > 1L) {
      return(labelled(values, dimnames(y)))
    }
    labelled(reshaped(values), names = if (is.matrix(y)) rownames(y) else names(y))
  }
  observed <- in_shape(beside_design(y, design))
  if (!is.null(offset)) offset <- reshaped(beside_design(offset, design))
  response <- if (is.null(offset)) observed else observed - offset

  solution <- least_squares(design, roots, response, tol)
  check_not_singular(solution, singular.ok, design$operation)
  residuals <- response - design_times(design, solution$coefficients)
  if (!is.null(solution$triangle)) {
    moments <- .Call(C_design_cross_products, design$handle, roots, residuals, FALSE, NULL)
    correction <- solve_normal(solution$triangle, moments)
    solution$coefficients <- solution$coefficients + correction
    residuals <- residuals - design_times(design, correction)
  }

  labels <- design$attributes$dimnames[[2L]]
  if (is.null(labels)) labels <- paste0("x", seq_along(solution$pivot))
  parts <- decomposition(solution, design, roots, response, tol, labels)
  if (is.null(parts$used)) {
    others <- design$attributes[!names(design$attributes) %in% c("dim", "dimnames")]
    parts$qr$qr <- with_attributes(parts$qr$qr, others)
  }
  freedom <- nrow(parts$qr$qr) - solution$rank
  # Rounding error over no degrees of freedom would be an infinite variance, not an unknown one.
  if (freedom == 0L) residuals <- residuals * if (is.null(roots)) 0L else roots == 0L
  residuals <- evaluated(in_shape(residuals))
  fitted <- observed - residuals
  if (!is.null(parts$used)) { # A response with no weight may be anything, or missing.
    fitted <- design_times(design, solution$coefficients)
    fitted <- evaluated(in_shape(if (is.null(offset)) fitted else fitted + offset))
  }
  coefficients <- reported_coefficients(solution)
  dimnames(coefficients) <- list(labels, colnames(response))
  if (!is.matrix(response)) coefficients <- stats::setNames(c(coefficients), labels)
  fit <- list(coefficients = coefficients, residuals = residuals, effects = parts$effects,
              rank = solution$rank, fitted.values = fitted, weights = w,
              assign = design$attributes$assign, qr = parts$qr, df.residual = freedom)
  if (is.null(w)) {
    return(fit[names(fit) != "weights"])
  }
  fit[union(c("coefficients", "residuals", "fitted.values", "effects", "weights"), names(fit))]
}
