skip_without_device()

cube <- array(sin(1:24), c(2, 3, 4), list(a = c("p", "q"), b = NULL, c = letters[1:4]))
line <- array(c(3, 1, 2), 3, list(site = c("x", "y", "z")))

test_that("gpuArray() works as array() does, and keeps the shape of an array", {
  expect_identical(gpuArray(1:6, c(2, 3, 2))[], array(1:6, c(2, 3, 2)))
  expect_identical(gpuArray(named)[], array(named))
  expect_identical(gpuArray(dim = c(1, 2, 1))[], array(dim = c(1, 2, 1)))
  expect_identical(gpuArray(cube, dim(cube), dimnames(cube))[], cube)
  expect_identical(gpuArray(gpuArray(cube), c(4, 6))[], matrix(cube, 4))
  expect_identical(gpuArray(table(k = c(1, 1, 2)))[], unclass(table(k = c(1, 1, 2))))
  expect_identical(gpuVector(gpuArray(line))[], c(line))
  expect_identical(typeof(gpuArray(cube, type = "float")), "float")
  expect_s4_class(gpuArray(wide), "gpuMatrix")
  expect_true(is(gpuArray(cube), "array") && is(gpuArray(cube), "gpuArray"))
  expect_false(is.matrix(gpuArray(cube)))
  expect_error(gpuArray(1, c(2, -1, 2)), "none missing or negative")
  expect_error(gpuArray(1, c(2, 2, 2), list("a")), "1 x 0 x 0 names do not fit a 2 x 2 x 2 array")
  expect_error(gpuArray("a"), "numeric or logical")
  expect_error(gpuArray(0, c(2^30, 2^30, 2)), "R cannot hold")
})

test_that("elementwise functions keep the attributes of arrays", {
  for_random_arrays(6L, function(x, rank) {
    y <- random_array(rank, dim(x))
    other <- random_array(sample(3L, 1L))
    expect_all_as_base(
      A(x), -A(x), exp(A(x)), is.na(A(x)), A(x) + A(y), y < A(x), A(x) * 1:2, A(x) - other,
      V(1:4) == x, round(A(x), 1), pmax(A(x), 0.5), ifelse(A(x) > 0, 1, 2), atan2(A(x), y),
      cumsum(A(x)), sum(A(x)), rev(A(x)), c(A(x)), which(A(x) > 0, arr.ind = TRUE), exact_na = FALSE
    )
  })
})

test_that("arrays take every kind of subscript", {
  for_random_arrays(30L, function(x, rank) {
    indexes <- random_subscripts(x)
    drop <- one_of(list(NULL, NULL, list(drop = FALSE)))
    expect_as_base(code = as.call(c(quote(`[`), quote(A(x)), indexes, drop)))
    count <- tryCatch(length(eval(as.call(c(quote(`[`), quote(x), indexes)), host_makers)),
                      error = function(error) 1L)
    values <- one_of(list(7L, seq_len(count) / 2, 1:2, call("V", seq_len(count))))
    expect_as_base(code = as.call(c(quote(`[<-`), quote(A(x)), indexes, value = list(values))))
  })
})

test_that("arrays take a matrix of subscripts, and single ones", {
  for_random_arrays(6L, function(x, rank) {
    cells <- vapply(dim(x), function(extent) sample(c(rep(0:extent, 2), NA), 4L, TRUE), numeric(4))
    last <- as.list(unname(dim(x)))
    expect_all_as_base(
      A(x)[cells], A(x)[M(cells)], replace(A(x), cells, 5), replace(A(x), M(cells), 5), A(x)[2:3],
      A(x)[A(x) > 0], replace(A(x), A(x) > 0, 0), do.call(`[[`, c(list(A(x)), last)),
      do.call(`[[<-`, c(list(A(x)), last, value = 2.5))
    )
  })
  full <- array(1:8, c(2, 2, 2), rep(list(c("a", "b")), 3))
  expect_all_as_base(A(full)[rbind(c("b", "a", "b"))], A(cube)[1, 2], A(line)[5:6], A(cube)[, , 5],
                     A(cube)[[1, 2, ]], A(line)[c("z", "w")], AF(cube)[, 2, ])
})

# Once Matrix is loaded, R's dispatch refuses this for every S4 object.
test_that("an index may be an argument that is missing", {
  got <- in_new_process(function(cube) (function(x, k) x[1, , k])(gpuArray(cube))[], cube)
  expect_identical(got, cube[1, , ])
})

