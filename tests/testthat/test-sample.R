skip_without_device()

test_that("a badly scaled and correlated Gaussian has its moments and quantiles", {
  set.seed(1)
  problem <- sampling$scaled_gaussian(6L, 1e4, 0.99)
  expect_no_warning(result <- sampling$sampled(problem, chains = 32, warmup = 100, draws = 100))
  expect_exact_answers(result, problem$exact)
  expect_identical(result$metric, "dense")
  expect_lt(result$steps, 5)
})

test_that("bounds of each kind have their Jacobians", {
  set.seed(2)
  problem <- sampling$skewed()
  result <- do.call(short_run, c(problem[1:4], chains = 32, warmup = 100, draws = 150))
  expect_exact_answers(result, problem$exact)
  expect_true(all(t(as.matrix(result)) >= problem$lower & t(as.matrix(result)) <= problem$upper))
})

test_that("distant bounds cost no digits, and say nothing of the scale", {
  set.seed(2)
  lower <- c(-1e6, -1e20, -Inf, -1e300, -2)
  upper <- c(1e6, Inf, 1e20, 1e10, 1e10)
  result <- short_run(gpuVector(rep(1, 5), type = "float"), function(p) half_square(p - 3),
                      lower = lower, upper = upper, chains = 32, warmup = 100, draws = 100)
  expect_exact_answers(result, normal_answers(rep(3, 5), rep(1, 5)))
  expect_gt(min(apply(as.matrix(result), 2L, function(x) length(unique(x)))), 2000)
})

test_that("one float parameter is sampled as several are", {
  set.seed(3)
  result <- short_run(gpuVector(0, type = "float"), half_square, chains = 32, warmup = 100,
                      draws = 100)
  expect_exact_answers(result, normal_answers(0, 1))
})

test_that("a flat density fills a range around 0", {
  set.seed(2)
  result <- short_run(c(0, 0), function(p) 0 * p[1] + abs(p[2] - 2), lower = c(-2, -Inf),
                      upper = c(4, 2), chains = 32, warmup = 100, draws = 150)
  levels <- c(0.05, 0.5, 0.95)
  expect_exact_answers(result, rbind(c(1, 6 / sqrt(12), qunif(levels, -2, 4)),
                                     c(1, 1, 2 - qexp(1 - levels))))
})

test_that("the eight schools agree with quadrature", {
  set.seed(3)
  problem <- sampling$eight_schools()
  result <- do.call(short_run, c(problem[1:3], chains = 32, warmup = 100, draws = 100))
  expect_exact_answers(result, problem$exact)
  expect_identical(dimnames(as.array(result))$variable, c("mu", "tau", sprintf("z[%d]", 1:8)))
})

test_that("the truth has a uniform rank among the draws", {
  set.seed(4)
  models <- c(sampling$simulated_regression, sampling$simulated_hierarchy)
  ranks <- unlist(lapply(models, function(f) {
    replicate(4L, sampling$calibration_ranks(f(), 31, warmup = 40, thin = 10))
  }))
  expect_gt(chisq.test(tabulate(ranks %/% 8 + 1, 4L))$p.value, 0.001)
})

test_that("many parameters get a diagonal metric", {
  set.seed(5)
  scales <- 10^seq(-2, 2, length.out = 100L)
  result <- short_run(numeric(100L), function(x) half_square(x / scales), warmup = 60, draws = 60)
  expect_identical(result$metric, "diagonal")
  expect_equal(summary(result)$sd / scales, rep(1, 100L), tolerance = 0.1)
})

test_that("a fit gives its function, arguments, bounds, fixed parameters and Hessian", {
  set.seed(6)
  misfit <- function(p, x) half_square((p$b - x) / c(1e-3, 1e3)) + p$rate * p$k
  fit <- gpuOptim(list(b = c(0, 0), rate = 1, k = 2), misfit, x = c(5, 7), lower = list(rate = 0),
                  control = list(fixed = "k"))
  result <- short_run(fit, chains = 32, warmup = 80, draws = 100)
  expect_exact_answers(result, rbind(normal_answers(c(5, 7), c(1e-3, 1e3)),
                                     c(0.5, 0.5, qexp(c(0.05, 0.5, 0.95), 2))))
  expect_identical(unique(c(as.array(result, "k"))), 2)
  expect_false(any(grepl("do not vary", result$problems)))

  # With no warm-up, only the Hessian can have given the scales.
  maximised <- gpuOptim(c(a = 0, b = 0), function(p) -half_square((p - c(5, 7)) / c(1e-3, 1e3)),
                        control = list(fnscale = -1))
  result <- short_run(maximised, chains = 32, warmup = 0, draws = 100)
  expect_exact_answers(result, normal_answers(c(5, 7), c(1e-3, 1e3)))
  expect_error(gpuSample(unserialize(serialize(maximised, NULL))), "saved without its function")
})

