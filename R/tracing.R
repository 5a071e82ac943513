# Seeing through ordinary R. A closure is copied, with a few markers in its code
# (R/tracing-code.R), into a view of its environment (R/tracing-views.R). The view gives a device
# form (R/tracing-forms.R) or another such copy for each function that the code names.

tracing <- new.env(parent = emptyenv())

# A function that behaves as `fn`, but in which ordinary R stays on the device.
seeing_through <- function(fn) seen(fn, utils::hashtab("address"))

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
  if (is_our_function(fn) || package == "methods") {
    FALSE
  } else if (is_watched) {
    !name %in% c(unwatched_functions, names(watch_templates), names(scope_templates))
  } else if (package == "base") {
    name %in% copied_base_functions || !isNamespace(environment(fn)) || is_generic_closure(fn)
  } else {
    !package %in% packages_without_numerics
  }
}

packages_without_numerics <- c("utils", "tools", "compiler", "parallel", "graphics", "grDevices",
                               "grid", "rlang", "cli", "testthat", "withr")

copy_in_view <- function(fn, template, copies, watcher) {
  code <- traced_closure(fn, !is.null(watcher))
  view <- new_view(environment(fn), copies, watcher)
  view$original <- fn
  view$free <- setdiff(c(code$valued, code$called), code$locals)
  view$reads_dots <- code$has_dots && !"..." %in% names(code$formals)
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
    utils::sethash(known_functions()$originals, copy, fn)
    tracing$templated[[key]] <- copy
  }
  tracing$templated[[key]]
}

function_like <- function(fn, formals, body, env) {
  copy <- as.function(c(formals, list(body)), env)
  attributes(copy) <- attributes(fn)
  copy
}

# The function that `x` is a copy or a form of, and otherwise `x`.
unseen <- function(x) {
  if (!is.function(x)) {
    return(x)
  }
  view <- if (!is.primitive(x)) environment(x)[[".view"]]
  if (!is.null(view$original)) x <- view$original
  utils::gethash(known_functions()$originals, x, x)
}

# Tables keyed by function: the `names` of those that we treat specially, the `forms` that take
# their place, and the `originals` of forms and copies.
known_functions <- function() {
  if (!is.null(tracing$known)) {
    return(tracing$known)
  }
  known <- sapply(c("names", "forms", "originals"), function(table) utils::hashtab("address"),
                  simplify = FALSE)
  exports <- getNamespaceExports(topenv())
  listed <- c(copied_base_functions, unwatched_functions, names(device_templates),
              names(scope_templates), names(watch_templates), names(primitive_forms),
              names(class_setters), effect_primitives)
  for (name in union(listed, exports[!startsWith(exports, ".__")])) {
    host <- host_function(name)
    ours <- if (name %in% exports) get0(name, topenv(), mode = "function")
    for (fn in c(host, ours)) utils::sethash(known$names, fn, name)
    form <- if (is.primitive(host)) primitive_forms[[name]] else ours
    if (is.null(host) || is.null(form)) next
    utils::sethash(known$originals, form, host)
    # A template turns to our function itself, where that has a form for the arguments.
    if (name %in% names(device_templates)) {
      utils::sethash(known$forms, form, host)
    } else {
      utils::sethash(known$forms, host, form)
    }
  }
  tracing$known <- known
  known
}

known_name <- function(fn) utils::gethash(known_functions()$names, fn, "")

form_of <- function(fn) utils::gethash(known_functions()$forms, fn, fn)

# A template is code to run in the frame of the function that it is named for, with BODY for that
# function's own. It calls our functions by their names.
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

# Our own code holds copies that were made before a watch began.
entry_template <- bquote({
  if (!is.null(.(our_object("tracing"))$watcher) && !.(our_object("enters_watch"))()) {
    return(.(our_object("called_again"))())
  }
  BODY
})
