# Rscript optimizer.R [parameters] [iterations]
# gpuOptim() beside optim()'s L-BFGS-B. Smaller numbers than 6,144 and 5,000 suit a slow device.
library(clmatrix)
source(system.file("benchmarks", "optimizer-problems.R", package = "clmatrix", mustWork = TRUE))

given <- as.numeric(commandArgs(trailingOnly = TRUE))
size <- if (length(given) >= 1) given[1] else 6144
long_run <- if (length(given) >= 2) given[2] else 5000
now <- function() 1000 * unclass(Sys.time())

# The first run compiles and is left out, unless it is the only one.
timed <- function(run, repeats) {
  times <- vapply(0:repeats, function(i) {
    gc(full = FALSE)
    start <- now()
    run()
    now() - start
  }, 0)
  median(if (repeats > 0) times[-1] else times)
}

compared <- function(label, problem, tolerance, repeats = 5, peer_iterations = 5000) {
  fit <- peer <- NULL
  ms <- timed(repeats = repeats, function() {
    fit <<- gpuOptim(problem$start, problem$fn, problem$gr, control = list(gradtol = tolerance))
  })
  peer_ms <- timed(repeats = if (repeats > 1) 3 else 0, function() {
    peer <<- optim(problem$start, problem$fn, problem$gr, method = "L-BFGS-B",
                   control = list(pgtol = tolerance, factr = 0, maxit = peer_iterations))
  })
  largest <- function(par) sprintf("%.0e", max(abs(problem$gr(par))))
  data.frame(job = label, ms = round(ms, 1), evaluations = fit$counts[[1]],
             gradient = largest(fit$par), lbfgsb_ms = round(peer_ms, 1),
             evaluations = peer$counts[[1]], gradient = largest(peer$par), check.names = FALSE)
}

rosenbrock <- function(start, kind, ...) {
  compared(paste("Rosenbrock", length(start), kind), extended_rosenbrock(start), 1e-10, ...)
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
options(width = 100)
cat(gpuDevices()$name[gpuDevice()], "\n\n")
print(row.names = FALSE, rbind(
  rosenbrock(numeric(size), "zeros"),
  rosenbrock(runif(size, -1, 1), "random"),
  rosenbrock(runif(1000, -1, 1), "random"),
  rosenbrock(runif(60000, -1, 1), "random", repeats = 1),
  compared("Logistic 300", scaled_logistic(), 1e-5, repeats = 1, peer_iterations = 1000)
))

# From here the valley has to be followed one parameter at a time.
valley <- chained_rosenbrock(size)
invisible(own_work(valley, size / 8 + 50))
work <- own_work(valley, long_run + 320)
spans <- list(1:200, ceiling(size / 8) - 0:63, ceiling(size / 4) + 1:320, long_run + 1:320)
cat("\nOwn work in an iteration at", size, "parameters, in ms:\n")
print(row.names = FALSE, data.frame(
  iterations = vapply(spans, function(span) paste(range(span), collapse = " to "), ""),
  mean = vapply(spans, function(span) round(mean(work[span]), 3), 0),
  median = vapply(spans, function(span) round(median(work[span]), 3), 0)
))
