# Attaching the package leaves code without device objects as it was.

.onAttach <- function(libname, pkgname) {
  attached_as <- paste0("package:", pkgname)
  attached <- as.environment(attached_as)
  assign(".conflicts.OK", TRUE, envir = attached)
  below <- search()[-seq_len(match(attached_as, search()))]
  # Our constructors take ordinary data, and our generics share their methods with others'.
  for (name in grep("gpu|vcl", ls(attached), ignore.case = TRUE, invert = TRUE, value = TRUE)) {
    holder <- Find(function(place) exists(name, place, mode = "function", inherits = FALSE), below)
    if (is.null(holder) || holder %in% c("package:stats", "package:base")) next
    own <- attached[[name]]
    if (!is(own, "genericFunction")) {
      attached[[name]] <- beside_masked(own, get(name, holder, mode = "function"))
    }
  }
}

# A function that masks another package's, as dnorm() does RTMB's, takes only our objects.
beside_masked <- function(own, masked) {
  force(own)
  force(masked)
  function(...) {
    for (i in which(nzchar(eval(substitute(alist(...)))))) {
      x <- ...elt(i)
      if (is_device(x) || is_sparse(x) || is_index(x)) {
        return(own(...))
      }
    }
    masked(...)
  }
}
