# Methods. UseMethod() is shown copies of them. Those that R's C code or our own would dispatch to
# cannot be seen through, so in a watched call they are effects unless they are trusted.

# Dispatch starts in the generic's caller, so that is where the copies are put. It gives whether `x`
# is a device object that must be dispatched on as the ordinary one that it stands for.
bind_methods <- function(generic, x) {
  is_watched <- !is.null(tracing$watcher)
  home <- topenv(parent.frame())
  table <- home[[".__S3MethodsTable__."]]
  needs_no_copy <- if (is_device(x)) {
    !is.null(table[[paste0(generic, ".gpuArray")]])
  } else {
    !is_watched && !is.object(x) && isBaseNamespace(home) && !generic %in% copied_generics
  }
  if (needs_no_copy) {
    return(FALSE)
  }
  view <- view_of(parent.frame(2L))
  names <- paste(generic, c(.class2(x), "default"), sep = ".")
  is_ordinary <- FALSE
  if (isS4(x) && is_whole(x)) {
    caller <- parent.frame(2L)
    ordinary <- paste(generic, c(.class2(classed_like(x)), "default"), sep = ".")
    existing <- function(names) {
      names[vapply(names, function(name) !is.null(method_from(name, caller, table)), NA)]
    }
    own <- existing(names)
    is_ordinary <- !any(startsWith(own, paste0(generic, ".gpu"))) &&
      !identical(own, existing(ordinary))
    names <- union(names, ordinary)
  }
  if (is_watched && !is_watching(view)) {
    for (name in names) check_method(method_from(name, parent.frame(2L), table), name)
  } else if (!is.null(view)) {
    for (name in names[!names %in% view$methods]) bind_method(view, name, table)
  }
  is_ordinary
}

bind_method <- function(view, name, table) {
  view$methods <- c(view$methods, name)
  if (is.null(method_from(name, view$env, table))) {
    note_method(view, name, table)
  } else if (!exists(name, view$functions, inherits = FALSE)) {
    makeActiveBinding(name, env = view$functions, function() {
      note_method(view, name, table)
      method <- method_from(name, view$env, table)
      if (!is.null(method)) seen(method, view$copies)
    })
  }
}

# R looks as far as the caller's package, then among registered methods, and then further.
method_from <- function(name, env, table) {
  top <- topenv(env)
  while (!identical(env, emptyenv())) {
    found <- get0(name, env, mode = "function", inherits = FALSE)
    if (!is.null(found)) {
      return(found)
    }
    if (identical(env, top)) break
    env <- parent.env(env)
  }
  registered <- table[[name]]
  if (is.null(registered)) get0(name, top, mode = "function") else registered
}

note_method <- function(view, name, table) {
  if (is_watching(view)) {
    for (env in c(view$env, table)) note_read(env, name, get0(name, env, "function"), "function")
  }
}

# Their methods compute, and do nothing else.
trusted_packages <- c("base", "stats", "utils", "methods", "Matrix")

check_method <- function(method, name) {
  is_trusted <- is.null(method) || is.primitive(method) || is_our_function(method) ||
    package_of_function(method) %in% trusted_packages
  if (!is_trusted) note_effect("may call the method `", name, "`")
}

check_generic <- function(generic) {
  if (!is(generic, "genericFunction")) {
    return(note_effect("uses S4 classes"))
  }
  name <- generic@generic[[1L]]
  methods <- as.list(environment(generic)$.MTable, all.names = TRUE)
  is_users <- vapply(methods, function(x) !is.primitive(x) && package_of_function(x) == "", NA)
  if (name == "show") {
    note_effect("prints with show()")
  } else if (any(is_users) || !generic@package %in% c(trusted_packages, "clmatrix")) {
    note_effect("calls the S4 generic ", name, "()")
  }
}

# Those that dispatch from C, and those that our masks of R's functions may call.
unseen_generics <- function() {
  groups <- c("Arith", "Compare", "Logic", "Math", "Math2", "Summary")
  unique(c(
    .S3PrimitiveGenerics, unlist(lapply(groups, getGroupMembers)), "Ops", "Math", "Summary",
    "Complex", "matrixOps", "[", "[[", "$", "[<-", "[[<-", "$<-", "@<-", "!", "%*%", "as.vector",
    "cbind", "rbind", "unlist", "is.unsorted", "lengths", "nchar", "rep.int", "rep_len", "seq",
    "conditionMessage", "all.equal", "aperm", "as.array", "as.list", "as.matrix", "qr", "solve", "t"
  ))
}

check_classes <- function(x) {
  watcher <- tracing$watcher
  if (is.null(watcher) || !is.object(x) || is_device(x)) {
    return()
  }
  if (!isS4(x)) {
    check_methods(setdiff(oldClass(x), watcher$classes), watcher$places)
    watcher$classes <- union(watcher$classes, oldClass(x))
  } else if (!isTRUE(attr(class(x), "package") %in% c(trusted_packages, "clmatrix"))) {
    note_effect("uses an object of the S4 class ", class(x)[1L])
  }
}

# A method may be known only in the environment of a function that is called.
check_place <- function(env) {
  watcher <- tracing$watcher
  is_trusted <- isNamespace(env) && getNamespaceName(env) %in% trusted_packages
  if (!is_trusted && !any(vapply(watcher$places, identical, NA, env))) {
    watcher$places <- c(watcher$places, env)
    check_methods(watcher$classes, list(env))
  }
}

check_methods <- function(classes, places) {
  if (is.null(tracing$generics)) tracing$generics <- unseen_generics()
  for (class in setdiff(classes, routine_classes)) {
    names <- paste(tracing$generics, class, sep = ".")
    # Users do not add such methods to R's own classes, but may later add them to theirs.
    is_rs <- any(vapply(r_method_tables(), function(table) {
      any(c(names, paste0("print.", class)) %in% names(table))
    }, NA))
    for (env in places) {
      found <- mget(names, env, "function", list(NULL), inherits = TRUE)
      for (i in which(lengths(found) > 0L)) check_method(found[[i]], names[i])
      if (is_rs || is.null(tracing$watcher)) next
      for (i in seq_along(names)) note_read(env, names[i], found[[i]], "function")
    }
  }
}

routine_classes <- c("NativeSymbolInfo", "CallRoutine", "ExternalRoutine", "CRoutine",
                     "FortranRoutine", "RegisteredNativeSymbol", "DLLInfoReference", "DLLHandle")

r_method_tables <- function() {
  lapply(c("base", "stats"), function(package) asNamespace(package)[[".__S3MethodsTable__."]])
}
