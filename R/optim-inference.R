#' Estimates, standard errors and intervals of a fit
#'
#' These take the `fn` of [gpuOptim()] for a negative log-likelihood or, if it was maximised, for a
#' log-likelihood. The covariance is the inverse of its Hessian. If that was not asked for, it is
#' computed when it is first needed. With `random`, they are of the marginal likelihood and of the
#' parameters that are not random.
#'
#' A fixed parameter has `NA` for its error. So has one that is not identified, which a warning
#' names; the errors of the others are still right. Errors and Wald intervals mean little for an
#' estimate that is on a bound: [profile][profile.gpuOptim] it.
#'
#' @param object A result of [gpuOptim()].
#' @param x A result of `summary()`.
#' @param parm Names or positions of parameters, or names of blocks. By default all.
#' @param level The confidence level.
#' @param method `"wald"` takes the estimates to be normal. `"profile"` inverts the likelihood ratio
#'   test, as `confint()` does for [glm()], and costs about ten more fits for each parameter.
#' @param digits,... For [printCoefmat()]. The other methods take nothing more.
#' @return
#' * `coef()`: an ordinary vector. The elements of blocks have names such as `sigma`, `beta[2]`,
#'   `beta[age]` and `L[2,1]`.
#' * `vcov()` and `confint()`: ordinary matrices.
#' * `logLik()`: an object for [AIC()], whose `df` counts the parameters that are not fixed.
#' * `summary()`: a list of `coefficients`, a table with Wald tests; `logLik`; `convergence` and
#'   `message`. With random effects it also has `random`, a data frame with a row for each:
#'   `estimate`, the mode; `conditional_error`, its standard deviation if the other parameters were
#'   known, as from lme4; and `error`, which allows for their being estimated, as from TMB.
#' @seealso [gpuDelta()] for functions of the parameters.
#' @examples
#' misfit <- function(p) -sum(dpois(warpbreaks$breaks, exp(p[1] + p[2] * is_wool_b), log = TRUE))
#' is_wool_b <- warpbreaks$wool == "B"
#' fit <- gpuOptim(c(intercept = 3, wool = 0), misfit)
#' summary(fit)
#' confint(fit, "wool", method = "profile")
#' @name gpuOptim-inference
#' @importFrom stats coef confint logLik profile vcov
NULL

#' @rdname gpuOptim-inference
#' @export
coef.gpuOptim <- function(object, ...) {
  if (is.list(object$par)) blocks_on_host(object$par) else plain_parameters(object$par)
}

#' @rdname gpuOptim-inference
#' @export
vcov.gpuOptim <- function(object, ...) covariance_of(coef(object), fit_curvature(object, "vcov"))

covariance_of <- function(estimates, curvature) {
  covariance <- matrix(NA_real_, length(estimates), length(estimates))
  covariance[curvature$free, curvature$free] <- tcrossprod(curvature$root)
  covariance[curvature$unknown, ] <- covariance[, curvature$unknown] <- NA
  if (!is.null(names(estimates))) dimnames(covariance) <- list(names(estimates), names(estimates))
  covariance
}

#' @rdname gpuOptim-inference
#' @export
logLik.gpuOptim <- function(object, ...) {
  model <- fit_model(object)
  structure(-model$sign * object$value, df = parameter_count(object$par) - length(model$fixed),
            class = "logLik")
}

#' @rdname gpuOptim-inference
#' @export
confint.gpuOptim <- function(object, parm, level = 0.95, method = c("wald", "profile"), ...) {
  method <- check_choice(method, c("wald", "profile"), "confint")
  check_level(level, "confint")
  estimates <- coef(object)
  if (missing(parm)) parm <- seq_along(estimates)
  chosen <- chosen_parameters(parm, object, "confint", "parm")
  if (method == "profile") {
    return(confint(profile(object, chosen, level), level = level))
  }
  margins <- stats::qnorm((1 + level) / 2) * sqrt(diag(vcov(object)))
  as_intervals(cbind(estimates - margins, estimates + margins)[chosen, , drop = FALSE], level)
}

as_intervals <- function(limits, level) {
  colnames(limits) <- paste(format(50 + c(-50, 50) * level, trim = TRUE, digits = 3L), "%")
  limits
}

#' @rdname gpuOptim-inference
#' @export
summary.gpuOptim <- function(object, ...) {
  estimates <- coef(object)
  curvature <- fit_curvature(object, "vcov")
  errors <- sqrt(diag(covariance_of(estimates, curvature)))
  z <- estimates / errors
  table <- cbind(Estimate = estimates, `Std. Error` = errors, `z value` = z,
                 `Pr(>|z|)` = 2 * stats::pnorm(-abs(z)))
  parts <- list(coefficients = table, logLik = logLik(object), convergence = object$convergence,
                message = object$message)
  if (!is.null(object[["random"]])) parts$random <- random_table(object, curvature)
  structure(parts, class = "summary.gpuOptim")
}

#' @rdname gpuOptim-inference
#' @export
print.summary.gpuOptim <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  cat("gpuOptim ", x$message, "\n\n", sep = "")
  stats::printCoefmat(x$coefficients, digits = digits, ...)
  cat("\nlog-likelihood ", format(c(x$logLik), digits = digits + 2L), " with ",
      attr(x$logLik, "df"), " free parameters, AIC ",
      format(stats::AIC(x$logLik), digits = digits + 2L), "\n", sep = "")
  if (!is.null(x$random)) {
    cat(plain_number(nrow(x$random)), "random effects are integrated out;",
        "$random has their modes and errors\n")
  }
  invisible(x)
}
