skip_without_device()
withr::local_seed(3)
withr::local_options(clmatrix.type = "float")

test_that("an index has the shape, names, type and values of its data", {
  index <- gpuIndex(mtcars, "cos")
  expect_identical(dim(index), dim(mtcars))
  expect_identical(dimnames(index), dimnames(mtcars))
  expect_identical(as.matrix(index), as_float_values(as.matrix(mtcars)))
  expect_identical(gpuDevice(index), gpuDevice())
  expect_output(print(index), "gpuIndex float \\[32 x 11\\], cosine, 1.5 kB on device")
  expect_identical(typeof(gpuIndex(gpuMatrix(whole))), "float")
  expect_identical(typeof(gpuIndex(gpuMatrix(wide, type = "double"))), "double")
  expect_output(print(gpuIndex(index, type = "double")), "double \\[32 x 11\\], cosine")
  expect_identical(as.matrix(gpuIndex(wide[0, ])), wide[0, ])
})

test_that("rows added in pieces are searched as one set", {
  x <- random_matrix(1500, 40) + rep(c(0, 5, -2), each = 500)
  queries <- x[c(1, 600, 1200, 1499, 1500), ] + 0.1
  for (metric in metrics) {
    index <- rbind(gpuIndex(x[0, ], metric), x[1:1000, ], NULL, gpuMatrix(x[1001:1400, ]),
                   gpuIndex(x[1401:1480, ]), as.data.frame(x[1481:1499, ]), x[1500, ])
    expect_gt(length(index@.pieces), 3L)
    expected <- gpuSearch(gpuIndex(x, metric), queries, 6)
    with_device_settings(bounding, {
      expect_identical(gpuSearch(index, queries, 6), expected)
      expect_identical(gpuSearch(index, queries[4L, ], 6)$index[1L, ], expected$index[4L, ])
    })
  }
  expect_identical(rownames(rbind(gpuIndex(wide), titled, last = 1:3)), c("", "", "a", "b", "last"))
  expect_identical(as.matrix(rbind(gpuIndex(titled), titled[, 3:1]))[3:4, ],
                   as.matrix(gpuIndex(titled)))
})

test_that("adding rows sends only those, and leaves few pieces", {
  index <- gpuIndex(random_matrix(500, 32))
  expect_identical(counted(rbind(index, random_matrix(500, 32)))$upload_bytes, 500 * 32 * 4)
  for (i in 1:40) index <- rbind(index, rnorm(32))
  expect_lte(length(index@.pieces), 6L)
})

test_that("an index can pass the device's largest array", {
  x <- random_matrix(3000, 32)
  expected <- gpuSearch(gpuIndex(x), x[1:5, ], 3)
  with_device_settings(c(bounding, max_buffer = 1e5), {
    expect_identical(gpuSearch(gpuIndex(x), x[1:5, ], 3), expected)
  })
})

test_that("an index is a value", {
  source <- gpuMatrix(diag(3))
  index <- gpuIndex(t(source))
  grown <- rbind(index, c(9, 0, 0), matrix(0, 4, 3))
  source[2, 2] <- 50
  gpuSync(source)
  expect_identical(gpuSearch(index, c(2, 1, 0)), list(index = matrix(1L), score = matrix(2)))
  expect_identical(gpuSearch(grown, c(2, 1, 0))$index, matrix(4L))
  expect_identical(as.matrix(index), diag(3))
})

test_that("an index takes at most 1.3 times its values and 16 bytes a row", {
  for (width in c(1, 16, 17, 33, 67, 129)) {
    before <- bytes_in_use()
    index <- gpuIndex(matrix(1, 4100, width), "cosine")
    expect_lte(bytes_in_use() - before, 4100 * (1.3 * 4 * width + 16))
    rm(index)
    expect_identical(bytes_in_use(), before)
  }
})

test_that("gpuDots takes an index", {
  x <- matrix(as.double(1:30), 10, dimnames = list(letters[1:10], NULL))
  index <- rbind(gpuIndex(x[1:8, ], "cosine"), x[9:10, ])
  expect_identical(gpuDots(index, 1:3)[], drop(x %*% 1:3))
  expect_identical(gpuDots(index, x[1:2, ])[], tcrossprod(x, x[1:2, ]))
  expect_identical(gpuDots(index, x, paired = TRUE)[], rowSums(x^2))
  expect_error(gpuDots(index, 1:2), "length 3", class = "clmatrix_shape_error")
})

