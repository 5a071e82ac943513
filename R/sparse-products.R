#' @include sparse-operations.R
NULL

product_of_sparse <- function(operation, x, y, dimnames) {
  left <- if (operation == "crossprod") t(x) else x
  right <- if (operation == "tcrossprod") t(y) else y
  if (ncol(left) != nrow(right)) {
    fail("shape", operation, "non-conformable arguments: ", describe(x), " and ", describe(y))
  }
  from_merged_entries(product_entries(left, right), c(nrow(left), ncol(right)), dimnames)
}

# The result's rows and columns are these margins of the operands.
sparse_product <- function(operation, x, x_margin, y, y_margin) {
  if (is_split(x) && is.matrix(x) && operation != "crossprod") {
    y <- sparse_beside(y, pieces(x)[[1L]])
    result <- each_piece(x, function(piece) {
      sparse_product(operation, piece, x_margin, gpuSparse(y, device = gpuDevice(piece)), y_margin)
    })
    return(labelled(result, crossed_dimnames(x, x_margin, y, y_margin)))
  }
  if (any_split(list(x, y)) && !is_sparse(x) && !is_sparse(y)) {
    return(matrix_product(operation, x, x_margin, y, y_margin))
  }
  x <- sparse_beside(x, y)
  y <- sparse_beside(y, x)
  if (is_sparse(x) && is_sparse(y)) {
    check_same_device(x, y, operation)
    return(product_of_sparse(operation, x, y, crossed_dimnames(x, x_margin, y, y_margin)))
  }
  result <- if (is_sparse(x)) {
    .Call(C_sparse_product, operation, x, y <- as_operand(y, operation), TRUE)
  } else {
    .Call(C_sparse_product, operation, y, x <- as_operand(x, operation), FALSE)
  }
  if (is.null(dimnames(x)) && is.null(dimnames(y))) {
    return(result)
  }
  labelled(result, crossed_dimnames(x, x_margin, y, y_margin))
}

set_methods("%*%", c(sparse_signatures, host_sparse_signatures), function(x, y) {
  sparse_product("%*%", x, 1L, y, 2L)
})

set_methods("crossprod", c(sparse_signatures, host_sparse_signatures), function(x, y = NULL, ...) {
  sparse_product("crossprod", x, 2L, if (is.null(y)) x else y, 2L)
})

set_methods("tcrossprod", c(sparse_signatures, host_sparse_signatures), function(x, y = NULL, ...) {
  sparse_product("tcrossprod", x, 1L, if (is.null(y)) x else y, 1L)
})
