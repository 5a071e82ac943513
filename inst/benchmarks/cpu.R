# Queries on a CPU device beside base R, from host queries to host answers, in milliseconds.
# Usage: Rscript cpu.R [--device=cpu] [--faiss=PYTHON], where that Python has Faiss.
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
gpuUse(argument("device", "cpu"))
set.seed(1)

best_five <- function(scores) order(scores, decreasing = TRUE)[1:5]
jobs <- list(
  "gpuDots, 1 query" = alist(gpuDots(set, query)[], x %*% query),
  "gpuDots, 10 queries" = alist(gpuDots(set, queries)[], tcrossprod(x, queries)),
  "x %*% v" = alist((set %*% query)[], x %*% query),
  "crossprod(x, v)" = alist(crossprod(set, weights)[], crossprod(x, weights)),
  "gpuSearch, 1 query" = alist(gpuSearch(index, query, 5), best_five(x %*% query)),
  "gpuSearch, 10 queries" = alist(gpuSearch(index, queries, 5),
                                  apply(tcrossprod(x, queries), 2L, best_five))
)

faiss_ms <- function(rows, width) {
  python <- argument("faiss", "")
  times <- rep(NA_real_, length(jobs))
  if (nzchar(python)) {
    arguments <- c(shQuote(file.path(folder, "faiss_flat.py")), as.integer(c(rows, width)))
    lines <- system2(python, arguments, stdout = TRUE, env = "LD_LIBRARY_PATH=")
    times[startsWith(names(jobs), "gpuSearch")] <- as.numeric(lines)
  }
  times
}

timed <- function(rows, width) {
  data <- list2env(list(x = matrix(runif(rows * width), rows), query = runif(width),
                        queries = matrix(runif(10 * width), 10), weights = runif(rows)))
  on_device <- function(type) {
    data$set <- gpuMatrix(data$x, type = type)
    data$index <- gpuIndex(data$set)
    vapply(jobs, function(job) median_ms(job[[1L]], data, wait = force), 0)
  }
  data.frame(job = names(jobs), rows = as.integer(rows), width = as.integer(width),
             base = vapply(jobs, function(job) median_ms(job[[2L]], data, wait = force), 0),
             float = on_device("float"), double = on_device("double"),
             faiss = faiss_ms(rows, width))
}

results <- do.call(rbind, Map(timed, c(5e4, 200003, 2000003, 1501), c(700, 131, 13, 20011)))
results$at_bar <- with(results, ifelse(2 * pmax(float, double) <= base, "yes", "NO"))
print_device()
print_table(results)
