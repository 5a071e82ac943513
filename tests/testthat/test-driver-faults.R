# What OpenCL allows, or other vendors' drivers do, but the drivers at hand do not.
skip_without_device()

test_that("a launch that fails late is an error, and what it spoilt stays one", {
  seen <- with_mock_driver(function() {
    outcome <- function(expr) tryCatch(expr, clmatrix_error = conditionMessage)
    lapply(c(TRUE, FALSE), function(unified) {
      with_device_settings(list(unified = unified, nvidia_capability = 0), {
        x <- gpuVector(c(1, 2, 3))
        gpuSync(x + 5)
        spoilt <- x + 1
        first <- outcome({
          mocked(LATE = "-59 1", expr = evaluated(spoilt))
          dependent <- evaluated(spoilt * 2)
          dependent[]
        })
        list(first = first, again = outcome(spoilt[]), used = outcome(sum(spoilt)),
             waited = outcome(mocked(LATE = "-59 1", expr = gpuSync(x - 1))),
             intact = list(x[], (x + 1)[]))
      })
    })
  })
  for (each in seen) {
    expect_match(c(each$first, each$waited), "queued work failed.*CL_INVALID_OPERATION")
    expect_match(c(each$again, each$used), "values were lost")
    expect_identical(each$intact, list(c(1, 2, 3), c(2, 3, 4)))
  }
})

test_that("each way of lacking memory is met by a collection, and each error has a name", {
  seen <- with_mock_driver(function() {
    x <- gpuVector(c(1, 2, 3))
    gpuSync(x + 1)
    attempt <- function(call, fault, unified) {
      has_collected <- FALSE
      gc()
      reg.finalizer(new.env(), function(dying) has_collected <<- TRUE)
      value <- with_device_settings(list(unified = unified), tryCatch(
        mocked(stats::setNames(fault, call), expr = (x + 1)[]),
        clmatrix_error = function(error) paste(class(error)[1L], conditionMessage(error))
      ))
      if (is.numeric(value) && !has_collected) "no collection" else value
    }
    calls <- c("clEnqueueNDRangeKernel", "clEnqueueMapBuffer", "clEnqueueReadBuffer")
    each_call <- function(fault) unname(Map(attempt, calls, fault, c(TRUE, TRUE, FALSE)))
    list(once = each_call(c("-5 1", "-12 1", "-4 1")), always = each_call("-5 99"),
         group = attempt(calls[1L], "-54 1", TRUE), unknown = attempt(calls[1L], "-777 1", TRUE),
         build = tryCatch(mocked(clBuildProgram = "-3 1", expr = gpuSync(cumsum(x))),
                          clmatrix_driver_error = conditionMessage))
  })
  expect_identical(seen$once, rep(list(c(2, 3, 4)), 3L))
  expect_match(unlist(seen$always), "^clmatrix_memory_error.*CL_(OUT_OF_RES|MEM_OBJ).*rm\\(\\)")
  expect_match(seen$group, "^clmatrix_driver_error.*CL_INVALID_WORK_GROUP_SIZE .-54.: .*smaller")
  expect_match(seen$unknown, "-777.*restart R")
  expect_match(seen$build, "CL_COMPILER_NOT_AVAILABLE.*update")
})

test_that("work-groups shrink to what a kernel allows", {
  skip_if(grepl("NVIDIA", gpuDevices()$platform[1L]), "its kernels understate their limit")
  withr::local_seed(1)
  x <- random_matrix(40, 30)
  work <- function(x) list(x * 2, colSums(x), cumsum(x), as.matrix(dist(x)), solve(crossprod(x)))
  seen <- with_mock_driver(function(work, x, small_gpu) {
    run <- function() lapply(work(gpuMatrix(x)), to_host)
    list(mocked(GROUP_LIMIT = 48, expr = with_device_settings(small_gpu, run())),
         mocked(GROUP_LIMIT = 1, expr = with_device_settings(list(), run())))
  }, `environment<-`(work, asNamespace("clmatrix")), x, small_gpu)
  expect_equal(seen, list(work(x), work(x)))
})

