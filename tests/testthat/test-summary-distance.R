skip_without_device()

withr::local_seed(1)
points <- `rownames<-`(as_float_values(round(random_matrix(7, 4), 1)), letters[1:7])
points[c(3, 4, 10, 11)] <- 0
awkward <- rbind(points, c(NA, 1, Inf, 0), c(2, NaN, Inf, 0), NA, 0, 0)

test_that("dist agrees for every method, with missing and infinite values", {
  for (method in c("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski")) {
    expect_all_as_base(dist(M(points), method, p = 3), dist(M(awkward), method, TRUE, p = 0.5))
  }
  expect_all_as_base(dist(MF(points)), dist(V(named)), dist(M(whole), "man"),
                     dist(M(matrix(1, 1, 2))),
                     dist(M(matrix(0, 3, 0))), dist(M(points), "none"),
                     dist(M(points), "minkowski", p = 0))
  expect_as_base(attributes(dist(points, upper = TRUE)))
})

test_that("gpuDistance gives rows against rows, across tiles", {
  x <- random_matrix(140, 37)
  want <- as.matrix(stats::dist(x))
  in_each_form(forms = list(list(), small_gpu), {
    expect_equal(to_host(gpuDistance(gpuMatrix(x))), unname(want))
    expect_equal(to_host(gpuDistance(x, x[1:3, ])), unname(want[, 1:3]))
  })
  expect_identical(dimnames(gpuDistance(points, points[1:2, ])), list(letters[1:7], c("a", "b")))
  expect_error(gpuDistance(x, points), "140 x 37.*7 x 4", class = "clmatrix_shape_error")
})

test_that("large distance matrices are accurate for near and far rows alike", {
  x <- as_float_values(random_matrix(300, 40))
  x[c(7, 250), ] <- x[c(200, 3), ] + c(0, 2^-15)
  with_device_settings(compiled, expect_all_as_base(dist(M(x)), dist(MF(x)), dist(M(x + 1e7))))
})

test_that("equal rows are at distance 0 and a large mean costs nothing, in float too", {
  far <- as_float_values(random_matrix(6, 20) + 1e5)[c(1:6, 1:2), ]
  expect_all_as_base(dist(MF(far)), dist(M(far * 1e4)))
})

test_that("a float distance is right wherever it is itself in range", {
  expect_close <- function(x, method, p = 2) {
    x <- as_float_values(x)
    want <- c(stats::dist(x, method, p = p))
    # A GPU's tiles are the quicker to compile.
    got <- with_device_settings(small_gpu[c("gpu", "max_group_size", "local_memory")], {
      c(dist(gpuMatrix(x, type = "float"), method, p = p))
    })
    expect_true(all(abs(got - want) <= 1e-5 * want | got == want | is.na(got) & is.na(want)),
                label = paste(method, p, "at", signif(x[1L], 1)))
  }
  x <- random_matrix(7, 5)[c(1:7, 1), ]
  for (size in list(1e-35, 1e-22, 1e20, 1e36, 10^c(-30, -30, 0, 0, 20, 20, 35, -30))) {
    for (data in list(x * size, cbind(x * size, 1e30), replace(x * size, 2:4, c(NA, Inf, 0)))) {
      expect_close(data, "euclidean")
      expect_close(data, "minkowski", 3)
    }
  }
  expect_close(x * 100, "minkowski", 40)
  expect_close(x / 100, "minkowski", 40)
  expect_close(replace(x, 1, 1e-17), "euclidean")
  expect_close(rbind(3e38, 2e38, -3e38), "canberra")
  expect_close(rbind(0, NA, 0), "euclidean")
})
