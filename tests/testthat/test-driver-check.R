skip_without_device()

test_that("a driver that miscompiles or cannot compile is refused, with the reason", {
  faults <- list(
    "place of a maximum wrong" = c("place < best_place", "place > best_place"),
    "rounding of a sum wrong" = c("(huge + near_one) - huge", "near_one"),
    "rejected a kernel" = c("mul_hi(", "unknown_function(")
  )
  for (reason in names(faults)) {
    fault <- stats::setNames(faults[[reason]], c("MOCK_FROM", "MOCK_TO"))
    seen <- with_mock_driver(env = fault, function() {
      refusal <- function(expr) tryCatch(expr, clmatrix_device_error = conditionMessage)
      list(devices = gpuDevices(),
           errors = c(refusal(gpuVector(1)), refusal(gpuUse(1)), refusal(gpuRunif(1, device = 1))))
    })
    expect_false(any(seen$devices$usable))
    expect_match(c(seen$devices$problem, seen$errors), reason)
    expect_match(seen$errors, "not usable.*install")
  }
})

test_that("the next device is taken, with one warning", {
  skip_if_not(grepl("Portable", gpuDevices()$platform[1L]), "the test needs PoCL's two drivers")
  seen <- with_mock_driver(env = c(POCL_DEVICES = "basic pthread"), function() {
    mocked(VERSION = "OpenCL 1.1 Mesa", expr = try(gpuUse(1), silent = TRUE))
    warnings <- testthat::capture_warnings(ids <- c(gpuDevice(), withGpu("cpu", gpuDevice())))
    list(ids = ids, warnings = warnings, devices = gpuDevices(), offered = offer_devices()$ids)
  })
  expect_identical(c(seen$ids, seen$offered), c(2L, 2L, 2L))
  expect_length(seen$warnings, 1L)
  expect_match(seen$warnings, "device 1 .* only OpenCL 1.1, .* using device 2")
  expect_identical(seen$devices$usable, c(FALSE, TRUE))
  expect_identical(is.na(seen$devices$problem), c(FALSE, TRUE))
})

test_that("the check is one uncounted kernel, and a pass is remembered", {
  work <- function(folder) {
    Sys.setenv(CLMATRIX_CACHE = folder)
    list(calls = sub(" .*", "", logged(gpuDevice())), counted = sum(unlist(gpuStats())))
  }
  folder <- withr::local_tempdir()
  expect_identical(with_mock_driver(work, folder), list(calls = c("build", "launch"), counted = 0))
  expect_identical(with_mock_driver(work, folder), list(calls = character(), counted = 0))
})
