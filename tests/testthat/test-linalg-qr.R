skip_without_device()

design <- cbind(one = 1, as.matrix(mtcars[c("wt", "hp", "qsec")]))
aliased <- cbind(design[, 1:2], twice = 2 * design[, "wt"], none = 0, design[, 3:4])
responses <- as.matrix(mtcars[c("mpg", "disp")])

test_that("the factorisation is base R's, element for element", {
  local_fallbacks()
  withr::local_seed(1)
  x <- random_matrix(21, 21)
  in_each_form(forms = factor_forms, expect_all_as_base(
    unclass(qr(M(design))), unclass(qr(M(x))), unclass(qr(M(x[1:9, ]))), unclass(qr(M(titled))),
    unclass(qr(M(diag(c(2, -1, 3))))), unclass(qr(M(matrix(0, 3, 2)))), unclass(qr(V(named))),
    unclass(qr(M(matrix(1:3, 1)))), unclass(qr(M(matrix(0, 0, 2)))),
    unclass(qr(M(matrix(0, 2, 0)))),
    unclass(qr(M(design), LAPACK = TRUE)), qr(M(holed)), qr(M(replace(wide, 2, Inf))),
    tolerance = 1e-10, scale = 1e-3
  ))
})

test_that("floats need no doubles", {
  in_each_form(forms = list(list(), tiny_blocks_without_double), expect_all_as_base(
    qr.R(qr(MF(general))), qr.coef(qr(MF(general)), 3:1), qr(MF(aliased))$pivot,
    scale = 1
  ))
})

test_that("what uses the factorisation gives base R's results", {
  local_fallbacks()
  in_each_form(forms = factor_forms, for (x in list(design, aliased)) {
    for (y in list(responses, responses[, 1L])) {
      expect_all_as_base(
        qr.coef(qr(M(x)), y), qr.fitted(qr(M(x)), y), qr.fitted(qr(M(x)), y, k = 2),
        qr.resid(qr(M(x)), y), qr.qy(qr(M(x)), y), qr.qty(qr(M(x)), y), qr.solve(M(x), y),
        solve(qr(M(x)), y), qr.qty(qr(M(design), LAPACK = TRUE), y),
        qr.coef(qr(M(design), LAPACK = TRUE), y), tolerance = 1e-10, scale = 1
      )
    }
    expect_all_as_base(
      qr.Q(qr(M(x))), qr.Q(qr(M(x)), complete = TRUE), qr.Q(qr(M(x)), Dvec = 1:6), qr.R(qr(M(x))),
      qr.R(qr(M(x)), complete = TRUE), qr.X(qr(M(x))), qr.X(qr(M(x)), complete = TRUE),
      qr.X(qr(M(x)), ncol = 2), tolerance = 1e-10, scale = 1
    )
  })
})

test_that("odd shapes and bad arguments are met as in base R", {
  local_fallbacks()
  in_each_form(forms = factor_forms, expect_all_as_base(
    qr.solve(M(general)), qr.solve(general, V(1:3)), qr.solve(M(wide), 1:2), qr.solve(M(design)),
    qr.coef(qr(M(titled)), 1:2), qr.Q(qr(M(wide))), qr.Q(qr(M(general), LAPACK = TRUE)),
    qr.coef(qr(M(matrix(0, 3, 2))), 1:3), qr.resid(qr(M(matrix(0, 3, 2))), c(1, 2, 3)),
    qr.coef(qr(M(design)), 1:3), qr.qy(qr(M(design)), 1:3), qr.fitted(qr(M(general)), 1:3, k = 4),
    qr.resid(qr(M(general), LAPACK = TRUE), 1:3), scale = 1
  ))
})

test_that("ranks and pivots are base R's", {
  withr::local_seed(2)
  x <- random_matrix(45, 20)
  near <- cbind(x[, 1:3], x[, 1] + 1e-5 * x[, 4], x[, 2] + 1e-9 * x[, 5], x[, 6:9])
  deficient <- list(
    aliased, near, x[, rep(1:20, each = 2)], x[, 1:5] %*% random_matrix(5, 33), cbind(0, 0, x),
    x[, sample(20, 70, replace = TRUE)], x[1:6, c(1, 1, 2, 3, 2, 4:12)], x[1:3, c(1, 2, 1, 2, 1)],
    near * rep(10^seq(-200, 200, length.out = 9), each = 45)
  )
  in_each_form(forms = factor_forms, for (a in deficient) {
    expect_all_as_base(qr(M(a))[c("rank", "pivot")], qr(M(a), tol = 1e-3)[c("rank", "pivot")])
    found <- qr(gpuMatrix(a))
    sizes <- rep(pmax(colSums(abs(a)), 1e-300)[found$pivot], each = nrow(a))
    residual <- as.matrix(qr.Q(found)) %*% as.matrix(qr.R(found)) - a[, found$pivot]
    expect_rounding_error((residual / sizes)[, seq_len(found$rank)], 1, "double")
  })
})

test_that("Q is orthogonal and the backward error is small", {
  withr::local_seed(3)
  at_each_boundary(function(order, type) {
    for (shape in list(c(order, order), c(2 * order + 1, order), c(order, order + 20))) {
      x <- in_type(random_matrix(shape[1L], shape[2L]), type)
      found <- qr(gpuMatrix(x, type = type), tol = 0)
      q <- as.matrix(qr.Q(found))
      expect_orthonormal(q, type)
      expect_rounding_error(q %*% as.matrix(qr.R(found)) - x, one_norm(x), type)
    }
  })
})

test_that("graded and very tall matrices keep Q orthogonal", {
  withr::local_seed(4)
  matrices <- list(
    with_singular_values(10^seq(0, -18, length.out = 30), 50),
    random_matrix(40, 30) * 10^-(7 * 1:40), random_matrix(40000, 9)
  )
  in_each_form(forms = factor_forms, for (x in matrices) {
    found <- qr(gpuMatrix(x), tol = 0)
    q <- as.matrix(qr.Q(found))
    expect_rounding_error(crossprod(q) - diag(ncol(x)), 10, "double")
    expect_rounding_error(t(q %*% as.matrix(qr.R(found)) - x), norm(x, "I"), "double")
  })
})

test_that("the Longley regression keeps its digits", {
  x <- cbind(1, as.matrix(longley[1:6]))
  in_each_form(forms = factor_forms, expect_all_as_base(
    qr.solve(M(x), longley$Employed), qr.coef(qr(M(x)), x %*% (1:7 / colMeans(x))), tolerance = 1e-9
  ))
})

test_that("least squares downloads no more than a few numbers for each column", {
  withr::local_seed(5)
  x <- gpuMatrix(random_matrix(500, 10))
  y <- gpuVector(rnorm(500))
  in_each_form(forms = factor_forms, expect_lt(counted(qr.solve(x, y))$download_bytes, 300))
})

test_that("kappa() of the factors is base R's estimate", {
  local_fallbacks()
  expect_all_as_base(kappa(qr(M(design))), kappa(qr(M(design)), exact = TRUE),
                     kappa(qr(M(design), LAPACK = TRUE)), kappa(M(design)), tolerance = 1e-9)
})

test_that("code that does not see the package's generic reaches its method too", {
  elsewhere <- list2env(list(x = gpuMatrix(square)), parent = baseenv())
  expect_s3_class(evalq(qr(x), elsewhere), "gpuQR")
})
