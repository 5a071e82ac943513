# What counts as an effect in a watched call. R's own closures are watched like any others, so it is
# enough to know the primitives and internal functions. An internal function that is not listed as
# pure is an effect.

pure_internals <- c(
  "abbreviate", "adist", "agrep", "agrepl", "all.names", "anyDuplicated", "aperm", "args", "array",
  "as.vector", "asCharacterFactor", "atan2", "backsolve", "basename", "besselI", "besselJ",
  "besselK", "besselY", "beta", "bincode", "bitwiseAnd", "bitwiseNot", "bitwiseOr", "bitwiseShiftL",
  "bitwiseShiftR", "bitwiseXor", "cbind", "charmatch", "charToRaw", "chartr", "choose", "col",
  "colMeans", "colSums", "comment", "comment<-", "complex", "copyDFattr", "crossprod", "deparse",
  "det_ge_real", "diag", "dirname", "drop", "duplicated", "eapply", "encodeString", "Encoding",
  "endsWith", "env2list", "file.path", "findInterval", "formatC", "gettext", "gregexpr", "grep",
  "grepl", "gsub", "inherits", "intToBits", "intToUtf8", "is.unsorted", "is.vector", "islistfactor",
  "lapply", "lbeta", "lchoose", "lengths", "make.names", "make.unique", "mapply", "match", "matrix",
  "mean", "merge", "nchar", "ngettext", "order", "packBits", "parse", "paste", "paste0", "pmatch",
  "pmax", "pmin", "polyroot", "pretty", "psigamma", "psort", "qr_coef_cmplx", "qr_coef_real",
  "qr_qy_cmplx", "qr_qy_real", "qsort", "radixsort", "rank", "rapply", "rawToChar", "rbind",
  "regexec", "regexpr", "rep.int", "rep_len", "row", "rowMeans", "rowsum_df", "rowsum_matrix",
  "rowSums", "sequence", "setS4Object", "shortRowNames", "sort", "sorted_fpass", "split", "sprintf",
  "startsWith", "str2expression", "str2lang", "strrep", "strsplit", "strtoi", "strtrim", "sub",
  "substr", "substr<-", "t.default", "tabulate", "tcrossprod", "tolower", "toupper", "tryWrap",
  "typeof", "unique", "unlist", "utf8ToInt", "validUTF8", "vapply", "vector", "which", "which.max",
  "which.min", "withVisible", "wrap_meta"
)

random_effect <- "draws R's random numbers"

internal_effect <- function(name) {
  if (name %in% pure_internals || startsWith(name, "La_")) {
    return(NULL)
  }
  switch(
    name,
    sample = , sample2 = , set.seed = , RNGkind = , max.col = random_effect,
    Sys.time = , date = "reads the clock",
    options = , getOption = "uses options()",
    format = , format.info = "formats numbers, which depends on options()",
    cat = , dput = , writeLines = paste0("prints with ", name, "()"),
    stdout = , stderr = , print.default = , prmatrix = "prints",
    if (grepl("file|[cC]onn|^read|^write|^scan|^dir[.]|^url", name)) {
      "uses files or connections"
    } else {
      paste0("calls ", name, "()")
    }
  )
}

native_callers <- c(".Call", ".External", ".External2", ".C", ".Fortran", ".Call.graphics",
                    ".External.graphics")

effect_primitives <- c(
  native_callers, ".Internal", ".Primitive", "UseMethod", "standardGeneric", "::", ":::", "Exec",
  "Tailcall", "proc.time", "gc.time", "browser", "globalenv", "baseenv", "as.environment",
  "pos.to.env", "environment<-", "lazyLoadDBfetch", "tracemem", "retracemem", "untracemem"
)

# They do nothing but what they are given, or what heard() hears of.
unwatched_functions <- c(
  "tryCatch", "withCallingHandlers", "suppressWarnings", "suppressMessages", "withRestarts",
  "invokeRestart", "tryInvokeRestart", "signalCondition", "stop", "warning", "message", "match.arg",
  "match.call", "Recall", "NextMethod", "requireNamespace", "isTRUE", "isFALSE", "make.link",
  "binomial", "quasibinomial", "poisson", "quasipoisson", "gaussian", "Gamma", "inverse.gaussian"
)

