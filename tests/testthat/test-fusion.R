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
  expect_identical(counted(first)$launches, 2)
  expect_identical(counted(shared)$launches, 0)
  expect_equal(as.matrix(second), exp(as.matrix(a)) * 2)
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
