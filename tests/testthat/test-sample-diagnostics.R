skip_without_device()

# Autoregressive chains, of which the last parameter's do not agree.
correlated_draws <- function(length, chains) {
  series <- function(phi) replicate(chains, stats::filter(rnorm(length), phi, "recursive"))
  values <- c(series(-0.5), exp(series(0.9)), round(series(0.3)),
              series(0) + rep(1:chains, each = length))
  array(values, c(length, chains, 4L), list(NULL, NULL, letters[1:4]))
}

test_that("the summaries are base R's", {
  set.seed(1)
  draws <- correlated_draws(41L, 3L)
  expected <- apply(draws, 3L, function(x) c(mean(x), sd(x), quantile(x, c(0.05, 0.5, 0.95))))
  expect_equal(as.matrix(draws_summary(draws, 3, "double", gpuDevice())[1:5]), t(expected),
               ignore_attr = TRUE)
})

test_that("R-hat and the effective sizes are the posterior package's", {
  skip_if_not_installed("posterior")
  set.seed(2)
  for (length in c(12L, 101L, 400L)) {
    draws <- correlated_draws(length, 4L)
    found <- draws_summary(draws, 4, "double", gpuDevice())
    for (name in c("rhat", "ess_bulk", "ess_tail")) {
      expected <- suppressWarnings(apply(draws, 3L, getExportedValue("posterior", name)))
      known <- !is.na(expected)
      expect_equal(found[[name]][known], unname(expected[known]), tolerance = 1e-6)
    }
  }
})

test_that("nested R-hat passes many short chains, and fails groups that differ", {
  set.seed(3)
  draws <- array(rnorm(10 * 2048, rep(rnorm(2048), each = 10L)), c(10L, 2048L, 1L),
                 list(NULL, NULL, "a"))
  rhat <- function(superchains) draws_summary(draws, superchains, "double", gpuDevice())$rhat
  expect_gt(rhat(2048), 1.2)
  expect_lt(rhat(8), 1.01)
  draws[, 1:256, ] <- draws[, 1:256, ] + 1
  expect_gt(rhat(8), 1.01)
})

problems_of <- function(...) paste(short_run(...)$problems, collapse = "\n")

test_that("the centred funnel warns, with the remedy", {
  set.seed(4)
  said <- capture_warnings(
    result <- sampling$sampled(sampling$centred_funnel(), chains = 16, warmup = 60, draws = 60)
  )
  expect_identical(said, paste("[gpuSample]", result$problems))
  expect_match(said, "R-hat is above.*funnel|scale times a standard normal", all = FALSE)
})

test_that("modes apart, short runs, walls and errors each have their warning", {
  set.seed(5)
  expect_match(problems_of(0, function(x) 3 * (abs(x) - 4)^2, chains = 16), "R-hat is above")
  expect_match(problems_of(0, half_square), "effective size is below 400")
  expect_warning(gpuSample(0, half_square, chains = 2, warmup = 0, draws = 2), "too few draws",
                 class = "clmatrix_sampling_warning")
  expect_match(problems_of(0.1, function(x) if (x < 0) Inf else x, warmup = 10), "found no density")
  guarded <- function(x) if (x < 0) stop("negative") else x
  expect_match(problems_of(0.1, guarded, chains = 2, warmup = 0), "`fn` failed.*\\(negative\\)")
  expect_match(problems_of(0, function(x) 1e12 * half_square(x), warmup = 0),
               "8 of 8 chains hardly moved")
})

set.seed(6)
result <- short_run(list(b = c(u = 0, v = 0), s = 1), function(p) half_square(p$b) + p$s,
                    lower = list(s = 0), thin = 2)

test_that("the result prints, summarises, plots and converts", {
  expect_output(print(result), "8 chains of 20 draws \\(one in 2\\).*b\\[u\\].*Warning: ")
  expect_identical(rownames(summary(result, "b")), c("b[u]", "b[v]"))
  expect_equal(summary(result)$mean, unname(colMeans(as.matrix(result))))
  expect_identical(as.data.frame(result)$s, c(as.array(result)[, , 3L]))
  expect_identical(unserialize(serialize(result, NULL)), result)
  expect_error(summary(result, "c"), "unlike c", class = "clmatrix_argument_error")
  expect_identical(plot(result, "s", col = "grey"), result)
})

test_that("the sample of a saved result opens", {
  saved <- readRDS(test_path("fixtures", "sample-format-1.rds"))
  expect_identical(dim(as.array(saved)), c(12L, 2L, 2L))
  expect_equal(summary(saved)$mean, unname(colMeans(as.matrix(saved))))
  expect_output(print(saved), "2 chains of 12 draws")
})

test_that("posterior takes the result", {
  skip_if_not_installed("posterior")
  expect_equal(as.numeric(posterior::summarise_draws(result, "sd")$sd), summary(result)$sd)
  expect_identical(posterior::as_draws_df(result)$s, c(as.array(result, "s")))
})

test_that("coda takes the result", {
  skip_if_not_installed("coda")
  expect_identical(rownames(coda::gelman.diag(result)$psrf), rownames(summary(result)))
  expect_named(coda::effectiveSize(result), rownames(summary(result)))
  expect_identical(coda::mcpar(coda::as.mcmc.list(result)[[1L]]), c(32, 70, 2))
})

test_that("bayesplot takes the result", {
  skip_if_not_installed("bayesplot")
  expect_equal(unname(bayesplot::mcmc_intervals_data(result)$m), summary(result)$median)
})
