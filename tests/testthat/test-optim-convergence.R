test_that("the default solves the extended Rosenbrock function from both starts", {
  skip_without_device()
  set.seed(1)
  for (start in list(numeric(6144), runif(6144, -1, 1))) {
    problem <- extended_rosenbrock(start)
    fit <- solved(problem, control = list(gradtol = 1e-10))
    expect_lt(max(abs(problem$gr(fit$par))), 1e-10)
    expect_lt(fit$counts[["function"]], 300)
  }
})

test_that("the default solves badly scaled logistic regressions", {
  set.seed(1)
  for (correlated in c("neighbours", "all")) {
    problem <- scaled_logistic(1000, correlated = correlated)
    fit <- solved(problem, control = list(gradtol = 1e-5))
    expect_lt(max(abs(problem$gr(fit$par))), 1e-5)
    expect_lt(fit$counts[["function"]], 600)
  }
})

test_that("scales are learnt on the device too", {
  skip_without_device()
  weights <- 10^seq(0, 6, length.out = 200)
  problem <- list(start = rep(1, 200), fn = function(x) sum(weights * x^2) / 2,
                  gr = function(x) weights * x)
  for (method in c("BFGS", "L-BFGS")) {
    fit <- solved(through_host(problem), method = method)
    expect_identical(fit$convergence, 0L)
    expect_lt(fit$iterations, 40)
  }
})

test_that("the More-Garbow-Hillstrom problems reach their minima, sooner than with optim", {
  source(system.file("benchmarks", "mgh-problems.R", package = "clmatrix"), local = TRUE)
  ratios <- vapply(names(mgh_problems), function(name) {
    problem <- mgh_problems[[name]]
    fit <- solved(problem)
    expect_true(reaches_minimum(problem, fit$value), label = name)
    expect_identical(fit$convergence, 0L, label = name)
    peer <- optim(problem$start, problem$fn, problem$gr, method = "BFGS",
                  control = list(maxit = 1e4))
    fit$counts[[1L]] / peer$counts[[1L]]
  }, 0)
  expect_gte(length(ratios), 25L)
  expect_lt(mean(log(ratios)), 0)
})

test_that("every step meets the strong Wolfe conditions", {
  fit <- with_points(banana, control = list(maxit = 25))
  iterates <- fit$points[, fit$history$evaluations]
  for (k in 1:25) {
    step <- iterates[, k + 1] - iterates[, k]
    slope <- sum(banana$gr(iterates[, k]) * step)
    expect_lte(banana$fn(iterates[, k + 1]), banana$fn(iterates[, k]) + 1e-4 * slope)
    expect_lte(abs(sum(banana$gr(iterates[, k + 1]) * step)), -0.9 * slope)
  }
})

test_that("slopes lead on where values differ only by rounding", {
  control <- list(gradtol = 1e-11)
  for (fn in list(function(x) banana$fn(x) + 1e8, function(x) (banana$fn(x) + 1e4) - 1e4)) {
    fit <- gpuOptim(banana$start, fn, banana$gr, control = control)
    expect_identical(fit$convergence, 0L)
    expect_equal(fit$par, c(1, 1), tolerance = 1e-10)
  }
})

test_that("a start that is not finite is an error, and such a trial shortens the step", {
  expect_error(gpuOptim(1, function(x) NaN), "value at the start",
               class = "clmatrix_argument_error")
  expect_error(gpuOptim(1, abs, function(x) Inf), "gradient at the start")
  for (outside in list(NaN, NA, Inf, -Inf)) {
    fit <- gpuOptim(0.01, function(x) if (x > 0) x - log(x) / 1000 else outside,
                    function(x) 1 - 1 / (1000 * x))
    expect_equal(fit$par, 0.001, tolerance = 1e-5)
  }
  fit <- gpuOptim(0.4, function(x) x^2, function(x) if (x < -0.1) NaN else 2 * x, lower = -0.2)
  expect_equal(fit$par, 0, tolerance = 1e-6)
})

