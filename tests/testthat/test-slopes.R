skip_without_device()

test_that("pmin() and pmax() share the slope at a tie", {
  for (extreme in c(pmin, pmax)) {
    expect_identical(gradient_at(c(2, 2), function(x) extreme(x[1], x[2])), c(0.5, 0.5))
    expect_identical(gradient_at(c(2, 2), function(x) sum(extreme(x, c(2, NA), na.rm = TRUE))),
                     c(0.5, 1))
  }
  expect_identical(gradient_at(0, function(x) pmax(x, 0) + log1p(exp(-abs(x)))), 0.5)
})
