# Effective draws a second from gpuSample() with its defaults: the least over the parameters, over
# the whole time of a second call, warm-up included. sampling.py does the same with NumPyro.
# Usage: Rscript sampling.R [--rows=1e4] [--columns=50] [--groups=997] [--points=1000]
#   [--models=logistic,hierarchical,process]
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
size <- function(name, default) as.numeric(argument(name, default))

# Each gives `data` for the peer, and the arguments of gpuSample().
logistic <- function(rows = size("rows", "1e4"), columns = size("columns", "50")) {
  design <- sqrt(0.5) * (matrix(rnorm(rows * columns), rows) + rnorm(rows))
  outcomes <- as.double(runif(rows) < plogis(design %*% rnorm(columns, sd = 1 / sqrt(columns))))
  x <- gpuMatrix(design)
  y <- gpuVector(outcomes)
  list(data = cbind(outcomes, design), par = numeric(columns), fn = function(b) {
    eta <- x %*% b
    sum(log1p(exp(eta)) - y * eta) + sum(b^2) / 2
  })
}

hierarchical <- function(groups = size("groups", "997")) {
  group <- rep(seq_len(groups), 5L)
  y <- 1 + rnorm(groups, sd = 0.5)[group] + rnorm(length(group))
  list(data = cbind(y, group), par = list(mu = 0, tau = 1, sigma = 1, z = numeric(groups)),
       lower = list(tau = 0, sigma = 0), fn = function(p) {
         (p$mu^2 + p$tau^2 + p$sigma^2 + sum(p$z^2)) / 2 -
           sum(dnorm(y, p$mu + p$tau * p$z[group], p$sigma, log = TRUE))
       })
}

# The parameters are the logarithms of the amplitude, the length scale and the noise.
process <- function(points = size("points", "1000")) {
  x <- runif(points, 0, 10)
  y <- sin(x) + rnorm(points, sd = 0.3)
  squares <- gpuMatrix(outer(x, x, "-")^2)
  identity <- gpuMatrix(diag(points))
  list(data = cbind(y, x), par = numeric(3L), fn = function(p) {
    root <- chol(exp(2 * p[1] - squares / (2 * exp(2 * p[2]))) + exp(2 * p[3]) * identity)
    sum(backsolve(root, y, transpose = TRUE)^2) / 2 + sum(log(diag(root))) + sum(p^2) / 2
  })
}

# NA without NumPyro.
numpyro_rate <- function(name, data) {
  file <- tempfile()
  utils::write.table(data, file, row.names = FALSE, col.names = FALSE)
  lines <- suppressWarnings(
    system2("python3", shQuote(c(file.path(folder, "sampling.py"), name, file)), stdout = TRUE,
            stderr = FALSE, env = "LD_LIBRARY_PATH=")
  )
  as.numeric(lines)[1L]
}

job <- function(name) {
  set.seed(1)
  model <- match.fun(name)()
  run <- function() do.call(gpuSample, c(model[names(model) != "data"], progress = FALSE))
  run()
  seconds <- system.time(result <- run())[["elapsed"]]
  least <- min(summary(result)$ess_bulk)
  gpuFree()
  data.frame(model = name, parameters = nrow(summary(result)), chains = ncol(as.array(result)),
             steps = result$steps, rhat = sprintf("%.3f", max(summary(result)$rhat)),
             least_size = least, seconds = seconds, clmatrix = least / seconds,
             numpyro = numpyro_rate(name, model$data))
}

models <- strsplit(argument("models", "logistic,hierarchical,process"), ",")[[1L]]
results <- do.call(rbind, lapply(models, job))
results$ratio <- results$clmatrix / results$numpyro
print_device()
print_table(results)
