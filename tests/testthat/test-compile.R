skip_without_device()
withr::local_seed(1)

vectors <- lapply(1:3, function(i) gpuVector(rnorm(6)))
squares <- lapply(1:3, function(i) gpuMatrix(crossprod(matrix(rnorm(60), 10)) + diag(6)))
pairs <- Map(list, squares, vectors)

conjugate_gradients <- function(a, b) {
  x <- 0 * b
  r <- p <- b
  size <- sum(r * r)
  for (step in 1:4) {
    image <- drop(a %*% p)
    x <- x + size / sum(p * image) * p
    r <- r - size / sum(p * image) * image
    before <- size
    size <- sum(r * r)
    p <- r + size / before * p
  }
  sum(x^2)
}

test_that("a loop is replayed with one wait, and with no new buffers", {
  in_each_form(forms = list(list(host_blas = 0), c(small_gpu, reduce.last_group = 1)), {
    cache <- do.call(expect_compiled_as_written, c(conjugate_gradients, pairs, tolerance = 1e-9))
    expect_length(cache$recordings, 1L)
    expect_true(is_scheduled(cache))
    fast <- settled(conjugate_gradients, squares[[1L]], vectors[[1L]])
    gc() # The results of those calls hold buffers until then.
    before <- gpuStats()
    counts <- counted(fast(squares[[2L]], vectors[[2L]]))
    expect_identical(counts[c("uploads", "downloads", "compiles")],
                     list(uploads = 0, downloads = 1, compiles = 0))
    expect_lte(counts$bytes_in_use + counts$bytes_pooled,
               before$bytes_in_use + before$bytes_pooled)
    expect_lt(counts$launches, counted(conjugate_gradients(squares[[2L]], vectors[[2L]]))$launches)
  })
})

test_that("a reduction in parts is scheduled", {
  long <- lapply(1:2, function(i) list(gpuVector(runif(3e5))))
  with_device_settings(c(small_gpu, reduce.last_group = 1), {
    cache <- do.call(expect_compiled_as_written, c(function(x) sum(x / sum(x) * x), long))
    expect_true(is_scheduled(cache))
  })
})

test_that("work that the result does not need is left out", {
  fast <- settled(function(x) {
    unused <- sum(exp(x))
    x + 1
  }, vectors[[1L]])
  expect_identical(counted(fast(vectors[[2L]]))$launches, 1)
})

test_that("a step that is repeated is taken once", {
  fn <- function(a, x) {
    for (turn in 1:3) x <- drop(crossprod(a, 2 * a) %*% x) / sum(a) + sum(3 * a)
    x
  }
  do.call(expect_compiled_as_written, c(fn, pairs))
  once <- gpuCompile(function(a) list(crossprod(a, 2 * a), crossprod(a, 2 * a)))
  once(squares[[1L]])
  expect_identical(cache_of(once)$recordings[[1L]]$steps, 2)
})

test_that("factorisations, scans, sorts and assignments are replayed", {
  fn <- function(a, b) {
    factor <- chol(a)
    z <- cumsum(sort(backsolve(factor, b, transpose = TRUE)))
    a[2L, ] <- z
    list(solve(a, b), log_det = determinant(factor)$modulus, first = z[1L], a = a)
  }
  cache <- do.call(expect_compiled_as_written, c(fn, pairs, tolerance = 1e-9))
  expect_length(cache$recordings, 1L)
  expect_identical(cache$as_written, 0)
})

test_that("assignment in place leaves inputs, constants and earlier results alone", {
  kept <- gpuSync(gpuVector(as.numeric(1:40000)) + 0)
  fn <- function(x) {
    own <- gpuSync(gpuVector(as.numeric(40000:1)) + 0)
    y <- x * 2
    for (i in 1:3) {
      old <- y
      y[i + 1] <- y[i] + own[i]
      own[i + 1] <- old[i + 1]
      x[i] <- own[i + 1]
    }
    list(x, y, old, own)
  }
  cache <- expect_compiled_as_written(fn, list(kept), list(gpuSync(-kept)))
  expect_identical(cache$as_written, 0)
  expect_identical(kept[], as.numeric(1:40000))
  fast <- settled(fn, kept)
  first <- fast(kept)
  fast(-kept)
  expect_identical(downloaded(first), downloaded(fn(kept)))
})

