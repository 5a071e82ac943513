# Rscript optimizer-mgh.R
# Calls of `fn` on the More-Garbow-Hillstrom problems. A star marks a run that ended short of the
# published minimum. Every method has its default tolerances, and room for 10,000 iterations.
library(clmatrix)
source(system.file("benchmarks", "mgh-problems.R", package = "clmatrix", mustWork = TRUE))

by_optim <- function(method) {
  function(start, fn, gr) optim(start, fn, gr, method = method, control = list(maxit = 1e4))$value
}
methods <- list(
  gpuOptim = function(start, fn, gr) gpuOptim(start, fn, gr)$value,
  BFGS = by_optim("BFGS"),
  `L-BFGS-B` = by_optim("L-BFGS-B"),
  nlminb = function(start, fn, gr) {
    nlminb(start, fn, gr, control = list(iter.max = 1e4, eval.max = 1e5))$objective
  }
)

attempt <- function(problem, method) {
  calls <- 0
  counting <- function(x) {
    calls <<- calls + 1
    problem$fn(x)
  }
  value <- tryCatch(method(problem$start, counting, problem$gr), error = function(error) Inf)
  c(calls = calls, reached = reaches_minimum(problem, value))
}

runs <- lapply(methods, function(method) vapply(mgh_problems, attempt, numeric(2), method))
calls <- sapply(runs, function(run) run["calls", ])
reached <- sapply(runs, function(run) run["reached", ] == 1)
table <- array(paste0(calls, ifelse(reached, " ", "*")), dim(calls), dimnames(calls))
print(rbind(table, failures = paste0(colSums(!reached), " "),
            `geometric mean` = sprintf("%.1f ", exp(colMeans(log(calls))))),
      quote = FALSE, right = TRUE)
