# The kernels that a CPU has for large products, here made to take small ones too.
skip_without_device()
withr::local_seed(1)

on_cpu <- list(gpu = FALSE, cpu.shortest_dots = 0, cpu.smallest_product = 0,
               stream.longest_interpreted = 0)

test_that("a matrix times a vector is right for every shape of tile", {
  for (shape in list(c(3, 2), c(7, 9001), c(37, 29), c(2051, 43), c(40003, 3))) {
    x <- as_float_values(random_matrix(shape[1L], shape[2L]))
    across <- as_float_values(rnorm(shape[2L]))
    down <- as_float_values(rnorm(shape[1L]))
    with_device_settings(on_cpu, expect_all_as_base(
      scale = sqrt(max(shape)),
      M(x) %*% across, MF(x) %*% across, crossprod(M(x), down), down %*% MF(x),
      rowSums(M(x) * M(x + 1)), colSums(M(x) * M(x + 1)), sum(M(x) * M(x + 1)),
      M(x)[-1L, , drop = FALSE] %*% across, rowSums(M(x) * down)
    ))
  }
})

test_that("those sums keep what is missing, their digits and their range", {
  x <- random_matrix(21, 19)
  x[cbind(c(1, 2, 3, 3, 21), c(1, 2, 4, 5, 19))] <- c(NA, NaN, Inf, -Inf, Inf)
  x[10L, 6:8] <- c(1e17, 1, -1e17)
  x[11L, 9:11] <- c(1e308, 1e308, -1e308)
  ones <- x
  ones[] <- 1
  with_device_settings(on_cpu, expect_all_as_base(
    tolerance = 0.01,
    rowSums(M(x) * M(ones)), colSums(M(t(x)) * M(t(ones))), rowSums(M(x) * M(ones), na.rm = TRUE),
    colSums(M(rbind(t(x), t(ones))) * M(rbind(t(ones), t(ones))), na.rm = TRUE)
  ))
})

test_that("products of floats, and with few columns, are right in every form", {
  for (shape in list(c(3, 2, 2), c(37, 131, 7), c(1100, 9, 13), c(5, 2500, 3), c(17, 5, 250))) {
    a <- as_float_values(random_matrix(shape[1L], shape[2L]))
    b <- as_float_values(random_matrix(shape[2L], shape[3L]))
    a[1L, 2L] <- NA
    b[1L, 2L] <- Inf
    with_device_settings(on_cpu, expect_all_as_base(
      scale = sqrt(shape[2L]), exact_na = FALSE,
      M(a) %*% b, MF(a) %*% b, crossprod(MF(t(a)), b), tcrossprod(M(a) + 1, t(b))
    ))
  }
})

test_that("large operands take these kernels: one program for vectors, one for batches", {
  skip_if(gpuDevices()$type[1L] != "cpu")
  compiles <- in_new_process(env = c(CLMATRIX_CACHE = "none"), function() {
    x <- gpuMatrix(runif(3e5), 1000, type = "float")
    y <- gpuMatrix(runif(3e5), 1000, type = "float")
    gpuSync(x %*% runif(300), crossprod(x, runif(1000)), gpuDots(x, y, paired = TRUE))
    for_vectors <- gpuStats(reset = TRUE)$compiles
    gpuSync(gpuDots(x, matrix(runif(3000), 10)))
    c(for_vectors, gpuStats()$compiles)
  })
  expect_identical(compiles, c(1, 1))
})
