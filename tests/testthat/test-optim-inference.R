# gpuOptim() as a fitter of models.

breaks_model <- glm(breaks ~ wool + tension, poisson, warpbreaks, control = list(epsilon = 1e-12))
breaks_design <- model.matrix(breaks_model)
breaks_misfit <- function(b, y = warpbreaks$breaks) {
  -sum(dpois(y, exp(breaks_design %*% b), log = TRUE))
}

cars_misfit <- function(p, y) {
  -sum(dnorm(y, p$beta["base"] + p$beta["slope"] * cars$speed, p$sigma, log = TRUE))
}
cars_start <- list(beta = c(base = 0, slope = 1), sigma = 10)
cars_model <- lm(dist ~ speed, cars)
cars_fit <- function(..., lower = list(sigma = 0)) {
  gpuOptim(cars_start, cars_misfit, y = cars$dist, lower = lower, ...)
}

# The limits at which the deviance of glm(), with that coefficient as an offset, has risen enough.
glm_profile_limits <- function(i, level) {
  rise <- function(value) {
    stats::glm.fit(breaks_design[, -i], warpbreaks$breaks, offset = value * breaks_design[, i],
                   family = poisson())$deviance - deviance(breaks_model) - qchisq(level, 1)
  }
  vapply(c(-1, 1), function(side) {
    uniroot(rise, sort(coef(breaks_model)[[i]] + c(0, side)), tol = 1e-10)$root
  }, 0)
}

expect_as_glm <- function(fit, tolerance) {
  expect_equal(coef(fit), coef(breaks_model), tolerance = 1e-6)
  expect_equal(vcov(fit), vcov(breaks_model), tolerance = tolerance)
  expect_equal(confint(fit, c(4, 2), 0.9), confint.default(breaks_model, c(4, 2), 0.9),
               tolerance = tolerance)
  expect_equal(coef(summary(fit)), coef(summary(breaks_model)), tolerance = tolerance)
  expect_equal(AIC(fit), AIC(breaks_model))
  expect_equal(c(confint(fit, "woolB", method = "profile")), glm_profile_limits(2, 0.95),
               tolerance = 1e-5)
  predicted <- predict(breaks_model, type = "response", se.fit = TRUE)
  expect_equal(as.list(gpuDelta(fit, function(b) exp(breaks_design %*% b))),
               list(estimate = unname(predicted$fit), error = unname(predicted$se.fit)),
               tolerance = tolerance)
}

test_that("a fit on the host has glm's estimates, errors, intervals and predictions", {
  start <- 0 * coef(breaks_model)
  expect_as_glm(gpuOptim(start, breaks_misfit, y = warpbreaks$breaks), 1e-4)
  expect_as_glm(gpuOptim(start, function(b) -breaks_misfit(b), control = list(fnscale = -1),
                         hessian = TRUE), 1e-4)
})

test_that("so has one on the device, whose Hessian is exact", {
  skip_without_device()
  fit <- gpuOptim(gpuVector(0 * coef(breaks_model)), breaks_misfit, hessian = TRUE)
  expect_as_glm(fit, 1e-6)
  means <- c(exp(breaks_design %*% coef(fit)))
  expect_equal(fit$hessian, crossprod(breaks_design, means * breaks_design), tolerance = 1e-13)
  expect_lt(fit$hessian_error, 1e-12)
  expect_output(print(summary(fit)), "tensionH.*-0.518.*4 free parameters, AIC 493")
})

test_that("an exact Hessian keeps its digits when it is ill conditioned, and is not required", {
  skip_without_device()
  withr::local_seed(1)
  year <- rep(1990:2020, 3)
  n <- rpois(93, exp(3 + 0.03 * (year - 2005)))
  model <- glm(n ~ year + I(year^2), poisson, control = list(epsilon = 1e-12))
  design <- model.matrix(model)
  fit <- gpuOptim(gpuVector(coef(model)), function(b) -sum(dpois(n, exp(design %*% b), log = TRUE)))
  expect_equal(diag(vcov(fit)) / diag(vcov(model)), rep(1, 3), tolerance = 1e-3, ignore_attr = TRUE)
  differenced <- gpuOptim(gpuVector(1), function(x) trigamma(x) + x, lower = 0.1, hessian = TRUE)
  expect_equal(c(differenced$hessian), psigamma(coef(differenced), 3), tolerance = 1e-5)
})

