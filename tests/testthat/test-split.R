skip_without_two_devices()
local_speeds(c(2, 1))

set.seed(8)
a <- matrix(rnorm(44), 11, dimnames = list(letters[1:11], LETTERS[1:4]))
b <- matrix(runif(44), 11)
w <- stats::setNames(runif(11), month.abb[1:11])
whole <- matrix(sample(-5:5, 44, TRUE), 11)
holed <- replace(a, c(2, 9, 10, 11, 19:22, 40), NA)

test_that("devices hold objects side by side, and mixing them names the move", {
  first <- gpuMatrix(a, device = 1)
  second <- gpuMatrix(b, device = 2)
  expect_identical(gpuDevice(exp(second) %*% 1:4), 2L)
  expect_error(first + second, "move one with gpuMatrix\\(x, device",
               class = "clmatrix_device_error")
  expect_equal(as.matrix(first + gpuMatrix(second, device = 1)), a + b)
  moved_square <- gpuGrad(function(x) sum(gpuVector(x, device = 2)^2))
  expect_equal(moved_square(c(1, 2, 3))$gradient, c(2, 4, 6))
})

test_that("rows are shared by speed, within memory", {
  expect_identical(row_shares(900, 1:2, 8, "test"), c(600, 300))
  expect_identical(row_shares(0, 1:2, 8, "test"), c(0, 0))
  with_device_settings(list(memory = gpuFree()$bytes_in_use + 8e6), {
    shares <- row_shares(9000, 1:2, 7000, "test")
    expect_identical(sum(shares), 9000)
    expect_true(shares[1] >= 1000 && shares[1] < 1500)
  })
  expect_error(gpuMatrix(0, 2e9, 1e4, device = 1:2), "GB are needed",
               class = "clmatrix_memory_error")
  expect_error(gpuMatrix(a, device = c(1, 1)), "twice", class = "clmatrix_device_error")
  expect_error(gpuMatrix(a, device = c(1, 99)), class = "clmatrix_device_error")
  local_speeds(NULL)
  expect_true(all(device_speeds(1:2) > 1e6))
})

test_that("a split object is made from anything, and gathered again", {
  x <- gpuMatrix(a, device = 1:2)
  expect_true(validObject(x) && is(x, "gpuMatrix"))
  expect_identical(layout_of(x), list(rows = c(7, 4), devices = 1:2))
  expect_output(print(x), "11 x 4. on device 1 .*: 7 rows; device 2 .*: 4 rows.*1 more rows")
  expect_output(str(x), format(a[1], digits = 3))
  expect_output(print(gpuVector(w, device = 1:2)), "Nov")
  expect_identical(as.matrix(gpuMatrix(1:6, 9, 2, byrow = TRUE, device = 1:2)),
                   matrix(1:6, 9, 2, byrow = TRUE))
  expect_identical(as.matrix(gpuMatrix(gpuVector(1:3), 9, 2, device = 2:1)), matrix(1:3, 9, 2))
  expect_identical(counted(gpuMatrix(2, 9, 2, device = 1:2))$uploads, 0)
  expect_identical(typeof(gpuMatrix(x, type = "float")), "float")
  expect_identical(as.matrix(gpuMatrix(x, device = 2:1)), a)
  expect_identical(as.matrix(t(gpuMatrix(x, device = 2))), t(a))
  expect_identical(as.vector(gpuVector(x, device = 1)), as.vector(a))
  expect_all_as_base(MS(a), VS(w), MS(whole), MS(a > 0), MS(a[0, ]), MS(a[, 0]), VS(1), MS(M(a)),
                     MS(a[1, , drop = FALSE]), dim(MS(a)), length(MS(a)), as.vector(MS(a)))
})

