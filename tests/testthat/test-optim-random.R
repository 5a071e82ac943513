skip_without_device()

fit_of <- function(model, ...) {
  gpuOptim(model$start, model$fn, d = model$data, random = model$random, ...)
}
at_start <- function(start, fn, ..., random = "u") {
  gpuOptim(start, fn, ..., random = random, control = list(maxit = 0))
}
by_tmb <- readRDS(test_path("fixtures", "random-effects.rds"))

for (name in names(mixed_models)) {
  test_that(paste("the", name, "model has TMB's likelihood, estimates and errors"), {
    model <- mixed_model(name)
    want <- by_tmb[[name]]
    fit <- expect_silent(fit_of(model))
    found <- summary(fit)
    expect_identical(fit$convergence, 0L)
    expect_identical(fit$sparsity$form, model$form)
    expect_equal(fit$history$value[1L], want$at_start$value, tolerance = 1e-9)
    expect_equal(fit$history$gradient[1L], max(abs(want$at_start$gradient)), tolerance = 1e-7)
    expect_equal(fit$value, want$value, tolerance = 1e-9)
    expect_equal(unname(found$coefficients[, 1:2]), want$fixed, tolerance = 1e-4)
    expect_equal(unname(as.matrix(found$random[1:2])), want$random, tolerance = 1e-4)
  })
}

# A random intercept for each of six sprays, in a balanced design with answers in closed form.
sprays <- list(y = sqrt(InsectSprays$count), group = as.integer(InsectSprays$spray))
one_way <- list(
  data = sprays, random = "u",
  start = list(u = numeric(6L), mean = 1, sd = c(within = 1, between = 1)),
  fn = function(p, d) {
    -sum(dnorm(d$y, p$mean + p[[1L]][d$group], p$sd[1L], log = TRUE),
         dnorm(p$u, 0, p$sd[2L], log = TRUE))
  }
)
one_way_marginal <- function(p) {
  root <- chol(p[[2L]]^2 * diag(72L) + p[[3L]]^2 * outer(sprays$group, sprays$group, "=="))
  white <- backsolve(root, sprays$y - p[[1L]], transpose = TRUE)
  sum(log(diag(root))) - sum(dnorm(white, log = TRUE))
}

test_that("the methods of a fit are those of the exact marginal likelihood", {
  fit <- fit_of(one_way, lower = list(sd = 0.01))
  exact <- gpuOptim(coef(fit) * 1.1, one_way_marginal, lower = c(-Inf, 0.01, 0.01))
  expect_named(coef(fit), c("mean", "sd[within]", "sd[between]"))
  expect_equal(coef(fit), coef(exact), tolerance = 1e-6)
  expect_equal(logLik(fit), logLik(exact))
  expect_equal(vcov(fit), vcov(exact), tolerance = 1e-4)
  expect_equal(confint(fit, 3L, method = "profile"), confint(exact, 3L, method = "profile"),
               tolerance = 1e-4)
  expect_output(print(summary(fit)), "6 random effects")

  means <- c(tapply(sprays$y, sprays$group, mean), use.names = FALSE)
  precision <- function(p) 12 / p[[2L]]^2 + 1 / p[[3L]]^2
  modes <- function(p) 12 / p[[2L]]^2 * (means - p[[1L]]) / precision(p)
  with_spread <- function(table) transform(table, error = sqrt(error^2 + 1 / precision(coef(fit))))
  effects <- summary(fit)$random
  expect_equal(effects$conditional_error, rep(precision(coef(fit))^-0.5, 6L))
  expect_equal(effects[1:2], with_spread(gpuDelta(exact, modes)), tolerance = 1e-4,
               ignore_attr = TRUE)
  expect_equal(gpuDelta(fit, function(p) p$mean + p$u),
               with_spread(gpuDelta(exact, function(p) p[[1L]] + modes(p))), tolerance = 1e-4)
  expect_equal(gpuDelta(fit, function(p) p$mean)$error, sqrt(vcov(fit)[1L, 1L]))

  loaded <- unserialize(serialize(fit, NULL))
  expect_equal(summary(loaded)$random, effects)
  again <- gpuOptim(loaded, one_way$fn, d = sprays)
  expect_equal(again$history$value[1L], fit$value)
  expect_equal(again$random, fit$random, tolerance = 1e-6)
})