test_that("arguments that were one array need not stay so", {
  fast <- settled(function(x, y) x - 2 * y, vectors[[1L]], vectors[[1L]])
  expect_equal(fast(vectors[[1L]], vectors[[2L]])[], vectors[[1L]][] - 2 * vectors[[2L]][])
})

test_that("results have the function's types, attributes and places", {
  named <- gpuMatrix(matrix(c(3, 1, 4, 1, 5, 9), 3, dimnames = list(letters[1:3], c("u", "v"))))
  fn <- function(x) {
    list(total = sum(x), count = sum(x > 2), place = which.max(x), label = "a", nothing = NULL,
         some = x[1L, 1L] * c(p = 1, q = 2), nested = list(x, colMeans(x)), scaled = scale(x))
  }
  for (type in c("double", "float")) {
    x <- gpuMatrix(named, type = type)
    cache <- expect_compiled_as_written(fn, list(x), list(x * 1.25), tolerance = 1e-5)
    expect_identical(cache$as_written, 0)
    expect_identical(typeof(settled(function(x) x / sum(x), x)(x)), type)
  }
  expect_invisible(settled(function(x) invisible(x), named)(named))
})

test_that("single numbers keep double precision beside float arrays", {
  x <- gpuVector(c(1, 2), type = "float")
  fn <- function(x) (sum(x) + 1e10) - 1e10
  expect_identical(settled(fn, x)(2 * x), 6)
})

test_that("each kind of guard holds", {
  guards <- list(
    branch = function(x) if (sum(x) > 0) x else -x,
    loop = function(x) {
      while (sum(abs(x)) > 1) x <- x / 2
      x
    },
    length = function(x) x[x > 0],
    position = function(x) x[which.max(x)],
    subscript = function(x) x[order(x)],
    count = function(x) seq_len(sum(x > 0)),
    text = function(x) sprintf("%.1f", mean(x)),
    missing = function(x) anyNA(x[c(1, 2)] + 1),
    same = function(x) identical(max(x), 1)
  )
  inputs <- list(c(1, -2, 3), c(-4, -5, 0.5), c(0.1, 0.2, 1), c(7, 1, -1))
  arguments <- lapply(inputs, function(x) list(gpuVector(x)))
  for (fn in guards) {
    cache <- do.call(expect_compiled_as_written, c(fn, arguments))
    expect_gt(cache$replays, 0)
  }
})

test_that("shapes, types, names and other values are guarded", {
  fn <- function(x, how = "sum", ...) list(do.call(how, list(x)), x * 2, ...)
  x <- vectors[[1L]]
  cache <- expect_compiled_as_written(
    fn, list(x), list(x[1:3]), list(gpuVector(1:6)), list(stats::setNames(x, letters[1:6])),
    list(x, "max"), list(x, "max", extra = TRUE), list(x, "max", other = TRUE), times = 2L
  )
  expect_length(cache$recordings, 7L)
})

test_that("ordinary numbers become inputs once they change", {
  fn <- function(x, rate, weights, n) {
    for (i in seq_len(n)) x <- x * exp(-rate) + weights
    list(x, rate * weights)
  }
  calls <- lapply(1:6, function(i) list(vectors[[1L]], i / 7, rnorm(6), 2L))
  cache <- do.call(expect_compiled_as_written, c(fn, calls, list(list(vectors[[2L]], 0, 1:6, 3L))))
  expect_lte(length(cache$recordings), 4L)
})

