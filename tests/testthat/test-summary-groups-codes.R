skip_without_device()

test_that("tapply() sums and averages on the device", {
  withr::local_seed(1)
  x <- replace(rnorm(40), 3, NA)
  counts <- replace(sample(9L, 40, TRUE), 5, NA)
  site <- factor(replace(sample(c("a", "b", "d"), 40, TRUE), 7, NA), letters[1:4])
  year <- replace(sample(c(2001L, 2002L, 2005L), 40, TRUE), 9, NA)
  dose <- sample(c(0.5, -0, 0, 1e6), 40, TRUE)
  expect_all_as_base(
    tapply(V(x), site, sum), tapply(V(x), list(site = site, year = V(year)), mean, na.rm = TRUE),
    tapply(V(counts), V(year * 1000L), sum), tapply(V(counts), V(dose), "mean"),
    tapply(M(matrix(x > 0, 8)), data.frame(site, year, dose), sum, na.rm = TRUE, default = 0),
    tapply(V(c(NA, 1)), V(c(TRUE, FALSE)), mean, na.rm = TRUE), tapply(VF(x), site, mean),
    tapply(V(c(.Machine$integer.max, 1L, -2L)), c(1, 1, 1), sum), scale = 1
  )
  expect_fallbacks_as_base(
    tapply(V(x), site, max), tapply(V(x), site, mean, trim = 0.2), tapply(x, V(year), sum),
    tapply(V(1:3), V(c(NaN, 1, NA)), sum), tapply(V(1:2), V(c(1, 1 + 2e-16)), sum),
    tapply(V(1:2), c(NA, NA), sum), tapply(V(c(.Machine$integer.max, 1L)), c(1, 1), sum)
  )
  expect_gradients(x[4:12], tapply(x^2, site[4:12], mean), tapply(x, V(year[4:12]), sum))
})

test_that("table() downloads only its result", {
  codes <- c(3L, NA, -1L, 3L, 0L, 3L)
  kind <- factor(c("u", "v", "u", "u", NA, "v"), c("v", "w", "u"))
  expect_all_as_base(
    table(V(codes)), with(list(k = V(codes)), table(k, by = kind)), table(M(flags), V(codes / 2)),
    table(V(c(-1L, 1L) * .Machine$integer.max)), table(V(1:3), c(NaN, 1, 1))
  )
  expect_fallbacks_as_base(table(V(codes), useNA = "ifany"), table(V(integer())), table(V(NA)),
                           table(V(c(NaN, 1))), table(V(1:2), c("a", "b")))
  x <- gpuVector(1:3, 3000)
  gpuStats(reset = TRUE)
  expect_identical(c(table(x)), c(`1` = 1000L, `2` = 1000L, `3` = 1000L))
  expect_lt(gpuStats()$download_bytes, 100)
})

test_that("match() finds the first equal element", {
  twice <- c(rev(specials), specials)
  expect_all_as_base(
    match(V(specials), twice[-(3:5)]), match(c(-0, NA, NaN, 7), V(twice), nomatch = -1),
    match(M(whole), V(c(6, 0.5, 1))), match(V(c(TRUE, NA)), c(NA, 1L)), match(V(named), numeric()),
    match(3, V(specials)), V(whole_specials) %in% c(0, 2, NA), 4 %in% M(wide)
  )
  expect_fallbacks_as_base(match(V(1:2), c("2", "1")), match(V(1:2), 1:2, incomparables = 1),
                           match(factor(2:1), V(1:2)), match(V(numeric()), 1))
})
