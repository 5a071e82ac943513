#' Minimise a function of many parameters
#'
#' A replacement for [optim()]'s gradient methods. It runs full BFGS with a strong Wolfe line
#' search, and keeps the inverse Hessian on the device, so that thousands of parameters cost little
#' more than the calls of `fn` and `gr`.
#'
#' It also serves as the `optim` argument of [stats4::mle()], and takes the `par`, `fn` and `gr` of
#' a TMB object as they are. For objectives in C or C++, see the header
#' `system.file("include", "clmatrix.h", package = "clmatrix")`.
#'
#' @section Where the work is done:
#' With a numeric `par`, `fn` and `gr` get numeric vectors. BFGS on up to 500 parameters, and L-BFGS
#' on any number, then run on the host and open no device, unless `control$device` names one.
#'
#' With a `gpuVector`, they get a `gpuVector`. The parameters and the gradient stay on the device,
#' and only single numbers come back. Bounds, `fixed`, `hessian` and `check_gradient` are prepared
#' or computed on the host, and transfer vectors.
#'
#' The inverse Hessian of `n` parameters takes two vectors for each of the first `n / 8` steps, and
#' `n^2` elements after that. If the device cannot hold it, it starts again from a diagonal.
#'
#' @section Control:
#' \describe{
#'   \item{`gradtol`}{The run has converged when no component of the gradient of `fn / fnscale`
#'     with respect to `par / parscale` exceeds this, leaving out those that press against a bound.
#'     If it is not given it is `1e-6`, and a gradient that is lost in the rounding of `type` or the
#'     error of finite differences also counts. `pgtol` is another name for it.}
#'   \item{`maxit`}{The most iterations: 10,000.}
#'   \item{`reltol`, `abstol`, `factr`}{As for [optim()], but off unless given.}
#'   \item{`fnscale`, `parscale`}{As for [optim()]. A negative `fnscale` maximises.}
#'   \item{`ndeps`}{The steps of finite differences, in units of `parscale`. If not given they are
#'     `1e-3`, and those of the gradient shrink when their error is what stops progress. With an
#'     exact gradient, those of the Hessian shrink to suit each parameter's curvature. Without one,
#'     they grow until the rounding of `fn` no longer hides it.}
#'   \item{`fixed`}{Parameters to keep at their starting values: names, positions or a logical
#'     vector. Equal bounds do the same.}
#'   \item{`scaling`}{With `"adaptive"`, the default, the inverse Hessian grows when steps fall
#'     short, and starts again from a better diagonal if the steps show that the parameters' scales
#'     differ widely. `"none"` gives the textbook update from `diag(parscale^2)`.}
#'   \item{`inverse_hessian`}{A symmetric, positive definite matrix for BFGS to start from.}
#'   \item{`lmm`}{The number of steps that L-BFGS remembers: 10.}
#'   \item{`check_gradient`}{If `TRUE`, `gr` is first compared with finite differences, at two
#'     steps, and a mismatch is an error that names the parameter.}
#'   \item{`trace`, `REPORT`}{If `trace` is positive, every `REPORT`-th iteration (10) is printed.}
#'   \item{`progress`}{Whether to give a message every few seconds, as is the default in an
#'     interactive session; or a function, called at each iteration with a list of `iteration`,
#'     `value`, `gradient` (its largest component) and `evaluations`.}
#'   \item{`type`, `device`}{The type (`"double"` or `"float"`) and the device of the inverse
#'     Hessian, and of a `gpuVector` `par`. Also give `"float"` if `fn` computes in float.}
#' }
#'
#' @param par The starting point: a numeric vector or a `gpuVector`. Or an earlier result, to go on
#'   from its parameters and its inverse Hessian.
#' @param fn The function to minimise, of the parameters and `...`. It must be finite at the start;
#'   elsewhere a value that is not finite makes the step shorter.
#' @param gr Its gradient. If `NULL`, `fn` is differentiated as by [gpuGrad()] when `par` is a
#'   `gpuVector`, and by central differences when it is numeric.
#' @param ... Passed to `fn` and `gr`.
#' @param method `"BFGS"`; or `"L-BFGS"`, also called `"L-BFGS-B"`, which remembers only the latest
#'   steps and so suits any number of parameters. All take bounds.
#' @param lower,upper Bounds, which are recycled; `NA` is none. A start outside them is moved
#'   inside, and `fn` and `gr` are never called outside them.
#' @param control A list: see below.
#' @param hessian Whether to compute the Hessian at the end, from differences of the gradient.
#' @return A list of class `gpuOptim`, which has [print()] and [plot()] methods:
#' \describe{
#'   \item{`par`, `value`, `gradient`}{The best point found, and `fn` and its gradient there.}
#'   \item{`counts`}{The calls of `fn` and of `gr`, apart from those for finite differences, the
#'     gradient check and the Hessian.}
#'   \item{`convergence`, `message`}{0 if a tolerance was met, and the message says which; 1 at
#'     `maxit`; 2 after an interrupt, which gives a warning and keeps the best point; 52 if no
#'     better point could be found although the gradient is not small, or the function falls
#'     without end or gives different values at one point.}
#'   \item{`iterations`, `history`}{The number of steps, and a data frame of what `progress` is
#'     told at each.}
#'   \item{`inverse_hessian`}{For BFGS, its matrix, as a `gpuMatrix` that is not computed until it
#'     is used or saved. It is right only along the latest steps, so it is **not fit for standard
#'     errors**: use `hessian = TRUE`.}
#'   \item{`hessian`}{If asked for, an ordinary matrix, with `NA` for fixed parameters.}
#' }
#' @examples
#' rosenbrock <- function(x) 100 * (x[2] - x[1]^2)^2 + (1 - x[1])^2
#' slope <- function(x) c(-400 * x[1] * (x[2] - x[1]^2) - 2 * (1 - x[1]), 200 * (x[2] - x[1]^2))
#' fit <- gpuOptim(c(a = -1.2, b = 1), rosenbrock, slope)
#' fit
#' plot(fit)
#' gpuOptim(c(-1.2, 1), rosenbrock, upper = c(0.5, Inf))$par
#'
#' # Standard errors of a normal sample's mean and log standard deviation.
#' misfit <- function(p, y) -sum(dnorm(y, p[1], exp(p[2]), log = TRUE))
#' fit <- gpuOptim(c(mean = 20, log_sd = 1), misfit, y = mtcars$mpg, hessian = TRUE)
#' sqrt(diag(solve(fit$hessian)))
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' # Data, parameters and gradient all on the device.
#' x <- gpuMatrix(rnorm(2000), 200, type = "float")
#' y <- gpuVector(rnorm(200), type = "float")
#' gpuOptim(gpuVector(length = 10, type = "float"), function(b) sum((x %*% b - y)^2) / 2)
#' @export
gpuOptim <- function(par, fn, gr = NULL, ..., method = c("BFGS", "L-BFGS", "L-BFGS-B"),
                     lower = -Inf, upper = Inf, control = list(), hessian = FALSE) {
  method <- check_choice(method, c("BFGS", "L-BFGS", "L-BFGS-B"), "gpuOptim")
  hessian <- check_flag(hessian, "gpuOptim")
  if (!is.function(fn) || !(is.null(gr) || is.function(gr))) {
    fail("argument", "gpuOptim", "`fn` must be a function, and `gr` a function or NULL")
  }
  earlier <- if (inherits(par, "gpuOptim")) par
  if (!is.null(earlier)) par <- earlier$par
  if (is.list(par) && all(lengths(par) == 1L)) par <- unlist(par)
  check_parameters(par)
  control <- optim_control(control, par, method, earlier)
  start <- optim_start(par, control)
  box <- optim_box(start, lower, upper, control)
  user_fn <- function(x) fn(x, ...)
  user_gr <- if (!is.null(gr)) function(x) gr(x, ...)
  objective_for <- function(control) optim_objective(user_fn, user_gr, start, box, control)
  if (control$check_gradient && !is.null(gr)) {
    check_gradient(objective_for(control), start, box, control)
  }

  result <- dressed_result(run_optimizer(start, objective_for(control), box, control), par)
  if (control$trace > 0) cat(result$message, "\n", sep = "")
  if (result$convergence == 2L) {
    warning("[gpuOptim] interrupted; the result holds the best point so far", call. = FALSE)
  } else if (hessian) {
    result$hessian <- final_hessian(objective_for, result$par, box, control)
  }
  structure(result, class = c("gpuOptim", "list"))
}

