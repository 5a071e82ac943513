#' Operations on sparse device matrices
#'
#' These work on a [gpuSparse()] `a` as on a sparse matrix of the Matrix package. [gpuGrad()] and
#' [gpuOptim()] differentiate all of them, with respect to either operand.
#'
#' | Operation | The result is |
#' |---|---|
#' | `%*%`, `crossprod()`, `tcrossprod()` with a dense vector or matrix, either side | `gpuMatrix` |
#' | The same with another sparse matrix, and `crossprod(a)` | `gpuSparse` |
#' | `t(a)`, which moves no data | `gpuSparse` |
#' | `a * w`, `w * a`, `a / w`, for a number, one for each row or a dense matrix | `gpuSparse` |
#' | `-a`, `a^2`, and `abs()`, `sqrt()`, `log1p()` and others that keep 0 at 0 | `gpuSparse` |
#' | `+` and `-` with another sparse matrix | `gpuSparse` |
#' | `+` and `-` with a dense matrix | `gpuMatrix` |
#' | `rowSums()`, `colSums()`, `rowMeans()`, `colMeans()`, `diag()` | `gpuVector` |
#' | `sum()`, `mean()`, `min()`, `max()`, `range()`, `anyNA()` | a number |
#'
#' `t(t(a) * w)` scales the columns. Anything else is an error, as is scaling by a missing or
#' infinite number, which would fill the matrix. A factor that is being differentiated is not
#' checked for those, and scales the stored entries alone.
#'
#' In a product, elements that are not stored take no part, even beside `Inf` or `NA`. A sparse
#' matrix of the Matrix package can stand beside a device object in a product, but is uploaded at
#' each call. The product of two sparse matrices lists all its terms, and so takes time in
#' proportion to their number.
#'
#' A [split][gpu-split] matrix can be the first factor of `%*%` or `tcrossprod()`. In other products
#' with a split object, a `gpuSparse` is an error, and a sparse matrix on the host is made dense.
#'
#' @param x,e1,e2 A `gpuSparse` or, beside one, another operand.
#' @param na.rm,dims,names,nrow,ncol,recursive,... As in base R.
#' @return See the table.
#' @examplesIf isTRUE(gpuDevices()$double[1]) && requireNamespace("Matrix", quietly = TRUE)
#' x <- gpuSparse(Matrix::sparse.model.matrix(~ factor(cyl) + wt, mtcars))
#' y <- gpuVector(mtcars$mpg)
#' colSums(x)
#' \donttest{
#' crossprod(x)[]
#' gpuOptim(gpuVector(length = 4), function(beta) sum((y - x %*% beta)^2))$par
#' }
#' @name gpu-sparse-operations
#' @eval sparse_aliases()
#' @evalNamespace sprintf("S3method(%s,gpuSparse,refuse_sparse)", refused_for_sparse)
#' @include sparse.R math-operators.R linalg-products.R summary-reductions.R array-reshape.R
#'   linalg-solve.R math-sweep.R summary-which.R
NULL

fail_not_sparse <- function(operation, what = "this") {
  fail("unsupported", operation, what, " is not available for a gpuSparse; gpuMatrix(x) makes it ",
       "dense, x[] downloads it, and gpuSolve() solves with it")
}

refused_for_sparse <- c("all.equal", "as.data.frame", "as.vector", "c", "chol", "determinant",
                        "isSymmetric", "qr", "rowsum", "solve", "summary", "unique")

refuse_sparse <- function(...) fail_not_sparse(.Generic)

#' @rdname gpu-sparse-operations
#' @method cbind gpuSparse
#' @export
cbind.gpuSparse <- function(...) fail_not_sparse("cbind")

#' @rdname gpu-sparse-operations
#' @method rbind gpuSparse
#' @export
rbind.gpuSparse <- function(...) fail_not_sparse("rbind")

