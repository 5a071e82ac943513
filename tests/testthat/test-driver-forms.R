skip_without_device()

test_that("kernels are cached on disk, and a damaged cache costs only a compile", {
  folder <- withr::local_tempdir()
  run <- function() {
    in_new_process(env = c(CLMATRIX_CACHE = folder), function() {
      c(sum(gpuVector(1:4)), gpuStats()$compiles)
    })
  }
  expect_identical(run(), c(10, 1))
  expect_identical(run(), c(10, 0))
  for (file in list.files(folder, full.names = TRUE)) {
    writeBin(readBin(file, "raw", file.size(file) - 20), file)
  }
  expect_identical(run(), c(10, 1))
})

test_that("a cache that cannot be written, or that several processes write, is harmless", {
  work <- function() sum(gpuVector(1:4))
  not_a_folder <- withr::local_tempfile(lines = "")
  expect_identical(in_new_process(work, env = c(CLMATRIX_CACHE = file.path(not_a_folder, "x"))),
                   10L)

  shared <- c(callr::rcmd_safe_env(), CLMATRIX_CACHE = withr::local_tempdir())
  writers <- replicate(3L, callr::r_bg(function() sum(clmatrix::gpuVector(1:4)), env = shared))
  expect_identical(vapply(writers, function(writer) writer$wait()$get_result(), 0L), rep(10L, 3L))
  # The sum's kernel, that of the driver's check, and its pass.
  expect_length(list.files(shared[["CLMATRIX_CACHE"]]), 3L)
})

test_that("a broken platform does not hide the others", {
  vendors <- list.files(Sys.getenv("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"), full.names = TRUE)
  skip_if(length(vendors) == 0L, "no folder of drivers")
  folder <- withr::local_tempdir()
  file.copy(vendors, folder)
  writeLines("libmissing.so", file.path(folder, "0-missing.icd"))
  writeLines("libm.so.6", file.path(folder, "1-not-a-driver.icd"))
  expect_identical(in_new_process(function() gpuDevices()$name, env = c(OCL_ICD_VENDORS = folder)),
                   gpuDevices()$name)
})

test_that("under R CMD check nothing is written to the user's folders, and two cores are used", {
  skip_without_device()
  home <- withr::local_tempdir()
  settings <- c(`_R_CHECK_PACKAGE_NAME_` = "clmatrix", CLMATRIX_CACHE = "", HOME = home,
                XDG_CACHE_HOME = home, R_USER_CACHE_DIR = home)
  units <- in_new_process(env = settings, function() {
    stopifnot(sum(gpuVector(1:3)) == 6, Sys.getenv("XDG_CACHE_HOME") == Sys.getenv("HOME"))
    subset(gpuDevices(), grepl("Portable", platform))$units
  })
  expect_true(all(units <= 2))
  expect_identical(list.files(home, all.files = TRUE, recursive = TRUE), character())
})
