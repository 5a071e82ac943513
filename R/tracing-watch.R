# Watching a call, for gpuCompile(). Every function that the call can reach is a copy whose view
# reports what it reads, and every environment that it can reach was made during the call. Anything
# else is an effect (R/tracing-effects.R), at which the watch ends.

# Runs `fn` once on `args`, and gives its `value`, its `reads` and its `effect`.
# * Each read is `list(env, name, value, mode)`. While `get0(name, env, mode)` gives `value` for all
#   of them, the call does the same.
# * `on_read(read)` gives what the code sees of a variable that is not a function.
# * `effect` is NULL, or says why the function must run as written.
# * With `on_effect`, the call is abandoned before its first effect, for `on_effect(effect)`.
watched_call <- function(fn, args, on_read = function(read) read$value, on_effect = NULL) {
  note_effect("records another function")
  watcher <- list2env(parent = emptyenv(), list(
    on_read = on_read, reads = list(), noted = utils::hashtab(), shown = utils::hashtab(),
    copies = utils::hashtab("address"), made = utils::hashtab("address"),
    places = r_method_tables()[1L]
  ))
  value <- withRestarts(abandon = function() NULL, {
    if (!is.null(on_effect)) watcher$abandon <- findRestart("abandon")
    under_watch(fn, args, watcher)
  })
  if (!is.null(on_effect) && !is.null(watcher$effect)) on_effect(watcher$effect)
  list(value = value, reads = watcher$reads, effect = watcher$effect)
}

under_watch <- function(fn, args, watcher) {
  # Compiling code that runs once is wasted, and the compiler would read its variables.
  level <- compiler::enableJIT(0L)
  on.exit({
    tracing$watcher <- NULL
    compiler::enableJIT(level)
  })
  tracing$watcher <- watcher
  tracing$settled_seed <- NULL
  labels <- if (is.null(names(args))) character(length(args)) else names(args)
  labels[!nzchar(labels)] <- paste0("..", which(!nzchar(labels)))
  caller <- list2env(list(fn = seen(fn), .values = Map(admitted, args, labels)),
                     parent = globalenv())
  arguments <- lapply(seq_along(args), function(i) marked("given_argument", as.name(labels[i]), i))
  call <- as.call(c(quote(fn), stats::setNames(arguments, names(args))))
  value <- withCallingHandlers(eval(call, caller), condition = heard)
  if (!is.null(tracing$watcher)) check_result(value)
  # Code that catches errors may have read a local variable before it was assigned.
  if (!is.null(tracing$watcher) && isTRUE(watcher$catches_errors)) {
    for (view in watcher$entered) {
      note_absent(view, setdiff(view$code$locals, names(view$code$formals)))
    }
  }
  value
}

given_argument <- function(code, i) parent.frame()$.values[[i]]

# A condition that nothing within the call has handled.
heard <- function(condition) {
  # To jump out of these would be to ignore them.
  if (inherits(condition, "interrupt") || is_time_limit(condition)) {
    return()
  }
  note_effect(if (inherits(condition, "error")) {
    "gives an error"
  } else if (inherits(condition, "warning")) {
    "gives a warning"
  } else if (inherits(condition, "message")) {
    "gives a message"
  } else {
    "signals a condition"
  })
  restate(condition)
}

note_effect <- function(...) {
  watcher <- tracing$watcher
  if (!is.null(watcher)) {
    if (is.null(watcher$effect)) watcher$effect <- paste0(...)
    # The watch goes on during this jump, so that on.exit() code is stopped before its effects too.
    if (!is.null(watcher$abandon)) invokeRestart(watcher$abandon)
    tracing$watcher <- NULL
  }
  NULL
}

is_watching <- function(view) !is.null(view$watcher) && identical(view$watcher, tracing$watcher)

watched_function <- function(fn) {
  watcher <- tracing$watcher
  view <- if (!is.primitive(fn)) view_of(environment(fn))
  if (is_watching(view)) {
    return(fn)
  }
  fn <- unseen(fn)
  if (!is.primitive(fn)) fn <- form_of(fn)
  copy <- utils::gethash(watcher$copies, fn)
  if (is.null(copy)) {
    copy <- if (is.primitive(fn) || isS4(fn)) watched_builtin(fn) else watched_closure(fn)
    utils::sethash(watcher$copies, fn, copy)
  }
  copy
}

# The next two start each copy. One that was made outside this watch hands its call on, before any
# argument has been evaluated.

enters_watch <- function() {
  view <- view_of(parent.frame())
  if (is_watching(view) && is.null(view$is_entered)) {
    view$is_entered <- TRUE
    code <- view$code
    note_absent(view, setdiff(c(code$valued, code$called), code$locals))
    view$watcher$entered <- c(view$watcher$entered, view)
    check_place(view$env)
    if (isTRUE(code$has_dots) && !"..." %in% names(code$formals)) check_outer_dots(view$env)
  }
  is_watching(view)
}

called_again <- function() {
  frame <- sys.parent()
  call <- sys.call(frame)
  call[[1L]] <- seen(sys.function(frame))
  eval(call, parent.frame(2L))
}

note_read <- function(env, name, value, mode) {
  watcher <- tracing$watcher
  read <- list(env = env, name = name, value = value, mode = mode)
  key <- read[c("env", "name", "mode")]
  if (is.null(utils::gethash(watcher$noted, key))) {
    utils::sethash(watcher$noted, key, TRUE)
    watcher$reads[[length(watcher$reads) + 1L]] <- read
  }
  read
}

# A view binds only the variables that exist, and code may catch the error for one that does not.
note_absent <- function(view, names) {
  if (isNamespace(view$env)) {
    return()
  }
  for (name in names) {
    if (!exists(name, view$env)) note_read(view$env, name, NULL, "any")
  }
}

# Where `name` is bound, and whether that `is_fixed`, as it is within a package.
home_of <- function(name, env, mode) {
  is_fixed <- TRUE
  while (!identical(env, emptyenv())) {
    env <- behind_view(env) # A closure that a copy made before the watch has one.
    is_fixed <- is_fixed && environmentIsLocked(env) && !identical(env, globalenv())
    if (exists(name, env, inherits = FALSE)) {
      if (bindingIsActive(name, env)) {
        return(note_effect("reads the active binding `", name, "`"))
      }
      is_fixed <- is_fixed && bindingIsLocked(name, env)
      if (mode == "any" || is.function(outside_watch(get(name, env)))) {
        return(list(env = env, is_fixed = is_fixed))
      }
    }
    env <- parent.env(env)
  }
}

watched_read <- function(view, name, mode) {
  if (!is_watching(view)) note_effect("calls a function that was made in an earlier call")
  kept <- view[[mode]][[name]]
  if (!is.null(kept) && is_watching(view)) {
    return(kept[[1L]])
  }
  if (name == ".Options") note_effect("uses options()")
  home <- home_of(name, view$env, mode)
  value <- outside_watch(if (mode == "any") get(name, view$env) else get0(name, view$env, mode))
  if (!is_watching(view)) {
    return(if (is.function(value)) seen(value) else value)
  }
  read <- if (!isTRUE(home$is_fixed)) note_read(view$env, name, value, mode)
  # Closures with different environments may share a variable, and must see one stand-in.
  shown <- view$watcher$shown
  key <- list(home$env, name)
  kept <- utils::gethash(shown, key)
  if (is.null(kept)) {
    if (!is.null(read) && mode == "any" && !is.function(value)) value <- view$watcher$on_read(read)
    kept <- list(admitted(value, name))
    utils::sethash(shown, key, kept)
  }
  view[[mode]][[name]] <- kept
  kept[[1L]]
}
