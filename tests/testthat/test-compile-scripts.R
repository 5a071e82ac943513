skip_without_device()

a_gpu <- small_gpu[names(small_gpu) != "stream.longest_interpreted"]

# Gives the launches of a settled call.
expect_scripted <- function(fn, ..., tolerance = 1e-12) {
  fast <- settled(fn, ...)
  launches <- counted(got <- fast(...))$launches
  expect_null(value_difference(downloaded(got), downloaded(fn(...)), tolerance, 1e-3, FALSE))
  launches
}

test_that("the gradient of a catch-at-age model is one launch, whatever its number of years", {
  withr::local_seed(1)
  ages <- 6L
  for (years in c(20L, 31L)) {
    log_catch <- matrix(rnorm(years * ages, 7), years)
    objective <- function(p) {
      numbers <- matrix(0, years, ages)
      mortality <- outer(exp(p[years + 1:years]), plogis(1:ages - p[2L * years + 1L])) + 0.2
      numbers[, 1L] <- exp(p[1:years])
      numbers[1L, -1L] <- 3000
      for (year in 2:years) {
        for (age in 2:ages) {
          numbers[year, age] <- numbers[year - 1L, age - 1L] * exp(-mortality[year - 1L, age - 1L])
        }
      }
      sum((log_catch - log(numbers * (1 - exp(-mortality))))^2)
    }
    p <- gpuVector(c(rnorm(years, 9, 0.1), rnorm(years, -1, 0.1), 2))
    expect_lte(expect_scripted(gpuGrad(objective), p), 2)
  }
})

test_that("a script reduces as the kernels do, for each type and with missing values", {
  withr::local_seed(2)
  summaries <- function(x, counts) {
    lapply(1:5, function(turn) {
      x <- x + turn
      list(rowSums(x), colMeans(x, na.rm = TRUE), sum(x[, 2L]), max(x), min(x, na.rm = TRUE),
           prod(x[, 2L] / turn), colSums(counts * turn), max(counts + turn), any(x > 7),
           max.col(x[-3L, ], "first"))
    })
  }
  x <- replace(matrix(rnorm(37 * 5), 37), 3L, NA)
  counts <- matrix(rpois(300, 3), 100)
  # An extreme of no values would warn, so some are guards, which part the scripts.
  in_each_form(forms = list(list(), a_gpu), {
    expect_lte(expect_scripted(summaries, gpuMatrix(x), gpuMatrix(counts)), 25)
  })
})

test_that("scripts take small products, and run between long steps and branches", {
  withr::local_seed(3)
  filtered <- function(long, move) {
    variance <- crossprod(move)
    total <- 0
    for (turn in 1:24) {
      variance <- move %*% tcrossprod(variance, move) / 4 + long[turn]^2 * diag(3)
      if (turn == 8L) long <- long * variance[1L, 1L] + mean(long)
      if (turn == 16L && variance[2L, 2L] < 0) stop("a negative variance")
      total <- total + log(variance[3L, 3L])
    }
    list(total, crossprod(move[, 1:2], variance), long)
  }
  in_each_form(forms = list(list(), a_gpu), {
    move <- gpuMatrix(runif(9), 3)
    expect_lte(expect_scripted(filtered, gpuVector(rnorm(5000)), move), 10)
  })
})

test_that("a script warns, leaves earlier results alone, and takes any number of buffers", {
  roots <- function(x) lapply(1:150, function(turn) sqrt(x + turn) / sum(x + turn))
  fast <- settled(roots, gpuVector(1:3 / 2))
  expect_lte(counted(first <- fast(gpuVector(c(4, 5, 6))))$launches, 4)
  expect_warning(second <- downloaded(fast(gpuVector(c(-1.5, 5, 6)))), "NaNs produced")
  expect_equal(downloaded(first), roots(c(4, 5, 6)))
  expect_equal(second, suppressWarnings(roots(c(-1.5, 5, 6))))
})

test_that("a few short steps become a script only after many calls", {
  standardised <- function(x) {
    for (turn in 1:3) x <- (x - mean(x)) / max(x)
    x
  }
  x <- gpuVector(c(3, 1, 4, 1, 5))
  fast <- settled(standardised, x)
  expect_gt(counted(fast(x))$launches, 1)
  for (call in 1:16) fast(x)
  expect_identical(counted(got <- fast(x))$launches, 1)
  expect_equal(got[], standardised(x[]))
})
