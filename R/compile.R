#' Record a function once, and replay it without R
#'
#' `gpuCompile(fn)` gives a function with `fn`'s arguments and results. Its first call records what
#' `fn` does on the device. Later calls queue the same work straight from C++: no R code of `fn`
#' runs, single numbers such as `sum(x)` are not waited for, and work that the result does not need
#' is left out. It helps most with loops of many small steps. See `vignette("compiling")`.
#'
#' @section It gives `fn`'s answer:
#' A recording is used only while all that it depends on still holds. Otherwise another is made.
#' * **Device objects** among the arguments and the variables that `fn` reads are inputs. Their
#'   types, shapes, names and devices must stay the same.
#' * **Ordinary numbers** are first taken as fixed. Once one has changed, it is an input too.
#' * **Any other value or function** that was read must be the same.
#' * **A branch, the end of a loop, or a length** that depends on data is a *guard*: the replay
#'   waits for that value, and gives up if it differs. `ifelse()` and `pmax()` of arrays need none.
#'
#' The 16 recordings that were last used are kept. If recording does not pay, because the calls keep
#' differing, `fn` runs as written.
#'
#' It also runs as written if it has an *effect*: if it assigns outside itself, prints, warns,
#' fails, draws R's random numbers, uses an environment, or calls compiled code that may do so. So
#' does one that downloads an array, searches an index or handles the warnings of its arithmetic.
#' Nothing happens twice, since recording stops before the effect. Print the compiled function to
#' see what was recorded, or why nothing was.
#' [gpuRnorm()] is no effect, and draws what it would have drawn.
#'
#' @section What differs:
#' * The arguments are evaluated before the body.
#' * Work that the result does not need gives no warning, such as "NaNs produced".
#' * As in [gpuGrad()], ordinary R such as `c(0, x)`, `matrix(x, 2)` and `as.numeric(x)` stays on
#'   the device, so a result may be a device object where `fn` would have downloaded it.
#' * On a device without doubles, arithmetic on single numbers is in float.
#' * A recording call runs `fn` twice, to check the recording. Recordings are not saved with the
#'   function: after [readRDS()], or on a worker, they are made again.
#'
#' @param fn A function.
#' @param x A compiled function.
#' @param ... Not used.
#' @return A function of class `"gpuCompiled"`. It can be given to [gpuGrad()] and [gpuOptim()],
#'   which then compile the gradient too.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' power_iteration <- gpuCompile(function(a, v) {
#'   for (step in 1:50) {
#'     v <- a %*% v
#'     size <- sqrt(sum(v^2))
#'     v <- v / size
#'   }
#'   size
#' })
#' a <- gpuMatrix(cor(mtcars))
#' power_iteration(a, gpuVector(1, 11))
#' power_iteration(2 * a, gpuVector(1, 11))
#' power_iteration
#' @export
gpuCompile <- function(fn) {
  if (!is.function(fn)) {
    fail("argument", "gpuCompile", "`fn` must be a function, not ", describe(fn))
  }
  if (is_compiled(fn)) {
    return(fn)
  }
  if (is.primitive(fn) || isS4(fn)) fn <- as_closure(fn)
  # With the body in its own frame, running as written is exact down to sys.call() and substitute().
  body <- call("if", as.call(list(our_object("is_replayed"))),
               as.call(list(our_object("replayed_value"))), body(fn))
  compiled <- as.function(c(formals(fn), list(body)), environment(fn))
  attr(compiled, "source") <- list2env(list(fn = fn), parent = emptyenv())
  class(compiled) <- c("gpuCompiled", "function")
  compiled
}

as_closure <- function(fn) {
  closure <- function(...) fn(...)
  environment(closure) <- list2env(list(fn = fn), parent = globalenv())
  closure
}

is_compiled <- function(fn) inherits(fn, "gpuCompiled")
uncompiled <- function(fn) if (is_compiled(fn)) attr(fn, "source")$fn else fn

most_recordings <- 16L
# Recording takes as long as a few calls. So it is paid for from a budget, to which replays add.
recording_costs <- c(success = 16, failure = 128)
starting_budget <- most_recordings * recording_costs[["success"]]

own_call_functions <- c("substitute", "match.call", "sys.call", "nargs", "enquo", "enquos",
                        "enexpr", "enexprs", "ensym", "ensyms")

