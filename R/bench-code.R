# Reads the code given to gpuBench(). The result has `code` to run in its place, in which parts of
# lists such as `d$x` have become variables and results that nothing reads are computed all the
# same; the `values` of the variables that it takes from `env`; and the names of those that are
# `operands`.
bench_code <- function(expr, env) {
  reader <- new.env()
  reader$env <- env
  reader$assigned <- assigned_in(expr)
  reader$values <- list()
  code <- rewritten(expr, reader, list(code = expr))
  operands <- setdiff(names(reader$values), setdiff(reader$positions, reader$computed))
  list(code = code, values = reader$values, operands = operands, assigned = reader$assigned,
       by_column = unique(reader$by_column))
}

is_users_function <- function(x) {
  base::typeof(x) == "closure" && !is.object(x) && !isNamespace(environment(x))
}

# A copy of `fn` that, like the functions that it calls, computes the results that nothing reads.
thorough_function <- function(fn, copies = utils::hashtab("address")) {
  if (is.null(copies[[fn]])) {
    helpers <- new.env(parent = environment(fn))
    code <- bench_code(body(fn), emptyenv())$code
    copies[[fn]] <- as.function(c(formals(fn), list(code)), helpers)
    list2env(thorough_functions(body(fn), environment(fn), copies), helpers)
  }
  copies[[fn]]
}

thorough_functions <- function(code, env, copies = utils::hashtab("address")) {
  called <- setdiff(all.names(code), all.vars(code))
  found <- mget(called, env, "function", list(NULL), inherits = TRUE)
  lapply(Filter(is_users_function, found), thorough_function, copies)
}

# The name of the function that is called, or "".
callee <- function(code) {
  if (is.call(code) && is.name(code[[1L]])) as.character(code[[1L]]) else ""
}

is_assignment <- function(code) callee(code) %in% c("<-", "=", "<<-")

target_of <- function(assignment) {
  target <- assignment[[2L]]
  while (is.call(target)) target <- target[[2L]]
  as.character(target)
}

assigned_in <- function(code) {
  if (!is.call(code)) {
    return(character())
  }
  unique(c(if (is_assignment(code)) target_of(code), unlist(lapply(as.list(code), assigned_in))))
}

read_in <- function(code) {
  if (!is.call(code)) {
    return(if (is.name(code)) as.character(code))
  }
  parts <- as.list(code)[-1L]
  if (is_assignment(code) && !is.call(code[[2L]])) parts <- parts[-1L]
  unlist(lapply(parts, read_in))
}

# Whether `code` only picks data out of a variable that stays as it is.
is_path <- function(code, reader) {
  if (is.name(code)) {
    name <- as.character(code)
    return(nzchar(name) && !name %in% c(reader$assigned, reader$bound) && exists(name, reader$env))
  }
  is_part <- callee(code) %in% c("$", "@") ||
    callee(code) == "[[" && length(code) == 3L && is.atomic(code[[3L]])
  is_of_frame <- callee(code) %in% c("as.matrix", "data.matrix", "[", "[[") && length(code) > 1L &&
    !any(all.vars(code) %in% c(reader$assigned, reader$bound, reader$columns))
  if (!(is_part || is_of_frame) || !is_path(code[[2L]], reader)) {
    return(FALSE)
  }
  whole <- eval(code[[2L]], reader$env)
  if (is_part) !is.atomic(whole) && !is_device(whole) else is.data.frame(whole)
}

# `place$code` is the innermost loop, or all the code; `place$is_dropped` says that the value is not
# used, `place$is_position` that it is a subscript, and `place$columns` what with() has in scope.
rewritten <- function(code, reader, place) {
  if (is.name(code) && !as.character(code) %in% reader$assigned) {
    if (as.character(code) %in% names(place$columns)) code <- place$columns[[as.character(code)]]
  }
  if (is.name(code) || is.call(code) && is_path(code, reader)) {
    return(read_variable(code, reader, place))
  }
  if (!is.call(code) || callee(code) %in% c("~", "quote", "::", ":::")) {
    return(code)
  }
  is_control <- callee(code) %in% c("{", "if", "for", "while", "repeat", "break", "next")
  is_unread <- if (is_assignment(code)) {
    !target_of(code) %in% read_in(place$code)
  } else {
    isTRUE(place$is_dropped) && !is_control
  }
  code <- rewritten_call(code, reader, place)
  if (is_unread) as.call(list(started, code)) else code
}

