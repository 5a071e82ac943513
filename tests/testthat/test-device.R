test_that("loading is silent and touches no device", {
  skip_if_not(file.exists("/proc/self/maps"))
  skip_if_not_installed("callr")
  loaded <- callr::r(function() {
    said <- capture.output(library(clmatrix), type = "message")
    gpuSync()
    list(said = said, drivers = grep("pocl|nvidia", readLines("/proc/self/maps"), value = TRUE))
  })
  expect_identical(loaded, list(said = character(), drivers = character()))
})

test_that("with no driver there are no devices, and the error says what to install", {
  skip_on_os(c("mac", "windows"))
  seen <- in_new_process(env = c(OCL_ICD_VENDORS = withr::local_tempdir()), function() {
    list(nrow(gpuDevices()), tryCatch(gpuVector(1), clmatrix_device_error = conditionMessage))
  })
  expect_identical(seen[[1L]], 0L)
  expect_match(seen[[2L]], "pocl-opencl-icd")
})

skip_without_device()

test_that("devices are listed best first", {
  devices <- gpuDevices()
  expect_identical(names(devices)[1:6], c("id", "name", "type", "double", "memory", "unified"))
  expect_false(is.unsorted(match(devices$type, c("gpu", "accelerator", "cpu"))))
})

test_that("a device is picked by id or by name, and a wrong one is an error", {
  name <- gpuDevices()$name[1L]
  expect_identical(withGpu(name, gpuDevice()), 1L)
  expect_identical(withGpu(paste0("^", tolower(substr(name, 1L, 3L))), gpuDevice()), 1L)
  for (wrong in list(99, "no such (device", c(1, 1), NA, 1.5, TRUE)) {
    expect_error(gpuUse(wrong), name, fixed = TRUE, class = "clmatrix_device_error")
  }
  expect_error(gpuDevice(1), class = "clmatrix_type_error")
})

test_that("objects on two devices are moved on request and never mixed", {
  seen <- in_new_process(env = c(POCL_DEVICES = "pthread pthread", CLMATRIX_DEVICE = "2"),
                         function() {
    if (nrow(gpuDevices()) < 2L) {
      return(NULL)
    }
    second <- gpuMatrix(1:6, 2)
    first <- withGpu(1, gpuVector(1:2))
    list(
      devices = c(gpuDevice(first), gpuDevice(second), gpuDevice(first * 2), gpuUse(1),
                  gpuDevice()),
      mixed = tryCatch(second + first, clmatrix_device_error = conditionMessage),
      moved = as.matrix(second + gpuVector(first, device = 2))
    )
  })
  skip_if(is.null(seen), "only one device")
  expect_identical(seen$devices, c(1L, 2L, 1L, 2L, 1L))
  expect_match(seen$mixed, "2 x 3 matrix is on device 2.*length 2 is on device 1")
  expect_identical(seen$moved, matrix(1:6, 2) + 1:2)
})

test_that("gpuSync() evaluates what is in lists and returns its first argument", {
  pending <- list(a = gpuVector(1:3) + 1L, b = list(gpuVector(1:3) * 2L, "text"))
  expect_identical(counted(pending)$launches, 2)
  expect_identical(expect_invisible(gpuSync(5, pending)), 5)
  expect_null(gpuSync())
})
