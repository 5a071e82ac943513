skip_without_device()
skip_if_not_installed("Matrix")

labelled_sparse <- Matrix::sparseMatrix(
  i = c(1, 3, 3, 4, 1), j = c(1, 1, 2, 3, 3), x = c(2, NA, 0, -1, NaN), dims = c(5, 3),
  dimnames = list(rows = letters[1:5], columns = LETTERS[1:3])
)

test_that("every sparse class of Matrix goes to the device and back", {
  withr::local_seed(1)
  withr::local_options(Matrix.warnDeprecatedCoerce = 2)
  square <- Matrix::rsparsematrix(6, 6, 0.4)
  shapes <- list(square, Matrix::forceSymmetric(square), Matrix::forceSymmetric(square, "L"),
                 Matrix::triu(square),
                 Matrix::diagN2U(Matrix::tril(square, -1) + Matrix::Diagonal(6)))
  all <- list(
    Matrix::Diagonal(4), Matrix::Diagonal(x = c(1, 0, 3)), Matrix::Diagonal(x = c(TRUE, FALSE)),
    as(c(2L, 3L, 1L), "pMatrix"), as(c(2L, 2L, 1L, 3L), "indMatrix"),
    Matrix::spMatrix(2, 2, c(1, 1, 2), c(2, 2, 1), c(1, 2, 3)),
    Matrix::spMatrix(2, 2, c(1, 1, 2), c(2, 2, 1), c(TRUE, TRUE, TRUE)),
    Matrix::sparseMatrix(c(1, 1), c(2, 2), dims = c(2, 2), repr = "T")
  )
  for (x in shapes) {
    for (kind in c("dMatrix", "lMatrix", "nMatrix")) {
      storages <- c("CsparseMatrix", "RsparseMatrix", "TsparseMatrix")
      all <- c(all, lapply(storages, as, object = as(x, kind)))
    }
  }
  for (x in all) {
    a <- gpuSparse(x)
    dense <- as.matrix(x) + 0
    expect_s4_class(a[], "dgCMatrix")
    expect_equal(as.matrix(a[]), dense, ignore_attr = "dimnames")
    expect_equal(as.matrix(a %*% seq_len(ncol(x))), dense %*% seq_len(ncol(x)))
    expect_equal(as.matrix(seq_len(nrow(x)) %*% a), seq_len(nrow(x)) %*% dense)
  }
})

test_that("names, NA, NaN and explicit zeros are kept, in both types", {
  for (type in c("double", "float")) {
    a <- gpuSparse(labelled_sparse, type)
    expect_identical(typeof(a), type)
    expect_true(identical(a[], labelled_sparse))
    expect_true(identical(t(a)[], Matrix::t(labelled_sparse)))
    expect_true(identical(as.matrix(a), as.matrix(labelled_sparse)))
    expect_true(identical(as.matrix(gpuMatrix(a)), as.matrix(labelled_sparse)))
    expect_true(identical(rowSums(a)[], c(a = NaN, b = 0, c = NA, d = -1, e = 0)))
  }
  for (class in c("Matrix", "sparseMatrix", "CsparseMatrix", "dgCMatrix")) {
    expect_identical(as(a, class), labelled_sparse)
  }
  expect_identical(typeof(gpuSparse(a, "double")), "double")
  expect_identical(withr::with_options(list(clmatrix.type = "float"), typeof(gpuSparse(diag(2)))),
                   "float")
  colnames(a) <- NULL
  expect_identical(dimnames(a), list(rows = letters[1:5], columns = NULL))
  expect_error(rownames(a) <- 1:2, class = "clmatrix_shape_error")
  expect_output(print(a), "gpuSparse float \\[5 x 3\\], 5 entries on device")
  expect_output(str(a), "gpuSparse float")
})

test_that("dense data gives its elements that are not zero", {
  dense <- as.matrix(labelled_sparse)
  for (x in list(dense, gpuMatrix(dense), Matrix::Matrix(dense, sparse = FALSE))) {
    expect_identical(gpuSparse(x)[], Matrix::drop0(labelled_sparse))
  }
  for (x in list(data.frame(a = 0:1, b = c(TRUE, FALSE)), matrix(0, 2, 2), matrix(3), diag(0))) {
    expect_equal(as.matrix(gpuSparse(x)), as.matrix(x) + 0)
    expect_equal(as.matrix(gpuSparse(gpuMatrix(x))), as.matrix(x) + 0)
  }
})

