#' Sweep, scale, outer products and norms on the device
#'
#' These work on device objects as in base R. `FUN` is called once, on device objects. `norm()`
#' gives an ordinary number, for the types `"O"`, `"I"`, `"F"`, `"M"` and `"2"`.
#'
#' @param x,X,Y Device objects or, beside one, ordinary data.
#' @param MARGIN,STATS,FUN,check.margin,center,scale,type,... As in base R.
#' @return A device object, or for `norm()` a number.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(rnorm(6), 3)
#' sweep(x, 2, colSums(x), "/")
#' scale(x)
#' gpuVector(1:2) %o% 1:3
#' @name gpu-sweep
#' @include array-classes.R
NULL

#' @rdname gpu-sweep
#' @export
sweep <- function(x, MARGIN, STATS, FUN = "-", check.margin = TRUE, ...) {
  if (!.Call(C_any_on_device, list(x, STATS))) {
    FUN <- match.fun(FUN)
    return(base::sweep(x, MARGIN, STATS, FUN, check.margin, ...))
  }
  swept <- .Call(C_sweep, x, MARGIN, STATS, check.margin, if (...length() == 0L) FUN,
                 parent.frame())
  if (is.list(swept)) match.fun(FUN)(swept[[1L]], swept[[2L]], ...) else swept
}

column_values <- function(values, x, name) {
  if (!is.numeric(values) || length(values) != ncol(x)) {
    fail("shape", "scale", "`", name, "` is ", describe(values), " but `x` is ", describe(x))
  }
  values
}

#' @rdname gpu-sweep
#' @export
scale.gpuArray <- function(x, center = TRUE, scale = TRUE) {
  x <- as_device_matrix(x)
  given <- function(x, values, name, operator) {
    if (isTRUE(values) || isFALSE(values)) {
      return(x)
    }
    result <- sweep(x, 2L, column_values(values, x, name), operator, check.margin = FALSE)
    `attr<-`(result, paste0("scaled:", name), values)
  }
  standard <- .Call(C_standardised, given(x, center, "center", "-"), isTRUE(center), isTRUE(scale))
  given(standard, scale, "scale", "/")
}

#' @rdname gpu-sweep
#' @export
outer <- function(X, Y, FUN = "*", ...) {
  if (!.Call(C_any_on_device, list(X, Y))) {
    if (!identical(FUN, "*")) FUN <- match.fun(FUN)
    return(base::outer(X, Y, FUN, ...))
  }
  pairs <- .Call(C_outer, X, Y, if (...length() == 0L) FUN, parent.frame())
  if (is.list(pairs)) {
    shaped_as_outer(match.fun(FUN)(pairs[[1L]], pairs[[2L]], ...), X, Y)
  } else if (is.array(X) || is.array(Y)) {
    shaped_as_outer(pairs, X, Y)
  } else {
    pairs
  }
}

shaped_as_outer <- function(values, X, Y) {
  extents <- function(x) if (is.array(x)) dim(x) else length(x)
  labels <- function(x) if (is.array(x)) dimnames(x) else if (!is.null(names(x))) list(names(x))
  dim(values) <- c(extents(X), extents(Y))
  if (!is.null(labels(X)) || !is.null(labels(Y))) {
    or_blank <- function(x) {
      if (is.null(labels(x))) vector("list", length(extents(x))) else labels(x)
    }
    dimnames(values) <- c(or_blank(X), or_blank(Y))
  }
  values
}

#' @rdname gpu-sweep
#' @export
`%o%` <- function(X, Y) outer(X, Y)

kronecker_dimnames <- function(X, Y) {
  side <- function(x, margin) {
    if (is.null(dimnames(x)[[margin]])) character(dim(x)[margin]) else dimnames(x)[[margin]]
  }
  lapply(1:2, function(margin) {
    if (is.null(dimnames(X)[[margin]]) && is.null(dimnames(Y)[[margin]])) {
      return(NULL)
    }
    paste(rep(side(X, margin), each = dim(Y)[margin]), side(Y, margin), sep = ":")
  })
}

#' @name gpu-sweep
#' @eval method_aliases("kronecker")
#' @exportMethod kronecker
NULL

set_binary_method("kronecker", function(X, Y, FUN = "*", make.dimnames = FALSE, ...) {
  refuse_arrays("kronecker", X, Y)
  originals <- list(as_operand(X, "kronecker"), as_operand(Y, "kronecker"))
  factors <- lapply(Map(with_attributes_of, on_device(originals, "kronecker"), originals),
                    as_device_matrix)
  counts <- dim(factors[[1L]]) * as.double(dim(factors[[2L]]))
  expanded <- function(factor, step, leap) {
    .Call(C_extract, factor, Map(periodic_subscript, counts, step, dim(factors[[2L]]), leap))
  }
  left <- expanded(factors[[1L]], step = 0, leap = 1)
  if (identical(FUN, "*") && !is_real(factors[[2L]])) left <- as_real(left)
  result <- match.fun(FUN)(left, expanded(factors[[2L]], step = 1, leap = 0), ...)
  if (!is.matrix(originals[[1L]]) && !is.matrix(originals[[2L]])) {
    return(`dim<-`(result, length(result)))
  }
  if (make.dimnames) dimnames(result) <- kronecker_dimnames(factors[[1L]], factors[[2L]])
  result
})

frobenius_norm <- function(x) {
  size <- sqrt(sum(x^2))
  if (is.na(size) || !is_extreme(size, element_type(x))) {
    return(size)
  }
  largest <- max(abs(x))
  if (largest == 0 || largest == Inf) largest else largest * sqrt(sum((x / largest)^2))
}

matrix_norm <- function(x, type, ...) {
  check_matrix(x, "norm")
  type <- if (missing(type)) "O" else toupper(type[1L])
  if (identical(type, "2")) {
    return(if (length(x) == 0L) 0 else if (anyNA(x)) NA_real_ else svd(x, 0L, 0L)$d[1L])
  }
  type <- check_choice(type, c("O", "1", "I", "F", "E", "M"), "norm")
  if (length(x) == 0L) {
    return(0)
  }
  x <- as_real(x)
  switch(
    type,
    O = , "1" = max(colSums(abs(x))),
    I = max(rowSums(abs(x))),
    M = max(abs(x)),
    frobenius_norm(x)
  )
}

#' @rdname gpu-sweep
#' @export
setMethod("norm", c("gpuArray", "ANY"), matrix_norm)

#' @rdname gpu-sweep
setMethod("norm", c("gpuArray", "missing"), matrix_norm)

#' @rdname gpu-sweep
setMethod("norm", c("gpuArray", "character"), matrix_norm)

# The method that comes with the generic skips dispatch, which would break Matrix's objects.
#' @rdname gpu-sweep
setMethod("norm", c("ANY", "missing"), function(x, type, ...) norm(x, type = "O", ...))
