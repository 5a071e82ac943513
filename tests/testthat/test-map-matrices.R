skip_without_device()

interleaved <- small_gpu[names(small_gpu) != "stream.longest_interpreted"]

test_that("products are batched whichever factors are shared", {
  set.seed(1)
  x <- matrix(rnorm(15), 5)
  fn <- function(a, b, w) {
    list(a %*% b, crossprod(a), tcrossprod(a, t(b)), t(b) %*% t(a), x %*% b, a %*% t(x),
         tcrossprod(x, a), crossprod(a, x), x %*% b[, 1], w %*% x, a %*% b[, 2], crossprod(a, w),
         crossprod(x, w * x), crossprod(x * w), t(x * w) %*% x[, 1:2], crossprod(x, (w > 0) * x))
  }
  for (count in c(1, 7)) {
    expect_as_loop(fn, random_stack(5, 3, count), random_stack(3, 6, count), random_stack(5, count))
  }
  expect_as_loop(function(a) a %*% a, array(c(1:17, NA), c(3, 3, 2)))
})

factorisations <- function(a, s, b) {
  root <- chol(s)
  spectrum <- eigen(s, symmetric = TRUE)
  factors <- qr(rbind(a, s))
  list(root, chol2inv(root), backsolve(root, b), forwardsolve(t(root), b[, 1]), solve(a, b),
       solve(a), det(a), determinant(s)$modulus[1], spectrum$values, abs(spectrum$vectors),
       factors$qr, factors$qraux, qr.coef(factors, rbind(b, b)), qr.Q(factors))
}

test_that("factorisations agree with base R in both layouts", {
  set.seed(2)
  problems <- function(order, count) {
    list(random_stack(order, order, count), positive_stack(order, count),
         random_stack(order, 2, count))
  }
  check <- function(order, count, ...) {
    do.call(expect_as_loop, c(factorisations, problems(order, count), list(...)))
  }
  check(1, 1)
  check(2, 70, tolerance = 1e-8)
  check(13, 7, tolerance = 1e-8)
  with_device_settings(interleaved, check(5, 7, tolerance = 1e-8))
  with_device_settings(list(batch.small_work = 0), check(3, 2))
  expect_as_loop(function(s) solve(s, chol(s)), positive_stack(3, 7), type = "float",
                 tolerance = 1e-4)
  expect_as_loop(function(a) svd(a)$d, random_stack(3, 2, 3))
})

test_that("on a GPU a team has each larger matrix", {
  set.seed(7)
  fn <- function(a, s, b) {
    spectrum <- eigen(s, symmetric = TRUE)
    list(chol(s), solve(a, b), solve(a), determinant(a)$modulus[1], backsolve(s, b), a %*% b,
         forwardsolve(s, b[, 1]), crossprod(a, b), spectrum$values, abs(spectrum$vectors))
  }
  with_device_settings(interleaved, {
    for (order in c(33, 42)) {
      expect_as_loop(fn, random_stack(order, order, 3), positive_stack(order, 3),
                     random_stack(order, 9, 3), tolerance = 1e-8)
    }
    # Several teams share a group, and only some need the exact condition number.
    a <- random_stack(13, 13, 7)
    a[, , 2] <- 1e150 * a[, , 2]
    a[, , 3] <- diag(c(1e-14, rep(1, 12)))
    expect_as_loop(function(a) c(solve(a) %*% a, det(sign(a))), a)
    expect_error(gpuMap(function(a) solve(a, tol = 1e-10), a), "slice 3: .*computationally")
    a[, 9, 5] <- 0
    expect_error(gpuMap(solve, a), "slice 5: .*exactly")
    expect_error(gpuMap(function(a) backsolve(a, 1:13), a), "slice 5: .*singular")
    s <- positive_stack(13, 7)
    expect_as_loop(function(s) eigen(tcrossprod(s[, 1:2]) + diag(13), TRUE, TRUE)$values, s)
    s[11, 11, 6] <- -1
    expect_error(gpuMap(chol, s), "slice 6: ")
    s[2, 1, 4] <- NA
    expect_error(gpuMap(function(s) eigen(s, TRUE)$values, s), "slice 4: .*missing")
  })
})

test_that("base R decides what becomes of a system with missing values", {
  withr::local_options(clmatrix.fallback = "quiet")
  for (order in c(2, 13)) {
    a <- array(diag(order), c(order, order, 3))
    a[1, 1, 2] <- NA
    with_device_settings(interleaved, {
      expect_as_loop(function(a) tryCatch(solve(a)[1], error = function(e) -1), a)
    })
  }
})

test_that("a shared matrix is factorised once", {
  set.seed(3)
  s <- gpuMatrix(positive_stack(4, 1)[, , 1])
  fn <- function(b) list(solve(s, b), backsolve(s, b), qr.resid(qr(s[, 1:2]), b))
  b <- random_stack(4, 7)
  expect_equal(downloaded(gpuMap(fn, b)), looped(function(b) downloaded(fn(b)), b))
})

test_that("singular, badly scaled and missing matrices are treated as in base R", {
  set.seed(4)
  a <- random_stack(3, 3, 6)
  a[, , 2] <- 1e150 * a[, , 2]
  a[, , 3] <- diag(c(1, 1e-14, 1))
  a[, , 4] <- diag(3)[c(2, 3, 1), ]
  expect_as_loop(function(a) solve(a) %*% a, a)
  expect_error(gpuMap(function(a) solve(a, tol = 1e-10), a), "slice 3: .*computationally")
  a[2, 2, 3] <- 1e-17
  expect_error(gpuMap(solve, a), "slice 3: .*computationally")
  a[, 2, 5] <- 0
  a[1, 1, 6] <- NA
  expect_as_loop(function(a) c(determinant(a)$modulus, det(a)), a[, , -2])
  expect_error(gpuMap(function(a) backsolve(a, 1:3), a[, , c(1, 5)]), "slice 2: .*singular")
  expect_error(gpuMap(function(a) eigen(a, TRUE)$values, a), "slice 6: .*missing")
  aliased <- function(x) qr(cbind(x[, 1], 2 * x[, 1], x[, 2]))[c("rank", "pivot")]
  expect_as_loop(aliased, random_stack(4, 2, 7))
})

test_that("logistic fits take the same work however many there are", {
  set.seed(5)
  x <- cbind(1, matrix(rnorm(80), 40))
  design <- gpuMatrix(x)
  fit <- function(y, x) {
    b <- numeric(ncol(x))
    for (step in 1:5) {
      mu <- plogis(drop(x %*% b))
      b <- b + solve(crossprod(x, mu * (1 - mu) * x), crossprod(x, y - mu))
    }
    drop(b)
  }
  y <- matrix(rbinom(40 * 57, 1, 0.5), 40)
  fits <- function(count) gpuMap(fit, y[, seq_len(count)], MoreArgs = list(x = design))
  by_glm <- base::apply(y[, 1:7], 2, function(y) glm.fit(x, y, family = binomial())$coef)
  expect_equal(fits(7)[], by_glm, tolerance = 1e-6)
  expect_work_constant(fits)
  # No array is as large as the design times the number of fits.
  expect_lt(max(with(gpuProfile(fits(57))$parts, bytes / calls), na.rm = TRUE), 8 * length(x) * 57)
})

test_that("the work of other batches does not grow either", {
  set.seed(6)
  a <- random_stack(3, 3, 57)
  s <- positive_stack(3, 57)
  fn <- function(a, s) c(factorisations(a, s, a)[-7], list(cumsum(a), sort(a), a %*% s))
  expect_work_constant(function(count) gpuMap(fn, a[, , 1:count], s[, , 1:count]))
})
