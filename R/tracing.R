# Seeing through ordinary R. A closure is copied, with a few markers in its code
# (R/tracing-code.R), into a view of its environment (R/tracing-views.R). The view gives a device
# form (R/tracing-forms.R) or another such copy for each function that the code names.

tracing <- new.env(parent = emptyenv())

# A function that behaves as `fn`, but in which ordinary R stays on the device.
seeing_through <- function(fn) {
  copy <- seen(fn, utils::hashtab("address"))
  is_nested <- !is.primitive(copy) && !is.null(view_of(environment(copy))) &&
    is.null(environment(copy)[[".view"]])
  if (!is_nested || !is.null(tracing$watcher)) {
    return(copy)
  }
  # It was made by a copy, and so lacks the start that lets a later watch find it.
  function_like(copy, formals(copy), filled(entry_template, body(copy)), environment(copy))
}

# `copies` keeps the copies of users' closures. It lasts as long as the outermost one does, since
# a table for the session would keep their data alive.
seen <- function(fn, copies = NULL) {
  if (!is.null(tracing$watcher)) {
    return(watched_function(fn))
  }
  home <- environment(fn)
  if (is.null(home)) {
    return(form_of(fn))
  }
  if (isNamespace(home)) {
    copies <- tracing$library_copies
    if (is.null(copies)) copies <- tracing$library_copies <- utils::hashtab("address")
  } else if (!is.null(view_of(home))) {
    return(fn)
  }
  if (is.null(copies)) {
    return(seen_afresh(fn, NULL))
  }
  # One entry for each body, so that closures made anew at each call do not pile up.
  code <- body(fn)
  kept <- utils::gethash(copies, code)
  if (!identical(kept$original, fn)) {
    kept <- list(original = fn, copy = seen_afresh(fn, if (!isNamespace(home)) copies))
    utils::sethash(copies, code, kept)
  }
  kept$copy
}

seen_afresh <- function(fn, copies, watcher = NULL) {
  fn <- form_of(fn)
  if (is.primitive(fn) || isS4(fn)) {
    return(fn)
  }
  name <- known_name(fn)
  template <- template_for(name, !is.null(watcher))
  if (is_looked_into(fn, name, !is.null(watcher))) {
    copy_in_view(fn, template, copies, watcher)
  } else if (!is.null(template)) {
    with_template(fn, template, paste(name, is.null(watcher)))
  } else {
    fn
  }
}

package_of_function <- function(fn) {
  top <- topenv(environment(fn))
  if (isNamespace(top)) getNamespaceName(top)[[1L]] else ""
}

# Tests and the like run in a copy of the namespace, and are users' code.
is_our_function <- function(fn) identical(topenv(environment(fn)), topenv())

is_generic_closure <- function(fn) "UseMethod" %in% all.names(body(fn))

# A copy loses its byte code, so of base R's functions only those are copied that can gain.
is_looked_into <- function(fn, name, is_watched) {
  package <- package_of_function(fn)
  # A pipe evaluates the code that it is given, which is marked already.
  if (is_our_function(fn) || package %in% c("methods", "magrittr")) {
    FALSE
  } else if (is_watched) {
    !name %in% c(unwatched_functions, names(watch_templates), names(scope_templates))
  } else if (package == "base") {
    name %in% copied_base_functions || !isNamespace(environment(fn)) || is_generic_closure(fn)
  } else {
    !package %in% packages_without_numerics
  }
}

packages_without_numerics <- c("tools", "compiler", "parallel", "graphics", "grDevices", "grid",
                               "rlang", "cli", "testthat", "withr")

copy_in_view <- function(fn, template, copies, watcher) {
  code <- traced_closure(fn, !is.null(watcher))
  view <- new_view(environment(fn), copies, watcher)
  view$original <- fn
  view$code <- code
  # A binding for a string that names nothing would mislead exists().
  spelt <- code$spelt[vapply(code$spelt, exists, NA, view$env)]
  bind_names(view, c(setdiff(code$called, code$spelt), spelt),
             setdiff(c(code$valued, spelt), names(code$formals)))
  body <- if (is.null(template)) code$body else filled(template, code$body)
  function_like(fn, code$formals, filled(entry_template, body), view$values)
}

with_template <- function(fn, template, key) {
  if (is.null(tracing$templated[[key]])) {
    copy <- function_like(fn, formals(fn), filled(template, body(fn)), environment(fn))
    utils::sethash(known_functions()$sources, copy, fn)
    tracing$templated[[key]] <- copy
  }
  tracing$templated[[key]]
}

function_like <- function(fn, formals, body, env) {
  copy <- as.function(c(formals, list(body)), env)
  attributes(copy) <- attributes(fn)
  copy
}

# The function that `fn` is a copy of, and otherwise `fn`.
unseen_copy <- function(fn) {
  view <- if (is.function(fn)) environment(fn)[[".view"]]
  if (!is.null(view$original)) {
    view$original
  } else if (!is.null(tracing$known)) {
    utils::gethash(tracing$known$sources, fn, fn)
  } else {
    fn
  }
}

# The function that `x` is a copy or a form of, and otherwise `x`.
unseen <- function(x) {
  if (is.function(x)) utils::gethash(known_functions()$hosts, unseen_copy(x), unseen_copy(x)) else x
}

# Tables keyed by function: the `names` of those that we treat specially, the `forms` that take
# their place, the `hosts` that forms stand for, and the `sources` of copies that have no view.
known_functions <- function() {
  if (!is.null(tracing$known)) {
    return(tracing$known)
  }
  known <- sapply(c("names", "forms", "hosts", "sources"), simplify = FALSE,
                  function(table) utils::hashtab("address"))
  exports <- getNamespaceExports(topenv())
  listed <- c(copied_base_functions, unwatched_functions, names(device_templates),
              names(scope_templates), names(watch_templates), names(primitive_forms),
              names(watch_forms), effect_primitives)
  for (name in union(listed, exports[!startsWith(exports, ".__")])) {
    host <- host_function(name)
    ours <- if (name %in% exports) get0(name, topenv(), mode = "function")
    for (fn in c(host, ours, attached_setters[[name]])) utils::sethash(known$names, fn, name)
    form <- if (is.primitive(host)) primitive_forms[[name]] else ours
    if (is.null(host) || is.null(form)) next
    utils::sethash(known$hosts, form, host)
    # A template turns to our function itself, where that has a form for the arguments.
    if (name %in% names(device_templates)) {
      utils::sethash(known$forms, form, host)
    } else {
      for (fn in c(host, attached_setters[[name]])) utils::sethash(known$forms, fn, form)
    }
  }
  tracing$known <- known
  known
}

known_name <- function(fn) utils::gethash(known_functions()$names, fn, "")

form_of <- function(fn) utils::gethash(known_functions()$forms, fn, fn)