test_that("parameters may be a list of arrays, which fn gets on the device", {
  skip_without_device()
  fit <- cars_fit()
  sigma <- sqrt(mean(residuals(cars_model)^2))
  expect_equal(fit$par, list(beta = c(base = -17.579095, slope = 3.932409), sigma = sigma),
               tolerance = 1e-6)
  expect_identical(lengths(fit$gradient), lengths(fit$par))
  expect_named(coef(fit), c("beta[base]", "beta[slope]", "sigma"))
  expect_equal(c(logLik(fit)), c(logLik(cars_model)))
  expect_equal(vcov(fit)[1:2, 1:2], vcov(cars_model) * 48 / 50, tolerance = 1e-6,
               ignore_attr = TRUE)
  expect_identical(rownames(confint(fit, "beta")), c("beta[base]", "beta[slope]"))
  expect_equal(gpuDelta(fit, function(p, k) list(variance = p$sigma^k, twice = k * p$beta), k = 2),
               data.frame(estimate = c(sigma^2, 2 * coef(cars_model)),
                          error = c(sigma^2 / 5, 2 * sqrt(diag(vcov(fit))[1:2])),
                          row.names = c("variance", "twice[base]", "twice[slope]")),
               tolerance = 1e-6)
  expect_output(print(fit), "beta[slope]", fixed = TRUE)
  expect_equal(gpuOptim(fit, cars_misfit, y = cars$dist)$par, fit$par, tolerance = 1e-6)

  target <- matrix(1:6, 2, dimnames = list(c("a", "b"), NULL))
  distance <- function(p) {
    stopifnot(is_device(p$m), identical(dimnames(p$m), dimnames(target)))
    sum((p$m - target)^2, (p$v - 1)^2, p$none)
  }
  start <- list(m = 0L * target, none = numeric(), v = gpuVector(c(0, 0)))
  slopes <- function(p) list(v = 2 * (p$v - 1), none = NULL, m = 2 * (p$m - target))
  for (gr in list(NULL, slopes)) {
    fit <- gpuOptim(start, distance, gr)
    expect_equal(fit$par$m, target)
    expect_s4_class(fit$par$v, "gpuVector")
  }
  expect_identical(names(coef(fit))[c(2, 3, 8)], c("m[b,1]", "m[a,2]", "v[2]"))
  for (b in list(0, gpuVector(0), gpuMatrix(0))) {
    singles <- gpuOptim(list(a = 0, b = b), function(p) (p$a - 1)^2 + (p$b - p$a)^2)
    expect_identical(class(singles$par$b), class(b))
    expect_equal(downloaded(singles$par), list(a = 1, b = to_host(b) + 1), tolerance = 1e-6)
  }
})

test_that("bounds, scales and fixed parameters go by block", {
  skip_without_device()
  expect_equal(cars_fit(lower = c(sigma = 20))$par$sigma, 20)
  expect_equal(cars_fit(upper = list(beta = c(slope = 3)))$par$beta[["slope"]], 3)
  expect_equal(cars_fit(lower = c(sigma = 1, `beta[base]` = -5))$par$beta[["base"]], -5)
  through_origin <- lm(dist ~ speed - 1, cars)
  for (fixed in list("beta[base]", list(beta = "base"), list(beta = c(TRUE, FALSE)), 1)) {
    fit <- cars_fit(control = list(fixed = fixed, parscale = list(sigma = 10)))
    expect_equal(AIC(fit), AIC(through_origin))
  }
  expect_identical(unname(is.na(diag(vcov(fit)))), c(TRUE, FALSE, FALSE))
  expect_equal(gpuDelta(fit, function(p) sum(p$beta))$error, sqrt(vcov(fit)[2, 2]))
  expect_identical(cars_fit(control = list(fixed = "beta"))$par$beta, cars_start$beta)
  held <- function(...) {
    start <- list(b = matrix(1, 2, 2), c = c(u = 1, v = 1))
    fit <- gpuOptim(start, function(p) sum(p$b^2, p$c^2), control = list(fixed = list(...)))
    names(which(coef(fit) == 1))
  }
  expect_identical(held(b = cbind(1, 2), c = c(v = TRUE)), c("b[1,2]", "c[v]"))
  refused <- function(code, pattern) expect_error(code, pattern, class = "clmatrix_error")
  refused(cars_fit(lower = list(sgima = 0)), "`lower`.*beta, sigma")
  refused(cars_fit(lower = c(sgima = 0)), "`lower`.*sgima")
  refused(cars_fit(upper = list(beta = c(slop = 3))), "slop")
  refused(cars_fit(control = list(fixed = c(sigma = 1))), "positions, not values")
  refused(cars_fit(upper = list(beta = 1:3)), "`upper\\$beta`")
  refused(cars_fit(control = list(fixed = "gamma")), "fixed")
  refused(gpuOptim(list(1:2, b = 1), sum), "name")
  refused(gpuOptim(list(a = 1:2, b = "x"), sum), "par\\$b")
  refused(confint(fit, "gamma"), "gamma")
  refused(confint(fit, level = 95), "level")
  refused(gpuDelta(cars_model, sum), "gpuOptim")
  refused(gpuDelta(fit, function(p) "a"), "numbers")
})

