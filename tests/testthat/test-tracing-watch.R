effect_of <- function(code, ..., env = parent.frame()) {
  fn <- as.function(list(x = NULL, code), env)
  utils::capture.output(result <- suppressMessages(suppressWarnings(watched_call(fn, list(...)))))
  result$effect
}

still_hold <- function(reads) {
  all(vapply(reads, function(read) identical(get0(read$name, read$env, read$mode), read$value), NA))
}

test_that("what a call reads is recorded once, and only if it is read", {
  rate <- 2
  unused <- 3
  times <- function(x) x * rate
  settings <- list(shift = function(x) x + offset)
  offset <- 1
  fn <- function(x) if (x > 0) settings$shift(times(x)) + rate + exp(0) else unused
  asked <- character()
  result <- watched_call(fn, list(1), function(read) {
    asked <<- c(asked, read$name)
    if (read$name == "rate") 10 else read$value
  })
  expect_null(result$effect)
  expect_identical(result$value, 22)
  expect_setequal(asked, c("settings", "rate", "offset"))
  expect_length(asked, 3L)
  unused <- 4
  expect_true(still_hold(result$reads))
  for (name in c("rate", "offset", "times", "exp", "+")) {
    kept <- mget(name, environment(), ifnotfound = list(NULL))
    assign(name, function(...) 0)
    expect_false(still_hold(result$reads), label = name)
    if (is.null(kept[[1L]])) rm(list = name) else assign(name, kept[[1L]])
  }
})

test_that("names that are absent, and methods, are reads too", {
  describe_it <- function(x) UseMethod("describe_it")
  describe_it.default <- function(x) tryCatch(later, error = function(error) 0)
  result <- watched_call(function(x) describe_it(x), list(1))
  expect_null(result$effect)
  expect_true(still_hold(result$reads))
  later <- 1
  expect_false(still_hold(result$reads))
  rm(later)
  describe_it.numeric <- identity
  expect_false(still_hold(result$reads))
})

test_that("a method or a variable that is defined later ends the validity of the reads", {
  result <- watched_call(function(x) {
    if (FALSE) early <- 1
    x + tryCatch(early, error = function(error) 0)
  }, list(structure(1, class = "money")))
  expect_null(result$effect)
  for (name in c("Ops.money", "early")) {
    expect_true(still_hold(result$reads))
    assign(name, identity)
    expect_false(still_hold(result$reads), label = name)
    rm(list = name)
  }
})

test_that("functions that our own code calls are watched", {
  rate <- 2
  product <- function(a, b) a * b * rate
  name <- "product"
  members <- pairlist(f = product)
  for (code in alist(outer(1, 2, name), kronecker(1, 2, name), sweep(diag(2), 1, 2, members$f))) {
    result <- watched_call(as.function(list(code)), list())
    expect_null(result$effect)
    expect_true("rate" %in% lapply(result$reads, `[[`, "name"), label = deparse1(code))
  }
})

test_that("computing is no effect", {
  verbose <- FALSE
  data <- data.frame(u = 1:3, g = factor(c("a", "b", "a")))
  family <- binomial()
  pure <- alist(
    if (verbose) cat("x"), {
      n <- 0
      lapply(1:2, function(i) n <<- n + i)
      n
    },
    {
      e <- new.env()
      e$a <- 1
      assign("b", 2, e)
      get("b", e) + e$a
    },
    local(x + 1),
    with(data, tapply(u, g, mean)), suppressWarnings(log(-x)),
    family$linkinv(x), poisson()$linkinv(x),
    tryCatch(chol(-diag(2)), error = function(error) 0), try(stop("no"), silent = TRUE),
    stopifnot(x > 0), (function(type = c("a", "b")) match.arg(type))(), do.call("sum", list(1, 2)),
    seq(0, 1, length.out = 3), sort(c(2, 1)), solve(diag(2)), stats::pgamma(x, 2), median(1:3),
    sapply(1:2, "exp"), paste0("a", 1:2), outer(1:2, 1:2), apply(diag(2), 1, sum), data[1:2, "u"],
    isSymmetric(diag(2)), eval(quote(x + 1)), structure(1, class = "plain"), rev(cumsum(1:3)),
    stats::setNames(1, "a"), det(diag(2)), qr.solve(diag(2), 1:2), var(1:3), factor(1:2),
    head(1:3, 2), cbind(x, 1), approx(1:2, 1:2, 1.5)$y
  )
  for (code in pure) expect_null(effect_of(code, 1), label = deparse1(code))
})

