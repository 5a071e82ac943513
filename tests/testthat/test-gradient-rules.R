skip_without_device()

fractions <- c(0.31, 0.72, 0.13, 0.94, 0.56, 0.43)
mixed <- c(1.3, -0.7, 2.4, -1.9, 0.6, 3.2)
grid <- matrix(c(mixed, 2 * fractions), 4)

test_that("every function of one argument is differentiated", {
  for (name in setdiff(getGroupMembers("Math"), "acosh")) {
    expect_gradient(call(name, quote(x)), fractions, environment(), tolerance = 1e-6)
  }
  expect_gradients(fractions, acosh(1 + x), -x, +x, round(x, 1), signif(x, 1), log(x, 3))
  expect_gradients(c(-2.6, -0.3, 4.5, 12.2), abs(x), lgamma(x), digamma(x), trigamma(x), atan(x))
})

test_that("operators and choices are differentiated in each operand", {
  for (name in c(getGroupMembers("Arith"), "atan2", "log", "pmin", "pmax", ">")) {
    expect_gradient(call(name, quote(x[1:3]), quote(x[4:6])), fractions, environment())
  }
  holes <- c(NA, 1, 0, NA, 1, 5)
  expect_gradients(
    mixed, x^2, x^3, x^-1, 2^x, x^0, x * x, x / 3L, pmax(x, x), pmin(x, 1, rev(x) + 0.1),
    pmax(x, holes, na.rm = TRUE), pmax(V(holes), x, na.rm = TRUE), pmin(x, holes, na.rm = TRUE),
    pmin(V(holes), x, na.rm = TRUE), ifelse(x > 1, x^2, exp(x)), ifelse(mixed > 0, x[1], x)
  )
})

test_that("distributions are differentiated in each argument, tail and scale", {
  env <- environment()
  counts <- c(0, 1, 4)
  for (as_log in c(FALSE, TRUE)) {
    for (lower in c(FALSE, TRUE)) {
      for (name in c("pnorm", "plogis", "qnorm", "qlogis")) {
        first <- if (as_log && startsWith(name, "q")) quote(-x[1:2]) else quote(x[1:2])
        code <- call(name, first, quote(x[3:4]), quote(x[5:6]), lower, as_log)
        expect_gradient(code, fractions, env)
      }
    }
    expect_gradients(
      fractions, dnorm(x[1:2], x[3:4], x[5:6], as_log), dpois(counts, 3 * x, as_log),
      dbinom(counts, c(0, 1, 6), x, as_log), dbinom(counts, 4, x, as_log),
      dnbinom(0:5, 4 * x[1:3], x[4:6], log = as_log), dexp(x[1:3], x[4:6], as_log),
      dnbinom(0:5, 4 * x[1:3], mu = 3 * x[4:6], log = as_log),
      dt(3 * x[1:3] - 1, 5 * x[4:6], log = as_log)
    )
    for (name in c("dgamma", "dbeta", "dcauchy", "dlogis", "dlnorm", "dweibull")) {
      code <- call(name, quote(x[1:2]), quote(3 * x[3:4]), quote(2 * x[5:6]), log = as_log)
      expect_gradient(code, fractions, env)
    }
  }
  expect_gradients(fractions, pnorm(-40 * x, log.p = TRUE), pnorm(c(-Inf, 0, Inf), x[1], x[2]))
  expect_equal(gradient_at(c(0, 1), function(p) sum(dbinom(0:1, 1, p, log = TRUE))), c(-1, 1))
  expect_equal(gradient_at(c(0, 0), function(mean) sum(dpois(0:1, mean))), c(-1, 1))
})

test_that("recycling and rearranging are differentiated", {
  expect_gradients(
    mixed, x[1] * x, x[1:2] * grid, suppressWarnings(x[1:4] * 1:6), rev(x) * x, diff(x),
    rep(x, 2), rep(x, each = 3), rep(x, times = 6:1), rep(x, length.out = 8),
    head(x, 2) * tail(x, 1), t(x),
    outer(x, x[1:2]), outer(x, mixed, "-")^2, diag(x), diag(x[2], 3), `dim<-`(x, 2:3)^2
  )
  expect_gradients(
    grid, t(x), t(x)^2 + 1, t(x)[2, ], diag(x), x * upper.tri(x), diff(x)^2,
    sweep(x, 2, x[1, ], "*"), sweep(grid, 1, x[, 2], "/"), kronecker(x[1:2, ], x[3:4, 1:2])
  )
})

test_that("indexing is differentiated, with repeats summed", {
  picks <- c(3L, 1L, 3L, 3L, 6L, 1L)
  expect_gradients(
    mixed, x[2], x[[2]], x[2:4] * x[3:5], x[c(5, 3, 1)], x[c(2, 2, 2)], x[picks]^2, x[V(picks)],
    x[-2], x[x > 0], x[c(1, NA, 9, 1)], x[0], x[picks] * x[rev(picks)] + x, x[V(4L)]
  )
  expect_gradients(c(a = 1, b = 2), x["b"] * x[c("a", "b", "a")])
  expect_gradients(
    grid, x[2, 3], x[, 2] * x[4, 1], x[2:3, 3:2], x[4:1, ], x[c(1, 1), ], x[, c(2, 2)],
    x[c(4, 1, 4), c(3, 3, 1)], x[cbind(c(1, 2, 1), c(3, 1, 3))]
  )
})

