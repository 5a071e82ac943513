# Arrays that were saved in format 1 load as S4 objects that are not vectors, with the slots
# `.handle`, `.labels` and, if split, `.pieces`. Every method takes them, and where they were loaded
# by a call that can be seen, they are made vectors as it returns.

is_format_1 <- function(x) base::typeof(x) == "S4" && is_device(x)

migrated_array <- function(x) {
  if (is_format_1(x)) .Call(C_relabelled, x, names(x), dimnames(x)) else x
}

# Within lists, slots and other attributes too. What is damaged is left to fail when it is used.
migrated <- function(x) {
  if (is_format_1(x)) x <- tryCatch(migrated_array(x), clmatrix_error = function(error) x)
  if (is_index(x) || is_format_1(x) || base::typeof(x) %in% c("environment", "externalptr")) {
    return(x)
  }
  for (name in names(attributes(x))) {
    part <- attr(x, name, exact = TRUE)
    if (isS4(part) || is.list(part)) attr(x, name) <- migrated(part)
  }
  if (base::typeof(x) == "list") with_each_element(x, migrated) else x
}

with_each_element <- function(x, change) {
  changed <- lapply(unclass(x), change)
  # attributes() would turn a data frame's row numbers into names.
  kept <- attributes(x)
  if (is.data.frame(x)) kept$row.names <- .row_names_info(x, 0L)
  asS4(`attributes<-`(changed, kept), isS4(x), complete = FALSE)
}

migrate_variables <- function(names, env) {
  for (name in names) env[[name]] <- migrated(env[[name]])
}

# Called from C++ as such an array is read. R shows no object to a class until it is whole.
migrate_when_loaded <- function() {
  frame <- sys.nframe() - 1L
  env <- sys.frame(frame)
  if (package_of_frame(frame) != "base" || isTRUE(env$.migrates)) {
    return()
  }
  env$.migrates <- TRUE
  # returnValue() gives its default after an error, which must go on.
  has_returned <- quote(!identical(returnValue(environment()), environment()))
  step <- switch(
    name_of_frame(frame),
    readRDS = , unserialize = bquote(if (.(has_returned)) return(.(migrated)(returnValue()))),
    load = bquote(if (.(has_returned)) .(migrate_variables)(returnValue(), envir))
  )
  if (!is.null(step)) do.call(on.exit, list(step, add = TRUE), envir = env)
}
