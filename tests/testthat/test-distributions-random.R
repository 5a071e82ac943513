skip_without_device()

# Philox2x32-10 on 32-bit words held in doubles, written apart from the kernel's.
philox_in_r <- function(first, second, key) {
  xor32 <- function(a, b) {
    bitwXor(a %/% 2^16, b %/% 2^16) * 2^16 + bitwXor(a %% 2^16, b %% 2^16)
  }
  for (round in 0:9) {
    low <- first %% 2^16 * 0xd256d193
    high <- first %/% 2^16 * 0xd256d193 + low %/% 2^16
    first <- xor32(xor32(high %/% 2^16, (key + round * 0x9e3779b9) %% 2^32), second)
    second <- high %% 2^16 * 2^16 + low %% 2^16
  }
  cbind(first, second, deparse.level = 0L)
}

# The lower and upper tail probabilities that the next call should draw at these positions.
expected_tails <- function(positions) {
  seed <- floor(runif(4L) * 2^c(16, 16, 26, 26))
  counter <- seed[3L] * 2^26 + seed[4L] + positions - 1
  words <- philox_in_r(counter %% 2^32, counter %/% 2^32, seed[1L] * 2^16 + seed[2L])
  unit <- function(words) (words[, 2L] * 2^32 + (words[, 1L] %/% 2 * 2 + 1)) / 2^64
  list(lower = unit(words), upper = unit(2^32 - 1 - words))
}

quantile_of <- function(tails) {
  ifelse(tails$lower < 0.5, stats::qnorm(tails$lower), -stats::qnorm(tails$upper))
}

seeded <- function(expr, seed = 1L) withr::with_seed(seed, expr)

# A kernel of the tests' own that can call the functions of random.cl.
kernel_with_generator <- function(type, code) {
  opencl <- function(file) {
    unlist(lapply(readLines(system.file("opencl", file, package = "clmatrix")), function(line) {
      if (startsWith(line, "#include")) opencl(gsub("^#include |\"", "", line)) else line
    }))
  }
  is_nvidia <- grepl("NVIDIA", gpuDevices()$vendor[gpuDevice()], fixed = TRUE)
  gpuKernel(c(paste("#define NVIDIA_CAPABILITY", as.integer(is_nvidia)),
              "#define HAS_DOUBLE 1", "#define NA_PRODUCED 1", "#define TYPE_float 4",
              "#define TYPE_double 5", paste0("#define TYPE TYPE_", type),
              opencl("prelude.cl"), opencl("typed.cl"), opencl("random.cl"), code))
}

