# A device form need not cover every call. When it refuses its arguments, the call is handed to base
# R with ordinary ones, and the error stands only if base R fails too. A tryCatch() in each method
# would cost more than most operations, so the error finds the call among the frames instead.

retried_kinds <- c("argument", "shape", "type", "index", "unsupported", "singular")

# Device objects as ordinary ones, which download only if their elements are asked for. Base R
# checks arguments first, so a call that is simply wrong moves no data.
as_ordinary <- function(x, is_deep = TRUE) {
  if (is_device(x)) {
    x <- .Call(C_without_s4_mark, migrated_array(x))
    attr(x, "class") <- other_classes(x)
  } else if (is_deep && (inherits(x, "gpuQR") || (is.list(x) && !is.object(x)))) {
    x[] <- lapply(x, as_ordinary)
    if (is.object(x)) class(x) <- setdiff(class(x), "gpuQR")
  }
  x
}

host_function <- function(name) {
  for (package in c("base", "stats", "utils")) {
    found <- get0(name, asNamespace(package), mode = "function", inherits = FALSE)
    if (!is.null(found)) {
      return(found)
    }
  }
}

# A method may have changed its arguments, but its generic has not.
frame_of_generic <- function(frame, host) {
  before <- if (frame > 1L) unseen_copy(sys.function(frame - 1L))
  is_generic <- (identical(before, host) && !is.primitive(host)) ||
    (is(before, "genericFunction") && before@generic == name_of_frame(frame))
  is_same_call <- is_generic && sys.parents()[frame - 1L] == sys.parents()[frame]
  if (is_same_call) frame - 1L else frame
}

# The `values` that the function of `frame` was given, and the `code` for each. An empty subscript
# has empty code.
arguments_in <- function(frame, is_indexing) {
  env <- sys.frame(frame)
  in_frame <- function(name, ...) do.call(name, list(...), envir = env)
  values <- code <- list()
  formal_names <- names(formals(sys.function(frame)))
  for (name in formal_names) {
    if (name == "...") {
      dots <- as.list(in_frame("substitute", quote(list(...))))[-1L]
      code <- c(code, dots)
      values <- c(values, lapply(seq_along(dots), function(i) {
        if (nzchar(dots[i])) in_frame("...elt", i)
      }))
      next
    }
    is_given <- !in_frame("missing", as.name(name))
    is_subscript <- is_indexing && name %in% c("i", "j")
    if (!is_given && !is_subscript) next
    own <- if (is_given) list(in_frame("substitute", as.name(name))) else list(substitute())
    if (!is.name(own[[1L]])) own <- list(call("(", as.name(name)))
    if (!is_subscript && name != formal_names[1L]) names(own) <- name
    code <- c(code, own)
    values <- c(values, list(if (is_given) env[[name]]))
  }
  # x[i] has no second subscript, where x[i, ] has an empty one.
  surplus <- if (is_indexing) length(code) - in_frame("nargs") else 0L
  kept <- setdiff(seq_along(code), utils::tail(which(!nzchar(code)), surplus))
  list(values = values[kept], code = code[kept])
}

# Variables keep their names, from which cbind() and others make labels. One name can come from two
# callers with different values.
call_on_host <- function(name, host, arguments) {
  env <- list2env(stats::setNames(list(host), name), parent = baseenv())
  code <- arguments$code
  for (i in which(nzchar(code))) {
    is_variable <- is.name(code[[i]]) && !grepl("^[.][.][0-9]", code[[i]]) && code[[i]] != name &&
      is_first_or_same(i, arguments)
    variable <- if (is_variable) code[[i]] else as.name(paste0(".argument", i))
    assign(as.character(variable), as_ordinary(arguments$values[[i]]), envir = env)
    code[[i]] <- if (is_variable) variable else call("(", variable)
  }
  state$retried <- name # See fallback_cause().
  on.exit(state$retried <- NULL)
  withVisible(eval(as.call(c(as.name(name), code)), env))
}

is_first_or_same <- function(i, arguments) {
  first <- Position(function(code) identical(code, arguments$code[[i]]), arguments$code)
  address <- function(i) .Call(C_address_of, arguments$values[[i]])
  identical(address(first), address(i))
}

# `result` is from withVisible().
return_from <- function(frame, result) {
  value <- enquote(result$value)
  if (!result$visible) value <- as.call(list(invisible, value))
  do.call(base::return, list(value), envir = sys.frame(frame))
}

# Makes the call that failed in `frame` return base R's result, if there is one. Otherwise it gives
# base R's error, or NULL if base R could not be asked.
retry_on_host <- function(frame, kind) {
  entry <- entry_frame(frame)
  name <- if (!is.null(entry)) name_of_frame(entry)
  host <- if (!is.null(entry)) host_function(name)
  if (is.null(host)) {
    return(NULL)
  }
  entry <- frame_of_generic(entry, host)
  arguments <- tryCatch(arguments_in(entry, startsWith(name, "[")), error = function(error) NULL)
  if (!host_can_take(arguments$values, kind)) {
    return(NULL)
  }
  # Base R's function cannot take another package's S4 object, but our generic has its methods.
  is_foreign <- vapply(arguments$values, function(x) isS4(x) && !is_device(x), NA)
  if (any(is_foreign) && is(topenv()[[name]], "genericFunction")) host <- topenv()[[name]]
  outcome <- tryCatch(call_on_host(name, host, arguments), error = identity)
  if (inherits(outcome, "clmatrix_error")) stop(outcome)
  if (!inherits(outcome, "error")) return_from(entry, outcome)
  outcome
}

host_can_take <- function(values, kind) {
  holds <- function(test, x = values) {
    if (is.list(x) && !is.object(x)) any(vapply(x, holds, NA, test = test)) else test(x)
  }
  is_differentiated <- function(x) is_device(x) && is_traced(x)
  if (kind %in% c("unsupported", "singular") && holds(is_differentiated)) {
    return(FALSE)
  }
  # What a factorisation makes of values that are not finite depends on R and its LAPACK.
  if (kind == "singular" && !holds(function(x) is_comparable(x) && !all(is.finite(x)))) {
    return(FALSE)
  }
  holds(function(x) is_device(x) || inherits(x, "gpuQR")) && !holds(is_sparse) && !holds(is_index)
}