test_that("a fit's arguments hold unless they are given anew, and its data must not change", {
  centre <- 1
  misfit <- function(p, shift, spread = 1) half_square((p - centre - shift) / spread)
  fit <- gpuOptim(c(m = 0), misfit, shift = 2, spread = 10)
  value_at_zero <- function(fn = NULL, ...) {
    model <- sample_model(fit, fn, list(...), NULL, NULL)
    bound_to(model, model$fn)(0)
  }
  expect_equal(value_at_zero(shift = 9), 0.5)
  expect_equal(value_at_zero(NULL, 9), 50)
  expect_equal(value_at_zero(function(p, shift) p + shift), 2)
  centre <- 5
  expect_error(gpuSample(fit), "data have changed")
})

test_that("a fit's random effects are sampled with the rest", {
  set.seed(13)
  y <- c(-2, 0.5, 3)
  misfit <- function(p) half_square(y - p$u) + half_square(p$u - p$mu) + p$s - log(p$s)
  fit <- gpuOptim(list(u = numeric(3L), mu = 0, s = 2), misfit, lower = list(s = 0), random = "u")
  result <- short_run(fit, chains = 32, warmup = 60, draws = 60)
  expect_exact_answers(result, normal_answers(c((y + 0.5) / 2, 0.5), rep(sqrt(2 / 3), 4L)))
  expect_identical(sum(result$divergences), 0L)
})

test_that("a step runs no R code, downloads nothing and takes a few launches", {
  set.seed(7)
  x <- gpuMatrix(matrix(rnorm(600), 200))
  y <- gpuVector(rnorm(200))
  seen <- list()
  note <- function(status) seen[[as.character(status$iteration)]] <<- unlist(gpuStats())
  run <- function(...) {
    short_run(numeric(3L), function(b) half_square(x %*% b - y), chains = 16, draws = 1,
              thin = 40, ...)
  }
  gpuStats(reset = TRUE)
  result <- run(acceptance = 0.99, progress = note)
  used <- seen[["70"]] - seen[["30"]]
  expect_gt(result$steps, 2)
  expect_identical(used[c("uploads", "downloads")], c(uploads = 0, downloads = 4))
  expect_lt(used[["launches"]], 40 * (15 + 15 * result$steps))
  expect_identical(gpuStats()$fallbacks, 0)
})

test_that("both passes over a shared matrix are products, unless it has missing values", {
  set.seed(8)
  values <- matrix(rnorm(3000), 1000)
  products <- function(x) {
    fn <- function(b) sum((x %*% b)^2, na.rm = TRUE) / 2
    taken <- gpuProfile(result <- short_run(numeric(3L), fn, warmup = 0, draws = 1, thin = 10))
    parts <- taken$parts
    sum(parts$calls[grepl("matrix product", parts$name)]) / (10 * result$steps)
  }
  expect_gte(products(gpuMatrix(values)), 2)
  values[1L, 1L] <- NA
  result <- short_run(numeric(3L), function(b) sum((values %*% b)^2, na.rm = TRUE) / 2, chains = 32,
                      warmup = 60, draws = 60)
  expect_exact_answers(result, normal_answers(0, sqrt(diag(solve(crossprod(values[-1L, ]))))))
  expect_lt(result$steps, 5)
})

test_that("each chain takes its own branch", {
  set.seed(9)
  gpuStats(reset = TRUE)
  result <- short_run(1, function(x) if (x < 0) x^2 / 2 else x^2 / 18, chains = 32, warmup = 60,
                      draws = 100)
  mean <- 2 * sqrt(2 / pi)
  quantiles <- c(qnorm(0.1), 3 * qnorm(0.5 + c(0.25, 0.7) / 1.5))
  expect_exact_answers(result, c(mean, sqrt(7 - mean^2), quantiles))
  expect_identical(gpuStats()$fallbacks, 0)
})

test_that("a factorisation that fails, or a density that is not finite, rejects the proposal", {
  set.seed(10)
  correlation <- function(r) -6 * sum(log(diag(chol(matrix(c(1, r, r, 1), 2L)))))
  exact <- c(0, 1 / 3, 2 * qbeta(c(0.05, 0.5, 0.95), 4, 4) - 1)
  result <- short_run(0, correlation, chains = 16, warmup = 30, draws = 40, acceptance = 0.6)
  expect_exact_answers(result, exact)
  result <- short_run(0, function(r) -3 * log(1 - r^2), chains = 32, warmup = 50, draws = 100)
  expect_exact_answers(result, exact)
})

