#' Profile the likelihood of a fit
#'
#' `profile()` holds a parameter at values on both sides of its estimate, and fits the others again
#' at each. It goes on until the likelihood ratio test rejects, or a bound is reached. `confint()`
#' interpolates those points, and `plot()` draws them: the profile of a normal estimate is a V.
#'
#' @param fitted A result of [gpuOptim()], whose `fn` is a negative log-likelihood or, if it was
#'   maximised, a log-likelihood.
#' @param object,x A result of `profile()`.
#' @param which,parm Names or positions of parameters and, for `which`, names of blocks. By default
#'   all that are not fixed, or all that were profiled.
#' @param level The confidence level that the profile must reach, that the intervals have, or that
#'   the plot marks.
#' @param ... For `plot()`, graphical parameters. The other methods take nothing more.
#' @return `profile()` gives a list with a data frame for each parameter: its `value`; `z`, the
#'   signed root of twice the loss in log-likelihood; and `par.vals`, a matrix of all parameters.
#'
#'   `confint()` gives a matrix. A limit is the bound where the profile reaches that first, and `NA`
#'   where it reaches neither.
#' @examples
#' waits <- c(0.8, 2.1, 0.3, 4.4, 1.2)
#' fit <- gpuOptim(c(rate = 1), function(p) -sum(dexp(waits, p, log = TRUE)), lower = 0)
#' curves <- profile(fit)
#' rbind(confint(curves), confint(fit))
#' plot(curves)
#' @export
profile.gpuOptim <- function(fitted, which, level = 0.99, ...) {
  check_level(level, "profile")
  problem <- fit_problem(fitted, "profile")
  estimates <- coef(fitted)
  fixed <- fit_model(fitted)$fixed
  if (missing(which)) which <- setdiff(seq_along(estimates), fixed)
  chosen <- chosen_parameters(which, fitted, "profile", "which")
  # The errors only set the first steps, and a profile is the remedy for what spoils them.
  errors <- sqrt(diag(suppressWarnings(vcov(fitted))))
  box <- problem$box
  if (is.null(box)) box <- lapply(c(lower = -Inf, upper = Inf), rep, length(estimates))
  refit <- refitter(fitted, problem, box)
  labels <- if (is.null(names(estimates))) as.character(chosen) else names(estimates)[chosen]

  curves <- Map(function(i, label) {
    step <- if (is.finite(errors[i])) errors[[i]] / 2 else max(abs(estimates[[i]]), 1) / 10
    side <- function(sign, bound) {
      profile_side(refit, estimates, i, sign * step, bound, stats::qnorm((1 + level) / 2))
    }
    below <- rev(side(-1, box$lower[i]))
    points <- c(below, list(list(par = estimates, z = 0, is_minimum = TRUE)), side(1, box$upper[i]))
    if (!all(vapply(points, `[[`, NA, "is_minimum"))) {
      warning("[profile] some fits for parameter ", label, " did not converge", call. = FALSE)
    }
    all <- do.call(rbind, lapply(points, `[[`, "par"))
    curve <- data.frame(value = unname(all[, i]), z = vapply(points, `[[`, 0, "z"))
    curve$par.vals <- all
    structure(curve, centre = length(below) + 1L,
              bounds = if (!i %in% fixed) c(box$lower[i], box$upper[i]))
  }, chosen, labels)
  structure(stats::setNames(curves, labels), class = "profile.gpuOptim")
}

# A function that fits again from `start`, holding parameter `i` there. It gives the parameters, `z`
# without its sign, and `is_minimum`; or NULL if `fn` is not finite at the start.
refitter <- function(fit, problem, box) {
  control <- replace(problem$control, c("trace", "abstol"), list(0, NULL))
  best <- fit_point(fit, problem)
  objective <- fit_objective(fit, problem, best, "profile")
  function(start, i) {
    start <- vector_like(within_box(start, box), best)
    names(start) <- names(best)
    if (!is.finite(probed(objective$value(start), NaN))) {
      return(NULL)
    }
    box$lower[i] <- box$upper[i] <- as.double(to_host(start[i]))
    result <- run_optimizer(start, objective, box, control)
    if (result$convergence == 2L) fail("argument", "profile", "interrupted")
    loss <- (result$value - fit$value) * sign(control$fnscale)
    if (loss < -1e-3 - value_rounding(fit, control)) {
      fail("argument", "profile", "a better fit has parameter ", parameter_label(best, i), " at ",
           format(box$lower[i]), ", so this one is no optimum; start gpuOptim() from there")
    }
    list(par = as.double(to_host(result$par)), z = sqrt(2 * max(loss, 0)),
         is_minimum = result$convergence == 0L)
  }
}

