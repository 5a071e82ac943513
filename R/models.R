#' Linear and generalised linear models on the device
#'
#' `gpuLm()` and `gpuGlm()` take the arguments of [lm()] and [glm()], and give their results, with
#' the same aliased columns, iterations and warnings. Only the columns of the model frame are
#' uploaded, a factor as its codes, and the design matrix is built from them on the device. If it
#' would take more than half of the free memory, it is built again for each pass, a block of rows
#' at a time. Variables may also be device objects.
#'
#' Any family will do. Its functions run on the device where they can, and otherwise
#' [fall back][gpu-fallback].
#'
#' @section Accuracy:
#' A fit is by Householder's QR unless the design is well conditioned. That is, its columns, scaled
#' to length 1, have a cross product whose inverse has a norm below 165,000, or 200 for floats. Then
#' a Cholesky factor is used, which is several times as fast: the coefficients are refined to QR's
#' accuracy. So is the factor, which gives the standard errors, if the variance of any coefficient
#' is inflated more than 64 times by the other columns.
#'
#' With floats, a column is aliased if those before it leave less than `1e-5` of its norm, so centre
#' a variable such as a year before you take its powers. A family is always computed in doubles, on
#' the host if the device has none.
#'
#' @section The result:
#' It is an ordinary `"lm"` or `"glm"` object, so [summary()], [predict()], [anova()], [plot()],
#' [influence.measures()] and other packages' functions take it, and run on the host. [update()] and
#' [step()] fit on the device again, but [drop1()], [add1()], and `anova()` and `confint()` of a
#' generalised model refit on the host.
#'
#' Components with an element for each observation stay on the device until they are read. `qr` is
#' not even computed until then, except for its triangle, which is all that `summary()` needs.
#' Saving a fit reads them all, and R can load it without this package. A forked process, as from
#' [parallel::mclapply()], works out the unread ones on the host, unless some variables are device
#' objects. Where rounding decides the sign of a row of the triangle, and of its effect, that sign
#' can differ from base R's.
#'
#' @param formula,family,data,subset,weights,na.action,offset,contrasts As for [lm()] and [glm()].
#' @param start,etastart,mustart,control,model,x,y,qr,singular.ok,... Likewise.
#' @param method Likewise. A fitting function of your own runs on the host.
#' @param type `"double"` or `"float"`, for the design. By default that of the variables that are
#'   device objects, or else the option `clmatrix.type`.
#' @param device One device, as for [gpuUse()]. By default where those variables are, or else the
#'   current device.
#' @return An object of class `"lm"`, `c("mlm", "lm")` or `c("glm", "lm")`.
#' @seealso [gpu-fitting] for a design that is a `gpuMatrix`;
#'   `vignette("models", package = "clmatrix")`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' fit <- gpuLm(breaks ~ wool * tension, warpbreaks)
#' anova(fit)
#' summary(gpuGlm(breaks ~ wool + tension, quasipoisson, warpbreaks))
#' @export
gpuLm <- function(formula, data, subset, weights, na.action, method = "qr", model = TRUE, x = FALSE,
                  y = FALSE, qr = TRUE, singular.ok = TRUE, contrasts = NULL, offset, ...,
                  type = NULL, device = NULL) {
  call <- match.call()
  given <- c(if (!missing(formula)) list(formula = formula), if (!missing(data)) list(data = data),
             if (!missing(na.action)) list(na.action = na.action))
  frame <- model_frame(call, given, parent.frame())
  if (identical(method, "model.frame")) {
    return(frame)
  }
  response <- stats::model.response(frame)
  weights <- model_weights(frame, "gpuLm")
  if (is_degenerate(frame, weights) || !(is.numeric(response) || is.logical(response))) {
    return(fitted_on_host(quote(stats::lm), call, given, parent.frame()))
  }
  design <- design_of_frame(frame, contrasts, type, device, "gpuLm")
  on.exit(release_design(design))
  offset <- stats::model.offset(frame)
  if (!is.matrix(response)) offset <- without_attributes(offset)
  fit <- fit_linear(design, response, weights, offset, method, singular.ok = singular.ok, ...)
  promise_components(design$spare, linear_components, frame, design$attributes$contrasts,
                     fit$coefficients)
  for (name in c("residuals", "fitted.values")) {
    fit[[name]] <- read_on_demand(fit[[name]], attributes_on_host(response),
                                  spare_component(design$spare, name))
  }
  if (!qr) fit$qr <- NULL
  terms <- attr(frame, "terms")
  others <- list(
    na.action = attr(frame, "na.action"), offset = offset, contrasts = design$attributes$contrasts,
    xlevels = stats::.getXlevels(terms, frame), call = call, terms = terms,
    model = if (model) frame, x = if (x) stats::model.matrix(terms, frame, contrasts),
    y = if (y) response
  )
  fit <- c(fit, Filter(Negate(is.null), others))
  structure(lapply(fit, read_on_demand), class = c(if (is.matrix(response)) "mlm", "lm"))
}