test_that("a failed search says so and gives the best point", {
  uphill <- with_points(list(start = c(1, 2), fn = function(x) sum(x^2), gr = function(x) -c(1, 2)))
  expect_identical(uphill$convergence, 52L)
  expect_match(uphill$message, "gradient may be wrong")
  expect_lte(uphill$value, 5)
  forgetful <- list(function(x) 2 * (x - 1), function(x) c(4 * x[1] - 2, 0))
  for (gr in forgetful) {
    fit <- gpuOptim(c(4, 9), function(x) sum((x - 1)^2 + x^2), gr)
    expect_true(fit$convergence == 52L || fit$value < 1 + 1e-8)
  }

  kink <- with_points(list(start = c(3, -2), fn = function(x) sum(abs(x - pi)),
                           gr = function(x) ifelse(x < pi, -1, 1)))
  expect_identical(kink$convergence, 52L)
  expect_equal(kink$value, min(colSums(abs(kink$points - pi))))

  expect_match(gpuOptim(1, function(x) -x, function(x) -1)$message, "no minimum")
})

test_that("a gradtol that is given must be met, and coarse differences do not move the answer", {
  steep <- list(start = 1, fn = function(x) 1e14 * (x^2 - 2)^2,
                gr = function(x) 4e14 * x * (x^2 - 2))
  fit <- solved(steep)
  expect_identical(fit$convergence, 0L)
  expect_equal(fit$par, sqrt(2), tolerance = 1e-14)
  expect_identical(solved(steep, control = list(gradtol = 1e-6))$convergence, 52L)

  differenced <- gpuOptim(banana$start, banana$fn, control = list(ndeps = 1e-3))
  expect_identical(differenced$convergence, 0L)
  expect_equal(differenced$par, c(1, 1), tolerance = 1e-8)
})

test_that("bounds hold at every call, and the answer is L-BFGS-B's", {
  set.seed(2)
  a <- crossprod(random_matrix(40, 30))
  b <- 10 * rnorm(30)
  problem <- list(start = runif(30, -1, 1), fn = function(x) sum(x * (a %*% x / 2 - b)),
                  gr = function(x) a %*% x - b)
  lower <- rep(c(-0.2, -Inf, 0), 10)
  expected <- optim(problem$start, problem$fn, problem$gr, method = "L-BFGS-B", lower = lower,
                    upper = 0.3, control = list(factr = 1, maxit = 1000))
  for (method in c("BFGS", "L-BFGS-B")) {
    for (gr in list(problem$gr, NULL)) {
      fit <- with_points(c(problem[1:2], gr = gr), method = method, lower = lower, upper = 0.3,
                         hessian = TRUE)
      expect_identical(fit$convergence, 0L)
      expect_equal(fit$par, expected$par, tolerance = 1e-5)
      expect_true(all(fit$points >= lower & fit$points <= 0.3))
      expect_equal(fit$hessian, a, tolerance = 1e-6)
      expect_lt(fit$counts[[1L]], 3 * expected$counts[[1L]])
    }
  }
})

test_that("bounds hold for a gpuVector, also where a float cannot equal them", {
  skip_without_device()
  for (type in c("double", "float")) {
    problem <- bowl(9)
    fit <- with_points(through_host(problem, type), lower = -0.3, upper = 0.1, hessian = TRUE,
                       control = list(fixed = 5))
    expect_identical(fit$convergence, 0L)
    expect_true(all(fit$points >= -0.3 & fit$points <= 0.1))
    expected <- replace(pmin(pmax(problem$centre, -0.3), 0.1), 5, 0.1)
    expect_equal(as.numeric(fit$par), expected, tolerance = 1e-5)
    curvature <- replace(10^(0:8 / 4) * cosh(expected - problem$centre), 5, NA)
    expect_equal(diag(fit$hessian), curvature, tolerance = 1e-3)
  }
})

test_that("a huge error of finite differences is not taken for convergence", {
  cliff <- function(x) if (x[1L] > 1.0005) 1e10 else sum((x - 3)^2)
  expect_identical(gpuOptim(c(1, 1), cliff)$convergence, 52L)
})

test_that("a function that draws random numbers is not said to have converged", {
  for (seed in 1:10) {
    set.seed(seed)
    fit <- gpuOptim(c(1, 1), function(p) mean(rnorm(1000, p[1], exp(p[2]))^2) / 2 - p[2])
    expect_identical(fit$convergence, 52L)
    expect_match(fit$message, "different values at one point")
    expect_equal(fit$value, min(fit$history$value))
  }
})