test_that("effects are named", {
  count <- 0
  store <- new.env()
  holder <- list(store = store, say = function(...) cat(""))
  makeActiveBinding("ticking", function() 1, environment())
  Ops.money <- function(e1, e2) 0
  speak <- function(x) UseMethod("speak")
  speak.default <- function(x) print(x)
  say <- holder$say
  noisy <- function(...) length(list(cat("")))
  labelled <- structure(1, store = store)
  path <- withr::local_tempfile()
  withr::local_seed(1)
  effects <- alist(
    "`count` with <<-" = count <<- 1, "`count` with <<-" = count[1] <<- 1,
    "environment `store`" = store$a, "environment `holder`" = holder$say,
    "cat\\(\\)" = cat("a"), "cat\\(\\)" = base::cat("a"), "cat\\(\\)" = outer(1, 1, function(...) {
      say()
      1
    }), "cat\\(\\)" = do.call(paste0("c", "at"), list("a")), "print\\(\\)" = speak(x),
    "message" = message("a"), "warning" = log(-1), "random" = runif(1), "random" = sample(3),
    "random" = stats::rgamma(1, 1), "random" = set.seed(1), "clock" = Sys.time(),
    "clock" = proc.time(), "options" = getOption("digits"), "Sys.getenv" = Sys.getenv("HOME"),
    "files" = file.exists(path), "parent.frame" = parent.frame(), "get\\(\\)" = get("count"),
    "exists\\(\\)" = exists("count"), "globalenv" = eval(quote(1), globalenv()),
    "environment\\(\\)" = environment(say), "parent.env" = parent.env(environment()),
    "assign\\(\\)" = assign("count", 2, inherits = TRUE), "sys.call" = sys.call(-1),
    "active binding" = ticking, "Ops.money" = structure(1, class = "money") + 1,
    "Ops.money" = {
      class(x) <- "money"
      x + 1
    }, "code of its arguments" = substitute(x),
    "code of its arguments" = match.call(), "package utils" = utils::object.size(1),
    "<<-" = do.call("<<-", list("count", 1)), "attr" = attributes(labelled)$store,
    "cat\\(\\)" = outer(1, 1, paste0("no", "isy")),
    "at random" = max.col(diag(2)), "gpuStats" = clmatrix::gpuStats(),
    "returns a function" = function() x, "S4" = methods::new("numeric")
  )
  for (i in seq_along(effects)) {
    expect_match(toString(effect_of(effects[[i]], 1)), names(effects)[i],
                 label = deparse1(effects[[i]]))
  }
  expect_match(effect_of(quote(1), x = store), "environment `x`")
})

test_that("an effect happens once, and an error comes through unchanged", {
  calls <- integer()
  fn <- function(x) {
    calls[length(calls) + 1L] <<- x
    cat(deparse(substitute(x)), length(calls))
    stats::runif(1)
  }
  withr::local_seed(1)
  expect_output(result <- watched_call(fn, list(x = 5L)), "^x 1$")
  expect_identical(calls, 5L)
  expect_identical(result$value, withr::with_seed(1, runif(1)))
  failing <- function(x) x[[1]][[3]] <- stop(errorCondition("no", class = "own"))
  expect_error(watched_call(failing, list(1)), class = "own")
  error <- tryCatch(watched_call(function(x) stop("no"), list(x = 1)), error = identity)
  expect_identical(conditionCall(error), quote(fn(x = x)))
  expect_null(tracing$watcher)
})

test_that("methods that dispatch would reach unseen are effects", {
  length.sized <- function(x) 3L
  sized <- structure(list(), class = "sized")
  expect_match(watched_call(function(x) length(x), list(sized))$effect, "length.sized")
  formal <- asS4(base::structure(1, class = base::structure("Own", package = ".GlobalEnv")))
  expect_match(watched_call(function(x) 1, list(formal))$effect, "S4 class Own")
})

test_that("a call can be stopped before any of its effects", {
  count <- 0
  codes <- alist(try(stop("no")), message("a"), warning("a"), print(1), stats::rnorm(1), sample(2),
                 tryCatch(cat("a"), finally = cat("b")))
  withr::local_seed(1)
  seed <- .Random.seed
  for (code in codes) {
    fn <- eval(bquote(function() {
      on.exit(count <<- count + 1)
      .(code)
    }))
    errors <- utils::capture.output(type = "message", expect_silent(
      effect <- callCC(function(jump) watched_call(fn, list(), on_effect = jump))
    ))
    expect_length(errors, 0L)
    expect_no_match(effect, "count")
  }
  expect_identical(count, 0)
  expect_identical(.Random.seed, seed)
  expect_null(tracing$watcher)
})

test_that("a watch sees into a gradient that was made before it", {
  skip_without_device()
  weight <- 2
  slopes <- gpuGrad(function(x) weight * max(0, x))
  slopes(1:2)
  result <- watched_call(slopes, list(c(1, 3)))
  expect_null(result$effect)
  expect_identical(result$value$gradient, c(0, 2))
  weight <- 3
  expect_false(still_hold(result$reads))
})

test_that("an argument of the function's maker is evaluated once, and its draws stand", {
  skip_without_device()
  scaling <- function(factor) function(x) x * factor
  withr::local_seed(1)
  scaled <- gpuCompile(scaling(stats::rnorm(1) + length(message("once"))))
  expect_message(expect_warning(first <- scaled(1), NA), "once")
  expect_identical(c(first, stats::rnorm(1)), withr::with_seed(1, stats::rnorm(2)))
  expect_identical(scaled(1), first)
  expect_output(print(scaled), "1 replay")
})
