skip_without_device()
withr::local_seed(2)
withr::local_options(clmatrix.type = "float")

points <- rbind(a = c(1, 0), b = c(0, 2), c = c(-3, 0), d = c(3, 4))

test_that("each metric gives its own scores, best first", {
  search <- function(metric) gpuSearch(gpuIndex(unname(points), metric), c(3, 4), 4)
  expect_identical(search("dot"),
                   list(index = t(c(4L, 2L, 1L, 3L)), score = t(c(25, 8, 3, -9))))
  expect_equal(search("cosine")$score, t(c(1, 0.8, 0.6, -0.6)), tolerance = 1e-6)
  expect_equal(search("euclidean")$score, t(sqrt(c(0, 13, 20, 52))), tolerance = 1e-6)
})

test_that("names are carried into the result", {
  found <- gpuSearch(gpuIndex(points), rbind(left = c(-1, 0), up = c(0, 1)), 2)
  expect_identical(found$name, rbind(left = c("c", "b"), up = c("d", "b")))
  expect_identical(rownames(found$score), c("left", "up"))
})

test_that("data as users hold it gives what clean data does", {
  frame <- data.frame(count = c(3L, 1L, 2L), flag = c(FALSE, TRUE, TRUE), size = c(0.5, 2, -1))
  clean <- unname(as.matrix(frame))
  expected <- gpuSearch(gpuIndex(clean), clean, 3)
  index <- gpuIndex(frame)
  for (query in list(frame, frame[3:1], gpuMatrix(frame[3:1]), gpuMatrix(clean, type = "double"))) {
    expect_identical(gpuSearch(index, query, 3), expected)
  }
  one <- gpuSearch(index, c(1, 0, 1), 3)
  for (query in list(c(1L, 0L, 1L), c(TRUE, FALSE, TRUE), c(flag = 0, size = 1, count = 1),
                     gpuVector(c(2L, 1L, 2L)) - 1L, array(c(1, 0, 1)))) {
    expect_identical(gpuSearch(index, query, 3L), one)
  }
  expect_identical(gpuSearch(index, clean[0, ], 2),
                   list(index = matrix(0L, 0, 2), score = matrix(0, 0, 2)))
})

test_that("column names that match only in part are an error", {
  x <- cbind(a = 1:2, b = 3:4, `c d` = 5:6)
  index <- gpuIndex(x)
  refused <- function(code, pattern) expect_error(code, pattern, class = "clmatrix_argument_error")
  refused(gpuSearch(index, c(b = 1, a = 2, z = 3)), "1 is `b` and not `a`, column 2 is `a`")
  refused(gpuSearch(index, data.frame(a = 1, b = 2, z = 3)), "3 is `z` and not `c d`")
  refused(gpuSearch(index, c(1, a = 2, 3)), "2 is `a` and not `b`")
  refused(gpuDots(index, c(a = 1, a = 2, b = 3)), "gpuDots.*2 is `a`")
  refused(rbind(index, c(a = 1, z = 2, b = 3)), "rbind.*2 is `z`")
  for (query in list(c(a = 1, 2, 3), c(x = 1, y = 2, z = 3), c(a = 1, b = 2, c.d = 3))) {
    expect_identical(gpuSearch(index, query, 2), gpuSearch(index, 1:3, 2))
  }
  expect_identical(gpuDots(index, x[, 3:1], paired = TRUE)[], rowSums(x^2))
})

test_that("a search cut into slices gives the same answer", {
  x <- random_matrix(3000, 32)
  index <- gpuIndex(x, "cosine")
  expected <- lapply(list(1, 1:3, 1:70), function(i) gpuSearch(index, x[i, ], 9))
  tiled <- c(small_gpu, brute_force[1L], search.most_ranked_pairs = 0)
  for (settings in list(list(), bounding, tiled)) {
    with_device_settings(c(settings, slice.work = 2000), {
      index <- gpuIndex(x, "cosine")
      expect_identical(lapply(list(1, 1:3, 1:70), function(i) gpuSearch(index, x[i, ], 9)),
                       expected)
    })
  }
})

test_that("an interrupt stops a search within a pass", {
  skip_on_os("windows")
  downloads <- in_new_process(function() {
    index <- gpuIndex(matrix(rnorm(32000), 1000), type = "float")
    query <- rnorm(32)
    search <- function() gpuSearch(index, query)
    clmatrix:::with_device_settings(list(slice.work = 1), {
      search()
      search()
      gpuStats(reset = TRUE)
      tryCatch(interrupt = identity, {
        tools::pskill(Sys.getpid(), tools::SIGINT)
        search()
        Sys.sleep(1)
      })
    })
    gpuStats()$downloads
  })
  expect_identical(downloads, 0)
})

