# Sparse products beside PyTorch's and CuPy's, and Krylov solves beside CuPy's, in milliseconds.
# Usage: Rscript sparse.R [--entries=1e8] [--unknowns=1e7]
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
source(file.path(folder, "sparse-problems.R"))
entries <- as.numeric(argument("entries", 1e8))
unknowns <- as.numeric(argument("unknowns", 1e7))

# `matrix` is a call that R and Python both understand.
job <- function(matrix, a, name, ms, setup, pytorch, cupy, bar) {
  cat(matrix, name, signif(ms, 3L), "\n")
  data.frame(matrix, entries = length(a@.values), job = name, clmatrix = ms, bar,
             setup = paste0("from sparse_problems import *; a = ", matrix, "; ", setup),
             pytorch_code = pytorch, cupy_code = cupy)
}

products <- function(matrix, columns = 1L, transposes = FALSE, type = "double") {
  a <- gpuSparse(eval(str2lang(matrix)), type)
  cases <- rbind(data.frame(columns, turned = FALSE), if (transposes) list(1L, TRUE))
  do.call(rbind, Map(columns = cases$columns, turned = cases$turned, function(columns, turned) {
    depth <- dim(a)[2L - turned]
    x <- gpuSync(gpuMatrix(scrambled(depth * columns), depth, type = type))
    code <- if (turned) quote(crossprod(a, x)) else quote(a %*% x)
    setup <- paste0(
      if (turned) "a = transposed(a); ", if (type == "float") "a = a.float(); ",
      "x = torch.rand(", depth, ", ", columns, ", dtype=a.dtype).squeeze(1); c = for_cupy(a); ",
      "y = cupy.asfortranarray(cupy.asarray(x))"
    )
    job(matrix, a, paste0(deparse(code), ", ", columns, " ", type), median_ms(code, environment()),
        setup, "a @ x", "c @ y", 1.25)
  }))
}

# CuPy is given no preconditioner, which saves it work: the diagonal is constant.
solves <- function(matrix, methods) {
  a <- gpuSparse(eval(str2lang(matrix)))
  b <- gpuSync(scrambled(nrow(a)))
  do.call(rbind, lapply(methods, function(method) {
    iterations <- attr(gpuSolve(a, b, method), "iterations")
    ms <- median_ms(quote(gpuSolve(a, b, method)), environment(), warm_up = 0L)
    job(matrix, a, paste0(method, ", ", iterations, " iterations"), ms,
        "c = for_cupy(a); b = cupy.asarray(scrambled(a.shape[0]))", "",
        if (method == "bicgstab") "" else paste0("solve('", method, "', c, b, 1e-10)"), 1)
  }))
}

called <- function(name, ...) paste0(name, "(", toString(as.integer(round(c(...)))), ")")

results <- rbind(
  products(called("even_rows", entries / 100, 100, entries / 100), c(1L, 16L)),
  products(called("even_rows", entries / 100, 100, entries / 100), type = "float"),
  products(called("even_rows", entries / 20, 20, 1000), c(1L, 5L), transposes = TRUE),
  products(called("even_rows", entries / 3, 3, entries / 100)),
  products(called("skewed_rows", entries / 50, entries / 15), c(1L, 4L), transposes = TRUE),
  products(called("poisson", (entries / 7)^(1 / 3), 3), c(1L, 8L)),
  products(called("even_rows", 2000, 5, 700), c(1L, 10L)),
  solves(called("poisson", ceiling(unknowns^(1 / 3)), 3), "cg"),
  solves(called("poisson", (unknowns / 10)^(1 / 3) / 2, 3), c("cg", "bicgstab", "gmres")),
  solves(called("poisson", 40, 2), c("cg", "bicgstab", "gmres"))
)
invisible(gpuFree())
peers <- pytorch_ms(rep(results$setup, each = 2L),
                    c(rbind(results$pytorch_code, results$cupy_code)), folder)
results[c("pytorch", "cupy")] <- matrix(peers, ncol = 2L, byrow = TRUE)
results$ratio <- results$clmatrix / pmin(results$pytorch, results$cupy, na.rm = TRUE)
results$at_bar <- ifelse(results$ratio <= results$bar, "yes", "NO")

print_device()
print_table(results[c("matrix", "entries", "job", "clmatrix", "pytorch", "cupy", "ratio",
                      "at_bar")])
