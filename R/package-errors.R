signal_error <- function(kind, message, fields = list()) {
  if (kind == "unsupported") state$refusal <- message # See call_traced().
  condition <- errorCondition(message,
                              class = c(paste0("clmatrix_", kind, "_error"), "clmatrix_error"))
  condition[names(fields)] <- fields
  stop(condition)
}

# C++ calls this too. It returns to the user's code if base R can do what the device cannot.
raise_error <- function(kind, message, fields = list()) {
  on_host <- if (kind %in% retried_kinds) retry_on_host(sys.nframe() - 1L, kind)
  if (kind == "unsupported" && !is.null(on_host)) {
    signal_error("argument", paste0(sub("] .*", "] ", message), conditionMessage(on_host)))
  }
  signal_error(kind, message, fields)
}

# `kind` is one of the subclasses in ?clmatrix.
fail <- function(kind, operation, ..., fields = list()) {
  raise_error(kind, paste0("[", operation, "] ", ...), fields)
}

fail_unsupported <- function(operation, what = "this") {
  fail("unsupported", operation, what, " is not available on the device; call as.matrix() or ",
       "as.vector() first")
}

plain_number <- function(x) {
  format(x, scientific = FALSE, trim = TRUE)
}

describe <- function(x) {
  if (is_any_sparse(x)) {
    paste("a sparse", nrow(x), "x", ncol(x), "matrix")
  } else if (!is_device(x) && !is.numeric(x) && !is.logical(x)) {
    paste("an object of class", class(x)[1L])
  } else if (length(dim(x)) >= 2L) {
    paste("a", paste(dim(x), collapse = " x "), if (length(dim(x)) == 2L) "matrix" else "array")
  } else {
    paste("a vector of length", plain_number(length(x)))
  }
}

is_flag <- function(x) isTRUE(x) || isFALSE(x)

check_flag <- function(value, operation, name = deparse(substitute(value))) {
  if (!(is.logical(value) || is.numeric(value)) || length(value) != 1L || is.na(value)) {
    fail("argument", operation, "`", name, "` must be TRUE or FALSE")
  }
  as.logical(value)
}

check_count <- function(value, operation, name = deparse(substitute(value))) {
  if (!is.numeric(value) || length(value) != 1L || !is.finite(value) || value < 0) {
    fail("argument", operation, "`", name, "` must be one non-negative number")
  }
  floor(as.double(value))
}

check_choice <- function(value, choices, operation, name = deparse(substitute(value))) {
  if (identical(value, choices)) {
    return(choices[1L])
  }
  found <- if (is.character(value) && length(value) == 1L) pmatch(value, choices) else NA
  if (is.na(found)) {
    fail("argument", operation, "`", name, "` must be one of ", toString(dQuote(choices, FALSE)))
  }
  choices[found]
}

# `...` says what the user's function `name` should have returned.
checked_return <- function(result, size, operation, name, ...) {
  if (length(result) != size || !(is.numeric(result) || is.logical(result) || is_device(result))) {
    fail("argument", operation, "`", name, "` must return ", ..., ", not ", describe(result))
  }
  if (is.complex(result)) {
    fail("type", operation, "`", name, "` must return real numbers; take Re() or Mod() of these")
  }
  result
}

check_matrix <- function(x, operation) {
  if (length(dim(x)) != 2L) {
    fail("shape", operation, "`x` must be a matrix, not ", describe(x))
  }
}

# For what has forms only for vectors and matrices.
refuse_arrays <- function(operation, ...) {
  for (x in list(...)) if (length(dim(x)) > 2L) fail_unsupported(operation, describe(x))
}

check_saved_version <- function(x, newest, what) {
  version <- attr(x, ".version")
  if (is.integer(version) && isTRUE(version > newest)) {
    fail("format", "load", "this ", what, " was saved in format ", version, " by a newer ",
         "clmatrix, and this one reads up to ", newest, "; update clmatrix")
  }
}

# R gives these errors no class of their own.
is_time_limit <- function(condition) {
  limits <- paste("reached", c("elapsed", "CPU", "session elapsed", "session CPU"), "time limit")
  inherits(condition, "error") &&
    any(conditionMessage(condition) %in% gettext(limits, domain = "R"))
}
