skip_without_device()

test_that("vectors take every kind of index, from the host or the device", {
  indices <- alist(
    2, 2:3, 3:1, c(3, 1, 3), c(2, 2), 0, c(0, 2, 0, 1), -1, -2, -(2:3), -(1:9), c(-1, -3), c(-2, 0),
    -7,
    c(1, -1), c(-1, NA), 5, 2:5, c(1, 9), NA_real_, c(NA, 2L), 1.9, -0.5, c(Inf, 1), integer(), NA,
    TRUE, FALSE, c(TRUE, FALSE), c(TRUE, NA, FALSE), rep(TRUE, 5), logical(),
    matrix(c(1, 3, 2, 2), 2)
  )
  for (index in indices) {
    for (x in alist(V(named), VF(unname(named)), V(c(TRUE, NA, FALSE)), V(integer()))) {
      expect_as_base(code = bquote(.(x)[.(index)]))
      expect_as_base(code = bquote(.(x)[V(c(.(index)))]))
    }
  }
  expect_all_as_base(
    V(named)["b"], V(named)[c("c", "q", "", NA, "a")], V(1:3)["a"], V(named)[factor(c("z", "y"))],
    V(named)[NULL], V(named)[list(1)], V(named)[1, 1], V(1:200001)[-c(5, 77)], M(titled)[5:6],
    M(holed)[M(holed) > 3], M(titled)[titled > 3]
  )
})

test_that("matrices take every kind of index for rows and columns", {
  indices <- c(alist(1, 2:1, c(2, 2, 1), -1, 0, NA_real_, c(1, NA), TRUE, c(FALSE, TRUE), 4, NULL,
                     rep(TRUE, 4), "b", c("z", "x"), V(2:1), V(c(FALSE, TRUE)), V(-2), V(9)),
               empty_index)
  for (i in seq_along(indices)) {
    for (j in seq_along(indices)) {
      expect_as_base(code = as.call(c(quote(`[`), quote(M(titled)), indices[c(i, j)])))
    }
    expect_as_base(code = as.call(c(quote(`[`), quote(M(whole)), indices[i], 2, drop = FALSE)))
  }
  half_titled <- `rownames<-`(wide, c("a", "b"))
  expect_all_as_base(M(half_titled)[2, 3], M(wide)[1, 1, 1], M(scale(wide))[, 1:2])
})

test_that("an index matrix picks pairs", {
  pairs <- alist(cbind(1:2, 2:3), cbind(c(1, NA, 0, 2), c(3, 1, 2, 0)), cbind(3, 1), cbind(-1, 1),
                 cbind(c(NA, 0), c(0, NA)), matrix(0, 0, 2))
  for (index in pairs) {
    expect_as_base(code = bquote(M(titled)[.(index)]))
    expect_as_base(code = bquote(M(titled)[M(.(index))]))
  }
  expect_all_as_base(M(titled)[cbind("b", c("z", "x"))], M(titled)[cbind("q", "x")],
                     M(wide)[cbind(1:2, V(3:2))])
})

test_that("[[, drop, head and tail agree", {
  long <- matrix(1:60, 12)
  expect_all_as_base(
    V(named)[[2]], V(named)[["c"]], M(titled)[[2, "z"]], V(named)[[4]], V(named)[[1:2]],
    V(named)[[0]],
    V(named)[["q"]], M(wide)[[2, ]], M(wide)[[2, 1, 1]], drop(M(titled)[1, , drop = FALSE]),
    drop(M(titled)), drop(crossprod(V(named))),
    head(V(1:9)), head(V(named), -1), tail(V(named), 2), tail(V(1:9), -7), head(V(1:9), 0),
    head(M(long)), tail(M(long), 4), head(M(long), c(-9, 2)), tail(M(long), c(NA, 2)),
    tail(M(long), keepnums = FALSE), tail(M(titled), 1), head(V(1:3), 1:2)
  )
})

test_that("large selections agree in each form of the kernels", {
  withr::local_seed(1)
  x <- random_matrix(301, 77)
  rows <- sample(c(NA, 1:301), 500, replace = TRUE)
  in_each_form(forms = list(compiled, small_gpu), expect_all_as_base(
    M(x)[-1, 77:2], M(x)[rows, ] * 2, M(x)[M(x) > 0.3], colSums(M(x)[V(rows), -3], na.rm = TRUE),
    scale = 1
  ))
})

test_that("one element is an ordinary value, and a range uploads no index", {
  x <- gpuMatrix(wide)
  expect_identical(x[2, 3], 6)
  expect_s4_class(x[, 2], "gpuVector")
  expect_identical(counted(list(x[, 2:3], x[-1, ], x[c(1, 3, 5)]))[c("uploads", "downloads")],
                   list(uploads = 0, downloads = 0))
  expect_error(x[3, ], "rows.*2 x 3", class = "clmatrix_index_error")
})

test_that("a part of a pending array raises the warnings of the whole", {
  expect_as_base(sqrt(V(c(4, -1, 9)))[c(1, 3)])
})

test_that("reading many single elements costs one download in the end", {
  values <- c(a = 1L, b = NA, setNames(3:500, 3:500))
  x <- gpuVector(values) + 0L
  used <- counted(read <- lapply(seq_along(x), function(i) x[i]))
  expect_identical(unlist(read), values)
  expect_lt(used$downloads, 70)
  expect_identical(used$fallbacks, 0)
  x[1] <- 7L
  expect_identical(x[[1]], 7L)
})
