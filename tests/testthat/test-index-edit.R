skip_without_device()
withr::local_seed(6)
withr::local_options(clmatrix.type = "float")

test_that("rows are chosen as those of a matrix are", {
  x <- matrix(as.double(1:18), 6, dimnames = list(letters[1:6], c("u", "v", "w")))
  index <- gpuIndex(x)
  subscripts <- list(2, c(5, 1, 5), -1, c(-2, 0, -2, -6), -9, c(0, 2.9), 0, integer(), NULL, -(1:6),
                     c("e", "a", "e"), character(), TRUE, FALSE, c(TRUE, FALSE), x[, 1] > 4, 6:1)
  for (i in subscripts) {
    expect_identical(as.matrix(index[i, ]), x[i, , drop = FALSE])
    value <- -x[i, , drop = FALSE] * seq_len(nrow(x[i, , drop = FALSE]))
    expect_identical(as.matrix(`[<-`(index, i, , value = value)), `[<-`(x, i, , value = value))
  }
  expect_identical(as.matrix(index[gpuVector(1:6) > 4, , drop = FALSE]), x[5:6, ])
  expect_identical(as.matrix(index[gpuVector(c(3L, 1L)), ]), x[c(3, 1), ])
  expect_identical(as.matrix(index[, ]), x)
  expect_identical(as.matrix(rbind(head(index, 2), tail(index, 2))), x[c(1:2, 5:6), ])
  expect_identical(as.matrix(rbind(index[0, ], x)), x)
})

test_that("new rows are taken as users hold them, and names can change", {
  x <- matrix(as.double(1:18), 6, dimnames = list(letters[1:6], c("u", "v", "w")))
  index <- gpuIndex(x)
  new <- -x[1:2, ]
  values <- list(new[, 3:1], as.data.frame(new), gpuMatrix(new), gpuIndex(new), as.integer(new))
  for (value in values) {
    expect_identical(as.matrix(`[<-`(index, c("f", "c"), , value = value)),
                     `[<-`(x, c("f", "c"), , value = new))
  }
  index["b", ] <- c(w = 3, v = 2, u = 1)
  index[5:6, ] <- 0
  rownames(index)[2L] <- "new"
  expect_identical(as.matrix(index[c("new", "f"), ]), rbind(new = c(u = 1, v = 2, w = 3), f = 0))
})

test_that("an edited index answers as a new one does, ties included", {
  x <- awkward_vectors(300, 32)
  x[100:200, ] <- vector_sets$duplicated(101, 32)
  x[c(4, 9), ] <- x[100:101, ]
  for (metric in metrics) {
    with_device_settings(bounding, expect_edits(gpuIndex(x, metric), x, metric, 8))
  }
  with_device_settings(brute_force, expect_edits(gpuIndex(x, type = "double"), x, "dot", 5))
  expect_edits(gpuIndex(x, type = "double"), x, "dot", 5)
  with_device_settings(bounding_on_gpu, expect_edits(gpuIndex(x), x, "dot", 6))
  with_device_settings(list(memory = bytes_in_use() + 2^26, max_buffer = 2^17), {
    expect_edits(gpuIndex(x[rep(1:300, 8), ]), x[rep(1:300, 8), ], "dot", 4)
  })
})

test_that("an edit moves only the rows that it touches", {
  x <- random_matrix(20000, 32)
  index <- gpuIndex(x)
  plain <- counted(gpuSearch(index, x[1L, ], 3))
  moved <- function(code) unlist(counted(code)[c("upload_bytes", "download_bytes", "launches")])
  expect_equal(moved(deleted <- index[-c(5, 700), ]), c(0, 0, 0), ignore_attr = TRUE)
  expect_equal(moved(index[c(101:20000, 100:1), ]), c(0, 0, 0), ignore_attr = TRUE)
  reversed <- index[20000:1, ]
  expect_identical(counted(gpuSearch(reversed, x[1L, ], 3))$launches, plain$launches)
  expect_true(all(moved(deleted[c(9, 1), ] <- x[1:2, ]) <= c(2 * 32 * 4, 0, 4)))
  expect_true(all(moved(as.matrix(deleted[c(15000, 7), ])) <= c(0, 2 * 32 * 4, 6)))
  expect_true(all(moved(as.matrix(index[100 * 1:99, ])) <= c(99 * 8, 99 * 32 * 4, 6)))
  # The first search sends the runs, and the next nothing but its query.
  expect_lt(counted(gpuSearch(deleted, x[1L, ], 3))$upload_bytes, 32 * 4 + 100)
  index <- index[-1, ]
  gpuSearch(index, x[1L, ], 3)
  expect_true(all(moved(gpuSearch(index, x[1L, ], 3)) <= c(32 * 4, 3 * 8, plain$launches + 2)))
})

