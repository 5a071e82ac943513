# The inverse Hessian: its value, its cost and its life after the run.

textbook_matrix <- function(fit, gr, inverse = diag(nrow(fit$points))) {
  iterates <- fit$points[, fit$history$evaluations]
  for (k in seq_len(fit$iterations)) {
    s <- iterates[, k + 1] - iterates[, k]
    y <- gr(iterates[, k + 1]) - gr(iterates[, k])
    v <- diag(length(s)) - outer(y, s) / sum(s * y)
    inverse <- crossprod(v, inverse %*% v) + outer(s, s) / sum(s * y)
  }
  inverse
}

expect_textbook <- function(size, steps, control = list(), place = identity, tolerance = 1e-8) {
  problem <- chained_rosenbrock(size)
  fit <- with_points(place(problem), control = c(control, scaling = "none", maxit = steps))
  expect_identical(fit$iterations, as.integer(steps))
  inverse <- as.matrix(fit$inverse_hessian)
  expect_equal(inverse, textbook_matrix(fit, problem$gr), tolerance = tolerance)
  expect_identical(inverse, t(inverse))
}

test_that("on the host the matrix is the textbook's, before and after folds", {
  for (steps in c(5, 32, 33, 80)) expect_textbook(30, steps)
})

test_that("on a device the matrix is the textbook's, before and after folds", {
  skip_without_device()
  on_device <- list(device = gpuDevice())
  in_each_form(forms = list(list(), small_gpu), {
    for (steps in c(5, 33, 80)) expect_textbook(70, steps, on_device)
    expect_textbook(131, 40, on_device)
  })
  expect_textbook(401, 55, on_device)
  expect_textbook(70, 70, place = through_host)
})

test_that("the host and a device take the same steps, also with adaptive scaling", {
  skip_without_device()
  problem <- chained_rosenbrock(40)
  for (method in c("BFGS", "L-BFGS")) {
    run <- function(problem, ...) solved(problem, method = method, control = list(maxit = 40, ...))
    expected <- run(problem)
    for (fit in list(run(problem, device = gpuDevice()), run(through_host(problem)))) {
      expect_equal(fit$history, expected$history, tolerance = 1e-5)
    }
  }
})

test_that("L-BFGS with room for every step is BFGS", {
  run <- function(...) {
    solved(chained_rosenbrock(10), ..., control = list(scaling = "none", maxit = 15, lmm = 15))
  }
  expect_equal(run(method = "L-BFGS")$history, run()$history, tolerance = 1e-6)
  expect_null(run(method = "L-BFGS")$inverse_hessian)
})

test_that("an iteration makes two uploads, one download and at most three launches", {
  skip_without_device()
  seen <- list()
  note <- function(progress) seen[[length(seen) + 1L]] <<- unlist(gpuStats(reset = TRUE))
  solved(chained_rosenbrock(600), control = list(maxit = 150, progress = note))
  each <- do.call(rbind, seen[-(1:3)])
  expect_true(all(each[, "downloads"] == 1))
  # A fold, or more room for terms, adds one launch, and a restart repeats the product.
  expect_lte(sum(each[, "uploads"] - 2), 3)
  expect_lte(sum(each[, "launches"] > 3), 3)
  expect_lte(max(each[, "launches"]), 6)
  expect_identical(median(each[1:60, "launches"]), 2)
})

test_that("with a gpuVector only single numbers cross", {
  skip_without_device()
  problem <- bowl(1000, gpuVector, spread = 1)
  for (method in c("BFGS", "L-BFGS")) {
    waits <- NULL
    note <- function(progress) waits <<- c(waits, gpuStats()$downloads)
    traffic <- counted(fit <- solved(problem, method = method, control = list(progress = note)))
    expect_identical(fit$convergence, 0L)
    expect_s4_class(fit$par, "gpuVector")
    expect_s4_class(fit$gradient, "gpuVector")
    expect_equal(as.numeric(fit$par), problem$centre, tolerance = 1e-5)
    expect_identical(traffic$uploads, 0)
    expect_lte(traffic$download_bytes, 8 * traffic$downloads)
    expect_lte(median(diff(waits)), 6)
    # The closing survey takes a fixed number more.
    expect_lte(traffic$downloads, 8 * fit$iterations + 100)
  }
})

test_that("returning the matrix costs nothing of its size", {
  skip_without_device()
  gc()
  before <- gpuStats()$bytes_in_use
  fit <- solved(extended_rosenbrock(numeric(20000)), control = list(maxit = 5))
  expect_identical(dim(fit$inverse_hessian), c(20000L, 20000L))
  expect_lt(gpuStats()$bytes_in_use - before, 100 * 20000 * 8)
})

