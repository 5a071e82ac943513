# Base R is the oracle. In an expression given to expect_as_base(), M, V and A make a matrix, a
# vector and an array, MF, VF and AF float ones, ZF any in complex float, and MS and VS ones that
# are split between two devices; on the host they change nothing.

device_makers <- list(
  M = gpuMatrix, MF = function(x) gpuMatrix(x, type = "float"),
  V = gpuVector, VF = function(x) gpuVector(x, type = "float"),
  A = gpuArray, AF = function(x) gpuArray(x, type = "float"),
  ZF = function(x) uploaded(x, type = "complex float"),
  MS = function(x) gpuMatrix(x, device = 1:2), VS = function(x) gpuVector(x, device = 1:2)
)

# Base R's own functions stand in front of those that the package masks.
host_makers <- local({
  exported <- getNamespaceExports("clmatrix")
  originals <- mget(exported, asNamespace("stats"), inherits = TRUE, ifnotfound = list(NULL))
  c(lapply(device_makers, function(make) identity), Filter(is.function, originals))
})

downloaded <- function(x) {
  if (is_device(x)) x <- to_host(x)
  if (is.list(x) && !is.object(x)) x[] <- lapply(x, downloaded)
  x
}

# For code with no form for the device. Elsewhere in the oracle's expressions that is an error.
falling_back <- function(expr) withr::with_options(list(clmatrix.fallback = "quiet"), expr)
local_fallbacks <- function(env = parent.frame()) {
  withr::local_options(clmatrix.fallback = "quiet", .local_envir = env)
}

outcome_of <- function(code, makers, env) {
  withr::local_options(clmatrix.fallback = getOption("clmatrix.fallback", "error"))
  warned <- FALSE
  note_warning <- function(warning) {
    warned <<- TRUE
    invokeRestart("muffleWarning")
  }
  value <- tryCatch(
    withCallingHandlers(downloaded(eval(code, makers, env)), warning = note_warning),
    error = function(error) {
      suppressWarnings(gpuSync())
      error
    }
  )
  list(value = value, warned = warned)
}

# Element by element, so that a small wrong value cannot hide beside a large one. `scale` is the
# size below which differences count as absolute.
value_difference <- function(got, want, tolerance, scale, exact_na) {
  if (is.list(want) && is.list(got) && length(got) == length(want)) {
    return(unlist(Map(value_difference, got, want, tolerance, scale, exact_na))[1L])
  }
  if (typeof(got) != typeof(want) || length(got) != length(want)) {
    return(paste(typeof(got), length(got), "is not", typeof(want), length(want)))
  }
  described <- function(x) {
    all <- as.list(attributes(x))
    all[sort(setdiff(names(all), "call"))]
  }
  if (!isTRUE(all.equal(described(got), described(want), tolerance = max(tolerance, 1e-9)))) {
    return(paste("attributes", deparse1(described(got)), "are not", deparse1(described(want))))
  }
  if (!is.double(want) && !is.complex(want)) {
    return(if (!identical(c(got), c(want))) paste(toString(got, 80), "is not", toString(want, 80)))
  }
  got <- as.vector(got)
  want <- as.vector(want)
  close <- got == want | is.finite(want) & abs(got - want) <= tolerance * pmax(abs(want), scale)
  wrong <- which(is.na(got) != is.na(want) | exact_na & is.nan(got) != is.nan(want) | !close)
  if (length(wrong) > 0L) {
    shown <- function(x) format(x[wrong[1L]], digits = 17L)
    sprintf("element %d is %s, not %s", wrong[1L], shown(got), shown(want))
  }
}

# Values, types, attributes, NA against NaN, and whether there is a warning or an error. R leaves
# open which of NA and NaN wins where they meet: `exact_na = FALSE` is for such expressions.
expect_as_base <- function(expr, tolerance = NULL, scale = 0, exact_na = TRUE,
                           code = substitute(expr), env = parent.frame()) {
  label <- deparse1(code)
  if (is.null(tolerance)) tolerance <- if (grepl("[MVAZ]F\\(", label)) 1e-5 else 1e-12
  want <- outcome_of(code, host_makers, env)
  got <- outcome_of(code, device_makers, env)
  problem <- if (inherits(want$value, "error")) {
    if (!inherits(got$value, "clmatrix_error")) {
      paste("no clmatrix_error where base R says:", conditionMessage(want$value))
    }
  } else if (inherits(got$value, "error")) {
    conditionMessage(got$value)
  } else if (got$warned != want$warned) {
    if (want$warned) "no warning" else "a warning that base R does not give"
  } else {
    value_difference(got$value, want$value, tolerance, scale, exact_na)
  }
  expect(is.null(problem), paste0(label, "\n", problem))
}

expect_fallbacks_as_base <- function(...) {
  env <- parent.frame()
  for (code in eval(substitute(alist(...)))) {
    expect_as_base(code = bquote(falling_back(downloaded(.(code)))), env = env, tolerance = 1e-9)
  }
}

expect_all_as_base <- function(..., tolerance = NULL, scale = 0, exact_na = TRUE) {
  env <- parent.frame()
  for (code in eval(substitute(alist(...)))) {
    expect_as_base(code = code, env = env, tolerance = tolerance, scale = scale,
                   exact_na = exact_na)
  }
}
