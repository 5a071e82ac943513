# Batches of small problems by gpuMap() beside PyTorch, in milliseconds.
# Usage: Rscript batches.R [--only=PATTERN] [--odd] [--share=1]
#   --odd times odd orders and batches of 1 and 7 instead; --share=0.01 shrinks every batch.
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)
share <- as.numeric(argument("share", "1"))

# `make()` gives the device arrays, and `setup` is the Python that makes their like.
job <- function(name, bar, make, code, setup, python) {
  list(name = name, bar = if (share == 1) as.double(bar) else NA_real_, make = make, code = code,
       setup = setup, python = python)
}

matrix_jobs <- function(count, order, bars = NULL) {
  count <- ceiling(share * count)
  make <- function() {
    a <- gpuArray(gpuRunif(order^2 * count) - 0.5, c(order, order, count))
    list(a = a, s = a + aperm(a, c(2, 1, 3)) + c(diag(order, order)),
         y = gpuMatrix(gpuRunif(order * count), order))
  }
  setup <- sprintf(paste("a = torch.rand(%d, %d, %2$d) - 0.5; y = torch.rand(%1$d, %2$d, 1);",
                         "s = a + a.mT + %2$d * torch.eye(%2$d)"), count, order)
  named <- function(name, code, python) {
    job(paste0(name, ", ", format(count, big.mark = ",", scientific = FALSE), " of order ", order),
        c(bars, NA)[name], make, substitute(code), setup, python)
  }
  jobs <- list(
    named("product", gpuMap(`%*%`, a, s), "a @ s"),
    named("chol", gpuMap(chol, s), "torch.linalg.cholesky(s)"),
    named("solve", gpuMap(solve, a, y), "torch.linalg.solve(a, y)"),
    named("eigen", gpuMap(eigen, s, MoreArgs = list(symmetric = TRUE))$vectors,
          "torch.linalg.eigh(s)")
  )
  if (is.null(bars)) jobs else jobs[c("product", "chol", "solve", "eigen") %in% names(bars)]
}

logistic_fit <- function(y, x) {
  b <- numeric(ncol(x))
  for (step in 1:5) {
    p <- plogis(drop(x %*% b))
    b <- b + solve(crossprod(x, p * (1 - p) * x), crossprod(x, y - p))
  }
  drop(b)
}

logistic_job <- function(count, bar = NA) {
  count <- ceiling(share * count)
  make <- function() {
    list(x = gpuMatrix(gpuRnorm(2000 * 8), 2000),
         y = gpuMatrix(round(gpuRunif(2000 * count)), 2000))
  }
  setup <- paste0(
    "x, y = torch.randn(2000, 8), torch.rand(", as.integer(count), ", 2000).round(); ",
    "pairs = (x[:, :, None] * x[:, None, :]).reshape(2000, 64); ",
    "step = lambda b, p: b + torch.linalg.solve(((p * (1 - p)) @ pairs).reshape(-1, 8, 8), ",
    "((y - p) @ x)[:, :, None])[:, :, 0]; ",
    "newton = lambda b, k: newton(step(b, torch.sigmoid(b @ x.T)), k - 1) if k else b"
  )
  list(job(paste("logistic fits,", format(count, big.mark = ","), "on 2000 x 8"), bar, make,
           quote(gpuMap(logistic_fit, y, MoreArgs = list(x = x))), setup,
           "newton(torch.zeros(len(y), 8), 5)"))
}

jobs <- if ("--odd" %in% commandArgs()) {
  c(matrix_jobs(100003, 7), matrix_jobs(5003, 33), matrix_jobs(301, 131), matrix_jobs(1, 16),
    matrix_jobs(7, 16), matrix_jobs(7, 200), logistic_job(1), logistic_job(7))
} else {
  c(matrix_jobs(1e6, 4, c(product = 1.65, chol = 1.2, solve = 0.75)),
    matrix_jobs(1e5, 16, c(product = 0.38, chol = 0.49, solve = 0.48)),
    matrix_jobs(1e4, 50, c(product = 0.28, chol = 0.71, solve = 1.6)),
    matrix_jobs(500, 200, c(product = 0.43, chol = 0.98, solve = 3.6)),
    matrix_jobs(1e4, 16, c(eigen = 2.75)), logistic_job(20000, 8))
}
jobs <- Filter(function(job) grepl(argument("only", ""), job$name), jobs)

print_device()
options(clmatrix.fallback = "error")
results <- do.call(rbind, lapply(jobs, function(job) {
  data <- job$make()
  do.call(gpuSync, unname(data))
  gc()
  env <- list2env(data)
  time <- median_ms(job$code, env, warm_up = 1L)
  gpuStats(reset = TRUE)
  gpuSync(eval(job$code, env))
  data.frame(job = job$name, clmatrix = time, launches = as.integer(gpuStats()$launches),
             bar = job$bar, setup = job$setup, python = job$python)
}))
results$pytorch <- pytorch_ms(results$setup, results$python, folder)
results$at_bar <- c("NO", "yes")[1L + (results$clmatrix <= results$bar)]
print_table(results[c("job", "clmatrix", "launches", "pytorch", "bar", "at_bar")])
