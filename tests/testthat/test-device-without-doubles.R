skip_without_device()

no_doubles <- list(double = FALSE, memory = 1e9, max_buffer = 2.5e8)

test_that("float is the default, which is said once", {
  seen <- in_new_process(function(settings) {
    said <- character()
    note <- function(message) {
      said <<- c(said, conditionMessage(message))
      invokeRestart("muffleMessage")
    }
    types <- clmatrix:::with_device_settings(settings, withCallingHandlers(message = note, {
      c(typeof(gpuVector(1:3) / 2L), typeof(gpuMatrix(diag(2))), typeof(gpuRunif(2)))
    }))
    list(said = said, types = types)
  }, no_doubles)
  expect_identical(seen$types, rep("float", 3L))
  expect_length(seen$said, 1L)
  expect_match(seen$said, "no double precision.*float")
})

test_that("asking for double is an error", {
  with_device_settings(no_doubles, {
    expect_error(gpuVector(1, type = "double"), "float", class = "clmatrix_type_error")
    withr::with_options(list(clmatrix.type = "double"), {
      expect_error(gpuVector(1), "unset the option", class = "clmatrix_type_error")
    })
  })
})

test_that("what base R gives as double is float", {
  x <- c(0.5, -1, 2, 2)
  counts <- matrix(c(4L, 1L, 2L, 1L, 3L, 0L, 2L, 0L, 5L), 3)
  suppressMessages(with_device_settings(no_doubles, {
    expect_all_as_base(
      tolerance = 1e-5, scale = 1,
      mean(V(x) > 0), ifelse(V(x) > 0, 1, 0), V(1:4) / 3L, V(1:4) %/% 1.5, cumprod(V(1:4)),
      rank(V(1:4)), rowSums(M(counts)), cov(M(counts)), solve(M(counts)), M(counts) %*% 1:3,
      quantile(V(1:4)), replace(V(1:4), 2, 0.5), c(V(1:4), 0.5), `mode<-`(V(x) > 0, "numeric")
    )
    expect_identical(c(typeof(gpuSparse(counts)), typeof(gpuIndex(counts))), c("float", "float"))
  }))
})

test_that("large integers are compared and divided exactly", {
  dates <- c(20240099L, 20240100L, 20240101L, NA)
  suppressMessages(with_device_settings(no_doubles, expect_all_as_base(
    V(dates) == 20240101, 20240100 < V(dates), V(dates) %% 100, V(dates) %/% c(100, -1e4),
    V(1:2) %% 0, 5 %/% V(0:1), V(1:2) > 1.5, V(1:2) < 1e10, V(1:2) > NaN
  )))
})

test_that("the default is that of the object's device, not of the current one", {
  skip_without_two_devices()
  suppressMessages(with_device_settings(no_doubles, {
    here <- gpuVector(1:3)
    there <- gpuVector(1:3, device = 2)
    expect_identical(c(typeof(there / 2), withGpu(2, typeof(here / 2))), c("double", "float"))
    expect_identical(typeof(gpuVector(c(1, 2), device = 2)), "double")
    expect_identical(typeof(gpuMatrix(diag(4), device = 1:2)), "float")
    expect_identical(typeof(gpuVector(there / 2, device = 1)), "float")
  }))
})

test_that("gpuOptim with an ordinary par stays on the host, in double", {
  target <- 1 + 1:600 / 7e4
  used <- with_device_settings(no_doubles, counted({
    fit <- gpuOptim(numeric(600), function(p) sum((p - target)^2), function(p) 2 * (p - target))
    NULL
  }))
  expect_equal(fit$par, target, tolerance = 1e-9)
  expect_identical(used$launches + used$uploads, 0)
})

test_that("its inverse Hessian can be computed with", {
  suppressMessages(with_device_settings(no_doubles, {
    fit <- gpuOptim(c(3, 4), function(p) sum((p - 1)^2), hessian = TRUE)
    expect_equal((2 * fit$inverse_hessian)[], 2 * to_host(unclass(fit)$inverse_hessian),
                 tolerance = 1e-6)
  }))
})

test_that("the README's example and the vignettes run unchanged", {
  skip_on_cran()
  skip_if_not_installed("knitr")
  root <- normalizePath(test_path("..", ".."))
  skip_if_not(file.exists(file.path(root, "README.md")), "the sources are not at hand")
  failures <- in_new_process(timeout = 900, function(root, settings) {
    readme <- readLines(file.path(root, "README.md"))
    example <- readme[-seq_len(match("```r", readme))]
    example <- example[seq_len(match("```", example) - 1L)]
    setwd(tempdir())
    knitr::opts_chunk$set(error = FALSE)
    failure <- function(name, expr) {
      tryCatch({
        clmatrix:::with_device_settings(settings, expr)
        NULL
      }, error = function(error) paste(name, conditionMessage(error)))
    }
    vignettes <- list.files(file.path(root, "vignettes"), "Rmd$", full.names = TRUE)
    c(failure("README", eval(parse(text = example), new.env())),
      unlist(lapply(vignettes, function(file) {
        failure(basename(file), knitr::knit(file, quiet = TRUE, envir = new.env()))
      })))
  }, root, no_doubles)
  expect_null(failures)
})
