skip_without_device()

sample_values <- c(2.1, 3.4, 1.7, 4.2, 2.9)
normal_misfit <- function(par, y) {
  sigma <- exp(par["log_sd"])
  -sum(dnorm(y, par[["mean"]], sigma, log = TRUE)) / length(y)
}

logistic_problem <- function(rows, columns) {
  withr::local_seed(1)
  x <- random_matrix(rows, columns)
  y <- rbinom(rows, 1, plogis(x %*% rnorm(columns, sd = 0.5)))
  resident <- list(x = gpuMatrix(x), y = gpuVector(y))
  list(x = x, y = y, fn = function(b) {
    -sum(dbinom(resident$y, 1, plogis(resident$x %*% b), log = TRUE))
  })
}

test_that("the gradient is of the kind, shape and names of the argument", {
  squares <- gpuGrad(function(x, weight = 1) weight * sum(x^2))
  expect_identical(squares(named), list(value = 30, gradient = 2 * named))
  expect_identical(squares(titled, weight = 2)$gradient, 4 * titled)
  expect_identical(squares(c(a = 1L))$gradient, c(a = 2))
  expect_identical(squares(numeric()), list(value = 0, gradient = numeric()))
  on_device <- squares(gpuMatrix(titled))
  expect_identical(on_device$value, 91)
  expect_s4_class(on_device$gradient, "gpuMatrix")
  expect_identical(on_device$gradient[], 2 * titled)
  expect_identical(gpuGrad(crossprod)(c(1, 2)), list(value = 5, gradient = c(2, 4)))
})

test_that("a constant has the gradient 0, and an undefined value has none", {
  expect_identical(gradient_at(1:2, function(x) 3L), c(0, 0))
  expect_identical(gradient_at(1:2, function(x) sum(x > 1)), c(0, 0))
  expect_identical(gradient_at(1:2, function(x) Inf), c(NaN, NaN))
  expect_identical(gradient_at(1:2, function(x) sum(x) + NA), c(NaN, NaN))
})

test_that("the argument keeps its value, and is a constant where it is used by its own name", {
  start <- gpuVector(rep(2, 2e4))
  result <- gpuGrad(function(x) {
    x[1] <- 5
    sum(x * start)
  })(start)
  expect_identical(result$gradient[1:2][], c(0, 2))
  expect_true(all(start == 2))
})

test_that("traced numbers work in ordinary model code", {
  expect_gradients(
    c(mean = 3, log_sd = 0.2), normal_misfit(x, sample_values), normal_misfit(x, V(sample_values)),
    with(as.list(x), mean * exp(log_sd)), do.call(c, lapply(x, exp)), Reduce(`*`, x),
    if (exp(x[2]) > 1 && is.finite(sum(x))) x[1]^2 else x[2], if (x[1] < x[2]) x[1] else 2 * x[2],
    if (pmax(x[1], 4) == 4) x[2], if (ifelse(x[1] > 0, x[2], 1) < 1) x[1], x[x[1] / 2] * 2,
    if (isTRUE(all.equal(x[[2]], 0.2, tolerance = 0.1))) x[1],
    suppressWarnings(any(x[1])) * x[2], weighted.mean(x, 1:2), mad(c(x, 1))
  )
  doubled_until_large <- function(x) {
    while (x[1] < 10) x <- 2 * x
    x[1]
  }
  expect_identical(gradient_at(3, doubled_until_large), 4)
  expect_identical(gradient_at(6, doubled_until_large), 2)
  gpuGrad(function(x) {
    expect_identical(x["a"] > 1, c(a = TRUE))
    expect_output(print(sum(x)), "[1] 6", fixed = TRUE)
    expect_output(print(outer(x, x)), "25")
    expect_output(str(x), "2 -1 5")
    sum(gpuSync(x * 2))
  })(named)
})

