skip_without_device()

test_that("elementwise work, views, binding and assignment are batched", {
  set.seed(1)
  shared <- matrix(rnorm(15), 5)
  fn <- function(m, v, s) {
    changed <- m
    changed[2:3, 2] <- v[1:2]
    changed[c(9, 1, 4)] <- s
    diag(changed) <- 0
    list(arithmetic = exp(m) * v + s - shared, picked = m[c(5, 1, 1), -2], turned = t(m),
         missing = v[c(2, NA, 7)], changed = changed, rows = rbind(m, 1, v[1:3]),
         columns = cbind(v, 2, m), joined = c(0, v, s), outer = outer(v, m[1, ]), none = v[0],
         choice = ifelse(m > 0, v, NA), constant = 2L)
  }
  for (count in c(1, 7)) {
    expect_as_loop(fn, random_stack(5, 3, count), random_stack(5, count), rnorm(count))
  }
})

test_that("reductions, running totals and sorts keep to their slices", {
  set.seed(2)
  fn <- function(m) {
    list(sum(m), mean(m, na.rm = TRUE), range(m, na.rm = TRUE), rowSums(m), colMeans(m),
         cumsum(m), cummax(m), sort(m, na.last = TRUE), order(m, decreasing = TRUE))
  }
  reals <- round(random_stack(3, 5, 7), 1)
  reals[2, 3, 4] <- NA
  integers <- array(as.integer(10 * reals), dim(reals))
  for (x in list(reals, integers, reals > 0)) expect_as_loop(fn, x)
  expect_as_loop(function(x) c(median(x), var(x), sd(x), which.max(x), rank(x)),
                 random_stack(6, 40))
  expect_as_loop(function(x) quantile(x, c(0.1, 0.5)), random_stack(6, 40))
  codes <- matrix(sample(-1:4, 9 * 7, TRUE), 9)
  expect_as_loop(function(x) tabulate(x, 3), codes)
  expect_as_loop(function(x) rowsum(x, c(2, 1, 2, 3, 1)), random_stack(5, 2, 7))
})

test_that("each slice may have its own subscripts", {
  set.seed(3)
  data <- gpuMatrix(rnorm(18), 9)
  rows <- matrix(sample(9, 4 * 40, TRUE), 4)
  withr::local_options(clmatrix.fallback = "error")
  expect_equal(gpuMap(function(i) colMeans(data[i, ]), rows)[],
               looped(function(i) colMeans(data[][i, ]), rows))
  expect_equal(gpuMap(function(i) data[i, 2], rows[1, ])[], data[][rows[1, ], 2])
  expect_as_loop(function(x, i) replace(x, i, 0), random_stack(9, 40), rows)
  expect_as_loop(function(x) sum(x[x > 0]) + sum(which(x < 0)), random_stack(4, 40))
})

test_that("a batch that does not fit is taken in pieces", {
  set.seed(4)
  x <- random_stack(5, 7)
  fn <- function(x) if (sum(x) > 0) cumsum(x) else rev(x)
  with_device_settings(list(batch.piece = 3), expect_as_loop(fn, x))
  long <- gpuMatrix(rnorm(300 * 40), 300)
  withr::local_options(clmatrix.memory_limit = gpuStats()$bytes_in_use + 8e6)
  expect_equal(gpuMap(function(x) sum(cumsum(outer(x, x))), long)[],
               looped(function(x) sum(cumsum(outer(x, x))), long[]))
})

test_that("branches and loops give each slice its own answer", {
  set.seed(5)
  root <- function(a) {
    x <- a
    turns <- 0L
    while (abs(x * x - a) > 1e-9 * a) {
      x <- (x + a / x) / 2
      turns <- turns + 1L
    }
    list(root = x, turns = turns)
  }
  expect_as_loop(root, runif(60, 0.5, 30))
  x <- random_stack(3, 30)
  x[1, 1] <- abs(x[1, 1])
  expect_silent(expect_as_loop(function(x) if (x[1] > 0) sqrt(x[1]) else NA, x))
  expect_as_loop(function(x) if (x[1] > 0) chol(x[1]) else matrix(1L), x)
  expect_as_loop(function(x) if (sum(x) > 0) "up" else "down", x)
})

test_that("an error names the first slice that fails", {
  withr::local_options(clmatrix.fallback = "error")
  a <- positive_stack(3, 7)
  a[, , c(6, 4)] <- 1
  failure <- expect_error(gpuMap(solve, a), "slice 4: .*singular",
                          class = "clmatrix_singular_error")
  expect_identical(failure$slice, 4L)
  expect_silent(expect_error(gpuMap(function(a) log(-chol(a)[3, 3] - 1), a[, , 4:7]), "slice 1"))
  refuse <- function(x) if (x > 2) stop(errorCondition("too large", class = "own")) else x
  expect_error(gpuMap(refuse, c(1, 2, 5, 0, 9)), "slice 3: too large", class = "own")
})

