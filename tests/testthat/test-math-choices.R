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
})

test_that("a branch that is not needed has no effect", {
  next_draw <- function(code) withr::with_seed(1, list(downloaded(code), runif(1)))
  through_argument <- function(x, other) ifelse(x > 0, x, other)
  factorial_of <- function(n) ifelse(n <= 1, 1, n * factorial_of(n - 1))
  expect_all_as_base(
    ifelse(V(1:2) > 0, V(1:2), stop("negative")), ifelse(V(c(NA, FALSE)), warning("unused"), 2),
    ifelse(V(1:2) > 0, 1, M(wide) + square), ifelse(V(1:2) > 0, 1, absent), ifelse(TRUE, V(1)),
    next_draw(ifelse(V(1:2) > 0, 1, rnorm(2))), next_draw(ifelse(V(0:1) > 0, 1, rnorm(2))),
    next_draw(through_argument(V(1:2), rnorm(2))), next_draw(through_argument(V(0:1), rnorm(2))),
    through_argument(V(1:2), stop("unused")), factorial_of(V(c(3, 4)))
  )
  expect_error(ifelse(gpuVector(0:1) > 0, 1, absent), "absent")
  x <- gpuVector(named)
  expect_identical(counted(ifelse(x > 0, exp(x), -x^2))$downloads, 0)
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
