skip_without_device()
withr::local_seed(7)
withr::local_options(clmatrix.type = "float")

# Whole numbers, so that scores are exact in any order, and with many ties and duplicates.
x <- matrix(sample(0:2, 400 * 4, TRUE), 400)
x[1:40, ] <- 1L
merits <- list(euclidean = -unname(as.matrix(dist(x))), dot = tcrossprod(x))

test_that("with no query, each row finds its neighbours among the others", {
  for (metric in names(merits)) {
    merit <- `diag<-`(merits[[metric]], -Inf)
    best <- t(apply(-merit, 1L, order))
    index <- rbind(gpuIndex(x[1:300, ], metric), x[301:400, ])
    for (k in c(1, 15, 399)) {
      found <- gpuSearch(index, k = k)
      expect_identical(found$index, best[, 1:k, drop = FALSE])
      expect_equal(c(found$score), abs(merit[cbind(1:400, c(found$index))]), tolerance = 1e-6)
    }
  }
  found <- gpuSearch(gpuIndex(rbind(a = 0, b = 5, c = 1), "euclidean"), k = 2, rows = -2)
  expect_identical(found$name, rbind(a = c("c", NA), b = c("c", "a"), c = c("a", NA)))
})

test_that("the rows are queries without leaving the device", {
  index <- gpuIndex(random_matrix(400, 4))
  stats <- counted(gpuSearch(index, k = 5))
  expect_identical(c(stats$upload_bytes, stats$download_bytes), c(0, 400 * 6 * 8))
  expect_lte(stats$launches, 7)
})

test_that("a filter that leaves fewer than k rows pads with NA", {
  index <- gpuIndex(rbind(a = 1, b = 2, c = 3, d = 4))
  expect_identical(gpuSearch(index, rbind(1, -1), 3, rows = c("a", "c")),
                   list(index = rbind(c(3L, 1L, NA), c(1L, 3L, NA)),
                        score = rbind(c(3, 1, NA), c(-1, -3, NA)),
                        name = rbind(c("c", "a", NA), c("a", "c", NA))))
  expect_identical(gpuSearch(index, 1, rows = integer()),
                   list(index = matrix(NA_integer_), score = matrix(NA_real_),
                        name = matrix(NA_character_)))
})

test_that("a radius finds every match, best first", {
  expected <- function(merit, least, most = Inf) {
    pairs <- which(merit >= least, arr.ind = TRUE)
    pairs <- pairs[order(pairs[, 1L], -merit[pairs], pairs[, 2L]), ]
    pairs <- pairs[sequence(tabulate(pairs[, 1L])) <= most, ]
    data.frame(query = pairs[, 1L], index = pairs[, 2L], score = abs(merit[pairs]))
  }
  same <- function(found, ...) expect_equal(found, expected(...), tolerance = 1e-6)
  near <- gpuIndex(x, "euclidean")
  others <- `diag<-`(merits$euclidean, NA)
  for (radius in c(0, 1, 2, Inf)) {
    same(gpuSearch(near, x[31:70, ], radius = radius), merits$euclidean[31:70, ], -radius)
  }
  same(gpuSearch(near, radius = 1), others, -1)
  same(gpuSearch(near, k = 35, radius = 1), others, -1, 35)
  same(gpuSearch(near, radius = 1, rows = 1:200), others[, 1:200], -1)
  same(gpuSearch(gpuIndex(x), gpuMatrix(x), radius = 8), merits$dot, 8)
  same(gpuSearch(gpuIndex(x), x[1L, ], 3, radius = 2), merits$dot[1L, , drop = FALSE], 2, 3)
})

test_that("a radius leaves out what is not a number, and may find nothing", {
  index <- gpuIndex(rbind(a = 1, b = NA, c = 3))
  expect_identical(gpuSearch(index, 2, radius = -Inf),
                   data.frame(query = 1L, index = c(3L, 1L), score = c(6, 2), name = c("c", "a")))
  none <- data.frame(query = integer(), index = integer(), score = numeric(), name = character())
  expect_identical(gpuSearch(index, 2, radius = 7), none)
  expect_identical(gpuSearch(index, 2, rows = integer(), radius = 0), none)
  expect_identical(gpuSearch(index, matrix(0, 0, 1), radius = 0), none)
  expect_identical(gpuSearch(index[0, ], radius = 0), none[1:3])
})
