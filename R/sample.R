#' Draw from a posterior distribution
#'
#' `gpuSample()` draws from the density `exp(-fn(par))`, so the negative log posterior that
#' [gpuOptim()] minimises serves as it is. It runs many chains of Hamiltonian Monte Carlo side by
#' side on the device, tunes them, and warns if the draws are not to be trusted. See
#' `vignette("sampling")`.
#'
#' @section The function:
#' `fn` is written for one point. It is differentiated as by [gpuGrad()], recorded once and batched
#' as by [gpuMap()], so a step of all the chains runs no R code, and `X %*% b` is one matrix
#' product.
#'
#' * A value that is not finite rejects the proposal, and so does an error after the start.
#' * Branches on the parameters, and factorisations, make each step wait for the device. Prefer
#'   `ifelse()` to `if`.
#' * A function that has effects, or takes more than 16 paths, is called for one chain at a time.
#'   One that cannot be differentiated, such as compiled code, gets ordinary numbers, and its
#'   gradient comes from the fit's `gr` or from differences. Both are counted
#'   [fallbacks][gpu-fallback], and are far slower, but the draws are as right.
#'
#' @section The warm-up:
#' All the chains inform one step size, one length of trajectory, by the ChEES criterion, and one
#' metric, from the covariances of the draws and of their gradients. The metric is dense for up to
#' 512 parameters, if there is a fit's Hessian or the warm-up has enough draws for it, and is
#' otherwise diagonal.
#'
#' @section When not to trust it:
#' There is a warning of class `clmatrix_sampling_warning`, with its remedy, if:
#' * more than one transition in 10,000 diverged, or met a density that is not finite;
#' * `fn` gave an error after the warm-up;
#' * a chain hardly moved;
#' * a rank-normalised split R-hat is above 1.01;
#' * a bulk or tail effective size is below 400, or below 4 for each chain.
#'
#' The chains start in groups, from at least 8 points around `par` if there are that many. R-hat is
#' *nested*: it compares the groups, since short chains differ too much by chance. So it is lower
#' than the R-hat of other packages, which take each chain alone. No diagnostic can show a mode that
#' no chain has found.
#'
#' @param par The starting point, as for [gpuOptim()]: a numeric vector, a `gpuVector` or a named
#'   list of arrays, whose type and device the chains take. Or a result of `gpuOptim()`, whose mode
#'   and Hessian start the warm-up, and whose bounds and fixed parameters hold. Its random effects
#'   are sampled too.
#' @param fn The negative logarithm of the density, up to a constant, as a function of the
#'   parameters and `...`. It must be finite at the start. For a fit it defaults to the fit's
#'   function, with its sign changed if it was maximised.
#' @param ... Passed to `fn`, along with any other arguments of a fit that `fn` takes.
#' @param chains The number of chains, at least 2. By default up to 1,024 on a GPU and 32 on a CPU,
#'   and fewer for a function that is costly, branches or has very many parameters.
#' @param warmup The iterations that tune the chains, and are not kept.
#' @param draws The number that each chain keeps. By default 16,000 over the number of chains, but
#'   between 100 and 1,000.
#' @param thin Each chain keeps one draw in this many iterations. Only those take memory.
#' @param lower,upper Bounds, as for [gpuOptim()]. The density is restricted to them, by a change of
#'   variables whose Jacobian is taken care of. Equal bounds fix a parameter.
#' @param acceptance The rate of acceptance to aim at. A higher one gives shorter steps.
#' @param progress Whether to give a message every few seconds; or a function, called every 10
#'   iterations with a list of `iteration`, `iterations` (in all), `step_size` and `divergences`.
#' @return A list of class `gpuSample`, made of ordinary values, with [methods][gpuSample-methods]
#'   for printing, plotting and other packages. An interrupt gives a warning and the draws so far.
#'   [set.seed()] reproduces a run on the same device.
#' \describe{
#'   \item{`draws`}{An array of draws by chains by parameters, which `as.array()` gives too.}
#'   \item{`summary`}{What [summary()][gpuSample-methods] gives.}
#'   \item{`problems`}{The texts of the warnings, if any.}
#'   \item{`acceptance`, `divergences`}{For each chain, after the warm-up: the mean chance of
#'     accepting a proposal, and the number of divergent transitions.}
#'   \item{`step_size`, `steps`, `metric`}{The leapfrog step, the mean number of them in an
#'     iteration, and `"dense"` or `"diagonal"`.}
#'   \item{`warmup`, `thin`, `iterations`}{As given, and the iterations run after the warm-up.}
#' }
#' @references Hoffman, Radul and Sountsov (2021), An adaptive MCMC scheme for setting trajectory
#'   lengths in Hamiltonian Monte Carlo.
#'
#'   Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), Rank-normalization, folding, and
#'   localization: an improved R-hat for assessing convergence of MCMC.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' \donttest{
#' design <- cbind(1, cars$speed)
#' misfit <- function(p) {
#'   -sum(dnorm(cars$dist, design %*% p$beta, p$sigma, log = TRUE)) + log(p$sigma)
#' }
#' set.seed(1)
#' posterior <- gpuSample(list(beta = c(0, 0), sigma = 10), misfit, lower = list(sigma = 0))
#' posterior
#' mean(as.array(posterior)[, , "beta[2]"] > 3)
#' }
#' @export
gpuSample <- function(par, fn, ..., chains = NULL, warmup = 300, draws = NULL, thin = 1,
                      lower = -Inf, upper = Inf, acceptance = 0.8, progress = interactive()) {
  if (.Call(C_is_being_followed)) {
    note_effect("draws from a posterior")
    fail("argument", "gpuSample", "it cannot run within a function that is being differentiated")
  }
  settings <- sample_settings(chains, warmup, draws, thin, acceptance)
  if (!is.function(progress)) progress <- check_flag(progress, "gpuSample")
  model <- sample_model(par, if (!missing(fn)) fn, list(...), if (!missing(lower)) lower,
                        if (!missing(upper)) upper)
  previous <- state$device
  on.exit(state$device <- previous)
  state$device <- model$device

  start <- sample_start(model)
  target <- sample_target(model, start$point)
  on.exit(.Call(C_release_target, target$pointer), add = TRUE)
  settings <- with_suited_sizes(settings, target, model)
  run <- run_sampler(target, scattered_start(start, model, settings), settings, progress)
  sample_result(run, model, settings, target)
}

