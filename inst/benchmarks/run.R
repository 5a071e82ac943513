# The headline jobs beside base R and PyTorch, in milliseconds.
# Usage: Rscript run.R [--compiled]     (--compiled adds torch.compile, which takes half a minute)
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)

uniform <- function(rows, columns) matrix(runif(rows * columns), rows, columns)

# `data` is ordinary. `device` and `host` run on device copies of it and on it; `host` defaults to
# the same code, and NA means that base R has no such job.
job <- function(name, bar, data, device, host = device, type = "double", setup, python) {
  device <- substitute(device)
  host <- if (missing(host)) device else substitute(host)
  resident <- lapply(data, function(x) if (is.matrix(x)) gpuMatrix(x, type = type) else x)
  resident$ordinary <- data[[1L]]
  gc()
  data.frame(
    job = name, clmatrix = median_ms(device, list2env(resident)), bar = bar,
    base_r = if (identical(host, NA)) NA_real_ else base_ms(host, list2env(data)),
    setup = setup, python = python
  )
}

chain <- "(torch.exp(-(a - b)**2 / 2) * c + torch.log1p(a * b)).sum()"
chain_setup <- paste("a, b, c = torch.rand(3, 5000, 5000); f = lambda a, b, c:", chain)
square <- list(a = uniform(4096, 4096))
square_setup <- "a, b = torch.rand(2, 4096, 4096); host = a.cpu()"

results <- rbind(
  job("Fused chain and sum, 5000^2", 0.4,
      list(a = uniform(5000, 5000), b = uniform(5000, 5000), c = uniform(5000, 5000)),
      sum(exp(-(a - b)^2 / 2) * c + log1p(a * b)),
      setup = chain_setup, python = "f(a, b, c).item()"),
  job("1,000 additions, 100^2", 7, list(a = uniform(100, 100), b = uniform(100, 100)),
      {
        x <- a
        for (i in 1:1000) x <- x + b
        x
      },
      setup = "a, b = torch.rand(2, 100, 100)", python = "sum([b] * 1000, a)"),
  job("Upload 4096^2", 7, square, gpuMatrix(ordinary), NA,
      setup = square_setup, python = "host.cuda()"),
  job("Download 4096^2", 50, square, as.matrix(a), NA, setup = square_setup, python = "a.cpu()"),
  job("Product 4096^2", 3.6, c(square, b = list(uniform(4096, 4096))), a %*% b,
      setup = square_setup, python = "a @ b"),
  job("One query, 100,000 x 700 floats", 0.3, list(x = uniform(1e5, 700), query = runif(700)),
      as.vector(gpuDots(x, query)), x %*% query, type = "float",
      setup = "x = torch.rand(100000, 700).float(); query = x[0].cpu()",
      python = "(x @ query.cuda()).cpu()")
)
results$pytorch <- pytorch_ms(results$setup, results$python, folder)
results$at_bar <- ifelse(results$clmatrix <= results$bar, "yes", "NO")

print_device()
print_table(results[c("job", "clmatrix", "base_r", "pytorch", "bar", "at_bar")])

source(file.path(folder, "optimizer-problems.R"))
rosenbrock <- function(name, start, bar) {
  problem <- extended_rosenbrock(start)
  fit <- quote(gpuOptim(start, fn, gr, control = list(gradtol = 1e-10)))
  peer <- quote(optim(start, fn, gr, method = "L-BFGS-B",
                      control = list(pgtol = 1e-10, factr = 0, maxit = 5000)))
  result <- eval(fit, problem)
  gc()
  # The parameters are on the host, and gpuSync() would also form the inverse Hessian.
  data.frame(job = name, clmatrix = median_ms(fit, list2env(problem), wait = force),
             optim_lbfgsb = base_ms(peer, list2env(problem)), bar = bar,
             evaluations = result$counts[[1L]],
             gradient = sprintf("%.0e", max(abs(problem$gr(result$par)))))
}
cat("\n")
print_table(rbind(rosenbrock("Rosenbrock 6,144 from zeros", numeric(6144), 14),
                  rosenbrock("Rosenbrock 6,144, random start", runif(6144, -1, 1), 115)))

if ("--compiled" %in% commandArgs()) {
  compiled <- pytorch_ms(paste0(chain_setup, "; f = torch.compile(f)"), "f(a, b, c).item()", folder)
  cat("The chain through torch.compile:", signif(compiled, 3L), "\n")
}