test_that("a function that cannot be batched or differentiated gives the same draws", {
  withr::local_options(clmatrix.fallback = "quiet")
  run <- function(par, fn, ...) {
    set.seed(11)
    as.array(short_run(par, fn, ..., chains = 2, warmup = 4, draws = 4))
  }
  expected <- run(c(a = 1, b = 2), half_square)
  calls <- 0
  counting <- function(x) {
    calls <<- calls + 1
    half_square(x)
  }
  gpuStats(reset = TRUE)
  expect_equal(run(c(a = 1, b = 2), counting), expected)
  expect_gt(calls, 16)
  expect_gt(gpuStats()$fallbacks, 8)
  compiled <- function(x) half_square(approx(c(-100, 100), c(-100, 100), x)$y)
  expect_equal(run(c(a = 1, b = 2), compiled), expected, tolerance = 1e-5)

  slopes <- 0
  fit <- gpuOptim(c(a = 1, b = 2), compiled, function(x) {
    slopes <<- slopes + 1
    x
  }, hessian = TRUE)
  slopes <- 0
  expect_equal(run(fit), run(fit, half_square), tolerance = 1e-5)
  expect_gt(slopes, 16)
  withr::local_options(clmatrix.fallback = "error")
  expect_error(run(1, counting), "chain by chain", class = "clmatrix_unsupported_error")
})

test_that("set.seed() reproduces a run, and thinning keeps some of its draws", {
  run <- function(seed, ...) {
    set.seed(seed)
    as.array(short_run(c(1, 2), half_square, ...))
  }
  all <- run(1, draws = 70)
  expect_identical(run(1, draws = 70), all)
  expect_false(any(run(2, draws = 70) == all))
  expect_identical(run(1, draws = 10, thin = 7), all[7 * 1:10, , ])
})

test_that("an interrupt keeps the draws so far", {
  skip_on_os("windows")
  runs <- in_new_process(function() {
    lapply(c(part = 50, whole = -1, none = 10), function(stop_at) {
      interrupt <- function(status) {
        if (status$iteration != stop_at) return()
        tools::pskill(Sys.getpid(), tools::SIGINT)
        deadline <- Sys.time() + 10
        while (Sys.time() < deadline) NULL
      }
      set.seed(1)
      suppressWarnings(gpuSample(c(1, 2), function(x) sum(x^2) / 2, chains = 8, warmup = 30,
                                 draws = 50, progress = interrupt))
    })
  })
  expect_identical(as.array(runs$part), as.array(runs$whole)[1:20, , ])
  expect_match(runs$part$problems[1L], "interrupted; the result holds the 20 draws")
  expect_identical(dim(as.array(runs$none)), c(0L, 8L, 2L))
  expect_output(print(runs$none), "interrupted")
})

test_that("progress is reported", {
  report <- sample_reporter(TRUE, 10, 30, seconds_between_messages = 0)
  expect_message(report(list(iterations = 10, divergences = 0)), "10 of 30  warm-up")
  expect_message(report(list(iterations = 20, divergences = 1:2)), "20 of 30  3 divergent")
})

test_that("it samples in float", {
  set.seed(12)
  problem <- sampling$scaled_gaussian(3L, 100, 0.9)
  problem$par <- gpuVector(problem$par, type = "float")
  result <- do.call(short_run, c(problem[1:2], chains = 32, warmup = 60, draws = 60))
  expect_exact_answers(result, problem$exact)
})

test_that("bad input is an error that names it", {
  refused <- function(call, message) expect_error(call, message, class = "clmatrix_error")
  refused(gpuSample(1), "`fn` must be a function")
  refused(gpuSample("a", half_square), "^\\[gpuSample\\] `par` must be a numeric")
  refused(gpuSample(numeric(), half_square), "at least one element")
  refused(gpuSample(c(1, NA), half_square), "no NA")
  refused(gpuSample(list(a = 1:2, b = "x"), half_square), "`par\\$b` must be numeric")
  refused(gpuSample(1, half_square, chains = 1), "`chains` must be one whole number, at least 2")
  refused(gpuSample(1, half_square, draws = 2.5), "`draws`")
  refused(gpuSample(1, half_square, warmup = NA), "`warmup`")
  refused(gpuSample(1, half_square, thin = 0), "`thin`")
  refused(gpuSample(1, half_square, acceptance = 1), "`acceptance`")
  refused(gpuSample(1, half_square, progress = "yes"), "`progress`")
  refused(gpuSample(1, half_square, lower = 2, upper = 1), "^\\[gpuSample\\] no value")
  refused(gpuSample(list(a = 1:2), half_square, lower = list(b = 0)), "name of a block")
  refused(gpuSample(c(1, 2), identity), "^\\[gpuSample\\] `fn` must return one number")
  refused(gpuSample(1, function(x) Inf), "finite at the start")
  refused(gpuSample(1, function(x) half_square(x - rnorm(1))), "different values at one point")
  expect_error(gpuSample(1, function(x) stop("mine")), "mine")
})
