#' Filters and autocorrelations on the device
#'
#' `filter()` and `acf()` take device vectors, and matrices with a series in each column, and give
#' what base R gives, with its rules for missing values. On ordinary data they are base R's. Their
#' sums are taken directly, so a large value spoils only the results that it is part of. Both can be
#' [differentiated][gpuGrad], with respect to `filter` and `init` too, [compiled][gpuCompile] and
#' [batched][gpuMap].
#'
#' On a GPU, a recursive filter of a few long series runs in many blocks at once, and then checks
#' that the blocks agree where they meet. If the filter is too long or too ill conditioned for that,
#' the series are downloaded, filtered in order and uploaded again.
#'
#' Partial autocorrelations [fall back][gpu-fallback], as does an `na.action` other than `na.fail`
#' and `na.pass` that has something to do.
#'
#' @param x,filter,init Device objects or ordinary data.
#' @param method,sides,circular,lag.max,type,plot,na.action,demean,... As in base R.
#' @return `filter()` gives a time series whose values are still on the device. `filter()`, `acf()`,
#'   [gpuVector()] and [gpuMatrix()] take them from there, and any other use downloads them once.
#'   Where it is being differentiated, compiled or batched, it is a device object, without the class
#'   `"ts"`.
#'
#'   `acf()` gives an object of class `"acf"`, whose component `acf` is on the device only in those
#'   same places.
#' @seealso [gpu-fourier] for `convolve()`, which is quicker for filters of many thousand weights.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' noise <- gpuRnorm(500)
#' series <- filter(noise, 0.8, method = "recursive")
#' acf(series, lag.max = 3, plot = FALSE)
#' gpuVector(filter(series, rep(1 / 5, 5)))
#' @name gpu-series
NULL

# A time series that filter() gave.
is_resident_series <- function(x) inherits(x, "ts") && !is.complex(x) && is_resident(x)

is_device_series <- function(x) is_device(x) || is_resident_series(x)

# Whether a tape or a recording needs it to stay a device object.
stays_on_device <- function(x) is_traced(x) || .Call(C_is_being_recorded, x)

series_data <- function(x, operation) {
  refuse_arrays(operation, x)
  if (length(x) == 0L) fail_unsupported(operation, "an empty series")
  refuse_complex(operation, x)
  plain_data(x, operation)
}

# Row i of `count` is the sum over j of taps[j] x[i + j - 1 + offset], in each column.
correlation <- function(x, taps, offset, count, spreads_missing) {
  .Call(C_correlation, x, taps, offset, count, spreads_missing)
}

#' @rdname gpu-series
#' @export
filter <- function(x, filter, method = c("convolution", "recursive"), sides = 2L, circular = FALSE,
                   init = NULL) {
  if (!is_device_series(x) && !any_on_device(list(filter, init))) {
    return(if (missing(init)) {
      stats::filter(x, filter, method, sides, circular)
    } else {
      stats::filter(x, filter, method, sides, circular, init)
    })
  }
  method <- check_choice(method, c("convolution", "recursive"), "filter")
  operands <- lapply(c(list(x, filter), if (!is.null(init)) list(init)), series_data, "filter")
  if (anyNA(filter)) fail("argument", "filter", "missing values in `filter`")
  operands <- on_device(operands, "filter")
  series <- as_device_matrix(operands[[1L]])
  taps <- reshaped(operands[[2L]])
  result <- if (method == "convolution") {
    moving_sums(series, taps, sides, check_flag(circular, "filter"))
  } else if (missing(init)) {
    .Call(C_recursion, series, taps, 0L)
  } else if (NROW(init) == length(taps) && NCOL(init) %in% c(1L, ncol(series))) {
    .Call(C_recursion, series, taps, operands[[3L]])
  } else {
    fail("shape", "filter", "`init` must have a row for each weight of `filter`, and one column ",
         "or one for each series, but is ", describe(init))
  }
  as_series(if (is.matrix(operands[[1L]])) result else reshaped(result), attr(x, "tsp"))
}

moving_sums <- function(x, taps, sides, is_circular) {
  count <- nrow(x)
  if (length(taps) > count) {
    fail("shape", "filter", "`filter` has ", length(taps), " weights, and the series only ", count,
         " values")
  }
  if (!is.numeric(sides) || !isTRUE(sides %in% 1:2)) {
    fail("argument", "filter", "`sides` must be 1 or 2")
  }
  ahead <- if (sides == 2L) length(taps) %/% 2 else 0
  behind <- length(taps) - 1 - ahead
  if (is_circular) {
    rows <- function(start, count) {
      block_at(x, regular_subscript(start, count), regular_subscript(1, ncol(x)))
    }
    wrapped <- rbind(rows(count - behind + 1, behind), x, rows(1, ahead))
    return(correlation(wrapped, rev(taps), 0, count, TRUE))
  }
  row <- recycled(sequence_beside(x, count), dim(x))
  where(row > behind & row <= count - ahead, correlation(x, rev(taps), -behind, count, TRUE), NA)
}

