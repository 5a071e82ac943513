# Calls the functions of base, stats and utils on device objects and on ordinary ones, in many
# forms. tools/compare-functions runs them all, and a test some.

# Functions that reach beyond their arguments: files, processes, the network, R's own state.
unsafe_functions <- paste0("^(", paste(
  "q|quit|sink.*|[Ss]ys[.].*|system.*|shell.*|file.*|dir.*|list[.](files|dirs)|unlink|path.*",
  "pipe|fifo|url|.*[Ss]ocket.*|curl.*|[gbx]zfile|gzcon|unz|open.*|close.*|flush.*|seek.*|std.*",
  "truncate.*|.*Connection.*|read.*|scan|write.*|save.*|load.*|source|dget|dump|parse|pushBack.*",
  "clearPushBack|isatty|isOpen|isSeekable|isIncomplete|browser.*|.*debug.*|.*trac(e|ing).*|gc.*",
  "mem[.].*|set.*(Limit|wd|Hook)|set[.]seed|RNG.*|options|library.*|require.*|attach.*|detach",
  "autoload.*|dyn[.].*|.*[Nn]amespace.*|.*[Ee]nv.*|.*Binding.*|.*[aA]ssign|remove.*|rm|lazyLoad.*",
  ".*Callback.*|reg[.]finalizer|global.*|.*Restart.*|on[.]exit|parent[.]frame|pos[.]to.*|ls",
  "objects|Cstack_info|date|proc[.]time|temp.*|icu.*|bindtextdomain|licen[cs]e|contributors",
  "repeat|while|break|next|return|function|Recall|UseMethod|NextMethod|standardGeneric|<-|<<-|=",
  "warnings|registerS3.*|importIntoEnv|srcfile.*|infoRDS|Tailcall|Exec|use|nargs|.*plot.*",
  "heatmap|cpgram|tsdiag|scatter[.]smooth|rect[.]hclust|sample.*|jitter",
  sep = "|"
), ")$")

safe_utilities <- c("head", "tail", "head.matrix", "tail.matrix", "combn", "as.roman", "stack",
                    "type.convert", "modifyList", "hasName", "relist", "as.relistable", "formatUL",
                    "formatOL", "adist", "toBibtex", "strcapture", "object.size", "str")

# These report a class, or how an object is held. nchar() counts the code for a list's elements.
reporting_functions <- c(
  "class", "oldClass", "data.class", "inherits", "attributes", "attr", "is.object", "isS4", "asS3",
  "asS4", "is.vector", "isa", "identical", "serialize", "deparse", "deparse1", "dput",
  "object.size", "as.relistable", "nchar", "attr.all.equal"
)

safe_functions <- function() {
  listed <- function(package, names) {
    is_function <- vapply(names, function(name) is.function(getExportedValue(package, name)), NA)
    is_safe <- is_function & !grepl(unsafe_functions, names) & !startsWith(names, ".")
    stats::setNames(rep(package, sum(is_safe)), names[is_safe])
  }
  methods <- c(ls(baseenv()$.__S3MethodsTable__.))
  c(listed("base", setdiff(ls(baseenv()), methods)),
    listed("stats", sort(getNamespaceExports("stats"))), listed("utils", safe_utilities))
}

# Capital letters are on the device in one of the two runs.
function_arguments <- list(
  V = c(2, 0.5, 3, 2, 7, 1.5), W = c(1, 4, 2.5, 6, 3, 5), N = c(a = 1.5, b = NA, c = -2, d = 4),
  P = c(0.1, 0.3, 0.6), K = c(2L, 1L, 3L, 3L, 1L, 2L), L = c(TRUE, FALSE, NA, TRUE, TRUE, FALSE),
  S = matrix(c(4, 1, 2, 1, 3, 0, 2, 0, 5), 3, dimnames = list(letters[1:3], letters[1:3])),
  X = matrix(c(1, 3, 2, 5, 4, 8, 2, 7, 1, 8, 2, 9), 6), O = 2, E = numeric(),
  A = array(c(1, 3, 2, 5, 4, 8, 2, 7, 1, 8, 2, 9), c(3, 2, 2), list(letters[1:3], NULL, NULL)),
  D = array(c(2, 0.5, 3), 3, list(site = letters[1:3])),
  w = c(1, 4, 2.5, 6, 3, 5), g = factor(c(1, 2, 1, 2, 1, 2))
)

