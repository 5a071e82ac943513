# Random effects. The optimiser sees only the other blocks, on the host, and src/laplace gives it
# the marginal likelihood and its gradient.

check_random <- function(random, par, gr, settings) {
  if (!is.list(par)) {
    fail("argument", "gpuOptim", "`random` names blocks, so `par` must be a named list")
  }
  check_blocks(par)
  if (!is.character(random) || !all(random %in% names(par))) {
    fail("argument", "gpuOptim", "`random` must hold names of blocks of `par`: ",
         toString(names(par)))
  }
  is_random <- names(par) %in% random
  if (sum(lengths(par[is_random])) == 0L || sum(lengths(par[!is_random])) == 0L) {
    fail("argument", "gpuOptim", "`par` must have elements both in the blocks of `random` and ",
         "outside them")
  }
  if (!is.null(gr)) {
    fail("argument", "gpuOptim", "with `random` the gradient is automatic, so `gr` must be NULL")
  }
  for (name in names(settings)) {
    setting <- settings[[name]]
    named <- intersect(if (is.character(setting)) setting else names(setting), random)
    if (length(named) > 0L) {
      fail("argument", "gpuOptim", "`", name, "` cannot apply to the random effects `",
           named[1L], "`")
    }
  }
}

# What a problem keeps of its random effects: `blocks`, where the search for their modes starts;
# the `order` of all the blocks; the `type` that it computes in; and the `device`, if one was named.
random_part <- function(par, random, control) {
  all <- blocks_as_vector(par, control[["device"]], most_named = 0)
  settings <- optim_control(control[names(control) %in% c("type", "device")], all, "L-BFGS", NULL)
  optim_start(all, settings)
  list(blocks = par[names(par) %in% random], order = names(par), type = settings$type,
       device = settings$device)
}

# The blocks end to end, beside any of them or of the `others` that is on a device.
on_random_device <- function(blocks, random, others = NULL) {
  resident <- Find(is_device, c(blocks, others))
  device <- if (is.null(random$device) && !is.null(resident)) gpuDevice(resident) else random$device
  gpuVector(end_to_end(blocks), type = random$type, device = device)
}

# As optim_objective(). Its `at` gives the C++ approximation, with its modes found.
laplace_objective <- function(problem, par, start) {
  random <- problem$random
  effects <- on_random_device(random$blocks, random, par)
  approximation <- .Call(C_new_laplace, effects)
  sign <- sign(problem$control$fnscale)
  fn <- problem$bind(seeing_through(uncompiled(problem$fn)))
  cutters <- lapply(list(random$blocks, par), block_cutter)
  joint <- function(x) {
    blocks <- c(cutters[[1L]](x[[1L]]), cutters[[2L]](x[[2L]]))[random$order]
    value <- checked_return(fn(blocks), 1L, "gpuOptim", "fn", "one number")
    if (sign < 0) -value else value
  }

  point <- NULL
  found <- NULL
  has_started <- FALSE
  is_defined <- function(x) {
    x <- as.double(x)
    if (!identical(x, point)) {
      point <<- NULL
      routine <- function(effects, frame) .Call(C_laplace_value, approximation, x, frame)
      found <<- differentiated(joint, effects, "gpuOptim", !has_started, routine)
      point <<- x
    }
    if (is.character(found) && !has_started) {
      fail("argument", "gpuOptim", "the random effects cannot be integrated out at the start: ",
           found)
    }
    has_started <<- TRUE
    !is.character(found)
  }
  objective <- optim_objective(
    function(x) if (is_defined(x)) sign * found else NaN,
    function(x) if (is_defined(x)) sign * .Call(C_laplace_gradient, approximation) else x * NaN,
    start
  )
  c(objective, is_defined = is_defined, at = function(x) {
    if (!is_defined(x)) fail("argument", "gpuOptim", "at the estimates, ", found)
    approximation
  })
}

# The optimiser's result, with what a fit holds of its random effects. A run towards a singular
# Hessian can end where their modes cannot be found again, and is still worth having.
with_random_results <- function(result, objective, blocks) {
  if (!objective$is_defined(result$par)) {
    result$convergence <- 52L
    result$message <- "not converged: the random effects have no clear mode at the best point"
    return(c(result, list(random = lapply(blocks, `*`, NA_real_))))
  }
  approximation <- objective$at(result$par)
  c(result, list(random = as_blocks_like(.Call(C_laplace_modes, approximation), blocks),
                 sparsity = .Call(C_laplace_sparsity, approximation)))
}

# The C++ approximation at the estimates of a fit.
fit_approximation <- function(fit, operation) {
  problem <- fit_problem(fit, operation)
  point <- fit_point(fit, problem)
  fit_objective(fit, problem, point, operation)$at(point)
}

# The derivatives of the modes, with a row for each.
mode_slopes <- function(approximation, fit) {
  matrix(.Call(C_laplace_sensitivities, approximation), ncol = parameter_count(fit$par))
}

random_table <- function(fit, curvature) {
  approximation <- fit_approximation(fit, "summary")
  variances <- .Call(C_laplace_variances, approximation)
  slopes <- mode_slopes(approximation, fit)[, curvature$free, drop = FALSE]
  data.frame(estimate = as.double(to_host(end_to_end(fit$random))),
             error = sqrt(variances + carried_errors(slopes, curvature)^2),
             conditional_error = sqrt(variances), row.names = make.unique(block_labels(fit$random)))
}

# For gpuDelta(): the `value` of the `quantities` of all the blocks; their `jacobian` in the other
# parameters, which the modes follow; and their `variance` if those were known.
through_modes <- function(quantities, fit) {
  random <- fit_problem(fit, "gpuDelta")$random
  blocks <- c(fit$random, fit$par)
  cut <- block_cutter(blocks)
  exact <- lapply(with_jacobian(function(x) quantities(cut(x)[random$order]),
                                on_random_device(blocks, random), "gpuDelta"), to_host)
  effects <- seq_len(parameter_count(fit$random))
  in_effects <- exact$jacobian[, effects, drop = FALSE]
  found <- list(value = exact$value, jacobian = exact$jacobian[, -effects, drop = FALSE])
  if (isTRUE(all(in_effects == 0))) {
    return(found)
  }
  approximation <- fit_approximation(fit, "gpuDelta")
  found$jacobian <- found$jacobian + in_effects %*% mode_slopes(approximation, fit)
  slopes <- t(in_effects)
  found$variance <- colSums(slopes * .Call(C_laplace_covariances_times, approximation, slopes))
  found
}