sample_settings <- function(chains, warmup, draws, thin, acceptance) {
  whole <- function(value, name, least) {
    is_valid <- is.numeric(value) && length(value) == 1L &&
      isTRUE(value >= least && value <= .Machine$integer.max && value == floor(value))
    if (!is_valid) {
      fail("argument", "gpuSample", "`", name, "` must be one whole number, at least ", least)
    }
    as.double(value)
  }
  if (!is.numeric(acceptance) || length(acceptance) != 1L ||
        !isTRUE(acceptance > 0 && acceptance < 1)) {
    fail("argument", "gpuSample", "`acceptance` must be one number between 0 and 1")
  }
  list(chains = if (!is.null(chains)) whole(chains, "chains", 2),
       draws = if (!is.null(draws)) whole(draws, "draws", 1),
       warmup = whole(warmup, "warmup", 0), thin = whole(thin, "thin", 1), acceptance = acceptance)
}

with_suited_sizes <- function(settings, target, model, most_values = 2^25) {
  draws_for <- function(chains) {
    if (is.null(settings$draws)) min(max(ceiling(16000 / chains), 100), 1000) else settings$draws
  }
  chains <- settings$chains
  if (is.null(chains)) {
    chains <- .Call(C_suited_chains, target$pointer, model$device)
    while (chains > 4 && chains * draws_for(chains) * length(model$labels) > most_values) {
      chains <- chains / 2
    }
  }
  superchains <- Find(function(count) chains %% count == 0, seq(min(8, chains), chains))
  utils::modifyList(settings, list(chains = chains, draws = draws_for(chains),
                                   superchains = superchains))
}

# Wild proposals make the device warn of NaNs, which only reject them.
run_sampler <- function(target, start, settings, progress, stride = 10) {
  key <- random_key()
  stream <- list(key = key[1L] * 2^16 + key[2L], counter = key[3L] * 2^26 + key[4L])
  labels <- list(iteration = NULL, chain = NULL, variable = target$labels)
  sampler <- suppressWarnings(
    .Call(C_new_sampler, target$pointer, start, c(settings, stream), labels)
  )
  advance_to <- function(iteration) suppressWarnings(.Call(C_advance_sampler, sampler, iteration))
  total <- settings$warmup + settings$draws * settings$thin
  report <- sample_reporter(progress, settings$warmup, total)
  done <- 0
  tryCatch(interrupt = function(condition) NULL, while (done < total) {
    if (done == settings$warmup) target$error <- NULL
    status <- advance_to(min(done + stride, if (done < settings$warmup) settings$warmup else total))
    done <- status$iterations
    report(status)
  })
  c(advance_to(0), suppressWarnings(.Call(C_finish_sampler, sampler)))
}

sample_reporter <- function(progress, warmup, total, seconds_between_messages = 3) {
  last_message <- proc.time()[["elapsed"]]
  function(status) {
    divergences <- sum(status$divergences)
    if (is.function(progress)) {
      progress(list(iteration = status$iterations, iterations = total,
                    step_size = status$step_size, divergences = divergences))
    } else if (progress && proc.time()[["elapsed"]] - last_message >= seconds_between_messages) {
      last_message <<- proc.time()[["elapsed"]]
      remark <- if (status$iterations <= warmup) "warm-up" else paste(divergences, "divergent")
      message(sprintf("iteration %.0f of %.0f  %s", status$iterations, total, remark))
    }
  }
}

sample_result <- function(run, model, settings, target) {
  draws <- run$store
  if (run$count < settings$draws) draws <- draws[seq_len(run$count), , , drop = FALSE]
  iterations <- max(run$iterations - settings$warmup, 0)
  result <- list(
    draws = draws, summary = draws_summary(draws, settings$superchains, model$type, model$device),
    acceptance = run$acceptance / iterations, divergences = run$divergences,
    step_size = run$step_size, steps = run$steps / iterations,
    metric = if (run$is_dense) "dense" else "diagonal",
    warmup = settings$warmup, thin = settings$thin, iterations = iterations
  )
  result$problems <- c(
    if (run$count < settings$draws) {
      paste("interrupted; the result holds the", plain_number(run$count), "draws of each chain")
    },
    if (run$count > 0) sampling_problems(result, model$box$lower < model$box$upper, target$error),
    character()
  )
  for (problem in result$problems) {
    warning(warningCondition(paste("[gpuSample]", problem), class = "clmatrix_sampling_warning"))
  }
  structure(result, class = "gpuSample")
}
