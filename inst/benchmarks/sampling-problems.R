# Targets whose answers are known, for sampling-accuracy.R and the tests. Each has the arguments of
# gpuSample() and `exact`, a row for each of its first parameters: mean, sd and the quantiles at
# 0.05, 0.5 and 0.95.
probabilities <- c(0.05, 0.5, 0.95)

# Standard deviations from 1 / range to range, with a start that is tens of them from the mean.
scaled_gaussian <- function(size, range, correlation) {
  scales <- range^seq(-1, 1, length.out = size)
  means <- 30 * scales * cos(seq_len(size))
  whitening <- solve(t(chol(correlation^abs(outer(seq_len(size), seq_len(size), "-")))))
  list(par = numeric(size), fn = function(x) sum((whitening %*% ((x - means) / scales))^2) / 2,
       exact = cbind(means, scales, means + outer(scales, qnorm(probabilities))))
}

# A gamma above a bound, an exponential below one, and a beta between two.
skewed <- function() {
  list(par = c(1, 0, 3), lower = c(0, -Inf, 2), upper = c(Inf, 1, 6),
       fn = function(x) x[1] + log(x[1]) / 2 - x[2] - dbeta((x[3] - 2) / 4, 2, 5, log = TRUE),
       exact = rbind(c(0.5, sqrt(0.5), qgamma(probabilities, 0.5)),
                     c(0, 1, 1 - qexp(1 - probabilities)),
                     c(2 + 8 / 7, 4 * sqrt(10 / 392), 2 + 4 * qbeta(probabilities, 2, 5))))
}

# Rubin's (1981) data, with mu ~ normal(0, 5) and tau ~ half-Cauchy(0, 5). Given tau all is normal,
# so the answers are sums over a grid of tau.
eight_schools <- function(is_centred = FALSE) {
  y <- c(28, 8, -3, 7, -1, 1, 18, 12)
  errors <- c(15, 10, 16, 11, 9, 11, 10, 18)
  tau <- seq(0.0025, 200, by = 0.005)
  precisions <- 1 / outer(tau^2, errors^2, "+")
  variance <- 1 / (rowSums(precisions) + 1 / 25)
  centre <- variance * c(precisions %*% y)
  weights <- exp((rowSums(log(precisions)) + log(variance) - c(precisions %*% y^2) +
                    centre^2 / variance) / 2) / (1 + tau^2 / 25)
  weights <- weights / sum(weights)
  moments <- function(first, second) {
    mean <- sum(weights * first)
    c(mean, sqrt(sum(weights * second) - mean^2))
  }
  mu_quantile <- function(p) {
    uniroot(function(q) sum(weights * pnorm(q, centre, sqrt(variance))) - p, c(-50, 50))$root
  }
  list(par = list(mu = 0, tau = 1, z = numeric(8L)), lower = list(tau = 0), fn = function(p) {
    prior <- p$mu^2 / 50 + log1p(p$tau^2 / 25)
    if (is_centred) {
      prior - sum(dnorm(y, p$z, errors, log = TRUE)) - sum(dnorm(p$z, p$mu, p$tau, log = TRUE))
    } else {
      prior - sum(dnorm(y, p$mu + p$tau * p$z, errors, log = TRUE)) + sum(p$z^2) / 2
    }
  }, exact = rbind(c(moments(centre, centre^2 + variance), vapply(probabilities, mu_quantile, 0)),
                   c(moments(tau, tau^2), tau[findInterval(probabilities, cumsum(weights)) + 1L])))
}

centred_funnel <- function(size = 9L) {
  list(par = list(v = 0, x = numeric(size)),
       fn = function(p) p$v^2 / 18 + sum(p$x^2) * exp(-p$v) / 2 + size * p$v / 2)
}

sampled <- function(problem, ...) {
  do.call(gpuSample, c(problem[!names(problem) %in% c("exact", "truth")], list(...)))
}

# The errors of the mean, the variance and the three quantiles, each over its Monte Carlo error.
# That comes from the spread of the chains, and so owes nothing to the sampler's diagnostics.
standard_errors_off <- function(result, exact) {
  t(vapply(seq_len(nrow(exact)), function(i) {
    x <- as.array(result)[, , i]
    off <- function(values, expected) {
      each <- colMeans(values)
      (mean(each) - expected) / sd(each) * sqrt(length(each))
    }
    c(mean = off(x, exact[i, 1L]), variance = off((x - exact[i, 1L])^2, exact[i, 2L]^2),
      q5 = off(x <= exact[i, 3L], 0.05), median = off(x <= exact[i, 4L], 0.5),
      q95 = off(x <= exact[i, 5L], 0.95))
  }, numeric(5L)))
}

# For simulation-based calibration: data from the prior, and the `truth` that gave them.
simulated_regression <- function(rows = 20L) {
  design <- cbind(1, seq_len(rows) / rows, sqrt(seq_len(rows) / rows))
  truth <- list(beta = rnorm(3L), sigma = rlnorm(1L, 0, 0.5))
  y <- rnorm(rows, design %*% truth$beta, truth$sigma)
  list(par = list(beta = numeric(3L), sigma = 1), lower = list(sigma = 0), truth = truth,
       fn = function(p) {
         sum(p$beta^2) / 2 - dlnorm(p$sigma, 0, 0.5, log = TRUE) -
           sum(dnorm(y, design %*% p$beta, p$sigma, log = TRUE))
       })
}

simulated_hierarchy <- function(groups = 6L) {
  group <- rep(seq_len(groups), 3L)
  truth <- list(mu = rnorm(1L), tau = abs(rnorm(1L, sd = 0.5)), z = rnorm(groups))
  y <- rnorm(length(group), truth$mu + truth$tau * truth$z[group])
  list(par = list(mu = 0, tau = 1, z = numeric(groups)), lower = list(tau = 0), truth = truth,
       fn = function(p) {
         (p$mu^2 + 4 * p$tau^2 + sum(p$z^2) + sum((y - p$mu - p$tau * p$z[group])^2)) / 2
       })
}

# How many of the chains' last draws lie below the truth, for each parameter and for the value of
# `fn`, which shows a sampler that ignores the data. For a right one each is uniform on 0:chains.
calibration_ranks <- function(problem, chains, ...) {
  last <- as.matrix(suppressWarnings(sampled(problem, chains = chains, draws = 1, ...)))
  value_at <- function(x) problem$fn(utils::relist(unname(x), problem$truth))
  c(rowSums(t(last) < unlist(problem$truth)),
    value = sum(apply(last, 1L, value_at) < problem$fn(problem$truth)))
}
