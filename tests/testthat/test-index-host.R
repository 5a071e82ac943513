skip_without_device()
withr::local_seed(9)
withr::local_options(clmatrix.type = "float")

test_that("values on the host give the same answers", {
  same <- function(x, metric, type = "float") {
    answers <- function(values) {
      index <- gpuIndex(x[1:2500, ], metric, type, values = values)
      index <- rbind(index, gpuMatrix(x[-(1:2500), ]))
      list(gpuSearch(index, x[1L, ], 5), gpuSearch(index, x[2:9, ], 5),
           gpuSearch(index, x[2:9, ], 3, 3 * 1:900), gpuSearch(index, x[1:2, ], 1100))
    }
    expect_identical(answers("host"), answers("device"), label = metric)
  }
  for (kind in names(vector_sets)) same(vector_sets[[kind]](3000, 32), sample(metrics, 1))
  for (metric in metrics) same(awkward_vectors(3000, 32), metric)
  same(awkward_vectors(3000, 20), "dot", "double")
  # A batch keeps lists of rows, which overflow for the queries among the duplicates.
  x <- random_matrix(3000, 32)
  x[c(2, 5, 1001:2900), ] <- 3
  with_device_settings(bounding_on_gpu, same(x, "dot"))
})

test_that("such an index is edited, saved and converted like any other", {
  x <- awkward_vectors(300, 32)
  index <- gpuIndex(x, "euclidean", values = "host")
  expect_as_one_device(index, x, "euclidean")
  expect_edits(index, x, "euclidean", 8)
  expect_output(print(index), "15.* kB on device.* and 38.4 kB on the host")
  expect_output(print(gpuIndex(unserialize(serialize(index[-1, ], NULL)))), "on the host")
  expect_equal(gpuDots(index, x[1L, ])[], drop(x %*% x[1L, ]), tolerance = 1e-5)
  back <- gpuIndex(index, values = "device")
  expect_no_match(capture_output(print(back)), "host")
  expect_as_one_device(gpuIndex(back, values = "host"), x, "euclidean")
  narrow <- gpuIndex(x[, 1:8], values = "host")
  expect_no_match(capture_output(print(narrow)), "host")
  expect_as_one_device(narrow[-1, ], x[-1, 1:8], "dot")
  expect_error(gpuIndex(x, values = "disk"), "`values`", class = "clmatrix_argument_error")
})

test_that("only the codes stay on the device, and a search sends few rows", {
  x <- random_matrix(8000, 128)
  before <- bytes_in_use()
  index <- gpuIndex(x, "cosine", values = "host")
  loaded <- unserialize(serialize(index, NULL))
  stats <- counted(gpuSearch(index, x[1L, ], 10))
  expect_lt(stats$upload_bytes, 200 * 128 * 4)
  expect_lt(stats$download_bytes, 1000)
  expect_lte(stats$launches, 20)
  expect_identical(counted(as.matrix(index))$downloads, 0)
  gpuSearch(loaded, x[1L, ])
  expect_lte(bytes_in_use() - before, 2 * (8000 * (128 + 16) + 1024))
})

test_that("a set of twice the device's memory is built and searched", {
  x <- vector_sets$nearly_equal(8000, 128)
  x[1:4000, ] <- random_matrix(4000, 128)
  expected <- gpuSearch(gpuIndex(x), x[c(1, 8000), ], 3)
  with_device_settings(list(memory = bytes_in_use() + 8000 * 128 * 2), {
    expect_error(gpuIndex(x), class = "clmatrix_memory_error")
    index <- gpuIndex(x, values = "host")
    expect_identical(gpuSearch(index, x[c(1, 8000), ], 3), expected)
    expect_identical(as.matrix(index[-1, ]), as_float_values(x[-1, ]))
  })
})
