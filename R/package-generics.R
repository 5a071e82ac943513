# If an argument fails while S4 dispatch evaluates it, R replaces the error with one of its own. So
# that conditions keep their class, as they do without this package, the generic evaluates first.
evaluating_first <- function(generic) {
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

# As the package loads, since R may by then have put another package's copy of a generic in place.
setLoadAction(aname = "evaluating_first", function(namespace) {
  for (name in unique(getGenerics(namespace)@.Data)) {
    generic <- namespace[[name]]
    if (is(generic, "standardGeneric") && identical(body(generic)[[1L]], quote(standardGeneric))) {
      namespace[[name]] <- evaluating_first(generic)
    }
  }
})
