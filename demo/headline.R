# The three headline jobs on the current device and in base R: do they agree, and how long do they
# take? Each is run once first, so that compiling its kernels is not timed.
library(clmatrix)
set.seed(1)

compare <- function(job, on_device, in_base_r, tolerance) {
  on_device()
  seconds <- c(system.time(got <- on_device())[["elapsed"]],
               system.time(want <- in_base_r())[["elapsed"]])
  stopifnot(all.equal(got, want, tolerance = tolerance))
  cat(sprintf("%-46s %9.0f %9.0f   agree\n", job, 1000 * seconds[1L], 1000 * seconds[2L]))
}

cat("Device: ", gpuDevices()$name[gpuDevice()], "\n\n", sep = "")
cat(sprintf("%-46s %9s %9s\n", "Milliseconds", "clmatrix", "base R"))

a <- matrix(runif(4e6), 2000)
b <- matrix(runif(4e6), 2000)
chain <- function(a, b) sum(exp(-(a - b)^2 / 2) * log1p(a %*% b))
resident <- lapply(list(a, b), gpuMatrix)
compare("A chain with a product, 2000 x 2000", function() chain(resident[[1L]], resident[[2L]]),
        function() chain(a, b), tolerance = 1e-12)

odd <- c(TRUE, FALSE)
rosenbrock <- function(x) sum(100 * (x[odd]^2 - x[!odd])^2 + (x[odd] - 1)^2)
gradient <- function(x) {
  gap <- x[odd]^2 - x[!odd]
  c(rbind(400 * gap * x[odd] + 2 * (x[odd] - 1), -200 * gap))
}
start <- numeric(2000)
tight <- list(reltol = 1e-14, maxit = 1000)
compare("BFGS on Rosenbrock's function, 2000 parameters",
        function() gpuOptim(start, rosenbrock, gradient)$par,
        function() optim(start, rosenbrock, gradient, method = "BFGS", control = tight)$par,
        tolerance = 1e-4)
compare("The same beside L-BFGS-B", function() gpuOptim(start, rosenbrock, gradient)$par,
        function() optim(start, rosenbrock, gradient, method = "L-BFGS-B")$par, tolerance = 1e-3)

vectors <- matrix(runif(5e4 * 700), 5e4)
queries <- replicate(10, runif(700), simplify = FALSE)
set <- gpuMatrix(vectors, type = "float")
compare("10 queries against 50,000 x 700 floats",
        function() lapply(queries, function(query) gpuDots(set, query)[]),
        function() lapply(queries, function(query) drop(vectors %*% query)), tolerance = 1e-5)
