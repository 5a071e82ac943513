# Markers are put in the code where a view cannot help: R would copy `x` at each `x[i] <- value` if
# `[<-` were a closure, and `for`, `pkg::f` and `family$linkinv` look up no function by its name.
# A marker is a call of a function in R/tracing-markers.R, around the code that was there.

# The code of `fn`, marked.
traced_closure <- function(fn, is_watched) traced_code(formals(fn), body(fn), is_watched)

# The marked `formals` and `body`, with the names that they have `called`, have read (`valued`),
# have `spelt` as strings and have as `locals`.
traced_code <- function(formals, body, is_watched) {
  table <- if (is_watched) "watched_code" else "code"
  if (is.null(tracing[[table]]) || utils::numhash(tracing[[table]]) > 2000L) {
    tracing[[table]] <- utils::hashtab("address")
  }
  kept <- utils::gethash(tracing[[table]], body)
  if (!is.null(kept) && identical(kept$given, formals)) {
    return(kept)
  }
  whole <- as_written(call("function", formals, body))
  reader <- list2env(list(is_watched = is_watched), parent = emptyenv())
  reader$locals <- locals_in(whole)
  reader$passed <- locals_in(whole, with_functions = FALSE)
  whole <- marked_code(whole, reader)
  is_name <- function(names) nzchar(names) & !grepl("^[.][.]([.]|[0-9]+)$", names)
  traced <- sapply(c("called", "valued", "spelt"), simplify = FALSE, function(use) {
    names <- unique(as.character(reader[[use]]))
    names[is_name(names)]
  })
  traced <- c(traced, list(given = formals, formals = whole[[2L]], body = whole[[3L]],
                           locals = reader$locals,
                           has_dots = !all(is_name(as.character(reader$valued)))))
  if (is.null(reader$has_data)) utils::sethash(tracing[[table]], body, traced)
  traced
}

is_empty_argument <- function(code, i) is.name(code[[i]]) && !nzchar(code[[i]])

# A function that is defined in marked code is seen through already.
locals_in <- function(code, with_functions = TRUE) {
  if (!is.call(code)) {
    return(character())
  }
  name <- callee(code)
  own <- if (name == "function") {
    names(code[[2L]])
  } else if (name == "for") {
    as.character(code[[2L]])
  } else if (name %in% c("<-", "=") && length(code) == 3L && !is.call(code[[2L]])) {
    if (with_functions || callee(code[[3L]]) != "function") as.character(code[[2L]])
  }
  unique(c(own, unlist(lapply(as.list(code), locals_in, with_functions))))
}

marked <- function(marker, ...) as.call(list(our_object(marker), ...))

marker_of <- function(code) {
  if (is_our_object(code[[1L]])) as.character(code[[1L]][[3L]]) else ""
}

# `code` without markers.
as_written <- function(code) {
  if (!is.call(code) && !is.pairlist(code)) {
    return(code)
  }
  marker <- if (is.call(code)) marker_of(code) else ""
  if (marker == "given_argument") note_effect("uses the code of its arguments")
  if (startsWith(marker, "seen_") || marker == "given_argument") {
    return(as_written(code[[2L]]))
  }
  is_formals <- is.pairlist(code)
  for (i in seq_along(code)) {
    part <- list(as_written(code[[i]]))
    if (!identical(part[[1L]], code[[i]])) code[i] <- part
  }
  if (is_formals) as.pairlist(code) else code
}

# A handler that signals an error or a warning anew, if its call has markers.
restate <- function(condition) {
  call <- if (is.list(condition)) condition[["call"]]
  if (!is.call(call) || identical(as_written(call), call)) {
    return()
  }
  condition$call <- as_written(call)
  if (inherits(condition, "error")) stop(condition)
  if (inherits(condition, "warning") && !is.null(findRestart("muffleWarning"))) {
    warning(condition)
    invokeRestart("muffleWarning")
  }
}

quoting_functions <- c("quote", "bquote", "substitute", "expression", "alist", "~")

# These deparse their arguments, and are copied, and so shown the code as written, only in a watch.
labelling_functions <- c("data.frame", "table", "stopifnot")

# The name of the function that is called, through `base::` too, or "".
base_callee <- function(code) {
  head <- code[[1L]]
  is_base <- callee(head) %in% c("::", ":::") && as.character(head[[2L]]) == "base"
  if (is_base) as.character(head[[3L]]) else callee(code)
}

marked_code <- function(code, reader) {
  if (!is.call(code)) {
    return(noted_leaf(code, reader))
  }
  name <- base_callee(code)
  if (name %in% c("::", ":::")) {
    return(marked("seen_value", code))
  }
  if (name %in% quoting_functions || !reader$is_watched && name %in% labelling_functions) {
    reader$called <- c(reader$called, called_in_quoted(code))
    reader$valued <- c(reader$valued, all.vars(code))
    return(if (name == "substitute") marked("seen_code", code) else code)
  }
  if (name %in% c(".Internal", "UseMethod", native_callers)) {
    return(marked_primitive(code, name, reader))
  }
  # To look `<<-` up is an effect, since then its target is not known.
  reader$called <- c(reader$called, if (callee(code) != "<<-") callee(code))
  if (is_assignment(code) && length(code) == 3L) {
    return(marked_assignment(code, reader))
  }
  switch(
    name,
    `function` = {
      if (!is.null(code[[2L]])) {
        code[[2L]] <- as.pairlist(marked_parts(as.list(code[[2L]]), seq_along(code[[2L]]), reader))
      }
      outer <- reader$first
      on.exit(reader$first <- outer)
      reader$first <- names(code[[2L]])[1L]
      marked_parts(code, 3L, reader)
    },
    `for` = {
      code <- marked_parts(code, 3:4, reader)
      code[[3L]] <- marked("seen_sequence", code[[3L]])
      code
    },
    `$` = , `@` = if (is_our_object(code)) code else marked_parts(code, 2L, reader),
    `[` = if (reader$is_watched) marked_subset(code, reader) else marked_call(code, reader),
    sys.call = , match.call = marked("seen_code", marked_call(code, reader)),
    attr = , attributes = if (reader$is_watched) {
      marked("seen_attribute", marked_call(code, reader))
    } else {
      marked_call(code, reader)
    },
    marked_call(code, reader)
  )
}

