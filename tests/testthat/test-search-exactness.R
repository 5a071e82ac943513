skip_without_device()
withr::local_seed(1)

test_that("every kind of data gets the answer of brute force, at any width", {
  for (width in c(1, 3, 16, 47, 130, 700, 4096)) {
    for (kind in names(vector_sets)) {
      for (metric in metrics) {
        expect_exact_search(kind, if (width > 200) 203 else 1501, width, metric, "float",
                            sample(12, 1))
      }
    }
  }
})

test_that("doubles are as exact as doubles", {
  for (kind in names(vector_sets)) {
    for (metric in metrics) {
      expect_exact_search(kind, 1001, sample(c(2, 9, 64), 1), metric, "double", 7)
    }
  }
})

test_that("a small GPU without doubles gets the same", {
  with_device_settings(c(small_gpu, double = FALSE), {
    for (kind in names(vector_sets)) expect_exact_search(kind, 700, 70, "dot", "float", 5)
    expect_exact_search("clustered", 700, 32, "cosine", "float", 20, queries = 35)
  })
})

test_that("any k up to the number of rows works, in batches of any size", {
  for (k in c(1, 300, 1000, 1500, 5000)) expect_exact_search("normal", 5000, 32, "dot", "float", k)
  expect_exact_search("duplicated", 15000, 16, "dot", "float", 500, queries = 40)
  expect_exact_search("normal", 1, 32, "cosine", "float", 1)
  expect_exact_search("clustered", 3000, 48, "euclidean", "float", 10, queries = 131)
  with_device_settings(list(search.pass_bytes = 1e5), {
    expect_exact_search("normal", 3000, 48, "dot", "float", 10, queries = 21)
  })
})

test_that("bounds hold where rounding to 8 bits errs all one way", {
  # The codes give row 2 the better score. Row 1 has it, by nearly all that the bound allows.
  width <- 64
  x <- rbind(c(127, rep(0.499, width - 1)), c(127, rep(c(0.501, 0.49), length.out = width - 1)))
  x <- rbind(x, -x, matrix(0, 96, width))
  queries <- matrix(c(0, rep(1, width - 1)), 4, width, byrow = TRUE)
  index <- gpuIndex(x, type = "float")
  with_device_settings(bounding, {
    expect_identical(gpuSearch(index, queries[1L, ])$index, matrix(1L))
    expect_identical(gpuSearch(index, queries)$index, matrix(1L, 4))
  })
})

test_that("magnitudes at the ends of the range lose nothing", {
  magnitudes <- list(float = 10^c(-40, -22, -12, 12, 17, 19), double = 10^c(-99, 99))
  for (type in names(magnitudes)) {
    for (magnitude in magnitudes[[type]]) {
      x <- random_matrix(300, 32) * magnitude
      queries <- rbind(x[1:3, ], rnorm(32), rnorm(32) / magnitude)
      for (metric in metrics) {
        index <- gpuIndex(x, metric, type)
        expect_identical(with_device_settings(bounding, gpuSearch(index, queries, 3)),
                         with_device_settings(brute_force, gpuSearch(index, queries, 3)))
      }
    }
  }
  x <- random_matrix(4, 32) * 10^c(-30, -10, 10, 30)
  expect_best(gpuSearch(gpuIndex(x, "cosine", "float"), x, 2), x, x, "cosine", "float")
})

