test_that("the result has optim's parts, with names and extra arguments", {
  calls <- c(`function` = 0L, gradient = 0L)
  fn <- function(p, goal) {
    calls[[1L]] <<- calls[[1L]] + 1L
    (p[["a"]] - goal)^2 + cosh(p[["b"]])
  }
  gr <- function(p, goal) {
    calls[[2L]] <<- calls[[2L]] + 1L
    c(2 * (p[["a"]] - goal), sinh(p[["b"]]))
  }
  fit <- gpuOptim(c(a = 0L, b = 1L), fn, gr, goal = 3)
  expect_identical(names(fit)[1:5], c("par", "value", "counts", "convergence", "message"))
  expect_identical(fit$counts, calls)
  expect_equal(fit$par, c(a = 3, b = 0), tolerance = 1e-6)
  expect_identical(fit$value, fn(fit$par, 3))
  expect_identical(fit$gradient, stats::setNames(gr(fit$par, 3), c("a", "b")))
  expect_identical(nrow(fit$history), fit$iterations + 1L)
  expect_identical(dim(gpuOptim(diag(2), function(x) sum((x - 2)^2))$par), c(2L, 2L))
})

test_that("fnscale maximises, and the result is in fn's own terms", {
  fit <- gpuOptim(c(1, 2), function(x) 5 - sum(c(1, 4) * x^2), function(x) -c(2, 8) * x,
                  control = list(fnscale = -10, gradtol = 1e-12), hessian = TRUE)
  expect_equal(fit$value, 5)
  expect_equal(fit$hessian, diag(c(-2, -8)))
  expect_equal(as.matrix(fit$inverse_hessian), diag(-1 / c(2, 8)), tolerance = 0.05)
})

test_that("parscale is a change of units", {
  units <- c(2^-20, 2^12)
  for (has_gradient in c(TRUE, FALSE)) {
    plain <- gpuOptim(banana$start, banana$fn, if (has_gradient) banana$gr)
    scaled <- gpuOptim(banana$start * units, function(x) banana$fn(x / units),
                       if (has_gradient) function(x) banana$gr(x / units) / units,
                       control = list(parscale = units))
    expect_equal(scaled$history, plain$history)
    expect_equal(scaled$par / units, plain$par)
  }
})

test_that("maxit, reltol, abstol and their L-BFGS-B names stop a run and say why", {
  limited <- solved(banana, control = list(maxit = 3))
  expect_identical(c(limited$convergence, limited$iterations), c(1L, 3L))
  expect_identical(solved(banana, control = list(maxit = 0))$par, banana$start)
  expect_match(solved(banana, control = list(reltol = 0.01))$message, "reltol")
  expect_match(solved(banana, control = list(factr = 1e14))$message, "reltol")
  early <- solved(banana, control = list(abstol = 0.5))
  expect_match(early$message, "abstol")
  expect_identical(sum(early$history$value <= 0.5), 1L)
  expect_identical(sum(solved(banana, control = list(pgtol = 1))$history$gradient <= 1), 1L)
})

test_that("finite differences and the Hessian are optim's", {
  cubic <- function(x) sum(x^3)
  fit <- gpuOptim(c(1, 2), cubic, control = list(maxit = 0, ndeps = c(0.1, 0.01)))
  expect_equal(fit$gradient, 3 * c(1, 2)^2 + c(0.1, 0.01)^2)
  for (gr in list(banana$gr, NULL)) {
    fit <- gpuOptim(c(a = -1.2, b = 1), banana$fn, gr, hessian = TRUE)
    expect_equal(fit$hessian, optimHess(fit$par, banana$fn, gr), tolerance = 1e-6)
  }
})

test_that("fixed parameters stay put", {
  for (fixed in list("b", 2, c(FALSE, TRUE))) {
    fit <- gpuOptim(c(a = 1, b = 4), banana$fn, control = list(fixed = fixed), hessian = TRUE)
    expect_identical(fit$convergence, 0L)
    expect_identical(fit$par[["b"]], 4)
    expect_equal(fit$par[["a"]], 2, tolerance = 1e-3)
    expect_identical(which(!is.na(fit$hessian)), 1L)
  }
  expect_identical(solved(banana, control = list(fixed = 1:2))$iterations, 0L)
})