as_series <- function(x, times) {
  attr(x, "tsp") <- if (is.null(times)) c(1, NROW(x), 1) else times
  if (stays_on_device(x)) {
    return(x)
  }
  # The class of several series depends on the version of R.
  classes <- class(stats::filter(matrix(0, 1L, min(NCOL(x), 2L)), 1))
  `class<-`(as_ordinary(x), classes)
}

#' @rdname gpu-series
#' @export
acf <- function(x, lag.max = NULL, type = c("correlation", "covariance", "partial"), plot = TRUE,
                na.action = stats::na.fail, demean = TRUE, ...) {
  name <- deparse1(as_written(substitute(x)))
  kind <- match.arg(type)
  result <- if (has_device_acf(x, lag.max, kind)) {
    device_acf(x, lag.max, kind, unseen(na.action), check_flag(demean, "acf"))
  }
  if (is.null(result)) {
    result <- stats::acf(x, lag.max, kind, plot = FALSE, na.action = na.action, demean = demean)
  }
  result$series <- name
  if (!plot) {
    return(result)
  }
  note_effect("plots")
  graphics::plot(result, ...)
  invisible(result)
}

has_device_acf <- function(x, lag.max, type) {
  is_device_series(x) && is.numeric(x) && !is_split(x) && type != "partial" &&
    all(length(dim(x)) <= 2L, NROW(x) > 1L, length(x) > 0L, length(lag.max) <= 1L)
}

# NULL if `na.action` has work to do.
device_acf <- function(given, lag.max, type, na.action, demean) {
  x <- as_device_matrix(plain_data(given, "acf"))
  count <- nrow(x)
  width <- ncol(x)
  if (is.null(lag.max)) lag.max <- floor(10 * (log10(count) - log10(width)))
  lags <- 0:check_count(min(lag.max, count - 1L), "acf", "lag.max")
  centred <- if (demean) x - across_columns(colMeans(x, na.rm = TRUE), x) else as_real(x)
  has_gaps <- anyNA(centred)
  if (!is_idle(na.action, has_gaps && anyNA(x))) {
    return(NULL)
  }
  if (has_gaps) {
    pairs <- lagged_products(converted(!is.na(centred), element_type(centred)), length(lags))
    divisors <- ifelse(pairs > 0, pairs + lags, NA)
    result <- lagged_products(or_else(centred, 0L), length(lags)) / divisors
  } else {
    result <- lagged_products(centred, length(lags)) / count
  }
  if (type == "correlation") {
    sizes <- sqrt(result[seq(1, by = length(lags) * (width + 1), length.out = width)])
    result <- result / rep(sizes %o% sizes, each = length(lags))
    # pmin() would put a kink at lag 0.
    result <- ifelse(abs(result) > 1 & !is.na(result), sign(result), result)
  }
  dim(result) <- c(length(lags), width, width)
  # Base R names the series as it makes a time series of them.
  no_values <- matrix(0, 1L, width, dimnames = if (!is.null(dimnames(x))) list("", colnames(x)))
  labels <- if (is.matrix(given)) colnames(if (is_device(given)) stats::ts(no_values) else given)
  steps <- (1 - 2 * lower.tri(diag(width))) / c(attr(given, "tsp")[3L], 1)[1L]
  structure(list(acf = result, type = type, n.used = count, lag = outer(lags, steps), series = "",
                 snames = labels), class = "acf")
}

is_idle <- function(na.action, has_missing) {
  is_one_of <- function(...) any(vapply(list(...), identical, NA, na.action))
  if (has_missing && is_one_of(stats::na.fail)) {
    fail("argument", "acf", "missing values in `x`; use `na.action = na.pass` to leave them out")
  }
  is_one_of(stats::na.pass) || !has_missing &&
    is_one_of(stats::na.fail, stats::na.omit, stats::na.exclude, stats::na.contiguous)
}

# The sums of x[i + lag, u] x[i, v], by lag, u and v. They are few, so R does what follows.
lagged_products <- function(x, lag_count) {
  sums <- .Call(C_join, lapply(seq_len(ncol(x)), function(v) {
    correlation(x, column_of(x, v), 0, lag_count, FALSE)
  }))
  if (stays_on_device(sums)) sums else to_host(sums)
}
