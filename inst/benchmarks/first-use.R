# Seconds from the start of a new process to the end of each line of the README's example, with
# empty kernel caches and then with full ones.
# Usage: Rscript first-use.R README.md
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
lines <- readLines(commandArgs(TRUE)[1L])
first <- match("```r", lines) + 1L
example <- parse(text = lines[first:(first + match("```", lines[-seq_len(first)]) - 1L)])

caches <- tempfile()
dir.create(caches)
Sys.setenv(CLMATRIX_CACHE = caches, CUDA_CACHE_PATH = caches, POCL_CACHE_DIR = caches)

script <- tempfile()
times <- tempfile()
clock <- bquote(cat(proc.time()[["elapsed"]], "\n", file = .(times), append = TRUE))
writeLines(unlist(lapply(c(clock, rbind(as.list(example), list(clock))), deparse)), script)

seconds <- function() {
  unlink(times)
  stopifnot(system2(file.path(R.home("bin"), "Rscript"), shQuote(script), stdout = FALSE) == 0L)
  scan(times, quiet = TRUE)
}

# The drivers' files are read from the disk first.
invisible(gpuSync(gpuVector(1:2)))
cold <- seconds()
warm <- apply(replicate(3L, seconds()), 1L, median)
code <- c("(R starts)", vapply(example, deparse1, ""))
print_device()
print_table(data.frame(line = strtrim(code, 60L), cold, warm))
