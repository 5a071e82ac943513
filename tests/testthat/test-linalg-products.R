skip_without_device()

products <- lapply(c("%*%", "crossprod", "tcrossprod"), as.name)

test_that("vectors and matrices conform as in base R, with its dimnames", {
  operands <- alist(
    V(2), V(1:2), V(named), M(matrix(2)), M(matrix(1:3, 1)), M(matrix(1:3)), M(titled), M(t(titled))
  )
  for (product in products) {
    for (left in operands) {
      for (right in operands) expect_as_base(code = bquote(.(product)(.(left), .(right))))
    }
  }
  expect_all_as_base(
    M(matrix(0, 2, 0)) %*% M(matrix(0, 0, 2)), crossprod(M(matrix(0, 2, 0))),
    M(matrix(0, 0, 2)) %*% V(1:2), M(matrix(0, 2, 0)) %*% V(numeric()),
    crossprod(M(titled)), tcrossprod(M(titled)), crossprod(V(named)), tcrossprod(V(named)),
    M(titled) %*% 1:3, c(1, 2) %*% M(titled), t(wide) %*% M(square), crossprod(wide, M(whole)),
    t(M(titled)), t(V(named)), t(M(flags)), t(M(matrix(0, 0, 3))), t(t(V(named)))
  )
})

test_that("products are right for every transpose and for sizes around the tiles", {
  withr::local_seed(1)
  sizes <- list(c(2, 2, 2), c(31, 17, 33), c(129, 127, 65), c(300, 3, 40), c(5, 260, 19),
                c(7, 9, 5003), c(515, 521, 37), c(44, 20, 412))
  in_each_form(forms = list(list(), small_gpu), for (size in sizes) {
    x <- random_matrix(size[1L], size[3L])
    y <- random_matrix(size[3L], size[2L])
    expect_all_as_base(
      scale = sqrt(size[3L]),
      M(x) %*% M(y), crossprod(M(t(x)), M(y)), tcrossprod(M(x), M(t(y))), t(M(t(x))) %*% t(M(t(y))),
      tcrossprod(M(x)), MF(x) %*% MF(y), M(x) %*% V(y[, 1L]), V(x[1L, ]) %*% M(y)
    )
  })
})

test_that("a small product is one launch, however its depth is shared", {
  withr::local_seed(1)
  x <- random_matrix(30, 300)
  y <- random_matrix(300, 20)
  in_each_form(forms = list(modifyList(small_gpu, list(units = 40)), list()), {
    left <- gpuSync(gpuMatrix(x))
    right <- gpuSync(gpuMatrix(y))
    expect_identical(counted(left %*% right)$launches, 1)
    expect_all_as_base(M(x) %*% M(y), M(x) %*% M(y) - 1, scale = 20)
  })
})

test_that("a product with itself is exactly symmetric", {
  withr::local_seed(1)
  gram <- as.matrix(crossprod(gpuMatrix(random_matrix(50, 300))))
  expect_identical(gram, t(gram))
})

test_that("elementwise work fused into a product gives the same, with no temporary", {
  withr::local_seed(1)
  x <- random_matrix(150, 70)
  w <- runif(150)
  in_each_form(forms = list(compiled, small_gpu), {
    expect_all_as_base(
      scale = 10,
      crossprod(M(x), V(w) * M(x)), crossprod(M(x) - 1), exp(-tcrossprod(M(x)) / 70) * V(w),
      M(x) %*% M(t(x)) > 0.5
    )
    expect_as_base(scale = 10, {
      held <- M(x)
      list(crossprod(held, w * held), t(held * w) %*% held, tcrossprod(held, held * w))
    })
    resident <- gpuMatrix(x)
    expect_identical(counted(tcrossprod(resident - 1))$launches, 1)
    expect_identical(counted(tcrossprod(resident, 2 * resident) + 1)$launches, 1)
  })
})

test_that("missing and infinite values spread as in base R", {
  x <- matrix(1, 40, 30)
  x[2L, 30L] <- NA
  x[5L, 1L] <- NaN
  x[40L, 7L] <- Inf
  y <- matrix(c(0, 1), 30, 35)
  expect_all_as_base(M(x) %*% M(y), MF(x) %*% MF(y), t(MF(y)) %*% t(MF(x)), MF(x) %*% y[, 1L],
                     M(flags) %*% t(M(whole)))
})

test_that("a product owes nothing to what its buffer held before", {
  gpuSync(gpuMatrix(NaN, 9, 9) + 1)
  gc()
  expect_as_base(M(diag(9)) %*% M(diag(9)))
})

test_that("integers multiply as doubles, and floats stay float", {
  expect_as_base(M(matrix(50000L, 2, 2)) %*% M(matrix(50000L, 2, 2)))
  expect_as_base(M(matrix(50000L, 2, 2)) %*% c(50000L, 50000L))
  expect_identical(typeof(gpuMatrix(wide, type = "float") %*% c(1, 2, 3)), "float")
})

test_that("a mismatch names both shapes", {
  expect_error(gpuMatrix(wide) %*% square, "2 x 3 matrix and a 2 x 2",
               class = "clmatrix_shape_error")
  expect_error(crossprod(gpuMatrix(wide), "a"), class = "clmatrix_type_error")
})