started <- function(x) {
  for (part in device_objects_in(x)) evaluated(part)
  invisible(x)
}

# The value is computed first, and then all else that was started is waited for.
waited_for <- function(value) {
  started(value)
  gpuSync()
  value
}

device_objects_in <- function(x) {
  if (is_sparse(x)) x <- x@.values
  if (is.list(x)) {
    return(do.call(c, lapply(unclass(x), device_objects_in)))
  }
  if (.Call(C_holds_array, x)) list(x)
}

read_variable <- function(code, reader, place) {
  name <- if (is.name(code)) as.character(code) else deparse1(code)
  is_outer <- nzchar(name) && !grepl("^[.][.]([.]|[0-9]+)$", name) && !name %in% reader$bound
  if (!is_outer || is.name(code) && !exists(name, reader$env)) {
    return(code)
  }
  reader$values[name] <- list(eval(code, reader$env))
  use <- if (isTRUE(place$is_position)) "positions" else "computed"
  reader[[use]] <- c(reader[[use]], name)
  if (isTRUE(place$is_list)) reader$by_column <- c(reader$by_column, name)
  as.name(name)
}

rewritten_call <- function(code, reader, place) {
  name <- callee(code)
  inner <- place[c("code", "columns")]
  visit <- function(positions, ...) {
    for (i in positions) {
      is_empty <- is.name(code[[i]]) && !nzchar(code[[i]])
      if (!is_empty) code[i] <<- list(rewritten(code[[i]], reader, c(list(...), inner)))
    }
  }
  last <- length(code)
  arguments <- seq_len(last)[-1L]
  is_dropped <- isTRUE(place$is_dropped)
  if (is_assignment(code)) {
    visit(c(3L, if (is.call(code[[2L]])) 2L))
    # The target of `<<-` must be found, and so changed, before the user's own variable is.
    if (name == "<<-") read_variable(as.name(target_of(code)), reader, list(is_position = TRUE))
    reader$bound <- c(reader$bound, target_of(code))
  } else if (name == "function") {
    outer <- reader$bound
    reader$bound <- c(outer, names(code[[2L]]))
    visit(3L)
    reader$bound <- outer
  } else if (name == "{") {
    visit(arguments[arguments < last], is_dropped = TRUE)
    visit(arguments[arguments == last], is_dropped = is_dropped)
  } else if (name == "if") {
    visit(2L)
    visit(3:last, is_dropped = is_dropped)
  } else if (name %in% c("for", "while", "repeat")) {
    if (name != "repeat") visit(last - 1L, is_position = name == "for")
    if (name == "for") reader$bound <- c(reader$bound, as.character(code[[2L]]))
    visit(last, is_dropped = TRUE, code = code)
  } else if (name == "with" && last == 3L && is_path(code[[2L]], reader)) {
    columns <- names(eval(code[[2L]], reader$env))
    reader$columns <- c(reader$columns, columns)
    paths <- sapply(columns, function(column) call("$", code[[2L]], as.name(column)))
    visit(3L, columns = c(paths, place$columns))
    code <- call("local", code[[3L]])
  } else if (name %in% c("[", "[[", "$", "@")) {
    visit(2L, is_list = name != "[")
    if (name %in% c("[", "[[")) visit(arguments[-1L], is_position = TRUE)
  } else {
    if (is.call(code[[1L]])) visit(1L)
    visit(arguments, is_list = name %in% c("lapply", "sapply", "vapply", "with"),
          is_position = isTRUE(place$is_position) && name %in% c("-", "!", "c", "("))
  }
  code
}
