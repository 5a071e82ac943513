skip_without_device()

reloaded <- function(x, ...) unserialize(serialize(x, NULL, ...))

test_that("objects of every type are saved whole, pending or not", {
  expect_all_as_base(
    reloaded(M(titled) * 2), reloaded(VF(specials)), reloaded(M(flags)),
    reloaded(V(whole_specials)),
    reloaded(M(matrix(0, 0, 2))), reloaded(reloaded(M(scale(wide)))), reloaded(V(named)) + V(named)
  )
  expect_identical(typeof(reloaded(gpuVector(1, type = "float"))), "float")
})

test_that("a loaded object is uploaded on first use, and a shared one is stored once", {
  x <- gpuVector(runif(1000))
  expect_lt(length(serialize(list(x, x, x), NULL)), 10000)
  loaded <- reloaded(x)
  expect_identical(counted(as.vector(loaded))$uploads, 0)
  expect_identical(counted(list(loaded + 1, loaded + 2))$uploads, 1)
})

test_that("a new process opens a saved object, with the package not yet loaded", {
  skip_if_not_installed("callr")
  file <- withr::local_tempfile()
  saveRDS(gpuMatrix(titled) + 1, file)
  expect_identical(callr::r(function(file) as.matrix(readRDS(file) * 2), list(file)),
                   2 * titled + 2)
})

test_that("the sample of format 1 opens", {
  saved <- readRDS(test_path("fixtures", "format-1.rds"))
  expect_identical(vapply(saved, typeof, "", USE.NAMES = FALSE),
                   c("double", "float", "integer", "logical"))
  expect_identical(unname(downloaded(saved)),
                   list(structure(titled, unit = "m"), specials, c(a = 1L, b = NA), flags))
  expect_identical(is.nan(as.vector(saved[[2L]] + 0)), is.nan(specials))
})

test_that("newer, damaged and version 2 data get a clear error", {
  edited <- function(from, to) {
    text <- rawToChar(serialize(gpuVector(c(1.5, 2.5)), NULL, ascii = TRUE))
    unserialize(charToRaw(sub(from, to, text, fixed = TRUE)))
  }
  newer <- edited("\n4\n13\n1\n1\n", "\n4\n13\n1\n2\n")
  expect_error(newer + 1, "newer clmatrix", class = "clmatrix_format_error")
  expect_error(edited("14\n2\n1.5\n", "14\n1\n") + 1, "damaged", class = "clmatrix_format_error")
  expect_error(edited("double", "trebly") + 1, "damaged", class = "clmatrix_format_error")
  expect_error(reloaded(gpuVector(1), version = 2) + 1, "version = 3",
               class = "clmatrix_format_error")
})

test_that("save(), and knitr's cache, carry objects to a new process on another device", {
  skip_if_not_installed("knitr")
  skip_if_not_installed("codetools") # For the cache.
  folder <- withr::local_tempdir()
  fit <- gpuOptim(c(1, 1), function(p) sum(1:2 * p^2), function(p) 2 * 1:2 * p,
                  control = list(device = gpuDevice()))
  pending <- gpuMatrix(titled) %*% t(titled)
  save(fit, pending, file = file.path(folder, "saved.RData"))
  writeLines(c("```{r, cache = TRUE}", "cat('x', file = 'runs', append = TRUE)",
               "cached <- gpuVector(1:3) * 2L", "```"), file.path(folder, "report.Rmd"))
  reopen <- function(folder) {
    setwd(folder)
    gpuUse(nrow(gpuDevices()))
    load("saved.RData")
    knitr::knit("report.Rmd", quiet = TRUE, envir = environment())
    list((pending + 0)[], (fit$inverse_hessian + 0)[], sum(cached), readChar("runs", 9L))
  }
  for (time in 1:2) {
    expect_equal(in_new_process(reopen, folder, env = c(POCL_DEVICES = "pthread pthread")),
                 list(titled %*% t(titled), fit$inverse_hessian[], 12L, "x"))
  }
})