# The points on one side of the estimate, outwards. Each step aims to add 0.5 to `z`.
profile_side <- function(refit, estimates, i, step, bound, goal, most_fits = 80L) {
  points <- list()
  last <- list(par = estimates, z = 0)
  drift <- replace(0 * estimates, i, 1) # Of all the parameters, for a unit of this one.
  slope <- Inf # Of `z`, likewise.
  longest_step <- 1e9 * abs(step)
  for (attempt in seq_len(most_fits)) {
    if (abs(last$z) > goal || is_at_bound(last$par[[i]], bound, estimates[[i]])) break
    if (abs(step) > longest_step) break
    room <- bound - last$par[[i]]
    if (abs(step) >= abs(room)) step <- room
    value <- if (step == room) bound else last$par[[i]] + step
    point <- refit(replace(last$par + step * drift, i, value), i)
    # The drift can carry another parameter out of the domain.
    if (is.null(point)) point <- refit(replace(last$par, i, value), i)
    gain <- if (is.null(point)) Inf else point$z - abs(last$z)
    # Nothing could be interpolated across the end of a plateau.
    if (gain > min(0.75, 0.05 + 2 * slope * abs(step))) {
      step <- step / 2
      next
    }
    if (point$par[[i]] == last$par[[i]]) break
    point$z <- sign(step) * point$z
    drift <- (point$par - last$par) / (point$par[[i]] - last$par[[i]])
    slope <- abs(gain / step)
    points <- c(points, list(point))
    last <- point
    step <- step * 0.5 / max(gain, 0.25)
  }
  points
}

# `fn` need not be finite on the bound itself.
is_at_bound <- function(value, bound, estimate) {
  isTRUE(is.finite(bound) & abs(value - bound) <= 1e-6 * abs(estimate - bound))
}

#' @rdname profile.gpuOptim
#' @export
confint.profile.gpuOptim <- function(object, parm = seq_along(object), level = 0.95, ...) {
  check_level(level, "confint")
  curves <- unclass(object)[parm]
  if (any(vapply(curves, is.null, NA))) {
    fail("argument", "confint", "`parm` must be among those profiled: ", toString(names(object)))
  }
  limits <- vapply(curves, profile_limits, c(0, 0), stats::qnorm((1 + level) / 2))
  as_intervals(t(limits), level)
}

profile_limits <- function(curve, goal) {
  limit <- function(rows, bound) {
    sizes <- abs(curve$z[rows])
    values <- curve$value[rows]
    if (max(sizes) < goal) {
      return(if (is_at_bound(values[length(values)], bound, values[1L])) bound else NA_real_)
    }
    # Only the nearest points count, since others may lie far out on a plateau.
    beyond <- which(sizes >= goal)[1L]
    near <- utils::tail(seq_len(min(beyond + 1L, length(rows))), 4L)
    shares <- (values[near] - values[beyond - 1L]) / (values[beyond] - values[beyond - 1L])
    excess <- stats::splinefun(shares, sizes[near] - goal)
    share <- stats::uniroot(excess, 0:1, tol = 1e-12)$root
    values[beyond - 1L] + share * (values[beyond] - values[beyond - 1L])
  }
  centre <- attr(curve, "centre")
  bounds <- attr(curve, "bounds")
  c(limit(centre:1, bounds[1L]), limit(centre:nrow(curve), bounds[2L]))
}

#' @rdname profile.gpuOptim
#' @export
plot.profile.gpuOptim <- function(x, level = 0.95, ...) {
  limits <- confint(x, level = level)
  columns <- min(ceiling(sqrt(length(x))), 3L)
  if (length(x) > 1L) {
    previous <- graphics::par(mfrow = c(min(ceiling(length(x) / columns), 3L), columns))
    on.exit(graphics::par(previous))
  }
  for (k in seq_along(x)) {
    defaults <- list(type = "o", xlab = names(x)[k], ylab = "|z|")
    do.call(graphics::plot,
            c(list(x[[k]]$value, abs(x[[k]]$z)), utils::modifyList(defaults, list(...))))
    graphics::abline(h = stats::qnorm((1 + level) / 2), v = limits[k, ], lty = 2L)
  }
  invisible(x)
}
