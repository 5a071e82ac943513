# Random draws beside PyTorch, in milliseconds. Base R is timed on 1e6 draws and scaled.
# Usage: Rscript random.R [--n=1e9]
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)
n <- as.numeric(argument("n", "1e9"))

# `bar` is the greatest share of PyTorch's time that the job may take.
job <- function(name, code, python, count = n, type = "double", bar = NA_real_) {
  code <- substitute(code)
  on_device <- list2env(list(n = count, runif = gpuRunif, rnorm = gpuRnorm))
  old <- options(clmatrix.type = type)
  on.exit(options(old))
  gpuFree()
  on_host <- list2env(list(n = min(count, 1e6)))
  data.frame(
    job = name, draws = format(count), type = type,
    clmatrix = median_ms(code, on_device), bar = bar,
    base_r = if (type == "double") base_ms(code, on_host) * count / on_host$n else NA,
    setup = sprintf("n = %.0f; t = torch.%s", count, type), python = python
  )
}

jobs <- function(type) {
  rbind(
    job("Mean of uniforms", mean(runif(n)), "torch.rand(n, dtype=t).mean().item()", n, type, 0.5),
    job("Mean of normals", mean(rnorm(n)), "torch.randn(n, dtype=t).mean().item()", n, type, 0.5),
    job("Pi from pairs", mean(runif(n)^2 + runif(n)^2 < 1), type = type, bar = 0.5, python =
          "(torch.rand(n, dtype=t)**2 + torch.rand(n, dtype=t)**2 < 1).count_nonzero().item() / n"),
    job("Price of an option", mean(pmax(exp(rnorm(n, 0.03, 0.2)) - 1, 0)), type = type, bar = 0.5,
        "torch.empty(n, dtype=t).normal_(0.03, 0.2).exp_().sub_(1).clamp_(min=0).mean().item()"),
    job("Stored uniforms", runif(n), "torch.rand(n, dtype=t)", n / 10, type),
    job("Stored normals", rnorm(n), "torch.randn(n, dtype=t)", n / 10, type)
  )
}

results <- rbind(
  jobs("double"), jobs("float"),
  job("Mean of normals", mean(rnorm(n)), "torch.randn(n).mean().item()", 1234567),
  job("Stored normals", rnorm(n), "torch.randn(n)", 1001)
)
invisible(gpuFree())
results$pytorch <- pytorch_ms(results$setup, results$python, folder)
results$share <- results$clmatrix / results$pytorch
print_device()
print_table(results[c("job", "draws", "type", "clmatrix", "pytorch", "share", "bar", "base_r")])