test_that("parameters that are not identified are named, and the others keep their errors", {
  skip_without_device()
  squares <- function(means) sum((cars$dist - means)^2) / 2
  want <- unname(sqrt(diag(summary(cars_model)$cov.unscaled)))
  for (place in c(identity, gpuVector)) {
    start <- place(c(a = 1, b = 2, c = 1))
    expect_warning(
      fit <- gpuOptim(start, function(p) squares(p[1] + p[2] + p[3] * cars$speed), hessian = TRUE),
      "not identified.*: a, b$"
    )
    expect_warning(errors <- sqrt(diag(vcov(fit))), ": a, b$")
    expect_equal(unname(errors), c(NA, NA, want[2]), tolerance = 1e-4)
    expect_warning(derived <- gpuDelta(fit, function(p) c(p[1] + p[2], p[1] - p[2])), ": a, b$")
    expect_equal(derived$error, c(want[1], NA), tolerance = 1e-4)
    fit <- gpuOptim(start, function(p) squares(p[1] + p[2] * p[3] * cars$speed))
    expect_warning(errors <- sqrt(diag(vcov(fit))), ": b, c$")
    expect_equal(unname(errors), c(want[1], NA, NA), tolerance = 1e-3)
  }
})

test_that("a profile follows a skewed likelihood, and stops at bounds and on plateaus", {
  waits <- c(0.8, 2.1, 0.3)
  misfit <- function(rate) -sum(dexp(waits, rate, log = TRUE))
  fit <- gpuOptim(c(rate = 1), misfit, lower = 0)
  curves <- profile(fit)
  losses <- vapply(confint(curves), misfit, 0) - fit$value
  expect_equal(losses, rep(qchisq(0.95, 1) / 2, 2), tolerance = 1e-3)
  expect_identical(confint(gpuOptim(1, misfit, lower = 0.5), method = "profile")[[1L]], 0.5)
  plateau <- gpuOptim(0.5, function(x) if (x < 0) x^2 else 1 - exp(-x^2))
  expect_equal(c(confint(profile(plateau))), c(-qnorm(0.975) / sqrt(2), NA), tolerance = 1e-4)
  expect_error(profile(gpuOptim(3, misfit, lower = 0, control = list(maxit = 0))), "better fit")
  waits <- 2 * waits
  expect_error(profile(fit), "data have changed")
  expect_identical(plot(curves, col = 2), curves)
})

test_that("a profile's limits are right beside a plateau or an open bound", {
  expect_limit <- function(fit, side, level, loss) {
    limit <- confint(profile(fit, "b"), level = level)[[side]]
    expect_equal(loss(limit) - fit$value, qchisq(level, 1) / 2, tolerance = 0.01)
  }
  no_events <- function(b) -sum(dpois(c(0, 0, 0), exp(b), log = TRUE))
  separated <- function(b) sum(log1p(exp(-c(2, 1, 1, 2) * b)))
  empty_cell <- function(p) -sum(dbinom(c(5, 0), 10, plogis(cumsum(p)), log = TRUE))
  for (level in c(0.5, 0.95)) {
    expect_limit(gpuOptim(c(b = 0), no_events), 2L, level, no_events)
    expect_limit(gpuOptim(c(b = 0), separated), 1L, level, separated)
    expect_limit(gpuOptim(c(a = 0, b = 0), empty_cell), 2L, level,
                 function(b) optimize(function(a) empty_cell(c(a, b)), c(-5, 5))$objective)
  }
  open_at_zero <- function(b) (b - 1)^2 / 2 + 0 * log(b)
  expect_identical(confint(profile(gpuOptim(2, open_at_zero, lower = 0)))[[1L]], 0)
})

test_that("saved fits keep what they need, and those of earlier formats have the methods", {
  skip_without_device()
  reloaded <- function(x) unserialize(serialize(x, NULL))
  misfit <- function(p) sum((p[[1L]] - 1:2)^2)
  environment(misfit) <- globalenv()
  blocks <- reloaded(gpuOptim(list(a = c(0, 0)), misfit))
  expect_equal(confint(blocks, 1, method = "profile"), confint(blocks, 1), tolerance = 1e-6)
  expect_equal(vcov(reloaded(gpuOptim(0, misfit, hessian = TRUE))), matrix(0.25))
  expect_error(vcov(reloaded(gpuOptim(0, misfit))), "saved without its function")
  for (file in c("fit-format-1.rds", "fit-format-2.rds")) {
    fit <- readRDS(test_path("fixtures", file))
    expect_identical(coef(fit), fit$par)
    expect_identical(logLik(fit), structure(-fit$value, df = 2L, class = "logLik"))
    expect_error(profile(fit), "saved without its function")
  }
})