test_that("variables and functions from outside are read at each call", {
  shift <- 1
  data <- vectors[[1L]]
  link <- function(x) x + shift
  fast <- gpuCompile(function(x) sum(link(x) * data))
  check <- function() {
    for (call in 1:2) expect_equal(fast(vectors[[3L]]), sum(link(vectors[[3L]]) * data))
  }
  check()
  data <- vectors[[2L]]
  check()
  expect_length(cache_of(fast)$recordings, 1L)
  for (shift in 2:4 / 2) check()
  link <- abs
  check()
  sum <- max
  check()
})

test_that("recordings are bounded", {
  fast <- gpuCompile(function(x) x + 1)
  for (n in 1:20) expect_identical(fast(gpuVector(1, n))[], rep(2, n))
  expect_length(cache_of(fast)$recordings, most_recordings)
  expect_output(print(fast), "the calls keep differing")
})

test_that("effects happen once, with ordinary numbers, and printing says why", {
  total <- 0
  counting <- gpuCompile(function(x) total <<- total + sum(x))
  for (call in 1:3) counting(gpuVector(c(1, 2)))
  expect_identical(total, 9)
  expect_output(print(counting), "assigns to `total` with <<-")

  talking <- gpuCompile(function(x) print(sum(x)))
  for (call in 1:3) expect_identical(capture.output(y <- talking(gpuVector(c(1, 2)))), "[1] 3")

  noisy <- function(x) x + stats::rnorm(6)
  fast <- gpuCompile(noisy)
  draws <- function(fn) withr::with_seed(1, replicate(3, fn(vectors[[1L]])[]))
  expect_identical(draws(fast), draws(noisy))
})

test_that("an effect on one path leaves the others compiled", {
  fast <- settled(function(x) {
    if (sum(x) < 0) message("negative")
    x
  }, gpuVector(1, 2))
  expect_message(fast(gpuVector(-1, 2)), "negative")
  replays <- cache_of(fast)$replays
  expect_silent(fast(gpuVector(2, 2)))
  expect_identical(cache_of(fast)$replays, replays + 1)
})

test_that("random draws on the device are those of the function", {
  fn <- function(x) {
    x <- x + gpuRnorm(6)
    if (sum(x) > 0) x * gpuRunif(6) else x
  }
  fast <- gpuCompile(fn)
  draws <- function(fn) withr::with_seed(1, c(replicate(12, fn(0 * vectors[[1L]])[]), runif(1)))
  expect_equal(draws(fast), draws(fn), tolerance = 1e-12)
  expect_identical(cache_of(fast)$as_written, 0)
})

test_that("errors and warnings are the function's", {
  indefinite <- gpuSync(-squares[[1L]])
  failure <- function(fn) tryCatch(fn(indefinite), error = function(e) list(class(e), e$message))
  fn <- function(a) sum(chol(a))
  expect_identical(failure(settled(fn, squares[[1L]])), failure(fn))
  expect_identical(failure(gpuCompile(fn)), failure(fn))
  guarded <- function(a) tryCatch(sum(chol(a)), error = function(e) Inf)
  expect_compiled_as_written(guarded, squares[1L], list(indefinite))
  expect_compiled_as_written(guarded, list(indefinite), squares[1L])

  fast <- settled(function(x) sum(log(x)), gpuVector(1, 3))
  expect_warning(expect_identical(fast(gpuVector(-1, 3)), NaN), "NaNs produced")
  handlers <- list(function(x) tryCatch(sum(log(x)), warning = function(w) 0) * x,
                   function(x) suppressWarnings(sum(log(x))))
  for (fn in handlers) {
    fast <- settled(fn, gpuVector(1, 3))
    negative <- gpuVector(-1, 3)
    expect_identical(expect_silent(downloaded(fast(negative))), downloaded(fn(negative)))
  }
  recycling <- gpuCompile(function(x) x + 1:4)
  for (call in 1:3) expect_warning(recycling(vectors[[1L]]), "longer object length")
  expect_error(gpuCompile(1), class = "clmatrix_argument_error")
})

