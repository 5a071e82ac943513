# A call of lm() or glm() is the oracle for the same call of gpuLm() or gpuGlm().

# The `value` of `code` or its error, and the messages of its `warnings`.
fitted_by <- function(code, env) {
  warnings <- character()
  note <- function(warning) {
    warnings <<- union(warnings, conditionMessage(warning))
    invokeRestart("muffleWarning")
  }
  value <- tryCatch(withCallingHandlers(eval(code, env), warning = note), error = identity)
  list(value = value, warnings = sort(warnings))
}

on_device_too <- function(code, ...) {
  code[[1L]] <- switch(as.character(code[[1L]]), lm = quote(gpuLm), glm = quote(gpuGlm))
  as.call(c(as.list(code), list(...)))
}

# What users read from a fit. Rounding decides some signs within `qr`, so it is compared by its use.
read_from <- function(fit) {
  own <- fit[setdiff(names(fit), c("call", "qr", "effects", "R", "family"))]
  if (fit$rank == 0L) {
    return(own)
  }
  single <- !inherits(fit, "mlm")
  kept <- seq_len(fit$rank)
  labels <- attributes(fit$qr$qr)
  has_tests <- single || is.null(fit$weights)
  c(own, list(
    class = class(fit), names = names(fit), table = coef(summary(fit)),
    likelihood = if (single) logLik(fit),
    vcov = if (has_tests) vcov(fit), anova = if (has_tests && !inherits(fit, "glm")) anova(fit),
    predictions = predict(fit, se.fit = single), hat = hatvalues(fit),
    qr = fit$qr[c("rank", "pivot", "tol")], labels = labels[sort(names(labels))],
    design = qr.X(fit$qr, ncol = length(fit$qr$pivot))[, fit$qr$pivot[kept]],
    effects = attributes(fit$effects), response = unname(qr.qy(fit$qr, fit$effects)),
    gram = if (!is.null(fit[["R"]])) crossprod(fit[["R"]][kept, , drop = FALSE])
  ))
}

expect_fit_as_base <- function(expr, ..., tolerance = 1e-8, read = read_from,
                               code = substitute(expr), env = parent.frame()) {
  withr::local_options(clmatrix.fallback = getOption("clmatrix.fallback", "error"))
  want <- fitted_by(code, env)
  got <- fitted_by(on_device_too(code, ...), env)
  label <- deparse1(code)
  if (inherits(want$value, "error")) {
    expect_error(stop(got$value), conditionMessage(want$value), fixed = TRUE, label = label)
  } else {
    if (inherits(got$value, "error")) stop(got$value)
    expect_identical(got$warnings, want$warnings, label = label)
    problems <- suppressWarnings(
      all.equal(read(want$value), read(got$value), tolerance = tolerance, check.environment = FALSE)
    )
    expect(isTRUE(problems), paste(c(label, problems), collapse = "\n"))
  }
  invisible(got$value)
}

expect_fits_as_base <- function(..., env = parent.frame()) {
  for (code in eval(substitute(alist(...)))) expect_fit_as_base(code = code, env = env)
}

mixed_frame <- function(rows) {
  withr::local_seed(rows)
  frame <- data.frame(
    a = rnorm(rows), b = runif(rows), whole = sample(9L, rows, TRUE), flag = runif(rows) < 0.4,
    f = factor(sample(letters[1:3], rows, TRUE)), text = sample(c("no", "yes"), rows, TRUE),
    grade = ordered(sample(4L, rows, TRUE)), w = rep_len(c(1, 2, 0, 0.5, 3), rows)
  )
  frame$y <- frame$a + 2 * frame$b + as.integer(frame$f) + rnorm(rows)
  frame$count <- rpois(rows, exp(frame$y / 3))
  frame$hit <- as.double(runif(rows) < plogis(frame$y - 3))
  frame$size <- rgamma(rows, 20, 20 / exp(1 + frame$b / 2))
  frame
}
