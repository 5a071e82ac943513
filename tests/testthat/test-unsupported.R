skip_without_device()

test_that("calls with no form for the device name the remedy", {
  x <- gpuMatrix(square)
  for (name in c(refused_generics, refused_closures, "Re", "factor")) {
    expect_error(do.call(name, list(x)), "as.matrix", class = "clmatrix_unsupported_error")
  }
})

test_that("what R cannot dispatch gives no wrong number", {
  x <- gpuVector(1:2)
  ordinary <- c(5, 6)
  for (call in alist(ordinary[x], max(0, x), sum(1, x), if (x[1:2] > 0) 1,
                     base::colSums(gpuMatrix(square)),
                     compiler::cmpfun(function() for (value in x) value)())) {
    expect_error(eval(call))
  }
  expect_type(c(0, x), "list")
  expect_identical(replace(ordinary, 1:2, x), c(1, 2))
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
