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
    makeActiveBinding(name, binding(view, name, "function"), view$functions)
  }
  for (name in setdiff(valued, names(view$values))) {
    if (exists(name, view$env)) makeActiveBinding(name, binding(view, name, "any"), view$values)
  }
}

# Those of `names` that, from `env`, are base R's and have no form.
untouched_names <- function(names, env) {
  if (is.null(tracing$untouched)) tracing$untouched <- new.env(parent = emptyenv())
  untouched <- tracing$untouched
  for (name in names[!names %in% names(untouched)]) {
    if (!exists(name, baseenv())) next
    own <- baseenv()[[name]]
    untouched[[name]] <- !is.function(own) || identical(form_of(own), own) &&
      (is.primitive(own) || is.null(template_for(name, FALSE)) && !is_looked_into(own, name, FALSE))
  }
  names <- names[unlist(mget(names, untouched, ifnotfound = FALSE), use.names = FALSE)]
  while (!identical(env, emptyenv()) && !isBaseNamespace(env) && !identical(env, baseenv())) {
    names <- names[!names %in% names(env)]
    if (identical(env, globalenv())) break
    env <- parent.env(env)
  }
  names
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

# Dispatch starts in the generic's caller, so it is given copies of the methods there.
bind_methods <- function(generic, x) {
  is_watched <- !is.null(tracing$watcher)
  if (!is_watched && is.object(x) && .Call(C_is_device_object, x)) {
    return()
  }
  home <- topenv(parent.frame())
  if (!is_watched && !is.object(x) && isBaseNamespace(home)) {
    return()
  }
  view <- view_of(parent.frame(2L))
  table <- home[[".__S3MethodsTable__."]]
  names <- paste(generic, c(.class2(x), "default"), sep = ".")
  if (is_watched && !is_watching(view)) {
    return(check_unseen_dispatch(names, parent.frame(2L), table))
  }
  if (is.null(view)) {
    return()
  }
  for (name in names[!names %in% view$methods]) {
    view$methods <- c(view$methods, name)
    if (is.null(method_from(name, view$env, table))) {
      if (is_watched) note_method(view, name, table)
    } else if (!exists(name, view$functions, inherits = FALSE)) {
      makeActiveBinding(name, method_binding(view, name, table), view$functions)
    }
  }
}

# R looks as far as the caller's package, then among registered methods, and then further.
method_from <- function(name, env, table) {
  top <- topenv(env)
  while (!identical(env, emptyenv())) {
    found <- get0(name, env, mode = "function", inherits = FALSE)
    if (!is.null(found)) {
      return(found)
    }
    if (identical(env, top)) break
    env <- parent.env(env)
  }
  registered <- table[[name]]
  if (is.null(registered)) get0(name, top, mode = "function") else registered
}

method_binding <- function(view, name, table) {
  force(name)
  force(table)
  function() {
    if (is_watching(view)) note_method(view, name, table)
    method <- method_from(name, view$env, table)
    if (!is.null(method)) seen(method, view$copies)
  }
}

# The functions of base R that reach code or environments by other ways than names in the code.
scope_templates <- alist(
  body = { fun <- unseen(fun); BODY },
  formals = { fun <- unseen(fun); BODY },
  identical = {
    if (is.function(x) && is.function(y)) {
      x <- unseen(x)
      y <- unseen(y)
    }
    BODY
  },
  environment = { .env <- BODY; behind_view(.env) },
  parent.env = { .env <- BODY; behind_view(.env) },
  match.fun = { .found <- seen_match(FUN, descend, parent.frame(2L))
                if (is.null(.found)) BODY else .found },
  do.call = { envir; what <- seen_what(what, envir); BODY },
  eval = { envir; enclos <- with_view(expr, envir, enclos)
           expr <- traced_in(expr, envir, enclos); BODY }
)

seen_match <- function(FUN, descend, env) {
  if (descend && (is.symbol(FUN) || is.character(FUN) && length(FUN) == 1L)) {
    FUN <- get0(seen_what(as.character(FUN), env), env, mode = "function")
  }
  if (is.function(FUN)) seen(FUN, view_of(env)$copies) else note_effect("looks up a function")
}

seen_what <- function(what, env) {
  if (is.function(what)) {
    return(seen(what, view_of(env)$copies))
  }
  is_name <- is.character(what) && length(what) == 1L && isTRUE(nzchar(what, keepNA = TRUE))
  if (is_name && !is_watching(bind_more(env, what))) {
    note_effect("looks up `", what, "` outside its own frames")
  }
  what
}

# Code that is evaluated among a list's members gets a view of its own, if it is in none.
with_view <- function(code, envir, enclos) {
  needs_one <- is.language(code) && (is.list(envir) || is.null(envir)) && is.environment(enclos)
  if (needs_one && is.null(view_of(enclos))) {
    new_view(enclos, NULL, tracing$watcher)$values
  } else {
    enclos
  }
}

# `code` as it is to be evaluated in `envir`.
traced_in <- function(code, envir, enclos) {
  if (is.expression(code)) {
    return(as.expression(lapply(code, traced_in, envir, enclos)))
  }
  if (!is.language(code) || is.object(code)) {
    return(code)
  }
  env <- if (is.list(envir) || is.null(envir)) enclos else envir
  view <- if (is.environment(env)) view_of(env)
  if (!is_watching(view)) note_effect("evaluates code outside its own frames")
  if (is.null(view)) {
    return(code)
  }
  traced <- traced_code(NULL, code, is_watching(view))
  bind_more(env, unique(c(traced$called, traced$valued, traced$spelt)))
  traced$body
}
