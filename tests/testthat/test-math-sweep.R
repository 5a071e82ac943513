skip_without_device()

test_that("sweep and scale agree", {
  expect_all_as_base(
    local({
      `-` <- function(a, b) a + 2 * b
      list(sweep(M(wide), 2, 1:3), outer(V(1:2), 1:3, "-"))
    }),
    sweep(M(titled), 1, 2:3, ">"), outer(V(named), V(1:2), "=="), outer(V(1:2), 1:3, "*"),
    sweep(M(titled), 2, 1:3), sweep(M(titled), 1, V(c(2, 4)), "/"),
    sweep(titled, "column", V(named), `*`),
    sweep(M(whole), 2, 1:2, "+"), sweep(M(wide), 1, 1:4), sweep(M(wide), 1:2, wide),
    sweep(M(wide), 2:1, t(wide)),
    sweep(M(wide), 2, 3, pmin), sweep(M(wide), 3, 1), scale(M(t(titled))), scale(M(t(holed))),
    scale(MF(t(titled))), scale(M(t(whole)), FALSE), scale(M(titled), 1:3, FALSE),
    scale(M(titled), TRUE, V(named)), scale(V(named)), scale(M(titled), 1:2),
    scale(M(matrix(1, 3, 2)))
  )
})

test_that("outer and kronecker agree", {
  expect_all_as_base(
    outer(V(named), 1:2), V(1:2) %o% V(1:3), outer(1:2, V(named), "+"), outer(V(1:3), V(1:2), ">"),
    outer(V(named), V(named), function(x, y, k) exp(-k * (x - y)^2), k = 0.5),
    outer(V(numeric()), 1:2, "-"),
    kronecker(M(square), M(titled)), kronecker(diag(2), M(whole)), kronecker(M(whole), 1:2, "+"),
    kronecker(M(whole), M(whole)), M(square) %x% M(flags),
    kronecker(M(titled), square, make.dimnames = TRUE)
  )
  expect_fallbacks_as_base(outer(M(wide), 1:2))
})

test_that("norms agree, without overflow or underflow", {
  for (type in c("O", "1", "i", "F", "M", "X")) {
    expect_all_as_base(norm(M(whole), type), norm(M(holed), type), norm(M(wide * 1e200), type),
                       norm(M(wide * 1e-200), type), norm(MF(wide * 1e30), type))
  }
  expect_all_as_base(norm(M(wide)), norm(M(matrix(0, 0, 2)), "F"), norm(M(0 * wide), "F"),
                     norm(V(named)))
})
