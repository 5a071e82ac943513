# Times jobs on the device, in base R and in PyTorch. Sourced by the scripts beside it.
library(clmatrix)

# The value of --name=value on the command line.
argument <- function(name, default) {
  given <- grep(paste0("^--", name, "="), commandArgs(TRUE), value = TRUE)
  if (length(given) == 0L) default else sub("^[^=]*=", "", given[1L])
}

# The median of warm runs that are waited for: at most `runs`, and fewer if `seconds` run out. After
# a warm-up there are at least three, so that one pause cannot be the median.
median_ms <- function(code, env, runs = 21L, seconds = 0.5, warm_up = 2L, wait = gpuSync) {
  run <- eval(call("function", NULL, code), env)
  for (i in seq_len(warm_up)) wait(run())
  # A device that has been idle takes some milliseconds to raise its clocks.
  warm_until <- Sys.time() + 0.02
  while (warm_up > 1L && Sys.time() < warm_until) wait(run())
  times <- numeric()
  while (length(times) < runs && sum(times) < seconds || warm_up > 0L && length(times) < 3L) {
    start <- unclass(Sys.time())
    wait(run())
    times <- c(times, unclass(Sys.time()) - start)
  }
  1000 * stats::median(times)
}

base_ms <- function(code, env) {
  median_ms(code, env, runs = 5L, seconds = 0.2, warm_up = 0L)
}

# One time for each Python expression, run after its `setup`. NA without PyTorch and a CUDA device.
pytorch_ms <- function(setup, code, folder) {
  jobs <- tempfile()
  writeLines(paste(setup, code, sep = "\t"), jobs)
  script <- shQuote(file.path(folder, "pytorch.py"))
  # R's library path would shadow PyTorch's own libraries.
  lines <- suppressWarnings(
    system2("python3", script, stdin = jobs, stdout = TRUE, stderr = FALSE,
            env = "LD_LIBRARY_PATH=")
  )
  as.numeric(lines)[seq_along(code)]
}

print_device <- function() {
  cat("Device:", gpuDevices()$name[gpuDevice()], "\nBase R:", R.version.string, "with",
      basename(extSoftVersion()[["BLAS"]]), "\n\n")
}

# With --record=STEM, the tables also go to STEM.csv, STEM-2.csv and so on.
record <- local({
  count <- 0L
  function(table) {
    count <<- count + 1L
    stem <- argument("record", "")
    if (!nzchar(stem)) {
      return()
    }
    file <- paste0(stem, if (count > 1L) paste0("-", count), ".csv")
    utils::write.csv(table, file, row.names = FALSE, na = "")
  }
})

print_table <- function(table) {
  numbers <- vapply(table, is.double, logical(1L))
  record(replace(table, numbers, lapply(table[numbers], signif, 4L)))
  table[numbers] <- lapply(table[numbers], formatC, digits = 3L, format = "fg", big.mark = ",")
  old <- options(width = 200L)
  on.exit(options(old))
  print(table, row.names = FALSE, right = FALSE)
}