test_that("arguments keep their meaning", {
  fn <- function(x, unused, type = c("one", "two")) if (missing(unused)) match.arg(type) else x
  fast <- gpuCompile(fn)
  expect_identical(formals(fast), formals(fn))
  for (call in 1:2) {
    expect_identical(fast(1, type = "tw"), "two")
    expect_identical(fast(1, stop("never asked for")), 1)
  }
  labelled <- gpuCompile(function(x) deparse(substitute(x)))
  expect_identical(c(labelled(1 + 1), labelled(2)), c("1 + 1", "2"))
  bound <- gpuCompile(cbind)
  u <- v <- vectors[[1L]]
  for (call in 1:2) {
    expect_identical(c(colnames(bound(u, v)), colnames(bound(v, u))), c("u", "v", "v", "u"))
  }
})

test_that("what cannot be recorded runs as written", {
  local_fallbacks()
  long <- lapply(1:2, function(i) list(gpuVector(runif(2000))))
  cache <- do.call(expect_compiled_as_written, c(function(x) stats::fivenum(x[])[2L], long))
  expect_match(cache$reason, "downloads a vector of length 2000")
  index <- gpuIndex(squares[[1L]])
  expect_compiled_as_written(function(x) gpuSearch(index, x, 2L), vectors[1L], vectors[2L])
})

test_that("it composes with gradients and the optimiser", {
  design <- gpuMatrix(matrix(rnorm(120), 20))
  outcome <- gpuVector(rep(0:1, 10))
  misfit <- function(beta) {
    eta <- design %*% beta
    sum(log1p(exp(eta)) - outcome * eta) + sum(beta^2) / 2
  }
  arguments <- lapply(vectors, list)
  cache <- do.call(expect_compiled_as_written, c(gpuGrad(misfit), arguments))
  expect_length(cache$recordings, 1L)
  expect_identical(cache$recordings[[1L]]$guards, 0)
  gradient <- gpuGrad(gpuCompile(misfit))
  for (beta in rep(list(rnorm(6), rnorm(6), rnorm(6)), 2L)) {
    expect_equal(gradient(beta), gpuGrad(misfit)(beta))
  }
  expect_gt(cache_of(gradient)$replays, 0)
  inner <- gpuCompile(misfit)
  expect_equal(gpuGrad(function(beta) 2 * inner(beta))(1:6 / 6)$gradient,
               2 * gpuGrad(misfit)(1:6 / 6)$gradient)
  count_call <- function() calls <<- calls + 1
  # The package's own functions are not watched, so this effect does not stop the recording.
  environment(count_call) <- list2env(list(calls = 0), parent = asNamespace("clmatrix"))
  scaled <- function(par, by) {
    count_call()
    by * misfit(par$beta)
  }
  fit <- gpuOptim(list(beta = vectors[[1L]]), gpuCompile(scaled), by = 2)
  expect_equal(fit$par$beta[], gpuOptim(vectors[[1L]], misfit)$par[], tolerance = 1e-6)
  expect_identical(environment(count_call)$calls, 3)
})

test_that("a saved function records again, and a profile shows the replay", {
  fn <- function(x) sum(exp(x))
  environment(fn) <- globalenv()
  fast <- settled(fn, vectors[[1L]])
  loaded <- unserialize(serialize(fast, NULL))
  expect_length(cache_of(loaded)$recordings, 0L)
  for (call in 1:2) expect_equal(loaded(vectors[[2L]]), fn(vectors[[2L]]))
  expect_identical(cache_of(loaded)$replays, 1)
  expect_output(print(gpuProfile(fast(vectors[[2L]]))), "exp")
})

test_that("the sample of a saved function opens and replays", {
  loaded <- readRDS(test_path("fixtures", "compiled-format-1.rds"))
  for (call in 1:2) expect_identical(loaded(gpuVector(c(call, 3))), call^2 + 9)
  expect_identical(cache_of(loaded)$replays, 1)
})

test_that("a schedule outlasts a change of settings and the freeing of memory", {
  fast <- settled(function(x) sum(x * 1:6), vectors[[1L]])
  want <- sum(vectors[[2L]][] * 1:6)
  gpuFree()
  expect_equal(fast(vectors[[2L]]), want)
  with_device_settings(small_gpu, expect_equal(fast(vectors[[2L]]), want))
})