#' @rdname gpuLm
#' @export
gpuGlm <- function(formula, family = stats::gaussian, data, weights, subset, na.action,
                   start = NULL, etastart, mustart, offset, control = list(...), model = TRUE,
                   method = "glm.fit", x = FALSE, y = TRUE, singular.ok = TRUE, contrasts = NULL,
                   ..., type = NULL, device = NULL) {
  call <- match.call()
  family <- as_family(family, parent.frame())
  if (missing(data)) data <- environment(formula)
  given <- c(list(formula = formula, data = data),
             if (!missing(na.action)) list(na.action = na.action))
  frame <- model_frame(call, given, parent.frame())
  if (identical(method, "model.frame")) {
    return(frame)
  }
  weights <- model_weights(frame, "gpuGlm")
  if (is_degenerate(frame, weights) || !identical(method, "glm.fit")) {
    return(fitted_on_host(quote(stats::glm), call, given, parent.frame()))
  }
  control <- do.call(stats::glm.control, control)
  design <- design_of_frame(frame, contrasts, type, device, "gpuGlm")
  on.exit(release_design(design))
  terms <- attr(frame, "terms")
  has_intercept <- attr(terms, "intercept") > 0L
  offset <- without_attributes(stats::model.offset(frame))
  fit <- fit_generalised(design, stats::model.response(frame), weights, start,
                         frame[["(etastart)"]], frame[["(mustart)"]], offset, family, control,
                         has_intercept, singular.ok)
  if (has_intercept && !is.null(offset)) {
    fit$null.deviance <- null_deviance(fit, design, offset, control)
  }
  promise_components(design$spare, generalised_components, frame, design$attributes$contrasts,
                     fit$coefficients, design$spare$from, family, to_host(start))
  for (name in long_components) {
    fit[[name]] <- read_on_demand(fit[[name]], spare = spare_component(design$spare, name))
  }
  if (!y) fit$y <- NULL
  optional <- list(model = if (model) frame, na.action = attr(frame, "na.action"),
                   x = if (x) stats::model.matrix(terms, frame, contrasts))
  fit <- c(fit, Filter(Negate(is.null), optional), list(
    call = call, formula = formula, terms = terms, data = data, offset = offset, control = control,
    method = method, contrasts = design$attributes$contrasts,
    xlevels = stats::.getXlevels(terms, frame)
  ))
  structure(lapply(fit, read_on_demand), class = c("glm", "lm"))
}

as_family <- function(family, env) {
  if (is.character(family)) family <- get(family, env, mode = "function")
  if (is.function(family)) family <- family()
  if (!is.list(family) || is.null(family$family)) fail_fit("gpuGlm", "'family' not recognized")
  family
}

# Evaluates `call` in the user's `env`, where the arguments in `given` have been evaluated already.
called_with <- function(call, given, env) {
  for (name in names(given)) call[[name]] <- as.name(paste0(".", name))
  eval(call, stats::setNames(given, paste0(".", names(given))), env)
}

model_frame <- function(call, given, env) {
  within_data <- c("subset", "weights", "offset", "etastart", "mustart")
  call <- call[c(1L, which(names(call) %in% within_data))]
  call[[1L]] <- quote(stats::model.frame)
  call$drop.unused.levels <- TRUE
  # A frame that is not copied shares its columns, and data.table changes those in place.
  is_usual <- !inherits(given$data, "data.table") && is.null(attr(given$data, "na.action"))
  action <- if ("na.action" %in% names(given)) given$na.action else getOption("na.action")
  if (is_usual && omits_rows(action)) given$na.action <- only_if_needed(match.fun(action))
  called_with(call, given, env)
}

omits_rows <- function(action) {
  usual <- list("na.omit", "na.exclude", stats::na.omit, stats::na.exclude)
  any(vapply(usual, identical, NA, action))
}

# na.omit() copies every column even if it omits nothing, which takes longer than the fit. It also
# makes plain vectors of time series.
only_if_needed <- function(action) {
  is_untouched <- function(x) !anyNA(x) && is.null(attr(x, "tsp"))
  function(frame) if (all(vapply(frame, is_untouched, NA))) frame else action(frame)
}

model_weights <- function(frame, operation) {
  weights <- without_attributes(stats::model.weights(frame))
  if (is.null(weights)) {
    return(NULL)
  }
  if (!is.numeric(weights)) fail_fit(operation, "'weights' must be a numeric vector")
  if (!isTRUE(all(weights >= 0))) fail_fit(operation, "missing or negative weights not allowed")
  weights
}

without_attributes <- function(x) if (is_device(x)) reshaped(x) else as.vector(x)

# Whether there is nothing for a device to do.
is_degenerate <- function(frame, weights) {
  terms <- attr(frame, "terms")
  nrow(frame) == 0L || attr(terms, "response") == 0L || stats::is.empty.model(terms) ||
    (!is.null(weights) && !any(weights > 0))
}

fitted_on_host <- function(fitter, call, given, env) {
  on_host <- call[!names(call) %in% c("type", "device")]
  on_host[[1L]] <- fitter
  fit <- called_with(on_host, given, env)
  fit$call <- call
  fit
}

# A device object as an ordinary vector of doubles, which is downloaded when it is first read.
read_on_demand <- function(x, attributes = attributes_on_host(x), spare = NULL) {
  if (!is_device(x)) {
    return(x)
  }
  values <- if (is_split(x)) as.double(x) else .Call(C_delayed_download, as_real(x), spare)
  attributes(values) <- attributes
  values
}
