skip_without_device()

test_that("pmin() and pmax() share the slope at a tie", {
  for (extreme in c(pmin, pmax)) {
    expect_identical(gradient_at(c(2, 2), function(x) extreme(x[1], x[2])), c(0.5, 0.5))
    expect_identical(gradient_at(c(2, 2), function(x) sum(extreme(x, c(2, NA), na.rm = TRUE))),
                     c(0.5, 1))
    expect_equal(gradient_at(c(2, 2, 2), function(x) extreme(x[1], x[2], x[3])), rep(1, 3) / 3)
    total <- function(x) sum(extreme(x, c(2, NA), 2L, na.rm = TRUE))
    expect_equal(gradient_at(c(2, 2), total), c(1 / 3, 1 / 2))
  }
  expect_identical(gradient_at(0, function(x) pmax(x, 0) + log1p(exp(-abs(x)))), 0.5)
})

test_that("values and slopes keep their relative accuracy over the whole range of each type", {
  errors <- reference_errors(read_references(test_path("fixtures", "references.csv.xz")))
  expect_gt(nrow(errors), 5000L)
  beyond <- errors[errors$error > reference_limits[errors$type], ]
  expect(nrow(beyond) == 0L, paste(capture.output(print(beyond)), collapse = "\n"))
})

# Each expression in `x` is followed by the points and by its slopes there.
expect_slopes <- function(..., types = c("double", "float")) {
  cases <- eval(substitute(alist(...)))
  for (first in seq(1L, length(cases), 3L)) {
    for (type in types) {
      at <- gpuVector(eval(cases[[first + 1L]], parent.frame()), type = type)
      got <- outcome_of(quote(gradient_at(at, function(x) sum(eval(cases[[first]])))), list(),
                        environment())
      want <- eval(cases[[first + 2L]], parent.frame())
      tolerance <- if (type == "float") 2e-5 else 1e-12
      problem <- value_difference(got$value, want, tolerance, 0, FALSE)
      if (got$warned) problem <- "a warning"
      expect(is.null(problem), paste(deparse1(cases[[first]]), "in", type, "\n", problem))
    }
  }
}

test_that("densities have their one-sided slopes at the edges of their supports", {
  shapes <- c(0.5, 1, 1.5, 2, 3)
  expect_slopes(
    dgamma(x, c(0.5, 1, 1.5, 2, 3), scale = 2), 0 * shapes, c(-Inf, -0.25, Inf, 0.25, 0),
    dweibull(x, c(0.5, 1, 1.5, 2, 3), 2), 0 * shapes, c(-Inf, -0.25, Inf, 0.5, 0),
    dbeta(x, c(0.5, 1, 1.5, 2, 3), 3), 0 * shapes, c(-Inf, -6, Inf, 12, 0),
    dbeta(x, 3, c(0.5, 1, 1.5, 2, 3)), 0 * shapes + 1, c(Inf, 6, -Inf, -12, 0),
    dgamma(x, 1:2, 2, log = TRUE), c(0, 0), c(-2, Inf),
    dweibull(x, 1:2, 2, log = TRUE), c(0, 0), c(-0.5, Inf),
    dbeta(x, c(1, 3, 1), c(3, 1, 1), log = TRUE), c(0, 1, 0), c(-2, 2, 0),
    dgamma(x, 2) + dexp(x, 2) + dlnorm(x), 0, -3,
    dgamma(0, 1:2, x), c(3, 3), c(1, 0),
    dweibull(0, 1:2, x), c(2, 2), c(-0.25, 0),
    dbeta(0, 1:2, x) + dbeta(1, x, 1:2), c(3, 3), c(2, 0),
    dgamma(0, x) + dweibull(0, x) + dbeta(0, x, 2) + dlnorm(0, x, x), 3, 0
  )
})

test_that("densities have their one-sided slopes where a parameter is at its bound", {
  expect_slopes(
    dpois(0:2, x), numeric(3), c(-1, 1, 0),
    dpois(0:1, x, log = TRUE), numeric(2), c(-1, Inf),
    dbinom(0:3, 3, x), numeric(4), c(-3, 3, 0, 0),
    dbinom(0:3, 3, x), rep(1, 4), c(0, 0, -3, 3),
    dbinom(c(0, 0, 1, 0), c(0, 0, 1, 1), x), c(0, 1, 0, 1), c(0, 0, 1, -1),
    dbinom(c(0, 3, 1, 1), 3, x, log = TRUE), c(0, 1, 0, 1), c(-3, 3, Inf, -Inf),
    dnbinom(0:2, 3, x), rep(1, 3), c(3, -3, 0),
    dnbinom(0:2, 3, mu = x), numeric(3), c(-1, 1, 0),
    dnbinom(0:2, x, 0.25), numeric(3), c(log(0.25), 0.75, 0.75^2 / 2),
    dnbinom(0:2, x, mu = 2), numeric(3), c(-Inf, 1, 0.5),
    dnbinom(0:1, x, mu = 0) + dnbinom(0:1, x, 1), c(2, 2), c(0, 0),
    dnbinom(3, Inf, mu = x, log = TRUE), 2, 0.5,
    dexp(2, x), 0, 1,
    dgamma(2, x), 0, exp(-2) / 2,
    dbeta(0.25, x, 3) + dbeta(0.75, 3, x), 0, 2 * 0.75^2 / 0.25,
    dt(x, Inf, log = TRUE), c(0, 3), c(0, -3),
    dt(2, x, log = TRUE) + dnbinom(2, x, mu = 1), Inf, 0,
    qnorm(x) + qlogis(x), 0, Inf,
    qnorm(x) + qlogis(x), 1, Inf,
    qnorm(x, log.p = TRUE) + qlogis(x, log.p = TRUE), -Inf, 1,
    qnorm(x, log.p = TRUE) + qlogis(x, log.p = TRUE), 0, Inf
  )
})

