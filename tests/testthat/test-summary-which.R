skip_without_device()

test_that("which and its relatives agree", {
  expect_all_as_base(
    which(V(named) > 0), which(M(flags)), which(V(logical())), which(V(FALSE)), which(V(named)),
    which(M(titled) > 2, arr.ind = TRUE), which(M(flags), TRUE), which(M(titled) > 9, TRUE),
    which(M(titled) > 2, TRUE, FALSE), which(V(named) > 0, useNames = FALSE), which.max(V(named)),
    which.min(M(holed)), which.max(V(c(NA, NaN))), which.min(V(numeric())), which.max(M(flags)),
    which.min(V(c(Inf, NA, Inf))), which.max(t(M(wide)) %% 5), which.max(VF(c(1, 3, 3)))
  )
})

test_that("the first extreme wins across parts", {
  withr::local_seed(1)
  x <- sample(c(NA, 1:50), 100003, replace = TRUE)
  in_each_form(forms = list(list(), small_gpu), expect_all_as_base(
    which.max(V(x)), which.min(V(x + 0)), which(V(x) == 7L),
    max.col(M(matrix(x[1:1e5] %in% 9, 50)), "first")
  ))
})

test_that("max.col agrees, and draws among ties only when there are some", {
  ties <- rbind(c(1, 3, 3), c(NA, 1, 2), c(-Inf, -Inf, -Inf), c(5, 0, 5))
  expect_all_as_base(max.col(M(ties), "first"), max.col(M(ties), "last"), max.col(M(holed)),
                     max.col(M(whole)), max.col(M(matrix(0, 0, 2))))
  withr::local_seed(1)
  seed <- .Random.seed
  max.col(gpuMatrix(wide))
  expect_identical(.Random.seed, seed)
  drawn <- tabulate(as.vector(max.col(gpuMatrix(c(7, 0, 7, 7), 3000, 4, byrow = TRUE))), 4L)
  expect_equal(drawn, c(1000, 0, 1000, 1000), tolerance = 0.1)
})
