# What may cross into and out of a watched call, and which environments are its own.

# `x` with `change()` applied to its functions and other leaves, at any depth of lists.
changed_leaves <- function(x, change) {
  x <- change(x)
  if (base::typeof(x) != "list" || isS4(x)) {
    return(x)
  }
  parts <- unclass(x)
  is_deep <- vapply(parts, function(part) is.recursive(part) || !is.null(attributes(part)), NA)
  if (!any(is_deep)) {
    return(x)
  }
  parts[is_deep] <- lapply(parts[is_deep], changed_leaves, change)
  oldClass(parts) <- oldClass(x)
  parts
}

# A value from outside, called `name`, as the code may see it.
admitted <- function(x, name) {
  changed_leaves(x, function(part) {
    if (is.function(part)) {
      return(seen(part))
    }
    if (base::typeof(part) == "pairlist") {
      return(as.pairlist(admitted(as.list(part), name)))
    }
    if (is.environment(part) && !identical(part, emptyenv())) {
      note_effect("uses the environment `", name, "`")
    }
    if (is.object(part)) check_classes(part)
    part
  })
}

check_result <- function(value) {
  changed_leaves(value, function(part) {
    if (is.function(part) || is.environment(part) || inherits(part, "formula")) {
      note_effect("returns a function, a formula or an environment")
    }
    part
  })
}

without_elements <- function(x) if (is_resident(x)) attributes(x) else x

# An array may be where no result is looked for, as in a call, a pairlist or names. Saving reads
# every element, and so makes each such array a guard of the recording.
guard_hidden_arrays <- function(rest) {
  serialize(rest, NULL, xdr = FALSE, refhook = function(reference) "")
}

check_outer_dots <- function(env) {
  values <- if (exists("...", env)) {
    outside_watch(tryCatch(eval(quote(list(...)), env), error = function(error) env))
  }
  changed_leaves(values, function(part) {
    if (is.function(part) || is.environment(part)) note_effect("takes code from an outer `...`")
    if (is.object(part)) check_classes(part)
    part
  })
}

# To read a variable may be to evaluate an argument of the function that made `fn`. That happens
# once, whatever becomes of the call, so it is not stopped, and its draws are not to be undone.
outside_watch <- function(read) {
  watcher <- tracing$watcher
  seed <- random_seed()
  on.exit({
    tracing$watcher <- watcher
    if (!identical(random_seed(), seed)) tracing$settled_seed <- random_seed()
  })
  tracing$watcher <- NULL
  read
}

# The seed to go back to, after a watch that began with `seed`.
settled_seed <- function(seed) {
  on.exit(tracing$settled_seed <- NULL)
  if (is.null(tracing$settled_seed)) seed else tracing$settled_seed
}

is_own_env <- function(env) {
  view <- view_of(env)
  is_watching(view) && !identical(env, view$values) && !identical(env, view$functions) ||
    utils::gethash(tracing$watcher$made, env, FALSE) || identical(env, emptyenv())
}

# Whether R finds `name` in an environment of the call's own, looking from `env`.
is_own_variable <- function(name, env) {
  while (!identical(env, emptyenv())) {
    if (!is_own_env(env)) {
      return(FALSE)
    }
    if (exists(name, env, inherits = FALSE)) break
    env <- parent.env(env)
  }
  TRUE
}