# Pairs with a gpuArray or a Matrix are named, since those classes have methods of their own.
sparse_signatures <- local({
  partners <- list("gpuArray", "ANY", matrix_class("Matrix"))
  c(list(list("gpuSparse", "gpuSparse")), lapply(partners, function(x) list("gpuSparse", x)),
    lapply(partners, list, "gpuSparse"))
})
host_sparse_signatures <- local({
  partners <- lapply(c("sparseMatrix", "dgCMatrix", "dsCMatrix", "dgRMatrix"), matrix_class)
  c(lapply(partners, list, "gpuArray"), lapply(partners, function(x) list("gpuArray", x)))
})
product_names <- c("%*%", "crossprod", "tcrossprod")

# S4 generics that are refused, with their signatures.
refused_sparse_methods <- c(
  sapply(c("!", "[<-", "[[", "as.integer", "as.logical", "as.numeric", "is.finite", "is.na",
           "Math2", "which"), function(name) list("gpuSparse"), simplify = FALSE),
  list(norm = list(c("gpuSparse", "ANY"), c("gpuSparse", "missing")), solve = sparse_signatures)
)

sparse_aliases <- function() {
  c(method_aliases("Ops", sparse_signatures),
    unlist(Map(method_aliases, names(refused_sparse_methods), refused_sparse_methods)),
    method_aliases(product_names, c(sparse_signatures, host_sparse_signatures)))
}

for (name in names(refused_sparse_methods)) {
  set_methods(name, refused_sparse_methods[[name]],
              as.function(c(formals(getGeneric(name)), quote(fail_not_sparse(.Generic)))))
}
rm(name)

# A sparse matrix on the host gets the device and the real type of `other`.
sparse_beside <- function(x, other) {
  if (!is_host_sparse(x)) {
    return(x)
  }
  if (is_split(other)) fail_split()
  gpuSparse(x, real_type_like(other), gpuDevice(other))
}

# The check for arrays would describe the entries, and advise a move that makes the matrix dense.
check_same_device <- function(x, y, operation) {
  tryCatch(on_device(list(x@.values, y@.values), operation), clmatrix_device_error = function(e) {
    fail("device", operation, describe(x), " is on device ", gpuDevice(x), " and ", describe(y),
         " is on device ", gpuDevice(y), "; move one with gpuSparse(x, device = )")
  })
}

#' @rdname gpu-sparse-operations
#' @export
t.gpuSparse <- function(x) {
  attr(x, ".pointer") <- .Call(C_sparse_transposed, x)
  attr(x, ".dim") <- rev(x@.dim)
  attr(x, ".labels") <- rev(x@.labels)
  attr(x, ".by_columns") <- !x@.by_columns
  x
}

# The operation is applied to each entry and its element of `by`, and must leave zeros as they are.
scaled_sparse <- function(x, by, operation) {
  by <- as_operand(by, operation)
  is_whole <- base::identical(as.integer(dim(by)), dim(x))
  if (!is_whole && (length(dim(by)) == 2L && length(by) != 1L || !length(by) %in% c(1, nrow(x)))) {
    fail("shape", operation, describe(x), " cannot be scaled by ", describe(by), "; give one ",
         "number, one for each row, or a matrix of the same dimensions")
  }
  resident <- on_device(list(x@.values, by), operation)[[2L]]
  operate <- get(operation, baseenv())
  if (!is_traced(by) && !isTRUE(all(operate(0, by) == 0))) {
    fail_not_sparse(operation, "an operand that changes the elements that are 0")
  }
  if (is_whole && is.null(dimnames(x))) dimnames(x) <- dimnames(by)
  if (length(x@.values) == 0L) {
    return(gpuSparse(x, common_real_type(list(x@.values, resident))))
  }
  factors <- if (length(by) == 1L) {
    resident
  } else if (is_whole) {
    resident[entry_places(x)]
  } else {
    gathered(reshaped(resident), entry_positions(x, 1L))
  }
  with_values(x, reshaped(operate(x@.values, reshaped(factors))))
}

sum_with_sparse <- function(operation, x, y) {
  if (length(dim(x)) != 2L || length(dim(y)) != 2L) {
    fail_not_sparse(operation, "an operand that changes the elements that are 0")
  }
  if (any(dim(x) != dim(y))) {
    fail("shape", operation, "non-conformable arrays: ", describe(x), " and ", describe(y))
  }
  if (!is_sparse(x) || !is_sparse(y)) {
    dense <- function(x) if (is_sparse(x)) densified(x) else x
    return(get(operation, baseenv())(dense(x), dense(y)))
  }
  check_same_device(x, y, operation)
  entries <- summed_entries(entries_of(x), entries_of(if (operation == "-") -y else y))
  from_merged_entries(entries, dim(x), if (is.null(dimnames(x))) dimnames(y) else dimnames(x))
}