test_that("outside its support and at infinity a density is flat, with no warning", {
  beyond <- c(-Inf, -1, Inf)
  expect_slopes(
    dgamma(x, 2.5) + dbeta(x, 2, 0.5) + dweibull(x, 0.5) + dlnorm(x) + dexp(x), beyond, numeric(3),
    dgamma(c(-1, Inf), x, x) + dbeta(c(-1, 2), x, x) + dexp(c(-1, Inf), x), c(2, 2), numeric(2),
    dweibull(c(-1, Inf), x, x) + dlnorm(c(-1, Inf), x, x), c(2, 2), numeric(2),
    dgamma(-1, x, x, log = TRUE) + dbeta(2, x, x, log = TRUE) + dweibull(-1, x, x, TRUE), 2, 0,
    dpois(-1, x) + dbinom(4, 3, x) + dnbinom(-1, x, x) + dnbinom(-1, x, mu = x), 0.5, 0,
    dnorm(x) + dt(x, 2) + dcauchy(x) + dlogis(x) + pnorm(x) + plogis(x), c(-Inf, Inf), numeric(2),
    dnorm(Inf, x, x) + dt(Inf, x) + dcauchy(Inf, x, x) + dlogis(Inf, x, x), 2, 0,
    pnorm(Inf, x, x, log.p = TRUE) + plogis(-Inf, x, x, FALSE, TRUE), 2, 0,
    tanh(x) + atan(x) + abs(asinh(x)) + atan2(1, x), c(-Inf, Inf), numeric(2)
  )
})

# The sweep forgives what a change in the last bit of an argument would do. These are exact.
test_that("slopes do not cancel at the centre of a narrow density", {
  n <- 2^40
  expect_slopes(
    dgamma(2^40, x, log = TRUE), n, 0.5 / n,
    dbeta(0.5, x, 2^40, log = TRUE), n, 0.25 / n,
    dpois(2^22 + 1, x, log = TRUE), 2^22, 2^-22,
    dbinom(3 * 2^20 + 1, 2^22, x, log = TRUE), 0.75, 16 / 3,
    dnbinom(3, x, mu = 5, log = TRUE), 2^50, -2^-101,
    dnbinom(1, x, mu = 2^-30, log = TRUE), 2^10, 2^-50 * (1 - 2^-31),
    dt(2, x, log = TRUE), 2^50, -1.75 * 2^-100
  )
})

test_that("a density has its slope where it underflows itself", {
  expect_slopes(
    types = "double",
    dgamma(x, c(2, 3)), c(1e-320, 1e-200), c(1, 1e-200),
    dpois(1:2, x), c(1e-320, 1e-200), c(1, 1e-200),
    dbinom(2, 3, x), 1e-200, 6e-200
  )
})

test_that("the slope of a quotient or a logarithm may leave the range on its way", {
  expect_slopes(
    types = "double",
    log(1 / (1 + exp(-x))), -400, 1,
    x * log(x), 1e-320, log(1e-320) + 1,
    dgamma(c(1, 1e-200), 2, rate = x, log = TRUE), c(1e-200, 1e200), c(2e200, 1e-200)
  )
  expect_slopes(types = "float", log(1 / (1 + exp(-x))), -60, 1)
})

test_that("densities are right where the sum of their parameters overflows", {
  expect_equal(as.vector(dbeta(gpuVector(0.5), 1e308, 1e308, log = TRUE)),
               log(2) + (log(1e308) - log(pi)) / 2)
  expect_equal(as.vector(dnbinom(gpuVector(c(0, 40)), 1e308, mu = 1e308, log = TRUE)),
               rep(-1e308 * log(2), 2))
  expect_equal(as.vector(dnbinom(gpuVector(1e20), 1e-300, mu = 1e-300, log = TRUE)), -1e20 * log(2))
})

test_that("the parts of derivatives can be differentiated in turn", {
  at <- c(0.31, 0.72, 1.3)
  parts <- alist(
    chain(a, b), chain_over(a, b, c), ldexp(a, 3),
    fma(a, b, c), over_squares(a, b), log_of_ratio(a, b),
    logistic_slope(a, b, 0), logistic_slope(a, b, 1), ratio_less(a, b, c),
    ratio_times_exp(a, b, c), times_dnorm(a, b, c), normal_hazard(a, b),
    gamma_score(a, b, c), beta_score(a, b, c, 0), beta_score(a, b, c, 1),
    size_score(3, a, b), df_score(a, b)
  )
  for (part in parts) {
    code <- as.call(c(elementwise, deparse(part[[1L]]), as.list(part[-1L])))
    fn <- function(x) sum(eval(code, list(a = gpuVector(x[1]), b = x[2], c = x[3])))
    expect_equal(gradient_at(at, fn), difference_quotients(fn, at), tolerance = 1e-8,
                 label = deparse(part))
  }
})

test_that("a remainder that rounds to the divisor is not lost", {
  expect_all_as_base(V(c(1, -1, 3)) %% c(-1e297, 1e20, 1e20), VF(c(1, -1)) %% c(-2^100, 2^40),
                     V(-1) %% 1e16, VF(-2^-40) %% 1)
})
