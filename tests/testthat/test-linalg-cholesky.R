skip_without_device()

test_that("Cholesky factors and their inverses are base R's", {
  local_fallbacks()
  lopsided <- replace(positive, c(2, 3), c(NA, 100))
  in_each_form(forms = system_forms, expect_all_as_base(
    chol(M(positive)), chol(M(lopsided)), chol(M(matrix(4L))), chol(V(9)),
    chol(M(wide)), chol(V(1:2)), chol(M(matrix(0, 0, 0))), chol(M(general)),
    chol(M(positive), pivot = TRUE), chol(M(matrix(1, 2, 2)), pivot = TRUE),
    chol2inv(M(general + 1)), chol2inv(M(positive), size = 2),
    chol2inv(M(wide), size = 2), chol2inv(M(wide)), chol2inv(M(general)), chol2inv(V(2)),
    chol2inv(M(positive), size = 0), chol2inv(V(1:2))
  ))
})

test_that("floats need no doubles", {
  in_each_form(forms = list(list(), tiny_blocks_without_double), expect_all_as_base(
    chol(MF(positive)), chol2inv(MF(positive)), backsolve(MF(positive), named),
    scale = 1
  ))
})

test_that("triangular systems are solved as in base R", {
  right <- matrix(as.double(1:6), 3, dimnames = list(NULL, c("u", "v")))
  in_each_form(forms = system_forms, expect_all_as_base(
    backsolve(M(positive), named), backsolve(positive, M(right)),
    backsolve(M(positive), V(1:3), transpose = TRUE), backsolve(M(positive), right, k = 2),
    backsolve(t(M(general + 1)), right, upper.tri = FALSE), forwardsolve(M(general + 1), 1:4),
    forwardsolve(M(general + 1), right, transpose = TRUE), forwardsolve(M(t(wide)), right),
    backsolve(M(general), named), backsolve(M(wide), 1:3), backsolve(M(positive), 1:2),
    backsolve(M(positive), named, k = 0), backsolve(M(positive), right[, 0]), backsolve(V(2), 4),
    backsolve(M(positive), named, upper.tri = NA), backsolve(M(positive), c(NA, 1, 2)),
    backsolve(M(replace(positive, 4, NA)), named), exact_na = FALSE
  ))
})

test_that("the error names the first leading minor that is not positive", {
  in_each_form(forms = system_forms, for (order in c(1, 8, 9, 23, 40)) {
    for (bad in c(-1, 0)) {
      x <- diag(40) + 0.01
      x[order, order] <- bad
      expect_error(chol(gpuMatrix(x)), paste("order", order, "is"),
                   class = "clmatrix_singular_error")
    }
  })
})

test_that("factors and solutions have small backward errors", {
  withr::local_seed(1)
  at_each_boundary(function(order, type) {
    x <- in_type(crossprod(random_matrix(order + 5, order)) + diag(order), type)
    factor <- chol(gpuMatrix(x, type = type))
    r <- as.matrix(factor)
    expect_true(all(r[lower.tri(r)] == 0))
    expect_rounding_error(crossprod(r) - x, one_norm(x), type)
    inverse <- as.matrix(chol2inv(factor))
    expect_rounding_error(inverse %*% x - diag(order), one_norm(x) * one_norm(inverse), type)
    for (columns in c(2, 19)) {
      b <- in_type(random_matrix(order, columns), type)
      for (transpose in c(FALSE, TRUE)) {
        upper <- as.matrix(backsolve(factor, b, transpose = transpose))
        lower <- as.matrix(forwardsolve(t(factor), b, transpose = !transpose))
        used <- if (transpose) t(r) else r
        expect_rounding_error(used %*% cbind(upper, lower) - cbind(b, b),
                              one_norm(used) * one_norm(upper), type)
      }
    }
  })
})

test_that("scaling the rows and columns costs no accuracy", {
  withr::local_seed(2)
  x <- with_eigenvalues(10^seq(0, -12, length.out = 40))
  scales <- 10^runif(40, -100, 100)
  in_each_form(forms = system_forms, {
    r <- as.matrix(chol(gpuMatrix(x * scales * rep(scales, each = 40))))
    expect_rounding_error(crossprod(r / rep(scales, each = 40)) - x, one_norm(x), "double")
  })
})

test_that("the matrix keeps its value and stays on the device", {
  in_each_form(forms = system_forms, {
    x <- gpuMatrix(diag(50) + 1)
    counts <- counted(chol2inv(chol(x)))
    expect_lt(counts$download_bytes + counts$upload_bytes, 100)
    expect_identical(as.matrix(x), diag(50) + 1)
  })
})

test_that("a small factor, inverse or triangular system is one launch and at most one wait", {
  withr::local_seed(3)
  in_each_form(forms = list(list(), in_registers), {
    x <- gpuSync(gpuMatrix(crossprod(random_matrix(40, 30))))
    root <- gpuSync(chol(x))
    side <- gpuSync(gpuVector(rnorm(30)))
    expect_launches(1, chol(x), chol2inv(root), backsolve(root, side), forwardsolve(t(root), x),
                    backsolve(root, x, transpose = TRUE))
  })
})

test_that("a larger factor is a launch for each panel, and a triangular system fewer", {
  x <- gpuSync(gpuMatrix(diag(300) + 1))
  side <- gpuSync(gpuVector(as.double(1:300)))
  with_device_settings(in_registers, {
    expect_launches(10 + 1, chol(x))
    expect_launches(2, backsolve(x, side), backsolve(x, side, transpose = TRUE))
  })
})

test_that("the error names the first zero on the diagonal", {
  in_each_form(forms = system_forms, for (order in c(30, 300)) {
    x <- gpuMatrix(diag(!seq_len(order) %in% c(7, 29)))
    for (job in alist(backsolve(x, 1:order), forwardsolve(x, x), chol2inv(x))) {
      expect_error(eval(job), "diagonal is \\[7\\]", class = "clmatrix_singular_error")
    }
  })
})

test_that("the end of a large factorisation is by tiles, and keeps an earlier failure", {
  x <- diag(141) + 0.01
  with_device_settings(modifyList(tiny_blocks, list(factor.abreast = 6)), {
    expect_as_base(chol(M(x)), scale = 1)
    expect_error(chol(gpuMatrix(x - diag(1:141 %in% c(9, 139)) * 2)), "order 9 is")
    expect_error(chol(gpuMatrix(x - diag(1:141 == 139) * 2)), "order 139 is")
  })
})
