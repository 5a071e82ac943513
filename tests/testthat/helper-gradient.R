# Central differences of fourth order.
difference_quotients <- function(f, x, step = 1e-4) {
  vapply(seq_along(x), function(i) {
    at <- function(steps) f(replace(x, i, x[i] + steps * step))
    (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)
  }, 0)
}

# Unequal weights, so that a derivative sent to the wrong element shows.
weighted_total <- function(x) sum(x * cos(seq_len(length(x))), na.rm = TRUE)

# The value and the gradient of an expression in `x`, against base R and its differences. The
# expression may use the makers of helper-oracle.R.
expect_gradient <- function(code, at, env, tolerance = 1e-7, type = "double") {
  as_function <- function(makers) {
    function(x) weighted_total(eval(code, c(list(x = x), makers), env))
  }
  on_host <- as_function(host_makers)
  start <- uploaded(at, type = type)
  got <- tryCatch(gpuGrad(as_function(device_makers))(start), error = identity)
  problem <- if (inherits(got, "error")) {
    conditionMessage(got)
  } else {
    want <- c(on_host(at), difference_quotients(on_host, at))
    value_difference(c(got$value, as.vector(got$gradient)), want, tolerance, 1, FALSE)
  }
  expect(is.null(problem), paste0(deparse1(code), "\n", problem))
}

expect_gradients <- function(at, ..., tolerance = 1e-7, type = "double") {
  env <- parent.frame()
  for (code in eval(substitute(alist(...)))) expect_gradient(code, at, env, tolerance, type)
}

# The Hessian of an expression in `x`, against differences of its gradient along one direction.
expect_hessian <- function(code, at, env, tolerance = 1e-6) {
  # Squared, so that a linear step has a second derivative to get wrong.
  fn <- function(x) {
    value <- eval(code, c(list(x = x), device_makers), env)
    weighted_total(value) + weighted_total(value)^2 / 8
  }
  along <- sin(seq_along(at))
  slopes <- function(step) c(gradient_at(at + step * along, fn))
  problem <- tryCatch({
    got <- gpuHessian(fn)(at)
    want <- c(slopes(0), (slopes(1e-5) - slopes(-1e-5)) / 2e-5)
    value_difference(c(got$gradient, got$hessian %*% along, use.names = FALSE), unname(want),
                     tolerance, 1, FALSE)
  }, error = conditionMessage)
  expect(is.null(problem), paste0(deparse1(code), "\n", problem))
}

expect_hessians <- function(at, ..., tolerance = 1e-6) {
  env <- parent.frame()
  for (code in eval(substitute(alist(...)))) expect_hessian(code, at, env, tolerance)
}

gradient_at <- function(at, fn) gpuGrad(fn)(at)$gradient