test_that("a matrix with more elements than an array can have is usable", {
  interpreted({
    x <- Matrix::sparseMatrix(c(1, 3e5), c(3e5, 2), x = c(2, 3))
    a <- gpuSparse(x)
    rownames(a) <- NULL
    expect_identical(length(a), 9e10)
    expect_identical((a + t(a))[], x + Matrix::t(x))
    expect_identical(sum(a %*% gpuVector(1, 3e5)), 5)
    expect_error(gpuMatrix(a), class = "clmatrix_memory_error")
  })
})

test_that("bad input is refused before it reaches a kernel", {
  expect_error(gpuSparse(1:3), class = "clmatrix_shape_error")
  expect_error(gpuSparse(matrix("a")), class = "clmatrix_type_error")
  expect_error(gpuSparse(labelled_sparse, "integer"), class = "clmatrix_argument_error")
  damages <- list(i = c(0L, 9L, 2L, 0L, 3L), i = c(2L, 0L, 2L, 0L, 3L), p = c(0L, 7L, 3L, 5L),
                  p = c(0L, 5L), x = 1)
  for (k in seq_along(damages)) {
    x <- labelled_sparse
    attr(x, names(damages)[k]) <- damages[[k]]
    expect_error(gpuSparse(x), "not a valid sparse", class = "clmatrix_argument_error")
  }
})

test_that("a matrix is saved, and a damaged or newer one is refused", {
  reloaded <- function(x) unserialize(serialize(x, NULL))
  a <- t(2 * gpuSparse(labelled_sparse, "float"))
  expect_identical(reloaded(a)[], a[])
  expect_identical(as.matrix(reloaded(a) %*% 1:5), as.matrix(a %*% 1:5))
  damages <- list(.dim = c(3L, 2L), .indices = gpuVector(c(0L, 9L, 2L, 0L, 3L)), .by_columns = NA,
                  .values = gpuVector(1), .starts = gpuVector(c(0, 2, 3, 5)), .version = 3L)
  for (name in names(damages)) {
    damaged <- reloaded(a)
    attr(damaged, name) <- damages[[name]]
    expect_error(damaged %*% 1:5, class = "clmatrix_format_error")
  }
})

test_that("the sample of each format opens", {
  for (version in 1:2) {
    a <- readRDS(test_path("fixtures", sprintf("sparse-format-%d.rds", version)))
    expect_identical(as.matrix(a %*% c(1, 10, 100)), cbind(c(a = 201, b = 30)))
  }
})

test_that("a matrix moves between devices, and its operands must be beside it", {
  skip_without_two_devices()
  a <- gpuSparse(gpuSparse(diag(2) + 1, device = 1), device = 2)
  expect_identical(gpuDevice(t(a) %*% 1:2), 2L)
  expect_identical(gpuDevice(gpuSolve(a, 1:2)), 2L)
  expect_identical(gpuDevice(crossprod(a) + Matrix::Diagonal(2)), 2L)
  expect_error(a %*% gpuVector(1:2, device = 1), class = "clmatrix_device_error")
})

test_that("Matrix may be attached before or after", {
  expect_alike_beside_matrix(function(m) {
    sparse <- Matrix(m, sparse = TRUE)
    v <- gpuMatrix(m[, 1:2])
    products <- function(x, v) {
      list(x %*% v, t(v) %*% x, crossprod(x, v), crossprod(v, x), tcrossprod(x, t(v)),
           x %*% sparse, sparse %*% x, crossprod(x), t(x), colSums(x), rowMeans(x), diag(x),
           mean(x), x + Diagonal(3), sparse - x, 2 * x, x %*% Matrix(m),
           if (is(x, "gpuSparse")) gpuSolve(x, v, "gmres") else solve(x, v))
    }
    results <- list(products(m, as.matrix(v)), products(gpuSparse(sparse), v), products(sparse, v))
    lapply(results, lapply, function(result) c(as.matrix(result)))
  }, matrix(c(4, 0, 1, 0, 5, 0, 2, 0, 6), 3))
})

test_that("gpuBench times a sparse operand on the host and on the device", {
  for (a in list(poisson_matrix(5, 2), gpuSparse(poisson_matrix(5, 2)))) {
    v <- cos(1:25)
    timed <- gpuBench(list(a %*% v, a + 2 * a), seconds = 0)
    expect_setequal(timed$operands, c("a", "v"))
    expect_true(timed$times$agree)
    expect_length(timed$notes, 0L)
  }
})