test_that("elementwise work on the pieces is base R's", {
  expect_all_as_base(
    MS(a) + MS(b), MS(b) * a, a / MS(b), MS(a) - M(b), M(b)^MS(a), -MS(a), !MS(whole), MS(a) > 0,
    MS(a) * w, VS(w) * MS(b), VS(w) * a, MS(a) * V(w), MS(a) + 1:2, MS(a) + V(1:3), VS(w) + 1:2,
    MS(a) * V(2), MS(a) + as.vector(b), MS(a) + t(b), MS(whole) %/% 2L, exp(MS(a)), sqrt(MS(a)),
    is.na(MS(holed)), round(MS(a), 1), floor(MS(whole)), log(MS(b), 2), atan2(b, MS(a)),
    dnorm(MS(a), VS(w), 2, log = TRUE), plogis(MS(holed)), pmax(MS(a), 0), pmin(VS(w), 0.5, w),
    ifelse(MS(a) > 0, b, 0), ifelse(w > 0.5, VS(w), -1), ifelse(VS(1:11) > 7, 0.5, 1L),
    sweep(MS(a), 2, 1:4), sweep(MS(a), 1, w, "*"), scale(MS(a)), scale(MS(holed)),
    all.equal(MS(a), M(a))
  )
  expect_equal(as.matrix(gpuMatrix(a, device = 1:2) + gpuMatrix(b, device = 2:1)), a + b)
  expect_identical(typeof(gpuMatrix(a, type = "float", device = 1:2) * b + 1), "float")
})

test_that("reductions combine the pieces", {
  for (x in list(a, whole, holed, a > 0, replace(b, c(1, 11), c(Inf, -Inf)), a[0, ])) {
    for (na.rm in c(FALSE, TRUE)) {
      expect_all_as_base(
        sum(MS(x), na.rm = na.rm), prod(MS(x), na.rm = na.rm), mean(MS(x), na.rm = na.rm),
        range(MS(x), na.rm = na.rm), any(MS(x) > 1, na.rm = na.rm), colSums(MS(x), na.rm),
        colMeans(MS(x), na.rm), rowSums(MS(x), na.rm), rowMeans(MS(x), na.rm),
        scale = 1, exact_na = FALSE
      )
    }
    expect_all_as_base(which.max(MS(x)), which.min(VS(x[, 1])), anyNA(MS(x)))
  }
  expect_all_as_base(
    colMaxs(MS(holed), na.rm = TRUE), rowMins(MS(a)), colVars(MS(holed), na.rm = TRUE), sd(MS(a)),
    var(VS(w)), weighted.mean(VS(w), 1:11), norm(MS(a), "F"), mean(VS(rep(NA, 9)), na.rm = TRUE),
    max(VS(rep(NA_integer_, 9)), na.rm = TRUE)
  )
  expect_identical(sum(gpuVector(.Machine$integer.max, 9, device = 1:2)), 9 * (2^31 - 1))
  expect_identical(as.vector(colMeans(gpuMatrix(0.1, 11, 2, device = 1:2))),
                   as.vector(colMeans(gpuMatrix(0.1, 7, 2))))
})

test_that("products and covariances combine the pieces", {
  expect_all_as_base(
    MS(a) %*% 1:4, MS(a) %*% M(t(b)), tcrossprod(MS(a), b), crossprod(MS(a)), crossprod(MS(a), w),
    crossprod(MS(a), VS(w) * MS(b)), crossprod(M(b), MS(a)), crossprod(VS(w)), w %*% MS(a),
    t(b) %*% MS(a), VS(w) %*% VS(w), MS(a) %*% b, crossprod(MS(a), t(b)), cov(MS(a)),
    cov(MS(a + 1e6)), cor(MS(a), b), cor(VS(w), MS(a)), cov(MS(holed)), cor(MS(cbind(b, 0.1))),
    cov(MS(holed), use = "complete"), cor(MS(holed), use = "pairwise"),
    cov(MS(replace(holed, 1, Inf)), use = "pairwise"), scale = 1, tolerance = 1e-9,
    exact_na = FALSE
  )
  x <- gpuMatrix(a, device = 1:2)
  expect_equal(gpuDots(x, 1:4)[], drop(a %*% 1:4))
  expect_equal(gpuDots(x, gpuMatrix(b))[], tcrossprod(a, b))
  expect_equal(gpuDots(x, b, paired = TRUE)[], rowSums(a * b))
})

