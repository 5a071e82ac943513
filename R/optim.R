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
#' @section Fitting a model:
#' `par` may be a named list of vectors, matrices and arrays, the *blocks*. `fn` then gets such a
#' list, on the device, and is differentiated as by [gpuGrad()]. A `gr` gives a list too, or all the
#' blocks end to end. Bounds, `control$fixed` and `control$parscale` may go by block, as in
#' `lower = list(sigma = 0)`. A list of single numbers becomes a numeric vector, as in [optim()],
#' unless `fn` fails on that, as `par$mean` does.
#'
#' If `fn` is a negative log-likelihood, the result has [methods][gpuOptim-inference] for `coef()`,
#' `vcov()`, `confint()`, `logLik()` and `summary()`, and can be given to
#' [profile][profile.gpuOptim] and [gpuDelta()]. For these it keeps `fn` and its data in memory. A
#' fit of blocks is saved with them, and any other without.
#'
#' @section Random effects:
#' The blocks that `random` names are integrated out by Laplace's approximation, as in TMB and ADMB.
#' `fn` is then the joint negative log-likelihood: that of the data given the effects, plus that of
#' the effects. It must be smooth in them, with one mode. The approximation is exact if it is
#' quadratic in them, and its gradient is always exact. Naming the coefficients of a linear mixed
#' model too gives REML. The result is of the other blocks, and its `random` holds the modes.
#' `summary()` gives their errors. The Hessian comes from differences of the gradient.
#'
#' `fn` is run once for each way through its branches, and its work is then replayed without R. So
#' it should depend on nothing but its arguments and data that stay the same.
#'
#' Which effects interact is found from the steps of `fn` and the zeros in its data. Independent
#' groups are factorised together on the device, as is a dense Hessian. Other sparse ones, as from
#' crossed factors or a time series, are factorised on the host. A step that mixes all the effects,
#' such as `cumsum()`, makes the Hessian dense: for a random walk, make the states the effects and
#' take their `diff()`.
#'
#' @section Where the work is done:
#' With a numeric `par`, `fn` and `gr` get numeric vectors. BFGS on up to 500 parameters, and L-BFGS
#' on any number, then run on the host and open no device, unless `control$device` names one.
#'
#' With a `gpuVector`, they get a `gpuVector`. The parameters and the gradient stay on the device,
#' and an iteration brings back only single numbers. Bounds, `fixed`, `hessian`, `check_gradient`
#' and the closing survey of a small problem are worked out on the host, and transfer vectors.
#'
#' The inverse Hessian of `n` parameters takes two vectors for each of the first `n / 8` steps, and
#' `n^2` elements after that. If the device cannot hold it, it starts again from a diagonal.
#'
#' @section Convergence:
#' By default the run ends when no decrease is left that `type` could show, which does not depend on
#' the units of `fn` or of any parameter. That is tested: whenever BFGS seems to be done, or stalls,
#' the curvature is measured afresh, and the run goes on if a Newton step, or a step off a saddle or
#' a plateau, finds a lower point. At a kink the test fails, and the code is 52 even at a minimum.
#' The gradient on a bound is checked against that just inside it.
#'
#' Up to 64 parameters, and up to 500 after a long run, this survey covers every direction, for a
#' gradient or a few for each parameter. Beyond that it takes a few dozen gradients, by conjugate
#' gradients, and can miss a narrow way down. Its probes may call `gr` without `fn`. They keep to
#' the bounds but may go far along a direction that seems flat, so their warnings are dropped and
#' their errors count as values that are not finite.
#'
#' @section Control:
#' \describe{
#'   \item{`gradtol`}{If given, the run has converged when, and only when, no component of the
#'     gradient of `fn / fnscale` with respect to `par / parscale` exceeds this, leaving out those
#'     that press against a bound. `pgtol` is another name for it.}
#'   \item{`maxit`}{The most iterations: 10,000.}
#'   \item{`reltol`, `abstol`, `factr`}{As for [optim()], but off unless given.}
#'   \item{`fnscale`, `parscale`}{As for [optim()]. A negative `fnscale` maximises. Scales are
#'     found during the run, so `parscale` is seldom needed.}
#'   \item{`ndeps`}{Steps for the finite differences of the gradient and the Hessian, in units of
#'     `parscale`. If not given, they follow the curvature and the measured noise of `fn`.}
#'   \item{`fixed`}{Parameters to keep at their starting values: names, positions or a logical
#'     vector, which may be named; or names of blocks, or a list of such choices within blocks.
#'     Equal bounds do the same.}
#'   \item{`scaling`}{With `"adaptive"`, the default, the inverse Hessian starts from the sizes in
#'     `par` if they are far from `parscale`, grows when steps fall short, and starts again from a
#'     better diagonal if the steps show that the parameters' scales differ widely. `"none"` gives
#'     the textbook update from `diag(parscale^2)`.}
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
#' @param par The starting point: a numeric vector, a `gpuVector` or a named list of arrays. Or an
#'   earlier result, to go on from its parameters and its inverse Hessian. Its bounds and `control`
#'   are not kept, so that parameters that were fixed can be freed.
#' @param fn The function to minimise, of the parameters and `...`. It must be finite at the start;
#'   elsewhere a value that is not finite makes the step shorter.
#' @param gr Its gradient. If `NULL`, `fn` is differentiated as by [gpuGrad()] when `par` is a
#'   `gpuVector` or a list, and by central differences when it is numeric.
#' @param ... Passed to `fn` and `gr`.
#' @param method `"BFGS"`; or `"L-BFGS"`, also called `"L-BFGS-B"`, which remembers only the latest
#'   steps and so suits any number of parameters. All take bounds.
#' @param lower,upper Bounds; `NA` is none. If they have names of parameters or of blocks, they
#'   bound just those, and a mistyped name is an error. Otherwise they are recycled. A start outside
#'   them is moved inside, and `fn` and `gr` are never called outside them.
#' @param control A list: see below.
#' @param hessian Whether to compute the Hessian at the end. With an automatic gradient it is exact,
#'   wherever [gpuHessian()] has one. Otherwise it comes from differences along directions in which
#'   it is well scaled. A warning says if it cannot be trusted for standard errors, and names the
#'   parameters that are not identified.
#' @param random Names of the blocks of `par` that are random effects. They take no bounds.
#' @return A list of class `gpuOptim`, which has [print()] and [plot()] methods:
#' \describe{
#'   \item{`par`, `value`, `gradient`}{The best point found, and `fn` and its gradient there, in
#'     the form of the starting point.}
#'   \item{`random`}{With random effects, a list of their modes. Then `par` and `gradient` are of
#'     the other blocks, and `value` is the marginal negative log-likelihood.}
#'   \item{`sparsity`}{Of the Hessian in the random effects: its `form`, which is `"groups"`,
#'     `"sparse"` or `"dense"`; its number of `nonzeros`; and the `sweeps` that compute it, each of
#'     which costs a few gradients.}
#'   \item{`counts`}{The calls of `fn` and of `gr`, apart from those for finite differences, the
#'     gradient check and the Hessian.}
#'   \item{`convergence`, `message`}{0 at a minimum or if a tolerance was met, and the message says
#'     which; 1 at `maxit`; 2 after an interrupt, which gives a warning and keeps the best point; 52
#'     if the best point cannot be shown to be a minimum, or the function falls without end or gives
#'     different values at one point.}
#'   \item{`iterations`, `history`}{The number of steps, and a data frame of what `progress` is
#'     told at each.}
#'   \item{`inverse_hessian`}{For BFGS, its matrix. `$`, `[[` and [with()] give it as a `gpuMatrix`
#'     that is not computed until it is used; the result itself holds and saves it as compactly as
#'     BFGS did. It is right only along the latest steps, so it is **not fit for standard errors**:
#'     use `hessian = TRUE`.}
#'   \item{`hessian`, `hessian_error`}{If asked for, an ordinary matrix, with `NA` for fixed
#'     parameters; and an estimate of the largest relative error that it gives a variance. Above
#'     0.05 there is a warning.}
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
#'
#' # A regression, with its parameters in blocks.
#' design <- cbind(1, cars$speed)
#' misfit <- function(p) -sum(dnorm(cars$dist, design %*% p$beta, p$sigma, log = TRUE))
#' summary(gpuOptim(list(beta = c(0, 0), sigma = 10), misfit, lower = list(sigma = 0)))
#'
#' # A random effect for each spray.
#' misfit <- function(p, count, spray) {
#'   -sum(dpois(count, exp(p$u[spray]), log = TRUE)) -
#'     sum(dnorm(p$u, p$mean, exp(p$log_sd), log = TRUE))
#' }
#' start <- list(mean = 0, log_sd = 0, u = numeric(6))
#' gpuOptim(start, misfit, count = InsectSprays$count, spray = as.integer(InsectSprays$spray),
#'          random = "u")$random
#' @export
gpuOptim <- function(par, fn, gr = NULL, ..., method = c("BFGS", "L-BFGS", "L-BFGS-B"),
                     lower = -Inf, upper = Inf, control = list(), hessian = FALSE, random = NULL) {
  method <- check_choice(method, c("BFGS", "L-BFGS", "L-BFGS-B"), "gpuOptim")
  hessian <- check_flag(hessian, "gpuOptim")
  if (!is.function(fn) || !(is.null(gr) || is.function(gr))) {
    fail("argument", "gpuOptim", "`fn` must be a function, and `gr` a function or NULL")
  }
  earlier <- if (inherits(par, "gpuOptim")) par
  if (!is.null(earlier)) {
    if (missing(random)) random <- names(earlier[["random"]])
    par <- all_parameters(earlier)
    # Its inverse Hessian is of other parameters.
    if (!setequal(random, names(earlier[["random"]]))) earlier$inverse_hessian <- NULL
  }
  problem <- list2env(list(fn = fn, gr = gr, bind = argument_binder(...)), parent = emptyenv())
  if (length(random) > 0L) {
    check_control_list(control)
    check_random(random, par, gr,
                 list(lower = lower, upper = upper, `control$fixed` = control[["fixed"]]))
    problem$random <- random_part(par, random, control)
    control$type <- problem$random$type
    par <- par[!names(par) %in% random]
  } else if (is.list(par) && is.null(earlier) && is_list_for_vector(par, problem$bind(fn))) {
    if (!is.null(names(par))) control <- control_by_block(control, par)
    par <- as_named_numbers(par)
  }
  vector <- par
  if (is.list(par)) {
    check_blocks(par)
    control <- control_by_block(control, par)
    lower <- bound_by_block(lower, par, "lower")
    upper <- bound_by_block(upper, par, "upper")
    vector <- optimizer_vector(par, problem, control$device)
  }
  check_parameters(vector)
  control <- optim_control(control, vector, method, earlier)
  start <- optim_start(vector, control)
  problem$box <- optim_box(start, lower, upper, control)
  problem$control <- replace(control, c("inverse_hessian", "progress"), list(NULL, FALSE))
  fit_of_problem(problem, par, vector, start, control, hessian)
}

