# hessian = TRUE: its accuracy, and what it says of it.

years <- 1991:2000
counts <- c(2, 3, 6, 7, 8, 9, 10, 12, 15, 20)

test_that("standard errors are right for a badly scaled parameter", {
  design <- cbind(1, years)
  fit <- gpuOptim(c(0, 0), function(b) sum(exp(design %*% b) - counts * design %*% b),
                  function(b) crossprod(design, exp(design %*% b) - counts), hessian = TRUE)
  reference <- summary(glm(counts ~ years, family = poisson))$coefficients[, "Std. Error"]
  expect_equal(sqrt(diag(solve(fit$hessian))), unname(reference), tolerance = 1e-2)
})

test_that("a float run follows a narrow valley, and its Hessian takes steps that floats can", {
  skip_without_device()
  line <- function(b) sum((b[1L] + b[2L] * years - counts)^2)
  fit <- gpuOptim(gpuVector(c(0, 0), type = "float"), line)
  expect_equal(fit$value, deviance(lm(counts ~ years)), tolerance = 1e-2)
  far <- gpuOptim(gpuVector(1e5, type = "float"), function(b) (b - 100003)^2, hessian = TRUE)
  expect_equal(far$hessian, matrix(2))
})

test_that("standard errors are right for a function that computes in float", {
  set.seed(1)
  for (size in c(200, 20000)) {
    y <- rnorm(size, 100, 15)
    misfit <- function(p) as_float_values(-sum(dnorm(y, p[1], p[2], log = TRUE)))
    slope <- function(p) {
      z <- (y - as_float_values(p[1])) / as_float_values(p[2])
      as_float_values(c(-sum(z), size - sum(z^2)) / p[2])
    }
    fits <- list(
      gpuOptim(c(90, 10), misfit, lower = c(-Inf, 0.01), hessian = TRUE),
      gpuOptim(c(90, 10), misfit, slope, lower = c(-Inf, 0.01), hessian = TRUE,
               control = list(type = "float"))
    )
    for (fit in fits) {
      expect_equal(sqrt(diag(solve(fit$hessian))), sd(y) / sqrt(size * 1:2), tolerance = 0.02)
    }
  }
})

test_that("a parameter without effect, or near an error, does not spoil the Hessian", {
  misfit <- function(p) if (abs(p[2]) > 1) stop("outside") else (p[1] - 2)^2
  expect_warning(fit <- gpuOptim(c(1, 0.5), misfit, hessian = TRUE), "not identified.*: 2$")
  expect_equal(fit$hessian, diag(c(2, 0)))
})

expect_variances <- function(fit, model, tolerance) {
  error <- max(abs(diag(solve(fit$hessian, tol = 0)) / diag(vcov(model)) - 1))
  expect_lt(error, tolerance)
  expect_lt(fit$hessian_error, 0.05)
}

test_that("a regression on calendar years has glm's variances, with or without a gradient", {
  set.seed(1)
  year <- rep(1990:2020, 10)
  n <- rpois(310, exp(3 + 0.03 * (year - 2005)))
  for (formula in list(n ~ year, n ~ I(year * 1e6), n ~ year + I(year^2))) {
    model <- glm(formula, poisson, control = list(epsilon = 1e-12))
    design <- model.matrix(model)
    misfit <- function(b) -sum(dpois(n, exp(design %*% b), log = TRUE))
    for (gr in list(function(b) crossprod(design, exp(design %*% b) - n), NULL)) {
      fit <- gpuOptim(numeric(ncol(design)), misfit, gr, hessian = TRUE)
      expect_identical(fit$convergence, 0L)
      expect_variances(fit, model, 2e-3)
    }
  }
})

test_that("variances are right in float on a device", {
  skip_without_device()
  set.seed(1)
  yearly <- data.frame(year = rep(1990:2020, 10))
  yearly$n <- rpois(310, exp(3 + 0.03 * (yearly$year - 2005)))
  for (model in list(glm(stations ~ mag + depth + lat + long, poisson, quakes),
                     glm(n ~ year, poisson, yearly))) {
    design <- gpuMatrix(model.matrix(model), type = "float")
    misfit <- function(b) -sum(dpois(model$y, exp(design %*% b), log = TRUE))
    fit <- gpuOptim(gpuVector(length = ncol(design), type = "float"), misfit, hessian = TRUE)
    expect_identical(fit$convergence, 0L)
    expect_variances(fit, model, 0.01)
  }
})

test_that("the Hessian is right at a value of 0, at parameters of 0 and beside a constant", {
  for (offset in c(-2, 0, 1e6)) {
    for (gr in list(function(x) sinh(x) + c(1, -1) * (x[1] - x[2]), NULL)) {
      fit <- gpuOptim(c(1, 2), function(x) sum(cosh(x)) + (x[1] - x[2])^2 / 2 + offset, gr,
                      hessian = TRUE)
      expect_equal(fit$hessian, matrix(c(2, -1, -1, 2), 2), tolerance = 1e-3)
    }
  }
})

test_that("a Hessian that cannot be trusted says so", {
  expect_doubted <- function(...) {
    expect_warning(fit <- gpuOptim(..., hessian = TRUE), "cannot be trusted")
    expect_gt(fit$hessian_error, 0.05)
  }
  residuals <- function(b) cars$dist - b[1] - b[2] - b[3] * cars$speed
  redundant <- function(b) sum(residuals(b)^2)
  expect_doubted(numeric(3), redundant)
  expect_doubted(numeric(3), redundant,
                 function(b) -2 * crossprod(cbind(1, 1, cars$speed), residuals(b)))
  expect_doubted(1:2, function(b) sum((cars$dist - b[1] * b[2] * cars$speed)^2))
  expect_doubted(1, function(b) sum(abs(c(1, 2, 7) - b)))
  misfit <- function(b) sum(exp(b[1] + b[2] * years) - counts * (b[1] + b[2] * years))
  expect_doubted(c(0, 0), misfit, control = list(ndeps = 1e-3))
})
