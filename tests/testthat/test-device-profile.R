skip_without_device()

kernels_of <- function(profile) profile$parts$name[profile$parts$part == "kernels"]

test_that("the parts add up, and count what the counters count", {
  a <- matrix(runif(900), 30)
  in_each_form(forms = list(list(), small_gpu), {
    gpuStats(reset = TRUE)
    profile <- gpuProfile(got <- as.matrix(exp(gpuMatrix(a)) * 2))
    stats <- gpuStats()
    parts <- profile$parts
    expect_equal(got, exp(a) * 2)
    expect_equal(sum(parts$seconds), profile$total)
    expect_true(all(parts$seconds >= 0))
    counts <- parts[match(c("uploads", "kernels", "downloads"), parts$part), ]
    expect_identical(counts$calls, c(stats$uploads, stats$launches, stats$downloads))
    expect_identical(counts$bytes, c(7200, 0, 7200))
    expect_identical(kernels_of(profile), "elementwise exp *")
  })
})

test_that("kernels have R's names, and the value is computed", {
  x <- gpuSync(gpuMatrix(diag(40) + 0.01))
  gpuSync(x %*% x) # The first product may test the device.
  long <- gpuSync(gpuVector(runif(5e4)))
  expect_identical(kernels_of(gpuProfile(x %*% x)), "matrix product (%*%, crossprod)")
  expect_identical(kernels_of(gpuProfile(mean(long * gpuRnorm(5e4)))), "mean, fused with rnorm *")
  expect_match(kernels_of(gpuProfile(list(t(x)))), "copying")
  expect_true("chol" %in% kernels_of(gpuProfile(chol(x))))
  expect_true("sort, order" %in% kernels_of(gpuProfile(sort(long))))
  rank <- gpuKernel("kernel void rank(global int* x) { x[get_global_id(0)] = 1; }")
  first <- gpuProfile(rank(1:4))
  expect_true("your kernel rank" %in% kernels_of(first))
  expect_false("compiling" %in% gpuProfile(rank(1:4))$parts$part)
  expect_true("compiling" %in% gpuProfile(gpuKernel("kernel void f(global int* x) {}"))$parts$part)
})

test_that("every kernel of the package has words", {
  files <- list.files(system.file("opencl", package = "clmatrix"), full.names = TRUE)
  code <- paste(unlist(lapply(files, readLines)), collapse = " ")
  heads <- regmatches(code, gregexpr("(KERNEL\\([^)]*\\)|kernel void) +[a-z_]+\\(", code))[[1L]]
  names <- sub(".* ([a-z_]+)\\($", "\\1", heads)
  named_at_launch <- c("store", "interpret", "reduce", "two_way", "row_dots", "column_dots",
                       "add_parts")
  expect_gt(length(names), 30L)
  expect_identical(setdiff(names, c(named_at_launch, unlist(kernel_jobs))), character())
})

test_that("an error or a nested profile ends the profile", {
  expect_error(gpuProfile(stop("mine")), "mine")
  expect_error(gpuProfile(gpuProfile(1)), "already", class = "clmatrix_argument_error")
  expect_match(gpuProfile(1 + 1)$advice, "Nothing ran")
})

test_that("the advice names the greatest cost", {
  advice <- function(slowest, calls = 1, bytes = 8e6) {
    parts <- data.frame(part = c(profile_stages, "R"), name = "", calls, seconds = 1e-3, bytes)
    parts$name[parts$part == "kernels"] <- "chol"
    parts$seconds[parts$part == slowest] <- 1
    advice_on(parts, sum(parts$seconds))
  }
  expect_match(advice("compiling"), "^99% .*second run")
  expect_match(advice("uploads"), "copying 16 MB")
  expect_match(advice("downloads", 500, 4000), "1000 small transfers")
  expect_match(advice("kernels"), "computing.*chol")
  expect_match(advice("allocating"), "memory")
  expect_match(advice("launching", 500, 1e9), "500 kernels too small")
  expect_match(advice("R"), "on the host")
})

test_that("a profile prints and plots", {
  profile <- gpuProfile(sum(gpuVector(1:10)))
  expect_output(print(profile), "uploads of 40 B.*100% +total")
  margins <- par("mai")
  expect_identical(plot(profile, main = "Mine"), profile)
  profile$parts <- profile$parts[rep(match("kernels", profile$parts$part), 20L), ]
  expect_output(print(profile), "14 other kernels")
  expect_silent(plot(profile))
  expect_identical(par("mai"), margins)
})

test_that("results in a list are computed too", {
  x <- gpuSync(gpuVector(runif(100)))
  profile <- gpuProfile(list(exp(x), list(x + 1)))
  expect_identical(sum(profile$parts$calls[profile$parts$part == "kernels"]), 2)
  expect_error(gpuProfile(), "`expr` is missing", class = "clmatrix_argument_error")
})

test_that("the host's BLAS and LAPACK steps count as launches", {
  x <- gpuSync(gpuMatrix(diag(50) + 0.1))
  expect_gt(counted(x %*% x)$launches, 0)
  parts <- gpuProfile(launches <- counted(chol(x %*% x))$launches)$parts
  expect_identical(sum(parts$calls[parts$part == "kernels"]), launches)
})
