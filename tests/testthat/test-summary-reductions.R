skip_without_device()

summaries <- lapply(c("sum", "prod", "mean", "min", "max", "range", "any", "all"), as.name)
margins <- lapply(c("rowSums", "colSums", "rowMeans", "colMeans"), as.name)

test_that("summaries agree on each type, with missing values and with none", {
  inputs <- alist(
    M(wide), M(holed), MF(holed), M(whole), M(flags), V(c(4, NaN, 8)), VF(c(4, NaN, 8)),
    V(c(-Inf, -Inf)), V(c(Inf, -Inf, 1)), V(c(1L, NA)), V(c(NA_real_, NA)), V(c(NA_integer_, NA)),
    V(c(TRUE, NA)), V(c(FALSE, NA)), V(numeric()), V(integer()), V(logical()), V(3), t(M(wide))
  )
  for (input in inputs) {
    for (name in summaries) {
      expect_as_base(code = bquote(.(name)(.(input))))
      expect_as_base(code = bquote(.(name)(.(input), na.rm = TRUE)))
    }
    expect_as_base(code = bquote(anyNA(.(input))))
  }
  expect_all_as_base(
    max(M(wide), 100), sum(M(wide), 100, V(named)), min(V(numeric()), 2), max(V(c(NaN, NA))),
    range(V(specials), finite = TRUE), all(V(TRUE), FALSE), sum(V(c(Inf, -Inf)), 1, na.rm = TRUE),
    weighted.mean(V(c(1, NA, 3, Inf)), c(1, 2, 3, 0), na.rm = TRUE), weighted.mean(V(1:2), V(3:4)),
    sum(V(rep(.Machine$integer.max, 3)))
  )
})

test_that("row and column reductions agree, with names", {
  inputs <- alist(M(titled), M(holed), MF(holed), M(whole), M(flags), M(matrix(0, 0, 3)),
                  t(M(titled)), M(matrix(NA_real_, 1, 2)), V(named))
  for (input in inputs) {
    for (name in margins) {
      expect_as_base(code = bquote(.(name)(.(input))))
      expect_as_base(code = bquote(.(name)(.(input), na.rm = TRUE)))
    }
  }
})

test_that("reductions are right for any shape, in one part or many", {
  withr::local_seed(1)
  shapes <- list(c(1, 1), c(5, 7), c(257, 33), c(3, 20011), c(20011, 3), c(1, 70001), c(600, 601))
  in_each_form(forms = list(compiled, small_gpu), for (shape in shapes) {
    x <- random_matrix(shape[1L], shape[2L])
    x[length(x)] <- NA
    expect_all_as_base(
      scale = 1,
      rowSums(M(x)), colMeans(M(x), na.rm = TRUE), max(M(x), na.rm = TRUE),
      sum(M(x > 0), na.rm = TRUE),
      rowSums(M(x) * V(seq_len(nrow(x))), na.rm = TRUE),
      sum(M(x) * V(seq_len(nrow(x))), na.rm = TRUE)
    )
  })
})

test_that("sums have the digits and range of base R's", {
  tenth <- as_float_values(0.1)
  in_each_form(forms = list(list(), small_gpu), expect_all_as_base(
    tolerance = 2e-7,
    sum(VF(rep(tenth, 2e6))), mean(VF(rep(tenth, 2e6))), rowSums(MF(matrix(tenth, 2, 1e6))),
    mean(VF(c(3e38, 3e38)))
  ))
  expect_all_as_base(
    tolerance = 0,
    sum(V(c(1e16, 1, -1e16))), mean(V(rep(0.1, 49))), mean(V(c(1e308, 1e308))),
    sum(V(c(1e308, 1e308, -1e308))), prod(V(2^c(900, 900, -950))), prod(V(c(1e200, 1e200, 0)))
  )
})
