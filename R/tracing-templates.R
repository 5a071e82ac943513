# A template is code to run in the frame of the function that it is named for, with BODY for that
# function's own. Unlike a wrapper, it leaves missing(), parent.frame() and errors' calls as they
# were. It calls our functions by their names.

before_body <- function(...) as.call(c(quote(`{`), eval(substitute(alist(...))), quote(BODY)))

# The code finds the function's result in `.result`.
after_body <- function(...) {
  as.call(c(quote(`{`), quote(.result <- BODY), eval(substitute(alist(...)))))
}

template_for <- function(name, is_watched) {
  if (!nzchar(name)) {
    return(NULL)
  }
  tables <- list(if (is_watched) watch_templates, scope_templates, device_templates)
  Reduce(filled, lapply(Filter(Negate(is.null), lapply(tables, `[[`, name)), with_our_functions))
}

filled <- function(template, body) do.call(substitute, list(template, list(BODY = body)))

with_our_functions <- function(code) {
  if (!is.call(code)) {
    return(code)
  }
  name <- callee(code)
  is_ours <- nzchar(name) && exists(name, topenv(), inherits = FALSE) && !exists(name, baseenv())
  if (is_ours) code[[1L]] <- our_object(name)
  for (i in which(vapply(as.list(code), is.call, NA))) code[[i]] <- with_our_functions(code[[i]])
  code
}

# Code for an object of ours that works in any environment, and is short in an error's call.
our_object <- function(name) call("$", topenv(), as.name(name))

is_our_object <- function(code) callee(code) == "$" && identical(code[[2L]], topenv())

# Our own code holds copies that were made before a watch began.
entry_template <- bquote({
  if (!is.null(.(our_object("tracing"))$watcher) && !.(our_object("enters_watch"))()) {
    return(.(our_object("called_again"))())
  }
  BODY
})

# The functions of base R that would show a copy for what it is, or that reach code by other ways
# than its names. A default `envir` depends on the innermost frame, so it is evaluated first.
scope_templates <- list(
  body = filled(before_body(fun <- unseen(fun)), after_body(as_written(.result))),
  formals = filled(before_body(fun <- unseen(fun)), after_body(as_written(.result))),
  identical = before_body(if (is.function(x)) x <- unseen(x), if (is.function(y)) y <- unseen(y)),
  environment = after_body(behind_view(.result)),
  parent.env = after_body(behind_view(.result)),
  match.fun = before_body(.found <- seen_match(FUN, descend, parent.frame(2L)),
                          if (!is.null(.found)) return(.found)),
  do.call = before_body(envir, what <- seen_what(what, envir)),
  eval = before_body(envir, enclos <- with_view(expr, envir, enclos),
                     expr <- traced_in(expr, envir, enclos))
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