test_that("a warm start saves steps", {
  problem <- bowl(20)
  first <- solved(problem, control = list(gradtol = 1e-3))
  cold <- solved(problem, start = first$par)
  expect_lt(solved(problem, start = first)$iterations, cold$iterations)
  newton <- gpuOptim(c(1, 2), function(x) sum(c(1, 50) * x^2), function(x) c(2, 100) * x,
                     control = list(inverse_hessian = diag(1 / c(2, 100))))
  expect_identical(newton$iterations, 1L)
  expect_identical(solved(banana, control = list(inverse_hessian = -diag(2)))$convergence, 0L)
})

test_that("the gradient check names the wrong parameter", {
  control <- list(check_gradient = TRUE)
  expect_identical(solved(banana, control = control)$history, solved(banana)$history)
  expect_error(gpuOptim(c(a = -1.2, b = 1), banana$fn, function(x) banana$gr(x) * c(1, 1.01),
                        control = control), "parameter 2 \\(b\\)",
               class = "clmatrix_argument_error")
})

test_that("a run can be traced, followed, printed and plotted", {
  lines <- capture.output(fit <- solved(banana, control = list(trace = 1, REPORT = 5)))
  expect_length(lines, fit$iterations %/% 5 + 2)
  seen <- NULL
  solved(banana, control = list(progress = function(now) seen <<- rbind(seen, list2DF(now))))
  expect_equal(seen, fit$history)
  impatient <- optim_reporter(list(trace = 0, progress = TRUE), seconds_between_messages = 0)
  expect_message(impatient(7, 1.5, 0.1, 9), "iteration +7")
  expect_silent(solved(banana, control = list(progress = TRUE)))

  expect_output(expect_invisible(print(fit)), "converged: no decrease")
  expect_output(print(solved(bowl(12))), "first 10 of 12 parameters")
  expect_silent(plot(fit, col = 2, xlab = "Step"))
  expect_silent(plot(gpuOptim(0, function(x) x^2)))
})

test_that("an interrupt keeps the best point", {
  skip_on_os("windows")
  outcome <- in_new_process(function() {
    values <- NULL
    fn <- function(x) {
      if (length(values) == 6L) {
        tools::pskill(Sys.getpid(), tools::SIGINT)
        # Sys.sleep() swaps the signal handler, which could race with the signal.
        deadline <- Sys.time() + 10
        while (Sys.time() < deadline) NULL
      }
      values <<- c(values, sum(cosh(x)))
      sum(cosh(x))
    }
    warned <- NULL
    fit <- withCallingHandlers(gpuOptim(c(5, 9), fn, sinh), warning = function(warning) {
      warned <<- conditionMessage(warning)
      invokeRestart("muffleWarning")
    })
    list(fit = fit, values = values, warned = warned)
  })
  expect_identical(outcome$fit$convergence, 2L)
  expect_identical(outcome$fit$value, min(outcome$values))
  expect_identical(outcome$fit$value, sum(cosh(outcome$fit$par)))
  expect_match(outcome$warned, "interrupted")
})

test_that("conditions from fn pass through, and runs nest", {
  too_far <- errorCondition("too far", class = "mine")
  fragile <- function(x) if (x[1] > 0) stop(too_far) else banana$fn(x)
  expect_error(gpuOptim(banana$start, fragile, banana$gr), class = "mine")
  profile <- function(a) gpuOptim(0, function(b) (b - a)^2 + (a - 2)^2)$value
  expect_equal(gpuOptim(0, profile)$par, 2, tolerance = 1e-5)
})

test_that("stats4::mle takes it as its optimizer", {
  skip_if_not_installed("stats4")
  misfit <- function(mean = 20, sd = 5) -sum(dnorm(mtcars$mpg, mean, sd, log = TRUE))
  expected <- stats4::mle(misfit, control = list(reltol = 1e-14))
  for (fit in list(stats4::mle(misfit, optim = gpuOptim),
                   stats4::mle(misfit, optim = gpuOptim, lower = c(0, 1)))) {
    expect_equal(stats4::coef(fit), stats4::coef(expected), tolerance = 1e-5)
    expect_equal(stats4::vcov(fit), stats4::vcov(expected), tolerance = 1e-4)
  }
})