test_that("distances and cosines are right wherever they are in range themselves", {
  sizes <- list(float = 2^c(-120, -70, 0, 70, 124), double = 2^c(-1015, -540, 0, 540, 1020))
  x <- as_float_values(matrix(sample(c(-1, 1), 64 * 40, TRUE) * runif(64 * 40, 0.25, 1), 64))
  for (settings in list(list(), bounding, c(small_gpu, brute_force[1L], search.least_tiled = 2))) {
    for (type in names(sizes)) {
      search <- function(x, metric, queries, k = 5) {
        with_device_settings(settings, gpuSearch(gpuIndex(x, metric, type), queries, k))
      }
      near <- search(x[-(1:4), ], "euclidean", x[2:5, ])
      for (size in sizes[[type]]) {
        found <- search(x[-(1:4), ] * size, "euclidean", x[2:5, ] * size)
        expect_identical(found$index, near$index)
        expect_equal(found$score / size, near$score, tolerance = 1e-6)
      }
      mixed <- x[1:5, ] * rev(sizes[[type]])
      found <- search(mixed, "euclidean", matrix(0, 4, 40))
      expect_identical(found$index[1L, ], 5:1)
      expect_equal(found$score[1L, ] / sizes[[type]], sqrt(rowSums(x[5:1, ]^2)), tolerance = 1e-6)
      scaled <- x * rep_len(c(sizes[[type]], 8 * max(sizes[[type]])), 64)
      expect_equal(search(scaled, "cosine", scaled[1:6, ]), search(x, "cosine", x[1:6, ]),
                   tolerance = 1e-6)
    }
  }
})

test_that("every kernel, for any kind of device, gives the same bits", {
  tiled <- c(small_gpu, brute_force[1L], search.least_tiled = 2, search.most_ranked_pairs = 0)
  for (width in c(5, 47, 300)) {
    x <- vector_sets$clustered(700, width)[c(1:700, 1:50), ]
    for (metric in metrics) {
      search <- function() gpuSearch(gpuIndex(x, metric, "float"), x[1:70, ], 300, rows = -7)
      expected <- search()
      expect_identical(with_device_settings(tiled, search()), expected)
      expect_identical(with_device_settings(c(small_gpu, search.least_tiled = 99), search()),
                       expected)
    }
  }
})

test_that("a batch gives up lists that would cost more than a plain scan", {
  x <- random_matrix(12000, 32) / 1e3 + rep(c(1, -1, 0), c(1400, 1400, 9200))
  queries <- rbind(x[1:15, ], 0 * x[1L, ] + c(1, -1))
  index <- gpuIndex(x, "euclidean", "float")
  with_device_settings(c(small_gpu, bounding, search.least_tiled = 4), {
    expect_identical(counted(found <- gpuSearch(index, queries, 3))$downloads, 2)
  })
  expect_identical(found, with_device_settings(brute_force, gpuSearch(index, queries, 3)))
})

test_that("queries that overflow a list are answered beside those that do not", {
  x <- rbind(random_matrix(3000, 32), matrix(1, 6000, 32))
  queries <- rbind(-1, 1, 0, -2, NaN, matrix(rnorm(32) - 1, 1))
  index <- gpuIndex(x, type = "float")
  found <- with_device_settings(bounding, gpuSearch(index, queries, 4))
  expect_identical(found, with_device_settings(brute_force, gpuSearch(index, queries, 4)))
  alone <- with_device_settings(bounding, gpuSearch(index, queries[2L, ], 4))
  expect_identical(alone$index[1L, ], 3001:3004)
  expect_exact_search("far", 9000, 32, "cosine", "float", 4)
  expect_identical(found$index[c(2, 3, 5), ], rbind(3001:3004, 1:4, 1:4))
})

test_that("the bounds rule out most rows", {
  # A search whose lists overflow needs a second download.
  for (kind in c("normal", "far")) {
    for (metric in c("dot", "euclidean")) {
      x <- vector_sets[[kind]](20004, 64) / if (kind == "far") 50 else 1
      index <- gpuIndex(x[-(1:4), ], metric, "float")
      stats <- with_device_settings(bounding, counted(gpuSearch(index, x[1:4, ], 5)))
      expect_identical(stats$downloads, 1, label = paste(kind, metric))
      stats <- with_device_settings(bounding, counted(gpuSearch(index, x[1L, ], 5)))
      expect_identical(stats$downloads, 1, label = paste(kind, metric))
    }
  }
})
