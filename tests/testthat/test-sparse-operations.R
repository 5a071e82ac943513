skip_without_device()
skip_if_not_installed("Matrix")

normal_matrix <- function(rows, columns) matrix(rnorm(rows * columns), rows, columns)

expect_products <- function(x, columns, type = "double") {
  a <- gpuSparse(x, type)
  right <- normal_matrix(ncol(x), columns)
  left <- normal_matrix(columns, nrow(x))
  got <- c(as.matrix(a %*% right), as.matrix(left %*% a))
  want <- c(as.matrix(x %*% right), as.matrix(left %*% x))
  expect_null(value_difference(got, want, if (type == "float") 1e-5 else 1e-13,
                               max(1, abs(want)), TRUE))
}

test_that("products match Matrix on its data and on Poisson problems", {
  interpreted({
    withr::local_seed(1)
    for (x in list(matrix_data("KNex")$mm, matrix_data("USCounties"), poisson_matrix(40, 2),
                   poisson_matrix(12, 3))) {
      for (columns in c(1, 3)) expect_products(x, columns)
      expect_products(x, 1, "float")
      expect_equal(crossprod(gpuSparse(x))[], as_dgc(Matrix::crossprod(x)))
    }
  })
})

test_that("any mix of empty, short and long rows is right, in every form", {
  interpreted({
    withr::local_seed(2)
    in_each_form(forms = c(list(list()), tiny_tiles), for (trial in 1:25) {
      lengths <- sample(c(0, 1, 2, 4, 5, 28, 31, 32, 33, 150), sample(60, 1), TRUE, runif(10)^4)
      expect_products(with_row_lengths(lengths, 150), sample(c(1, 1, 2, 5, 37), 1))
    })
  })
})

test_that("very long rows and long runs of empty ones give the same bits every time", {
  interpreted({
    withr::local_seed(3)
    lengths <- c(rep(0, 5000), 1e5, 1, 0, 4e4, rep(c(13, 129, 1025), 20), rep(0, 9000))
    x <- with_row_lengths(lengths, 1e5)
    for (columns in c(1, 3, 8)) expect_products(x, columns)
    expect_products(x, 1, "float")
    a <- gpuSparse(x)
    v <- gpuVector(rnorm(1e5))
    first <- a %*% v
    expect_true(all(replicate(50, {
      gpuSync(gpuVector(NaN, nrow(a))) # For the pool to hand out.
      identical(a %*% v, first)
    })))
  })
})

test_that("products take operands, names and types as base R does", {
  withr::local_seed(4)
  x <- with_row_lengths(c(2, 0, 3, 1), 3)
  dimnames(x) <- list(letters[1:4], LETTERS[1:3])
  m <- matrix(1:6, 3, dimnames = list(NULL, c("u", "v")))
  expect_as_dense(
    x, a %*% m, a %*% M(m), a %*% V(c(TRUE, FALSE, TRUE)), 1:4 %*% a, t(M(m)) %*% t(a),
    crossprod(a, 1:4), crossprod(V(1:4), a), crossprod(t(a), m), crossprod(m, t(a)),
    tcrossprod(a, t(m)), tcrossprod(t(M(m)), a), tcrossprod(1:3, a), exp(a %*% m) + 1,
    crossprod(a), tcrossprod(a), a %*% t(a)
  )
  expect_as_dense(x[, 1L, drop = FALSE], a %*% 1:3, a %*% 2, tcrossprod(a, 1:2))
  single <- gpuSparse(x, "float")
  expect_identical(typeof(single %*% c(1, 2, 3)), "float")
  expect_identical(typeof(single %*% gpuVector(c(1, 2, 3))), "double")
  expect_identical(typeof(x %*% gpuVector(1:3, type = "float")), "float")
  expect_error(single %*% 1:4, class = "clmatrix_shape_error")
  expect_error(single %*% single, "sparse 4 x 3", class = "clmatrix_shape_error")
  expect_error(single %*% letters[1:3], class = "clmatrix_type_error")
})

