skip_without_device()

test_that("row and column statistics are those of apply()", {
  inputs <- alist(M(titled), M(holed), MF(holed), M(whole), M(flags), M(matrix(c(NA, 1, NA, 2), 2)),
                  M(matrix(1:3, 1)))
  for (name in alist(rowMins, colMins, rowMaxs, colMaxs, rowVars, colVars)) {
    for (input in inputs) {
      expect_as_base(code = bquote(.(name)(.(input))))
      expect_as_base(code = bquote(.(name)(.(input), na.rm = TRUE)))
    }
  }
  expect_identical(rowMaxs(titled), c(a = 5, b = 6))
})

test_that("variances are accurate far from zero, in float too", {
  withr::local_seed(1)
  x <- as_float_values(random_matrix(500, 3) + 1e6)
  expect_all_as_base(colVars(MF(x)), rowVars(MF(t(x))), colVars(M(x * 1e3)))
})
