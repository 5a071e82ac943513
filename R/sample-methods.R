#' Look at the draws from a posterior
#'
#' Methods for the result of [gpuSample()]. None needs a device.
#'
#' The functions of the posterior, coda and bayesplot packages take the result as it is:
#' `posterior::summarise_draws()`, `coda::gelman.diag()` and `bayesplot::mcmc_areas()`, for example.
#' `coda::as.mcmc()` puts the chains end to end, and `coda::as.mcmc.list()` keeps them apart.
#'
#' @param x,object A result of [gpuSample()].
#' @param pars Names or positions of parameters, or names of blocks. By default all, and for
#'   `plot()` the first four.
#' @param digits The number of significant digits.
#' @param row.names,optional As for [as.data.frame()].
#' @param ... For `plot()`, passed to [matplot()] for the traces. Otherwise not used.
#' @return `as.array()` gives draws by chains by parameters. `as.matrix()` and `as.data.frame()`
#'   have a column for each parameter, with the chains end to end.
#'
#'   `summary()` gives a data frame with a row for each parameter: its `mean`, `sd`, the quantiles
#'   `q5`, `median` and `q95`, the nested `rhat`, and the effective sizes `ess_bulk` and `ess_tail`.
#'   The Monte Carlo error of a mean is about `sd / sqrt(ess_bulk)`.
#'
#'   `plot()` draws the traces of up to eight chains, from different starting points, and the
#'   density of all the draws. It and `print()` give `x`, invisibly.
#' @name gpuSample-methods
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' \donttest{
#' set.seed(1)
#' draws <- gpuSample(c(rate = 1), function(x) -dgamma(x, 3, log = TRUE), lower = 0)
#' summary(draws)
#' quantile(as.matrix(draws), c(0.025, 0.975))
#' plot(draws)
#' }
NULL

chosen_draws <- function(x, pars, operation) {
  labels <- rownames(x$summary)
  if (is.null(pars)) {
    return(seq_along(labels))
  }
  positions <- lapply(pars, function(one) {
    if (is.character(one)) {
      which(labels == one | startsWith(labels, paste0(one, "[")))
    } else if (is.numeric(one) && one %in% seq_along(labels)) {
      one
    }
  })
  if (length(pars) == 0L || any(lengths(positions) == 0L)) {
    fail("argument", operation, "`pars` must hold names or positions of parameters, unlike ",
         toString(pars[lengths(positions) == 0L]))
  }
  unlist(positions, use.names = FALSE)
}

#' @rdname gpuSample-methods
#' @export
print.gpuSample <- function(x, digits = 3L, ...) {
  most_shown <- 10L
  extents <- dim(x$draws)
  cat("gpuSample: ", extents[2L], " chains of ", extents[1L], " draws",
      if (x$thin > 1) c(" (one in ", plain_number(x$thin), ")"), " after a warm-up of ",
      plain_number(x$warmup), "\n", sep = "")
  if (extents[1L] > 0L) {
    cat(format(x$steps, digits = 2L), " steps an iteration with a ", x$metric, " metric, ",
        round(100 * mean(x$acceptance)), "% accepted, ", sum(x$divergences), " divergent\n",
        sep = "")
    if (extents[3L] > most_shown) cat("first", most_shown, "of", extents[3L], "parameters:\n")
    table <- utils::head(x$summary, most_shown)
    table$rhat <- sprintf("%.3f", table$rhat)
    table[c("ess_bulk", "ess_tail")] <- round(table[c("ess_bulk", "ess_tail")])
    print(table, digits = digits)
  }
  writeLines(strwrap(sprintf("Warning: %s.", x$problems), exdent = 2L))
  invisible(x)
}

#' @rdname gpuSample-methods
#' @export
summary.gpuSample <- function(object, pars = NULL, ...) {
  object$summary[chosen_draws(object, pars, "summary"), ]
}

#' @rdname gpuSample-methods
#' @export
plot.gpuSample <- function(x, pars = NULL, ...) {
  most_rows <- 4L
  chosen <- chosen_draws(x, pars, "plot")
  if (is.null(pars)) chosen <- utils::head(chosen, most_rows)
  if (nrow(x$draws) == 0L) fail("argument", "plot", "there are no draws")
  chains <- unique(ceiling(seq_len(8L) * ncol(x$draws) / 8))
  previous <- graphics::par(mfrow = c(min(length(chosen), most_rows), 2L), mar = c(4, 4, 1, 1))
  on.exit(graphics::par(previous))
  for (position in chosen) {
    label <- rownames(x$summary)[position]
    traces <- matrix(x$draws[, chains, position], nrow(x$draws))
    defaults <- list(type = "l", lty = 1L, col = seq_along(chains), xlab = "Draw", ylab = label)
    do.call(graphics::matplot, c(list(traces), utils::modifyList(defaults, list(...))))
    values <- x$draws[, , position]
    graphics::plot(stats::density(values, cut = 0), main = "", xlab = label)
  }
  invisible(x)
}

#' @rdname gpuSample-methods
#' @export
as.array.gpuSample <- function(x, pars = NULL, ...) {
  if (is.null(pars)) x$draws else x$draws[, , chosen_draws(x, pars, "as.array"), drop = FALSE]
}

#' @rdname gpuSample-methods
#' @export
as.matrix.gpuSample <- function(x, pars = NULL, ...) {
  draws <- as.array.gpuSample(x, pars)
  matrix(draws, ncol = dim(draws)[3L], dimnames = list(NULL, dimnames(draws)[[3L]]))
}

#' @rdname gpuSample-methods
#' @export
as.data.frame.gpuSample <- function(x, row.names = NULL, optional = FALSE, pars = NULL, ...) {
  as.data.frame(as.matrix.gpuSample(x, pars), row.names = row.names, optional = optional)
}

#' @exportS3Method posterior::as_draws
as_draws.gpuSample <- function(x, ...) posterior::as_draws_array(x$draws)

#' @exportS3Method coda::as.mcmc
as.mcmc.gpuSample <- function(x, ...) coda::mcmc(as.matrix.gpuSample(x))

#' @exportS3Method coda::as.mcmc.list
as.mcmc.list.gpuSample <- function(x, ...) {
  coda::mcmc.list(lapply(seq_len(ncol(x$draws)), function(chain) {
    draws <- matrix(x$draws[, chain, ], nrow(x$draws), dimnames = list(NULL, rownames(x$summary)))
    coda::mcmc(draws, start = x$warmup + x$thin, thin = x$thin)
  }))
}
