# Tiles of a few entries, so that small matrices have rows that span many.
tiny_tiles <- list(list(sparse.lanes = 8),
                   list(gpu = TRUE, sparse.group_size = 16, sparse.lanes = 2,
                        sparse.least_transposed = 2000))

# Compiling each step for each size would take most of these tests' time.
interpreted <- function(expr) with_device_settings(list(stream.longest_interpreted = 1e6), expr)

as_dgc <- function(x) as(as(as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")

matrix_data <- function(name) {
  get(utils::data(list = name, package = "Matrix", envir = environment()))
}

with_row_lengths <- function(lengths, width) {
  Matrix::sparseMatrix(i = rep(seq_along(lengths), lengths),
                       j = as.integer(unlist(lapply(lengths, sample.int, n = width))),
                       x = rnorm(sum(lengths)), dims = c(length(lengths), width))
}

poisson_matrix <- function(side, dimensions) {
  line <- Matrix::bandSparse(side, k = -1:1, diagonals = lapply(c(-1, 2, -1), rep, side))
  a <- line
  for (more in seq_len(dimensions - 1L)) {
    a <- Matrix::kronecker(a, Matrix::Diagonal(side)) +
      Matrix::kronecker(Matrix::Diagonal(nrow(a)), line)
  }
  as_dgc(a)
}

# Each expression in `a`, as a gpuSparse, against base R on the dense matrix.
expect_as_dense <- function(a, ..., type = "double") {
  env <- parent.frame()
  on_device <- c(list(a = gpuSparse(a, type)), device_makers)
  on_host <- c(list(a = as.matrix(as_dgc(a))), host_makers)
  for (code in eval(substitute(alist(...)))) {
    got <- eval(code, on_device, env)
    got <- if (is_sparse(got)) as.matrix(got) else downloaded(got)
    problem <- value_difference(got, eval(code, on_host, env),
                                if (type == "float") 1e-4 else 1e-11, 1, FALSE)
    expect(is.null(problem), paste0(deparse1(code), "\n", problem))
  }
}

# Runs `code` in two new processes, with Matrix attached before clmatrix and after it. It gives a
# list of results, all of which must equal the first.
expect_alike_beside_matrix <- function(code, ...) {
  skip_if_not_installed("Matrix")
  skip_if_not_installed("callr")
  environment(code) <- globalenv()
  for (packages in list(c("Matrix", "clmatrix"), c("clmatrix", "Matrix"))) {
    seen <- callr::r(function(packages, code, ...) {
      for (package in packages) library(package, character.only = TRUE)
      code(...)
    }, list(packages, code, ...))
    for (other in seen[-1L]) expect_equal(other, seen[[1L]])
  }
}

true_residual <- function(a, b, x) {
  size <- function(x) norm(matrix(x), "F")
  size(b - as.vector(a %*% as.vector(x))) / size(b)
}

expect_solves <- function(a, b, ..., tol = 1e-10) {
  x <- gpuSolve(a, b, ..., tol = tol)
  expect_lte(attr(x, "residual"), tol)
  expect_lt(abs(attr(x, "residual") - true_residual(a, b, x)), tol / 10)
  invisible(x)
}

failure_of <- function(expr) expect_error(expr, class = "clmatrix_convergence_error")