test_that("a step that would lose the derivative is an error", {
  lost <- function(code, class) {
    fn <- function(x) sum(eval(code, list(x = x, s = x[2], m = gpuMatrix(x, 2), v = c(1, 2))), x)
    expect_error(suppressWarnings(gpuGrad(fn)(c(1, 3, 2, 5))), class = class, info = deparse1(code))
  }
  ours <- alist(
    as.character(s), as.data.frame(m), x[], serialize(x, NULL), summary(x),
    dpois(x, 1), dbinom(1, x, 0.5), gpuDistance(m, method = "maximum"),
    rep(x, s), gpuOptim(x, sum, identity), qr(m, LAPACK = TRUE), eigen(m),
    rcond(m), prcomp(m), chol(crossprod(m), pivot = TRUE)
  )
  for (code in ours) lost(code, "clmatrix_unsupported_error")
  lost(quote(mean(x, trim = s / 10)), "clmatrix_error")
  lost(quote(gpuDistance(m, method = "minkowski", p = s)), "clmatrix_error")
  # R cannot dispatch these, and asks for the elements.
  those_of_r <- alist(if (s) 1, v[s], 1:s, log(2, s), psignrank(1, s), rnorm(1, s))
  for (code in those_of_r) lost(code, "clmatrix_unsupported_error")
})

test_that("a value kept from an earlier call is refused, but is usable outside", {
  kept <- NULL
  remembering <- gpuGrad(function(x) {
    if (is.null(kept)) kept <<- sum(x^2)
    kept
  })
  expect_identical(remembering(3)$gradient, 6)
  expect_error(remembering(3), "earlier call", class = "clmatrix_unsupported_error")
  expect_error(gradient_at(3, function(x) x * kept), "earlier call")
  expect_identical(as.numeric(kept), 9)
  constant <- kept + 0
  expect_identical(gradient_at(3, function(x) x * constant), 9)
  slopes <- gradient_at(gpuVector(c(0, 0)), function(x) sum(exp(x)))
  expect_identical(gradient_at(1:2, function(x) sum(x * slopes)), c(1, 1))
})

test_that("bad arguments are refused, and an error ends the tracing", {
  expect_error(gpuGrad(1), "must be a function", class = "clmatrix_argument_error")
  expect_error(gpuGrad(sum)("a"), class = "clmatrix_type_error")
  expect_error(gpuGrad(exp)(1:2), "one number", class = "clmatrix_argument_error")
  escaped <- NULL
  expect_error(gradient_at(1:2, function(x) {
    escaped <<- x
    stop(errorCondition("no", class = "own_error"))
  }), class = "own_error")
  expect_identical(sum(escaped), 3)
  expect_identical(gradient_at(1:2, sum), c(1, 1))
})

test_that("the backward pass fuses, stores no matrix and downloads only the value", {
  problem <- logistic_problem(2000, 50)
  start <- gpuSync(gpuVector(rep(0.1, 50)) + 0)
  with_device_settings(compiled, {
    gc()
    before <- gpuStats()
    counts <- counted(result <- gpuGrad(problem$fn)(start))
  })
  residuals <- plogis(problem$x %*% start[]) - problem$y
  expect_equal(result$gradient[], c(crossprod(problem$x, residuals)))
  expect_lte(counts$launches, 8)
  expect_identical(counts[c("uploads", "download_bytes")], list(uploads = 0, download_bytes = 8))
  held <- function(counts) counts$bytes_in_use + counts$bytes_pooled
  expect_lt(held(counts) - held(before), 8 * length(problem$x))
})

test_that("float data beside double parameters is not copied to doubles", {
  data <- gpuMatrix(random_matrix(2000, 50), type = "float")
  launches <- function(type) {
    start <- gpuVector(rnorm(50), type = type)
    counted(gpuGrad(function(b) sum((data %*% b)^2))(start))$launches
  }
  with_device_settings(c(compiled, cpu.shortest_dots = 1e9),
                       expect_identical(launches("double"), launches("float")))
})

test_that("a long loop is differentiated, and its memory is given back", {
  start <- gpuVector(c(1, 2))
  gc()
  before <- gpuStats()$bytes_in_use
  gradient <- gradient_at(start, function(x) {
    for (i in 1:3000) x <- x * 1.0001 + 1
    sum(x)
  })[]
  expect_equal(gradient, rep(1.0001^3000, 2))
  gc()
  expect_lte(gpuStats()$bytes_in_use, before + 1024)
})

test_that("gpuOptim differentiates fn, calling it once for each point", {
  problem <- logistic_problem(300, 5)
  calls <- 0L
  counting <- function(b) {
    calls <<- calls + 1L
    problem$fn(b)
  }
  start <- gpuVector(length = 5)
  counts <- counted(fit <- gpuOptim(start, counting))
  reference <- glm(problem$y ~ problem$x - 1, family = binomial, control = list(epsilon = 1e-12))
  expect_identical(fit$convergence, 0L)
  expect_equal(fit$par[], unname(coef(reference)), tolerance = 1e-6)
  expect_identical(calls, fit$counts[["function"]])
  # Only the probes of the closing survey are sent.
  expect_lte(counts$uploads, 2 * length(start))
  hessian <- gpuOptim(fit$par, problem$fn, hessian = TRUE)$hessian
  expect_equal(solve(hessian), unname(vcov(reference)), tolerance = 1e-5)
})