test_that("a saved index is whole, and is uploaded once, on first use", {
  index <- rbind(gpuIndex(mtcars[1:30, ], "euclidean"), mtcars[31:32, ])
  loaded <- unserialize(serialize(index, NULL))
  expect_identical(counted(as.matrix(loaded))$uploads, 0)
  expect_identical(gpuSearch(loaded, mtcars, 3), gpuSearch(index, mtcars, 3))
  expect_identical(counted(gpuSearch(loaded, 1:11))$uploads, 1)
  empty <- unserialize(serialize(gpuIndex(wide[0, ]), NULL))
  expect_identical(as.matrix(rbind(empty, wide)), wide)
})

test_that("a saved index opens on a device with smaller arrays", {
  x <- random_matrix(3000, 32)
  index <- gpuIndex(x)
  expected <- list(gpuSearch(index, x[1:5, ], 3), gpuDots(index, x[1L, ])[], as.matrix(index))
  loaded <- unserialize(serialize(index, NULL))
  with_device_settings(list(max_buffer = 1e5), {
    expect_identical(gpuSearch(loaded, x[1:5, ], 3), expected[[1L]])
    expect_equal(gpuDots(loaded, x[1L, ])[], expected[[2L]], tolerance = 1e-6)
    expect_identical(as.matrix(rbind(loaded, x[1L, ]))[1:3000, ], expected[[3L]])
    expect_identical(as.matrix(unserialize(serialize(loaded, NULL))), expected[[3L]])
  })
})

test_that("the sample of each format opens in a new process", {
  found <- in_new_process(function(files) {
    lapply(files, function(file) gpuSearch(readRDS(file), c(y = 4, x = 3), 2))
  }, normalizePath(test_path("fixtures", sprintf("index-format-%d.rds", 1:2))))
  nearest <- list(index = t(c(4L, 1L)), score = t(c(0, 5)), name = t(c("d", "a")))
  expect_identical(found, list(nearest, nearest))
})

test_that("an index is saved in its own type, and by R's older format too", {
  index <- gpuIndex(matrix(0.5, 1000, 10), type = "float")
  expect_lt(length(serialize(index, NULL)), 45000)
  loaded <- unserialize(serialize(index, NULL, version = 2))
  expect_identical(gpuSearch(loaded, 1:10, 2), gpuSearch(index, 1:10, 2))
  expect_identical(typeof(loaded), "float")
})

test_that("newer and damaged indexes get a clear error", {
  fails <- function(pattern, slots) {
    index <- gpuIndex(titled)
    for (name in names(slots)) attr(index, name) <- slots[[name]]
    expect_error(gpuSearch(unserialize(serialize(index, NULL)), 1:3), pattern,
                 class = "clmatrix_format_error")
  }
  fails("newer clmatrix", list(.version = 3L))
  fails("damaged: its metric", list(.metric = "city"))
  fails("damaged: its pieces", list(.pieces = list(gpuMatrix(wide), gpuMatrix(t(wide)))))
  fails("damaged: its names", list(.labels = list("a", NULL)))
  fails("damaged", list(.pointer = 1))
})

test_that("bad input gets an error that names the cause", {
  expect_error(gpuIndex(1:3), "must be a matrix", class = "clmatrix_shape_error")
  expect_error(gpuIndex(wide[, 0]), "at least one column", class = "clmatrix_shape_error")
  expect_error(gpuIndex(iris), "column `Species`", class = "clmatrix_type_error")
  expect_error(gpuIndex(wide, "manhattan"), "`metric`", class = "clmatrix_argument_error")
  expect_error(gpuIndex(wide, type = "integer"), "\"float\" or", class = "clmatrix_type_error")
  expect_error(with_device_settings(list(double = FALSE), gpuIndex(wide, type = "double")),
               "type = \"float\"", class = "clmatrix_type_error")
  expect_error(rbind(gpuIndex(wide), 1:2), "length 3, not 2", class = "clmatrix_shape_error")
  expect_error(rbind(wide, gpuIndex(wide)), "must come before", class = "clmatrix_argument_error")
})

test_that("an index refuses to be a matrix, and names the way to one", {
  index <- gpuIndex(diag(3))
  for (f in list(function(x) x[, 1], function(x) x[1], gpuMatrix, function(x) cbind(x, 1),
                 function(x) `colnames<-`(x, 1:3))) {
    expect_error(f(index), "as.matrix", class = "clmatrix_unsupported_error")
  }
})
