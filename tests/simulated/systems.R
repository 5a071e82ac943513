# The kernels that hold a panel in registers, and products whose depth is shared by teams, for
# tools/oclgrind. The orders are just past a panel.
library(clmatrix)
set.seed(1)
tolerance <- if (gpuDevices()$double[1L]) 1e-8 else 1e-3

agree <- function(settings, order, jobs) {
  a <- matrix(round(rnorm(order^2), 2), order)
  host <- list(a = a, s = crossprod(a) + diag(order), b = a[, 1:3] + 1)
  settings <- c(settings, gpu = TRUE, unified = FALSE, units = 12, pool.reuse = 0)
  clmatrix:::with_device_settings(settings, for (job in jobs) {
    got <- as.vector(eval(job, lapply(host, gpuMatrix)))
    stopifnot(all.equal(got, as.vector(eval(job, host)), tolerance = tolerance))
  })
  cat("systems of order", order, "agree\n")
}

jobs <- alist(solve(a, b), chol(s), backsolve(s, b), forwardsolve(s, s))
agree(list(), 9, c(jobs, alist(solve(a), det(a), chol2inv(s))))
strips <- list(strips.down = 8, strips.item_rows = 2, strips.across = 2, strips.panel = 8,
               strips.strip = 8, factor.wide_group = 16, factor.leaf = 8)
agree(strips, 13, jobs[1L])
agree(c(strips, factor.most_held = 64), 35, jobs[2:4])
teams <- list(product.rows = 16, product.columns = 16, product.depth = 32, product.item_rows = 2,
              product.item_columns = 2, product.teams = 4)
agree(teams, 35, alist(t(b) %*% b))
