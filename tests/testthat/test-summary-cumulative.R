skip_without_device()

test_that("cumsum and its family agree on each type", {
  inputs <- alist(V(named), M(titled), M(whole), M(flags), M(holed), MF(holed), V(c(2, NaN, 1)),
                  V(c(1, Inf, 0, -Inf)), V(numeric()), V(logical()), V(c(3L, NA, 1L)),
                  V(c(.Machine$integer.max, 1L, -5L)))
  for (name in alist(cumsum, cumprod, cummin, cummax)) {
    for (input in inputs) expect_as_base(code = bquote(.(name)(.(input))))
  }
})

test_that("running totals carry across tiles and parts, and do not drift", {
  withr::local_seed(1)
  in_each_form(forms = list(list(), small_gpu), for (count in c(2049, 150001)) {
    x <- rnorm(count)
    expect_all_as_base(scale = 1, cumsum(V(x) * 2), cummax(V(x)), cumsum(V(x > 0)))
    expect_as_base(cumsum(VF(rep(as_float_values(0.1), count))), tolerance = 2e-7)
  })
})
