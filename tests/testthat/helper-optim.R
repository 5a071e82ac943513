source(system.file("benchmarks", "optimizer-problems.R", package = "clmatrix"), local = TRUE)

solved <- function(problem, ..., start = problem$start) {
  gpuOptim(start, problem$fn, problem$gr, ...)
}

banana <- extended_rosenbrock(c(-1.2, 1))

# A smooth convex function that works on either kind of vector, with its minimum at `centre`.
bowl <- function(size, as_vector = identity, spread = 2) {
  centre <- seq(-1, 1, length.out = size)
  weights <- as_vector(10^seq(0, spread, length.out = size))
  target <- as_vector(centre)
  list(
    start = as_vector(rep(2, size)),
    centre = centre,
    fn = function(x) sum(weights * cosh(x - target)),
    gr = function(x) weights * sinh(x - target)
  )
}

# The run, with every point at which `fn` was called as a column of `points`.
with_points <- function(problem, ...) {
  points <- list()
  fn <- problem$fn
  problem$fn <- function(x) {
    points[[length(points) + 1L]] <<- as.numeric(x)
    fn(x)
  }
  fit <- solved(problem, ...)
  fit$points <- do.call(cbind, points)
  fit
}

# The problem for a gpuVector `par`, computed on the host so that it compiles no kernels.
through_host <- function(problem, type = "double") {
  list(start = gpuVector(problem$start, type = type), fn = function(x) problem$fn(as.numeric(x)),
       gr = function(x) problem$gr(as.numeric(x)))
}
