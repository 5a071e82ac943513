skip_without_device()

test_that("every type survives the round trip, with NA apart from NaN", {
  in_each_form(forms = list(list(), small_gpu), expect_all_as_base(
    V(specials), VF(specials), VF(rep(specials, 20)), V(whole_specials), M(flags), M(titled),
    V(named), V(numeric()), M(matrix(0, 0, 3)), V(NA), V(NaN), VF(NA_real_), V(NA_integer_),
    M(scale(wide)), M(matrix(16777217)) - 16777216, M(matrix(1e39))
  ))
})

test_that("transfers of many pieces arrive whole, mapped or staged", {
  withr::local_seed(1)
  values <- c(as_float_values(rnorm(1500007)), NA)
  in_each_form(forms = list(list(unified = FALSE), list()), {
    expect_identical(as.vector(gpuVector(values)), values)
    expect_identical(as.vector(gpuVector(values, type = "float")), values)
    expect_identical(as.vector(gpuVector(values > 0)), values > 0)
  })
})

test_that("gpuMatrix() shapes data as matrix() does", {
  calls <- alist(
    f(1:6, 2), f(1:6, ncol = 2), f(1:6, 2, byrow = TRUE), f(1:2, 2, 3), f(1:3, 2, 3, TRUE), f(1:4),
    f(0, 2, 3), f(nrow = 2, ncol = 2), f(1:5, 2), f(numeric(), 2, 2), f(1, 0, 3),
    f(numeric(), 0), f(1:4, -1), f(1:4, NA), f(wide, 3), f(1:4, 2, dimnames = list(1:2, NULL)),
    f(1:4, 2, dimnames = list(1:3, NULL))
  )
  for (call in calls) {
    expect_as_base(code = bquote({
      f <- if (identical(M, identity)) matrix else M
      .(call)
    }))
  }
  # Under R CMD check, base R makes this warning an error.
  expect_warning(cut_short <- gpuMatrix(1:6, 2, 2), "does not fit")
  expect_identical(cut_short[], matrix(1:4, 2))
})

test_that("gpuVector() recycles, and holds zeros by default", {
  expect_identical(as.vector(gpuVector(length = 3)), c(0, 0, 0))
  expect_identical(as.vector(gpuVector(length = 2, type = "integer")), c(0L, 0L))
  expect_identical(as.vector(gpuVector(1:2, 5)), c(1L, 2L, 1L, 2L, 1L))
  expect_identical(to_host(gpuVector(titled)), as.vector(titled))
  expect_identical(vclMatrix, gpuMatrix)
  expect_identical(vclVector, gpuVector)
})

test_that("a scalar fill uploads nothing", {
  expect_identical(counted(gpuMatrix(2, 30, 40))$uploads, 0)
})

test_that("type converts on the device as R's coercions do", {
  values <- c(specials, 3e9)
  expect_warning(converted <- as.vector(gpuVector(gpuVector(values), type = "integer")), "range")
  expect_identical(converted, suppressWarnings(as.integer(values)))
  expect_identical(as.vector(gpuVector(gpuVector(values), type = "logical")), as.logical(values))
  expect_identical(to_host(gpuMatrix(gpuMatrix(titled), type = "float")), titled)
  expect_identical(as.vector(gpuVector(c(2.7, NA), type = "integer")), c(2L, NA))
  floats <- gpuVector(specials, type = "float")
  expect_identical(is.nan(as.vector(gpuVector(floats, type = "double"))), is.nan(specials))
  expect_identical(counted(gpuVector(floats, type = "double"))$downloads, 0)
})

test_that("the option clmatrix.type decides for ordinary doubles only", {
  doubles <- gpuVector(1.5)
  withr::local_options(clmatrix.type = "float")
  expect_identical(typeof(gpuMatrix(wide)), "float")
  expect_identical(typeof(gpuMatrix(whole)), "integer")
  expect_identical(typeof(gpuMatrix(whole) / 2L), "float")
  expect_identical(typeof(gpuVector(doubles) * 2), "double")
  withr::local_options(clmatrix.type = "half")
  expect_error(gpuMatrix(wide), "clmatrix.type", class = "clmatrix_argument_error")
})

test_that("data as users hold it gives the same as clean data", {
  expect_identical(to_host(gpuMatrix(mtcars)), as.matrix(mtcars))
  mixed <- data.frame(a = 1:2, b = c(TRUE, NA), c = c(0.5, 1))
  expect_identical(to_host(gpuMatrix(mixed)), as.matrix(mixed))
  expect_identical(to_host(gpuMatrix(tibble::as_tibble(mixed))), as.matrix(mixed))
  expect_identical(dim(gpuMatrix(mtcars[0, ])), c(0L, 11L))
  expect_identical(to_host(gpuVector(Nile)), as.vector(Nile))
  expect_identical(to_host(gpuMatrix(EuStockMarkets)), EuStockMarkets[seq_len(1860), ])
  counts <- table(cyl = mtcars$cyl, am = mtcars$am)
  expect_identical(to_host(gpuMatrix(counts)), unclass(counts))
  expect_identical(to_host(gpuVector(table(mtcars$am))), c(table(mtcars$am)))
  expect_identical(to_host(gpuMatrix(Matrix::Diagonal(3))), diag(3))
})

test_that("bad data gets an error that names the cause", {
  expect_error(gpuMatrix(iris), "`Species` is of class factor", class = "clmatrix_type_error")
  expect_error(gpuVector(letters), "character", class = "clmatrix_type_error")
  expect_error(gpuVector(Sys.Date()), "Date", class = "clmatrix_type_error")
  expect_error(gpuVector(1i, type = "double"), "complex", class = "clmatrix_type_error")
  expect_error(gpuVector(NULL), "NULL", class = "clmatrix_type_error")
  expect_error(gpuVector(1, type = "half"), "\"float\"", class = "clmatrix_argument_error")
  expect_error(gpuMatrix(0, 1e7, 1e7), "GB", class = "clmatrix_memory_error")
  expect_error(gpuMatrix(0, 1e10, 1e10), class = "clmatrix_shape_error")
})
