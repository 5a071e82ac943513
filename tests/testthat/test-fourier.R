skip_without_device()
withr::local_seed(1)

random_complex <- function(...) array(rnorm(prod(...)) + 1i * rnorm(prod(...)), c(...))

relative_error <- function(got, want) sqrt(sum(Mod(got - want)^2) / sum(Mod(want)^2))

# With a small capacity, short lengths take several passes.
transform_forms <- list(list(), c(small_gpu[-(1:2)], fourier.capacity = 64))

test_that("any length and rank is base R's", {
  in_each_form(forms = transform_forms, {
    for (n in c(1:34, 49, 97, 121, 169, 256, 289, 360, 1001, 1024, 2310, 4099, 6000)) {
      z <- c(random_complex(n))
      expect_as_base(fft(V(z), inverse = n %% 2 == 0), scale = sqrt(n))
    }
    for (extents in list(c(1, 5), c(6, 1), c(2, 17), c(3, 128), c(130, 7), c(4, 19, 3),
                         c(2, 3, 1, 5, 4))) {
      z <- random_complex(extents)
      expect_all_as_base(fft(A(z)), fft(A(Re(z)), TRUE), mvfft(A(z)), scale = sqrt(length(z)))
    }
  })
})

test_that("types, attributes and odd arguments are base R's", {
  labelled <- matrix(1:6, 2, dimnames = list(c("a", "b"), NULL))
  expect_all_as_base(
    scale = 1, exact_na = FALSE,
    fft(V(c(a = 1, b = 2))), fft(M(labelled)), mvfft(M(labelled), TRUE), fft(V(c(TRUE, FALSE))),
    fft(V(numeric())), mvfft(M(matrix(0, 0, 2))), fft(V(c(1, NA, 3))), fft(V(c(1:16, NA))),
    fft(V(rep(0, 4))), fft(1:3), fft(VF(1:35)), fft(ZF(1:37 * 1i))
  )
  expect_identical(typeof(fft(gpuVector(1:4, type = "float"))), "complex float")
})

test_that("the error is a few roundings, for primes too", {
  for (n in c(2^15, 30030, 10007)) {
    # A few tones have a transform that is known exactly.
    tones <- c(1, 77, n - 5)
    turns <- 2 * (outer(0:(n - 1), tones) %% n) / n
    z <- rowSums(cospi(turns)) + 1i * rowSums(sinpi(turns))
    exact <- replace(complex(n), tones + 1, n)
    expect_lt(relative_error(fft(gpuVector(z))[], exact), 5 * .Machine$double.eps)
    expect_lt(relative_error(fft(gpuVector(z, type = "complex float"))[], exact), 5 * 2^-23)
  }
})

test_that("they work on a device without doubles", {
  suppressMessages(with_device_settings(list(double = FALSE), {
    expect_identical(typeof(fft(gpuVector(1:3)) * gpuVector(1i)), "complex float")
    expect_error(gpuVector(1i, type = "complex"), "float", class = "clmatrix_type_error")
    expect_all_as_base(
      tolerance = 1e-5, scale = 10,
      fft(V(1:19)), sum(sqrt(V(1:3) - 2i)), c(V(1:2), 1i), filter(V(1:9), 0.5, "recursive"),
      acf(V(c(1, 3, 2, 6)), plot = FALSE)$acf
    )
  }))
})

test_that("a transform takes few passes, with one kernel", {
  passes <- function(z, transform = fft) {
    gpuSync(z)
    counted(transform(z))[c("launches", "downloads", "uploads", "compiles")]
  }
  gpuSync(fft(gpuVector(1:4)))
  work <- function(launches) list(launches = launches, downloads = 0, uploads = 0, compiles = 0)
  expect_equal(passes(gpuMatrix(1i, 1000, 9), mvfft), work(1))
  expect_equal(passes(gpuVector(1i, 200000)), work(2))
})

test_that("convolve() is base R's", {
  x <- rnorm(23)
  y <- rnorm(4)
  for (type in c("open", "filter")) {
    for (conj in c(TRUE, FALSE)) {
      expect_all_as_base(
        scale = 1,
        convolve(V(x), y, conj, type), convolve(x * 1i, V(y), conj, type),
        convolve(V(y), 2, conj, type), convolve(V(y), V(x), conj, type),
        convolve(V(c(a = 1L, b = 2L, c = 4L)), 1:2, conj, type)
      )
    }
  }
  expect_all_as_base(convolve(V(x), rev(x)), convolve(VF(y), 1:4, FALSE), convolve(V(x), y),
                     convolve(M(matrix(1:6, 2)), matrix(6:1, 2)), convolve(x, y, type = "o"),
                     scale = 1)
  expect_identical(typeof(convolve(gpuVector(y, type = "float"), 1:4)), "float")
})

test_that("transforms are differentiated, twice too", {
  series <- rnorm(17)
  whittle <- quote({
    spectrum <- Mod(fft(c(1, x, rep(0, 10))))^2
    log(spectrum) + Mod(fft(series))^2 / spectrum
  })
  x <- c(0.3, -0.2, 0.1, 0.25, -0.15, 0.05)
  expect_gradient(whittle, x, environment())
  expect_hessian(whittle, x, environment())
  expect_gradients(x, Im(fft(matrix(x, 2) * (1 + 2i), TRUE)), Re(mvfft(matrix(x, 3))),
                   Re(fft(x[1])), convolve(x, x[1:2], type = "open"), Im(stats::fft(x)))
})

test_that("they are compiled and batched", {
  withr::local_options(clmatrix.fallback = "error")
  power <- function(x) sum(log(Mod(fft(x))^2))
  slope <- gpuGrad(gpuCompile(power))
  round_trip <- gpuCompile(function(x) fft(fft(x)^2, inverse = TRUE))
  for (call in 1:4) {
    x <- rnorm(19)
    expect_equal(slope(gpuVector(x))$gradient[], difference_quotients(power, x), tolerance = 1e-6)
    expect_equal(round_trip(gpuVector(x))[], stats::fft(stats::fft(x)^2, inverse = TRUE))
  }
  expect_output(print(round_trip), "1 recording: 3 replays")
  expect_as_loop(function(x) list(fft(x), mvfft(x, TRUE), power(x)), random_stack(3, 4, 5))
  expect_as_loop(function(x) gpuGrad(power)(x)$gradient, random_stack(17, 3))
  expect_work_constant(function(size) apply(gpuMatrix(1, 6, size), 2, fft))
})
