# Base R's functions that would go wrong on a vector with an S4 class. They get an ordinary one.

#' @rdname gpu-fallback
#' @usage NULL
#' @export
xtfrm.gpuArray <- function(x) xtfrm(to_host(x, is_fallback = TRUE))

#' @rdname gpu-fallback
#' @usage NULL
#' @importFrom stats diffinv
#' @export
diffinv.gpuArray <- function(x, ...) diffinv(as_ordinary(x), ...)

#' @rdname gpu-fallback
#' @usage NULL
#' @importFrom stats kernapply
#' @export
kernapply.gpuArray <- function(x, ...) kernapply(as_ordinary(x), ...)

#' @rdname gpu-fallback
#' @usage NULL
#' @importFrom graphics barplot
#' @export
barplot.gpuArray <- function(height, ...) barplot(as_ordinary(height), ...)

#' @rdname gpu-fallback
#' @usage NULL
#' @importFrom stats as.ts
#' @export
as.ts.gpuArray <- function(x, ...) as.ts(as_ordinary(x), ...)

#' @rdname gpu-fallback
#' @usage NULL
#' @export
as.Date.gpuArray <- function(x, ...) as.Date(as_ordinary(x), ...)

#' @rdname gpu-fallback
#' @usage NULL
#' @export
as.POSIXct.gpuArray <- function(x, tz = "", ...) as.POSIXct(as_ordinary(x), tz, ...)

#' @rdname gpu-fallback
#' @usage NULL
#' @export
as.POSIXlt.gpuArray <- function(x, tz = "", ...) as.POSIXlt(as_ordinary(x), tz, ...)

# Base R would ask for the elements one at a time.
#' @rdname gpu-fallback
#' @usage NULL
#' @method lengths gpuArray
#' @export
lengths.gpuArray <- function(x, use.names = TRUE) lengths(as_ordinary(x), use.names)

# Base R would index an array of one dimension, whose parts would keep it.
#' @rdname gpu-fallback
#' @usage NULL
#' @export
split.gpuArray <- function(x, f, drop = FALSE, ...) {
  if (length(dim(x)) == 1L) x <- labelled(reshaped(x), names = names(x))
  split.default(x, f, drop, ...)
}

# These two ask is.vector(), which is false of anything that has a class.

#' @rdname gpu-fallback
#' @usage NULL
#' @export
writeBin <- function(object, con, ...) base::writeBin(as_ordinary(object, FALSE), con, ...)

#' @rdname gpu-fallback
#' @usage NULL
#' @export
stack <- function(x, ...) {
  if (is.list(x) && any_on_device(x)) x[] <- lapply(x, as_ordinary, is_deep = FALSE)
  # `select` is evaluated where stack() is called from.
  stacked_there <- function(...) utils::stack(...)
  environment(stacked_there) <- parent.frame()
  stacked_there(x, ...)
}

# These three set an S3 class, which R ignores in part, or warns of, on an S4 object.

#' @rdname gpu-fallback
#' @usage NULL
#' @export
ts <- function(data = NA, ...) stats::ts(as_ordinary(data, is_deep = FALSE), ...)

#' @rdname gpu-fallback
#' @usage NULL
#' @export
I <- function(x) base::I(as_ordinary(x, is_deep = FALSE))

#' @rdname gpu-fallback
#' @usage NULL
#' @export
structure <- function(.Data, ...) {
  result <- base::structure(.Data, ...)
  has_s3_class <- isS4(result) && is.null(attr(oldClass(result), "package"))
  if (has_s3_class && is_device(.Data)) .Call(C_without_s4_mark, result) else result
}
