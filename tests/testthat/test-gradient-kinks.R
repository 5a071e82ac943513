skip_without_device()

second <- function(at, fn) unname(gpuHessian(fn)(at)$hessian)
nested <- function(at, fn) gpuGrad(function(x) gpuGrad(fn)(x)$gradient[1L])(at)$gradient

test_that("a kink that is met exactly gives no second derivative", {
  at_zero <- list(
    function(x) pmax(x, 0), function(x) pmax(x, 0)^2, function(x) pmin(x, 0, na.rm = TRUE)^2,
    function(x) x * abs(x), function(x) abs(x)^1.5, function(x) max(x, 0)^2,
    function(x) cummin(c(0, x))[2]^2, function(x) sort(c(x, 0, 1))[2]^2,
    function(x) sqrt(x^2), function(x) (x^2)^0.75, function(x) x * acos(1 - x^2)
  )
  for (fn in at_zero) {
    expect_identical(c(second(0, fn), nested(0, fn)), c(NaN, NaN), label = deparse1(body(fn)))
  }
  expect_true(all(is.nan(second(c(2, 2), function(x) max(x)^2))))
})

test_that("kinks that cancel give the right second derivative or none", {
  cases <- list(
    list(function(x) abs(x^2), 2), list(function(x) pmax(x^2, 0), 2),
    list(function(x) cos(abs(x)), -1), list(function(x) cos(sqrt(x^2)), -1),
    list(function(x) pmax(x, 0)^2 + pmin(x, 0)^2, 2), list(function(x) abs(x) * abs(3 * x), 6),
    list(function(x) sum(sort(c(x, -x))^2), 4), list(function(x) max(abs(c(x, 2 * x)))^2, 8),
    list(function(x) max(x, -x)^2, 2), list(function(x) cummax(c(x, -x))[2]^2, 2),
    list(function(x) exp(2 * log(x)), 2), list(function(x) svd(matrix(c(0, x)))$d^2, 2),
    list(function(x) diff(eigen(matrix(c(1, x, x, 1), 2L), TRUE)$values)^2, 8),
    list(function(x) ((x^2)^0.25)^4, 2)
  )
  for (case in cases) {
    found <- c(second(0, case[[1L]]), nested(0, case[[1L]]))
    expect_true(all(is.nan(found) | found == case[[2L]]), label = deparse1(body(case[[1L]])))
  }
})

test_that("a kink that cannot matter leaves the second derivative", {
  cases <- list(
    list(function(x) abs(x)^2, 2), list(function(x) sqrt(x^2)^2, 2), list(function(x) abs(x)^3, 0),
    list(function(x) pmax(x, 0)^3, 0), list(function(x) (x^2)^1.5, 0),
    list(function(x) ifelse(x < 1, x^2, abs(x)), 2), list(function(x) max(1, 1, x)^2 + x^2, 2),
    list(function(x) exp(-sqrt(0 / exp(x))) + pmax(0 * x, 0) + x^2, 2),
    list(function(x) abs(x) * abs(x), 2), list(function(x) abs(x + 1) * abs(x - 2), -2),
    list(function(x) eigen(diag(c(2 + x, 1, 1)), TRUE)$values[1L]^2, 2),
    list(function(x) dt(1 + x, 3, log = TRUE), -0.5),
    list(function(x) dweibull(2, 1 + x, 1, log = TRUE), -1 - 2 * log(2)^2)
  )
  for (case in cases) {
    expect_equal(c(second(0, case[[1L]]), nested(0, case[[1L]])), rep(case[[2L]], 2L),
                 label = deparse1(body(case[[1L]])))
  }
  expect_equal(second(c(0, 1), function(x) sum(pmax(x, 0)^2)), diag(c(NaN, 2)))
  expect_equal(gpuHessian(function(x) sum(pmax(x, 0)))(c(0, 1))$gradient, c(0.5, 1))
})

test_that("distances of 0 give the right second derivative or none", {
  points <- rbind(c(1, 2), c(1, 2), c(0, 4))
  laplacian <- kronecker(diag(2), 12 * diag(3) - 4)
  expect_equal(second(points, function(x) sum(gpuDistance(x)^2)), laplacian)
  expect_equal(second(points[1L, , drop = FALSE], function(x) sum(gpuDistance(x, points)^2)),
               diag(6, 2))
  for (method in c("euclidean", "manhattan", "minkowski")) {
    found <- second(points, function(x) sum(gpuDistance(x, method = method, p = 1.5)))
    expect_true(is.nan(found[1L, 1L]), label = method)
    expect_true(is.finite(found[3L, 3L]), label = method)
  }
})

test_that("lgamma() has four derivatives", {
  at <- c(-1.3, 0.2, 3, 40)
  expect_equal(gradient_at(at, function(x) sum(trigamma(x))), psigamma(at, 2), tolerance = 1e-12)
  expect_equal(diag(second(at, function(x) sum(trigamma(x)))) / psigamma(at, 3), rep(1, 4),
               tolerance = 1e-12)
})