test_that("the matrix survives saveRDS, and the run goes on from it", {
  skip_without_device()
  problem <- chained_rosenbrock(20)
  file <- withr::local_tempfile()
  for (device in list(NULL, gpuDevice())) {
    control <- list(device = device, scaling = "none", maxit = 40)
    first <- solved(problem, control = control)
    saveRDS(first, file)
    loaded <- readRDS(file)
    inverse <- as.matrix(first$inverse_hessian)
    for (earlier in list(first, loaded)) {
      second <- with_points(problem, start = earlier, control = control)
      expect_equal(as.matrix(second$inverse_hessian), textbook_matrix(second, problem$gr, inverse))
      expect_identical(as.matrix(earlier$inverse_hessian), inverse)
    }
  }
})

test_that("a large fit saves, shows and goes on as compactly as its matrix is held", {
  skip_without_device()
  problem <- bowl(50000, spread = 1)
  fit <- solved(problem, control = list(maxit = 4))
  bytes <- serialize(fit, NULL)
  expect_lt(length(bytes), 15 * 50000 * 8)
  expect_output(str(fit), "gpuLowRank")
  loaded <- unserialize(bytes)
  expect_identical(dim(loaded[["inverse_hessian"]]), c(50000L, 50000L))
  going_on <- function(start) solved(problem, start = start, control = list(maxit = 3))$history
  expect_identical(going_on(loaded), going_on(fit))
})

test_that("a compact matrix is a gpuMatrix to its user, and starts a run as the whole one does", {
  skip_without_device()
  problem <- chained_rosenbrock(20)
  names(problem$start) <- letters[1:20]
  control <- list(scaling = "none", maxit = 5)
  first <- solved(problem, control = c(control, device = gpuDevice()))
  expect_s3_class(unclass(first)$inverse_hessian, "gpuLowRank")
  expect_s4_class(with(first, inverse_hessian), "gpuMatrix")
  expect_identical(rownames(first$inverse_hessian), letters[1:20])
  whole <- solved(problem, start = first$par,
                  control = c(control, list(inverse_hessian = first$inverse_hessian)))
  for (device in list(NULL, gpuDevice())) {
    expect_equal(solved(problem, start = first, control = c(control, device = device))$history,
                 whole$history)
  }
  first$par <- first$par[-1]
  expect_error(solved(problem, start = first), "damaged", class = "clmatrix_format_error")
})

test_that("saved fits of each format open, and go on", {
  skip_without_device()
  for (file in c("fit-format-1.rds", "fit-format-2.rds")) {
    fit <- readRDS(test_path("fixtures", file))
    expect_identical(dimnames(fit$inverse_hessian), list(c("a", "b"), c("a", "b")))
    expect_equal(unname(as.matrix(fit$inverse_hessian)), diag(1 / c(2, 8)), tolerance = 0.05)
    expect_equal(gpuOptim(fit, function(x) sum(c(1, 4) * (x - 1)^2))$par, c(a = 1, b = 1))
  }
})

test_that("a matrix that would not fit starts again", {
  skip_without_device()
  fit <- with_device_settings(list(max_buffer = 2^18), {
    solved(chained_rosenbrock(200), control = list(device = gpuDevice(), maxit = 100))
  })
  expect_identical(fit$iterations, 100L)
  expect_true(all(diff(fit$history$value) < 0))
})

test_that("small problems open no device", {
  untouched <- in_new_process(function() {
    fit <- gpuOptim(c(a = 1, b = 2), function(x) sum(cosh(x - 3)), hessian = TRUE)
    gpuOptim(fit, function(x) sum(cosh(x - 4)))
    gpuOptim(numeric(2000), function(x) sum(cosh(x - 3)), function(x) sinh(x - 3),
             method = "L-BFGS")
    saveRDS(fit, file <- tempfile())
    gpuOptim(readRDS(file), function(x) sum(cosh(x - 4)))
    list(as.matrix(fit$inverse_hessian), asNamespace("clmatrix")$state$devices, gpuStats()$launches)
  })
  expect_identical(dimnames(untouched[[1L]]), list(c("a", "b"), c("a", "b")))
  expect_null(untouched[[2L]])
  expect_identical(untouched[[3L]], 0)
})

test_that("float works on a device without doubles", {
  skip_without_device()
  with_device_settings(list(double = FALSE), {
    on_device <- list(device = gpuDevice(), type = "float")
    expect_textbook(70, 40, on_device, tolerance = 1e-2)
    expect_error(solved(banana, control = list(device = gpuDevice(), type = "double")), "float",
                 class = "clmatrix_type_error")

    problem <- bowl(50, function(x) gpuVector(x, type = "float"))
    fit <- solved(problem)
    expect_identical(fit$convergence, 0L)
    expect_identical(c(typeof(fit$par), typeof(fit$inverse_hessian)), c("float", "float"))
    expect_equal(as.numeric(fit$par), problem$centre, tolerance = 1e-5)
  })
})
