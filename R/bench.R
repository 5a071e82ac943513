#' Time an expression on the device and on the CPU
#'
#' `gpuBench()` runs `expr` on ordinary operands and on device ones, checks that the answers agree,
#' and times both. It waits for lazy work, which [system.time()] does not. A result that
#' nothing reads, in `expr` or in a function of yours that it calls, is computed all the same.
#'
#' | Time | What it includes |
#' |---|---|
#' | `cpu` | Base R on ordinary operands, with this R's BLAS. |
#' | `resident` | The device, with the operands already there and the result left there. |
#' | `with_transfer` | The same, with the upload of the operands and the download of the result. |
#' | `first_call` | The first run with transfers, which also compiles what it needs. |
#'
#' All but `first_call` are medians. Every run has its own copies of the variables that `expr`
#' names, so yours are left unchanged, though an environment among them is shared.
#'
#' @section Operands:
#' The operands are the numeric and logical vectors and matrices that `expr` names, whether they are
#' ordinary or on a device, alone or in a list or data frame (`d$x`, `with(d, x * y)`). A numeric
#' data frame, or such a part of one as `iris[, 1:4]`, becomes a matrix. Data that a function finds
#' for itself is not moved, so pass it as an argument. Sparse matrices are operands too, which the
#' Matrix package computes with on the CPU.
#'
#' Single numbers stay ordinary. So do subscripts, the sequences of `for` loops, classed objects
#' such as factors, ordinary vectors of under 16 elements beside larger operands, and the names in
#' `host`.
#'
#' @section Agreement:
#' Both sides start from the same state of R's random numbers. If the value of `expr` is `NULL`, as
#' that of a loop is, the variables that it assigns are compared. A difference gives a warning that
#' says where it is.
#'
#' @param expr An expression, or several in braces.
#' @param setup Code that makes the operands, which is not timed. It sees the size as `n`.
#' @param sizes Values of `n` at which to run `setup` and time `expr`.
#' @param type `"double"` or `"float"`, for real operands on the device. By default, as for
#'   [gpuMatrix()]. The CPU always has doubles.
#' @param device As for [gpuMatrix()].
#' @param host Names of operands that are to stay ordinary, such as `"w"` or `"d$w"`.
#' @param tolerance The greatest difference between elements that counts as agreement, relative to
#'   the largest element of the CPU's answer. By default `1e-8`, or `1e-3` with floats.
#' @param seconds About how long to repeat each timing. There is always one run, and at most 200.
#' @param x A result of `gpuBench()`.
#' @param ... For `plot()`, graphical parameters.
#' @return A list of class `gpuBench`. `times` is a data frame with a row for each size: `n`, the
#'   four times in seconds, `speedup_resident`, `speedup_with_transfer`, and whether the answers
#'   `agree`. `break_even` has the sizes, interpolated, from which the device stays ahead when
#'   `resident` and `with_transfer`, or `NA` if it is behind at the largest. `operands` names what
#'   was moved, and `notes` has the differences and other cautions.
#' @seealso [gpuProfile()] for where the device's time goes.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' a <- matrix(rnorm(1e4), 100)
#' gpuBench(a %*% a, seconds = 0.05)
#'
#' curves <- gpuBench(sum(exp(-x^2 / 2)), setup = x <- rnorm(n), sizes = 10^(3:5), seconds = 0.05)
#' curves
#' plot(curves)
#' @export
gpuBench <- function(expr, setup = NULL, sizes = NULL, type = NULL, device = NULL, host = NULL,
                     tolerance = NULL, seconds = 0.25) {
  if (missing(expr)) fail("argument", "gpuBench", "`expr` is missing")
  expr <- substitute(expr)
  setup <- substitute(setup)
  caller <- parent.frame()
  settings <- bench_settings(type, device, host, tolerance, seconds)
  if (!is.null(sizes)) {
    if (!is.numeric(sizes) || length(sizes) == 0L || !all(is.finite(sizes) & sizes > 0)) {
      fail("argument", "gpuBench", "`sizes` must be positive numbers")
    }
    if (is.null(setup)) {
      fail("argument", "gpuBench", "`sizes` needs a `setup` that makes operands of size `n`")
    }
    sizes <- sort(unique(as.double(sizes)))
  }
  runs <- lapply(if (is.null(sizes)) NA_real_ else sizes, function(n) {
    env <- list2env(if (is.na(n)) list() else list(n = n), parent = caller)
    eval(setup, env)
    bench_once(bench_code(expr, env), env, n, settings)
  })
  gathered <- function(part) unique(unlist(lapply(runs, `[[`, part)))
  times <- do.call(base::rbind, lapply(runs, `[[`, "times"))
  differences <- gathered("difference")
  if (!is.null(differences)) warning(differences[1L], call. = FALSE)
  break_even <- c(resident = break_even(times$n, times$speedup_resident),
                  with_transfer = break_even(times$n, times$speedup_with_transfer))
  structure(list(expr = expr, device = toString(device_table()$name[gathered("devices")]),
                 operands = gathered("operands"), times = times, break_even = break_even,
                 notes = as.character(c(differences, gathered("notes")))), class = "gpuBench")
}

