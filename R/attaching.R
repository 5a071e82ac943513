# What library() puts on the search path, so that code without device objects runs as before.

.onAttach <- function(libname, pkgname) {
  attached_as <- paste0("package:", pkgname)
  attached <- as.environment(attached_as)
  # The functions that the package masks are unchanged for ordinary objects.
  assign(".conflicts.OK", TRUE, envir = attached)
  wrap_when_used <- function(name) {
    force(name)
    own <- function() evaluating_first(getExportedValue(pkgname, name))
    delayedAssign(name, deferring(own(), name, attached_as), assign.env = attached)
  }
  for (name in ls(attached)) wrap_when_used(name)
}

# If an argument fails while S4 dispatch evaluates it, R replaces the error with one of its own. So
# that conditions keep their class, as they do without this package, the generic evaluates first.
evaluating_first <- function(generic) {
  if (!is(generic, "standardGeneric")) {
    return(generic)
  }
  dispatched <- lapply(generic@signature[seq_len(environment(generic)$.SigLength)], as.name)
  evaluations <- lapply(dispatched, function(name) bquote(if (!missing(.(name))) .(name)))
  # Dispatch also trips over a missing second argument that is handed on, as in solve(a, b).
  second <- dispatched[2L][[1L]]
  if (!is.null(second) && !nzchar(deparse1(formals(generic)[[second]]))) {
    evaluations <- c(evaluations, bquote(if (missing(.(second)) && nzchar(substitute(.(second)))) {
      call <- match.call()
      call[[.(as.character(second))]] <- NULL
      call[[.(as.character(dispatched[[1L]]))]] <- quote(.first)
      return(eval(call, list(.first = .(dispatched[[1L]])), parent.frame()))
    }))
  }
  body <- as.call(c(quote(`{`), evaluations, body(generic)))
  generic@.Data <- as.function(c(formals(generic), body), environment(generic))
  generic
}

# A function that masks another package's, as dnorm() does RTMB's, takes only device objects.
deferring <- function(own, name, attached_as) {
  # Our generics share their methods with others', and our constructors take ordinary data.
  if (is(own, "genericFunction") || grepl("gpu|vcl", name, ignore.case = TRUE)) {
    return(own)
  }
  below <- search()[-seq_len(match(attached_as, search(), 1L))]
  holder <- Find(function(place) exists(name, place, mode = "function", inherits = FALSE), below)
  if (is.null(holder) || holder %in% c("package:stats", "package:base")) {
    return(own)
  }
  masked <- get(name, holder, mode = "function")
  is_ours <- function(x) is_device(x) || is_sparse(x) || is_index(x)
  function(...) if (any(vapply(list(...), is_ours, NA))) own(...) else masked(...)
}
