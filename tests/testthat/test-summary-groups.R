skip_without_device()

test_that("rowsum agrees for groups of any kind, on either side", {
  x <- matrix(c(1, 2, NA, 4, 5, 6, 7, Inf, 9, 10), 5, dimnames = list(NULL, c("u", "v")))
  groups <- alist(c(2, 1, 2, 2, 7), c("b", "a", "b", "c", "a"), factor(c(3, 1, 1, 3, 3), 3:1),
                  c(1, NA, 1, 2, NA), V(c(2L, 1L, 2L, 3L, 1L)), V(c(9L, 1L, 9L, 3L, 1L)),
                  V(c(0.5, 2, 2, 2, 0.5)), V(c(1, NA, 1, 2, NA)), V(rep(TRUE, 5)), 1:4)
  for (group in groups) {
    expect_as_base(code = bquote(rowsum(M(x), .(group))))
    expect_as_base(code = bquote(rowsum(M(x), .(group), reorder = FALSE, na.rm = TRUE)))
    expect_as_base(code = bquote(rowsum(V(1:5), .(group))))
  }
  expect_all_as_base(rowsum(M(flags), 1:2), rowsum(V(5), 1),
                     dim(rowsum(M(matrix(0, 0, 2)), integer())))
})

test_that("rowsum and tabulate are right for many groups and for one huge one", {
  withr::local_seed(1)
  x <- random_matrix(30011, 3)
  group <- sample(c(1:5000, rep(77L, 20000)), nrow(x), replace = TRUE)
  expect_all_as_base(scale = 10, rowsum(M(x), V(group / 2), reorder = FALSE), rowsum(M(x), group),
                     rowsum(M(x), V(group %% 7L)))
  in_each_form(forms = list(list(), small_gpu), expect_all_as_base(
    scale = 10, rowsum(M(x), V(group)), tabulate(V(group)), tabulate(V(group), 80)
  ))
})

test_that("tabulate, unique and duplicated agree", {
  repeats <- c(a = 2, b = NA, c = NaN, d = 2, e = NA, f = 0, g = NaN)
  expect_all_as_base(
    tabulate(V(c(2L, NA, -1L, 0L, 2L, 5L))), tabulate(V(c(1.9, 3)), 2), tabulate(V(integer())),
    tabulate(V(1:2), 0), tabulate(V(TRUE)), unique(V(repeats)), duplicated(V(repeats)),
    duplicated(V(repeats), fromLast = TRUE), unique(V(c(TRUE, TRUE))), unique(V(integer())),
    unique(V(1))
  )
})

test_that("rowsum() takes a matrix of groups as its elements, and checks `reorder`", {
  groups <- matrix(c(1, 2, 1, 1), 2)
  expect_identical(rowsum(gpuVector(1:4), groups)[], rowsum(1:4, c(groups)))
  expect_error(rowsum(gpuVector(1:4), groups, NA), "reorder", class = "clmatrix_argument_error")
})

test_that("a few groups are summed without sorting, and no value spreads between them", {
  x <- gpuMatrix(t(titled))
  codes <- gpuVector(c(0L, -1L, 0L))
  expect_lte(counted(rowsum(x, codes))$launches, 8)
  expect_all_as_base(
    rowsum(M(t(titled)), V(c(0L, -1L, 0L))), rowsum(M(t(holed)), V(c(2L, 1L, 2L))),
    rowsum(V(c(1, Inf, 2)), V(c(2L, 1L, 2L))), rowsum(V(named), V(c(5L, 1L, 5L)))
  )
})
