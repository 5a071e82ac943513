# Regressions beside base R, in milliseconds: from a data frame by formula, and from a matrix that
# is on the device. Base R is timed on at most --base-up-to rows, and scaled.
# Usage: Rscript models.R [--rows=1e3,1e6,1e7] [--columns=100] [--base-up-to=1e6]
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)
sizes <- as.numeric(strsplit(argument("rows", "1e3,1e6,1e7"), ",")[[1L]])
columns <- as.numeric(argument("columns", "100"))
base_rows <- as.numeric(argument("base-up-to", "1e6"))

# A fifth of the design's columns come from one factor.
simulated <- function(rows) {
  levels <- max(columns %/% 5, 2)
  data <- as.data.frame(replicate(columns - levels, rnorm(rows), simplify = FALSE),
                        col.names = paste0("x", seq_len(columns - levels)))
  eta <- Reduce(`+`, data) / sqrt(columns)
  data$group <- factor(sample(levels, rows, TRUE))
  data$y <- as.double(runif(rows) < plogis(eta + as.integer(data$group) / levels))
  data
}

jobs <- function(rows) {
  gpuFree()
  data <- simulated(rows)
  part <- data[seq_len(min(rows, base_rows)), ]
  on_host <- list2env(list(data = part, x = model.matrix(y ~ ., part), y = part$y, gpuLm = lm,
                           gpuGlm = glm))
  repeated <- rep_len(seq_len(nrow(part)), rows)
  on_device <- list2env(list(data = data, x = gpuMatrix(unname(on_host$x))[repeated, ],
                             y = gpuVector(part$y[repeated])))
  codes <- alist(gpuLm(y ~ ., data), gpuGlm(y ~ ., binomial, data), lm.fit(x, y),
                 glm.fit(x, y, family = binomial()))
  # A fit has waited for its coefficients, and gpuSync() of it would evaluate all its components.
  wait <- function(fit) gpuSync(fit$residuals)
  data.frame(job = vapply(codes, deparse1, ""), rows = format(rows),
             clmatrix = vapply(codes, median_ms, 0, on_device, warm_up = 1L, wait = wait),
             base_r = vapply(codes, base_ms, 0, on_host) * rows / nrow(part))
}

results <- do.call(rbind, lapply(sizes, jobs))
results$speedup <- results$base_r / results$clmatrix
print_device()
print_table(results)
