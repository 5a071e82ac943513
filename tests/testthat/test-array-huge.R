skip_without_device()
skip_if(gpuDevices()$type[gpuDevice()] != "gpu" || gpuDevices()$max_buffer[gpuDevice()] < 2e10,
        "needs a GPU with buffers of 20 GB")
withr::defer(gpuFree())

test_that("an array of more than 2^32 elements gives right sums, products and subsets", {
  side <- 65600
  numbers <- as.double(seq_len(side))
  x <- gpuSync(outer(gpuVector(numbers %% 7, type = "float"), numbers %% 5, "+"))
  row_totals <- side * (numbers %% 7) + sum(numbers %% 5)
  expect_gt(length(x), 2^32)
  expect_equal(sum(x), sum(row_totals), tolerance = 1e-7)
  expect_identical(sum(x == 10), as.integer(sum(numbers %% 7 == 6) * sum(numbers %% 5 == 4)))
  expect_identical(as.vector(x %*% rep(1, side)), row_totals)
  expect_identical(as.matrix(x %*% matrix(1, side, 2)), matrix(row_totals, side, 2))
  expect_identical(colSums(x)[side - 1], sum(numbers %% 7) + side * ((side - 1) %% 5))

  x[side - 1, side] <- 99
  expect_identical(x[length(x) - 1], 99)
  expect_identical(as.vector(x[c(side - 1, 1, 2), side]), c(99, 1, 2))
  expect_identical(which.max(x), length(x) - 1)
  expect_identical(as.vector(which(x > 50)), length(x) - 1)
})
