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

test_that("a job that fits when each step is evaluated fits when they wait", {
  values <- runif(1e5)
  square <- gpuMatrix(runif(316^2), 316)
  within <- function(arrays, code) {
    limit <- gpuFree()$bytes_in_use + arrays * 8.3e5
    withr::with_options(list(clmatrix.memory_limit = limit), as.vector(code))
  }
  added_up <- function(total, term) {
    for (i in 1:8) total <- total + term(i)
    total
  }
  expect_equal(within(4.2, added_up(gpuVector(values), function(i) values)), 9 * values)
  expect_equal(within(5.2, added_up(gpuVector(values), function(i) cumsum(gpuVector(1, 1e5)))),
               values + 8 * 1:1e5)
  expect_equal(within(4.2, added_up(square, function(i) square %*% square)),
               c(square[] + 8 * square[] %*% square[]))
  sums <- function() lapply(1:6, function(i) gpuVector(values) + values)
  expect_equal(within(9.2, sums()[[1L]]), 2 * values)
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

test_that("gpuFree() gives idle memory back and keeps what is in use", {
  kept <- gpuVector(runif(1000))
  gpuSync(gpuVector(runif(1e5)) + 1)
  before <- gpuStats()
  after <- gpuFree()
  expect_identical(after$bytes_pooled, 0)
  expect_lte(after$bytes_in_use, before$bytes_in_use - 2 * 8e5)
  expect_length(kept[], 1000L)
})

test_that("10,000 temporaries run under a limit of eight", {
  # A collection takes longer the more R holds, so this runs where R holds little.
  seen <- in_new_process(function() {
    x <- gpuVector(as.double(1:2^15))
    options(clmatrix.memory_limit = 8 * 2^18)
    for (i in 1:9999) gpuSync(x + i)
    c(gpuSync(x + 10000)[1L], gpuStats()$bytes_in_use + gpuStats()$bytes_pooled <= 8 * 2^18)
  })
  expect_identical(seen, c(10001, 1))
})

test_that("with no limit, garbage takes only a part of the device", {
  x <- gpuVector(runif(1e5))
  start <- gpuFree()$bytes_in_use
  with_device_settings(list(memory = start + 160e6, unified = FALSE),
                       for (i in 1:300) gpuSync(x + i))
  expect_lt(gpuStats()$bytes_in_use + gpuStats()$bytes_pooled - start, 80e6)
})

test_that("a chain of 100,000 steps neither overflows the stack nor pins its history", {
  x <- gpuVector(runif(1000))
  first <- x[1L]
  start <- gpuFree()$bytes_in_use
  for (i in 1:1e5) x <- x + 1
  expect_lt(gpuFree()$bytes_in_use - start, 5 * 8000)
  expect_equal(x[1L], first + 1e5)
})

test_that("a refusal by the driver, at a launch or an upload, is the same error", {
  x <- gpuVector(runif(10))
  messages <- with_device_settings(list(memory.refusal_odds = 1, unified = FALSE), {
    replicate(12L, tryCatch(toString(sum(x + runif(10))), clmatrix_memory_error = conditionMessage))
  })
  expect_match(messages, "bytes are needed.*MB are free", all = FALSE)
  expect_length(x[], 10L)
})

test_that("an array past the device's largest buffer is refused at once", {
  with_device_settings(list(max_buffer = 1e6), {
    expect_error(gpuVector(0, 2e5), "larger than", class = "clmatrix_memory_error")
    expect_error(gpuSync(outer(gpuVector(1:500), 1:500)), class = "clmatrix_memory_error")
  })
  expect_error(rep(gpuVector(1:3), 2^60), class = "clmatrix_shape_error")
})

test_that("small pending results do not keep their large inputs", {
  chunk <- matrix(runif(1e5), 1e3)
  start <- gpuFree()$bytes_in_use
  withr::with_options(list(clmatrix.memory_limit = start + 8 * 8e5), {
    means <- lapply(1:30, function(i) colMeans(gpuMatrix(chunk)))
    rows <- lapply(1:30, function(i) gpuMatrix(chunk)[i, ])
  })
  expect_lt(gpuFree()$bytes_in_use - start, 8e5)
  expect_equal(list(means[[1L]][], rows[[30L]][]), list(colMeans(chunk), chunk[30L, ]))
})

test_that("garbage that has outlived a collection is collected too", {
  x <- gpuVector(runif(1e5))
  start <- gpuFree()$bytes_in_use
  recent <- list()
  most <- 0
  with_device_settings(list(memory = start + 100e6), for (i in 1:300) {
    recent[[i %% 10 + 1]] <- gpuSync(x + i)
    most <- max(most, gpuStats()$bytes_in_use)
  })
  expect_lt(most - start, 40e6)
})

test_that("buffers that are cut from slabs keep their values, and can all be given back", {
  x <- gpuSync(gpuVector(as.double(1:5000)))
  start <- gpuFree()$bytes_in_use
  with_device_settings(list(pool.slabs = 1), {
    kept <- lapply(1:40, function(i) gpuSync(x + i))[c(7, 23, 40)]
    expect_gt(gpuStats()$bytes_pooled, 0)
    after <- gpuFree()
  })
  expect_identical(after$bytes_pooled, 0)
  expect_lt(after$bytes_in_use - start, 3.2 * 8 * 5000)
  expect_identical(lapply(kept, as.vector), lapply(c(7, 23, 40), `+`, 1:5000))
})

test_that("gpuFree() in a finalizer moves no buffer from under a launch", {
  x <- gpuSync(gpuVector(as.double(1:5000)))
  with_device_settings(list(pool.slabs = 1), for (attempt in 1:3) {
    y <- lapply(1:8, function(i) gpuSync(x + i))[[8L]]
    gc()
    z <- y * 3
    try(silent = TRUE, with_device_settings(list(memory.refusal_odds = 1), {
      reg.finalizer(new.env(), function(dying) gpuFree())
      gpuSync(z)
    }))
    expect_identical(as.vector(z), (1:5000 + 8) * 3)
  })
})

test_that("a steady loop soon makes no new buffer", {
  with_device_settings(list(unified = FALSE, pool.collection_microseconds = 1500), {
    x <- gpuVector(runif(3e5))
    held_after <- function(turns) {
      for (turn in seq_len(turns)) gpuSync(x + 1)
      sum(unlist(gpuStats()[c("bytes_in_use", "bytes_pooled")]))
    }
    gpuFree()
    settled <- held_after(300)
    expect_identical(held_after(200), settled)
  })
})