test_that("rough division, roots and NaNs give R's results all the same", {
  withr::local_seed(1)
  spread <- function() rnorm(3000) * 10^runif(3000, -15, 15)
  a <- as_float_values(c(1:300, 0, -0, Inf, NA, NaN, 3e38, 2e-38, spread()))
  b <- as_float_values(c(1:300, 0, 5, -2, 1, 1, 3e38, 3e-38, spread()))
  seen <- with_mock_driver(function(a, b) {
    float <- function(x) gpuVector(x, type = "float")
    rough <- with_device_settings(list(exact_division = FALSE), c(
      mocked(FROM = "a / b", TO = "a * (1 / b)", expr = lapply(
        list(float(a) / b, float(1:300) %/% 1:300, round(float(1:300) / 7, 2)), to_host
      )),
      with_device_settings(list(stream.longest_interpreted = 0), mocked(
        FROM = "// R rounds after", TO = "#undef sqrt\n#define sqrt(x) (1 / rsqrt(x))\n//",
        expr = list(sqrt(abs(float(a)))[])
      ))
    ))
    lossy <- with_device_settings(list(gpu = TRUE, nvidia_capability = 0), mocked(
      FROM = "(a + b,", TO = "(isnan(a + b) ? NAN : a + b,", expr = (gpuVector(c(NA, NaN)) + 1)[]
    ))
    list(rough, lossy)
  }, a, b)
  want <- list(a / b, rep(1, 300), round(1:300 / 7, 2), sqrt(abs(a)))
  expect_identical(seen[[1L]], lapply(want, as_float_values))
  expect_identical(is.nan(seen[[2L]]), c(FALSE, TRUE))
})

test_that("groups that wait for each other in vain give an error", {
  skip_if(gpuDevices()$type[1L] != "cpu" || gpuDevices()$units[1L] < 2)
  withr::local_seed(1)
  seen <- with_mock_driver(function(x, settings) {
    # No group has the stamp that another expects, and each is nearly out of patience.
    confusion <- "uint looks = 16777000; first_stamp += 99 * get_group_id(0);"
    with_device_settings(settings, mocked(FROM = "uint looks = 0;", TO = confusion, expr = {
      failure <- function(expr) tryCatch(gpuSync(expr), clmatrix_device_error = conditionMessage)
      list(failure(solve(gpuMatrix(x))), failure(qr(gpuMatrix(x))), sum(gpuVector(1:3)))
    }))
  }, random_matrix(130, 130), c(small_gpu, factor.groups_can_wait = 1))
  expect_match(unlist(seen[1:2]), "waited for each other")
  expect_identical(seen[[3L]], 6L)
})

test_that("doubles keep their smallest values where floats do not", {
  with_device_settings(list(denormals = FALSE), expect_as_base(V(c(1e-300, 4e-320)) / 1e10 * 2))
})

test_that("slices are shorter where doubles are slow", {
  launches <- with_mock_driver(function(settings) {
    count <- function(type, fast_doubles) {
      with_device_settings(c(settings, fast_doubles = fast_doubles, slice.work = 1e5), {
        x <- gpuSync(gpuMatrix(1, 512, 512, type = type) + 1)
        sum(startsWith(logged(gpuSync(colSums(x))), "launch"))
      })
    }
    c(count("float", TRUE), count("float", FALSE), count("double", TRUE), count("double", FALSE))
  }, small_gpu)
  expect_identical(launches[2L], launches[1L])
  expect_gt(launches[4L], launches[3L])
})

test_that("only NVIDIA cards with fast doubles try tensor cores, and none asks for events", {
  skip_if(gpuDevices()$type[1L] != "cpu")
  # A CPU's compiler knows no PTX.
  without_ptx <- c(MOCK_FROM = "define NVIDIA_CAPABILITY", MOCK_TO = "define NVIDIA_CAPABILITY 0//")
  log_on <- function(card) {
    with_mock_driver(env = c(MOCK_NVIDIA = card, without_ptx), function() {
      x <- gpuMatrix(c(1, 2, 3, 4), 2)
      # The product itself is not built.
      c(logged(sum(x)), logged(try(silent = TRUE, mocked(clBuildProgram = "-11 9",
                                                         expr = gpuSync(x %*% x)))))
    })
  }
  logs <- lapply(c("90 NVIDIA H200", "90 NVIDIA H20", "86 NVIDIA GeForce RTX 3050"), log_on)
  expect_identical(vapply(logs, is.element, NA, el = "source probe"), c(TRUE, FALSE, FALSE))
  expect_identical(unique(grep("^launch", unlist(logs), value = TRUE)), "launch alone")
})