watch_templates <- local({
  each <- function(names, template) {
    sapply(names, simplify = FALSE, function(name) {
      do.call(substitute, list(template, list(NAME = name)))
    })
  }
  c(
    each(c("print", "cat", "writeLines", "str"),
         quote({ note_effect("prints with ", NAME, "()"); BODY })),
    each(c("gpuStats", "gpuUse", "gpuFree", "gpuProfile", "gpuBench", "gpuDevices", "gpuOptim",
           "gpuSample", "gpuClusterObjective"),
         quote({ note_effect("calls ", NAME, "()"); BODY })),
    each(c("parent.frame", "sys.frame", "topenv", "environment", "parent.env"),
         quote({ .reached <- BODY; check_reach(.reached, NAME); .reached })),
    each(c("get", "get0", "mget", "exists", "assign"),
         quote({ envir; check_lookup(x, envir, inherits, NAME, environment()); BODY })),
    each(c("sys.call", "sys.function"),
         quote({ if (which != 0L) note_effect("looks at its callers with ", NAME, "()"); BODY })),
    alist(
      gpuDevice = { if (missing(x)) note_effect("asks for the current device"); BODY },
      max.col = { if (startsWith("random", ties.method[1L])) note_effect("draws R's random numbers"); BODY },
      identical = { x <- comparable(x); y <- comparable(y); BODY },
      new.env = { .made <- BODY; note_made(.made); .made },
      list2env = { .made <- BODY; note_made(.made); .made },
      structure = { .made <- BODY; check_classes(.made); .made },
      do.call = { if (!quote) check_arguments(args); BODY },
      try = { on.exit(check_tried(returnValue(), silent)); BODY }
    )
  )
})

watched_closure <- function(fn, watcher) {
  if (package_of_function(fn) == "methods" && !identical(fn, methods::is)) {
    note_effect("uses S4 classes")
  }
  seen_afresh(fn, NULL, tracing$watcher)
}

# A primitive or an S4 generic, in which there is no code to watch.
watched_builtin <- function(fn) {
  name <- known_name(fn)
  if (isS4(fn)) {
    check_generic(fn)
  } else if (name %in% effect_primitives) {
    note_effect(if (endsWith(name, ".time")) "reads the clock" else paste0("calls ", name, "()"))
  }
  if (name %in% names(class_setters)) class_setters[[name]] else seen_afresh(fn, NULL, tracing$watcher)
}

class_setters <- sapply(c("class<-", "oldClass<-", "attr<-", "attributes<-"), function(name) {
  set <- baseenv()[[name]]
  function(...) {
    x <- set(...)
    if (is.object(x)) check_classes(x)
    x
  }
})

# Their methods compute, and do nothing else.
trusted_packages <- c("clmatrix", "base", "stats", "utils", "methods", "Matrix")

is_trusted <- function(fn) {
  is.primitive(fn) || is_our_function(fn) || package_of_function(fn) %in% trusted_packages[-1L]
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
  } else if (any(is_users) || !generic@package %in% trusted_packages) {
    note_effect("calls the S4 generic ", name, "()")
  }
}

# Dispatch from C, or from our own code, reaches methods that no view can show.
unseen_generics <- function() {
  unique(c(
    .S3PrimitiveGenerics, getNamespaceExports(topenv()), getNamespaceInfo(topenv(), "S3methods")[, 1L],
    unlist(lapply(c("Arith", "Compare", "Logic", "Math", "Math2", "Summary"), getGroupMembers)),
    "Ops", "Math", "Summary", "Complex", "matrixOps", "[", "[[", "$", "[<-", "[[<-", "$<-", "@<-",
    "!", "unlist", "nchar", "seq", "conditionMessage"
  ))
}