bench_settings <- function(type, device, host, tolerance, seconds) {
  if (!is.null(type)) type <- check_choice(type, c("double", "float"), "gpuBench")
  if (!is.null(host) && !is.character(host)) {
    fail("argument", "gpuBench", "`host` must hold names, as strings")
  }
  if (!is.null(tolerance)) check_count(tolerance, "gpuBench")
  check_count(seconds, "gpuBench")
  list(type = type, device = if (!is.null(device)) device_ids(device, "gpuBench"), host = host,
       tolerance = tolerance, seconds = seconds)
}

# `x` with `change` made to all that is not a list, at any depth of lists.
with_each_leaf <- function(x, change) {
  if (base::typeof(x) != "list") {
    return(change(x))
  }
  # Setting the attributes anew would turn a data frame's row numbers into names.
  parts <- unclass(x)
  parts[] <- lapply(parts, with_each_leaf, change)
  `oldClass<-`(parts, oldClass(x))
}

array_on_host <- function(x) if (is_sparse(x)) sparse_to_host(x) else to_host(x)

all_on_host <- function(x) with_each_leaf(x, array_on_host)

# `values`, with each array that is to be moved replaced by a function that uploads it.
upload_plan <- function(values, by_column, settings) {
  for (name in setdiff(names(Filter(is.data.frame, values)), by_column)) {
    if (all(vapply(values[[name]], is_numbers, NA))) values[[name]] <- as.matrix(values[[name]])
  }
  is_array <- function(x) is_device(x) || is_numbers(x) && !is.object(x)
  longest <- 0
  with_each_leaf(values, function(x) if (is_array(x)) longest <<- max(longest, length(x)))
  least <- if (longest >= 16L) 16L else 2L
  is_moved <- function(x) {
    is_device(x) || is_any_sparse(x) || is_array(x) && length(x) >= if (is.matrix(x)) 2L else least
  }
  lapply(values, with_each_leaf, function(x) if (is_moved(x)) planned_upload(x, settings) else x)
}

planned_upload <- function(x, settings) {
  is_resident <- is_device(x) || is_sparse(x)
  type <- if (is_any_sparse(x) || is_real(x)) settings$type
  if (is.null(type) && is_resident) type <- typeof(x)
  device <- if (is.null(settings$device) && is_resident) gpuDevice(x) else settings$device
  make <- if (is_any_sparse(x)) gpuSparse else uploaded
  x <- array_on_host(x)
  structure(function() make(x, type = type, device = device), class = "clmatrix_upload")
}

uploaded_as_planned <- function(plan) {
  with_each_leaf(plan, function(x) if (inherits(x, "clmatrix_upload")) x() else x)
}

# The value of `run()`, how long it took, and what it added to the counters.
timed_run <- function(run) {
  before <- unlist(gpuStats())
  start <- .Call(C_clock_seconds)
  value <- run()
  seconds <- .Call(C_clock_seconds) - start
  list(value = value, seconds = seconds, counts = as.list(unlist(gpuStats()) - before))
}

# Warnings were given by the first run.
median_seconds <- function(run, seconds, times = numeric()) {
  suppressWarnings(while (length(times) == 0L || length(times) < 200L && sum(times) < seconds) {
    start <- .Call(C_clock_seconds)
    run()
    times <- c(times, .Call(C_clock_seconds) - start)
  })
  stats::median(times)
}