test_that("the generator gives the known answers of Random123's tests/kat_vectors", {
  known <- rbind(c(0x00000000, 0x00000000, 0x00000000, 0xff1dae59, 0x6cd10df2),
                 c(0xffffffff, 0xffffffff, 0xffffffff, 0x2c3f628b, 0xab4fd7ad),
                 c(0x243f6a88, 0x85a308d3, 0x13198a2e, 0xdd7ce038, 0xf62a4c12))
  on_device <- kernel_with_generator("double", "
    kernel void answer(global double2* out, uint first, uint second, uint key) {
      const ulong bits = philox(upsample(second, first), key);
      out[0] = (double2)((uint)bits, bits >> 32);
    }")
  for (row in asplit(known, 1L)) {
    expect_identical(on_device(c(0, 0), row[1L], row[2L], row[3L])[], c(row[4:5]))
  }
  expect_identical(philox_in_r(known[, 1L], known[, 2L], known[, 3L]), known[, 4:5])
})

test_that("every form of kernel on every device draws the generator's stream", {
  tails <- seeded(expected_tails(1:5001))
  check <- function() {
    expect_identical(seeded(gpuRunif(5001))[], tails$lower)
    expect_lt(max(abs(seeded(gpuRnorm(5001))[] - quantile_of(tails))), 5e-15)
  }
  in_each_form(check(), list(list(stream.longest_interpreted = 1e4), compiled, small_gpu))
  floats <- seeded(gpuRunif(5001, -2, 7, type = "float"))[]
  expect_equal(floats, 9 * tails$lower - 2, tolerance = 1e-6)
  for (device in gpuDevices()$id[gpuDevices()$double]) {
    withGpu(device, check())
    expect_identical(seeded(gpuRunif(5001, -2, 7, "float", device))[], floats)
    expect_identical(seeded(gpuRunif(5001, -2, 7, device = device))[], -2 + 9 * tails$lower)
  }
  with_device_settings(c(small_gpu, double = FALSE), {
    expect_lt(max(abs(seeded(gpuRnorm(5001, type = "float"))[] - quantile_of(tails))), 2e-6)
    expect_error(gpuRnorm(3, type = "double"), "float", class = "clmatrix_type_error")
  })
})

test_that("the most extreme bits give uniforms inside (0, 1) and the true normal tails", {
  # One bit set or clear, at each place, and its neighbours.
  shifts <- rep(0:61, each = 4L)
  small <- (rep(4:7, 62L) * 2^shifts) %/% 2
  small <- c(0, small[small < 2^63])
  lower <- (small %/% 2 * 2 + 1) / 2^64
  for (type in c("double", "float")) {
    extremes <- kernel_with_generator(type, "
      kernel void extremes(global T* out, global const double* small) {
        const size_t i = get_global_id(0);
        const ulong bits = small[i];
        out[4 * i] = FN(unit)(bits);
        out[4 * i + 1] = FN(unit)(~bits);
        out[4 * i + 2] = FN(normal_finish)(FN(normal_centre)(bits));
        out[4 * i + 3] = FN(normal_finish)(FN(normal_centre)(~bits));
      }")
    got <- extremes(matrix(0, 4L, length(small)), small, global = length(small))[]
    expect_true(all(got[1:2, ] > 0 & got[1:2, ] < 1))
    expect_lt(max(abs(got[3L, ] / stats::qnorm(lower) - 1)), if (type == "float") 1e-6 else 3e-15)
    expect_identical(got[4L, ], -got[3L, ])
  }
})

test_that("draws have their distributions, and successive ones and calls are unrelated", {
  set.seed(2)
  n <- 2e5
  u <- gpuRunif(n)[]
  z <- gpuRnorm(n, 3, 2)[]
  expect_gt(stats::ks.test(u, "punif")$p.value, 1e-3)
  expect_gt(stats::ks.test(z, "pnorm", 3, 2)$p.value, 1e-3)
  expect_lt(max(abs(c(stats::cor(u, z), stats::cor(u[-1L], u[-n])))), 4 / sqrt(n))
  narrow <- gpuRunif(1000, 1, 1 + 2^-21, type = "float")[]
  expect_setequal(narrow, 1 + 1:3 * 2^-23)
})

test_that("views, reuse, assignment and saving all see the same draws", {
  want <- seeded(expected_tails(1:6000))$lower
  fresh <- function() seeded(gpuRunif(6000))
  expect_identical(t(`dim<-`(fresh(), c(60, 100)))[], t(matrix(want, 60)))
  expect_identical(fresh()[c(5999, 2, 2)][], want[c(5999, 2, 2)])
  expect_identical(unserialize(serialize(fresh(), NULL))[], want)
  x <- fresh()
  expect_equal(c(sum(x), sum(x), sum(x - x)), c(sum(want), sum(want), 0))
  x <- y <- fresh()
  y[2L] <- 0
  expect_identical(x[], want)
  far <- c(2^32 + 1, 2^40)
  expect_identical(seeded(gpuRunif(2^40))[far][], seeded(expected_tails(far))$lower)
})

test_that("a Monte Carlo mean stores no draws, and a loop compiles once", {
  withr::local_options(clmatrix.memory_limit = gpuFree()$bytes_in_use + 2e6)
  set.seed(3)
  x <- exp(gpuRnorm(1e6, 0, 0.5))
  for (i in 1:2) {
    expect_equal(mean(x), exp(1 / 8), tolerance = 3e-3)
    expect_equal(mean(x^2), exp(1 / 2), tolerance = 6e-3)
  }
  stats <- counted(for (i in 1:3) mean(exp(gpuRnorm(1e6, i, 0.5))))
  expect_identical(c(stats$compiles, stats$uploads), c(0, 0))
  expect_lte(stats$launches, 6)
})

test_that("parameters recycle, and bad ones give base R's NaN and warning", {
  z <- seeded(gpuRnorm(7))[]
  means <- c(a = 0, b = 10, c = 100)
  expect_identical(seeded(gpuRnorm(7, means, gpuVector(1:2)))[],
                   rep_len(unname(means), 7) + rep_len(1:2, 7) * z)
  expect_identical(seeded(gpuRnorm(2, gpuMatrix(1:6, 2), TRUE))[], 1:2 + z[1:2])
  expect_identical(typeof(gpuRnorm(2, gpuVector(1, type = "float"))), "float")
  expect_identical(typeof(withr::with_options(list(clmatrix.type = "float"), gpuRunif(2))), "float")

  edges <- list(0, 2, -1, Inf, -Inf, NA, NaN, numeric())
  kind <- function(outcome) {
    x <- outcome$value
    list(ifelse(is.finite(x) & x != round(x), 0.5, x), is.nan(x), outcome$warned)
  }
  for (first in edges) {
    for (second in edges) {
      for (pair in list(c("gpuRunif", "runif"), c("gpuRnorm", "rnorm"))) {
        both <- lapply(pair, function(f) outcome_of(call(f, 2, first, second), NULL, topenv()))
        got <- kind(both[[1L]])
        want <- kind(both[[2L]])
        # Base R has NA, not NaN, for an empty parameter alone.
        kept <- if (length(c(first, second)) < 2L) 3L else 1:3
        expect_identical(got[kept], want[kept], label = paste(pair[1L], first, second))
      }
    }
  }
})

test_that("`n` is read as base R reads it", {
  for (n in list(0, 2.9, TRUE, c(5, 5, 5), numeric(), letters)) {
    expect_length(gpuRunif(n), length(runif(n)))
  }
  expect_length(gpuRnorm(gpuVector(1:4)), 4L)
  expect_identical(gpuRnorm(0, 1:2)[], numeric())
  for (n in list(-1, NA, Inf, NULL, "a")) {
    expect_error(gpuRunif(n), "`n`", class = "clmatrix_argument_error")
  }
  expect_error(gpuRunif(1e18), class = "clmatrix_shape_error")
  expect_error(gpuRnorm(2, "a"), class = "clmatrix_type_error")
  expect_error(gpuRnorm(2, type = "integer"), class = "clmatrix_argument_error")
})

test_that("gradients reach the parameters, through the same draws as the value", {
  z <- seeded(gpuRnorm(50))[]
  got <- gpuGrad(function(p) sum(seeded(gpuRnorm(50, p[1L], p[2L]))^2))(gpuVector(c(0, 1)))
  expect_equal(c(got$value, got$gradient[]), c(sum(z^2), 2 * sum(z), 2 * sum(z^2)))
  u <- seeded(gpuRunif(50))[]
  got <- gpuGrad(function(p) sum(seeded(gpuRunif(50, p[1L], p[2:3]))))(gpuVector(c(1, 2, 3)))
  expect_equal(got$gradient[], c(sum(1 - u), rowSums(matrix(u, 2L))))
})

test_that("gamma, Poisson and binomial draws are the quantiles of the uniform ones", {
  seeded <- function(draws) withr::with_seed(1, draws[])
  u <- seeded(gpuRunif(300))
  expect_equal(seeded(gpuRgamma(300, c(0.2, 3, 1e4), 2)), stats::qgamma(u, c(0.2, 3, 1e4), 2))
  expect_identical(seeded(gpuRbinom(300, c(1, 30, 1e6), 0.3)), stats::qbinom(u, c(1, 30, 1e6), 0.3))
  means <- c(0, 0.1, 7, 1e10, -1, NA)
  expect_warning(counts <- seeded(gpuRpois(300, means)), "NAs produced")
  expect_equal(counts, suppressWarnings(stats::qpois(u, means)), tolerance = 0)
  expect_identical(typeof(gpuRpois(0, 1, type = "float")), "float")
  expect_error(gpuRgamma(1, 2, rate = 1, scale = 1), "not both", class = "clmatrix_argument_error")
})

test_that("resampling takes each element in proportion to its weight", {
  seeded <- function(draws) withr::with_seed(1, draws[])
  u <- seeded(gpuRunif(500))
  x <- stats::setNames(11:17, letters[1:7])
  weights <- c(0, 2, 0, 0, 1, 5, 0)
  expect_identical(seeded(gpuResample(x, 500)), x[ceiling(7 * u)])
  expect_identical(seeded(gpuResample(gpuVector(x), 500, weights)),
                   x[findInterval(8 * u, cumsum(weights)) + 1L])
  expect_identical(gpuResample(9, 2, prob = 3)[], c(9, 9))
  expect_length(gpuResample(numeric()), 0L)
  expect_error(gpuResample(numeric(), 1), "no elements", class = "clmatrix_argument_error")
  for (wrong in list(1, c(0, 0), c(1, NA), c(2, -1), c(1, Inf))) {
    expect_error(gpuResample(1:2, prob = wrong), "`prob`", class = "clmatrix_argument_error")
  }
})

test_that("the cells of a data frame are not resampled as if they were its rows", {
  expect_error(gpuResample(mtcars), "data frame", class = "clmatrix_type_error")
})
