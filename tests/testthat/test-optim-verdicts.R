# Code 0 means a minimum, whatever the units.

source(system.file("benchmarks", "nist-problems.R", package = "clmatrix"), local = TRUE)

# With the gradient and with differences, by both methods.
for_each_fit <- function(problem, check, ..., gradients = list(problem$gr, NULL)) {
  for (gr in gradients) {
    for (method in c("BFGS", "L-BFGS")) {
      check(gpuOptim(problem$start, problem$fn, gr, method = method, ...))
    }
  }
}

expect_par <- function(problem, par, tolerance = 1e-6, ...) {
  for_each_fit(problem, ..., check = function(fit) {
    expect_identical(fit$convergence, 0L)
    expect_lt(max(abs(fit$par - par) / ifelse(par == 0, 1, abs(par))), tolerance)
  })
}

expect_value <- function(problem, value, tolerance = 1e-9, or_says_so = FALSE, ...) {
  for_each_fit(problem, ..., check = function(fit) {
    if (or_says_so && fit$convergence != 0L) {
      return(expect_identical(fit$convergence, 52L))
    }
    expect_identical(fit$convergence, 0L)
    expect_lt(abs(fit$value - value), tolerance * if (value == 0) 1 else abs(value))
  })
}

# `code` is in terms of a, b, c and so on; a vector is summed.
from_code <- function(code, start, data = parent.frame()) {
  labels <- letters[seq_along(start)]
  code <- substitute(code)
  force(data)
  at <- function(code, x) sum(eval(code, as.list(stats::setNames(x, labels)), data))
  slopes <- lapply(labels, stats::D, expr = code)
  list(start = start, fn = function(x) at(code, x), gr = function(x) vapply(slopes, at, 0, x))
}

in_units <- function(problem, factor = 1, units = 1, offset = 0) {
  list(start = problem$start * units, fn = function(x) factor * problem$fn(x / units) + offset,
       gr = function(x) factor * problem$gr(x / units) / units)
}

in_float <- function(problem) {
  list(start = problem$start, fn = function(x) to_float(problem$fn(to_float(x))),
       gr = function(x) to_float(problem$gr(to_float(x))))
}

test_that("a sample of NIST's problems has no false verdict, and as many minima as nlminb's", {
  set.seed(1)
  runs <- nist_runs(1)
  runs <- runs[sample(nrow(runs), 16), ]
  outcomes <- do.call(rbind, lapply(split(runs, seq_len(nrow(runs))), nist_outcome))
  expect_identical(runs$name[outcomes$is_false], character())
  expect_gte(sum(outcomes$certified[runs$type == "double"]), sum(outcomes$nlminb, na.rm = TRUE))
  expect_gte(mean(outcomes$code == 0L), 0.75)
})

test_that("a curved valley that floats cannot follow by differences is not taken for a minimum", {
  problem <- nist_problem("MGH10", 1, "float")
  fit <- gpuOptim(problem$start, problem$fn, control = list(type = "float"))
  expect_true(fit$convergence != 0L || nist_judgement("MGH10", fit$par, "float")$certified)
})

test_that("the units of the value and of the parameters do not matter", {
  for (factor in c(1e-30, 1e-7, 1e9, 1e50)) expect_par(in_units(banana, factor), c(1, 1))
  for (units in list(1e-9, 1e9, c(1e-8, 1e8))) {
    expect_par(in_units(banana, units = units), c(1, 1) * units)
    expect_par(in_units(extended_rosenbrock(c(0, 0)), units = units), c(1, 1) * units)
  }
})

test_that("a location far from 0 and a rate near it are found", {
  set.seed(1)
  times <- 1.7e9 + rnorm(50, sd = 30)
  expect_par(from_code(log(b) + (times - a)^2 / (2 * b^2), c(1.7e9, 10)),
             c(mean(times), sd(times) * sqrt(49 / 50)), lower = c(-Inf, 1e-6))
  waits <- rexp(50, 1e-6)
  expect_par(from_code(a * waits - log(a), 1), 1 / mean(waits), lower = 0)
})

test_that("a constant does not hide the minimum from exact slopes", {
  for (offset in c(-1e8, 1e8, 1e12, 1e18)) {
    expect_par(in_units(banana, offset = offset), c(1, 1), 1e-5, gradients = list(banana$gr))
  }
  expect_par(in_units(banana, offset = 1e8), c(1, 1), 1e-3)
})

test_that("exponential fits with huge gradients are solved", {
  year <- seq(1790, 1970, 10)
  people <- c(uspop)
  expect_value(from_code((people - a * exp(b * year))^2, c(1e-10, 0.02)), 1087.41, 1e-5)
  x <- 0:10
  y <- exp(1 + 1.5 * x)
  for (start in list(c(0, 0), c(5, 5))) {
    expect_par(from_code((y - exp(a + b * x))^2, start), c(1, 1.5))
  }
  expect_value(nist_problem("BoxBOD", 2), 1168.0088766)
})