test_that("a saved fit opens, with its errors", {
  fit <- readRDS(test_path("fixtures", "fit-random-format-1.rds"))
  expect_equal(coef(fit), c(mean = 2))
  expect_equal(unlist(summary(fit)$random[1L, ]),
               c(estimate = 1.5, error = sqrt(3 / 4), conditional_error = sqrt(1 / 2)))
})

test_that("REML, maximising, fixed parameters and floats work", {
  squares <- anova(lm(y ~ factor(group), sprays))$`Mean Sq`
  sds <- sqrt(c(within = squares[2L], between = (squares[1L] - squares[2L]) / 12))
  reml <- gpuOptim(one_way$start, function(p) -one_way$fn(p, sprays), random = c("mean", "u"),
                   lower = 0.01, control = list(fnscale = -1))
  expect_equal(reml$par$sd, sds, tolerance = 1e-6)
  expect_equal(summary(reml)$random["mean", 1:2],
               data.frame(mean(sprays$y), sqrt(squares[1L] / 72)),
               tolerance = 1e-6, ignore_attr = TRUE)

  held <- fit_of(one_way, control = list(fixed = "sd"), hessian = TRUE)
  expect_equal(held$value, one_way_marginal(c(mean(sprays$y), 1, 1)))
  expect_equal(summary(held)$coefficients[, 2L], c(sqrt(13 / 72), NA, NA), tolerance = 1e-6,
               ignore_attr = TRUE)

  one_way$start <- lapply(one_way$start, gpuVector, type = "float")
  single <- fit_of(one_way, lower = list(sd = 0.01))
  expect_identical(vapply(c(single$par, single$random), typeof, "", USE.NAMES = FALSE),
                   rep("float", 3L))
  expect_equal(coef(single),
               c(mean(sprays$y), sds[1L], sqrt((squares[1L] * 5 / 6 - squares[2L]) / 12)),
               tolerance = 1e-2, ignore_attr = TRUE)
})

# `code` is in `u` and `a`. The value must be that from the dense Hessian, and the gradient that
# from differences.
expect_laplace <- function(code, nonzeros, size = 12L) {
  code <- substitute(code)
  env <- parent.frame()
  shifts <- sin(seq_len(size))
  joint <- function(p) sum(eval(code, p, env)) + 2 * sum((p$u - shifts)^2) + sum(p$a * p$u^4) / 9
  start <- list(a = 0.3, u = numeric(size))
  fit <- at_start(start, joint)
  dense <- gpuHessian(function(u) joint(list(a = 0.3, u = u)))(fit$random$u)
  objective <- problem_objective(fit_problem(fit, "test"), fit$par, coef(fit))
  label <- deparse1(code)
  expect_lt(max(abs(dense$gradient)), 1e-10, label = label)
  expect_equal(fit$value, dense$value + c(determinant(dense$hessian / (2 * pi))$modulus) / 2,
               label = label)
  expect_equal(fit$gradient$a, difference_quotients(objective$value, 0.3), tolerance = 1e-7,
               label = label)
  expect_equal(fit$sparsity$nonzeros, nonzeros, label = label)
}

test_that("the pattern of the Hessian comes from the steps, and the gradient is exact", {
  design <- kronecker(diag(4L), t(1:3)) / 4
  # Each of these is 0 at the start.
  expect_laplace((u[1:6] * u[7:12])^2, 24)
  expect_laplace((a - 0.3) * u[1L] * u[-1L], 34)
  expect_laplace(exp(a * design %*% u), 36)
  expect_laplace(exp(a * gpuSparse(design) %*% u), 36)
  expect_laplace(exp(a * rowsum(u, rep(c(2, 1, 3), 4L))), 48)
  expect_laplace(exp(matrix(u, 3L) %*% diag(c(a, a, a, a))), 12)
  expect_laplace(cosh(matrix(u, 4L) %*% (a * outer(1:3, 1:3) / 9)), 36)
  expect_laplace(cosh(solve(diag(4L) + a, matrix(u, 4L))), 48)
  expect_laplace(cosh(rbind(u[1:4], u[5:8]) * a - u[c(12, 12)]), 28)
  expect_laplace(a * crossprod(matrix(u, 6L))^2 / 9, 144)
  expect_laplace(a * crossprod(matrix(u, 6L)) / 2, 24)
  expect_laplace(cosh(a * cumsum(u)), 144)
  expect_laplace(a * Mod(fft(u))^2 / seq_len(12L), 144)
  expect_laplace(a * cumprod(1 + u / 9), 144)
  expect_laplace(a * exp(-gpuDistance(matrix(u, 6L))^2) / 9, 144)
  with_device_settings(list(laplace.colours = 3), expect_laplace(exp(a * mean(u)), 144))
})

