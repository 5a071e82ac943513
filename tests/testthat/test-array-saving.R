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

test_that("a loaded object is uploaded on first use", {
  x <- gpuVector(runif(1000))
  loaded <- reloaded(x)
  expect_identical(counted(as.vector(loaded))$uploads, 0)
  expect_identical(counted(list(loaded + 1, loaded + 2))$uploads, 1)
  changed <- loaded
  attr(changed, "unit") <- "m"
  changed[1] <- 2
  expect_identical(c(changed[1], loaded[1]), c(2, x[1]))
})

test_that("a new process opens a saved object, with the package not yet loaded", {
  skip_if_not_installed("callr")
  file <- withr::local_tempfile()
  saveRDS(gpuMatrix(titled) + 1, file)
  expect_identical(callr::r(function(file) as.matrix(readRDS(file) * 2), list(file)),
                   2 * titled + 2)
})

test_that("an R without the package reads the values", {
  skip_if_not_installed("callr")
  file <- withr::local_tempfile()
  saveRDS(gpuMatrix(titled, type = "float") + 1, file)
  read <- callr::r(function(file) list(unclass(readRDS(file))[, 2], loadedNamespaces()), list(file))
  expect_identical(read[[1L]], titled[, 2] + 1)
  expect_false("clmatrix" %in% read[[2L]])
})

test_that("R's older format holds the values, and equal objects are saved alike", {
  expect_all_as_base(reloaded(M(titled), version = 2), reloaded(VF(specials), version = 2))
  x <- gpuVector(1:3)
  expect_identical(serialize(x + 1L, NULL), serialize(gpuVector(2:4), NULL))
  expect_false(identical(serialize(x + 1L, NULL), serialize(x, NULL)))
})

test_that("saving raises nothing that it can put off", {
  file <- withr::local_tempfile()
  withr::local_options(clmatrix.fallback = "error")
  savers <- list(saveRDS, function(x, file) saveRDS(x, file, version = 2))
  index <- gpuIndex(wide)
  for (save in savers) {
    x <- list(sqrt(gpuVector(c(-1, 4))), index, gpuVector(1, 2e5) + 1)
    expect_silent(save(x, file))
    expect_warning(gpuSync(), "NaNs produced")
    expect_identical(readRDS(file)[[1L]][], c(NaN, 2))
  }
})

sample_values <- list(structure(titled, unit = "m"), specials, c(a = 1L, b = NA), flags)

test_that("the sample of each format opens as real vectors", {
  for (version in 1:2) {
    saved <- readRDS(test_path("fixtures", sprintf("format-%d.rds", version)))
    expect_identical(vapply(saved, typeof, "", USE.NAMES = FALSE),
                     c("double", "float", "integer", "logical"))
    expect_identical(unname(downloaded(saved)), sample_values)
    expect_identical(is.nan(as.vector(saved[[2L]] + 0)), is.nan(specials))
    expect_identical(c(0, saved[[1L]]), c(0, titled))
  }
})

test_that("the samples of higher rank and of complex numbers open", {
  saved <- readRDS(test_path("fixtures", "complex-and-ranks-format-2.rds"))
  values <- list(array(1:12 / 4, c(2, 3, 2), list(c("a", "b"), NULL, c("u", "v"))),
                 c(one = 1 - 2i, two = complex(real = NaN, imaginary = 0.5), three = NA_complex_),
                 cbind(0.25 + 1i, -3i))
  expect_identical(vapply(saved, typeof, ""), c("double", "complex", "complex float"))
  expect_identical(downloaded(saved), values)
  expect_equal(downloaded(lapply(saved, `-`)), lapply(values, `-`))
})

test_that("format 1 is migrated by load(), and works where it cannot be", {
  # lazyLoadDBfetch() reads as this does, with no frame to return through.
  unmigrated <- function() {
    connection <- gzfile(test_path("fixtures", "format-1.rds"), "rb")
    on.exit(close(connection))
    .Internal(unserializeFromConn(connection, NULL))
  }
  old <- unmigrated()
  expect_identical(base::typeof(old[[1L]]), "S4")
  expect_identical(unname(downloaded(old)), sample_values)
  expect_identical((t(old[[1L]])[, 2] * old[[3L]][1])[], t(titled)[, 2])
  expect_mapequal(attributes((old[[1L]] + 1)[]), attributes(sample_values[[1L]] + 1))

  fit <- structure(list(par = old[[3L]], table = data.frame(a = 1:2)), class = "fit")
  save(fit, file = file <- withr::local_tempfile())
  expect_identical(load(file), "fit")
  expect_identical(c(0L, fit$par), c(0L, a = 1L, b = NA))
  expect_identical(fit$table, data.frame(a = 1:2))
})

test_that("newer and damaged stored forms get a clear error", {
  edited <- function(from, to) {
    text <- rawToChar(serialize(gpuIndex(cbind(1.5, 2.5)), NULL, ascii = TRUE))
    unserialize(charToRaw(sub(from, to, text, fixed = TRUE)))
  }
  expect_error(edited("\n4\n13\n1\n1\n", "\n4\n13\n1\n2\n"), "newer clmatrix",
               class = "clmatrix_format_error")
  expect_error(edited("14\n2\n1.5\n", "14\n1\n"), "damaged", class = "clmatrix_format_error")
  expect_error(edited("double", "trebly"), "damaged", class = "clmatrix_format_error")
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
