#' Show a run of the optimizer
#'
#' `print()` gives the outcome and the first parameters. `plot()` draws the value and the largest
#' component of the gradient at each iteration.
#'
#' @param x A result of [gpuOptim()].
#' @param digits The number of significant digits.
#' @param ... Passed to [print()] for the parameters, or to [plot()].
#' @return `x`, invisibly.
#' @examples
#' fit <- gpuOptim(c(1, 2), function(x) sum(cosh(x - 3)))
#' print(fit, digits = 3)
#' plot(fit)
#' @export
print.gpuOptim <- function(x, digits = getOption("digits"), ...) {
  most_shown <- 10L
  size <- parameter_count(x$par)
  cat("gpuOptim ", x$message, "\n",
      "value ", format(x$value, digits = digits), ", largest gradient ",
      format(x$history$gradient[nrow(x$history)], digits = 2L), "\n",
      x$iterations, " iterations, ", x$counts[[1L]], " values, ", x$counts[[2L]], " gradients\n",
      if (size > most_shown) c("first ", most_shown, " of ", plain_number(size), " "),
      "parameters:\n", sep = "")
  print(utils::head(coef(x), most_shown), digits = digits, ...)
  invisible(x)
}

#' @rdname print.gpuOptim
#' @export
plot.gpuOptim <- function(x, ...) {
  previous <- graphics::par(mfrow = c(1L, 2L))
  on.exit(graphics::par(previous))
  panel <- function(values, label, ...) {
    defaults <- list(type = if (length(values) > 1L) "l" else "p", xlab = "Iteration", ylab = label,
                     log = if (all(values >= 0) && any(values > 0)) "y" else "")
    arguments <- utils::modifyList(defaults, list(...))
    if (grepl("y", arguments$log, fixed = TRUE)) values[values == 0] <- NA
    do.call(graphics::plot, c(list(x$history$iteration, values), arguments))
  }
  panel(x$history$value, "Value", ...)
  panel(x$history$gradient, "Largest gradient component", ...)
  invisible(x)
}

# The function that the solver calls at each iteration, or NULL if nobody is listening.
optim_reporter <- function(control, seconds_between_messages = 3) {
  progress <- control$progress
  if (control$trace == 0 && isFALSE(progress)) {
    return(NULL)
  }
  last_message <- proc.time()[["elapsed"]]
  function(iteration, value, gradient, evaluations) {
    line <- function() {
      sprintf("iteration %5.0f  value %.10g  gradient %.2g", iteration, value, gradient)
    }
    if (control$trace > 0 && iteration %% floor(control$REPORT) == 0) cat(line(), "\n", sep = "")
    if (is.function(progress)) {
      progress(list(iteration = iteration, value = value, gradient = gradient,
                    evaluations = evaluations))
    } else if (progress && proc.time()[["elapsed"]] - last_message >= seconds_between_messages) {
      last_message <<- proc.time()[["elapsed"]]
      message(line())
    }
  }
}
