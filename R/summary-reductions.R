#' Sums, means and extremes of device objects
#'
#' `sum()`, `prod()`, `min()`, `max()`, `range()`, `any()`, `all()`, `mean()` and `anyNA()` give
#' ordinary R values, so that `if` works on them. Row and column sums and means give device vectors.
#' Each runs in the same kernel as the elementwise chain that it closes.
#'
#' Sums carry their rounding error along, so long ones do not drift, in float either.
#'
#' @param x A device object.
#' @param ...,na.rm,trim,dims,recursive,w As in base R.
#' @return An ordinary R value, or a `gpuVector`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(c(1, 2, NA, 4), 2)
#' sum(x^2, na.rm = TRUE)
#' colMeans(x)
#' @name gpu-reductions
#' @include array-classes.R
NULL

reduce_whole <- function(x, reducer, na.rm = FALSE) {
  if (is.complex(x) && reducer %in% c("sum", "mean", "prod")) {
    .Call(C_complex_total, x, reducer, na.rm)
  } else {
    .Call(C_reduce_whole, x, reducer, na.rm)
  }
}

# As in base R, each part of a complex number is taken by itself.
margin_totals <- function(x, ...) {
  if (is.complex(x)) {
    reduce_margin(Re(x), ...) + 1i * reduce_margin(Im(x), ...)
  } else {
    reduce_margin(x, ...)
  }
}

reduce_margin <- function(x, reducer, margin, na.rm, operation, dims = 1L) {
  .Call(C_reduce_margin, x, reducer, margin, na.rm, operation, dims)
}

# Empty if there is no element to choose, so that base R gives its warning.
extreme <- function(x, reducer, na.rm) {
  if (length(x) == 0L) {
    return(to_host(x))
  }
  value <- reduce_whole(x, reducer, na.rm)
  if (na.rm && !is.finite(value) && all(is.na(x))) to_host(value[0L]) else value
}

# `any` is the largest of the logicals and `all` the least, unless only an NA could change that.
truth <- function(x, generic, na.rm) {
  if (is_real(x) && length(x) > 0L) {
    warning("coercing argument of type 'double' to logical", call. = FALSE)
  }
  x <- converted(unordered(x), "logical")
  reducer <- if (generic == "any") "max" else "min"
  value <- extreme(x, reducer, na.rm)
  if (anyNA(value)) c(NA, extreme(x, reducer, TRUE)) else value
}

joined_pair <- function(first, second) {
  if (is_device(second)) .Call(C_join, list(first, second)) else c(first, second)
}

# `generic` of what its arguments came to. Traced numbers are still on the device, and calling the
# generic on them would only come back here.
summarised <- function(generic, numbers, na.rm = FALSE) {
  if (!any_on_device(numbers)) {
    return(do.call(generic, c(numbers, na.rm = na.rm)))
  }
  numbers[["finite"]] <- NULL
  condensed(.Call(C_join, lapply(numbers, as_operand, generic)), generic, na.rm)
}

# A few numbers of which `generic` gives what it gives of `x`.
condensed <- function(x, generic, na.rm) {
  if (!is_device(x)) {
    return(x)
  }
  switch(
    generic,
    sum = , prod = reduce_whole(x, generic, na.rm),
    min = , max = extreme(x, generic, na.rm),
    range = joined_pair(extreme(x, "min", na.rm), extreme(x, "max", na.rm)),
    truth(x, generic, na.rm)
  )
}

#' @rdname gpu-reductions
#' @export
setMethod("Summary", "gpuArray", function(x, ..., na.rm = FALSE) {
  if (.Generic == "sum" && ...length() == 0L && !is.complex(x)) {
    return(.Call(C_reduce_whole, x, "sum", na.rm))
  }
  generic <- .Generic
  na.rm <- check_flag(na.rm, generic)
  arguments <- list(x, ...)
  if (generic == "range" && isTRUE(arguments[["finite"]])) {
    na.rm <- TRUE
    arguments <- lapply(arguments, function(x) {
      if (is_device(x)) where(is.finite(x), x, NA) else if (is.numeric(x)) x[is.finite(x)] else x
    })
  }
  # A NaN that a sum has made is a result, not a missing value.
  if (generic %in% c("sum", "prod")) {
    totals <- lapply(arguments, function(x) {
      if (is_device(x)) {
        reduce_whole(x, generic, na.rm)
      } else {
        do.call(generic, list(unclass(x), na.rm = na.rm))
      }
    })
    return(summarised(generic, totals))
  }
  summarised(generic, lapply(arguments, condensed, generic, na.rm), na.rm)
})

#' @rdname gpu-reductions
#' @export
mean.gpuArray <- function(x, trim = 0, na.rm = FALSE, ...) {
  na.rm <- check_flag(na.rm, "mean")
  if (!is.numeric(trim) || length(trim) != 1L || is.na(trim)) {
    fail("argument", "mean", "`trim` must be one number")
  }
  if (trim <= 0 || length(x) == 0L) {
    return(reduce_whole(x, "mean", na.rm))
  }
  refuse_complex("mean", x)
  if (!na.rm && anyNA(x)) {
    return(NA_real_)
  }
  if (trim >= 0.5) {
    return(median.gpuArray(x, na.rm))
  }
  x <- sort.gpuArray(reshaped(x))
  cut <- floor(length(x) * trim)
  reduce_whole(slice(x, cut + 1, length(x) - 2 * cut), "mean")
}

#' @rdname gpu-reductions
#' @importFrom stats weighted.mean
#' @method weighted.mean gpuArray
#' @export
weighted.mean.gpuArray <- function(x, w, ..., na.rm = FALSE) {
  if (missing(w)) {
    return(mean(x, na.rm = na.rm))
  }
  if (length(w) != length(x)) {
    fail("shape", "weighted.mean", "`x` is ", describe(x), " but `w` is ", describe(w))
  }
  operands <- lapply(on_device(list(as_real(x), w), "weighted.mean"), unordered)
  x <- operands[[1L]]
  w <- if (na.rm) where(is.na(x), 0L, operands[[2L]]) else operands[[2L]]
  sum(where(w == 0L, 0L, x * w)) / sum(w)
}

#' @rdname gpu-reductions
#' @export
setMethod("anyNA", "gpuArray", function(x, recursive = FALSE) {
  if (is.complex(x)) any(is.na(x)) else length(x) > 0L && is.na(reduce_whole(x, "max"))
})

#' @rdname gpu-reductions
#' @export
setMethod("rowSums", "gpuArray", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_totals(x, "sum", 1L, na.rm, "rowSums", dims)
})

#' @rdname gpu-reductions
#' @export
setMethod("colSums", "gpuArray", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_totals(x, "sum", 2L, na.rm, "colSums", dims)
})

#' @rdname gpu-reductions
#' @export
setMethod("rowMeans", "gpuArray", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_totals(x, "mean", 1L, na.rm, "rowMeans", dims)
})

#' @rdname gpu-reductions
#' @export
setMethod("colMeans", "gpuArray", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_totals(x, "mean", 2L, na.rm, "colMeans", dims)
})