# The recordings of a compiled function, which are not saved with it.
cache_of <- function(compiled) {
  source <- attr(compiled, "source")
  cache <- if (!is.null(source$cache)) .Call(C_referenced_value, source$cache)
  if (is.null(cache)) {
    cache <- list2env(parent = emptyenv(), list(
      fn = source$fn, recordings = list(), budget = starting_budget, replays = 0, as_written = 0,
      arguments = code_for_arguments(source$fn), earlier = list(), varying = character()
    ))
    # Such a function may not want its arguments evaluated.
    own_call <- intersect(own_call_functions, all.names(body(source$fn)))
    if (length(own_call) > 0L) {
      cache$reason <- paste0("looks at its own call with ", own_call[1L], "()")
      cache$budget <- 0
    }
    source$cache <- .Call(C_unsaved_reference, source, cache)
  }
  cache
}

# The next two start each compiled function. Within a function that is itself being recorded or
# differentiated, it runs as written.

is_replayed <- function() {
  frame <- parent.frame()
  cache <- cache_of(sys.function(sys.parent()))
  if (.Call(C_is_being_followed) || !identical(parent.env(frame), environment(cache$fn))) {
    return(FALSE)
  }
  call <- if (cache$budget > 0 || length(cache$recordings) > 0L) call_in(frame, cache$arguments)
  outcome <- if (!is.null(call)) replayed(cache, call)
  if (identical(outcome, "unknown") && cache$budget > 0) outcome <- recorded(cache, call, frame)
  if (is.list(outcome)) state$replayed <- outcome else cache$as_written <- cache$as_written + 1
  is.list(outcome)
}

replayed_value <- function() {
  outcome <- state$replayed
  state$replayed <- NULL
  if (outcome$visible) outcome$value else invisible(outcome$value)
}

# As from withVisible(), or "unknown" if no recording holds, or "failed" if a step did.
replayed <- function(cache, call) {
  recordings <- cache$recordings
  read <- raw()
  for (i in seq_along(recordings)) {
    recording <- recordings[[i]]
    # Up to the guard at which another gave up, this one would read the same.
    if (!identical(recording$expected[seq_along(read)], read)) next
    inputs <- inputs_for(recording, call)
    if (is.null(inputs)) next
    results <- replay(recording, inputs, call$device)
    if (is.null(results)) {
      return("failed")
    }
    if (is.list(results)) {
      if (i > 1L) cache$recordings <- c(recordings[i], recordings[-i])
      cache$replays <- cache$replays + 1
      cache$budget <- min(cache$budget + 1, starting_budget)
      value <- .Call(C_with_results, recording$skeleton[[1L]], recording$are_results, results)
      return(list(value = value, visible = recording$visible))
    }
    read <- results
  }
  "unknown"
}

# Makes the call and keeps its recording. NULL if it has not been made, and must run as written.
recorded <- function(cache, call, frame) {
  recording <- new_recording(cache, call, frame)
  cache$reason <- recording$reason
  is_kept <- is.null(recording$reason)
  cache$budget <- cache$budget - recording_costs[[if (is_kept) "success" else "failure"]]
  outcome <- recording$outcome
  recording$outcome <- NULL
  if (is_kept) {
    cache$recordings <- utils::head(c(list(recording), cache$recordings), most_recordings)
  }
  outcome
}

#' @rdname gpuCompile
#' @export
print.gpuCompiled <- function(x, ...) {
  cache <- cache_of(x)
  counted <- function(count, noun) {
    paste0(format(count, big.mark = ",", scientific = FALSE), " ", noun, if (count != 1) "s")
  }
  cat("A compiled function with ", counted(length(cache$recordings), "recording"), ": ",
      counted(cache$replays, "replay"), ", ", counted(cache$as_written, "call"), " as written\n",
      sep = "")
  for (recording in cache$recordings) {
    cat("* ", counted(recording$steps, "step"), " and ", counted(recording$guards, "guard"), " on ",
        counted(recording$input_count, "input"), "\n", sep = "")
  }
  if (!is.null(cache$reason)) {
    cat("Not recorded, because it ", cache$reason, ".\n", sep = "")
  } else if (cache$budget <= 0) {
    cat("Not recorded again for now, because the calls keep differing.\n")
  }
  print(cache$fn, ...)
  invisible(x)
}
