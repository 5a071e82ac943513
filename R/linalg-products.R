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
#' @include array-classes.R
NULL

#' @rdname gpu-products
#' @export
t.gpuArray <- function(x) .Call(C_transposed, x)

set_binary_method("%*%", function(x, y) .Call(C_matrix_product, "%*%", x, y))

set_binary_method("crossprod", function(x, y = NULL, ...) {
  .Call(C_matrix_product, "crossprod", x, y)
})

set_binary_method("tcrossprod", function(x, y = NULL, ...) {
  .Call(C_matrix_product, "tcrossprod", x, y)
})