test_that("branches, kinks at the start and functions that are not convex are followed", {
  expect_laplace(if (u[1L] > 0.1) cosh(a * u[2L] - u[3L]) else 1 + a * u[4L]^2, 14)
  expect_laplace(a * pmax(u, 0)^2, 12)
  y <- c(-30, 0.5, 12)
  heavy <- at_start(list(a = 40, u = numeric(3L)),
                    function(p) sum(log1p((y - p$u)^2) + (p$u / p$a)^2))
  modes <- vapply(y, function(y) {
    uniroot(function(u) (u - y) / (1 + (u - y)^2) + u / 1600, y + c(-1, 1), tol = 1e-12)$root
  }, 0)
  expect_equal(heavy$random$u, modes)
})

test_that("a fit runs fn once, and downloads no vector of effects", {
  model <- mixed_model("grouped")
  calls <- 0L
  fn <- model$fn
  model$fn <- function(p, d) {
    calls <<- calls + 1L
    fn(p, d)
  }
  seen <- list()
  note <- function(state) seen[[length(seen) + 1L]] <<- gpuStats()
  fit_of(model, control = list(maxit = 4, progress = note))
  expect_identical(calls, 1L)
  expect_length(seen, 5L)
  added <- Map(`-`, seen[[5L]], seen[[2L]])
  expect_lt(added$download_bytes / added$downloads, 16)
})

test_that("the sweeps of a dense Hessian are one batch", {
  launches <- function(size) {
    distance <- abs(outer(seq_len(size), seq_len(size), "-"))
    joint <- function(p) sum(p$u * (exp(-p$a * distance) %*% p$u), exp(p$u[size:1]), cumsum(p$u)^2)
    fit <- at_start(list(a = 1, u = numeric(size)), joint)
    objective <- problem_objective(fit_problem(fit, "test"), fit$par, coef(fit))
    objective$gradient(1)
    counted(objective$gradient(1))$launches
  }
  expect_lt(launches(40L), 1.5 * launches(10L))
})

test_that("an interrupt keeps the best point and its modes", {
  condition <- structure(list(), class = c("interrupt", "condition"))
  interrupt <- function(state) if (state$iteration == 2) signalCondition(condition)
  control <- list(progress = interrupt)
  expect_warning(fit <- fit_of(one_way, lower = list(sd = 0.01), control = control), "interrupted")
  expect_identical(fit$convergence, 2L)
  expect_equal(fit$value, one_way_marginal(coef(fit)))
  expect_length(fit$random$u, 6L)
})

test_that("a model that cannot be integrated gets an error that says why", {
  start <- list(a = 1, u = c(0, 0))
  fn <- function(p) sum(p$u^2 + p$a^2)
  expect_error(gpuOptim(c(a = 1), fn, random = "a"), "named list")
  expect_error(gpuOptim(start, fn, random = "v"), "names of blocks of `par`: a, u")
  expect_error(gpuOptim(start, fn, random = c("a", "u")), "outside them")
  expect_error(gpuOptim(start, fn, identity, random = "u"), "`gr` must be NULL")
  expect_error(gpuOptim(start, fn, lower = list(u = 0), random = "u"), "`lower` cannot apply")
  expect_error(at_start(list(a = 1, u = NA_real_), fn), "no NA")
  expect_error(at_start(start, function(p) p$u), "one number")
  expect_error(at_start(start, function(p) 1), "a constant")
  expect_error(at_start(start, function(p) p$a * p$u[1L]^2), "no curvature in random effect 2")
  expect_error(at_start(start, function(p) fn(p) / (p$a - 1)), "not finite")
  expect_error(at_start(start, function(p) sum(exp(p$u))), "no mode")
  expect_error(at_start(start, function(p) -fn(p)), "cannot be integrated out")
  expect_error(at_start(start, function(p) sum(abs(p$u - 0.5)) + fn(p) / 9), "integrated out")
})
