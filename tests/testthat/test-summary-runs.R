skip_without_device()

test_that("runs, lags and Toeplitz matrices agree", {
  expect_all_as_base(
    lapply(rle(V(c(1, 1, 2, NA, NA, 2, 2))), identity), lapply(rle(V(TRUE)), identity),
    class(rle(V(1:2))), rle(M(wide)), embed(V(named), 2), embed(V(1:5), 5), embed(V(1:5)),
    embed(V(1:3), 4), toeplitz(V(named)), toeplitz(V(7L)), toeplitz(VF(c(1, 0.5, NA, 2)))
  )
  expect_fallbacks_as_base(rle(V(named)), rle(V(numeric())), embed(M(t(wide)), 2))
})
