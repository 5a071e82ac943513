#' Sweep, scale, outer products and norms on the device
#'
#' These work on device objects as in base R. `FUN` is called once, on device objects. `outer()`
#' of a matrix falls back, since device objects have at most two dimensions. `norm()` gives an ordinary
#' number, for the types `"O"`, `"I"`, `"F"`, `"M"` and `"2"`.
#'
#' @param x,X,Y Device objects or, beside one, ordinary data.
#' @param MARGIN,STATS,FUN,check.margin,center,scale,type,... As in base R.
#' @return A `gpuMatrix`, or for `norm()` a number.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(rnorm(6), 3)
#' sweep(x, 2, colSums(x), "/")
#' scale(x)
#' gpuVector(1:2) %o% 1:3
#' @name gpu-sweep
#' @include classes.R
NULL

#' @rdname gpu-sweep
#' @export
sweep <- function(x, MARGIN, STATS, FUN = "-", check.margin = TRUE, ...) {
  FUN <- match.fun(FUN)
  if (!is_device(x) && !is_device(STATS)) {
    return(base::sweep(x, MARGIN, STATS, FUN, check.margin, ...))
  }
  x <- as_peers(list(x), "sweep")[[1L]]
  check_matrix(x, "sweep")
  margin <- swept_margin(x, MARGIN, STATS, check.margin)
  if (is_split(x) && length(margin) == 1L && length(STATS) == dim(x)[margin]) {
    STATS <- if (is_device(STATS)) reshaped(STATS) else as.vector(as_operand(STATS, "sweep"))
    return(FUN(x, if (margin == 1L) STATS else across_columns(STATS, x), ...))
  }
  operands <- on_device(list(x, STATS), "sweep")
  values <- if (length(STATS) == 0L) missing_like(operands[[2L]]) else operands[[2L]]
  values <- if (margin[1L] == 1L) {
    recycled(values, dim(x))
  } else if (length(values) == ncol(x)) {
    across_columns(values, operands[[1L]])
  } else {
    t(recycled(values, rev(dim(x))))
  }
  FUN(dressed_as(operands[[1L]], x), values, ...)
}

swept_margin <- function(x, MARGIN, STATS, check.margin) {
  margin <- if (is.character(MARGIN)) match(MARGIN, names(dimnames(x))) else MARGIN
  if (length(margin) == 0L || !all(margin %in% 1:2) || anyDuplicated(margin)) {
    fail("argument", "sweep", "`MARGIN` must be 1, 2, both, or their names")
  }
  if (check.margin && length(STATS) > 0L && prod(dim(x)[margin]) %% length(STATS) != 0) {
    warning("STATS does not recycle exactly across MARGIN", call. = FALSE)
  }
  margin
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
  shifts <- if (isTRUE(center)) {
    mean_parts(x, 2L, na.rm = TRUE)
  } else if (!isFALSE(center)) {
    list(column_values(center, x, "center"))
  }
  if (isTRUE(center)) center <- labelled(Reduce(`+`, shifts), names = colnames(x))
  # Made anew for each use, since subtracting again is cheaper than storing.
  shifted <- function() less(x, shifts, 2L)
  if (isTRUE(scale)) {
    squares <- colSums(shifted()^2L)
    freedom <- max(nrow(x) - 1L, 1L)
    if (anyNA(evaluated(squares))) {
      squares <- colSums(shifted()^2L, na.rm = TRUE)
      freedom <- pmax(present_counts(shifted(), 2L) - 1L, 1L)
    }
    scale <- sqrt(squares / freedom)
  }
  result <- shifted()
  if (!isFALSE(scale)) result <- result / across_columns(column_values(scale, x, "scale"), x)
  recorded <- list("scaled:center" = center, "scaled:scale" = scale)
  with_attributes(result, Filter(Negate(isFALSE), recorded))
}

#' @rdname gpu-sweep
#' @export
outer <- function(X, Y, FUN = "*", ...) {
  is_product <- identical(FUN, "*")
  if (!is_product) FUN <- match.fun(FUN)
  if (!is_device(X) && !is_device(Y)) {
    return(base::outer(X, Y, FUN, ...))
  }
  if (is.matrix(X) || is.matrix(Y)) {
    fail_unsupported("outer", "a result of more than two dimensions")
  }
  operands <- on_device(list(X, Y), "outer")
  shape <- c(length(X), length(Y))
  result <- if (is_product) {
    tcrossprod(operands[[1L]], operands[[2L]])
  } else {
    FUN(recycled(operands[[1L]], prod(shape)), repeated_each(operands[[2L]], length(X)), ...)
  }
  dim(result) <- shape
  if (!is.null(names(X)) || !is.null(names(Y))) dimnames(result) <- list(names(X), names(Y))
  result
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
  originals <- list(as_operand(X, "kronecker"), as_operand(Y, "kronecker"))
  factors <- lapply(Map(dressed_as, on_device(originals, "kronecker"), originals), as_device_matrix)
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
