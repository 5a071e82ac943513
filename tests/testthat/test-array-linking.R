skip_without_device()

test_that("another package runs ViennaCL on device objects, with no transfer", {
  skip_on_cran()
  skip_on_os(c("mac", "windows"))
  skip_if(!nzchar(system.file("include", package = "RViennaCL")), "no headers to compile with")
  folder <- withr::local_tempdir()
  file.copy(test_path("fixtures", "borrower"), folder, recursive = TRUE)
  dir.create(library <- file.path(folder, "library"))
  writeLines("CXX17FLAGS = -O0 -w", makevars <- file.path(folder, "Makevars"))
  withr::local_envvar(R_MAKEVARS_USER = makevars,
                      R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
  log <- system2(file.path(R.home("bin"), "R"), stdout = TRUE, stderr = TRUE,
                 c("CMD INSTALL -l", shQuote(c(library, file.path(folder, "borrower")))))
  expect_null(attr(log, "status"), info = paste(log, collapse = "\n"))
  name <- "borrower" # R CMD check would take a literal for an undeclared dependency.
  borrower <- loadNamespace(name, library)
  withr::defer(unloadNamespace(name))

  triangle <- base::chol(crossprod(random_matrix(9, 7)))
  a <- gpuMatrix(triangle / 2)
  b <- gpuVector(1:7)
  used <- counted(solution <- borrower$triangular_solution(a * 2, b))
  expect_identical(c(used$uploads, used$downloads), c(0, 0))
  expect_equal((solution + 1)[], base::backsolve(triangle, 1:7) + 1)
  expect_identical(b[], 1:7)

  result <- borrower$doubled_transpose(gpuMatrix(wide))
  expect_identical(typeof(result), "float")
  expect_equal(result[], 2 * t(wide), tolerance = 1e-6)

  expect_error(borrower$doubled_transpose(wide), "gpuMatrix", class = "clmatrix_type_error")
  expect_error(borrower$doubled_transpose(gpuVector(length = 0)), class = "clmatrix_shape_error")
  expect_error(gpuGrad(function(x) sum(borrower$doubled_transpose(x)))(wide), "derivative")
})
