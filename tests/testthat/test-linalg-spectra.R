skip_without_device()

expect_eigensystem <- function(x, type = "double") {
  found <- downloaded(unclass(eigen(gpuMatrix(x, type = type), symmetric = TRUE)))
  size <- one_norm(x)
  # Up to 256 rows the vectors come from the method of base R, which is the less orthogonal.
  expect_orthonormal(found$vectors, type, slack = if (nrow(x) > 256) 2 else 15)
  stretched <- found$vectors * rep(found$values, each = nrow(x))
  expect_rounding_error(x %*% found$vectors - stretched, 4 * size, type)
  expect_false(is.unsorted(-found$values))
  alone <- eigen(gpuMatrix(x, type = type), symmetric = TRUE, only.values = TRUE)$values
  expect_rounding_error(t(as.vector(alone) - found$values), size, type)
}

expect_svd <- function(x, type = "double") {
  found <- downloaded(svd(gpuMatrix(x, type = type)))
  size <- max(one_norm(x), one_norm(t(x)))
  expect_orthonormal(found$u, type)
  expect_orthonormal(found$v, type)
  expect_rounding_error(found$u %*% (found$d * t(found$v)) - x, 4 * size, type)
  expect_false(is.unsorted(-found$d))
  expect_rounding_error(t(as.vector(svd(gpuMatrix(x, type = type), 0, 0)$d) - found$d), size, type)
}

unsigned <- function(parts) lapply(unclass(parts), function(part) if (!is.null(part)) abs(part))

test_that("eigenvalues and eigenvectors are base R's", {
  local_fallbacks()
  turning <- matrix(c(0, 1, -1, 0), 2)
  in_each_form(forms = factor_forms, expect_all_as_base(
    unsigned(eigen(M(positive))), class(eigen(M(positive))),
    eigen(M(general), symmetric = TRUE, only.values = TRUE), unsigned(eigen(M(diag(c(1, 3, 2))))),
    unsigned(eigen(V(4L))), eigen(M(matrix(0, 2, 2)))$values, unclass(eigen(M(square))),
    unclass(eigen(M(turning))), eigen(M(square), only.values = TRUE), eigen(M(wide)),
    eigen(M(matrix(0, 0, 0))), eigen(M(replace(positive, 4, NA)), symmetric = TRUE),
    eigen(M(replace(square, 2, Inf))), scale = 1
  ))
})

test_that("floats need no doubles", {
  in_each_form(forms = list(list(), tiny_blocks_without_double), expect_all_as_base(
    unsigned(eigen(MF(positive))), unsigned(svd(MF(general))), norm(MF(general), "2"),
    scale = 1
  ))
})

test_that("singular values and vectors are base R's", {
  in_each_form(forms = factor_forms, expect_all_as_base(
    unsigned(svd(M(general))), unsigned(svd(M(titled))),
    unsigned(svd(M(t(whole)), nu = 3, nv = 1)), unsigned(svd(M(wide), nu = 0, nv = 3)),
    unsigned(svd(M(general), nu = 2, nv = 0)), unsigned(svd(V(named), nu = 1)), svd(M(wide), 0, 0),
    svd(M(matrix(0, 2, 3)))$d, svd(M(holed)), svd(M(matrix(0, 0, 2))), norm(M(wide), "2"),
    norm(M(holed), "2"), scale = 1
  ))
  expect_identical(norm(gpuMatrix(0, 2, 0), "2"), 0)
})

test_that("symmetry is judged as in base R", {
  plain <- unname(positive)
  expect_all_as_base(
    isSymmetric(M(plain)), isSymmetric(M(positive)),
    isSymmetric(M(positive), check.attributes = FALSE),
    isSymmetric(M(square)), isSymmetric(M(wide)), isSymmetric(M(plain + 1e-15 * unname(general))),
    isSymmetric(M(plain + 1e-9 * unname(general))),
    isSymmetric(M(plain + 1e-9 * unname(general)), tol = 1e-7),
    isSymmetric(M(replace(plain, c(2, 4), NA))), isSymmetric(M(replace(plain, 2, NA))),
    isSymmetric(M(plain > 1)), isSymmetric(M(matrix(0, 0, 0))), isSymmetric(MF(plain))
  )
})