test_that("elements that are not stored take no part in a product", {
  x <- Matrix::sparseMatrix(1:3, c(1, 2, 2), x = c(2, 0, 1), dims = c(4, 3))
  expect_identical(as.vector(gpuSparse(x) %*% c(1, Inf, NA)), c(2, NaN, Inf, 0))
  expect_identical(as.vector(x %*% gpuVector(c(1, Inf, NA))), c(2, NaN, Inf, 0))
})

test_that("scaling, sums and summaries are those of the dense matrix", {
  withr::local_seed(5)
  x <- with_row_lengths(c(2, 0, 4, 1, 3), 4)
  dimnames(x) <- list(letters[1:5], letters[1:4])
  w <- c(2, -1, 0.5, 3, 4)
  m <- normal_matrix(5, 4)
  for (stored in list(x, as(x, "RsparseMatrix"))) {
    expect_as_dense(
      stored, 2 * a, a / 4L, -a, a * w, V(w) * a, a / w, t(t(a) * 1:4), a * m, M(m) * a, a^2,
      sqrt(abs(a)), a + a * w, a - 2 * a, a + m, M(m) - a, (w * a) %*% 1:4, crossprod(w * a, w),
      rowSums(a), colSums(a), rowMeans(a), colMeans(a), diag(a), diag(t(a)), sum(a), mean(a),
      range(abs(a)), max(a, 100), anyNA(a)
    )
  }
  expect_as_dense(x, a * w, a + a, colMeans(a), crossprod(a), type = "float")
  x[1L, 2L] <- NA
  expect_as_dense(x, rowSums(a), rowSums(a, na.rm = TRUE), colMeans(a, na.rm = TRUE), sum(a),
                  mean(a, na.rm = TRUE), anyNA(a))
})

test_that("matrices with no rows, no columns, no entries or one entry work", {
  for (x in c(lapply(list(c(0, 0), c(0, 3), c(3, 0), c(2, 3)), function(dims) {
    Matrix::sparseMatrix(integer(), integer(), x = numeric(), dims = dims)
  }), Matrix::sparseMatrix(1, 1, x = 2), Matrix::sparseMatrix(2, 3, x = 2))) {
    expect_as_dense(x, a, t(a), a %*% matrix(1, ncol(a), 2), matrix(1, 2, nrow(a)) %*% a,
                    a %*% matrix(1, ncol(a), 0), crossprod(a), tcrossprod(a), a + a, 2 * a,
                    seq_len(nrow(a)) * a, M(a), rowSums(a), colSums(a), diag(a), sum(a))
    expect_identical(gpuSparse(x)[], x)
  }
})

test_that("a product of sparse matrices may be made in parts", {
  withr::local_seed(6)
  x <- with_row_lengths(c(0, 9, 1, 0, 5, 2), 9)
  a <- gpuSparse(x)
  entries <- product_entries(t(a), a, most_terms = 7)
  expect_equal(from_merged_entries(entries, c(9, 9), NULL)[], as_dgc(Matrix::crossprod(x)))
})

test_that("what has no sparse form is refused", {
  a <- gpuSparse(diag(3))
  refused <- alist(a + 1, a * NA, a * c(1, Inf, 1), a / 0, 1 / a, a^0, a > 0, a * a, exp(a),
                   cumsum(a), a[1, ], solve(a), solve(a, 1:3), solve(a, gpuVector(1:3)), chol(a),
                   det(a), cbind(a, a), prod(a), as.vector(a), gpuVector(a), a[1] <- 2, round(a),
                   is.na(a), as.numeric(a), !a, norm(a), solve(Matrix::Diagonal(3), a),
                   all.equal(a, a))
  for (code in refused) expect_error(eval(code), class = "clmatrix_unsupported_error")
  expect_error(a * 1:2, class = "clmatrix_shape_error")
  expect_error(a + gpuSparse(diag(2)), class = "clmatrix_shape_error")
})

test_that("a product is one launch, and a transpose is sorted once", {
  a <- gpuSparse(poisson_matrix(20, 2))
  v <- gpuSync(gpuVector(1, 400))
  gpuSync(a %*% v, crossprod(a, v))
  counts <- counted(list(a %*% v, crossprod(a, v), t(a) %*% v))
  expect_identical(unlist(counts[c("launches", "uploads", "downloads", "compiles")]),
                   c(launches = 3, uploads = 0, downloads = 0, compiles = 0))
})