test_that("space comes back as deletions mount", {
  before <- bytes_in_use()
  index <- gpuIndex(random_matrix(4000, 32))
  per_row <- (bytes_in_use() - before) / 4000
  for (i in 1:2) {
    for (j in 1:10) index <- index[-sample(nrow(index), 190), ]
    expect_lte(bytes_in_use() - before, 4 / 3 * per_row * nrow(index) + 2048)
  }
  for (i in 1:150) index[sample(200, 3), ] <- random_matrix(3, 32)
  expect_lte(bytes_in_use() - before, 4 / 3 * per_row * 200 + 8 * 2048)
  expect_lte(counted(gpuSearch(index, 1:32))$launches, 25)
  index <- index[0, ]
  expect_identical(bytes_in_use(), before)
})

test_that("a full device still lets rows be deleted", {
  x <- random_matrix(4000, 32)
  index <- gpuIndex(x)
  halved <- with_device_settings(list(memory = bytes_in_use() + 1e5), index[c(TRUE, FALSE), ])
  expect_identical(gpuSearch(halved, x[1:3, ], 2),
                   gpuSearch(gpuIndex(x[c(TRUE, FALSE), ]), x[1:3, ], 2))
})

test_that("an edited index is saved as a new one is, and keeps no copy", {
  x <- awkward_vectors(1000, 32)
  edit <- function(x) `[<-`(x[-(20 * 1:40), ], 7:9, , value = 0)
  index <- edit(gpuIndex(x, "cosine"))
  fresh <- gpuIndex(edit(x), "cosine")
  before <- bytes_in_use()
  expect_identical(serialize(index, NULL), serialize(fresh, NULL))
  older <- serialize(index, NULL, version = 2)
  expect_identical(bytes_in_use(), before)
  expect_as_one_device(unserialize(older)[-1, ], edit(x)[-1, ], "cosine")
  expect_equal(gpuDots(index, x[1L, ])[], gpuDots(fresh, x[1L, ])[])
  expect_length(gpuDots(index[0, ], x[1L, ]), 0L)
  for (name in c("index-format-1.rds", "index-format-2.rds", "split-index-format-1.rds")) {
    saved <- readRDS(test_path("fixtures", name))
    saved["b", ] <- c(3, 5)
    expect_identical(gpuSearch(saved[-4, ], c(3, 4), 2)$name, t(c("b", "a")))
  }
})

test_that("bad edits get an error that names the cause", {
  index <- gpuIndex(rbind(a = 1:2, b = 3:4, a = 5:6, 7:8))
  fails <- function(code, pattern, kind = "index") {
    expect_error(code, pattern, class = paste0("clmatrix_", kind, "_error"))
  }
  fails(index["a", ], "\"a\" is repeated, in rows 1, 3")
  fails(index[c("b", "a"), ] <- 0, "\"a\" is repeated")
  expect_identical(as.matrix(index["b", ]), rbind(b = c(3, 4)))
  for (name in c("z", "", NA)) fails(index[name, ], "no row named")
  fails(gpuIndex(diag(2))["a", ], "no row named \"a\"")
  for (i in list(5, c(-1, 2), Inf)) fails(index[i, ], "from 1 to 4")
  for (i in list(NA, c(1, NA))) fails(index[i, ], "for NA")
  fails(index[logical(5), ], "5 logicals for 4 rows")
  fails(index[factor("b"), ], "as.character")
  fails(index[list(1), ], "not list", "type")
  fails(index[1:2, ] <- 1:2, "2 x 2 matrix, not a vector of length 2", "shape")
  fails(index[1, ] <- diag(2), "1 x 2 matrix, not a 2 x 2", "shape")
  fails(index[1, ] <- c("a", "b"), "not character", "type")
  fails(index[1, 1] <- 0, "other than x\\[i, \\]", "unsupported")
  fails(rownames(index) <- "a", "4 rows, not 1", "shape")
})

test_that("rows of an index can be queries", {
  index <- gpuIndex(mtcars, "euclidean")
  expect_identical(gpuSearch(index, index[c("Valiant", "Fiat 128"), ], k = 2),
                   gpuSearch(index, mtcars[c("Valiant", "Fiat 128"), ], k = 2))
})
