# The check of `gr` against finite differences.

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
