skip_without_device()

test_that("ifelse agrees, in type too", {
  expect_all_as_base(
    ifelse(M(titled) > 2, M(wide), 0), ifelse(M(holed) > 2, 1:2, V(named)),
    ifelse(M(flags), 1L, 0L),
    ifelse(V(named), 1, 2), ifelse(V(c(TRUE, TRUE)), 1L, 0.5), ifelse(V(c(TRUE, FALSE)), TRUE, 0.5),
    ifelse(titled > 2, M(wide), 0), ifelse(c(a = FALSE, b = NA), 1, V(named)),
    ifelse(V(logical()), 1, 2),
    ifelse(MF(holed) > 2, MF(holed), NaN), ifelse(V(c(TRUE, FALSE)), 1:5, 0L)
  )
  expect_identical(ifelse(TRUE, 1, stop("not evaluated")), 1)
  expect_error(ifelse(gpuVector(TRUE), "a", "b"), class = "clmatrix_type_error")
})

test_that("pmin and pmax agree", {
  pairs <- expand.grid(x = specials, y = specials)
  for (name in alist(pmin, pmax)) {
    for (call in alist(
      f(V(pairs$x), V(pairs$y)), f(VF(pairs$x), pairs$y, na.rm = TRUE), f(M(titled), 3),
      f(3, M(titled)),
      f(V(named), 1:2), f(M(whole), M(flags), 2L), f(V(whole_specials), 1L, na.rm = TRUE),
      f(V(named), numeric()), f(V(named)), f(V(named), M(wide))
    )) {
      call[[1L]] <- name
      expect_as_base(code = call)
    }
  }
})
