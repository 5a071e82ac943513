# A view is two environments between a copy's frames and the original's environment. `values` has
# the names that the code reads, and behind it `functions` has those that it calls, since R passes
# over a variable `c` when it looks for c(). The bindings are active, so everything is read live.

new_view <- function(env, copies, watcher) {
  view <- list2env(list(env = env, copies = copies, watcher = watcher), parent = emptyenv())
  # R shares byte code between closures only if their environments are not hashed.
  view$functions <- new.env(hash = FALSE, parent = env)
  view$values <- new.env(hash = FALSE, parent = view$functions)
  view$values$.view <- view
  view
}

view_of <- function(env) get0(".view", env)

# The environment that `env` is a view of, and otherwise `env`.
behind_view <- function(env) {
  view <- if (is.environment(env)) env[[".view"]]
  if (is.null(view)) env else view$env
}

# Whether `name` is a variable of the code that is seen through, and not of what is around it.
is_within_view <- function(name, env) {
  if (is.null(view_of(env)) || !is.null(env[[".view"]])) {
    return(FALSE)
  }
  exists(name, env, inherits = FALSE) || is_within_view(name, parent.env(env))
}

bind_names <- function(view, called, valued) {
  # R inlines only what no enclosing environment binds.
  if (is.null(view$watcher)) {
    left_alone <- untouched_names(union(called, valued), view$env)
    called <- called[!called %in% left_alone]
    valued <- valued[!valued %in% left_alone]
  }
  for (name in setdiff(called, names(view$functions))) {
    if (is.null(view$watcher) && is_in_package(name, view$env)) {
      bind_once(view, name)
    } else {
      makeActiveBinding(name, binding(view, name, "function"), view$functions)
    }
  }
  for (name in setdiff(valued, names(view$values))) {
    if (exists(name, view$env)) makeActiveBinding(name, binding(view, name, "any"), view$values)
  }
}

is_in_package <- function(name, env) {
  isNamespace(env) && (exists(name, env, inherits = FALSE) || exists(name, baseenv()))
}

# What a package calls does not change, and an active binding costs more than many a call.
bind_once <- function(view, name) {
  force(name)
  delayedAssign(name, seen_head(get0(name, view$env, "function")), assign.env = view$functions)
}

# Those of `names` that, from `env`, are base R's and have no form.
untouched_names <- function(names, env) {
  if (is.null(tracing$untouched)) tracing$untouched <- new.env(parent = emptyenv())
  untouched <- tracing$untouched
  for (name in names[!names %in% names(untouched)]) {
    if (!exists(name, baseenv())) next
    own <- baseenv()[[name]]
    untouched[[name]] <- !is.function(own) || is_left_alone(own, name)
  }
  names <- names[unlist(mget(names, untouched, ifnotfound = FALSE), use.names = FALSE)]
  while (!identical(env, emptyenv()) && !isBaseNamespace(env) && !identical(env, baseenv())) {
    names <- names[!names %in% names(env)]
    if (identical(env, globalenv())) break
    env <- parent.env(env)
  }
  names
}

is_left_alone <- function(fn, name) {
  identical(form_of(fn), fn) &&
    (is.primitive(fn) || is.null(template_for(name, FALSE)) && !is_looked_into(fn, name, FALSE))
}

binding <- function(view, name, mode) {
  force(name)
  force(mode)
  env <- view$env
  last <- copy <- NULL
  function(value) {
    if (!missing(value)) {
      return(eval(call("<<-", name, quote(value)), list(value = value), env))
    }
    if (!is.null(tracing$watcher)) {
      return(watched_read(view, name, mode))
    }
    value <- if (mode == "any") get(name, env) else get0(name, env, mode)
    if (!is.function(value)) {
      # Data need no binding, and with one `x[i] <<- value` would copy them.
      is_spare <- mode == "any" && !exists(name, view$functions, inherits = FALSE)
      if (is_spare) rm(list = name, envir = view$values)
      return(value)
    }
    if (!identical(value, last)) {
      copy <<- seen(value, view$copies)
      last <<- value
    }
    copy
  }
}

# For names that the code did not show. It gives the view, or NULL if `env` is in none.
bind_more <- function(env, names) {
  view <- if (is.environment(env)) view_of(env)
  if (is.null(view)) {
    return(NULL)
  }
  is_there <- vapply(names, exists, NA, view$env)
  bind_names(view, names[is_there], names[is_there])
  if (is_watching(view)) note_absent(view, names[!is_there])
  view
}
