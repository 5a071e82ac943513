# Attaching the package leaves code without device objects as it was.

.onAttach <- function(libname, pkgname) {
  attached_as <- paste0("package:", pkgname)
  attached <- as.environment(attached_as)
  assign(".conflicts.OK", TRUE, envir = attached)
  below <- search()[-seq_len(match(attached_as, search()))]
  # Our constructors take ordinary data, and our generics share their methods with others'.
  for (name in grep("gpu|vcl", ls(attached), ignore.case = TRUE, invert = TRUE, value = TRUE)) {
    own <- attached[[name]]
    holders <- Filter(function(place) exists(name, place, inherits = FALSE), below)
    others <- setdiff(holders, c("package:stats", "package:utils", "package:base"))
    if (length(others) == 0L || others[1L] != holders[1L] || is(own, "genericFunction")) next
    masked <- get0(name, as.environment(others[1L]), inherits = FALSE)
    if (is.function(masked)) {
      attached[[name]] <- beside_masked(own, masked, most_seen = if (name == "filter") 1L else Inf)
    } else if (length(others) < length(holders)) {
      # Attached data, such as a column `df`, stay in view, and calls reach R's own function.
      rm(list = name, envir = attached)
    }
  }
  list2env(attached_setters, attached)
}

# A function that masks another package's, as dnorm() does RTMB's, takes only our objects. It
# evaluates `most_seen` arguments to tell: those after the first of dplyr's filter() are code.
beside_masked <- function(own, masked, most_seen = Inf) {
  force(own)
  force(masked)
  force(most_seen)
  function(...) {
    for (i in which(nzchar(eval(substitute(alist(...)))))) {
      if (i > most_seen) break
      x <- ...elt(i)
      if (is_device(x) || is_sparse(x) || is_index(x)) {
        return(own(...))
      }
    }
    masked(...)
  }
}
