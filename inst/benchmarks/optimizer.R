# gpuOptim() beside optim()'s L-BFGS-B, in milliseconds.
# Usage: Rscript optimizer.R [--size=6144] [--iterations=5000]
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
source(file.path(folder, "optimizer-problems.R"))

size <- as.numeric(argument("size", 6144))
long_run <- as.numeric(argument("iterations", 5000))
now <- function() 1000 * unclass(Sys.time())

compared <- function(label, problem, tolerance, peer_iterations = 5000) {
  fit <- peer <- NULL
  ours <- quote(fit <<- gpuOptim(start, fn, gr, control = list(gradtol = tolerance)))
  theirs <- quote(peer <<- optim(start, fn, gr, method = "L-BFGS-B", control = list(
    pgtol = tolerance, factr = 0, maxit = peer_iterations
  )))
  ms <- median_ms(ours, list2env(problem), warm_up = 1L, wait = force)
  peer_ms <- base_ms(theirs, list2env(problem))
  largest <- function(par) sprintf("%.0e", max(abs(problem$gr(par))))
  data.frame(job = label, clmatrix = ms, evaluations = fit$counts[[1]], gradient = largest(fit$par),
             lbfgsb = peer_ms, lbfgsb_evaluations = peer$counts[[1]],
             lbfgsb_gradient = largest(peer$par))
}

rosenbrock <- function(count) {
  compared(paste("Rosenbrock", count), extended_rosenbrock(runif(count, -1, 1)), 1e-10)
}

# Milliseconds of each iteration outside `fn` and `gr`.
own_work <- function(problem, iterations) {
  outside <- 0
  calls <- 0
  marks <- numeric(20 * iterations)
  clocked <- function(f, counts) {
    function(x) {
      start <- now()
      calls <<- calls + counts
      marks[calls] <<- start - outside
      result <- f(x)
      outside <<- outside + (now() - start)
      result
    }
  }
  fit <- gpuOptim(problem$start, clocked(problem$fn, 1), clocked(problem$gr, 0),
                  control = list(maxit = iterations, gradtol = 0, progress = FALSE))
  diff(marks[fit$history$evaluations])
}

set.seed(1)
print_device()
print_table(rbind(
  rosenbrock(1000),
  rosenbrock(60000),
  compared("Logistic 300", scaled_logistic(), 1e-5, peer_iterations = 1000)
))

# From here the valley has to be followed one parameter at a time.
valley <- chained_rosenbrock(size)
invisible(own_work(valley, size / 8 + 50))
work <- own_work(valley, long_run + 320)
spans <- list(1:200, ceiling(size / 8) - 0:63, ceiling(size / 4) + 1:320, long_run + 1:320)
cat("\nOwn work in an iteration at", size, "parameters, in ms:\n")
print_table(data.frame(
  iterations = vapply(spans, function(span) paste(range(span), collapse = " to "), ""),
  mean = vapply(spans, function(span) mean(work[span]), 0),
  median = vapply(spans, function(span) median(work[span]), 0)
))
