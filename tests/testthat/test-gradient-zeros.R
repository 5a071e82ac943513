skip_without_device()

# `fn` goes through a logarithm or a root of 0, and `plain` is the same function without that.
expect_as_plain <- function(at, fn, plain) {
  want <- difference_quotients(function(x) weighted_total(plain(x)), at)
  total <- function(x) weighted_total(fn(x))
  label <- deparse1(body(fn))
  expect_equal(gradient_at(at, total), want, tolerance = 1e-7, label = label)
  expect_equal(as.vector(gradient_at(gpuVector(at, type = "float"), total)), want,
               tolerance = 1e-4, label = label)
}

test_that("exp() undoes a logarithm of 0, whatever was added to it or moved it", {
  at <- c(0, 0.3, 1.5, 0)
  a <- c(0.5, -1, 2, 1)
  expect_as_plain(at, function(x) exp(log(x)), identity)
  expect_as_plain(at, function(x) expm1(log(x) + a), function(x) x * exp(a) - 1)
  expect_as_plain(at, function(x) exp(log1p(x - 1) - x[2]), function(x) x * exp(-x[2]))
  expect_as_plain(at, function(x) exp(-(a - log(x))), function(x) x * exp(-a))
  expect_as_plain(at, function(x) exp(log(x) + log(rev(x))[c(3, 1, 2, 2)]),
                  function(x) x * rev(x)[c(3, 1, 2, 2)])
  expect_as_plain(at, function(x) exp(log(x) - log(x + 2)), function(x) x / (x + 2))
  expect_as_plain(at, function(x) exp(t(cbind(log(x), x, 1))), function(x) rbind(x, exp(x), exp(1)))
  expect_as_plain(at, function(x) exp(outer(log(x), a, "+")), function(x) outer(x, exp(a)))
  expect_as_plain(at, function(x) exp(ifelse(a > 0.7, x, log(x))),
                  function(x) ifelse(a > 0.7, exp(x), x))
  expect_as_plain(at, function(x) exp(replace(x, c(4, 2), log(x[1:2]))),
                  function(x) replace(exp(x), c(4, 2), x[1:2]))
})

test_that("so it does for multiples and totals of logarithms", {
  at <- c(0.3, 0, 1.5, 0)
  expect_as_plain(at, function(x) exp(c(3, 1, 2, 2) * log(x)), function(x) x^c(3, 1, 2, 2))
  expect_as_plain(at, function(x) exp(-2 * -log(x) / 2), identity)
  expect_as_plain(at, function(x) exp(sum(log(x[1:3]))), function(x) prod(x[1:3]))
  expect_as_plain(at, function(x) exp(sum(log(x))), prod)
  expect_as_plain(at, function(x) exp(cumsum(log(x))), cumprod)
  expect_as_plain(at, function(x) exp(colSums(matrix(log(x), 2))),
                  function(x) x[c(1, 3)] * x[c(2, 4)])
  expect_as_plain(at, function(x) exp(sum(log(x[c(1, 2, NA)]), na.rm = TRUE)),
                  function(x) prod(x[1:2]))
  expect_equal(gradient_at(c(0, 0, 4), function(x) exp(mean(log(x)))), c(0, 0, 0))
  expect_equal(gradient_at(c(0, 4), function(x) exp(mean(log(x)))), c(Inf, 0))
  expect_equal(gradient_at(c(0, 4), function(x) sum(exp(log(x) / 2))), c(Inf, 0.25))
})

test_that("a logarithm of 0 that na.rm removes counts for nothing", {
  expect_as_plain(c(0, 1.5, 2), function(x) exp(sum(log(x) + c(NA, 1, 1), na.rm = TRUE)),
                  function(x) x[2] * x[3] * exp(2))
  expect_as_plain(c(0.5, 1.5, 2), function(x) exp(mean(log(x * 0:2) - log(0:2), na.rm = TRUE)),
                  function(x) sqrt(x[2] * x[3]))
  expect_as_plain(c(0, 1.5), function(x) exp(rowMeans(rbind(0:1 * log(x), 1), na.rm = TRUE)),
                  function(x) c(x[2], exp(1)))
})

test_that("a logarithm that is not of 0 keeps its range", {
  expect_equal(gradient_at(500, function(x) exp(500 * log(x) - x - lgamma(501)) + 1 / x), -4e-6)
  expect_equal(gradient_at(c(1e-300, 1000), function(x) exp(log(x[1]) + x[2]))[2],
               exp(log(1e-300) + 1000))
  expect_equal(gradient_at(c(0, 1), function(x) sum(log(x) + exp(log(x)))), c(Inf, 2))
})

test_that("a mixture has the derivatives of a weight of 0, compiled and in a batch too", {
  y <- c(-0.5, 0.2, 2.5, 4)
  in_logs <- function(p) {
    first <- log(p[1]) + dnorm(y, p[2], log = TRUE)
    second <- log1p(-p[1]) + dnorm(y, log = TRUE)
    top <- pmax(first, second)
    sum(top + log(exp(first - top) + exp(second - top)))
  }
  plain <- function(p) sum(log(p[1] * dnorm(y, p[2]) + (1 - p[1]) * dnorm(y)))
  compiled <- gpuCompile(gpuGrad(in_logs))
  points <- cbind(c(0.4, 3), c(0, 3), c(1, 2), c(0, 1))
  want <- apply(points, 2L, gradient_at, plain)
  expect_equal(apply(points, 2L, gradient_at, in_logs), want)
  expect_equal(apply(points, 2L, function(p) as.vector(compiled(gpuVector(p))$gradient)), want)
  expect_equal(apply(gpuMatrix(points), 2L, gradient_at, in_logs)[], want)
  expect_equal(gpuHessian(in_logs)(c(0.4, 3)), gpuHessian(plain)(c(0.4, 3)))
  expect_equal(gpuHessian(function(x) exp(log(x[1]) + x[2]))(c(0, 1))$hessian[, 2L],
               c(exp(1), 0))
})

test_that("a square undoes a root of 0 that was scaled or moved", {
  at <- c(0, 0.3, 1.5)
  design <- cbind(1, c(2, -1, 0.5))
  expect_as_plain(at, function(x) (sqrt(x) * x[2] / 2)^2, function(x) x * x[2]^2 / 4)
  expect_as_plain(at, function(x) c(-sqrt(x), x)^2, function(x) c(x, x^2))
  expect_as_plain(at, function(x) crossprod(sqrt(x) * design),
                  function(x) crossprod(design, x * design))
  expect_as_plain(at, function(x) tcrossprod(sweep(t(design), 2L, sqrt(x), "*")),
                  function(x) crossprod(design, x * design))
  expect_as_plain(at, function(x) crossprod(sqrt(x) * design[, 2L]),
                  function(x) sum(x * design[, 2L]^2))
  expect_gradients(c(0.5, 2), crossprod(sweep(design, 2L, sqrt(x), "*")))
})

test_that("a long sum of logarithms needs no deep stack", {
  fn <- function(x) {
    total <- log(x)
    for (i in 1:5000) total <- total + 1e-4
    exp(total)
  }
  expect_equal(gradient_at(0, fn), exp(0.5))
})