function_forms <- alist(
  f(V), f(N), f(P), f(K), f(L), f(S), f(X), f(O), f(E), f(V, W), f(w, V), f(V, 2), f(2, V), f(P, 2),
  f(K, K), f(V, K), f(V, g), f(N, TRUE), f(S, S), f(S, P), f(X, V), f(X, 1), f(X, w), f(L, L),
  f(V, "a"), f(P, 2, 3), f(K, 5, P), f(L, V, W), f(V, W, 2), f(X, 2, sum), f(V, g, mean), f(V, abs),
  f(list(V, W)), f(V ~ W), f(V ~ X), f(V ~ g), f(A), f(A, A), f(A, 2), f(A, P), f(S, A), f(D),
  f(D, D), f(D, 2), f(S, D), f(D, S)
)

# With no device object in it, at any depth of lists and attributes, and none of what differs
# between two runs on the same data.
comparable <- function(x) {
  if (is_device(x)) x <- to_host(x)
  if (is.function(x) || is.environment(x)) {
    return(class(x))
  }
  if (is.language(x)) {
    return(deparse(x, control = NULL))
  }
  if (!is.atomic(x) && !is.list(x) || is.null(x)) {
    return(x)
  }
  described <- attributes(x)
  described$class <- described$class[!described$class %in% c("gpuQR", "gpuPrcomp")]
  if (length(dim(x)) == 1L) described$names <- NULL # They are in the dimnames too.
  described <- lapply(described, comparable)
  attributes(x) <- NULL
  list(values = if (is.list(x)) lapply(x, comparable) else asS4(x, FALSE, FALSE),
       attributes = described[sort(as.character(names(Filter(length, described))))])
}

call_outcome <- function(f, form, values) {
  env <- list2env(c(values, f = f), parent = globalenv())
  withr::with_seed(1, tryCatch({
    setTimeLimit(cpu = 20, transient = TRUE)
    utils::capture.output(value <- suppressMessages(suppressWarnings(comparable(eval(form, env)))))
    list(value = value)
  }, error = function(error) list(error = conditionMessage(error)), finally = setTimeLimit()))
}

verdict_on <- function(got, want, name) {
  if (!is.null(got$error)) {
    return(c(verdict = "fails", detail = got$error))
  }
  difference <- all.equal(want, got, tolerance = 1e-7)
  names_class <- any(grepl("gpu(Vector|Matrix|NdArray)", unlist(got), ignore.case = TRUE))
  # The AIC of a perfect fit is the logarithm of its rounding error. It is the eleventh component.
  is_rounding <- name == "glm.fit" && all(grepl("Component 11:", difference)) &&
    want$value$values[[10L]]$values < 1e-20
  is_report <- name %in% reporting_functions || names_class || is_rounding
  c(verdict = if (isTRUE(difference)) "agrees" else if (is_report) "reports" else "differs",
    detail = difference[1L])
}

# A row for each call that works on ordinary data. A function that clmatrix masks is called both as
# users and as other packages reach it.
compared_calls <- function(functions) {
  withr::local_options(clmatrix.fallback = "quiet")
  is_moved <- names(function_arguments) %in% LETTERS
  rows <- list()
  for (name in names(functions)) {
    original <- getExportedValue(functions[[name]], name)
    routes <- stats::setNames(list(original), paste0(functions[[name]], "::", name))
    if (name %in% getNamespaceExports("clmatrix")) {
      routes[[name]] <- getExportedValue("clmatrix", name)
    }
    for (form in function_forms) {
      # R's own mvfft() reads past the extents of such an array, and can crash.
      if (name == "mvfft" && identical(form[[2L]], quote(D))) next
      want <- call_outcome(original, form, function_arguments)
      if (!is.null(want$error)) next
      for (route in names(routes)) {
        values <- function_arguments
        used <- is_moved & names(values) %in% all.names(form)
        values[used] <- lapply(values[used], uploaded)
        got <- call_outcome(routes[[route]], form, values)
        call <- paste0(route, substring(deparse1(form), 2L))
        rows[[call]] <- c(call = call, verdict_on(got, want, name))
      }
    }
  }
  as.data.frame(do.call(rbind, unname(rows)))
}