test_that("long arrays sum their repeats, and their parts in place", {
  withr::local_seed(1)
  start <- rnorm(2e4)
  picks <- sample(100L, 5e4, replace = TRUE)
  weights <- rnorm(5e4)
  expected <- c(rowsum(weights, picks), numeric(19900))
  expected[1:2] <- expected[1:2] + start[2:1] + c(0, 3)
  got <- gradient_at(start, function(x) x[1] * x[2] + sum(x[picks] * weights) + 3 * x[2])
  expect_equal(got, expected, tolerance = 1e-12)
})

test_that("assignment and binding are differentiated", {
  expect_gradients(
    mixed, replace(x, 2, 0), replace(x, 2:3, x[5:6]^2) * x, replace(x, c(1, 4, 1), x[4:6]),
    replace(x, c(1, 1, NA, 3), x[2]), replace(x, c(2, 2), x[1]), replace(x, 1:4, x[5:6]),
    replace(x, x < 0, x[1]), replace(V(numeric(4)), 3, sum(x)), replace(x, 8, x[1]),
    replace(x, integer(), 1), replace(V(1:3), 2, x[1]), c(x, 1, x[2]^2), append(x, x[1], 2)
  )
  expect_gradients(
    grid, `[<-`(x, 2, , value = x[3, ]^2), `diag<-`(x, x[4, ]), cbind(1, x, x[, 1]),
    rbind(x, x[1], x^2)
  )
})

test_that("a recurrence that assigns in place is differentiated", {
  recurrence <- function(x, states) {
    for (i in 2:6) states[i] <- tanh(x[1] * states[i - 1] + x[i])
    states[1:6]^2
  }
  expect_gradients(fractions, recurrence(x, V(rep(0.5, 6))), recurrence(x, rep(x, 2e4)))
})

test_that("reductions are differentiated", {
  holes <- c(1, NA, 1, 1, 1, 1)
  for (name in c("sum", "mean", "prod", "min", "max", "range", "median", "var", "sd")) {
    expect_gradient(call(name, quote(x)), mixed, environment())
    expect_gradient(call(name, quote(x * holes), na.rm = TRUE), mixed, environment())
  }
  expect_gradients(
    mixed, sum(x, 1, x^2), prod(x[1], x, 2), max(x[2], 0), min(x[2], x[4], 5), range(x[1], 0, x[3]),
    max(x[2] * NA, x[1], na.rm = TRUE), range(x / 0:5, Inf, finite = TRUE), mean(x, trim = 0.2)
  )
  expect_gradients(c(2, 0, 3), prod(x), cumprod(x))
  expect_gradients(c(2, 0, 3, 0, 5), prod(x), cumprod(x))
  margins <- c("Sums", "Means", "Mins", "Maxs", "Vars")
  for (name in c(paste0("row", margins), paste0("col", margins))) {
    expect_gradient(call(name, quote(x)), grid, environment())
    expect_gradient(call(name, quote(t(x * holes)), na.rm = TRUE), grid, environment())
  }
})

test_that("scans, sorting and groups are differentiated", {
  groups <- c(2L, 1L, 2L, 2L)
  expect_gradients(
    mixed, cummax(x), cummin(x), cummax(x * c(1, 1, 1, NA, 1, 1)), sort(x), unique(x),
    sort(x * c(1, NA), decreasing = TRUE), x[order(x)], rank(x) * x, x[which.max(x)]
  )
  expect_gradients(
    grid, cumsum(x), rowsum(x, groups)^2, rowsum(x, V(groups), reorder = FALSE),
    rowsum(x * c(1, 1, NA), groups, na.rm = TRUE), rowsum(x[1, , drop = FALSE], 1)
  )
})

test_that("products are differentiated in each factor and form", {
  expect_gradients(
    grid, x %*% t(grid), t(grid) %*% x, x %*% x[1:3, 1:2], crossprod(x), tcrossprod(x),
    crossprod(x, x[, 1:2]^2), tcrossprod(x, x[1:2, ]), t(x[1:3, ]) %*% t(x), x %*% x[1, ],
    x[, 1] %*% x, crossprod(x, x[, 2]), crossprod(x[, 1]), tcrossprod(x[, 1]), exp(x %*% t(x) / 9),
    crossprod(x, x[, 1] * x), with(list(g = M(grid)), crossprod(g, x[, 1] * g))
  )
  expect_equal(gradient_at(grid, function(x) sum(gpuDots(x, x, paired = TRUE))), 2 * grid)
  expect_equal(gradient_at(1:3, function(x) sum(gpuDots(grid, x))), colSums(grid))
})

