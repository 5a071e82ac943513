# Products and factorisations beside PyTorch, in milliseconds.
# Usage: Rscript linalg.R [--only=PATTERN] [--base] [--sizes=100,1000,10000] [--small]
#   --base adds base R, which takes a minute; --sizes times the square jobs at those orders instead.
#   --small times the systems and products of the sizes that ordinary programs loop over.
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)

uniform <- function(rows, columns) matrix(runif(rows * columns) - 0.5, rows, columns)

# Ordinary data for R, made when first needed, and the Python that makes the same.
data_set <- function(make, python, type = "double") list(make = make, python = python, type = type)

squares <- function(n, type = "double") {
  data_set(
    function() {
      a <- uniform(n, n)
      list(a = a, s = a + t(a) + diag(2 * sqrt(n), n), y = runif(n))
    },
    sprintf(paste("a = (torch.rand(%d, %1$d) - 0.5).%s(); y = torch.rand(%1$d);",
                  "s = a + a.T + 2 * %1$d**0.5 * torch.eye(%1$d)"), n, type),
    type
  )
}
odd <- data_set(function() list(a = uniform(3001, 4507), b = uniform(2999, 4507)),
                "a, b = torch.rand(3001, 4507), torch.rand(2999, 4507)")
tall <- data_set(
  function() list(x = uniform(1e6, 256), w = runif(1e6), y = as.double(runif(1e6) < 0.5)),
  paste("x = torch.rand(10**6, 256) - 0.5; w = torch.rand(10**6); y = w.round();",
        "hessian = lambda p: x.T @ ((p * (1 - p))[:, None] * x);",
        "by_cholesky = lambda h, g:",
        "torch.cholesky_solve(g[:, None], torch.linalg.cholesky(h))[:, 0];",
        "step = lambda f, b, p: b + f(hessian(p), x.T @ (y - p));",
        "newton = lambda f, b, k: newton(f, step(f, b, torch.sigmoid(x @ b)), k - 1) if k else b")
)
points <- data_set(function() list(x = uniform(20000, 128)), "x = torch.rand(20000, 128)")
process <- data_set(
  function() list(x = uniform(5000, 8), y = rnorm(5000)),
  paste("x, y = torch.rand(5000, 8) - 0.5, torch.randn(5000, 1);",
        "score = lambda r: torch.linalg.solve_triangular(r, y, upper=False).square().sum() / 2 +",
        "r.diagonal().log().sum()")
)

by_cholesky <- function(hessian, gradient) {
  root <- chol(hessian)
  backsolve(root, backsolve(root, gradient, transpose = TRUE))
}

logistic_regression <- function(x, y, solver) {
  coefficients <- numeric(ncol(x))
  for (step in 1:6) {
    p <- plogis(drop(x %*% coefficients))
    coefficients <- coefficients + solver(crossprod(x, p * (1 - p) * x), crossprod(x, y - p))
  }
  coefficients
}

process_likelihood <- function(distances, y) {
  covariance <- exp(-distances^2 / 2)
  diag(covariance) <- 1.1
  root <- chol(covariance)
  -sum(backsolve(root, y, transpose = TRUE)^2) / 2 - sum(log(diag(root)))
}

log_determinant <- function(s) 2 * sum(log(diag(chol(s))))

# `host` is the job for base R if that differs, or NA if there is none.
job <- function(name, bar, data, device, python, host = device) {
  list(name = name, bar = bar, data = data, python = python, device = substitute(device),
       host = if (missing(host)) substitute(device) else substitute(host))
}

square_jobs <- function(n, bars = NULL) {
  data <- squares(n)
  named <- function(name, ...) job(paste(name, n), c(bars, NA)[name], data, ...)
  list(
    named("%*%", a %*% s, "a @ s"),
    named("chol", chol(s), "torch.linalg.cholesky(s)"),
    named("solve(A, y)", solve(a, y), "torch.linalg.solve(a, y)"),
    named("qr", qr(a)$qr, "torch.geqrf(a)"),
    named("eigen", eigen(s, symmetric = TRUE)$vectors, "torch.linalg.eigh(s)"),
    named("svd", svd(a), "torch.linalg.svd(a)")
  )
}

with_bars <- function(n, bars) Filter(function(job) !is.na(job$bar), square_jobs(n, bars))

target_jobs <- function() {
  c(
    with_bars(4096, c("%*%" = 2.7)),
    list(
      job("%*% 4096, float", 3.4, squares(4096, "float"), a %*% s, "a @ a"),
      job("tcrossprod, 3001 and 2999 x 4507", 2.2, odd, tcrossprod(a, b), "a @ b.T"),
      job("crossprod(X), 1e6 x 256", 2, tall, crossprod(x), "x.T @ x"),
      job("crossprod(X, w * X)", 2.5, tall, crossprod(x, w * x), "x.T @ (w[:, None] * x)"),
      job("cov(X)", 2.8, tall, cov(x), "torch.cov(x.T)"),
      job("qr(X)", NA, tall, qr(x)$qr, "torch.geqrf(x)", NA),
      job("Logistic regression, 6 Newton steps", 24, tall, logistic_regression(x, y, solve),
          "newton(torch.linalg.solve, torch.zeros(256), 6)"),
      job("Logistic regression, by Cholesky", 24, tall, logistic_regression(x, y, by_cholesky),
          "newton(by_cholesky, torch.zeros(256), 6)"),
      job("All distances, 20,000 x 128", 3.5, points, gpuDistance(x), "torch.cdist(x, x)", NA),
      job("Gaussian process, 5000 x 8", 10, process, process_likelihood(gpuDistance(x), y),
          paste("score(torch.linalg.cholesky(torch.exp(-torch.cdist(x, x)**2 / 2)",
                ".fill_diagonal_(1.1))).item()"),
          process_likelihood(as.matrix(dist(x)), y))
    ),
    with_bars(2000, c(svd = 730)),
    with_bars(5000, c(chol = 7.5, "solve(A, y)" = 40, qr = 70, eigen = 1000))
  )
}

