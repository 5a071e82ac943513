#' Matrix products on the device
#'
#' `%*%`, `crossprod()` and `tcrossprod()` take device objects, with an ordinary matrix or vector on
#' either side. `t()` moves no data: whatever uses its result reads the original. A product of a
#' matrix with itself computes half of its symmetric result.
#'
#' @param x A device object.
#' @return A `gpuMatrix`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(rnorm(12), 4)
#' crossprod(x)
#' t(x) %*% c(1, 0, 0, 1)
#' @name gpu-products
#' @eval method_aliases(c("%*%", "crossprod", "tcrossprod"))
#' @exportMethod "%*%" crossprod tcrossprod
#' @include classes.R
NULL

#' @rdname gpu-products
#' @export
t.gpuArray <- function(x) {
  result <- with_attributes(.Call(C_transposed, x), other_attributes(x))
  labelled(result, if (is.matrix(x)) rev(dimnames(x)) else list(NULL, names(x)))
}

# The dimnames of a result whose rows and columns are these margins of `x` and `y`.
crossed_dimnames <- function(x, x_margin, y, y_margin) {
  side <- function(x, margin) {
    if (length(dimnames(x)) == 2L) dimnames(x)[margin] else list(NULL)
  }
  c(side(x, x_margin), side(y, y_margin))
}

# The result's rows and columns are these margins of the operands.
matrix_product <- function(operation, x, x_margin, y, y_margin) {
  x <- as_operand(x, operation)
  y <- as_operand(y, operation)
  result <- if (is_split(x) || is_split(y)) {
    split_product(operation, x, y)
  } else {
    .Call(C_matrix_product, operation, x, y)
  }
  if (is.null(dimnames(x)) && is.null(dimnames(y))) {
    return(result)
  }
  labelled(result, crossed_dimnames(x, x_margin, y, y_margin))
}

set_binary_method("%*%", function(x, y) matrix_product("%*%", x, 1L, y, 2L))

set_binary_method("crossprod", function(x, y = NULL, ...) {
  matrix_product("crossprod", x, 2L, if (is.null(y)) x else y, 2L)
})

set_binary_method("tcrossprod", function(x, y = NULL, ...) {
  matrix_product("tcrossprod", x, 1L, if (is.null(y)) x else y, 1L)
})