# Our own code may evaluate it, with no markers.
called_in_quoted <- function(code) setdiff(all.names(code), c(all.vars(code), "::", ":::"))

noted_leaf <- function(code, reader) {
  if (is.name(code)) {
    reader$valued <- c(reader$valued, as.character(code))
  } else if (is.character(code) && length(code) == 1L && grepl("^[[:graph:]]{1,60}$", code)) {
    # It may name a function, as in outer(x, y, "f").
    reader$spelt <- c(reader$spelt, code)
  } else if (is.object(code) && !inherits(code, "srcref") || is.recursive(code)) {
    # An object that was put into the code, which the table of code must not keep alive.
    reader$has_data <- TRUE
    return(marked("seen_value", code))
  }
  code
}

marked_parts <- function(code, positions, reader) {
  for (i in positions) {
    if (is_empty_argument(code, i) || is.null(code[[i]])) next
    code[[i]] <- marked_code(code[[i]], reader)
  }
  code
}

marked_call <- function(code, reader) {
  head <- code[[1L]]
  code <- marked_parts(code, seq_along(code)[-1L], reader)
  if (!is.name(head)) {
    head <- marked_code(head, reader)
    code[[1L]] <- if (is.call(head) && nzchar(marker_of(head))) head else marked("seen_head", head)
  } else if (as.character(head) %in% c(reader$passed, "[<-", "[[<-")) {
    code[[1L]] <- marked("seen_callee", head)
  }
  code
}

marked_subset <- function(code, reader) {
  subscripts <- as.character(Filter(is.name, as.list(code)[-(1:2)]))
  subscripts <- subscripts[nzchar(subscripts) & !startsWith(subscripts, "..")]
  is_marked <- length(subscripts) > 0L && !identical(code[[2L]], quote(...))
  code <- marked_call(code, reader)
  if (is_marked) code[[2L]] <- marked("seen_subsetted", code[[2L]], subscripts)
  code
}

marked_primitive <- function(code, name, reader) {
  if (name == "UseMethod") {
    return(marked_dispatch(code, reader$first))
  }
  if (name == ".Internal") {
    code[[2L]] <- marked_parts(code[[2L]], seq_along(code[[2L]])[-1L], reader)
    if (reader$is_watched && callee(code[[2L]]) %in% comparing_internals) {
      code[[2L]][-1L] <- lapply(code[[2L]][-1L], function(part) marked("seen_on_host", part))
    }
    effect <- if (reader$is_watched) internal_effect(callee(code[[2L]]))
    return(if (is.null(effect)) code else call("{", marked("note_effect", effect), code))
  }
  code <- marked_parts(code, seq_along(code)[-1L], reader)
  routine <- if (length(code) > 1L) code[[2L]]
  if (is.name(routine) && as.character(routine) %in% names(family_forms)) {
    as.call(c(our_object("seen_family"), code, as.character(routine), as.list(code)[-(1:2)]))
  } else if (reader$is_watched) {
    call("{", marked("check_native", if (!is.call(routine)) routine), code)
  } else {
    code
  }
}

marked_dispatch <- function(code, first) {
  unknown <- call("{", marked("note_effect", "dispatches on other than its first argument"), code)
  on <- function(object) {
    as_ordinary <- call("UseMethod", code[[2L]], marked("classed_like", object))
    call("if", marked("bind_methods", code[[2L]], object), as_ordinary, code)
  }
  if (length(code) == 3L && is.name(code[[3L]])) {
    return(on(code[[3L]]))
  }
  if (length(code) != 2L || is.null(first)) {
    return(unknown)
  }
  object <- if (first == "...") quote(..1) else as.name(first)
  call("if", call("missing", object), unknown, on(object))
}

marked_assignment <- function(code, reader) {
  code <- marked_parts(code, 3L, reader)
  target <- code[[2L]]
  is_outer <- callee(code) == "<<-"
  if (is.call(target)) code[[2L]] <- marked_target(target, reader)
  if (is_outer && reader$is_watched) {
    code[[3L]] <- marked("seen_shared", code[[3L]], target_of(code))
  }
  if (callee(target) %in% c("[", "[[") && is.language(code[[3L]]) && is_repeatable(target[[2L]])) {
    code[[3L]] <- marked("seen_stored", code[[3L]], target[[2L]], callee(target), is_outer)
  }
  code
}

marked_target <- function(target, reader) {
  if (!is.call(target)) {
    return(noted_leaf(target, reader))
  }
  name <- callee(target)
  # R takes no marker in place of `pkg::name` here, so a watch ends when `::` is looked up.
  reader$called <- c(reader$called, if (nzchar(name)) paste0(name, c("", "<-")) else "::")
  target[[2L]] <- marked_target(target[[2L]], reader)
  if (name %in% c("$", "@")) target else marked_parts(target, seq_along(target)[-(1:2)], reader)
}

# Whether evaluating `code` once more does no harm.
is_repeatable <- function(code) {
  harmless <- c("$", "@", "[", "[[", "diag", "(", "+", "-", "*", ":", "c", "length", "nrow", "ncol",
                "paste", "paste0", "as.character")
  !is.call(code) || callee(code) %in% harmless && all(vapply(as.list(code), is_repeatable, NA))
}
