skip_without_device()

test_that("a package that was attached earlier keeps the calls without device objects", {
  skip_if_not_installed("callr")
  answers <- callr::r(function() {
    other <- list(dnorm = function(x, ...) "theirs", rowMins = function(x, rows) rows,
                  gpuVector = stop)
    attach(other)
    library(clmatrix)
    list(dnorm(0), rowMins(diag(2), rows = 2), dnorm(gpuVector(0))[], pnorm(0), formals(pnorm))
  })
  expect_equal(answers, list("theirs", 2, stats::dnorm(0), 0.5, formals(stats::pnorm)))
})
