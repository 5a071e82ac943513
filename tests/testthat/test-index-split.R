skip_without_device()
withr::local_seed(4)
withr::local_options(clmatrix.type = "float")

test_that("the sample of a split index opens, whatever devices there are", {
  index <- readRDS(test_path("fixtures", "split-index-format-1.rds"))
  expect_identical(gpuSearch(index, c(y = 4, x = 3), 2),
                   list(index = t(c(4L, 1L)), score = t(c(0, 5)), name = t(c("d", "a"))))
  expect_identical(gpuSearch(rbind(index, e = c(3, 5)), c(3, 4), 2)$name, t(c("d", "e")))
})

skip_without_two_devices()

test_that("speeds are measured once, and leave the seed alone", {
  seed <- .Random.seed
  speeds <- search_speeds(1:2)
  expect_true(all(speeds > 0 & speeds <= 1))
  expect_identical(counted(expect_identical(search_speeds(2:1), rev(speeds)))$launches, 0)
  expect_identical(.Random.seed, seed)
})

measured <- state$search_speeds
state$search_speeds <- list(c(2, 2), c(1, 1))
withr::defer(state$search_speeds <- measured)
local_speeds(c(1, 3))
x <- awkward_vectors(300, 40)

test_that("two devices give the answers of one", {
  for (metric in metrics) expect_as_one_device(gpuIndex(x, metric, device = 1:2), x, metric)
  expect_identical(gpuSearch(gpuIndex(x, "cosine", "double", device = 2:1), x, 3),
                   gpuSearch(gpuIndex(x, "cosine", "double"), x, 3))
  wide <- awkward_vectors(1500, 700)
  expect_as_one_device(gpuIndex(wide, "cosine", device = 1:2), wide, "cosine")
})

test_that("a device that needs many passes works beside one that needs few", {
  index <- gpuIndex(x, device = 1:2)
  expect_identical(with_device_settings(list(search.pass_bytes = 1e5), gpuSearch(index, x, 4)),
                   gpuSearch(gpuIndex(x), x, 4))
})

test_that("added rows are shared out and keep their order", {
  first <- gpuIndex(x[1:90, ], "euclidean", device = 1:2)
  index <- rbind(first, gpuMatrix(x[91:200, 40:1], device = 2), row201 = x[201, ],
                 gpuIndex(x[202:250, ], device = 2:1), as.data.frame(x[251:300, ]))
  expect_as_one_device(index, x, "euclidean")
  expect_identical(dim(first), c(90L, 40L))
  expect_as_one_device(gpuIndex(index, device = 1), x, "euclidean")
  expect_as_one_device(rbind(gpuIndex(x[0, ], device = 1:2), x), x, "dot")
  expect_equal(gpuDots(index, x[1L, ])[], gpuDots(gpuIndex(x), x[1L, ])[], tolerance = 1e-5)
  expect_equal(gpuDots(index, x[1:2, ])[], tcrossprod(x, x[1:2, ]), tolerance = 1e-5)
  expect_equal(gpuDots(index, x, paired = TRUE)[], rowSums(x^2), tolerance = 1e-5)
})

test_that("rows are edited in their own shards", {
  index <- gpuIndex(x, "euclidean", device = 1:2)
  expect_edits(index, x, "euclidean", 12)
  expect_identical(counted(index[c(1, 300), ] <- x[1:2, ])$upload_bytes, 2 * 40 * 4)
  expect_identical(shard_sizes(index, 2), c(200, 100))
  shuffle <- sample(300, 900, TRUE)
  shuffled <- gpuIndex(x, device = 1:2)[shuffle, ]
  expect_false(has_parts_on_devices(shuffled))
  expect_as_one_device(gpuIndex(unserialize(serialize(shuffled, NULL))), x[shuffle, ], "dot")
  expect_equal(gpuDots(shuffled, x[1L, ])[], drop(x[shuffle, ] %*% x[1L, ]), tolerance = 1e-5)
})

test_that("several devices take a file, and can leave the values on the host", {
  index <- gpuIndex(npy_file(x, by_column = TRUE), device = 1:2, values = "host")
  expect_output(print(index), "200 rows.*on the host.*100 rows.*on the host")
  expect_identical(gpuSearch(index[-2, ], k = 3), gpuSearch(gpuIndex(unname(x[-2, ])), k = 3))
})

test_that("a split index says where it is", {
  index <- gpuIndex(x, device = 1:2)
  expect_identical(gpuDevice(index), 1:2)
  expect_identical(dimnames(index), dimnames(x))
  expect_output(print(index), "\\[300 x 40\\], dot.*200 rows.*device 1.*100 rows.*device 2")
})

test_that("a very slow device takes only the rows that do not fit elsewhere", {
  withr::defer(state$search_speeds <- list(c(2, 2), c(1, 1)))
  state$search_speeds <- list(c(10, 1000), c(1, 1))
  index <- gpuIndex(x, device = 1:2)
  expect_identical(shard_sizes(index, 2), c(300, 0))
  expect_as_one_device(index, x, "dot")
  shares <- with_device_settings(list(memory = gpuFree()$bytes_in_use + 8e6), {
    row_shares(9000, 1:2, 7000, "test", search_speeds(1:2))
  })
  expect_true(shares[1L] >= 1000 && shares[2L] > 0)
})

test_that("a split matrix becomes an index without passing through the host", {
  split <- gpuSync(gpuMatrix(x, device = 1:2))
  stats <- counted(index <- gpuIndex(split))
  expect_identical(stats$uploads + stats$downloads, 0)
  expect_identical(shard_sizes(index, 2), c(75, 225))
  expect_as_one_device(index, x, "dot")
  expect_as_one_device(gpuIndex(split, device = 1), x, "dot")
})

test_that("a search sends the query to each device and takes k rows from each", {
  index <- gpuIndex(x, device = 1:2)
  stats <- counted(gpuSearch(index, x[1L, ], 10))
  expect_identical(c(stats$upload_bytes, stats$download_bytes), 2 * c(40 * 4, 10 * 8))
})

test_that("a saved index returns to its devices", {
  saved <- serialize(rbind(gpuIndex(x[1:99, ], device = 1:2), x[100:300, ]), NULL)
  expect_identical(gpuDevice(unserialize(saved)), 1:2)
  expect_as_one_device(unserialize(saved), x, "dot")
  damaged <- unserialize(saved)
  damaged@.runs$rows[1:2] <- rev(damaged@.runs$rows[1:2])
  expect_error(gpuSearch(damaged, x[1L, ]), "damaged", class = "clmatrix_format_error")
})

test_that("bad input gets the errors of one device", {
  index <- gpuIndex(x, device = 1:2)
  expect_error(gpuSearch(index, 1:3), "length 40", class = "clmatrix_shape_error")
  expect_error(gpuSearch(index, x, 301), "1 to 300", class = "clmatrix_argument_error")
  expect_error(gpuSearch(gpuIndex(x[0, ], device = 1:2), x), "empty",
               class = "clmatrix_shape_error")
  expect_error(gpuIndex(x, device = c(1, 1)), "twice", class = "clmatrix_device_error")
  expect_error(gpuIndex(function(...) x), "on a cluster", class = "clmatrix_type_error")
})
