#' Combine device objects
#'
#' `cbind()` and `rbind()` give a `gpuMatrix` if any argument is a device object, and `c()` and
#' `append()` a `gpuVector` if their first is.
#'
#' @param ... Device objects and ordinary data.
#' @param x A device object.
#' @param values,after,deparse.level As in base R.
#' @return A device object.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(1:4, 2)
#' cbind(intercept = 1, x)
#' c(x, 0L)
#' @name gpu-binding
#' @include array-classes.R
NULL

combined <- function(..., recursive = FALSE, use.names = TRUE) {
  .Call(C_combine, list(...), use.names)
}

# The next two are called from C++. Base R makes the names, from stand-ins.
combined_names <- function(pieces) {
  stand_ins <- lapply(pieces, function(piece) stats::setNames(logical(length(piece)), names(piece)))
  names(unlist(stand_ins))
}

deparse_first <- function(expressions) deparse1(expressions[[1L]])

#' @rdname gpu-binding
#' @method c gpuArray
#' @export
c.gpuArray <- function(...) combined(...)

#' @rdname gpu-binding
#' @export
setMethod("append", "gpuArray", function(x, values, after = length(x)) {
  after <- min(check_count(after, "append"), length(x))
  c(slice(x, 1, after), values, slice(x, after + 1, length(x) - after))
})

# R 4.2 does not hand `deparse.level` on to methods.
level_given <- function(caller, default) {
  get0("deparse.level", caller, inherits = FALSE, ifnotfound = default)
}

#' @rdname gpu-binding
#' @method cbind gpuArray
#' @export
cbind.gpuArray <- function(..., deparse.level = 1) {
  deparse.level <- level_given(parent.frame(), deparse.level)
  .Call(C_bind, "cbind", list(...), substitute(list(...)), deparse.level)
}

#' @rdname gpu-binding
#' @method rbind gpuArray
#' @export
rbind.gpuArray <- function(..., deparse.level = 1) {
  deparse.level <- level_given(parent.frame(), deparse.level)
  .Call(C_bind, "rbind", list(...), substitute(list(...)), deparse.level)
}
