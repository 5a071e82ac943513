# Test problems for gpuOptim(), shared by the benchmarks and the tests. Each is a list of `start`,
# `fn` and `gr`.

extended_rosenbrock <- function(start) {
  odd <- seq(1, length(start), by = 2)
  even <- odd + 1
  list(
    start = start,
    fn = function(x) sum(100 * (x[odd]^2 - x[even])^2 + (x[odd] - 1)^2),
    gr = function(x) {
      gap <- x[odd]^2 - x[even]
      c(rbind(400 * x[odd] * gap + 2 * (x[odd] - 1), -200 * gap))
    }
  )
}

# Columns with correlation 0.95, between neighbours or between all, and scales that span 1,000.
scaled_logistic <- function(rows = 2000, columns = 300, correlated = c("neighbours", "all"),
                            smallest_scale = 1) {
  lags <- abs(outer(seq_len(columns), seq_len(columns), "-"))
  correlation <- 0.95^(if (match.arg(correlated) == "all") pmin(lags, 1) else lags)
  z <- matrix(rnorm(rows * columns), rows) %*% chol(correlation)
  y <- rbinom(rows, 1, plogis(z %*% rnorm(columns) / sqrt(columns)))
  x <- z * rep(smallest_scale * 10^seq(0, 3, length.out = columns), each = rows)
  list(
    start = numeric(columns),
    fn = function(b) -sum(plogis((2 * y - 1) * (x %*% b), log.p = TRUE)),
    gr = function(b) drop(crossprod(x, plogis(x %*% b) - y))
  )
}

# A valley that takes several steps for each parameter to follow.
chained_rosenbrock <- function(size) {
  list(
    start = rep_len(c(-1.2, 1), size),
    fn = function(x) sum(100 * (x[-1] - x[-size]^2)^2 + (x[-size] - 1)^2),
    gr = function(x) {
      gap <- x[-1] - x[-size]^2
      c(0, 200 * gap) + c(2 * (x[-size] - 1) - 400 * x[-size] * gap, 0)
    }
  )
}