test_that("statistics and norms are differentiated", {
  holes <- c(1, NA, rep(1, 10))
  expect_gradients(
    grid, cov(x), cor(x), cor(x[, 1], x[, 2]), cov(x, grid), scale(x), scale(x, x[1, ], x[2, ]),
    cov(x * holes, use = "complete.obs"), cor(x * holes, use = "pairwise.complete.obs"),
    norm(x, "F"), norm(x, "O"), norm(x, "I"), norm(x, "M")
  )
})

test_that("distances are differentiated, also those of a row from itself", {
  between <- function(x, y, method) {
    if (is_device(x)) {
      return(gpuDistance(x, y, method, p = 3))
    }
    as.matrix(dist(rbind(x, y), method, p = 3))[seq_len(nrow(x)), -seq_len(nrow(x))]
  }
  holes <- c(1, NA, rep(1, 10))
  expect_gradients(
    grid, between(x, x, "euclidean"), between(x[1:3, ], x[3:4, ]^2, "euclidean"),
    between(x * holes, x[1:2, ]^2, "euclidean"), between(x, x[1:2, ]^2, "manhattan"),
    between(x, x[1:2, ]^2, "minkowski")
  )
  total <- function(x) sum(gpuDistance(x))
  far <- round(8 * grid) / 8
  expect_equal(gradient_at(far + 2^40, total), gradient_at(far, total), tolerance = 1e-12)
})

test_that("factors, solves and determinants are differentiated", {
  # Not symmetric, so that a derivative in the wrong half shows.
  positive <- matrix(c(4, 0.3, -0.8, 1, 3, 0.2, 0.5, -0.7, 5), 3)
  expect_gradients(
    positive, chol(x), chol(crossprod(x)), chol2inv(x), chol2inv(chol(x)), chol2inv(x, 2),
    backsolve(x, x[1, ]), backsolve(x, t(x)[, 1:2], transpose = TRUE), forwardsolve(x, 1:3),
    forwardsolve(positive, x, transpose = TRUE), backsolve(x, x[, 1], k = 2), chol(x[1]),
    backsolve(t(x), x), determinant(x)$modulus, determinant(-x, logarithm = FALSE)$modulus
  )
  # The rows must be exchanged, in an order that is not its own inverse.
  expect_gradients(
    positive[c(2, 3, 1), ], solve(x), solve(x, 1:3), solve(x, t(x)[, 1:2]), solve(positive, x),
    solve(t(x), x[, 1]^2), det(x), if (det(x) > 0) det(x^2)
  )
})

test_that("a Gaussian process's likelihood is differentiated", {
  places <- seq(0, 4, length.out = 40)
  likelihood <- function(x) {
    root <- chol(exp(x[1] - outer(places, places, "-")^2 / exp(x[2])) + diag(exp(x[3]), 40))
    sum(log(diag(root))) + sum(backsolve(root, sin(places), transpose = TRUE)^2) / 2
  }
  expect_gradients(c(0.2, -0.5, -2), likelihood(x))
})

test_that("a branch that is not taken, or an element that is removed, spoils nothing", {
  expect_gradients(
    c(4, -1, 0.5), suppressWarnings(ifelse(x > 0, log(abs(x) * (x > 0)), x)), sqrt(pmax(x, 0)),
    sum((x - c(1, NA, 2))^2, na.rm = TRUE), sqrt(x^2 * c(1, 0, 1))
  )
})

test_that("floats are differentiated in float, also beside doubles", {
  expect_gradients(
    grid, exp(x) * x[1], crossprod(x), x * M(grid), trigamma(x), x[c(1, 1, 5)],
    type = "float", tolerance = 1e-4
  )
  expect_gradients(mixed, VF(x)^2, tolerance = 1e-4)
  expect_identical(typeof(gradient_at(gpuVector(1, type = "float"), function(x) x * gpuVector(2))),
                   "float")
})

test_that("compiled kernels give the same gradients", {
  with_device_settings(small_gpu, expect_gradients(grid, tanh(x[1:3, ] %*% x[4, ]) / x[2]))
})

test_that("one element has its order statistics differentiated", {
  expect_gradients(3, sort(x), sort(c(a = x)), median(x)^2, quantile(x, 0.3), mad(x), IQR(x),
                   fivenum(x), mean(x, trim = 0.2), x[order(x, na.last = NA)], median(matrix(x)))
  expect_gradients(c(-1, 2), sort(x[x > 0]))
})

test_that("ordinary data may be centred and scaled by parameters", {
  data <- matrix(c(1, 2, 4, 3, 5, 9), 3)
  fn <- function(x) {
    weighted_total(scale(data, x, FALSE) + scale(as.data.frame(data), scale = x) + scale(data))
  }
  expect_equal(gradient_at(c(1, 2), fn), difference_quotients(fn, c(1, 2)), tolerance = 1e-7)
})