# So that stats4::mle() can keep a result in a slot of class "list".
setOldClass(c("gpuOptim", "list"))

dressed_result <- function(result, par) {
  if (!is_device(par)) attributes(result$par) <- attributes(par)
  if (!is.null(result$inverse_hessian) && !is.null(names(par))) {
    result$inverse_hessian <- labelled(result$inverse_hessian, list(names(par), names(par)))
  }
  result$history <- list2DF(result$history)
  result
}

optim_start <- function(par, control) {
  if (is_device(par)) {
    start <- gpuVector(par, type = control$type, device = control$device)
    is_finite <- sum(is.finite(start)) == length(start)
  } else {
    start <- stats::setNames(as.double(par), names(par))
    is_finite <- all(is.finite(start))
  }
  if (!is_finite) fail("argument", "gpuOptim", "`par` must hold no NA, NaN or infinite values")
  start
}

# The values as a vector of the kind, type and place of `model`.
vector_like <- function(values, model) {
  if (!is_device(model)) {
    values <- as.double(values)
    return(if (length(values) == length(model)) values else rep_len(values, length(model)))
  }
  gpuVector(values, length(model), element_type(model), gpuDevice(model))
}

# The functions that the solver calls, which check what the user's give back.
optim_objective <- function(fn, gr, start, box, control) {
  value <- function(x) {
    force(x)
    as.double(checked_return(fn(x), 1L, "gpuOptim", "fn", "one number"))
  }
  if (!is.null(gr)) {
    gradient <- function(x) {
      force(x)
      vector_like(checked_return(gr(x), length(x), "gpuOptim", "gr", "one number for each of the ",
                                 plain_number(length(x)), " parameters"), x)
    }
    return(list(value = value, gradient = gradient))
  }
  if (is_device(start)) {
    return(automatic_objective(fn))
  }
  difference_objective(value, length(start), box, control)
}

# C++ calls the objective's functions and `report` in the environment `run`, and sets `has_point`
# while it has a point worth keeping. An interrupt then makes a jump, which C++ stops on its way.
run_optimizer <- function(start, objective, box, control) {
  run <- list2env(c(objective, list(report = optim_reporter(control), has_point = FALSE,
                                    interrupted = FALSE)), parent = emptyenv())
  keep_best_point <- function(condition) {
    if (run$has_point && !run$interrupted) {
      run$interrupted <- TRUE
      invokeRestart(leave)
    }
  }
  vectors <- lapply(c(list(parscale = control$parscale), box), vector_like, start)
  withRestarts({
    leave <- findRestart("leave_gpuOptim")
    withCallingHandlers(.Call(C_optimize, start, run, vectors, control),
                        interrupt = keep_best_point)
  }, leave_gpuOptim = function() fail("argument", "gpuOptim", "interrupted while finishing"))
}
