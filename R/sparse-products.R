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

sparse_product <- function(operation, x, y) {
  labels <- function() .Call(C_product_dimnames, operation, dimnames(x), dimnames(y))
  if (is_split(x) && is.matrix(x) && operation != "crossprod") {
    y <- sparse_beside(y, pieces(x)[[1L]])
    result <- each_piece(x, function(piece) {
      sparse_product(operation, piece, gpuSparse(y, device = gpuDevice(piece)))
    })
    return(labelled(result, labels()))
  }
  if (any_split(list(x, y)) && !is_sparse(x) && !is_sparse(y)) {
    return(.Call(C_matrix_product, operation, x, y))
  }
  x <- sparse_beside(x, y)
  y <- sparse_beside(y, x)
  if (is_sparse(x) && is_sparse(y)) {
    check_same_device(x, y, operation)
    return(product_of_sparse(operation, x, y, labels()))
  }
  result <- if (is_sparse(x)) {
    .Call(C_sparse_product, operation, x, y <- as_operand(y, operation), TRUE)
  } else {
    .Call(C_sparse_product, operation, y, x <- as_operand(x, operation), FALSE)
  }
  labelled(result, labels())
}

set_methods("%*%", c(sparse_signatures, host_sparse_signatures), function(x, y) {
  sparse_product("%*%", x, y)
})

set_methods("crossprod", c(sparse_signatures, host_sparse_signatures), function(x, y = NULL, ...) {
  sparse_product("crossprod", x, if (is.null(y)) x else y)
})

set_methods("tcrossprod", c(sparse_signatures, host_sparse_signatures), function(x, y = NULL, ...) {
  sparse_product("tcrossprod", x, if (is.null(y)) x else y)
})