test_that("a result follows the data wherever it is kept", {
  keepers <- list(
    function(x) structure(sum(x), df = 2, class = "logLik"),
    function(x) ts(2 * x, start = 2000),
    function(x) structure(factor("a"), weight = x[2]),
    function(x) pairlist(a = 2 * x)$a,
    function(x) list(pairlist(a = 2 * x)),
    function(x) list(call("f", 2 * x))
  )
  for (fn in keepers) {
    fast <- gpuCompile(fn)
    for (k in 0:4) expect_equal(fast(gpuVector(k * c(1, 2))), fn(gpuVector(k * c(1, 2))))
  }
  expect_identical(cache_of(settled(keepers[[1L]], gpuVector(1, 2)))$replays, 3)
})

test_that("a number on the device answers for its class as the ordinary one does", {
  for (fn in class_questions()) {
    cache <- expect_compiled_as_written(fn, list(gpuVector(0, 2)), list(gpuVector(c(1, 2))),
                                        times = 2)
    expect_null(cache$reason)
  }
})

test_that("ordinary arguments that have become inputs still warn and fail as they did", {
  handled <- function(x) tryCatch(log(x), warning = function(w) -1)
  expect_compiled_as_written(handled, list(c(1, 2)), list(c(2, 3)), list(c(-1, 3)), times = 1)
  caught <- function(a) tryCatch(solve(a), error = function(e) -1)
  expect_compiled_as_written(caught, list(diag(2)), list(2 * diag(2)), list(diag(c(NA, 1))),
                             times = 1)
  link <- settled(function(mu) binomial()$linkfun(mu), gpuVector(0.5, 2))
  expect_error(link(gpuVector(2, 2)), "out of range")
})

test_that("options and the form of the call are respected", {
  label <- settled(function(x) paste(sum(x)), gpuVector(1e5))
  digits <- settled(function(x) x * .Options$digits, 1)
  withr::local_options(scipen = 20, digits = 3)
  expect_identical(label(gpuVector(1e5)), "100000")
  expect_identical(digits(1), 3)
  quoting <- gpuCompile(function(x) deparse(substitute(x)))
  expect_identical(expect_silent(quoting(print(1))), "print(1)")
  counting <- gpuCompile(function(x, y) nargs())
  expect_identical((function(x, y) counting(x, y))(1), 2L)
})

test_that("a batch within a compiled function is batched, and has its own draws", {
  withr::local_options(clmatrix.fallback = "error")
  fn <- function(x) gpuMap(function(column) column + gpuRnorm(2), x)
  x <- gpuMatrix(1:4, 2)
  runs <- lapply(list(fn, gpuCompile(fn), seeing_through(fn)), function(fn) {
    withr::with_seed(1, replicate(3, fn(x)[]))
  })
  expect_identical(runs[-1L], runs[c(1L, 1L)])
})

test_that("a multivariate density downloads nothing, or two flags once its parameters vary", {
  density <- function(x, mean, sigma) {
    if (!isSymmetric(sigma, tol = 1e-8, check.attributes = FALSE)) stop("not symmetric")
    root <- tryCatch(chol(sigma), error = function(e) e)
    if (inherits(root, "error")) stop("not positive")
    -sum(log(diag(root))) - colSums(backsolve(root, t(x) - mean, transpose = TRUE)^2) / 2
  }
  x <- gpuMatrix(sin(1:6000), 2000)
  fast <- settled(density, x, 1:3, diag(3))
  expect_equal(counted(fast(x, 1:3, diag(3)))$downloads, 0)
  fast(x, 1:3, diag(3) + 1)
  expect_lte(counted(fast(x, 1:3, diag(3) + 2))$downloads, 2)
  expect_equal(fast(x, 1:3, diag(3) + 3)[], density(x[], 1:3, diag(3) + 3))
})