test_that("a search that lowered the value is progress", {
  set.seed(1)
  solved <- replicate(40, {
    x <- seq(0, runif(1, 5, 100), length.out = 30)
    truth <- c(10^runif(1, -1, 3), runif(1, 1, 8) / max(x))
    y <- truth[1] * exp(truth[2] * x) * (1 + rnorm(30) / 50)
    problem <- from_code((y - a * exp(b * x))^2, c(1, runif(1, 0, 0.2)))
    least <- problem$fn(by_nlminb(truth, problem$fn, problem$gr, scale = 1 / truth))
    fit <- gpuOptim(problem$start, problem$fn, problem$gr)
    fit$convergence == 0L && fit$value <= least * (1 + 1e-8)
  })
  expect_identical(sum(solved), 40L)
})

test_that("saddles, maxima and shelves are left", {
  expect_value(from_code(a^2 - b^2 + b^4, c(1, 0)), -1 / 4)
  expect_value(from_code(5 + a^2 - b^2 + b^4, c(0, 0)), 19 / 4)
  expect_value(from_code(cos(a), 0), -1)
  expect_value(from_code(a^3 - 3 * a * b^2 + (a^2 + b^2)^2, c(0, 0)), -27 / 256)
  expect_value(from_code(1 + a^2 - b^4 + b^6, c(1, 0)), 23 / 27)
  expect_value(from_code((1 / (1 + exp(-a)) - 0.3)^2 + 1, 50), 1)
  expect_value(from_code((1 - a * b)^2 + (a - b)^2 / 10, c(0, 0)), 0)
  expect_value(from_code(a^3 + a^4, 0), -27 / 256)
  expect_value(from_code((1 - a * b * c)^2, c(0, 0, 0)), 0)
  # Two components that start alike stay alike under any gradient step.
  y <- c(-2.2, -2, -1.8, 1.8, 2, 2.2)
  mixture <- from_code(-log(exp(-(y - a)^2 / 2) + exp(-(y - b)^2 / 2)), c(1, 1))
  expect_value(mixture, nlminb(c(-2, 2), mixture$fn, mixture$gr)$objective)
  expect_value(nist_problem("BoxBOD", 1), 1168.0088766)
  expect_value(modifyList(nist_problem("BoxBOD"), list(start = c(100, 80))), 1168.0088766)
})

test_that("minima of 0, at 0 and without curvature are reached", {
  expect_par(from_code(a^2 + 10 * b^2, c(3, 1)), c(0, 0), 1e-12)
  expect_par(from_code(a^4 + b^6, c(3, 1)), c(0, 0), 1e-6)
  expect_par(from_code((a - 1)^4 + (b - 2)^2, c(3, 1)), c(1, 2), 1e-6)
  expect_par(from_code((a - 1)^4, 1e8), 1)
  expect_par(from_code(cosh(a) + cosh(b - a) - 2, c(3, 1)), c(0, 0), 1e-6)
  expect_par(from_code(1e12 * (a - 1e9)^2 + (b - 1e-3)^2, c(1, 1)), c(1e9, 1e-3))
  expect_par(from_code(a^2 + (b - 1)^2, c(0, 1)), c(0, 1))
  expect_value(list(start = c(3, 3), fn = function(x) sum(pmax(x - 1, 0)^2),
                    gr = function(x) 2 * pmax(x - 1, 0)), 0, 1e-20)
})

test_that("redundant and idle parameters do not prevent a verdict", {
  x <- cars$speed
  y <- cars$dist
  least <- deviance(lm(y ~ x))
  expect_value(from_code((y - a - b - c * x)^2, c(0, 0, 0)), least)
  expect_value(from_code((y - a - b * c * x)^2, c(0, 1, 2)), least)
  expect_value(from_code((a * b - 6)^2, c(1, 2)), 0, 1e-20)
  expect_par(from_code((a - 2)^2 + 1, c(0, 7)), c(2, 7))
  expect_par(list(start = 1:2, fn = function(x) 3, gr = function(x) c(0, 0)), 1:2)
  # The second group has no events, so its coefficient has no finite best value.
  events <- c(3, 5, 0, 0)
  group <- c(0, 0, 1, 1)
  expect_value(from_code(exp(a + b * group) - events * (a + b * group), c(0, 0)), 8 - 8 * log(4))
})