test_that("arrays are reshaped, named, permuted, swept and summed", {
  for_random_arrays(8L, function(x, rank) {
    perm <- sample(rank)
    margins <- perm[seq_len(sample(rank, 1L))]
    statistics <- one_of(list(rnorm(prod(dim(x)[margins])), 1:2, array(2, dim(x)[margins])))
    dims <- sample(max(rank - 1L, 1L), 1L)
    y <- random_array(sample(2L, 1L))
    expect_all_as_base(
      drop(A(x)), `dim<-`(A(x), rev(dim(x))), `dim<-`(A(x), NULL), unname(A(x)),
      `dimnames<-`(A(unname(x)), dimnames(x)), aperm(A(x)), aperm(A(x), perm),
      aperm(A(x), paste0("d", perm)), aperm(A(x), perm, resize = FALSE),
      sweep(A(x), margins, statistics), sweep(x, margins, V(c(statistics)), pmax),
      rowSums(A(x), dims = dims), colSums(A(x), TRUE, dims), rowMeans(A(x), TRUE, dims),
      colMeans(A(x), dims = dims), outer(A(x), y), outer(c(u = 1, v = 2), A(x), "-"),
      outer(A(y), A(x), pmax), head(A(x), 2), tail(A(x), rep(2, length(perm))),
      scale = 1, exact_na = FALSE
    )
  })
  expect_all_as_base(aperm(A(cube), c(1, 1, 2)), aperm(A(cube), 1:2), aperm(V(1:3)), t(A(cube)),
                     rowSums(A(cube), dims = 3), sweep(A(cube), 4, 1), `names<-`(A(line), 1:3),
                     sort(A(line)), diff(A(line)), diff(A(cube)), t(A(line)), upper.tri(A(cube)),
                     cbind(A(cube), 1), `mode<-`(A(line), "integer"), floor(A(array(1:2))))
})

test_that("what has forms only for matrices gives base R's result for arrays", {
  expect_fallbacks_as_base(A(cube) %*% 1:24, crossprod(A(cube)), unique(A(cube)), diag(A(cube)),
                           var(A(cube), cube), kronecker(A(cube), 1:2),
                           solve(A(array(2, c(1, 1, 1)))))
  expect_error(gpuMatrix(gpuArray(cube), 2, 12) %*% gpuArray(cube), class = "clmatrix_error")
})

test_that("work on arrays is fused", {
  x <- gpuArray(array(rnorm(120), 2:5))
  gpuSync()
  gpuStats(reset = TRUE)
  result <- sum(exp(aperm(x, c(3, 1, 4, 2))) * 2) + sum(x[, 2, , ]^2) + sum(x[2:1, , , 3])
  expect_equal(gpuStats()$downloads, 3)
  expect_lte(gpuStats()$launches, 6)
  expect_true(is.finite(result))
})

test_that("derivatives pass through arrays", {
  cells <- rbind(c(1, 2, 3), c(2, 1, 1), c(1, 2, 3))
  expect_gradients(
    cube, exp(x) * x, x[, 2, ], x[2:1, -2, c(1, 1, 4)], x[, , "c", drop = FALSE], x[cells],
    `[<-`(x, 1, , 2:3, value = x[2, , 1]^2), `[<-`(x, , 2:1, c(4, 1, 2), value = x[1]),
    aperm(x), aperm(x, c(2, 1, 3)), aperm(x, c(3, 1, 2)),
    aperm(`dim<-`(x, c(2, 2, 3, 2)), c(2, 4, 1, 3)),
    sweep(x, 2, x[1, , 1], "*"), sweep(x, c(3, 1), t(x[, 1, ]), "*"), rowSums(x^2, dims = 2),
    colMeans(x^2), outer(x[, , 1], x[1, , 2]), drop(x[1, , , drop = FALSE])
  )
  expect_gradients(line, x[2:3] * x[1:2], outer(x, x))
  expect_equal(gradient_at(cube, function(x) sum(x^2)), 2 * cube)
})

test_that("arrays print and save", {
  x <- gpuArray(0.5, c(100, 100, 10, 3))
  gpuStats(reset = TRUE)
  expect_output(print(x), "gpuNdArray double \\[100 x 100 x 10 x 3\\].*, , 2, 1.*28 more slices")
  expect_output(str(x), "100 x 100 x 10 x 3.* 0.5 \\.\\.\\.")
  expect_lt(gpuStats()$download_bytes, 2000)
  for (x in list(gpuArray(cube, type = "float"), gpuArray(line))) {
    loaded <- unserialize(serialize(x, NULL))
    expect_identical(typeof(loaded), typeof(x))
    expect_identical(aperm(loaded * 2)[], aperm(x[] * 2))
  }
})
