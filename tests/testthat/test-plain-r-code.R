skip_without_device()

# Each is written as for ordinary matrices.

lloyd_step <- function(x, centres) {
  distances <- outer(rowSums(x^2), rowSums(centres^2), "+") - 2 * tcrossprod(x, centres)
  cluster <- max.col(-distances, "first")
  rowsum(x, cluster) / tabulate(cluster, nrow(centres))
}

softmax_step <- function(x, targets, weights) {
  scores <- x %*% weights
  odds <- exp(scores - scores[cbind(row(scores)[, 1L], max.col(scores))])
  probabilities <- odds / rowSums(odds)
  stopifnot(is.finite(sum(targets * log(probabilities))))
  weights - 0.5 * crossprod(x, probabilities - targets) / nrow(x)
}

withr::local_seed(1)
class <- rep(1:3, 100)
points <- random_matrix(300, 4) + 3 * diag(4)[class, ]

expect_only_single_numbers <- function(used) {
  expect_identical(used$uploads, 0)
  expect_lte(used$download_bytes, 8 * used$downloads)
}

test_that("Lloyd's k-means downloads only single numbers", {
  fit <- function(x) Reduce(function(centres, i) lloyd_step(x, centres), 1:5, x[1:3, ])
  x <- gpuMatrix(points)
  expect_only_single_numbers(counted(centres <- fit(x)))
  expect_equal(centres[], fit(points))
})

test_that("softmax regression downloads only single numbers", {
  fit <- function(x, targets) {
    Reduce(function(weights, i) softmax_step(x, targets, weights), 1:5, t(x[1:3, ]) / 10)
  }
  targets <- diag(3)[class, ]
  resident <- lapply(list(points, targets), gpuMatrix)
  expect_only_single_numbers(counted(weights <- fit(resident[[1L]], resident[[2L]])))
  expect_equal(weights[], fit(points, targets))
})