test_that("ties go to the lower row, NaN comes last and a zero vector has cosine 0", {
  x <- matrix(0, 80, 32)
  x[1:7, 1] <- c(NA, 1, -Inf, Inf, 1, NaN, -1)
  query <- c(1, numeric(31))
  for (settings in list(list(), bounding, brute_force)) {
    with_device_settings(settings, {
      all_rows <- gpuSearch(gpuIndex(x), query, 80)
      expect_identical(c(all_rows$index), c(4L, 2L, 5L, 8:80, 7L, 3L, 1L, 6L))
      expect_identical(c(all_rows$score), c(Inf, 1, 1, numeric(73), -1, -Inf, NaN, NaN))
      best <- function(metric, query) {
        lapply(gpuSearch(gpuIndex(x, metric), rbind(query, 0, 0, 0), 3), function(all) all[1L, ])
      }
      expect_identical(best("dot", query), list(index = c(4L, 2L, 5L), score = c(Inf, 1, 1)))
      expect_identical(best("euclidean", query), list(index = c(2L, 5L, 8L), score = c(0, 0, 1)))
      expect_equal(best("cosine", query), list(index = c(2L, 5L, 8L), score = c(1, 1, 0)),
                   tolerance = 1e-6)
      expect_identical(best("cosine", 0 * query), list(index = c(2L, 5L, 7L), score = numeric(3)))
      expect_identical(best("dot", NA * query), list(index = 1:3, score = rep(NaN, 3)))
    })
  }
})

test_that("a search keeps to the rows that it is given", {
  x <- random_matrix(2000, 32)
  rownames(x) <- paste0("row", 1:2000)
  queries <- random_matrix(5, 32)
  index <- rbind(gpuIndex(x[1:1500, ], "euclidean"), x[-(1:1500), ])
  for (kept in list(sort(sample(2000, 900)), c(3L, 64L, 65L, 1999L))) {
    expected <- gpuSearch(gpuIndex(x[kept, ], "euclidean"), queries, 4)
    expected$index[] <- kept[expected$index]
    mask <- 1:2000 %in% kept
    forms <- list(rev(c(kept, kept)), -which(!mask), mask, gpuVector(mask), rownames(x)[kept])
    for (rows in forms) {
      expect_identical(gpuSearch(index, queries, 4, rows), expected)
    }
    for (settings in list(bounding, brute_force)) {
      with_device_settings(settings, {
        expect_identical(gpuSearch(index, queries, 4, mask), expected)
        expect_identical(gpuSearch(index, queries[1L, ], 4, mask)$index[1L, ], expected$index[1L, ])
      })
    }
  }
})

test_that("only the queries go to the device, and only the answer comes back", {
  index <- gpuIndex(random_matrix(4000, 32))
  with_device_settings(bounding, {
    for (count in c(1, 40)) {
      stats <- counted(gpuSearch(index, random_matrix(count, 32), 10))
      expect_identical(stats[c("uploads", "upload_bytes", "downloads", "download_bytes")],
                       list(uploads = 1, upload_bytes = count * 32 * 4, downloads = 1,
                            download_bytes = count * 10 * 8))
      expect_lte(stats$launches, 10)
    }
    query <- gpuVector(rnorm(32))
    expect_identical(counted(gpuSearch(index, query, 10))$uploads, 0)
  })
})

test_that("bad input gets an error that names the cause", {
  index <- gpuIndex(points)
  fails <- function(code, pattern, kind) {
    expect_error(code, pattern, class = paste0("clmatrix_", kind, "_error"))
  }
  fails(gpuSearch(points, 1:2), "make one with gpuIndex", "type")
  fails(gpuSearch(index, 1:3), "length 3; a query must be a vector of length 2", "shape")
  fails(gpuSearch(index, matrix(1:2)), "2 x 1 matrix", "shape")
  fails(gpuSearch(index, c("1", "2")), "not character", "type")
  fails(gpuSearch(index, NULL), "not NULL", "type")
  fails(gpuSearch(index, data.frame(a = 1, b = "x")), "column `b`", "type")
  for (k in list(0, 5, 1.5, NA, NA_integer_, "2", 1:2, NULL, Inf, factor(2))) {
    fails(gpuSearch(index, 1:2, k), "`k` must be a whole number from 1 to 4", "argument")
  }
  fails(gpuSearch(index, 1:2, 5, rows = 1:2), "from 1 to 4", "argument")
  fails(gpuSearch(gpuIndex(points[0, ]), 1:2), "index is empty", "shape")
  fails(gpuSearch(index, k = 4), "from 1 to 3", "argument")
  fails(gpuSearch(index[1, ]), "at least two rows", "shape")
  for (radius in list(NA, "1", 1:2, NaN)) {
    fails(gpuSearch(index, 1:2, radius = radius), "`radius` must be one number", "argument")
  }
  fails(gpuSearch(index, 1:3, radius = 1), "length 2", "shape")
  fails(gpuSearch(index, 1:2, 0, radius = 1), "`k` must be a whole number", "argument")
  fails(gpuSearch(index, 1:2, rows = "z"), "no row named \"z\"", "index")
  for (rows in list(5, c(-1, 2), NA_real_)) {
    fails(gpuSearch(index, 1:2, rows = rows), "from 1 to 4", "index")
  }
  fails(gpuSearch(index, 1:2, rows = TRUE), "each of the 4 rows", "index")
  fails(gpuSearch(index, 1:2, rows = c(TRUE, NA, TRUE, TRUE)), "with NA", "index")
})
