# What gpuOptim() reports from finite differences: the Hessian, and the check of `gr`.

final_hessian <- function(objective, par, box, control, has_converged) {
  found <- .Call(C_difference_hessian, par, optim_run(objective), optim_vectors(par, box, control),
                 control)
  hessian <- matrix(replace(found$values, is.nan(found$values), NA), length(par))
  if (!is.null(names(par))) dimnames(hessian) <- list(names(par), names(par))
  doubt <- hessian_doubt(found, has_converged)
  if (!is.null(doubt)) {
    warning("[gpuOptim] the Hessian cannot be trusted for standard errors: ", doubt, call. = FALSE)
  }
  list(hessian = hessian, hessian_error = found$error)
}

hessian_doubt <- function(found, has_converged) {
  causes <- "; parameters may be redundant, or `fn` not smooth or too coarsely rounded"
  if (!isTRUE(found$error < 1)) {
    paste0("in some direction its curvature could not be measured", causes)
  } else if (found$error > 0.05) {
    paste0("variances may be off by ", round(100 * found$error), "%", causes)
  } else if (has_converged && !found$is_definite) {
    "it is not definite, as can happen at a bound"
  }
}

# `f` as a function of ordinary vectors, with an ordinary result.
from_host <- function(f, par) {
  if (!is_device(par)) {
    return(f)
  }
  function(x) as.double(f(gpuVector(x, type = element_type(par), device = gpuDevice(par))))
}

check_gradient <- function(objective, start, box, control) {
  x <- within_box(plain_parameters(start), box)
  run <- optim_run(optim_objective(from_host(objective$value, start), NULL, x))
  expected <- .Call(C_difference_gradient, x, run, optim_vectors(x, box, control), control)
  given <- from_host(objective$gradient, start)(x)
  excess <- abs(given - expected$gradient) / (expected$error + 1e-4 * abs(expected$gradient))
  wrong <- which(excess > 1)
  if (length(wrong) > 0L) {
    worst <- which.max(excess)
    fail("argument", "gpuOptim", "`gr` does not match `fn` at the start in ", length(wrong), " of ",
         length(x), " parameters: for parameter ", parameter_label(x, worst), " it gives ",
         signif(given[worst], 6L), ", and finite differences ",
         signif(expected$gradient[worst], 6L))
  }
}
