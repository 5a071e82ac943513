# Runs `code` in a new process whose driver has the faults that fixtures/mock-driver.c describes.
# The code may call package functions, `mocked(NAME = value, expr)` and `logged(expr)`.
with_mock_driver <- function(code, ..., env = character()) {
  skip_if(Sys.info()[["sysname"]] != "Linux")
  environment(code) <- globalenv()
  preload <- trimws(paste(Sys.getenv("LD_PRELOAD"), mock_driver()))
  in_new_process(env = c(LD_PRELOAD = preload, CLMATRIX_CACHE = "none", env), function(code, ...) {
    mocked <- function(..., expr) {
      settings <- c(...)
      withr::with_envvar(stats::setNames(settings, paste0("MOCK_", names(settings))), expr)
    }
    logged <- function(expr) {
      file.create(log <- tempfile())
      mocked(LOG = log, expr = expr)
      readLines(log)
    }
    environment(code) <- list2env(list(mocked = mocked, logged = logged),
                                  parent = asNamespace("clmatrix"))
    code(...)
  }, code, ...)
}

mock_driver <- function() {
  folder <- file.path(tempdir(), "mock-driver")
  if (!dir.exists(folder)) {
    dir.create(folder)
    file.copy(test_path("fixtures", "mock-driver.c"), folder)
    withr::with_dir(folder, system2(file.path(R.home("bin"), "R"), "CMD SHLIB mock-driver.c -ldl",
                                    stdout = FALSE))
  }
  normalizePath(file.path(folder, "mock-driver.so"), mustWork = TRUE)
}
