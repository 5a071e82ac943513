skip_without_device()
withr::local_seed(1)

x <- rnorm(700)
several <- matrix(rnorm(120), 40, dimnames = list(NULL, c("a", "b", "c")))
gaps <- replace(x[1:60], c(7, 20, 40, 42), c(NA, NaN, Inf, -Inf))

# The second cuts the weights into parts, and the series into blocks.
filter_forms <- list(
  list(), c(small_gpu[-(1:2)], filter.shortest_part = 50, filter.longest_whole = 100)
)

test_that("a moving sum is base R's", {
  in_each_form(forms = filter_forms, {
    for (weights in list(2, 1:4, c(0, 1, 0.5), x[1:131], x)) {
      expect_all_as_base(filter(V(x), weights), filter(V(x), V(weights), sides = 1),
                         filter(x, V(weights), circular = TRUE), scale = 10)
    }
    expect_all_as_base(
      scale = 1,
      filter(V(gaps), c(1, 0, 2, 1)), filter(V(gaps), 1:3, "conv", 1, TRUE),
      filter(M(several), 1:3), filter(M(several[, 1, drop = FALSE]), 1:2),
      filter(V(1:9), c(TRUE, TRUE)),
      filter(V(c(1e300, 1, 2, 3, 4)), c(1, 1)), filter(ts(x, start = 1990, frequency = 12), V(1:3))
    )
  })
  expect_all_as_base(filter(VF(x), rep(0.1, 10)), filter(V(1:3), 1:4), filter(V(x), c(1, NA)),
                     filter(V(x), 1, sides = 3), filter(x, 1:2), scale = 1)
  expect_fallbacks_as_base(filter(V(1:3), numeric()), filter(V(1:4 + 1i), 1:2))
})

test_that("a recursion is base R's", {
  in_each_form(forms = filter_forms, {
    for (weights in list(0.9, 1, -1.01, c(0.5, 0.3, -0.2), c(2, -1), c(3, -3, 1), x[1:90] / 50)) {
      expect_as_base(filter(V(x), weights, "r", init = seq_along(weights)), 1e-10, scale = 1)
    }
    # Whether the first missing value is NA or NaN depends on the version of R.
    expect_as_base(filter(V(replace(x, 300, NaN)), c(0.1, 0), "r"), scale = 1, exact_na = FALSE)
    expect_all_as_base(
      scale = 1,
      filter(V(replace(x, 300, Inf)), c(0.5, -0.1), "r"),
      filter(V(c(numeric(698), 1, 1)), 1e30, "r"), filter(V(x), 0.5, "r", init = NA),
      filter(M(several), c(0.5, 0.2, 0.1), "r", init = M(several[1:3, ])), filter(V(1:2), 1:3, "r"),
      filter(V(x), 1:2, "r", init = 1)
    )
  })
  expect_as_base(filter(VF(x), 0.5, "r"), scale = 1)
})

test_that("a long recursion runs in blocks, unless they would not agree", {
  on_device <- gpuSync(gpuVector(x))
  with_device_settings(filter_forms[[2L]], {
    expect_lt(counted(filter(on_device, c(0.5, 0.3), "r"))$download_bytes, 100)
    expect_gt(counted(filter(on_device, c(2.97, -2.9403, 0.970299), "r"))$download_bytes, 8 * 700)
  })
})

test_that("a filtered series stays on the device for those that know it", {
  on_device <- gpuSync(gpuMatrix(several))
  withr::local_options(clmatrix.fallback = "error")
  expect_identical(counted(gpuMatrix(filter(filter(on_device, 0.5, "r"), 1:2)))$downloads, 0)
  expect_all_as_base(acf(filter(V(x), 0.5, "r"), plot = FALSE)$acf, scale = 1)
  expect_fallbacks_as_base(window(filter(V(x), 1:3), 5, 9), filter(V(x), 1:3) * 2)
})