check_classes <- function(x) {
  watcher <- tracing$watcher
  if (is.null(watcher) || !is.object(x) || is_device(x)) {
    return()
  }
  if (isS4(x)) {
    if (!isTRUE(attr(class(x), "package") %in% trusted_packages)) {
      note_effect("uses an object of the S4 class ", class(x)[1L])
    }
    return()
  }
  for (class in setdiff(oldClass(x), c(watcher$classes, "NativeSymbolInfo", "CallRoutine"))) {
    watcher$classes <- c(watcher$classes, class)
    if (is.null(tracing$generics)) {
      tracing$generics <- setdiff(unseen_generics(), c("print", "format", "summary", "plot", "str"))
    }
    names <- paste(tracing$generics, class, sep = ".")
    # A method may be local to a function on the way here.
    places <- c(baseenv()[[".__S3MethodsTable__."]], globalenv(), unique(lapply(
      Filter(function(frame) is_watching(view_of(frame)), sys.frames()), identity
    )))
    for (place in places) {
      for (name in names[vapply(names, exists, NA, place)]) {
        method <- get0(name, place, mode = "function")
        if (!is.null(method) && !is_trusted(method)) note_effect("may call the method `", name, "`")
      }
    }
  }
}

# A generic that was called by code with no view.
check_unseen_dispatch <- function(names, env, table) {
  for (name in names) {
    method <- method_from(name, env, table)
    if (!is.null(method) && !is_trusted(method)) note_effect("may call the method `", name, "`")
  }
}

check_native <- function(routine) {
  package <- if (inherits(routine, "NativeSymbolInfo")) routine$dll[["name"]]
  if (is.null(package)) package <- environmentName(topenv(parent.frame()))
  name <- if (is.list(routine)) routine$name else ""
  if (package == "stats" && grepl("^r[a-z2_]+$|_sim$|^rWishart$", name) &&
        !name %in% c("rfilter", "runmed", "rbart")) {
    note_effect(random_effect)
  } else if (!package %in% c("base", "stats", "splines") || name %in% impure_routines) {
    note_effect("calls compiled code of package ", package)
  }
}

# Those of stats that may print, draw random numbers or evaluate code in an environment.
impure_routines <- c("optim", "nlm", "port", "port_ivset", "nls_iter", "numeric_deriv", "d2x2xk",
                     "loess_raw", "kmns", "smart", "setppr")

check_reach <- function(env, name) {
  if (!is.null(tracing$watcher) && is.environment(env) && !is_own_env(env)) {
    note_effect("reaches outside its own frames with ", name, "()")
  }
}

check_lookup <- function(names, env, inherits, name, frame) {
  if (is.null(tracing$watcher)) {
    return()
  }
  # With another mode the search may pass over a variable of the call's own.
  is_own <- is.environment(env) && is_own_env(env) && (isFALSE(inherits) || (
    all(frame$mode == "any") && all(vapply(as.character(names), is_own_variable, NA, env))
  ))
  if (!is_own) note_effect("reaches outside its own frames with ", name, "()")
}

note_made <- function(env) {
  if (!is.null(tracing$watcher)) utils::sethash(tracing$watcher$made, env, TRUE)
}

# do.call() evaluates those that are code.
check_arguments <- function(args) {
  is_code <- function(x) is.name(x) && nzchar(x) || is.call(x) && base_callee(x) != "quote"
  if (is.list(args) && any(vapply(unclass(args), is_code, NA))) {
    note_effect("evaluates code with do.call()")
  }
}

check_tried <- function(result, silent) {
  if (inherits(result, "try-error") && !silent) note_effect("prints an error with try()")
}

# For identical(), which would tell a recorded number from the ordinary one that it stands for.
comparable <- function(x) {
  changed_leaves(x, function(part) {
    if (!is_device(part)) {
      return(part)
    }
    if (!.Call(C_is_recorded_number, part)) note_effect("compares an array with identical()")
    if (is.null(tracing$watcher)) part else to_host(part)
  })
}