bench_once <- function(read, env, n, settings) {
  plan <- upload_plan(read$values[setdiff(read$operands, settings$host)], read$by_column, settings)
  resident <- gpuSync(uploaded_as_planned(plan))
  arrays <- device_objects_in(resident)
  if (length(arrays) == 0L) {
    fail("argument", "gpuBench", "`expr` names no numeric vector or matrix to put on the device; ",
         "make the operands first, or in `setup`, and pass them to any function as arguments")
  }
  ordinary <- all_on_host(read$values)
  operands <- names(Filter(function(x) length(device_objects_in(x)) > 0L, resident))
  is_passed <- vapply(ordinary, is_users_function, NA)
  passed <- lapply(ordinary[is_passed], thorough_function)
  beside_device <- list2env(thorough_functions(read$code, env), parent = env)
  evaluate <- function(moved) {
    values <- if (length(moved) == 0L) {
      list2env(ordinary, parent = env)
    } else {
      list2env(replace(ordinary, c(names(moved), names(passed)), c(moved, passed)),
               parent = beside_device)
    }
    frame <- new.env(parent = values)
    value <- eval(read$code, frame)
    if (is.null(value)) mget(intersect(read$assigned, ls(frame)), frame) else value
  }
  on_cpu <- function() evaluate(list())
  on_device <- function() waited_for(evaluate(resident))
  with_transfer <- function() all_on_host(waited_for(evaluate(uploaded_as_planned(plan))))

  if (!exists(".Random.seed", globalenv())) stats::runif(1L)
  seed <- get(".Random.seed", globalenv())
  host <- timed_run(on_cpu)
  assign(".Random.seed", seed, globalenv())
  first <- withCallingHandlers(timed_run(with_transfer), error = function(error) {
    fail("unsupported", "gpuBench", "`expr` runs on the CPU but fails with ", toString(operands),
         " on the device (name in `host` any that should stay): ", conditionMessage(error))
  })
  warm <- suppressWarnings(timed_run(on_device))

  is_float <- "float" %in% c(vapply(arrays, element_type, ""), default_type(current_device()))
  tolerance <- settings$tolerance
  if (is.null(tolerance)) tolerance <- if (is_float) 1e-3 else 1e-8
  difference <- disagreement(first$value, all_on_host(host$value), tolerance)
  notes <- bench_cautions(host$counts, warm$counts, first$counts$fallbacks, arrays)
  host$value <- first$value <- warm$value <- NULL

  times <- data.frame(n, cpu = median_seconds(on_cpu, settings$seconds, host$seconds),
                      resident = median_seconds(on_device, settings$seconds, warm$seconds),
                      with_transfer = median_seconds(with_transfer, settings$seconds),
                      first_call = first$seconds)
  times$speedup_resident <- times$cpu / times$resident
  times$speedup_with_transfer <- times$cpu / times$with_transfer
  times$agree <- is.null(difference)
  list(times = times, operands = operands, devices = unlist(lapply(arrays, gpuDevice)),
       notes = notes, difference = if (!is.null(difference)) {
         paste0("The answers DISAGREE", if (!is.na(n)) paste(" at n =", plain_number(n)), ": ",
                difference, ".")
       })
}

bench_cautions <- function(on_cpu, on_device, fallbacks, arrays) {
  largest <- max(vapply(arrays, function(x) length(x) * element_bytes[[element_type(x)]], 0))
  c(
    if (on_cpu$launches + on_cpu$uploads + on_cpu$downloads > 0) {
      "The CPU's run used the device too, since `expr` makes or finds device objects of its own."
    },
    if (fallbacks > 0) {
      "Part of `expr` has no form for the device, and runs on the CPU: gpuProfile() names it."
    } else if (on_device$download_bytes >= max(largest, 1e3)) {
      "Even with resident operands `expr` downloads whole arrays, so part of it runs on the CPU."
    }
  )
}

# Where the speed-up last rises through 1, on logarithmic scales.
break_even <- function(sizes, speedups) {
  behind <- max(0L, which(speedups < 1))
  if (behind == 0L || behind == length(sizes)) {
    return(if (behind == 0L) sizes[1L] else NA_real_)
  }
  around <- behind + 0:1
  exp(stats::approx(log(speedups[around]), log(sizes[around]), 0)$y)
}