test_that("a kink is not taken for a minimum, or for noise", {
  ridge <- function(start, offset) {
    list(start = start, fn = function(x) 100 * abs(x[1] - x[2]) + (sum(x) - 4)^2 - 16 + offset,
         gr = function(x) 100 * sign(x[1] - x[2]) * c(1, -1) + 2 * (sum(x) - 4))
  }
  for (start in list(c(0, 0), c(30, 10))) {
    for (offset in c(0, 1e3)) expect_value(ridge(start, offset), offset - 16, 1e-7, TRUE)
  }
  hinge <- list(start = c(0, 0), fn = function(b) 100 * max(b[1], 0) - b[1] + (b[2] - 1)^2,
                gr = function(b) c(100 * (b[1] >= 0) - 1, 2 * (b[2] - 1)))
  expect_value(hinge, 0, 1e-7, TRUE)
  set.seed(1)
  for (size in c(6, 70)) {
    target <- rnorm(size, sd = 2)
    lasso <- list(start = rep(1, size), fn = function(b) sum((b - target)^2 / 2 + abs(b)),
                  gr = function(b) b - target + sign(b))
    expect_value(lasso, lasso$fn(sign(target) * pmax(abs(target) - 1, 0)), 1e-7, TRUE,
                 gradients = list(lasso$gr))
  }
})

test_that("scales are found beside bounds", {
  entropy <- list(start = c(0.9, 0.9), fn = function(x) sum(x * log(x) + c(3, 8) * x),
                  gr = function(x) log(x) + c(4, 9))
  expect_par(entropy, exp(-c(4, 9)), 1e-4, lower = 0, upper = 1)
  for (units in c(1e-8, 1, 1e8)) {
    expect_par(in_units(banana, units = units), c(0.5, 0.25) * units, upper = c(0.5, 9) * units)
    expect_par(in_units(banana, units = units), c(1, 1) * units, upper = (1 + 1e-9) * units)
  }
  # A standard deviation of 0 is a saddle on the bound.
  expect_par(from_code((a^2 - 4)^2 + (b - 1)^2, c(0, 0)), c(2, 1), lower = 0)
  expect_par(from_code(a + 2 * b, c(1, 1)), c(-1, 0), lower = c(-1, 0))
})

test_that("a gradient that is singular on a bound is taken just inside it", {
  skip_without_device()
  set.seed(1)
  y <- c(rnorm(70), rnorm(30, 3))
  mixture <- function(p) {
    -sum(log(exp(log(p[1]) + dnorm(y, p[2], log = TRUE)) +
               exp(log1p(-p[1]) + dnorm(y, log = TRUE))))
  }
  expect_minimum <- function(fn, start, lower, upper = Inf, ...) {
    best <- nlminb(start, fn, lower = lower, upper = upper)$par
    for (type in c("double", "float")) {
      fit <- gpuOptim(gpuVector(start, type = type), fn, lower = lower, upper = upper, ...)
      expect_identical(fit$convergence, 0L)
      expect_equal(fit$par[], best, tolerance = 1e-3)
    }
  }
  for (start in list(c(0, 3), c(1, 3), c(0, 1))) expect_minimum(mixture, start, c(0, -Inf), c(1, 9))
  expect_minimum(mixture, c(0, 3), c(0, -Inf), c(1, 9), control = list(gradtol = 1e-3))
  expect_minimum(function(v) sum((v - (sqrt(v) * 1:2)^2 + 3)^2) + v, 0, 0)
  expect_minimum(function(v) exp(log(v) + 1) - v, 0, 0)
  expect_minimum(function(v) 4 * cos(sqrt(v)) + v, 0, 0)
  expect_minimum(function(v) v / 2 - exp(dpois(1, v, log = TRUE)), 0, 0)
  expect_equal(gpuOptim(gpuVector(1), function(v) exp(log(v) + 1) + v, lower = 0)$gradient[],
               exp(1) + 1)
})

test_that("a likelihood that grows without end beside a bound has no minimum", {
  misfit <- function(p) -dnorm(1, p[1], abs(p[2]), log = TRUE)
  for (lower in list(c(-Inf, 0), -Inf)) {
    expect_identical(gpuOptim(c(0, 1), misfit, lower = lower)$convergence, 52L)
  }
})

test_that("a gradient may rely on the work of the value before it", {
  latest <- NULL
  fit <- gpuOptim(banana$start, function(x) banana$fn(latest <<- x) + 1,
                  function(x) banana$gr(latest))
  expect_identical(fit$convergence, 0L)
  expect_equal(fit$par, c(1, 1), tolerance = 1e-6)
})

test_that("probes that leave the domain cost neither an error nor a warning", {
  edgy <- function(x) if (x[2] < 0.4) stop("outside") else (x[1] - 2)^2 + 0 * sqrt(0.51 - x[2])
  expect_silent(fit <- gpuOptim(c(1, 0.5), edgy))
  expect_equal(fit$par, c(2, 0.5))
})

test_that("a function that computes in float is solved, whether or not that is declared", {
  x <- cars$speed * 30
  y <- cars$dist
  problem <- in_float(from_code((y - a * exp(b * x))^2, c(1, 1e-4)))
  least <- deviance(nls(y ~ a * exp(b * x), start = list(a = 9, b = 0.003)))
  for (type in c("float", "double")) expect_value(problem, least, 1e-5, control = list(type = type))
})