test_that("acf() is base R's", {
  unnamed <- function(result) unclass(replace(result, "series", ""))
  in_each_form(forms = filter_forms, expect_all_as_base(
    scale = 1, exact_na = FALSE,
    unnamed(acf(V(x), plot = FALSE)), unnamed(acf(V(x), 900, "cov", FALSE, demean = FALSE)),
    unnamed(acf(M(several), plot = FALSE)), unnamed(acf(M(unname(several)), 0, plot = FALSE)),
    unnamed(acf(M(several[, 1, drop = FALSE]), plot = FALSE, na.action = na.omit)),
    unnamed(acf(M(replace(several, c(3, 50:79), NA)), 39, plot = FALSE, na.action = na.pass)),
    unnamed(acf(V(rep(1L, 5)), plot = FALSE)), acf(V(x), -1)
  ))
  on_device <- gpuVector(x)
  expect_equal(acf(on_device, plot = FALSE),
               replace(stats::acf(x, plot = FALSE), "series", "on_device"))
  expect_identical(acf(lh, plot = FALSE), stats::acf(lh, plot = FALSE))
  expect_identical(acf(lh, 3, "partial", FALSE), stats::acf(lh, 3, "partial", FALSE))
  expect_error(falling_back(acf(gpuVector(gaps))), "na.pass", class = "clmatrix_argument_error")
  expect_fallbacks_as_base(acf(V(x), 3, "partial", FALSE)$acf,
                           acf(V(c(NA, x)), plot = FALSE, na.action = na.omit)$acf)
  expect_invisible(acf(on_device, main = "A title"))
})

test_that("they are differentiated", {
  at <- c(0.4, -0.3, 0.2, 1, -2, 0.5, 1.5, -1)
  data <- replace(x[1:30], 25, NA)
  expect_gradients(
    at, filter(x, x[1:3]), filter(x, 1:4, circular = TRUE), filter(data, x[1:3], sides = 1),
    filter(x, x[1:3], "r", init = x[4:6]), filter(data, x[1:2], "r"), filter(matrix(x, 4), x[1:2]),
    filter(matrix(x, 4), x[1:2], "r"), filter(x[1:2], x[1:3], "r", init = x[4:6]),
    acf(x, 3, plot = FALSE)$acf, acf(matrix(x, 4), 2, "cov", FALSE)$acf,
    acf(c(x, NA, 2), 3, plot = FALSE, na.action = na.pass)$acf
  )
  expect_hessians(at, filter(x, x[1:3]), filter(x, x[1:2], "r", init = x[3:4]),
                  acf(x, 2, plot = FALSE)$acf)
})

test_that("they are compiled and batched", {
  withr::local_options(clmatrix.fallback = "error")
  fn <- function(y, weights) {
    list(filter(y, weights), filter(y, weights, "r"), acf(y, 2, plot = FALSE)$acf)
  }
  fast <- gpuCompile(fn)
  for (k in 1:4) {
    falling_back(expect_equal(fast(gpuVector(x[1:20] + k), gpuVector(1:2 / (k + 3))),
                              fn(x[1:20] + k, 1:2 / (k + 3))))
  }
  expect_output(print(fast), "1 recording: 3 replays")
  expect_as_loop(fn, random_stack(20, 5), random_stack(2, 5) / 2)
  expect_as_loop(function(weights) fn(several, weights)[1:2], random_stack(2, 5) / 2)
  expect_as_loop(function(y) fn(y, c(0.5, 0.1))[1:2], random_stack(9, 2, 3))
  expect_work_constant(function(size) gpuMap(fn, random_stack(9, size), random_stack(2, size)))
})

test_that("dplyr's kind of filter() is not given evaluated arguments", {
  masking <- beside_masked(filter, function(data, test) data[eval(substitute(test), data), ], 1L)
  expect_identical(masking(cars, speed > 24), cars[50, ])
  expect_s3_class(masking(gpuVector(x), 1:2), "ts")
})