test_that("principal components are base R's", {
  arrests <- as.matrix(USArrests)
  in_each_form(forms = factor_forms, expect_all_as_base(
    unsigned(prcomp(M(arrests))), unsigned(prcomp(M(arrests), scale. = TRUE, rank. = 2)),
    unsigned(prcomp(M(arrests), retx = FALSE, center = FALSE, tol = 0.05)),
    summary(prcomp(M(arrests)))$importance, abs(predict(prcomp(M(arrests)))),
    abs(predict(prcomp(M(arrests), scale. = TRUE), USArrests[1:2, 4:1])),
    predict(prcomp(M(arrests)), arrests[, 1:3]), predict(prcomp(M(arrests), retx = FALSE)),
    prcomp(M(cbind(1, 1:3)), scale. = TRUE), prcomp(M(holed)), prcomp(M(arrests), rank. = 0),
    tolerance = 1e-10, scale = 1
  ))
})

test_that("vectors are orthogonal and residuals small", {
  withr::local_seed(1)
  at_each_boundary(function(order, type) {
    x <- in_type(random_matrix(order, order), type)
    expect_eigensystem(in_type(x + t(x), type), type)
    expect_svd(x, type)
    if (order < 300) {
      expect_svd(in_type(random_matrix(order, order + 3), type), type)
      expect_svd(in_type(random_matrix(2 * order + 1, order), type), type)
    }
  })
})

test_that("clustered, graded, deficient and badly scaled matrices do too", {
  withr::local_seed(2)
  wilkinson <- diag(abs(-20:20))
  wilkinson[abs(row(wilkinson) - col(wilkinson)) == 1] <- 1
  x <- with_eigenvalues(rnorm(41))
  hard <- list(
    wilkinson, diag(41), matrix(0, 41, 41), matrix(1, 41, 41), diag(c(41:21, -(1:20))),
    with_eigenvalues(rep(c(-1, 0, 2), length.out = 41)), with_eigenvalues(1 + 1e-15 * (1:41)),
    with_eigenvalues(10^seq(0, -20, length.out = 41)), with_eigenvalues(1 + 1e-7 * (1:41)),
    x * outer(2^-(1:41), 2^-(1:41))
  )
  with_device_settings(tiny_blocks, {
    for (a in c(hard, list(x * 1e-290, x * 1e290))) {
      expect_eigensystem(a)
      expect_svd(a)
    }
  })
  with_device_settings(tiny_blocks_without_double, {
    for (a in lapply(c(hard, list(x * 1e-30, x * 1e30)), as_float_values)) {
      expect_eigensystem(a, "float")
      expect_svd(a, "float")
    }
  })
})

test_that("singular values that the cross-product loses survive", {
  withr::local_seed(3)
  values <- 10^-(0:12)
  in_each_form(forms = factor_forms, for (rows in c(13, 60)) {
    found <- svd(gpuMatrix(with_singular_values(values, rows)), nu = rows)
    expect_lt(max(abs(as.vector(found$d) / values - 1)), 1e-3)
    expect_orthonormal(as.matrix(found$u), "double")
  })
  bidiagonal <- diag(10^-(8 * 0:12))
  bidiagonal[col(bidiagonal) == row(bidiagonal) + 1] <- 10^-(8 * 0:11)
  in_each_form(forms = factor_forms, expect_as_base(svd(M(bidiagonal), 0, 0)))
})

test_that("a float matrix with small elements is not taken for symmetric", {
  local_fallbacks()
  small <- matrix(c(1, 2, 9, 1), 2) * 1e-6
  expect_all_as_base(isSymmetric(MF(small)), eigen(MF(small))$values,
                     isSymmetric(MF(small + t(small))))
})

test_that("principal components can be plotted", {
  extent <- function(x) {
    biplot(prcomp(x, scale. = TRUE), choices = 2:3)
    sort(abs(par("usr")))
  }
  expect_equal(extent(gpuMatrix(USArrests)), extent(USArrests))
  expect_silent(plot(prcomp(gpuMatrix(USArrests))))
})
