skip_without_device()

withr::local_seed(1)
full <- `colnames<-`(as_float_values(random_matrix(12, 3)), c("a", "b", "c"))
gappy <- replace(full, c(2, 15, 16), c(NA, NaN, NA))
constant <- cbind(full, d = 0.1)

test_that("covariances and correlations agree for every use", {
  uses <- c("everything", "all.obs", "complete.obs", "na.or.complete", "pairwise", "wrong")
  arguments <- list(
    alist(M(full)), alist(MF(full)), alist(M(gappy)), alist(M(gappy), M(full[, 1:2])),
    alist(full, V(gappy[, 1])), alist(V(gappy[, 1]), V(gappy[, 2])), alist(M(constant)),
    alist(M(full > 0)), alist(M(full[1, , drop = FALSE])), alist(M(cbind(c(NA, 1), c(2, NA)))),
    alist(M(full), 1:3)
  )
  for (name in alist(cov, cor, var)) {
    for (use in uses) {
      for (given in arguments) expect_as_base(code = as.call(c(name, given, use = use)), scale = 1)
    }
  }
})

test_that("var, sd and rank correlations agree", {
  expect_all_as_base(
    scale = 1,
    var(V(full[, 1])), var(V(gappy[, 1])), var(V(gappy[, 1]), na.rm = TRUE), var(V(1:10)),
    var(V(1)),
    var(V(numeric())), sd(M(full)), sd(V(gappy[, 2]), TRUE), sd(V(c(1, Inf))), cov(V(1:3)),
    cor(M(round(full)), method = "spearman"), cor(M(gappy), use = "complete", method = "spearman"),
    cov(M(full), V(12:1), method = "spearman"), var(1:4), cor(full, method = "kendall")
  )
  expect_fallbacks_as_base(cor(M(full), method = "kendall"))
})

test_that("a large mean costs no accuracy, in float either", {
  x <- random_matrix(2000, 4)
  far <- as_float_values(x + 1e6)
  expect_all_as_base(scale = 1, cov(M(x + 1e9)), cov(MF(far)), cor(MF(far)), var(VF(far[, 1])),
                     cov(MF(replace(far, 5, NA)), use = "pairwise"))
})

test_that("large data is accurate whether or not it is near zero", {
  x <- matrix(runif(1.2e6), ncol = 3)
  drifting <- x + rep(c(0, 1e7), c(300, nrow(x) - 300))
  expect_all_as_base(scale = 0.1, cov(M(x)), cor(M(x)), cov(M(x + 1e7)),
                     cov(M(replace(x, 9e5, NA))))
  expect_as_base(var(M(drifting)))
})

test_that("pairs of columns are accurate where their shared rows lie far from the mean", {
  apart <- as_float_values(cbind(c(rnorm(50), rnorm(50) + 2000), c(rnorm(50), rep(NA, 50)), 1:100))
  outlier <- cbind(c(1, 2, 3, 1e9), c(1, 2, 4, NA), c(Inf, 1, NA, 2), c(0.1, 0.1, 0.1, 7))
  expect_all_as_base(
    scale = 1, exact_na = FALSE,
    cor(MF(apart), use = "pairwise"), cov(MF(apart), use = "pairwise"),
    cor(M(outlier), use = "pairwise"), cov(M(outlier), use = "pairwise")
  )
})

test_that("correlations are exactly symmetric, and survive extreme scales", {
  for (use in c("everything", "pairwise")) {
    correlations <- cor(gpuMatrix(random_matrix(30, 20), type = "float"), use = use)[]
    expect_identical(correlations, t(correlations))
    expect_identical(diag(correlations), rep(1, 20))
  }
  x <- c(1, -1, 3)
  expect_all_as_base(cor(VF(x * 1e20), VF(c(1, 2, 4))), cor(MF(cbind(x * 1e-25, 1:3))),
                     cor(V(x * 1e200), 1:3), sd(VF(x * 1e20)), sd(VF(x * 1e-25)))
})

test_that("rank correlations sort all columns at once", {
  expect_lt(counted(cor(gpuMatrix(random_matrix(10, 300)), method = "spearman"))$launches, 200)
})

test_that("a wide matrix is as accurate whether or not it is nearly centred", {
  x <- withr::with_seed(1, random_matrix(1100, 1000))
  for (shift in c(0.5, 1e6)) {
    expected <- crossprod(base::scale(x + shift, scale = FALSE)) / (nrow(x) - 1)
    expect_equal(cov(gpuMatrix(x + shift))[], expected, tolerance = 1e-9)
  }
})