test_that("thousands of parameters get a verdict for a few dozen gradients", {
  set.seed(1)
  size <- 2000
  units <- 10^runif(size, -4, 4)
  centre <- rnorm(size)
  problems <- list(
    scaled = in_units(bowl(size), 1e-9, units),
    one_far_off = in_units(bowl(size, spread = 0), units = replace(rep(1, size), 7, 1e9)),
    saddle = list(start = c(0, rep(2, size - 1)), fn = function(x) sum(x[-1]^2) + cos(x[1]) + 2,
                  gr = function(x) c(-sin(x[1]), 2 * x[-1])),
    float = in_float(bowl(size))
  )
  least <- c(1e-9 * bowl(size)$fn(bowl(size)$centre), size, 1, bowl(size)$fn(bowl(size)$centre))
  for (i in seq_along(problems)) {
    fit <- solved(problems[[i]], method = "L-BFGS")
    expect_identical(fit$convergence, 0L, label = names(problems)[i])
    expect_equal(fit$value / least[i], 1, tolerance = if (i == 4L) 1e-6 else 1e-11)
    expect_lt(fit$counts[["gradient"]], size / 2)
  }
  fit <- solved(bowl(size), method = "L-BFGS", lower = -0.5, upper = 0.5)
  expect_identical(fit$convergence, 0L)
  expect_equal(fit$par, pmin(pmax(bowl(size)$centre, -0.5), 0.5), tolerance = 1e-6)
})

test_that("verdicts hold on a device, with automatic gradients", {
  skip_without_device()
  expect_reached <- function(fit, value, tolerance) {
    expect_identical(fit$convergence, 0L)
    expect_equal(fit$value, value, tolerance = tolerance)
  }
  growth <- function(x, y) function(b) sum((y - b[1] * exp(b[2] * x))^2)
  expect_reached(gpuOptim(gpuVector(c(1e-10, 0.02)), growth(seq(1790, 1970, 10), c(uspop))),
                 1087.41, 1e-5)
  start <- gpuVector(c(1, 1e-4), type = "float")
  expect_reached(gpuOptim(start, growth(cars$speed * 30, cars$dist)),
                 deviance(nls(dist ~ a * exp(b * speed), cars, list(a = 9, b = 0.1))), 1e-5)
  hinge <- gpuOptim(gpuVector(c(0, 0)), function(b) 100 * pmax(b[1], 0) - b[1] + (b[2] - 1)^2)
  expect_true(hinge$convergence == 52L || hinge$value < 1e-7)
  y <- gpuVector(c(rep(1, 19), 0))
  softplus <- function(b) sum(pmax(b, 0) + log1p(exp(-abs(b))) - y * b)
  expect_equal(gpuOptim(gpuVector(0), softplus)$par[], log(19), tolerance = 1e-6)
})

test_that("names on the bounds are honoured", {
  fit_with <- function(...) gpuOptim(c(a = 1, b = 1, c = 1), function(p) sum((p + 5)^2), ...)$par
  expect_equal(fit_with(lower = c(b = 2, c = -1, a = -Inf)), c(a = -5, b = 2, c = -1))
  expect_equal(fit_with(lower = c(b = 0), upper = list(c = -7)), c(a = -5, b = 0, c = -7))
  expect_equal(fit_with(lower = c(a = 0, -1, -2)), c(a = 0, b = -1, c = -2))
  expect_equal(fit_with(lower = quantile(0:4, 0.25)), c(a = 1, b = 1, c = 1))
  expect_error(fit_with(lower = c(b = 0, d = 1)), '`lower`.*"d"', class = "clmatrix_argument_error")
  expect_error(fit_with(upper = c(b = 0, b = 1)), '`upper`.*"b"', class = "clmatrix_argument_error")
  expect_error(fit_with(lower = list(d = 0)), '`lower`.*"d"', class = "clmatrix_argument_error")
  labelled <- list(a = 1, b = quantile(0:4, 0.5))
  expect_equal(gpuOptim(labelled, function(p) sum((p + 5)^2), lower = list(b = 0))$par,
               c(a = -5, b = 0))
  for (fixed in list(c(b = TRUE, a = FALSE), c(b = TRUE), list(b = TRUE), c(b = 2))) {
    fit <- gpuOptim(labelled, function(p) sum((p + 5)^2), control = list(fixed = fixed))
    expect_equal(fit$par, c(a = -5, b = 2))
  }
  repeated <- gpuOptim(c(u = 1, u = 1, s = 1), function(p) sum((p + 5)^2), lower = c(u = 0))
  expect_equal(repeated$par, c(u = 0, u = 0, s = -5))
})
