# The user's function, as src/sampler/target.h asks for it: recorded, or evaluated at some points.

# An environment with the `pointer`, the `reason` why chains may be taken one at a time, and the
# message of the first `error`.
sample_target <- function(model, point) {
  target <- list2env(c(model, list(
    seen_fn = seeing_through(model$fn), reason = "takes too many paths or a step fails"
  )), parent = emptyenv())
  check_start(target, point)
  record <- function(x) if (is.null(target$on_host)) recorded_point(target, x)
  target$pointer <- suppressWarnings(.Call(
    C_new_target, record, function(x) evaluated_points(target, x), device_point(target, point)
  ))
  target
}

device_point <- function(target, x) {
  names(x) <- if (is.null(target$blocks)) names(target$values)
  gpuVector(x, type = target$type, device = target$device)
}

of_vector <- function(target, f) if (is.null(target$blocks)) f else on_blocks(f, target$blocks)

# The value and the gradient, on the device.
device_slopes <- function(target, fn, x, arguments = target$arguments) {
  found <- differentiated(of_vector(target, bound_to(target, fn, arguments)), x, "gpuSample",
                          routine = function(x, frame) .Call(C_bare_gradient, x, frame))
  if (target$sign < 0) lapply(found, `-`) else found
}

# A function of an ordinary vector that gives both, end to end. The chains are right whatever the
# error of the gradient, which only lowers their rate of acceptance.
host_slopes <- function(target) {
  prepared <- function(f) if (!is.null(f)) of_vector(target, bound_to(target, f))
  objective <- optim_objective(prepared(target$fn), prepared(target$gr), target$values)
  run <- optim_run(objective)
  control <- optim_control(list(), target$values, "L-BFGS", NULL)
  vectors <- optim_vectors(target$values, target$box, control)
  function(x) {
    names(x) <- names(target$values)
    value <- checked_as_sampler(objective$value(x))
    gradient <- if (!is.finite(value)) {
      0 * x
    } else if (is.null(target$gr)) {
      .Call(C_difference_gradient, x, run, vectors, control)$gradient
    } else {
      objective$gradient(x)
    }
    target$sign * c(value, gradient)
  }
}

downloaded_slopes <- function(target, x) {
  found <- device_slopes(target, target$seen_fn, device_point(target, x))
  to_host(c(found$value, found$gradient))
}

# It may be that only some branches have no derivative.
slopes_at <- function(target, x) {
  if (!is.null(target$on_host)) {
    return(target$on_host(x))
  }
  tryCatch(downloaded_slopes(target, x),
           clmatrix_unsupported_error = function(error) host_slopes(target)(x))
}

# These errors are not the function's doing.
stop_if_fatal <- function(error) {
  kinds <- paste0("clmatrix_", c("memory", "driver", "compile"), "_error")
  if (inherits(error, kinds) || is_time_limit(error)) stop(error)
}

# Here the function's errors and warnings are the user's to see.
check_start <- function(target, point) {
  value <- tryCatch(downloaded_slopes(target, point)[[1L]], error = function(error) {
    stop_if_fatal(error)
    target$reason <- paste0("fails on the device (", conditionMessage(error), ")")
    NULL
  })
  if (is.null(value)) {
    target$on_host <- host_slopes(target)
    value <- target$on_host(point)[[1L]]
  }
  if (!is.finite(value)) {
    fail("argument", "gpuSample", "`fn` must be finite at the start, but gives ",
         target$sign * value)
  }
  again <- suppressWarnings(slopes_at(target, point)[[1L]])
  if (!isTRUE(all.equal(value, again, tolerance = if (target$type == "float") 1e-5 else 1e-10))) {
    fail("argument", "gpuSample", "`fn` gives different values at one point, so it is no density; ",
         "draw any random numbers before the call")
  }
}

recorded_point <- function(target, x) {
  if (!all(is.finite(x))) {
    return(NULL)
  }
  gpuSync() # Earlier warnings are not the function's.
  watched <- NULL
  recorded <- .Call(C_record_slice, list(device_point(target, x)), function(inputs) {
    run <- function(fn, call, given) device_slopes(target, fn, given[[1L]], given[-1L])
    watched <<- until_effect(run, target$fn, NULL, c(inputs, target$arguments))
    arrays_in(watched$value)
  })
  reason <- c(watched$effect, recorded$obstacle)[1L]
  if (!nzchar(reason)) {
    return(recorded$recording)
  }
  target$reason <- reason
  NULL
}

evaluated_points <- function(target, points) {
  points <- matrix(points, length(target$values))
  found <- matrix(NaN, nrow(points) + 1L, ncol(points))
  for (chain in which(colSums(!is.finite(points)) == 0)) {
    found[, chain] <- tryCatch(slopes_at(target, points[, chain]), error = function(error) {
      stop_if_fatal(error)
      if (is.null(target$error)) target$error <- conditionMessage(error)
      NaN
    })
  }
  # To confirm that a point has no density is no fallback.
  if (any(is.finite(found[1L, ]))) {
    why <- paste("the function runs chain by chain, since it", target$reason)
    bytes <- length(points) * element_bytes[[target$type]]
    permit_fallback("gpuSample", bytes, why)
    report_fallback("gpuSample", bytes, why)
  }
  found
}