test_that("bad input gets an error that names it", {
  expect_refused <- function(pattern, ...) {
    expect_error(gpuOptim(...), pattern, class = "clmatrix_error")
  }
  expect_refused("`par`", "a", sum)
  expect_refused("`par`", numeric(), sum)
  expect_refused("`par`", c(1, NA), sum)
  expect_refused("`fn` must be a function", 1, 2)
  expect_refused("`fn` must return one number, not a vector of length 2", 1:2, identity)
  expect_refused("`fn` must return one number", 1, as.character)
  expect_refused("`gr` must return one number for each of the 2", 1:2, sum, sum)
  expect_refused("`method`", 1, sum, method = "Nelder-Mead")
  expect_refused("`lower`", 1:3, sum, lower = 1:2)
  expect_refused("parameter 2", 1:2, sum, lower = c(0, 2), upper = 1)
  expect_refused("`control`", 1, sum, control = list(1))
  wrong <- list(maxit = -1, fnscale = 0, parscale = c(1, 0), ndeps = 1:3, gradtol = NA, lmm = 0,
                type = "integer", scaling = "some", fixed = "z", inverse_hessian = diag(3),
                progress = "yes")
  for (name in names(wrong)) expect_refused(name, 1:2, sum, control = wrong[name])
  expect_warning(solved(banana, control = list(maxiter = 1)), "unknown names in control: maxiter")
  skip_without_device()
  expect_refused("`par`", gpuMatrix(1), sum, sum)
})

test_that("compiled code links to the C entry point", {
  skip_on_cran()
  client <- normalizePath(test_path("fixtures", "optim-client.c"))
  withr::local_dir(withr::local_tempdir())
  file.copy(client, "client.c")
  headers <- system.file("include", package = "clmatrix")
  withr::local_envvar(PKG_CPPFLAGS = paste0("-I", shQuote(headers)))
  log <- system2(file.path(R.home("bin"), "R"), "CMD SHLIB client.c", stdout = TRUE, stderr = TRUE)
  expect_null(attr(log, "status"))
  library <- dyn.load(paste0("client", .Platform$dynlib.ext))
  withr::defer(dyn.unload(library[["path"]]))
  run <- function(start, upper) .Call(getNativeSymbolInfo("run", library), start, upper)

  expected <- solved(banana)
  expect_equal(run(banana$start, NULL), c(expected$par, 0, expected$iterations))
  expect_equal(run(banana$start, c(0.5, Inf))[1:3], c(0.5, 0.25, 0), tolerance = 1e-6)
  expect_error(run(c(100, 0), NULL), "out of range")
  expect_error(run(c(NA, 0), NULL), "par must be finite", class = "clmatrix_argument_error")
})

test_that("parameters that the functions keep are never overwritten", {
  kept <- closures <- copies <- list()
  fn <- function(x) {
    if (length(copies) %% 2L == 0L) kept[[length(kept) + 1L]] <<- x
    copies[[length(copies) + 1L]] <<- x + 0
    sum((x - 1:3)^4)
  }
  gpuOptim(c(0, 0, 0), fn, function(x) 4 * (x - 1:3)^3)
  expect_identical(kept, copies[c(TRUE, FALSE)])
  copies <- list()
  remembering <- function(x) {
    closures[[length(closures) + 1L]] <<- function() x
    fn(x + 0)
  }
  gpuOptim(c(0, 0, 0), remembering, function(x) 4 * (x - 1:3)^3)
  expect_identical(lapply(closures, do.call, list()), copies)
})

test_that("a list of numbers, recycled bounds and NA bounds are taken as optim() takes them", {
  arguments <- list(list(a = 3, b = 3, c = 3, d = 3), function(x) sum((x + 1)^2),
                    method = "L-BFGS-B", lower = c(2, NA))
  expect_equal(do.call(gpuOptim, arguments)$par, do.call(optim, arguments)$par, tolerance = 1e-5)
})