system_jobs <- function(n) {
  data <- squares(n)
  named <- function(name, ...) job(paste(name, n), NA, data, ...)
  list(
    named("solve(A, y)", solve(a, y), "torch.linalg.solve(a, y)"),
    named("solve(A)", solve(a), "torch.linalg.inv(a)"),
    named("determinant", determinant(a), "torch.linalg.slogdet(a)[1].item()"),
    named("chol", chol(s), "torch.linalg.cholesky(s)"),
    named("backsolve", backsolve(s, y), "torch.linalg.solve_triangular(s, y[:, None], upper=True)"),
    named("chol2inv", chol2inv(s), "torch.cholesky_inverse(s, upper=True)")
  )
}

# PyTorch's matrices are made as transposes, so that they lie in memory as R's do.
product_job <- function(operation, a, b) {
  data <- data_set(
    function() list(a = uniform(a[1L], a[2L]), b = uniform(b[1L], b[2L])),
    sprintf("a, b = torch.rand(%d, %d).T, torch.rand(%d, %d).T", a[2L], a[1L], b[2L], b[1L])
  )
  python <- c("%*%" = "a @ b", crossprod = "a.T @ b", tcrossprod = "a @ b.T")[[operation]]
  name <- sprintf("%s, %d x %d and %d x %d", operation, a[1L], a[2L], b[1L], b[2L])
  do.call(job, list(name, NA, data, call(operation, quote(a), quote(b)), python))
}

small_jobs <- function() {
  c(
    unlist(lapply(c(50, 256, 1000), system_jobs), FALSE),
    lapply(c(200, 500, 1000), function(n) product_job("%*%", c(n, n), c(n, n))),
    list(
      product_job("%*%", c(256, 784), c(784, 128)),
      product_job("%*%", c(2000, 1000), c(1000, 20)),
      product_job("crossprod", c(2000, 20), c(2000, 1000)),
      product_job("crossprod", c(1e5, 50), c(1e5, 50)),
      product_job("tcrossprod", c(1e5, 32), c(20, 32))
    )
  )
}

time_jobs <- function(jobs, with_base) {
  loaded <- NULL
  rows <- list()
  for (job in jobs) {
    if (!identical(loaded, job$data$python)) {
      loaded <- job$data$python
      data <- job$data$make()
      resident <- lapply(data, function(x) {
        (if (is.matrix(x)) gpuMatrix else gpuVector)(x, type = job$data$type)
      })
    }
    gc()
    has_base <- with_base && !identical(job$host, NA)
    rows[[job$name]] <- data.frame(
      job = job$name, clmatrix = median_ms(job$device, list2env(resident), warm_up = 1L),
      base_r = if (has_base) base_ms(job$host, list2env(data)) else NA_real_,
      bar = as.double(job$bar), setup = loaded, python = job$python
    )
  }
  do.call(rbind, rows)
}

# From an ordinary matrix to its log-determinant, and to an ordinary factor.
report_cholesky_from_host <- function(n) {
  env <- list2env(squares(n)$make())
  env$factor <- chol(gpuMatrix(env$s))
  upload <- median_ms(quote(gpuMatrix(s)), env)
  table <- data.frame(
    job = paste("Cholesky", n, "from the host to", c("its log-determinant", "the host")),
    clmatrix = c(median_ms(quote(log_determinant(gpuMatrix(s))), env),
                 median_ms(quote(as.matrix(chol(gpuMatrix(s)))), env)),
    transfers = upload + c(0, median_ms(quote(as.matrix(factor)), env)),
    base_r = median_ms(quote(log_determinant(s)), env, runs = 3L, seconds = 1, warm_up = 1L)
  )
  table$transfers_share <- table$transfers / table$clmatrix
  table$speed_up <- table$base_r / table$clmatrix
  print_table(table)
}

sizes <- as.numeric(strsplit(argument("sizes", ""), ",")[[1L]])
only <- argument("only", "")
is_small <- "--small" %in% commandArgs()
jobs <- if (is_small) small_jobs() else target_jobs()
if (length(sizes) > 0L) jobs <- unlist(lapply(sizes, square_jobs), FALSE)
jobs <- Filter(function(job) grepl(only, job$name), jobs)

print_device()
if (length(jobs) > 0L) {
  results <- time_jobs(jobs, "--base" %in% commandArgs())
  results$pytorch <- pytorch_ms(results$setup, results$python, folder)
  results$at_bar <- c("NO", "yes")[1L + (results$clmatrix <= results$bar)]
  print_table(results[c("job", "clmatrix", "base_r", "pytorch", "bar", "at_bar")])
}
if (!is_small && length(sizes) == 0L && grepl(only, "chol from the host")) {
  report_cholesky_from_host(5000)
}
