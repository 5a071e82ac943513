skip_without_device()

grid <- as_float_values(c(-Inf, -1e5, -40, -12, -8, -3, -0.7, 0, 0.01, 1, 2.5, 9, 37, Inf, NA, NaN))
flag_pairs <- expand.grid(lower = c(TRUE, FALSE), as_log = c(TRUE, FALSE))
# Below these, floats have too few digits or none.
float_floor <- 1e-30

test_that("densities and distribution functions agree far into the tails", {
  for (row in seq_len(nrow(flag_pairs))) {
    lower <- flag_pairs$lower[row]
    as_log <- flag_pairs$as_log[row]
    expect_all_as_base(
      scale = 1e-300,
      dnorm(V(grid), log = as_log), pnorm(V(grid), lower.tail = lower, log.p = as_log),
      plogis(V(grid), 1, 2, lower, as_log), pnorm(1, V(grid), 2, lower, as_log)
    )
    expect_all_as_base(
      scale = float_floor,
      dnorm(VF(grid), log = as_log), pnorm(VF(grid), 0, 1, lower, as_log),
      plogis(VF(grid), 0, 1, lower, as_log)
    )
  }
})

test_that("quantile functions agree far into the tails", {
  p <- c(-0.5, 0, 1e-300, 1e-30, 1e-12, 1e-5, 0.02, 0.07, 0.3, 0.5, 0.8, 0.99, 1 - 2^-20, 1, 1.5,
         NA, NaN)
  log_p <- c(-Inf, -700, -50, -3, -0.9, -0.01, -1e-20, 0, 1)
  for (lower in c(TRUE, FALSE)) {
    expect_all_as_base(
      qnorm(V(p), 0, 2, lower), qlogis(V(p), 0, 2, lower), qnorm(V(log_p), 0, 1, lower, TRUE),
      qlogis(V(log_p), 0, 1, lower, TRUE), qnorm(VF(as_float_values(p)), 0, 1, lower),
      qlogis(VF(as_float_values(p)), 0, 1, lower)
    )
  }
  # Further out, R before 4.3 is itself inexact, so the inverse is the oracle.
  far <- -10^(3:12)
  expect_equal(stats::pnorm(as.vector(qnorm(gpuVector(far), log.p = TRUE)), log.p = TRUE) / far,
               rep(1, length(far)), tolerance = 1e-12)
})

test_that("impossible parameters give what stats gives", {
  cases <- expand.grid(x = c(-Inf, 0, 0.5, 1, Inf), centre = c(-Inf, 0, 0.5),
                       spread = c(-1, 0, 2, Inf))
  for (name in alist(dnorm, pnorm, qnorm, plogis, qlogis)) {
    expect_as_base(code = bquote(.(name)(V(cases$x), cases$centre, cases$spread)))
  }
})

test_that("discrete densities agree for small and huge counts", {
  poisson <- expand.grid(x = c(-1, 0, 1, 2, 12, 13, 40, 1e3, 1e6, Inf, NA),
                         mean = c(-1, 0, 2^-20, 0.5, 11, 1010, 1e6 + 500, Inf))
  binomial <- expand.grid(x = c(-1, 0, 1, 4, 30, 5e5, NA), size = c(-1, 0, 1, 4, 2.5, 100, 1e6),
                          p = c(-1, 0, 2^-12, 0.25, 0.5, 1))
  expect_all_as_base(
    tolerance = 1e-10, scale = 1e-300,
    dpois(V(poisson$x), poisson$mean), dpois(poisson$x, V(poisson$mean), log = TRUE),
    dbinom(V(binomial$x), binomial$size, binomial$p),
    dbinom(binomial$x, binomial$size, V(binomial$p), TRUE),
    dpois(V(c(1, 1.5)), 2), dbinom(V(c(1, 1.5)), 3, 0.5), dpois(V(0:3), 2L)
  )
  expect_all_as_base(dpois(VF(poisson$x), poisson$mean, TRUE),
                     dbinom(VF(binomial$x), binomial$size, binomial$p, TRUE))
})