test_that("rows and columns can be taken", {
  expect_all_as_base(MS(a)[, 2], MS(a)[, c("D", "A")], MS(a)[9, 3], MS(a)[c(11, 1, 8, 1), ],
                     MS(a)[0, ], MS(a)[-1, 2:3], head(MS(a), 9), tail(MS(b)), VS(w)[c(9, 2)],
                     VS(w)[w > 0.5], MS(a)[12, ], MS(a)[7:8, ], MS(a)[8:11, 1], VS(w)[1:7])
  expect_identical(dim(gpuMatrix(TRUE, 1e8, 0, device = 1:2)[-1e8, ]), c(99999999L, 0L))
})

test_that("anything else falls back, or says that it needs one device", {
  x <- gpuMatrix(b, device = 1:2)
  expect_fallbacks_as_base(
    t(MS(b)), qr(MS(b))$qraux, cumsum(MS(b)), sort(MS(b)), MS(b)[5], rbind(MS(b), MS(b)),
    pmax(0, MS(b)), tcrossprod(MS(b)), `[<-`(MS(b), 1, 1, 0), MS(b)[MS(b) > 0], c(0, VS(w)),
    `dim<-`(MS(b), c(4, 11)), median(MS(b)), colSums(`attr<-`(MS(b), "dim", c(4, 11)))
  )
  expect_error(gpuDistance(x), "needs one device", class = "clmatrix_unsupported_error")
  expect_identical(as.matrix(x), b)
})

test_that("gradients pass through the pieces, and the data stays where it is", {
  set.seed(1)
  design <- matrix(rnorm(6000), 1000)
  y <- rbinom(1000, 1, 0.4)
  misfit <- function(beta, x, y) {
    eta <- x %*% beta
    sum(log1p(exp(eta)) - y * eta) + mean(abs(beta[1] * x)) + max(eta) + sum(beta^2) +
      sum(crossprod(x, eta)^2) / 1e6 + sum(cov(x * exp(beta[2])))
  }
  beta <- rnorm(6) / 3
  want <- gpuGrad(misfit)(beta, gpuMatrix(design), gpuVector(y))
  x <- gpuMatrix(design, device = 1:2)
  y <- gpuVector(y, device = 1:2)
  expect_equal(gpuHessian(misfit)(beta, x, y),
               gpuHessian(misfit)(beta, gpuMatrix(design), gpuVector(y)))
  cost <- counted(got <- gpuGrad(misfit)(beta, x, y))
  expect_equal(got, want, tolerance = 1e-12)
  expect_lt(cost$download_bytes, 2000)
  fit <- gpuOptim(gpuVector(length = 6, device = 2), function(b) sum((x %*% b - y)^2))
  expect_equal(fit$par[], qr.solve(design, y[]), tolerance = 1e-6)
})

test_that("a matrix may pass a device's largest array", {
  set.seed(2)
  large <- matrix(sample.int(9, 3e4, TRUE), 3000)
  with_device_settings(list(max_buffer = 1e5), {
    expect_length(pieces(gpuMatrix(large)), 3L)
    expect_all_as_base(M(large), colMeans(sqrt(M(large))), crossprod(M(large)), M(large) %*% 1:10)
    expect_equal(gpuMatrix(gpuMatrix(large, type = "float"), type = "double")[], large)
    expect_identical(gpuMatrix(c(t(large)), 3000, byrow = TRUE)[], large)
    expect_error(gpuMatrix(0, 2, 2e4), class = "clmatrix_memory_error")
  })
})

