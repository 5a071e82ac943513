sampling <- new.env()
sys.source(system.file("benchmarks", "sampling-problems.R", package = "clmatrix"), sampling)

# A run that is too short for the diagnostics to pass.
short_run <- function(..., chains = 8, warmup = 30, draws = 20) {
  suppressWarnings(gpuSample(..., chains = chains, warmup = warmup, draws = draws),
                   classes = "clmatrix_sampling_warning")
}

expect_exact_answers <- function(result, exact) {
  expect_lt(max(abs(sampling$standard_errors_off(result, rbind(exact)))), 4.5)
}

normal_answers <- function(mean, sd) cbind(mean, sd, mean + outer(sd, qnorm(c(0.05, 0.5, 0.95))))

half_square <- function(x) sum(x^2) / 2
