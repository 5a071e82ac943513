# What a result of gpuOptim() keeps of its problem, in the attribute "model", and what is worked out
# from that. Results of earlier versions have no such attribute.

# A function that gives `f` these further arguments. Its environment holds nothing else.
argument_binder <- function(...) function(f) if (!is.null(f)) function(x) f(x, ...)

# `problem` is an environment with `fn`, `gr`, `bind`, `box`, `control` and perhaps `random`. It is
# left out of a saved fit unless `is_saved`, since `fn` can hold data of any size.
model_record <- function(problem, is_saved) {
  box <- problem$box
  list(fixed = which(box$lower == box$upper), sign = sign(problem$control$fnscale),
       order = problem$random$order, problem = .Call(C_new_holder, problem, is_saved))
}

# With the modes of any random effects, as `fn` gets them.
all_parameters <- function(fit) {
  if (is.null(fit[["random"]])) fit$par else c(fit$par, fit$random)[fit_model(fit)$order]
}

fit_model <- function(fit) {
  model <- attr(fit, "model")
  if (!is.null(model)) {
    return(model)
  }
  list(fixed = if (!is.null(fit[["hessian"]])) which(is.na(diag(fit$hessian))),
       sign = if (isTRUE(fit$value > fit$history$value[1L])) -1 else 1)
}

fit_problem <- function(fit, operation) {
  holder <- fit_model(fit)$problem
  problem <- if (!is.null(holder)) .Call(C_held_value, holder)
  if (is.null(problem)) {
    fail("argument", operation, "this result was saved without its function; go on from it with ",
         "gpuOptim(fit, fn, ...), giving its bounds and `control` again, and use that result")
  }
  problem
}

# `par` is as the user holds it, and `start` as the optimiser does.
problem_objective <- function(problem, par, start) {
  if (!is.null(problem$random)) {
    return(laplace_objective(problem, par, start))
  }
  is_automatic <- is.null(problem$gr) && is_device(start)
  prepared <- function(f) if (is.list(par) && !is.null(f)) on_blocks(f, par) else f
  fn <- if (is_automatic) seeing_through(uncompiled(problem$fn)) else problem$fn
  both <- function(.x, ...) {
    differentiated(prepared(function(x) fn(x, ...)), .x, "gpuOptim", routine = inner_gradient_in)
  }
  optim_objective(prepared(problem$bind(fn)), prepared(problem$bind(problem$gr)), start,
                  if (is_automatic && is_compiled(problem$fn)) problem$bind(gpuCompile(both)))
}

optimizer_vector <- function(blocks, problem, device) {
  if (is.null(problem$random)) blocks_as_vector(blocks, device) else blocks_on_host(blocks)
}

# The estimates, as the optimiser holds them.
fit_point <- function(fit, problem) {
  par <- fit$par
  control <- problem$control
  optim_start(if (is.list(par)) optimizer_vector(par, problem, control$device) else par, control)
}

value_rounding <- function(fit, control) {
  abs(fit$value) * if (control$type == "float") 1e-5 else 1e-10
}

# The variables that `fn` reads may have been given other data since the fit, as in a loop.
fit_objective <- function(fit, problem, point, operation) {
  objective <- problem_objective(problem, fit$par, point)
  value <- objective$value(point)
  tolerance <- value_rounding(fit, problem$control)
  # Modes that are found again differ by rounding, which an ill-conditioned Hessian magnifies.
  if (!is.null(problem$random)) tolerance <- max(100 * tolerance, 1e-4)
  if (!isTRUE(abs(value - fit$value) <= tolerance)) {
    fail("argument", operation, "`fn` now gives ", value, " where the fit had ", fit$value,
         ", so its data have changed; pass them to gpuOptim() as arguments, or fit again")
  }
  objective
}

# inverse_curvature() of the fit. A Hessian that was not asked for is computed now, once.
fit_curvature <- function(fit, operation) {
  found <- unclass(fit)[c("hessian", "hessian_error")]
  is_new <- FALSE
  if (is.null(found$hessian)) {
    problem <- fit_problem(fit, operation)
    is_new <- is.null(problem$found)
    if (is_new) {
      point <- fit_point(fit, problem)
      problem$found <- final_hessian(fit_objective(fit, problem, point, operation), point,
                                     problem$box, problem$control, TRUE)
    }
    found <- problem$found
  }
  error <- if (is.null(found$hessian_error)) 0 else found$hessian_error
  curvature <- inverse_curvature(found$hessian * fit_model(fit)$sign, error)
  if (length(curvature$unknown) > 0L && !is_new) {
    warning("[", operation, "] the Hessian gives no errors for some estimates: ",
            not_identified(curvature$unknown, names(coef(fit))), call. = FALSE)
  }
  curvature
}

check_fit <- function(fit, operation) {
  if (!inherits(fit, "gpuOptim")) {
    fail("type", operation, "`fit` must be a result of gpuOptim(), not ", describe(fit))
  }
}

# Positions, from those, from names of parameters, or from names of blocks.
chosen_parameters <- function(chosen, fit, operation, name) {
  estimates <- coef(fit)
  blocks <- if (is.list(fit$par)) block_positions(fit$par)
  positions <- lapply(chosen, function(one) {
    if (!is.character(one)) {
      if (is.numeric(one) && one %in% seq_along(estimates)) one
    } else if (one %in% names(blocks)) {
      blocks[[one]]
    } else {
      which(names(estimates) == one)
    }
  })
  if (any(lengths(positions) == 0L)) {
    fail("argument", operation, "`", name, "` must hold names or positions of parameters, unlike ",
         chosen[lengths(positions) == 0L][1L])
  }
  unlist(positions, use.names = FALSE)
}

check_level <- function(level, operation) {
  if (!is.numeric(level) || length(level) != 1L || !isTRUE(level > 0 && level < 1)) {
    fail("argument", operation, "`level` must be one number between 0 and 1")
  }
}
