skip_without_device()

soak <- function(count) {
  set.seed(1)
  steps <- alist(
    (a + b + row(a)) %% 9, (a - b * (b > 3)) %% 7, t(b), `[<-`(a, , j, value = b[j, ]),
    `[<-`(a, j, j, value = j), (a %*% b + col(b)) %% 7, a[rows, ], (a - rowSums(b > 2)) %% 5,
    `dim<-`(cumsum(b) %% 11, dim(a)), `[<-`(a, b > 3, value = 0), rbind(a[-1L, ], b[1L, ]),
    `dim<-`(sort(a), dim(a)), (a + max(b)) %% 13
  )
  # Just large enough to be assigned in place.
  host <- replicate(6L, matrix(sample(0:9, 96^2, TRUE) + 0, 96), simplify = FALSE)
  device <- lapply(host, gpuMatrix)
  refusals <- wrong <- 0
  unless_refused <- function(expr) {
    tryCatch(expr, error = function(error) {
      if (!grepl("are needed on", conditionMessage(error))) stop(error)
      refusals <<- refusals + 1
      NULL
    })
  }
  settings <- list(memory.refusal_odds = count %/% 30, stream.longest_interpreted = 1e4)
  clmatrix:::with_device_settings(settings, for (i in seq_len(count)) {
    slots <- sample(6L, 3L, replace = TRUE)
    step <- sample(steps, 1L)[[1L]]
    extras <- list(j = sample(96L, 1L), rows = sample(96L))
    run <- function(arrays) eval(step, c(setNames(arrays[slots[1:2]], c("a", "b")), extras))
    result <- unless_refused(run(device))
    if (is.null(result)) next
    host[[slots[3L]]] <- run(host)
    device[[slots[3L]]] <- result
    if (i %% 10 == 0) wrong <- wrong + isFALSE(unless_refused(all(result == host[[slots[3L]]])))
  })
  wrong <- wrong + !identical(lapply(device, as.matrix), host)
  rm(device, result)
  list(wrong = wrong, was_refused = refusals > 0, bytes_in_use = gpuFree()$bytes_in_use)
}

test_that("random operations under refused allocations end right, with no memory in use", {
  count <- as.numeric(Sys.getenv("CLMATRIX_SOAK", "3000"))
  expect_identical(in_new_process(soak, count, timeout = 300 + count / 100),
                   list(wrong = 0, was_refused = TRUE, bytes_in_use = 0))
})
