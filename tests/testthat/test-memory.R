skip_without_device()

test_that("temporaries are collected under a limit", {
  x <- gpuVector(runif(1e5))
  gc()
  limit <- gpuStats()$bytes_in_use + 8 * 8e5
  withr::local_options(clmatrix.memory_limit = limit)
  total <- gpuVector(0, 1e5)
  for (i in 1:60) total <- gpuSync(total + gpuSync(x * 2))
  expect_equal(sum(total), 120 * sum(x))
  expect_lte(gpuStats()$bytes_in_use, limit)
})

test_that("waiting work does not pin more than the limit allows", {
  values <- runif(1e5)
  gc()
  withr::local_options(clmatrix.memory_limit = gpuStats()$bytes_in_use + 8 * 8e5)
  total <- gpuVector(values)
  for (i in 1:40) total <- total + gpuVector(values)
  expect_equal(as.vector(total), 41 * values)
})

test_that("running out is a classed error that loses nothing", {
  x <- gpuVector(as.double(1:1e5))
  pending <- x + 1
  gc()
  withr::with_options(list(clmatrix.memory_limit = gpuStats()$bytes_in_use + 1e5), {
    expect_error(gpuSync(pending), "0.8 MB are needed.*0.1 MB", class = "clmatrix_memory_error")
  })
  expect_identical(as.vector(pending), 1:1e5 + 1)
})

test_that("collected buffers are pooled and used again", {
  gpuVector(runif(54321))
  gc()
  before <- gpuStats()
  x <- gpuVector(runif(54321))
  after <- gpuStats()
  expect_gte(after$bytes_in_use - before$bytes_in_use, 8 * length(x))
  expect_identical(after$bytes_in_use + after$bytes_pooled,
                   before$bytes_in_use + before$bytes_pooled)
})