# `vector` is `par` end to end, and `start` is that as the optimiser takes it.
fit_of_problem <- function(problem, par, vector, start, control, hessian) {
  box <- problem$box
  objective <- problem_objective(problem, par, start)
  if (control$check_gradient && !is.null(problem$gr)) check_gradient(objective, start, box, control)

  result <- dressed_result(run_optimizer(start, objective, box, control), vector)
  if (control$trace > 0) cat(result$message, "\n", sep = "")
  if (!is.null(problem$random)) {
    result <- with_random_results(result, objective, problem$random$blocks)
    problem$random$blocks <- result$random
  }
  if (result$convergence == 2L) {
    warning("[gpuOptim] interrupted; the result holds the best point so far", call. = FALSE)
  } else if (hessian) {
    end <- optim_start(result$par, control)
    result <- c(result, final_hessian(objective, end, box, control, result$convergence == 0L))
  }
  if (is.list(par)) {
    result[c("par", "gradient")] <- lapply(result[c("par", "gradient")], as_blocks_like, par)
  }
  structure(result, class = c("gpuOptim", "list"), model = model_record(problem, is.list(par)))
}

# So that stats4::mle() can keep a result in a slot of class "list".
setOldClass(c("gpuOptim", "list"))

dressed_result <- function(result, par) {
  if (!is_device(par)) attributes(result$par) <- attributes(par)
  result["inverse_hessian"] <- list(named_inverse_hessian(result$inverse_hessian, names(par)))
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

# C++ sets `has_point` while it has a point worth keeping. An interrupt then makes a jump, which C++
# stops on its way.
run_optimizer <- function(start, objective, box, control) {
  run <- optim_run(c(objective, list(report = optim_reporter(control), has_point = FALSE,
                                     interrupted = FALSE)))
  keep_best_point <- function(condition) {
    if (run$has_point && !run$interrupted) {
      run$interrupted <- TRUE
      invokeRestart(leave)
    }
  }
  vectors <- optim_vectors(start, box, control)
  withRestarts({
    leave <- findRestart("leave_gpuOptim")
    withCallingHandlers(.Call(C_optimize, start, run, vectors, control),
                        interrupt = keep_best_point)
  }, leave_gpuOptim = function() fail("argument", "gpuOptim", "interrupted while finishing"))
}