test_that("split objects are saved whole", {
  copy <- unserialize(serialize(exp(gpuMatrix(a, device = 1:2)), NULL))
  expect_equal(as.matrix(copy), exp(a))
  expect_identical(gpuDevice(gpuMatrix(copy, device = 1:2)), 1:2)
  for (version in 1:2) {
    released <- readRDS(test_path("fixtures", sprintf("split-format-%d.rds", version)))
    expect_identical(as.matrix(released + 0L), matrix(1:12, 6, dimnames = list(NULL, c("u", "v"))))
    expect_identical(c(0L, released), 0:12)
  }
})

test_that("the rules for shapes are those of the whole, whatever the pieces", {
  one <- matrix(2)
  column <- b[1:3, 1, drop = FALSE] # The second piece has one element.
  expect_all_as_base(
    dnorm(0, MS(column)), atan2(one, VS(1:3)), dnorm(MS(a), one), round(MS(a), M(one)),
    atan2(MS(a), t(b)), ifelse(MS(a) > 0, t(b), one), VS(1:3) + one, VS(1:3) > one, M(one) * VS(w),
    pmax(0, VS(w) - 0.5), pmax(0, MS(column) - 0.5), pmin(w, 0.5, VS(rev(w))), pmax(MS(a), one),
    MS(a) + array(1, c(11, 2, 2)), MS(column) %*% 1:4, VS(w) %*% b, round(MS(a[0, ])),
    atan2(MS(a[, 0]), w), pmax(0, VS(numeric())), MS(a[1, , drop = FALSE])[1, ]
  )
  x <- gpuMatrix(whole, device = 1:2)
  expect_identical(typeof(pmax(x, 0.5, gpuMatrix(a, type = "float"))), "float")
  expect_fallbacks_as_base(dnorm(MS(b), array(1, c(11, 2, 4))), one %*% VS(w))
  expect_error(b %*% x, "^.%\\*%. .*11 x 4 matrix and a 11 x 4", class = "clmatrix_shape_error")
})

test_that("a refused fallback names the function that the user called", {
  withr::local_options(clmatrix.fallback = "error")
  user <- list2env(list(x = gpuMatrix(b, device = 1:2), v = gpuVector(w, device = 1:2)),
                   parent = globalenv())
  user$row <- withGpu(2, gpuMatrix(b[1, , drop = FALSE], device = 2:1))
  calls <- alist(
    sort = sd(sort(v)), t = colMaxs(t(x)), cumsum = cumsum(v), cbind = cbind(1, x),
    order = Map(order, list(v)), svd = do.call(clmatrix::svd, list(x)), rcond = rcond(x),
    median = sweep(x, 2, 1:4, function(x, y) median(x)), rowsum = rowsum(row, 1),
    gpuRnorm = gpuRnorm(11, v), gpuRunif = gpuRunif(11, device = 1:2),
    t = gpuBench(t(x), seconds = 0), qr = gpuProfile(qr(x))
  )
  for (i in seq_along(calls)) {
    expect_error(eval(calls[[i]], user), paste0("^.", names(calls)[i], ". this (needs one|has no)"),
                 class = "clmatrix_error")
  }
  expect_error(gpuRunif(2, gpuVector(0, device = 2), gpuVector(1, device = 1)), "^.gpuRunif. ",
               class = "clmatrix_device_error")
})

test_that("subscripts may be on a device, or leave out rows of a long object", {
  long <- as.double(seq_len(1e5 + 1))
  expect_all_as_base(MS(a)[VS(w) > 0.5, ], MS(a)[V(c(9, 1)), V(2:3)], VS(long)[-c(3, 7)],
                     local({
                       x <- MS(holed)
                       x[is.na(x)] <- 0
                       x
                     }))
})

test_that("a split object can be printed while it is differentiated", {
  x <- gpuMatrix(b, device = 1:2)
  expect_output(got <- gpuGrad(function(p) sum(print(x * p)))(2), "more rows")
  expect_equal(got$gradient, sum(b))
})
