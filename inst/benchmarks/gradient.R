# One value and gradient of a logistic regression given as `fn` alone, in milliseconds, beside a
# gradient written by hand and PyTorch's autograd. Each ends with the value on the host.
# Usage: Rscript gradient.R [--rows=1e6] [--columns=256]
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)
rows <- as.numeric(argument("rows", 1e6))
columns <- as.numeric(argument("columns", 256))

x <- gpuSync(gpuMatrix(gpuRnorm(rows * columns), rows))
beta <- gpuVector(rnorm(columns, sd = 1 / sqrt(columns)))
y <- gpuSync(1 * (plogis(x %*% beta) > runif(rows)))

by_formula <- function(b) {
  eta <- x %*% b
  sum(log1p(exp(eta)) - y * eta)
}
by_density <- function(b) -sum(dbinom(y, 1, plogis(x %*% b), log = TRUE))
by_hand <- function(b) {
  eta <- x %*% b
  list(value = sum(log1p(exp(eta)) - y * eta), gradient = crossprod(x, plogis(eta) - y))
}
formula_gradient <- gpuGrad(by_formula)
density_gradient <- gpuGrad(by_density)

expected <- by_hand(beta)
for (result in list(formula_gradient(beta), density_gradient(beta))) {
  stopifnot(all.equal(result$value, expected$value),
            all.equal(result$gradient, c(expected$gradient)))
}

setup <- paste0(
  sprintf("n, p = %.0f, %.0f; ", rows, columns),
  "x = torch.randn(n, p); y = torch.rand(n).round(); ",
  "b = (torch.randn(p) / p**0.5).requires_grad_(); ",
  "both = lambda value: (torch.autograd.grad(value, b), value.item()); ",
  "formula = lambda eta: (torch.log1p(torch.exp(eta)) - y * eta).sum(); ",
  "logits = torch.nn.functional.binary_cross_entropy_with_logits"
)
jobs <- alist(formula_gradient(beta), density_gradient(beta), by_hand(beta), by_formula(beta))
results <- data.frame(
  job = c("gpuGrad, log1p(exp(eta)) - y * eta", "gpuGrad, dbinom(); PyTorch's built-in loss",
          "Gradient by hand", "Value alone"),
  clmatrix = vapply(jobs, median_ms, 0, environment()),
  pytorch = pytorch_ms(setup, c("both(formula(x @ b))", "both(logits(x @ b, y, reduction='sum'))",
                                "", "formula(x @ b.detach()).item()"), folder)
)

print_device()
print_table(results)

fit_from_zero <- function() gpuOptim(gpuVector(length = columns), by_formula)
evaluations <- fit_from_zero()$counts[["function"]]
fit_ms <- median_ms(quote(fit_from_zero()), environment(), runs = 3L, warm_up = 0L)

cat("\nA whole fit by gpuOptim():", evaluations, "evaluations in", signif(fit_ms, 3L), "ms\n")