test_that("slices whose errors or warnings are caught get what the handler gives", {
  local_fallbacks()
  a <- positive_stack(3, 9)
  a[, , c(1, 6)] <- 1
  guarded <- function(a) tryCatch(log(diag(chol(a)) - 1e-9), error = function(error) rep(NA, 3))
  expect_silent(work <- counted(expect_as_loop(guarded, a)))
  expect_equal(work$fallbacks, 1)
  x <- cbind(1:2, c(-1, 1), 3:4)
  expect_silent(expect_as_loop(function(x) tryCatch(sum(sqrt(x)), warning = function(w) 0), x))
  expect_warning(gpuMap(sqrt, x)[], "NaNs produced")
})

test_that("effects happen once for each slice, and in order", {
  local_fallbacks()
  x <- matrix(c(1, 2, -3, 4, -5, 6), 1)
  expect_output(gpuMap(function(x) print(x), x[, 1:2]), "^\\[1\\] 1\n\\[1\\] 2$")
  noisy <- function(x) {
    on.exit(if (x < 0) cat("end", ""))
    if (x < 0) cat(x, "")
    x
  }
  expect_output(gpuMap(noisy, x), "^-3 end -5 end $")
  seen <- 0
  counting <- function(x) {
    if (x < 0) seen <<- seen + 1
    x + seen
  }
  expect_equal(gpuMap(counting, x)[], c(1, 2, -2, 5, -3, 8))
  set.seed(6)
  work <- counted(got <- gpuMap(function(x) x + runif(1), x))
  set.seed(6)
  expect_equal(got[], c(x) + runif(6))
  expect_equal(work$fallbacks, 1)
  withr::local_options(clmatrix.fallback = "error")
  expect_error(gpuMap(counting, x), "assigns to `seen`", class = "clmatrix_unsupported_error")
})

test_that("a function that needs the values falls back", {
  local_fallbacks()
  set.seed(7)
  expect_as_loop(function(x) besselJ(abs(x), 0), random_stack(2, 40))
  expect_as_loop(function(x) paste(round(x, 2), collapse = " "), random_stack(2, 3))
})

test_that("each slice has its own draws, which stay the same along its path", {
  withr::local_options(clmatrix.fallback = "error")
  fn <- function(s) {
    first <- sum(gpuRunif(1))
    c(first, if (first > 0.5) 1 else 0, gpuRnorm(2, s))
  }
  set.seed(8)
  draws <- gpuMap(fn, numeric(300))[]
  expect_identical(anyDuplicated(c(draws[-2, ])), 0L)
  expect_identical(draws[2, ] == 1, draws[1, ] > 0.5)
  expect_gt(ks.test(draws[1, ], "punif")$p.value, 0.001)
  expect_gt(ks.test(c(draws[3:4, ]), "pnorm")$p.value, 0.001)
  expect_false(identical(gpuMap(fn, numeric(300))[], draws))
  set.seed(8)
  expect_identical(gpuMap(fn, numeric(300))[], draws)
})

test_that("batches hold derivatives and other batches, and can be differentiated", {
  set.seed(9)
  x <- random_stack(3, 2, 7)
  withr::local_options(clmatrix.fallback = "error")
  loss <- gpuGrad(function(m) sum(sort(m) * 1:6) + sum(solve(crossprod(m) + diag(2))))
  expect_as_loop(function(m) loss(m)$gradient, x)
  expect_as_loop(function(m) apply(m, 1, function(row) max(row) - min(row)), x)
  squares <- gpuGrad(function(m) sum(gpuMap(function(v) sum(v^2), m)))
  expect_equal(squares(x[, , 1])$gradient, 2 * x[, , 1])
  data <- gpuMatrix(x[, 1, ])
  scaled <- gpuGrad(function(s) sum(s * apply(data, 2, max)))
  expect_equal(scaled(2)$gradient, sum(apply(x[, 1, ], 2, max)))
})

