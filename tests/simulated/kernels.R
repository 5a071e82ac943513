# Small jobs that between them launch every kernel but the optimiser's, for tools/oclgrind and
# tools/test-drivers. The simulator is slow, and the sizes are just past a tile or a part.
library(clmatrix)
tolerance <- if (gpuDevices()$double[1L]) 1e-8 else 1e-3
set.seed(1)

x <- matrix(round(rnorm(41 * 35), 2), 41)
small <- x[1:19, 1:19]
long <- round(rnorm(3300), 2)
resident <- function(values) if (is.matrix(values)) gpuMatrix(values) else gpuVector(values)

jobs <- alist(
  stores = list(exp(x) * x[, 1L], t(x), rbind(x, x), `[<-`(x, 2:3, , value = 0)),
  reductions = list(rowSums(x), colMeans(x), which.max(long), sum(rep(long, 3))),
  fusion = list(sqrt(colSums(x^2)) / colMeans(x), crossprod(x, tanh(x %*% x[1L, ])),
                with(list(shared = exp(x)), list(rowSums(shared), shared + 1))),
  products = list(x %*% t(x), crossprod(x, x + 1), c(dist(x)), c(dist(x, "maximum"))),
  scans = list(cumsum(long), long[long > 0], rowsum(x, rep_len(1:3, 41))),
  sorting = list(order(long), sort(x), tabulate(abs(long) + 1)),
  solutions = list(chol2inv(chol(small + t(small) + diag(20, 19))), solve(small, small[, 1L])),
  reflections = list(qr.Q(qr(x[, 1:9])), abs(eigen(small + t(small))$vectors),
                     eigen(crossprod(x[, 1:7]))$values, abs(svd(small[, 1:11])$u),
                     svd(small[, 1:11], 0, 0)$d)
)

plain <- function(value) if (isS4(value)) value[] else value

# The factorisations need many products, and Mesa takes half a minute to build each in a CPU's tile.
small_tile <- list(product.rows = 16, product.columns = 16, product.depth = 8,
                   product.item_rows = 4, product.item_columns = 2)

# Oclgrind takes a reused buffer to end where the last upload to it did, so none is reused.
for (is_gpu in c(TRUE, FALSE)) {
  settings <- list(gpu = is_gpu, unified = FALSE, units = 2, stream.longest_interpreted = 100,
                   host_blas = 0, factor.group_size = 16, factor.leaf = 8, factor.panel = 4,
                   factor.terms = 8, divide.part = 4, band.longest_on_host = 6, pool.reuse = 0,
                   factor.wide_group = 16, factor.abreast = 0, two_way.least_bytes = 0)
  clmatrix:::with_device_settings(settings, for (name in names(jobs)) {
    got <- clmatrix:::with_device_settings(
      if (!is_gpu && name %in% c("solutions", "reflections")) small_tile else list(),
      lapply(eval(jobs[[name]], lapply(list(x = x, small = small, long = long), resident)), plain)
    )
    stopifnot(all.equal(got, eval(jobs[[name]]), tolerance = tolerance))
    cat(name, if (is_gpu) "for a GPU" else "for a CPU", "agree\n")
  })
}

# A large batch, listed and in tiles.
tiled <- list(gpu = TRUE, units = 1, pool.reuse = 0, search.least_tiled = 2,
              search.most_ranked_pairs = 0)
for (least_bytes in c(0, 2^60)) {
  settings <- c(tiled, search.least_bytes = least_bytes, search.least_batch = 2)
  rows <- matrix(sin((1:(1200 * 16))^2), 1200)[if (least_bytes == 0) TRUE else 1:70, ]
  found <- clmatrix:::with_device_settings(settings, {
    gpuSearch(gpuIndex(rows, "euclidean", "float"), rows[1:2, ], 2)
  })
  stopifnot(identical(found$index[, 1L], 1:2))
}

# Edited, with the values on the host. Lists of candidates and of finalists have unused slots.
rows <- matrix(sin((1:(200 * 16))^2), 200)
for (values in c("device", "host")) {
  settings <- list(gpu = TRUE, max_group_size = 64, units = 1, pool.reuse = 0,
                   search.least_bytes = 0, search.least_batch = 2)
  found <- clmatrix:::with_device_settings(settings, {
    index <- gpuIndex(rows, "euclidean", "float", values = values)[c(3:200, 1L), ]
    c(gpuSearch(index, rows[c(1L, 3L), ])$index, gpuSearch(index, rows[4L, ])$index)
  })
  stopifnot(identical(found, c(199L, 1L, 2L)))
}

# Bounded singly and in a batch, and scored plainly in a batch.
widest <- if (gpuDevices()$double[1L]) "double" else "float"
searches <- list(list(1L, "dot"), list(1:4, "euclidean"), list(1:3, "cosine"))
for (is_gpu in c(TRUE, FALSE)) {
  for (job in searches) {
    settings <- list(gpu = is_gpu, max_group_size = 64, units = 1, pool.reuse = 0,
                     search.least_bytes = if (job[[2L]] == "cosine") 2^60 else 0,
                     search.least_batch = 4)
    found <- clmatrix:::with_device_settings(settings, {
      gpuSearch(gpuIndex(x, job[[2L]], widest), x[job[[1L]], ], 2, rows = -5)
    })
    stopifnot(identical(found$index[, 1L], job[[1L]]))
  }
  cat("searches", if (is_gpu) "for a GPU" else "for a CPU", "agree\n")
}
