skip_without_device()

test_that("vectors are assigned through every kind of index", {
  indices <- alist(2, 3:1, c(3, 1, 3), c(2, 2), 0, -1, c(-1, -3), 5, c(6, 1), NA_real_, c(NA, 2L),
                   1.9,
                   TRUE, c(TRUE, FALSE), c(TRUE, NA, FALSE), rep(TRUE, 5), integer(), c(1, -1))
  values <- alist(0L, 0.5, NA, 7:8, V(c(7.5, 8, 9)), numeric())
  for (index in indices) {
    for (value in values) {
      expect_as_base(code = bquote(`[<-`(V(c(a = 1L, b = 2L, c = 3L)), .(index), value = .(value))))
      expect_as_base(code = bquote(`[<-`(V(c(1, 2, 3)), V(.(index)), value = .(value))))
    }
  }
  expect_all_as_base(
    `[<-`(V(named), c("b", "q", "q", ""), value = 1:4), `[<-`(V(1:2), "a", value = 5L),
    `[<-`(V(named), value = 1:3), `[<-`(M(titled), value = 1:2), `[<-`(M(titled), 8, value = 0),
    `[<-`(M(scale(wide)), M(holed) > 3, value = 0), `[<-`(M(titled), cbind(1:2, 3:2), value = 8:9),
    `[<-`(M(titled), M(cbind(c(1, 1), 2)), value = 8:9), `[<-`(M(flags), 2, value = 5L),
    `[[<-`(V(named), "b", value = 0), `[[<-`(M(titled), 1, 2, value = 0),
    `[[<-`(V(named), 1:2, value = 0),
    `length<-`(V(named), 5), `length<-`(M(titled), 1), replace(V(named), 2, NA),
    `is.na<-`(V(named), 2)
  )
})

test_that("matrices are assigned by rows and columns", {
  indices <- c(alist(1, c(2, 1, 2), -1, 0, NA_real_, c(FALSE, TRUE), 4, "b", V(c(2, 2))),
               empty_index)
  for (i in seq_along(indices)) {
    for (j in seq_along(indices)) {
      for (value in alist(0, V(11:13), 11:16)) {
        expect_as_base(code = as.call(c(quote(`[<-`), quote(M(titled)), indices[c(i, j)],
                                        value = value)))
      }
    }
  }
})

test_that("an ordinary number keeps a float object float", {
  x <- gpuMatrix(wide, type = "float")
  x[1, ] <- 0.5
  x[x > 5] <- 1.5
  expect_identical(typeof(x), "float")
  expect_identical(x[], matrix(c(0.5, 2, 0.5, 4, 0.5, 1.5), 2))
})

# These arrays are large enough to be written in place.
withr::local_seed(1)
large <- random_matrix(400, 300)

test_that("copies and pending results keep their values through writes in place", {
  expect_all_as_base(
    {
      x <- M(large)
      kept <- list()
      for (j in 1:40) {
        kept[[j]] <- if (j %% 2 == 0) x else x * 2
        x[, j] <- x[, j + 1] - j
        x[j, ] <- j
      }
      c(kept[c(1, 2, 17, 40)], list(x))
    },
    {
      x <- M(large)
      for (j in 1:20) {
        held <- x[, j]
        x[, j] <- x[, j + 20]
        x[, j + 20] <- held
      }
      x
    },
    {
      x <- V(c(large))
      before <- x
      x[2:1000] <- x[1:999]
      x[c(5, NA, 5)] <- 0
      x - before
    },
    {
      x <- V(rep(1:3, 40000))
      index <- x[1:3] + 0L
      x[index] <- 3:1
      x[x[1:2]] <- 9L
      list(x, index)
    }
  )
})

test_that("a filled array keeps its value in results that were pending", {
  x <- gpuMatrix(1, 400, 300)
  pending <- x + 1
  gpuSync(x)[1, 1]
  x[1, 1] <- 5
  expect_identical(c(sum(pending), sum(x)), c(240000, 120004))
})

test_that("a loop of assignments copies nothing of the array's size each time", {
  x <- gpuMatrix(random_matrix(2000, 1000))
  gc()
  before <- gpuStats()
  versions <- lapply(1:100, function(j) {
    x[, j] <<- x[, j] * 2
    x[j, j] <<- 0
    x
  })
  expect_lt(gpuStats()$bytes_in_use - before$bytes_in_use, 2 * 8 * length(x))
  expect_identical(c(versions[[50L]][50, 50], versions[[50L]][51, 51]) == 0, c(TRUE, FALSE))
})
