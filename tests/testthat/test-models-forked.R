skip_without_device()
skip_on_os("windows")

test_that("a forked process reads the same fit as its parent", {
  seen <- in_new_process(function(data) {
    data$sum <- data$a + data$b
    fits <- list(
      gpuLm(y ~ a * f, data), gpuLm(cbind(y, size) ~ f + offset(b), data, model = FALSE),
      gpuLm(y ~ a + b + sum + grade, data, weights = w), gpuLm(y ~ a * b, data[1:3, ]),
      gpuGlm(factor(hit) ~ a + text, binomial, data, weights = w * 2),
      gpuGlm(cbind(count, whole) ~ a + b + sum, binomial, data),
      gpuGlm(count ~ f + offset(b), poisson, data),
      suppressWarnings(gpuGlm(size ~ b, Gamma, data, maxit = 1))
    )
    read <- function(fit) {
      own <- fit[setdiff(names(fit), c("family", "qr", "terms", "model", "formula"))]
      unserialize(serialize(c(own, list(fit$qr$qr[, seq_len(fit$rank)])), NULL))
    }
    child <- parallel::mccollect(parallel::mcparallel(lapply(fits, read)))[[1L]]
    list(child = child, parent = lapply(fits, read))
  }, mixed_frame(70L))
  expect_equal(seen$child, seen$parent, tolerance = 1e-10)
})

test_that("a fit that is dropped gives back its device memory", {
  data <- mixed_frame(70L)
  used <- gpuFree()$bytes_in_use
  fit <- gpuGlm(hit ~ a, binomial, data)
  expect_gt(gpuFree()$bytes_in_use, used)
  rm(fit)
  expect_identical(gpuFree()$bytes_in_use, used)
})
