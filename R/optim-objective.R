# The user's functions and vectors, as gpuOptim()'s C++ takes them.

# The values as a vector of the kind, type and place of `model`.
vector_like <- function(values, model) {
  if (!is_device(model)) {
    values <- as.double(values)
    return(if (length(values) == length(model)) values else rep_len(values, length(model)))
  }
  gpuVector(values, length(model), element_type(model), gpuDevice(model))
}

optim_vectors <- function(start, box, control) {
  vectors <- lapply(c(list(parscale = control$parscale), box), vector_like, start)
  if (!is.null(control$ndeps)) {
    vectors$steps <- rep_len(control$parscale * control$ndeps, length(start))
  }
  vectors
}

# Functions that check what the user's give back. With no `gradient`, C++ takes differences.
optim_objective <- function(fn, gr, start, compiled = NULL) {
  if (is.null(gr) && is_device(start)) {
    return(c(automatic_objective(fn, compiled), fn = fn, is_automatic = TRUE))
  }
  value <- function(x) {
    force(x)
    as.double(checked_return(fn(x), 1L, "gpuOptim", "fn", "one number"))
  }
  gradient <- function(x) {
    force(x)
    vector_like(checked_return(gr(x), length(x), "gpuOptim", "gr", "one number for each of the ",
                               plain_number(length(x)), " parameters"), x)
  }
  list(value = value, gradient = if (!is.null(gr)) gradient, is_automatic = FALSE)
}

# The environment in which C++ calls the objective's functions, and their forms for probes.
optim_run <- function(objective) {
  run <- list2env(objective, parent = emptyenv())
  run$probe_value <- function(x) probed(objective$value(x), NaN)
  run$probe_gradient <- function(x) probed(objective$gradient(x), vector_like(NaN, x))
  run
}

# A probe may stray outside the function's domain, which must not cost the user the fit. Our own
# errors and R's time limits are not the function's doing.
probed <- function(result, otherwise) {
  tryCatch(suppressWarnings(result), error = function(error) {
    if (inherits(error, "clmatrix_error") || is_time_limit(error)) stop(error)
    otherwise
  })
}

plain_parameters <- function(par) {
  stats::setNames(as.double(par), names(par))
}
