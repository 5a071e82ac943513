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
  "which.min", "withVisible", "wrap_meta", "iconv", "numToBits", "numToInts", "validEnc"
)

# They would see a device object's class, even within a list.
comparing_internals <- c("deparse", "paste", "paste0", "match", "unique", "duplicated",
                         "anyDuplicated")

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
  native_callers, ".Internal", ".Primitive", "UseMethod", "standardGeneric", "::", ":::", "<<-",
  "Exec", "Tailcall", "proc.time", "gc.time", "browser", "globalenv", "baseenv",
  "as.environment", "pos.to.env", "environment<-", "lazyLoadDBfetch", "tracemem", "retracemem"
)

# They do nothing but what they are given, or what heard() hears of.
unwatched_functions <- c(
  "tryCatch", "withCallingHandlers", "suppressWarnings", "suppressMessages", "withRestarts",
  "invokeRestart", "tryInvokeRestart", "signalCondition", "stop", "warning", "message", "match.arg",
  "match.call", "Recall", "NextMethod", "requireNamespace", "isTRUE", "isFALSE", "make.link",
  "binomial", "quasibinomial", "poisson", "quasipoisson", "gaussian", "Gamma", "inverse.gaussian"
)

# The same template for each of `names`, with the function's own for NAME.
for_each_name <- function(names, template) {
  sapply(names, simplify = FALSE, function(name) {
    do.call(substitute, list(template, list(NAME = name)))
  })
}

#' @include fallback-classes.R tracing-templates.R
NULL

watch_templates <- c(
  for_each_name(c("print", "cat", "writeLines", "str"),
                before_body(note_effect("prints with ", NAME, "()"))),
  for_each_name(c("plot", "biplot", "gpuStats", "gpuUse", "gpuFree", "gpuProfile", "gpuBench",
                  "gpuDevices", "gpuIndex", "gpuOptim", "gpuSample"),
                before_body(note_effect("calls ", NAME, "()"))),
  for_each_name(c("parent.frame", "sys.frame", "topenv", "environment", "parent.env"),
                after_body(check_reach(.result, NAME), .result)),
  for_each_name(c("get", "get0", "mget", "exists", "assign"),
                before_body(envir, check_lookup(x, envir, inherits, NAME, environment()))),
  for_each_name(c("sys.call", "sys.function"),
                before_body(if (which != 0L) note_effect("looks at callers with ", NAME, "()"))),
  for_each_name(c("new.env", "list2env"), after_body(note_made(.result), .result)),
  for_each_name(c("sweep", "outer", "tapply"), before_body(seen_what(FUN, parent.frame()))),
  for_each_name(c("structure", names(attached_setters)),
                after_body(check_classes(.result), .result)),
  list(
    gpuDevice = before_body(if (missing(x)) note_effect("asks for the current device")),
    max.col = before_body(
      if (startsWith("random", ties.method[1L])) note_effect("breaks ties at random")
    ),
    # The empty symbol cannot be kept in a variable.
    tryCatch = before_body(.chances <- chances_to_warn(),
                           on.exit(check_handled(.chances, ...names()))),
    withCallingHandlers = before_body(.chances <- chances_to_warn(),
                                      on.exit(check_handled(.chances, ...names()))),
    suppressWarnings = before_body(.chances <- chances_to_warn(),
                                   on.exit(check_handled(.chances, "warning"))),
    inherits = before_body(if (isS4(x)) x <- asked_about(x, what)),
    identical = before_body(if (!is.name(x)) x <- comparable(x),
                            if (!is.name(y)) y <- comparable(y)),
    writeBin = before_body(if (!is.raw(con)) note_effect("uses files or connections")),
    do.call = before_body(envir, if (!quote && is.list(args)) args <- traced_all(args, envir)),
    try = before_body(cat <- seen(cat))
  )
)

watched_closure <- function(fn) {
  package <- package_of_function(fn)
  if (identical(fn, methods::is)) {
    return(watched_is)
  }
  if (package == "methods") note_effect("uses S4 classes")
  if (package == "graphics") note_effect("draws a plot")
  if (known_name(fn) %in% c("try", "tryCatch", "withCallingHandlers")) {
    tracing$watcher$catches_errors <- TRUE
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
  form <- watch_forms[[name]]
  if (is.null(form)) seen_afresh(fn, NULL, tracing$watcher) else form
}

class_setter <- function(name) {
  force(name)
  function(...) {
    x <- form_of(baseenv()[[name]])(...)
    check_classes(x)
    x
  }
}

asked_about <- function(x, classes) {
  is_about_ours <- !is.character(classes) || any(startsWith(classes, "gpu"), na.rm = TRUE)
  if (is_whole(x) && !is_about_ours) classed_like(x) else x
}

watched_is <- function(object, class2) {
  if (missing(class2)) is(asked_about(object, "")) else is(asked_about(object, class2), class2)
}

# For those that can have no template.
watch_forms <- c(
  sapply(c("class<-", "oldClass<-", "attr<-", "attributes<-"), class_setter),
  kronecker = function(X, Y, FUN = "*", ...) {
    if (!identical(FUN, "*")) FUN <- seen_match(FUN, TRUE, parent.frame())
    kronecker(X, Y, FUN, ...)
  }
)

check_native <- function(routine) {
  package <- if (inherits(routine, "NativeSymbolInfo")) routine$dll[["name"]]
  if (is.null(package)) package <- environmentName(topenv(parent.frame()))
  name <- if (is.list(routine)) routine$name else ""
  if (package == "stats" && grepl("^r|_sim$", name) &&
        !name %in% c("rfilter", "runmed", "rbart")) {
    note_effect(random_effect)
  } else if (!package %in% c("base", "stats", "splines") || name %in% impure_routines) {
    note_effect("calls compiled code of package ", package)
  }
}

# Those of stats that may print, draw random numbers or evaluate code in an environment.
impure_routines <- c("optim", "nlm", "port", "port_ivset", "nls_iter", "numeric_deriv",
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

# do.call() evaluates those of its arguments that are code.
traced_all <- function(args, env) {
  for (i in which(vapply(unclass(args), is.language, NA))) {
    if (!is_empty_argument(args, i) && !is.expression(args[[i]])) {
      args[[i]] <- traced_in(args[[i]], env, NULL)
    }
  }
  args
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

chances_to_warn <- function() .Call(C_chances_to_warn)

# The device's warnings come at a wait, where a replay would have no handler for them. And a step on
# a recorded array may stand for one on ordinary data, which would warn at once.
check_handled <- function(chances_before, classes) {
  if (any(classes %in% c("simpleWarning", "warning", "condition")) &&
        chances_to_warn() > chances_before) {
    note_effect("handles warnings of work on the device")
  }
}