test_that("gradients flow through both operands", {
  withr::local_seed(7)
  host <- with_row_lengths(c(2, 0, 3, 1), 3)
  resident <- gpuSparse(host)
  like <- function(x) if (is_device(x)) resident else as.matrix(host)
  expect_gradients(
    c(0.5, -1, 2), like(x) %*% x, tcrossprod(x, like(x)), crossprod(like(x), exp(like(x) %*% x)),
    like(x) %*% cbind(x, x^2), (x[1] * like(x)) %*% x, rbind(x, 1) %*% (t(like(x)) * x),
    colSums(like(x) * c(x, 1)), diag(like(x) * x[2]), crossprod(like(x) * x[1]) %*% x,
    (like(x) - like(x) * x[3])^2 %*% x, sum(like(x) / x[1]), (like(x) * x[1]) + matrix(1, 4, 3),
    (if (is_device(x)) host else like(x)) %*% x
  )
  expect_error(gpuGrad(function(x) sum(gpuSparse(x)))(diag(2)),
               class = "clmatrix_unsupported_error")
})

test_that("gpuOptim fits a model with a sparse design matrix", {
  design <- Matrix::sparse.model.matrix(~ factor(cyl) + wt, mtcars)
  x <- gpuSparse(design)
  fit <- gpuOptim(gpuVector(length = 4), function(beta) {
    eta <- x %*% beta
    sum(exp(eta) - mtcars$carb * eta)
  })
  expect_equal(as.vector(fit$par), unname(coef(glm(carb ~ factor(cyl) + wt, poisson, mtcars))),
               tolerance = 1e-5)
})

test_that("a split matrix times a sparse one works on the pieces, and keeps it sparse", {
  skip_without_two_devices()
  x <- matrix(c(Inf, 2:12), 4, dimnames = list(letters[1:4], NULL))
  a <- Matrix::sparseMatrix(2:3, 1:2, x = 1:2, dims = c(3, 2), dimnames = list(NULL, c("u", "v")))
  split <- gpuMatrix(x, device = 1:2)
  for (factor in list(a, gpuSparse(a))) {
    expect_equal((split %*% factor)[], as.matrix(x %*% a))
    expect_equal(tcrossprod(split, Matrix::t(factor))[], as.matrix(x %*% a))
  }
  expect_error(split %*% Matrix::t(a), "non-conformable", class = "clmatrix_shape_error")
})

test_that("sparse matrices on two devices are an error that names the move", {
  skip_without_two_devices()
  a <- gpuSparse(diag(3), device = 1)
  b <- gpuSparse(a, device = 2)
  expect_error(a %*% b, "sparse 3 x 3.*gpuSparse\\(x, device", class = "clmatrix_device_error")
  expect_error(a - b, "sparse 3 x 3.*gpuSparse\\(x, device", class = "clmatrix_device_error")
})

test_that("scaling takes names and types as it does for dense matrices", {
  by <- matrix(1:4, 2, dimnames = list(c("a", "b"), NULL))
  expect_equal(as.matrix(gpuSparse(diag(2)) * by), diag(2) * by)
  expect_identical(typeof(gpuSparse(diag(0, 2), "float") * gpuVector(c(1, 2))), "double")
})

test_that("functions of rows refuse a sparse matrix by name", {
  a <- gpuSparse(diag(2))
  for (f in list(as.data.frame, unique, function(x) rowsum(x, 1:2))) {
    expect_error(f(a), "gpuSparse", class = "clmatrix_unsupported_error")
  }
})

test_that("a product of sparse matrices lists no more terms than there is room for", {
  set.seed(1)
  host <- Matrix::rsparsematrix(400, 100, 0.3)
  a <- gpuSparse(host)
  withr::local_options(clmatrix.memory_limit = gpuFree()$bytes_in_use + 5e6)
  expect_equal(as.matrix(crossprod(a)), as.matrix(Matrix::crossprod(host)), ignore_attr = TRUE)
})