test_that("gpuOptim's automatic gradients take names, arguments, bounds and infeasible points", {
  start <- gpuVector(c(mean = 0, log_sd = 0))
  fit <- gpuOptim(start, normal_misfit, y = sample_values, upper = c(2, Inf), method = "L-BFGS")
  expect_equal(fit$par[], c(mean = 2, log_sd = log(mean((sample_values - 2)^2)) / 2),
               tolerance = 1e-5)
  barrier <- function(x) if (x[1] <= 0) Inf else 20 * x[1] - log(x[1])
  expect_equal(gpuOptim(gpuVector(0.5), barrier)$par[], 0.05, tolerance = 1e-6)
  expect_error(gpuOptim(start, function(x) sum(x[]^2)), "lose the derivative",
               class = "clmatrix_unsupported_error")
  expect_error(gpuOptim(start, exp), "gpuOptim.*one number", class = "clmatrix_argument_error")
})

test_that("a guard in fn cannot turn a lost derivative into a zero", {
  guarded <- function(f) function(x) tryCatch(f(x), error = function(error) 1e10)
  downloading <- guarded(function(x) sum((x - 3)[]^2))
  expect_error(gpuGrad(downloading)(c(1, 1)), "derivative", class = "clmatrix_unsupported_error")
  swallowing <- list(function(x) sum(psignrank(1, x)), function(x) sum(stats::runmed(x, 1)),
                     function(x) rcond(diag(x)))
  for (f in swallowing) {
    expect_error(gpuOptim(gpuVector(c(1, 1)), function(x) guarded(f)(x) + sum(x^2)), "derivative",
                 class = "clmatrix_unsupported_error")
  }
  expect_error(gpuOptim(gpuVector(c(1, 1)), guarded(function(x) stop("own"))), "constant",
               class = "clmatrix_argument_error")
  series <- ts(c(1, 2))
  expect_identical(gpuGrad(function(x) sum(series * x))(c(0, 0))$gradient, c(1, 2))
})

test_that("data that is named x goes to fn, and the point may be named x too", {
  misfit <- function(b, x) sum((x * b - 1)^2)
  start <- c(0.5, 0.5, 0.5)
  expect_equal(gpuGrad(misfit)(start, x = 1:3)$gradient, c(-1, 0, 3))
  expect_equal(gpuGrad(misfit)(x = 1:3, start)$gradient, c(-1, 0, 3))
  expect_equal(gpuGrad(function(b, ...) misfit(b, ...))(start, x = 1:3)$gradient, c(-1, 0, 3))
  expect_equal(gpuGrad(function(b, y) misfit(b, y))(y = 1:3, x = start)$gradient, c(-1, 0, 3))
  expect_equal(gpuGrad(sum)(x = start)$gradient, c(1, 1, 1))
})

test_that("a test of one traced element can be branched on, whatever its shape", {
  guarded <- function(p) {
    form <- t(p) %*% p
    expect_identical(form < 100, matrix(TRUE))
    if (is.finite(form) && isTRUE(form < 100)) form else 1e10
  }
  expect_equal(gradient_at(c(1, 2), guarded), c(2, 4))
  expect_equal(gradient_at(c(a = -3), function(p) if (p > 0) p else -p^2), c(a = 6))
  expect_gradients(0.7, ifelse(x > 0, x^2, 1), x[x > 0], x * (x < 1),
                   ifelse(x %*% x > 1, 1, x %*% x))
})

test_that("a recursion does not keep a copy of its state for each step", {
  size <- 2000
  shocks <- sin(seq_len(size))
  recursion <- function(p, state) {
    for (i in 2:size) state[i] <- p[1] * state[i - 1] + shocks[i]
    sum(state^2)
  }
  want <- difference_quotients(function(p) recursion(p, numeric(size)), 0.5)
  withr::local_options(clmatrix.memory_limit = gpuFree()$bytes_in_use + size^2 * 8 / 2)
  expect_equal(gradient_at(0.5, function(p) recursion(p, gpuVector(length = size))), want)
})
