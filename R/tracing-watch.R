# Watching a call, for gpuCompile(). Every function that the call can reach is a copy whose view
# reports what it reads, and every environment that it can reach was made during the call. Anything
# else is an effect (R/tracing-effects.R), at which the watch ends and the call goes on.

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
    places = c(baseenv()[[".__S3MethodsTable__."]], asNamespace("stats")[[".__S3MethodsTable__."]])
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
  labels <- if (is.null(names(args))) character(length(args)) else names(args)
  labels[!nzchar(labels)] <- paste0("..", which(!nzchar(labels)))
  caller <- list2env(list(fn = seen(fn), .values = Map(admitted, args, labels)),
                     parent = globalenv())
  arguments <- lapply(seq_along(args), function(i) marked("given_argument", as.name(labels[i]), i))
  call <- as.call(c(quote(fn), stats::setNames(arguments, names(args))))
  value <- withCallingHandlers(eval(call, caller), condition = heard)
  if (!is.null(tracing$watcher)) check_result(value)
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
    note_absent(view, view$free)
    check_place(view$env)
    if (view$reads_dots) check_outer_dots(view$env)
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
    is_fixed <- is_fixed && environmentIsLocked(env) && !identical(env, globalenv())
    if (exists(name, env, inherits = FALSE)) {
      if (bindingIsActive(name, env)) {
        return(note_effect("reads the active binding `", name, "`"))
      }
      is_fixed <- is_fixed && bindingIsLocked(name, env)
      if (mode == "any" || is.function(get(name, env))) {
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
  home <- home_of(name, view$env, mode)
  value <- if (mode == "any") get(name, view$env) else get0(name, view$env, mode)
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

check_outer_dots <- function(env) {
  values <- if (exists("...", env)) tryCatch(eval(quote(list(...)), env), error = function(e) env)
  changed_leaves(values, function(part) {
    if (is.function(part) || is.environment(part)) note_effect("takes code from an outer `...`")
    if (is.object(part)) check_classes(part)
    part
  })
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
