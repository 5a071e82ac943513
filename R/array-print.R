#' Show a device object
#'
#' Printing shows the type, the shape, the device and the first elements, and downloads only those.
#' Print `x[]` to see them all.
#'
#' @param x,object A device object.
#' @param ... Passed to [print()].
#' @return `x`, invisibly.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' gpuMatrix(1:10000, 100)
#' str(gpuVector(c(a = 1.5, b = 2)))
#' @name gpu-print
#' @include array-classes.R
NULL

shown_extents <- c(10L, 8L, 2L) # And one along any later dimension.
shown_elements <- 50L

heading <- function(x) {
  device <- gpuDevice(x)
  size <- paste(plain_number(.Call(C_shape, x)), collapse = " x ")
  places <- paste0("device ", device, " (", device_table()$name[device], ")")
  if (is_split(x)) {
    layout <- layout_of(x)
    rows <- vapply(device, function(id) sum(layout$rows[layout$devices == id]), 0)
    places <- paste0(places, ": ", plain_number(rows), " rows")
  }
  paste0(class(x), " ", element_type(x), " [", size, "] on ", paste(places, collapse = "; "))
}

first_elements <- function(x, count) {
  if (is_split(x) && is.matrix(x)) {
    x <- gpuVector(head.gpuArray(x, count), device = current_device())
  }
  to_host(without_derivative(slice(x, 1, min(length(x), count))))
}

#' @rdname gpu-print
#' @export
print.gpuArray <- function(x, ...) {
  if (length(dim(x)) > 1L) {
    shape <- pmin(dim(x), c(shown_extents, rep(1L, length(dim(x))))[seq_along(dim(x))])
    corner <- lapply(shape, regular_subscript, start = 1)
    shown <- to_host(.Call(C_extract_labelled, without_derivative(x), corner))
    sizes <- function(dim) c(rows = dim[[1L]], columns = dim[[2L]], slices = prod(dim[-(1:2)]))
    hidden <- sizes(dim(x)) - sizes(shape)
  } else {
    shown <- first_elements(x, shown_elements)
    hidden <- c(elements = length(x) - length(shown))
  }
  cat(heading(x), "\n", sep = "")
  print(shown, ...)
  hidden <- hidden[hidden > 0]
  if (length(hidden) > 0L) {
    cat("... and ", toString(paste(plain_number(hidden), "more", names(hidden))), "\n", sep = "")
  }
  invisible(x)
}

#' @rdname gpu-print
#' @export
setMethod("show", "gpuArray", function(object) print.gpuArray(object))

#' @rdname gpu-print
#' @importFrom utils str
#' @export
str.gpuArray <- function(object, ...) {
  shown <- first_elements(object, 5L)
  cat("", heading(object), format(shown, digits = 3L, trim = TRUE),
      if (length(object) > length(shown)) "...")
  cat("\n")
  invisible()
}