test_that("gpuMap() names its stacks and checks its arguments", {
  x <- matrix(1:6, 2, dimnames = list(c("a", "b"), gene = c("p", "q", "r")))
  got <- downloaded(gpuMap(function(x, by) list(sum = sum(x), x = x * by, none = NULL), x = x,
                           MoreArgs = list(by = 2L)))
  expect_identical(got, list(sum = c(p = 3L, q = 7L, r = 11L), x = x * 2L, none = NULL))
  expect_identical(gpuMap(sum, matrix(0, 2, 0)), list())
  expect_equal(gpuMap(sum, matrix(0, 0, 2))[], c(0, 0))
  expect_error(gpuMap(sum, x, 1:2), "last dimensions", class = "clmatrix_shape_error")
  expect_error(gpuMap(sum, letters), class = "clmatrix_type_error")
  expect_error(gpuMap(sum), class = "clmatrix_argument_error")
  expect_error(gpuMap("sum", x), class = "clmatrix_argument_error")
  expect_error(gpuMap(function(x) x[x > 1], x), "slice 1 gives length 1 and slice 2 gives length 2")
})

test_that("apply() gives base R's shapes, names and simplification", {
  set.seed(10)
  labels <- list(row = c("a", "b"), column = NULL, layer = c("x", "y", "z", "w"))
  named <- array(round(rnorm(24), 1), 2:4, labels)
  functions <- list(sum, identity, function(x) c(low = min(x), high = max(x)))
  for (x in list(named, unname(named))) {
    for (margin in list(1, 3, c(3, 1), -3, 1:3)) {
      for (fn in functions) expect_as_base(apply(A(x), margin, fn))
    }
  }
  m <- named[, 1, ]
  expect_all_as_base(
    apply(A(named), c("layer", "row"), range), apply(M(m), 2, "mean", trim = 0),
    apply(M(m), 2, function(x) x[x > 0]), apply(M(m), 1, function(x) list(x, a = sum(x))),
    apply(M(m), 1, sum, simplify = FALSE), apply(M(m), 1, function(x) NULL),
    apply(M(m), 2, function(x) if (x[1] > 0) "up" else 1), apply(M(m[1, , drop = FALSE]), 2, names),
    apply(M(m), 2, function(x) if (x[1] > 0) x else rev(x)), apply(M(m > 0), 2, any),
    apply(M(m[0, ]), 1, sum), apply(M(m[0, ]), 2, sum), apply(MF(m), 1, cumsum),
    apply(M(m), 1, scale, simplify = FALSE), apply(A(named), 3, crossprod),
    apply(M(m), 1, summary), apply(M(m), 1, unclass), apply(M(m), 1, class)
  )
  expect_fallbacks_as_base(apply(M(m), 1, paste, collapse = ""), apply(M(m), 2, factor),
                           apply(M(m), 2, identical, m[, 2]),
                           apply(M(unname(m)), 2, function(x) call("f", x[1])))
  expect_error(apply(gpuMatrix(m), 3, sum), "MARGIN")
  expect_error(apply(gpuVector(1:3), 1, sum), "positive length")
})

test_that("slices answer for their classes, and warn, as ordinary ones do", {
  x <- cbind(c(1, 2), c(3, -4), c(5, 6))
  for (fn in class_questions()) expect_as_loop(fn, x)
  expect_as_loop(function(x) x * is.object(x) + length(attributes(x)), x)
  withr::local_options(clmatrix.fallback = "quiet")
  expect_as_loop(function(x) tryCatch(is.numeric(log(x)), warning = function(w) FALSE), x)
})

test_that("apply() on ordinary data has base R's calls and frames", {
  x <- matrix(1:4, 2)
  expect_identical(conditionCall(expect_error(apply(x, 3, sum))), quote(apply(x, 3, sum)))
  here <- environment()
  expect_identical(apply(x, 1, function(row) identical(parent.frame(2), here)), c(TRUE, TRUE))
  expect_identical(apply(x, 1, function(row, y) deparse(substitute(y)), y = a + b), rep("a + b", 2))
})

test_that("ordinary data may take each slice's subscripts", {
  set.seed(1)
  x <- matrix(rnorm(120), 3)
  expect_as_loop(function(k) sum(x[, k]^2), 1:40)
  # Once Matrix is loaded, R refuses a missing argument as an index, and this falls back.
  picked <- in_new_process(function(x) {
    options(clmatrix.fallback = "error")
    pick <- function(x, i, j) x[i, j]
    gpuMap(function(k) pick(x, j = k)[1], gpuVector(1:40))[]
  }, x)
  expect_identical(picked, x[1, ])
  expect_as_loop(function(rows) colMeans(x[rows, 1:2]), matrix(sample(3, 120, TRUE), 3))
  expect_as_loop(function(k) {
    first <- x[k]
    x[] <- 2 * x
    first + x[k]
  }, 1:40)
})

test_that("code that compares or writes out a list sees ordinary numbers in it", {
  withr::local_options(clmatrix.fallback = "quiet")
  fn <- function(x) c(deparse(sum(x)), paste(list(x)), length(unique(list(sum(x), 3))))
  expect_as_loop(fn, cbind(c(1, 2), c(3, 4)))
})
