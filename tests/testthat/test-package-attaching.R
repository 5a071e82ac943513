skip_without_device()

test_that("a package that was attached earlier keeps the calls without device objects", {
  skip_if_not_installed("callr")
  answers <- callr::r(function() {
    other <- list(dnorm = function(x, ...) "theirs", rowMins = function(x, rows) rows,
                  dexp = function(x, rate = 1, log = FALSE) c(rate, log), gpuVector = stop,
                  df = 7)
    attach(other)
    empty <- list(substitute())
    library(clmatrix)
    list(dnorm(0), rowMins(diag(2), rows = 2), dnorm(gpuVector(0))[], pnorm(0), formals(pnorm),
         do.call(dexp, c(0, empty, 2)), identical(solve, clmatrix::solve), df, df(0, 2, 3))
  })
  expect_equal(answers, list("theirs", 2, stats::dnorm(0), 0.5, formals(stats::pnorm), 1:2, TRUE,
                             7, 1))
})

test_that("a condition raised in an argument keeps its class", {
  as_user <- function(expr) eval(substitute(expr), globalenv())
  expect_error(as_user(colSums(gpuMatrix(1:4, 2) + diag(3))), class = "clmatrix_shape_error")
  expect_error(as_user(crossprod(1, stop(errorCondition("own", class = "own")))), class = "own")
})

test_that("a missing argument can be handed on", {
  inverse <- eval(quote(function(a, b) solve(a, b)), globalenv())
  expect_identical(inverse(square), base::solve(square))
  expect_equal(inverse(gpuMatrix(square))[], base::solve(square))
})

test_that("attaching the package changes nothing for ordinary objects", {
  # R 4.2's check would abort inside base R at some of these arguments.
  withr::local_envvar(`_R_CHECK_LENGTH_1_LOGIC2_` = NA, `_R_CHECK_LENGTH_1_CONDITION_` = NA)
  masked <- intersect(getNamespaceExports("clmatrix"),
                      c(ls(baseenv()), getNamespaceExports("stats")))
  arguments <- list(list(named), list(titled), list(square, square), list(named, 2), list(letters),
                    list(mtcars[1:3]), list(flags, 1, 2), list(factor(2:1)), list(NULL))
  outcome <- function(f, given) {
    tryCatch(suppressWarnings(withr::with_seed(1, do.call(f, given))), error = function(error) {
      "error"
    })
  }
  for (name in masked) {
    ours <- lapply(arguments, outcome, f = getExportedValue("clmatrix", name))
    theirs <- lapply(arguments, outcome, f = host_makers[[name]])
    expect_equal(ours, theirs, ignore_attr = "call", label = name)
  }
})

test_that("Matrix may be attached before or after", {
  expect_alike_beside_matrix(function(m) {
    sparse <- Matrix::Matrix(m, sparse = TRUE)
    lapply(list(m, gpuMatrix(m), sparse), function(x) {
      lapply(list(colSums(x), crossprod(x), diag(x), which(x > 2), norm(x), kronecker(x, m), t(x),
                  mean(x), x %*% sparse, sparse + x, cbind(x, sparse)), as.numeric)
    })
  }, square)
})