set_methods("Ops", sparse_signatures, function(e1, e2) {
  e1 <- sparse_beside(e1, e2)
  e2 <- sparse_beside(e2, e1)
  if (.Generic %in% c("+", "-")) {
    sum_with_sparse(.Generic, e1, e2)
  } else if (.Generic %in% c("*", "/", "^") && !is_sparse(e2)) {
    scaled_sparse(e1, e2, .Generic)
  } else if (.Generic == "*" && !is_sparse(e1)) {
    scaled_sparse(e2, e1, .Generic)
  } else {
    fail_not_sparse(.Generic)
  }
})

#' @rdname gpu-sparse-operations
setMethod("Ops", c("gpuSparse", "missing"), function(e1, e2) {
  with_values(e1, unary(.Generic, e1@.values))
})

#' @rdname gpu-sparse-operations
setMethod("Math", "gpuSparse", function(x) {
  operate <- get(.Generic, baseenv())
  if (startsWith(.Generic, "cum") || !isTRUE(suppressWarnings(operate(0)) == 0)) {
    fail_not_sparse(.Generic, "a function that changes the elements that are 0")
  }
  with_values(x, operate(x@.values))
})

#' @rdname gpu-sparse-operations
setMethod("Summary", "gpuSparse", function(x, ..., na.rm = FALSE) {
  if (!.Generic %in% c("sum", "min", "max", "range")) fail_not_sparse(.Generic)
  get(.Generic, baseenv())(x@.values, if (length(x@.values) < length(x)) 0, ..., na.rm = na.rm)
})

#' @rdname gpu-sparse-operations
#' @export
mean.gpuSparse <- function(x, na.rm = FALSE, ...) {
  if (...length() > 0L) fail_not_sparse("mean", "trimming")
  sum(x, na.rm = na.rm) / (length(x) - if (na.rm) sum(is.na(x@.values)) else 0)
}

#' @rdname gpu-sparse-operations
setMethod("anyNA", "gpuSparse", function(x, recursive = FALSE) anyNA(x@.values))

sparse_margin <- function(operation, margin, is_mean) {
  function(x, na.rm = FALSE, dims = 1, ...) {
    if (!identical(as.double(dims), 1)) fail("argument", operation, "`dims` must be 1 for a matrix")
    if (margin == 2L) x <- t(x)
    ones <- filled_like(x@.values, 1, c(ncol(x), 1L))
    totals <- function(x) reshaped(x %*% ones)
    count <- ncol(x)
    if (check_flag(na.rm, operation)) {
      is_missing <- is.na(x@.values)
      if (is_mean) count <- count - totals(with_values(x, converted(is_missing, typeof(x))))
      x <- with_values(x, where(is_missing, 0, x@.values))
    }
    labelled(if (is_mean) totals(x) / count else totals(x), names = rownames(x))
  }
}

#' @rdname gpu-sparse-operations
setMethod("rowSums", "gpuSparse", sparse_margin("rowSums", 1L, FALSE))

#' @rdname gpu-sparse-operations
setMethod("colSums", "gpuSparse", sparse_margin("colSums", 2L, FALSE))

#' @rdname gpu-sparse-operations
setMethod("rowMeans", "gpuSparse", sparse_margin("rowMeans", 1L, TRUE))

#' @rdname gpu-sparse-operations
setMethod("colMeans", "gpuSparse", sparse_margin("colMeans", 2L, TRUE))

#' @rdname gpu-sparse-operations
setMethod("diag", "gpuSparse", function(x = 1, nrow, ncol, names = TRUE) {
  if (!missing(nrow) || !missing(ncol)) fail("argument", "diag", "a matrix takes no dimensions")
  named_as_diagonal(.Call(C_sparse_diagonal, x), x, names)
})
