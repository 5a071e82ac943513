skip_without_device()

withr::local_seed(1)
a <- gpuMatrix(runif(300 * 200), 300)
b <- gpuMatrix(runif(300 * 200), 300)
v <- gpuVector(runif(300))

test_that("an elementwise chain is one launch, with its broadcasts and transposes", {
  expect_identical(counted(exp(-(a - b)^2 / 2) * v + log1p(a * b))$launches, 1)
  expect_identical(counted(t(a * 2) > t(b))$launches, 1)
  expect_identical(counted(sqrt(v) + v * 2)$launches, 1)
  expect_identical(counted(t(t(a)))$launches, 0)
})

test_that("a closing reduction stores nothing of the chain's size", {
  gc()
  before <- gpuStats()$bytes_in_use
  chain <- exp(-(a - b)^2 / 2)
  used <- counted(sum(chain))
  expect_lte(used$launches, 2)
  expect_identical(used$download_bytes, 8)
  expect_lt(used$bytes_in_use - before, length(a))
})

test_that("a chain with products transfers nothing", {
  used <- counted(tanh(crossprod(a, b) %*% t(a) / 100) %*% v + 1)
  expect_identical(used[c("uploads", "downloads")], list(uploads = 0, downloads = 0))
})

test_that("a loop with changing scalars compiles once", {
  step <- function(scalar) gpuSync((a * scalar + 1 / scalar)^scalar - b)
  step(1)
  expect_identical(counted(for (scalar in c(2, 0, 0.5, -1, 3)) step(scalar))$compiles, 0)
})

test_that("new small expressions compile nothing", {
  gpuSync(v + 1)
  expect_identical(counted(list(exp(v) / 3 - v, v > 0.5 & v < 0.7, abs(v - 1)^v))$compiles, 0)
})

test_that("a step that two results share is computed once", {
  shared <- exp(a)
  first <- shared + 1
  second <- shared * 2
  expect_identical(counted(first)$launches, 1)
  expect_identical(counted(shared)$launches, 0)
  expect_equal(as.matrix(second), exp(as.matrix(a)) * 2)
})

test_that("a plan does not depend on when R collects garbage", {
  is_stored <- function(collects) {
    shared <- exp(v)
    shared + 1
    if (collects) gc()
    sum(shared * 2)
    counted(shared)$launches == 0
  }
  expect_identical(is_stored(TRUE), is_stored(FALSE))
})

one_launch_gpu <- c(small_gpu, reduce.last_group = 1)

test_that("a reduction in parts is one launch, with the work before and after it", {
  tall <- random_matrix(20000, 3)
  resident <- gpuSync(gpuMatrix(tall) + 0)
  for (settings in list(one_launch_gpu, small_gpu)) {
    with_device_settings(settings, for (repeated in 1:2) {
      used <- counted(got <- sqrt(colSums(resident^2)) / colMeans(resident) + 1)
      expect_equal(got[], sqrt(colSums(tall^2)) / colMeans(tall) + 1)
      expect_identical(used$launches, if (is.null(settings$reduce.last_group)) 2 else 1)
    })
  }
  with_device_settings(one_launch_gpu, {
    expect_identical(counted(total <- sum(resident))$launches, 1)
    expect_equal(total, sum(tall))
    expect_as_base(rowSums(M(t(replace(tall, 5L, NA))), na.rm = TRUE))
  })
})

test_that("reductions that share a pass keep their own options", {
  gappy <- replace(random_matrix(9, 700), c(3L, 20L), NA)
  in_each_form(expect_as_base({
    x <- M(gappy)
    rowSums(x, na.rm = TRUE) + rowMeans(x^2, na.rm = TRUE) * rowSums(-x)
  }))
})

test_that("a likelihood and its gradient take one pass over the data, and one download", {
  y <- gpuSync(a + 0)
  misfit <- function(p) sum(((y - p[1]) / exp(p[2]))^2) / 2 + length(y) * p[2]
  start <- gpuSync(gpuVector(c(0.4, -1)) + 0)
  used <- with_device_settings(one_launch_gpu, counted(got <- gpuGrad(misfit)(start)))
  z <- (y[] - 0.4) / exp(-1)
  expect_equal(got$gradient[], c(-sum(z) / exp(-1), length(z) - sum(z^2)))
  expect_lte(used$launches, 5)
  expect_identical(used$downloads, 1)
})

test_that("a chain that reads a tall matrix twice takes one pass, if it goes row by row", {
  tall <- replace(random_matrix(1100, 37), 40L, 1e300)
  weights <- rnorm(37)
  resident <- list(x = gpuMatrix(tall), b = gpuVector(weights))
  with_device_settings(c(one_launch_gpu, two_way.least_bytes = 0), {
    for (code in alist(crossprod(x, tanh(x %*% b)), crossprod(x, rev(tanh(x %*% b))))) {
      kernels <- gpuProfile(got <- eval(code, resident))$parts$name
      expect_equal(got[], eval(code, list(x = tall, b = weights)))
      expect_identical(any(grepl("in one pass", kernels)), !"rev" %in% all.names(code))
    }
  })
})

test_that("a product whose depth is split takes its epilogue in adding up the parts", {
  deep <- gpuSync(gpuMatrix(random_matrix(2000, 6)) + 0)
  used <- with_device_settings(small_gpu, counted(got <- crossprod(deep) / 2000 + 1))
  expect_identical(used$launches, 2)
  expect_equal(got[], crossprod(deep[]) / 2000 + 1)
})

test_that("a stencil that is assigned to a block is one launch", {
  i <- 2:299
  j <- 2:199
  smoothed <- function(x) `[<-`(x, i, j, value = x[i - 1L, j] + x[i + 1L, j] - x[i, j + 1L])
  expect_identical(counted(got <- smoothed(a))$launches, 1)
  expect_equal(got[], smoothed(a[]))
})

test_that("a loop that branches compiles few kernels", {
  walk <- function(x, y, choices) {
    for (k in choices) x <- switch(k, x * 0.9 + y, x - 0.1 * y, abs(x) - y)
    x
  }
  choices <- sample(3L, 400L, replace = TRUE)
  short <- a[, 1:20]
  used <- with_device_settings(list(stream.longest_interpreted = 1000),
                               counted(got <- walk(short, b[, 1:20], choices)))
  expect_lte(used$compiles, 6)
  expect_equal(got[], walk(short[], b[][, 1:20], choices))
})

test_that("a short reduction that keeps being run gets a kernel of its own", {
  launches <- with_device_settings(list(stream.runs_to_compile = 3), {
    vapply(1:4, function(i) counted(sum(floor(v * i) - v))$launches, 0)
  })
  expect_identical(launches, c(2, 2, 1, 1))
})

test_that("a step that a loop reads is stored, not computed each time", {
  held <- exp(a)
  for (i in 1:2) sum(held * i)
  expect_identical(counted(held)$launches, 0)
})

test_that("a long chain runs in pieces and keeps its value", {
  x <- v
  used <- counted({
    for (i in 1:20000) x <- x + 1
    x
  })
  expect_lt(used$launches, 1000)
  expect_equal(as.vector(x), as.vector(v) + 20000)
  expect_all_as_base(
    Reduce(function(x, i) x / 2 + x / 2, 1:200, M(wide)),
    Reduce(function(x, i) t(x) / 2 + x / 2, 1:50, M(square)),
    Reduce(function(x, i) x %*% M(square / 5), 1:300, M(square)),
    Reduce(`+`, lapply(1:40, function(i) V(named * i)))
  )
})
