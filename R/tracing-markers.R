# What the markers of R/tracing-code.R call. Each gives the value of its first argument, the code
# that was written there, as that is to be seen.

seen_value <- function(value) {
  if (!is.null(tracing$watcher)) {
    return(admitted(value, deparse1(substitute(value))))
  }
  if (is.function(value)) seen(value, view_of(parent.frame())$copies) else value
}

seen_head <- function(fn) if (is.function(fn)) seen(fn, view_of(parent.frame())$copies) else fn

seen_callee <- function(name) {
  name <- as.character(substitute(name))
  env <- parent.frame()
  fn <- get0(name, env, mode = "function")
  if (is.null(fn)) eval(call(name), env) # For R's own error.
  if (name %in% c("[<-", "[[<-") && is.primitive(fn)) {
    replacing(fn, name)
  } else {
    seen(fn, view_of(env)$copies)
  }
}

seen_code <- function(code) as_written(code)

seen_sequence <- function(x) if (is.object(x) && is_whole(x)) device_elements(x) else x

# R evaluates the value of an assignment first, so its target can still be moved to the device.
seen_stored <- function(value, target, subscript, is_outer) {
  if (!is.object(value) || !is_whole(value)) {
    return(value)
  }
  env <- parent.frame()
  target <- substitute(target)
  if (is_outer && !is_within_view(all.vars(target)[1L], parent.env(env))) {
    return(value)
  }
  current <- eval(target, if (is_outer) parent.env(env) else env)
  if (is.list(current) && !is.object(current) && subscript == "[") {
    return(device_elements(value))
  }
  if (takes_device_values(current, subscript)) {
    lifted <- beside(current, value)
    move <- call(if (is_outer) "<<-" else "<-", target, as.call(list(function() lifted)))
    if (callee(target) == "[") {
      move[[3L]] <- marked("seen_stored", move[[3L]], target[[2L]], "[", is_outer)
    }
    eval(move, env)
  }
  value
}

# `native` is the call of `routine` with the further arguments.
seen_family <- function(native, routine, ...) {
  is_on_device <- any_on_device(list(...)) && environmentName(topenv(parent.frame())) == "stats"
  value <- if (is_on_device) family_forms[[routine]](...)
  if (is.null(value)) native else value
}

# The rest are only in watched code.

seen_shared <- function(value, name) {
  force(value)
  if (!is.null(tracing$watcher) && is_own_variable(name, parent.env(parent.frame()))) {
    return(value)
  }
  note_effect("assigns to `", name, "` with <<-")
  changed_leaves(value, unseen)
}

seen_on_host <- function(x) {
  if (is.list(x) || is_device(x)) changed_leaves(x, function(part) to_host(part, TRUE)) else x
}

# R dispatches `x[i]` on `x` alone. In a batch, ordinary data that each slice takes its own elements
# of must be on the device.
seen_subsetted <- function(x, subscripts) {
  uploads <- tracing$slice_uploads
  if (is.null(uploads) || !is_plain_numbers(x) || length(x) == 0L) {
    return(x)
  }
  env <- parent.frame()
  for (name in subscripts) {
    is_missing <- exists(name, env, inherits = FALSE) && eval(as.call(list(missing, name)), env)
    subscript <- if (!is_missing) get0(name, env)
    if (is_device(subscript) && .Call(C_is_being_recorded, subscript)) {
      if (is.null(utils::gethash(uploads, x))) utils::sethash(uploads, x, beside(x, subscript))
      return(utils::gethash(uploads, x))
    }
  }
  x
}

seen_attribute <- function(value) {
  if (is.null(tracing$watcher)) {
    return(value)
  }
  changed_leaves(value, function(part) {
    check_reach(part, "attr")
    check_classes(part)
    if (is.function(part)) seen(part) else part
  })
}
