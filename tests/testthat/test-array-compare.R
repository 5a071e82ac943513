skip_without_device()

test_that("all.equal compares values and attributes", {
  pairs <- list(
    alist(M(titled), M(titled) + 0), alist(M(titled), titled), alist(titled + 1, M(titled)),
    alist(M(titled), M(wide)), alist(V(specials), V(specials)), alist(V(NA_real_), V(NaN)),
    alist(V(1:3), V(c(1, 2, 3))), alist(V(named), V(named + 1e-10)),
    alist(V(c(1, 2)), V(c(1, 2.5))),
    alist(M(holed), M(wide)), alist(M(flags), !M(flags)), alist(V(c(0, 0)), V(c(0, 1))),
    alist(V(named), V(rev(named))), alist(V(numeric()), V(numeric()))
  )
  for (pair in pairs) {
    expect_as_base(code = as.call(c(quote(all.equal), pair)))
    expect_as_base(code = as.call(c(quote(all.equal), pair, tolerance = 0.5,
                                    check.attributes = FALSE)))
  }
  expect_all_as_base(isTRUE(all.equal(V(1:2), V(1:3))), isTRUE(all.equal(V(1), list(1))),
                     isTRUE(all.equal(list(V(1)), list(V(2)))))
  expect_fallbacks_as_base(identical(V(1), "a"), identical(M(titled), M(titled) + 0),
                           identical(list(V(1)), list(V(2))), identical(V(NA_real_), V(NaN)))
  expect_false(identical(gpuVector(1, type = "float"), gpuVector(1)))
  expect_true(all.equal(gpuVector(pi, type = "float"), gpuVector(pi)))
})

test_that("summary agrees", {
  expect_all_as_base(summary(V(specials[2:13])), summary(V(c(holed))), summary(V(c(flags))),
                     summary(V(1:7), digits = 1),
                     summary(M(titled)), summary(M(holed)), summary(V(numeric())))
})
