# What a recording of gpuCompile() takes as inputs, and what must stay the same for it to hold.

# Code that gives, in a frame of `fn`, each argument in a list of its own, or NULL if it is missing.
code_for_arguments <- function(fn) {
  names <- as.character(names(formals(fn)))
  lapply(stats::setNames(nm = names), function(name) {
    if (name == "...") {
      return(as.call(list(list, quote(...))))
    }
    given <- stats::setNames(list(list, as.name(name)), c("", name))
    call("if", as.call(list(missing, as.name(name))), NULL, as.call(given))
  })
}

# The `arguments` of the call in `frame`, and the `settings` that it is made under. NULL if an
# argument fails, which it then does again if the function asks for it.
call_in <- function(frame, code) {
  arguments <- list()
  name <- NULL
  has_failed <- tryCatch({
    for (name in names(code)) arguments <- c(arguments, eval(code[[name]], frame))
    FALSE
  }, error = function(error) {
    if (name == "...") stop(error)
    delayedAssign(name, stop(error), assign.env = frame)
    TRUE
  })
  if (has_failed) {
    return(NULL)
  }
  # cbind(...) and the like make labels of the caller's code.
  dots <- if (!is.null(code[["..."]])) as.list(substitute(list(...), frame))
  device <- device_id(NULL, "gpuCompile")
  list(arguments = arguments, device = device,
       settings = list(device, getOption("clmatrix.type"), names(arguments), length(arguments),
                       dots[vapply(dots, is.language, NA)],
                       getOption("scipen"), getOption("OutDec"))) # paste() follows these.
}

# `x` with `change()` applied to all that is no list, at any depth of lists and attributes.
with_leaves <- function(x, change) .Call(C_with_leaves, x, function(leaf) change(leaf[[1L]]))

is_same <- function(x, y) .Call(C_is_same, x, y)

# What a new recording assumes of an argument or a variable, which `key` names.
new_assumption <- function(cache, key, value) {
  if (!key %in% cache$varying) {
    numbers <- .Call(C_parted, value, TRUE)$inputs
    numbers <- numbers[!vapply(numbers, is.object, NA)]
    if (!is.null(cache$earlier[[key]]) && !is_same(cache$earlier[[key]], numbers)) {
      cache$varying <- c(cache$varying, key)
      numbers <- NULL
    }
    cache$earlier[[key]] <- numbers
  }
  varies <- key %in% cache$varying
  list(varies = varies, pattern = .Call(C_parted, value, varies)$pattern)
}

# The inputs of a recording for this call, or NULL if it does not hold.
inputs_for <- function(recording, call) {
  if (!identical(recording$settings, call$settings)) {
    return(NULL)
  }
  values <- c(call$arguments, looked_up(recording$variables))
  inputs <- .Call(C_inputs_in, values, recording$patterns, recording$vary)
  holds <- !is.null(inputs) && is_same(looked_up(recording$fixed), recording$fixed$values) &&
    (length(recording$aliases$of) == 0L || are_aliases(recording$aliases, values))
  if (holds) inputs
}

# A variable that closures with different environments read had one stand-in.
are_aliases <- function(aliases, values) {
  addresses <- function(values) lapply(unname(values), function(x) .Call(C_address_of, x))
  identical(addresses(looked_up(aliases)), addresses(values[aliases$of]))
}

# Reads from watched_call(), in the form for looked_up().
lookups <- function(reads) {
  list(envs = lapply(reads, `[[`, "env"), names = lapply(reads, function(read) as.name(read$name)),
       are_functions = vapply(reads, function(read) read$mode == "function", NA))
}

looked_up <- function(lookups) {
  .Call(C_looked_up, lookups$envs, lookups$names, lookups$are_functions)
}