test_that("attributes come from the longest argument, and ordinary calls are untouched", {
  expect_all_as_base(dnorm(M(titled)), dnorm(1:2, M(titled)), pnorm(V(named), 1:2),
                     plogis(V(numeric())),
                     dnorm(V(named), numeric()), dnorm(1:3, sd = 2),
                     pnorm(q = 1, lower.tail = FALSE))
})

test_that("the other densities agree inside, at the ends of and outside their supports", {
  points <- c(-Inf, -2, 0, 2^-40, 0.125, 0.5, 1, 3, 40, 1e3, 2^60, Inf, NA, NaN)
  shapes <- c(-1, 0, 2^-10, 0.5, 1, 2.5, 30, 1e3)
  two <- expand.grid(x = points, a = c(shapes, 2^30, Inf))
  three <- expand.grid(x = points, a = c(shapes, Inf), b = c(shapes, Inf))
  finite <- expand.grid(x = points[-11L], a = shapes[-8L], b = shapes)
  counts <- expand.grid(x = c(-1, 0, 1, 2.5, 7, 1e3, Inf, NA), size = c(shapes, 2^20),
                        p = c(-1, 0, 2^-20, 0.25, 1, 900))
  # Elsewhere stats itself overflows, or divides 0 by 0.
  counts <- subset(counts, size != 0 | p != 0)
  weibull <- subset(finite, !is.finite(x) | pmin(x, a, b) <= 0 | a * abs(log(abs(x / b))) < 80)
  for (as_log in c(TRUE, FALSE)) {
    cases <- alist(
      dt(X(two$x), two$a, log = as_log), dexp(X(two$x), two$a, as_log),
      dgamma(X(three$x), three$a, scale = three$b, log = as_log),
      dgamma(finite$x, finite$a, X(finite$b), log = as_log),
      dbeta(X(three$x), three$a, three$b, log = as_log),
      dlnorm(X(three$x), three$a, three$b, as_log), dlogis(X(three$x), three$a, three$b, as_log),
      dcauchy(X(three$x), three$a, three$b, as_log),
      dweibull(X(weibull$x), weibull$a, weibull$b, as_log),
      dnbinom(X(counts$x), counts$size, counts$p, log = as_log),
      dnbinom(counts$x, counts$size, mu = X(counts$p), log = as_log)
    )
    for (code in cases) {
      made_by <- function(maker) do.call(substitute, list(code, list(X = maker)))
      expect_as_base(code = made_by(quote(V)), tolerance = 1e-9, scale = if (as_log) 1 else 1e-280)
      if (as_log) expect_as_base(code = made_by(quote(VF)), tolerance = 1e-4, scale = 1)
    }
  }
})

test_that("arguments that exclude each other, or have no form for the device, are refused", {
  x <- gpuVector(c(0.5, 1))
  expect_identical(dbeta(1:9 / 10, 2.5, 3), stats::dbeta(1:9 / 10, 2.5, 3))
  expect_error(dnbinom(x, 2), "one of", class = "clmatrix_argument_error")
  expect_error(dnbinom(x, 2, 0.5, mu = 1), "one of", class = "clmatrix_argument_error")
  expect_error(dgamma(x, 2, rate = 2, scale = 2), "not both", class = "clmatrix_argument_error")
  expect_fallbacks_as_base(dt(V(0.3), 2, ncp = 1), dbeta(V(0.3), 2, 2, 1))
  expect_all_as_base(dnbinom(1:3, 2, mu = 3), dnbinom(1:3, 2, 0.5), dgamma(1:3, 2, scale = 3),
                     dgamma(1:3, 2, 3), dt(1:3, 4), dt(1:3, 4, 1), dbeta(0.2, 2, 3, ncp = 1),
                     dgamma(M(titled), 2), dexp(V(named)), dt(1, V(1:3)))
})
