skip_without_device()

test_that("a forked child gets an error and does not hang", {
  skip_on_os("windows")
  seen <- in_new_process(function() {
    x <- gpuSync(gpuVector(1:3))
    job <- parallel::mcparallel(tryCatch(x * 2L, clmatrix_device_error = conditionMessage))
    parallel::mccollect(job)[[1L]]
  })
  expect_match(seen, "PSOCK")
})

test_that("PSOCK workers take and return device objects", {
  cluster <- parallel::makePSOCKcluster(1L)
  withr::defer(parallel::stopCluster(cluster))
  doubled <- parallel::clusterCall(cluster, `*`, gpuMatrix(titled) + 1, 2)[[1L]]
  expect_identical(to_host(doubled - 2), 2 * titled)
})

test_that("work cut into slices gives the same results", {
  withr::local_seed(1)
  x <- random_matrix(300, 200)
  in_each_form(forms = list(c(compiled, slice.work = 2000), c(small_gpu, slice.work = 2000)), {
    expect_all_as_base(scale = 10, M(x) * 2, rowSums(M(x)), sum(M(x)), dist(M(x), "manhattan"))
  })
})

test_that("so do the library calls of a CPU device", {
  withr::local_seed(1)
  x <- random_matrix(530, 530)
  positive <- crossprod(x) + diag(530)
  with_device_settings(list(slice.work = 2000), expect_all_as_base(
    scale = 10, tolerance = 1e-8,
    M(x) %*% x[, 1:9], tcrossprod(M(x[1:9, ]), x), crossprod(M(x)), tcrossprod(M(x)), solve(M(x)),
    chol(M(positive)), chol(M(replace(positive, 530 * 300 + 301, -1))), determinant(M(x)),
    solve(M(cbind(x[, -1L], 0)))
  ))
})

test_that("an interrupt stops work that would take many minutes, and leaves objects valid", {
  skip_on_os("windows")
  seen <- in_new_process(timeout = 90, function() {
    x <- gpuVector(as.double(1:3e6))
    endless <- function(n) sum(lgamma(outer(x[1:n], x[1:n], "+")))
    endless(300)
    system2("sh", c("-c", shQuote(paste("sleep 1; kill -INT", Sys.getpid()))), wait = FALSE)
    list(tryCatch(endless(3e6), interrupt = function(condition) "stopped"), sum(x))
  })
  expect_identical(seen, list("stopped", sum(1:3e6)))
})

test_that("a time limit is an ordinary error, and work goes on after a resumed interrupt", {
  skip_on_os("windows")
  seen <- in_new_process(timeout = 120, function() {
    x <- gpuVector(as.double(1:3e6))
    total <- function(n) sum(lgamma(outer(x[1:n], x[1:n], "+")))
    total(300)
    limited <- tryCatch(error = function(error) "an error", finally = setTimeLimit(), {
      setTimeLimit(elapsed = 0.3, transient = TRUE)
      total(3e6)
    })
    square <- gpuSync(gpuMatrix(1, 1000, 1000) + 1)
    resumed <- 0
    resume <- function(condition) {
      resumed <<- resumed + 1
      invokeRestart("resume")
    }
    sums <- NULL
    signals <- paste("for i in 1 2 3; do sleep 0.2; kill -INT", Sys.getpid(), "; done")
    clmatrix:::with_device_settings(list(slice.work = 1e5), {
      sum(square %*% square)
      system2("sh", c("-c", shQuote(signals)), wait = FALSE)
      withCallingHandlers(while (resumed < 3) sums <- c(sums, list(sum(square %*% square))),
                          interrupt = resume)
    })
    list(limited, unique(sums))
  })
  expect_identical(seen, list("an error", list(4e9)))
})

test_that("a CPU device that the host refuses memory collects, and then gives an error", {
  skip_if(!nzchar(Sys.which("prlimit")) || gpuDevices()$type[1L] != "cpu")
  skip_if(nzchar(Sys.getenv("ASAN_OPTIONS")), "the sanitizer needs unlimited addresses")
  seen <- in_new_process(function() {
    x <- gpuSync(gpuVector(1, 5e6) + 0)
    sum(x)
    size <- grep("VmSize", readLines("/proc/self/status"), value = TRUE)
    limit <- 1024 * as.numeric(gsub("[^0-9]", "", size)) + 600e6
    system2("prlimit", c("--pid", Sys.getpid(), sprintf("--as=%.0f", limit)))
    # This garbage is old, so only a full collection frees it.
    for (turn in 1:4) {
      held <- NULL
      held <- lapply(1:4, function(i) gpuSync(x + i))
      gc()
    }
    kept <- list()
    refusal <- tryCatch(for (i in 1:100) kept[[i]] <- gpuSync(x + i),
                        clmatrix_memory_error = conditionMessage)
    kept <- held <- NULL
    list(refusal, length(gpuVector(1, 3e7, "logical")[]), sum(x + 1))
  })
  expect_match(seen[[1L]], "the host refuses")
  expect_identical(seen[-1L], list(30000000L, 1e7))
})

test_that("unloading, loading again and quitting with work queued are clean", {
  skip_if_not_installed("callr")
  script <- withr::local_tempfile(lines = c(
    "library(clmatrix); x <- gpuVector(runif(1e5)); y <- cumsum(x); unloadNamespace('clmatrix')",
    "rm(y); invisible(gc()); library(clmatrix); cat(length(sort(x))); z <- cumsum(x)"
  ))
  result <- callr::rscript(script, show = FALSE)
  expect_identical(result[c("status", "stdout", "stderr")],
                   list(status = 0L, stdout = "100000", stderr = ""))
})
