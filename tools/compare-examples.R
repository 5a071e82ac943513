# See tools/compare-examples.
packages <- strsplit(commandArgs(TRUE)[1L], ",")[[1L]]
for (package in c(packages, "clmatrix")) library(package, character.only = TRUE)
helpers <- new.env(parent = asNamespace("clmatrix"))
sys.source("tests/testthat/helper-every-function.R", helpers)
setwd(tempdir())
grDevices::pdf(NULL)
options(clmatrix.fallback = "quiet", try.outFile = nullfile())
seconds_for_topic <- 3 # On the host. The device has more, since it compiles.

is_plain_matrix <- function(x) is.matrix(x) && is.numeric(x) && !is.object(x)
uploaded <- function(x) if (is_plain_matrix(x)) gpuMatrix(x) else x
holds_device <- function(x) {
  inherits(x, "gpuMatrix") || inherits(x, "gpuVector") ||
    is.list(x) && any(vapply(unclass(x), holds_device, NA))
}
variables_in <- function(code, env) {
  mget(setdiff(all.vars(code), "..."), env, ifnotfound = list(NULL), inherits = TRUE)
}

example_code <- function(page) {
  file <- tempfile()
  tools::Rd2ex(page, file, commentDonttest = TRUE)
  if (file.exists(file)) parse(file, keep.source = FALSE) else expression()
}

may_have_matrix <- function(code) {
  makers <- c("matrix", "as.matrix", "cbind", "rbind", "outer", "diag", "%*%", "model.matrix",
              "array", "cov", "cor", "toeplitz", "scale", "crossprod")
  !any(c("url", "download.file") %in% all.names(code)) &&
    (any(makers %in% all.names(code)) ||
       any(vapply(variables_in(code, globalenv()), is_plain_matrix, NA)))
}

# An outcome for each top-level expression, until the time is spent.
run_example <- function(code, on_device, seconds) {
  env <- new.env(parent = globalenv())
  if (on_device) env$matrix <- function(...) uploaded(base::matrix(...))
  settings <- options()
  on.exit(options(settings))
  set.seed(1)
  spent <- function() sum(proc.time()[1:2])
  deadline <- spent() + seconds
  outcomes <- list()
  for (expr in code) {
    if (spent() >= deadline) break
    if (on_device) list2env(lapply(Filter(is_plain_matrix, variables_in(expr, env)), uploaded), env)
    uses_device <- holds_device(variables_in(expr, env)) || "matrix" %in% all.names(expr)
    outcome <- tryCatch({
      setTimeLimit(cpu = max(deadline - spent(), 0.1), transient = TRUE)
      utils::capture.output(value <- suppressMessages(suppressWarnings(eval(expr, env))))
      list(value = helpers$comparable(value))
    }, error = function(error) list(error = conditionMessage(error)), finally = setTimeLimit())
    outcomes <- c(outcomes, list(list(outcome = outcome, uses_device = uses_device)))
  }
  outcomes
}

# Of the results that involve a device object.
topic_verdicts <- function(topic, code) {
  want <- run_example(code, FALSE, seconds_for_topic)
  got <- run_example(code[seq_along(want)], TRUE, 5 * seconds_for_topic)
  verdicts <- character()
  for (i in seq_along(got)) {
    is_measurement <- any(c("system.time", "object.size") %in% all.names(code[[i]]))
    if (!got[[i]]$uses_device || is_measurement || !is.null(want[[i]]$outcome$error)) next
    verdict <- helpers$verdict_on(got[[i]]$outcome, want[[i]]$outcome, "")
    if (verdict[["verdict"]] != "agrees") {
      detail <- gsub("\\s+", " ", c(deparse1(code[[i]]), verdict[["detail"]]))
      writeLines(paste(c(paste(verdict[["verdict"]], topic), "   "), strtrim(detail, 150L)))
    }
    verdicts <- c(verdicts, verdict[["verdict"]])
  }
  verdicts
}

for (package in packages) {
  pages <- tools::Rd_db(package)
  examples <- lapply(pages[grepl(commandArgs(TRUE)[2L], names(pages))], example_code)
  examples <- Filter(may_have_matrix, examples)
  verdicts <- Map(topic_verdicts, sub("[.]Rd$", "", basename(names(examples))), examples)
  agrees <- unlist(verdicts) == "agrees"
  cat(sprintf("%s: %d of %d results agree (%.1f%%), in %d topics\n", package, sum(agrees),
              length(agrees), 100 * mean(agrees), sum(lengths(verdicts) > 0L)))
}
