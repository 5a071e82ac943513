skip_without_device()

tied <- c(3, 1, NA, 3, -0, 0, NaN, -Inf, 1, Inf, 3)
inputs <- alist(V(tied), VF(tied), V(named), V(whole_specials), M(flags), V(numeric()), V(NA_real_),
                V(5L))

test_that("sort and order agree in each direction, wherever NA goes", {
  for (input in inputs) {
    for (decreasing in c(FALSE, TRUE)) {
      for (na_last in c(NA, TRUE, FALSE)) {
        expect_as_base(code = bquote(sort(.(input), decreasing, na.last = na_last)))
        expect_as_base(code = bquote(order(.(input), decreasing = decreasing, na.last = na_last)))
      }
    }
    expect_as_base(code = bquote(is.unsorted(.(input))))
    expect_as_base(code = bquote(is.unsorted(sort(.(input)), strictly = TRUE)))
  }
  expect_all_as_base(
    order(V(tied), V(11:1)), order(rep(c("b", "a"), length.out = 11), V(tied), na.last = NA),
    order(V(tied), 1:11, decreasing = c(FALSE, TRUE), method = "radix"), order(V(tied), 1:2),
    order(c(2, 1), decreasing = TRUE)
  )
})

test_that("sorting is right and stable across tiles and parts", {
  withr::local_seed(1)
  in_each_form(forms = list(list(), small_gpu), for (count in c(3072, 3073, 400009)) {
    x <- sample(c(rnorm(count / 2), NA), count, replace = TRUE)
    few <- sample(-3:3, count, replace = TRUE)
    expect_all_as_base(tolerance = 0, sort(V(x)), order(V(x), decreasing = TRUE), order(V(few)))
  })
})

test_that("ranks agree for each way of breaking ties", {
  for (input in inputs) {
    for (ties in c("average", "first", "last", "min", "max")) {
      for (na_last in list(TRUE, FALSE, NA, "keep")) {
        expect_as_base(code = bquote(rank(.(input), na_last, ties)))
      }
    }
  }
  random <- withr::with_seed(1, as.vector(rank(gpuVector(rep(2:1, 50)), ties.method = "random")))
  expect_setequal(random[c(FALSE, TRUE)], 1:50)
  expect_true(is.unsorted(random[c(FALSE, TRUE)]))
})

test_that("medians, quantiles and trimmed means agree", {
  withr::local_seed(1)
  x <- rnorm(23)
  probs <- c(0, 0.01, 0.1, 0.25, 1 / 3, 0.5, 0.99, 1)
  for (type in 1:9) {
    expect_all_as_base(quantile(V(x), probs, type = type), quantile(V(x[1:20]), probs, type = type),
                       quantile(V(tied), probs, TRUE, FALSE, type))
  }
  for (input in inputs) {
    expect_as_base(code = bquote(median(.(input))))
    expect_as_base(code = bquote(unname(median(.(input), na.rm = TRUE))))
    expect_as_base(code = bquote(mean(.(input), 0.2, na.rm = TRUE)))
  }
  expect_all_as_base(
    quantile(V(1:8)), quantile(V(tied)), quantile(V(x), c(0.5, NA)), quantile(V(x), 2),
    quantile(V(numeric())), quantile(V(x), numeric()), mean(V(x), trim = 0.5), mean(V(tied), 0.1)
  )
})
