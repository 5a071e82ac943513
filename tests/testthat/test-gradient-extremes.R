skip_without_device()

# Element by element, so that a tiny derivative counts as much as a large one.
expect_slopes <- function(at, fn, want, type = "double") {
  start <- if (is.matrix(at)) gpuMatrix(at, type = type) else gpuVector(at, type = type)
  got <- as.vector(gradient_at(start, fn))
  tolerance <- if (type == "float") 1e-4 else 1e-11
  expect(isTRUE(all(got == want | abs(got - want) <= tolerance * abs(want))),
         paste("got", toString(got), "and not", toString(want)))
}

test_that("a product has its derivatives where it is zero, infinite or out of range", {
  expect_slopes(c(1e-200, 1e-200, 5), prod, c(5e-200, 5e-200, 0))
  expect_slopes(c(1e200, -1e200, 1e-150), prod, c(-1e50, 1e50, -Inf))
  expect_slopes(c(1e-30, 1e-30, 5), prod, c(5e-30, 5e-30, 0), "float")
  expect_slopes(c(Inf, 2, -3), prod, c(-6, -Inf, Inf))
  expect_slopes(c(1e200, 0, 1e200, 1e-300), prod, c(0, 1e100, 0, 0))
  expect_slopes(c(1e-200, 1e-200, 1e100), function(x) 1e300 * prod(x), c(1e200, 1e200, 1e-100))
  expect_slopes(7, prod, 1)
})

test_that("so do running products", {
  last <- function(x) cumprod(x)[length(x)]
  expect_slopes(c(1e-200, 1e-200, 5), last, c(5e-200, 5e-200, 0))
  expect_slopes(c(1e200, 1e200, 1e-300, 2), last, c(2e-100, 2e-100, Inf, 1e100))
  expect_slopes(c(1e-30, 1e-30, 5), function(x) sum(cumprod(x)), c(1, 6e-30, 0), "float")
  expect_slopes(c(2, 0, 3, 0, 5), function(x) sum(cumprod(x)), c(1, 8, 0, 0, 0))
  expect_slopes(0, last, 1)
})

test_that("tied extremes share the derivative equally", {
  expect_slopes(c(3, 3, 1), max, c(0.5, 0.5, 0))
  expect_slopes(0, function(x) max(x, 0) + log1p(exp(-abs(x))), 0.5)
  expect_slopes(rbind(c(1, 1, 1, 1), c(2, 0, 5, 0)), function(x) sum(rowMins(x)),
                c(0.25, 0, 0.25, 0.5, 0.25, 0, 0.25, 0.5))
  expect_slopes(c(1, 3, 3, 2), function(x) sum(cummax(x)), c(1, 2, 1, 0))
  expect_slopes(c(2, 1, 2, 2, 5), median, c(1, 0, 1, 1, 0) / 3)
})

test_that("a determinant has its cofactors at any rank and size", {
  cofactors <- function(x) {
    c(outer(seq_len(nrow(x)), seq_len(nrow(x)), Vectorize(function(i, j) {
      round((-1)^(i + j) * det(x[-i, -j, drop = FALSE]))
    })))
  }
  singular <- list(
    matrix(c(1, 2, 2, 4), 2), matrix(c(0, 0, 1, 0), 2), matrix(0, 2, 2), matrix(1, 3, 3),
    cbind(0, c(1, 2, 4), c(2, 1, 2)), cbind(c(1, 2, 4), c(2, 4, 8), c(1, 0, 2)),
    cbind(0, c(2, 0, 0), c(1, 4, 0))
  )
  in_each_form(forms = list(list(), small_gpu), {
    for (x in singular) expect_slopes(x, det, cofactors(x))
  })
  expect_slopes(matrix(0), det, 1)
  expect_slopes(diag(c(1e-200, -1e-200)), det, c(-1e-200, 0, 0, 1e-200))
  expect_slopes(diag(c(1e-30, 1e-30)), det, c(1e-30, 0, 0, 1e-30), "float")
})

test_that("norms, deviations and factors keep their derivatives at any scale", {
  for (scale in c(1e-25, 1e25)) {
    expect_slopes(cbind(3, 4) * scale, function(x) norm(x, "F"), c(0.6, 0.8), "float")
    expect_slopes(c(1, 2, 6) * scale, sd, c(-2, -1, 3) / 2 / sqrt(7), "float")
  }
  square <- matrix(c(4, 1, 1, 3), 2)
  for (fn in c(function(x) sum(log(diag(chol(x)))), function(x) sum(log(solve(x, 1:2))))) {
    expect_slopes(square * 1e-300, fn, c(gradient_at(square, fn)) * 1e300)
  }
})

test_that("a missing element of a factor spoils nothing once its results are removed", {
  gappy <- gpuMatrix(cbind(c(1, NA, 2), 1:3))
  expect_slopes(diag(2), function(x) sum(gappy %*% x, na.rm = TRUE), c(3, 4, 3, 4))
})

test_that("close points that are far from the others have accurate derivatives", {
  total <- function(x) sum(gpuDistance(x))
  want <- c(-3, -1, 4, -3, 1, 2) * 2 / sqrt(5)
  expect_slopes(cbind(c(0, 1e-6, 1000), c(0, 2e-6, 500)), total, want, "float")
  expect_slopes(cbind(c(0, 1e-12, 1000), c(0, 2e-12, 500)), total, want)
})
