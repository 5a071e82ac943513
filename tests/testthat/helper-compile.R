# The first call records, the next two apply the primitives again, and the fourth runs a schedule.
calls_to_settle <- 4L

# Calls `fn`, compiled and as written, with each list of arguments in turn. Gives the cache.
expect_compiled_as_written <- function(fn, ..., times = calls_to_settle, tolerance = 1e-12) {
  fast <- gpuCompile(fn)
  for (arguments in rep(list(...), times)) {
    want <- do.call(fn, arguments)
    got <- do.call(fast, arguments)
    expect_identical(rapply(list(got), is_device), rapply(list(want), is_device))
    expect_null(value_difference(downloaded(got), downloaded(want), tolerance, 1e-3, FALSE))
  }
  invisible(cache_of(fast))
}

settled <- function(fn, ...) {
  fast <- gpuCompile(fn)
  for (call in seq_len(calls_to_settle)) fast(...)
  fast
}

is_scheduled <- function(cache) .Call(C_has_schedule, cache$recordings[[1L]]$player)

# Functions that ask about the class of a sum. At 0 they give 0 whatever the answer is.
class_questions <- function() {
  scaled <- function(s) UseMethod("scaled")
  list2env(envir = environment(), list(
    scaled.double = function(s) 2 * s, scaled.integer = function(s) 3 * s, scaled.default = identity
  ))
  questions <- alist(is.object(s), isS4(s), is.null(attributes(s)), is.null(oldClass(s)),
                     inherits(sum(x > 0), "integer"), is(sum(x > 0), "integer"))
  code <- c(lapply(questions, function(question) bquote(if (.(question)) s else 2 * s)),
            quote(scaled(s)), quote(scaled(sum(x > 0))))
  env <- environment()
  lapply(code, function(code) {
    eval(bquote(function(x) {
      s <- sum(x)
      .(code)
    }), env)
  })
}
