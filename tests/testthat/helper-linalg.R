# A CPU device calls LAPACK unless `host_blas` is 0. With tiny blocks, small matrices cross every
# boundary of the kernels.
portable_kernels <- list(host_blas = 0, nvidia_capability = 0)
tiny_blocks <- list(
  host_blas = 0, factor.group_size = 16, factor.leaf = 8, factor.panel = 4, factor.block = 16,
  factor.terms = 8, divide.part = 4, band.longest_on_host = 6, factor.wide_group = 16,
  factor.abreast = 0
)
tiny_blocks_without_double <- c(tiny_blocks, double = FALSE)
factor_forms <- list(list(), tiny_blocks)
# With enough compute units, a GPU solves small systems in registers, in a launch for each panel.
in_registers <- c(portable_kernels, factor.abreast = 100)
tiny_strips <- c(in_registers, strips.down = 32, strips.item_rows = 2, strips.across = 1,
                 strips.panel = 8, strips.strip = 8, factor.most_held = 64)
system_forms <- c(factor_forms, list(in_registers))

around <- function(sizes) sort(unique(c(sizes - 1, sizes, sizes + 1)))

# Calls `check(order, type)` for orders around each block boundary, in each form and type.
at_each_boundary <- function(check) {
  run <- function(settings, orders, type = "double") {
    with_device_settings(settings, for (order in orders) check(order, type))
  }
  run(tiny_blocks, c(1, 2, around(c(4, 8, 16, 32)), 50, 141))
  run(tiny_blocks_without_double, c(1, 2, 8, 9, 33, 50), "float")
  run(in_registers, c(1, 31, 32, 33, 64, 65, 127, 128, 290))
  is_cpu <- gpuDevices()$type[gpuDevice()] == "cpu"
  for (type in c("double", "float")) {
    run(list(), if (is_cpu) c(1, 2, 65) else c(1, 2, around(2^(5:9)), 1100), type)
  }
}

unit_roundoff <- c(double = 2^-52, float = 2^-23)

in_type <- function(x, type) if (type == "float") as_float_values(x) else x

# LAPACK's own tests pass a residual of 20 or more roundings of `size` for each row. This allows 2,
# and a few more for the smallest matrices.
expect_rounding_error <- function(residual, size, type, label = deparse1(substitute(residual))) {
  allowed <- (2 * max(NROW(residual), NCOL(residual)) + 20) * unit_roundoff[[type]] * size
  error <- base::norm(as.matrix(residual), "O")
  expect(isTRUE(error <= allowed), sprintf(
    "%s (%d x %d, %s) is %.3g, above %.3g",
    label, NROW(residual), NCOL(residual), type, error, allowed
  ))
}

expect_orthonormal <- function(q, type, slack = 2) {
  expect_rounding_error(crossprod(q) - diag(ncol(q)), slack, type, "loss of orthogonality")
}

one_norm <- function(x) base::norm(as.matrix(x), "O")

random_orthonormal <- function(rows, columns = rows) {
  base::qr.Q(base::qr(random_matrix(rows, columns)))
}

with_singular_values <- function(values, rows = length(values)) {
  random_orthonormal(rows, length(values)) %*% (values * random_orthonormal(length(values)))
}

with_eigenvalues <- function(values) {
  q <- random_orthonormal(length(values))
  x <- q %*% (values * t(q))
  (x + t(x)) / 2
}

positive <- matrix(c(4, 2, 1, 2, 3, 0.5, 1, 0.5, 5), 3, dimnames = list(letters[1:3], LETTERS[1:3]))
general <- matrix(c(0, 1, 4, 2, 3, 2, 1, 0, -3), 3, dimnames = dimnames(positive))

# Each job takes no more than `most` launches and one wait.
expect_launches <- function(most, ..., env = parent.frame()) {
  for (code in eval(substitute(alist(...)))) {
    counts <- counted(eval(code, env))
    expect_lte(counts$launches, most, label = paste("launches of", deparse1(code)))
    expect_lte(counts$downloads, 1, label = paste("waits of", deparse1(code)))
  }
}
