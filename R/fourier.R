#' Fourier transforms on the device
#'
#' `fft()`, `mvfft()` and `convolve()` take device vectors, matrices and arrays of any extents, and
#' give what base R gives. On ordinary data they are base R's. They can be
#' [differentiated][gpuGrad], [compiled][gpuCompile] and [batched][gpuMap].
#'
#' The time is of order `n log(n)` for every length, primes included. A length whose prime factors
#' are at most 13 takes one pass over memory for each factor of a few hundred. Any other is a
#' convolution of twice the length, which takes several times the work and the memory.
#'
#' The error is a few roundings of the typical size of the result. A value that is missing or
#' infinite makes every result so, but which are `NA`, `NaN` or infinite may differ from base R.
#'
#' @param z,x,y Device objects, real or [complex][gpu-complex], or ordinary data.
#' @param inverse,conj,type As in base R.
#' @return A device object if an argument is one. A float gives `"complex float"`.
#' @seealso [gpu-series] for `filter()` and `acf()`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuVector(lh - mean(lh))
#' periodogram <- Mod(fft(x))^2 / length(x)
#'
#' # Whittle's likelihood for an autoregression of order 1.
#' waves <- gpuVector(exp(-2i * pi * (seq_along(x) - 1) / length(x)))
#' misfit <- function(par) {
#'   spectrum <- exp(par[2]) / Mod(1 - par[1] * waves)^2
#'   sum((log(spectrum) + periodogram / spectrum)[-1]) / 2
#' }
#' gpuGrad(misfit)(c(0.5, -1.6))
#' @name gpu-fourier
NULL

#' @rdname gpu-fourier
#' @export
fft <- function(z, inverse = FALSE) {
  if (is_device(z)) .Call(C_fourier_transform, z, inverse, "fft") else stats::fft(z, inverse)
}

#' @rdname gpu-fourier
#' @export
mvfft <- function(z, inverse = FALSE) {
  if (is_device(z)) .Call(C_fourier_transform, z, inverse, "mvfft") else stats::mvfft(z, inverse)
}

#' @rdname gpu-fourier
#' @export
convolve <- function(x, y, conj = TRUE, type = c("circular", "open", "filter")) {
  if (!any_on_device(list(x, y))) {
    return(stats::convolve(x, y, conj, type))
  }
  type <- check_choice(type, c("circular", "open", "filter"), "convolve")
  conj <- check_flag(conj, "convolve")
  if (type == "circular" && length(x) != length(y)) {
    fail("shape", "convolve", describe(x), " and ", describe(y), " must have the same length")
  }
  if (length(x) == 0L || length(y) == 0L) fail_unsupported("convolve", "an empty series")
  is_numeric <- is.numeric(x) && is.numeric(y)
  series <- plain_operands(list(x, y), "convolve", keeps_class = TRUE)
  model <- Find(is_device, series)
  series <- lapply(series, function(x) if (is_device(x)) x else beside(x, model))
  # fft() would make whole numbers double, even beside floats.
  type_of_reals <- common_real_type(lapply(series, real_like))
  series <- lapply(series, function(x) {
    if (is.complex(x)) x else with_attributes_of(converted(x, type_of_reals), x)
  })
  if (type == "circular") {
    return(circular_convolution(series[[1L]], series[[2L]], conj, is_numeric))
  }
  lead <- length(y) - 1
  count <- length(x) + lead
  # More zeros change nothing but where the result wraps around, and its names.
  is_free <- conj && is.null(names(x)) && is.null(names(y))
  size <- if (is_free) stats::nextn(count) else count
  zeros <- function(count) filled_like(real_like(model), 0, count)
  result <- circular_convolution(c(zeros(lead), series[[1L]], zeros(size - count)),
                                 c(series[[2L]], zeros(size - length(y))), conj, is_numeric)
  if (type == "open") {
    return(slice(result, 1, count))
  }
  # Base R drops the first even for a `y` of one element.
  ends <- max(lead, 1)
  slice(result, ends + 1, max(count - 2 * ends, 0))
}

circular_convolution <- function(x, y, conj, is_numeric) {
  result <- fft(fft(x) * if (conj) Conj(fft(y)) else fft(y), inverse = TRUE)
  (if (is_numeric) Re(result) else result) / length(x)
}
