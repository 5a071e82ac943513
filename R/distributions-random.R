#' Random numbers on the device
#'
#' [runif()] and [rnorm()] for a device. The draws are computed inside the kernel that uses them, so
#' a Monte Carlo mean needs no memory for them, however many there are. As with any chain, one that
#' is too long for a kernel, at about six uses of normal draws, stores its partial results. Draws
#' that are used a second time, as `sd()` uses them, are stored if there is ample room.
#'
#' Each call takes four numbers from R's generator, so [set.seed()] makes it reproducible, though
#' the draws are not those of `runif()` and `rnorm()`. The result is an ordinary `gpuVector` whose
#' values never change, however often it is used.
#'
#' The generator is Philox2x32-10, which gives 64 bits for each position. Uniform draws are
#' identical on every device, and lie strictly between `min` and `max` if any number does. Normal
#' draws are the quantiles of the same bits, agree between devices to rounding, and reach 9 standard
#' deviations in both types. From one seed, float draws are the double ones to float's precision.
#'
#' Invalid parameters give `NaN`, and the warning "NAs produced" when the draws are computed.
#' [gpuGrad()] differentiates with respect to the parameters, with the standard draws held fixed.
#'
#' @param n The number of draws or, if it is not one number, something of that length.
#' @param min,max,mean,sd As in stats: ordinary or device data, recycled to the number of draws.
#' @param type `"double"` or `"float"`. By default that of the parameters which are real device
#'   objects, or else the option `clmatrix.type`.
#' @param device As for [gpuUse()]. By default where the parameters are, or else the current device.
#' @return A `gpuVector`. For a matrix, set its `dim()`.
#' @references Salmon, Moraes, Dror and Shaw (2011). Parallel random numbers: as easy as 1, 2, 3.
#'   *Proceedings of SC11*.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' set.seed(1)
#' 4 * mean(gpuRunif(1e6)^2 + gpuRunif(1e6)^2 < 1)
#'
#' x <- gpuRnorm(3000, mean = c(0, 10, 100))
#' dim(x) <- c(3, 1000)
#' rowMeans(x)
#' @export
gpuRunif <- function(n, min = 0, max = 1, type = NULL, device = NULL) {
  random_draws("gpuRunif", n, list(min, max), type, device)
}

#' @rdname gpuRunif
#' @export
gpuRnorm <- function(n, mean = 0, sd = 1, type = NULL, device = NULL) {
  random_draws("gpuRnorm", n, list(mean, sd), type, device)
}

#' Gamma, Poisson and binomial draws, and resampling, on the device
#'
#' [rgamma()], [rpois()], [rbinom()] and `sample(replace = TRUE)` for a device, which must have
#' double precision. Each draw is the quantile of the one that [gpuRunif()] gives from the same
#' seed, so it is reproducible in the same way, and moves steadily with the parameters.
#'
#' Counts are held as real numbers. Invalid parameters give `NaN` for the gamma and `NA` for counts,
#' and the warning "NAs produced" when the draws are computed. [gpuGrad()] differentiates gamma
#' draws with respect to their parameters, with the uniform draws held fixed. For counts that is an
#' error.
#'
#' @inheritParams gpuRunif
#' @param shape,rate,scale,lambda As in stats: ordinary or device data, recycled to the number of
#'   draws.
#' @param size,prob For `gpuRbinom()`, likewise. For `gpuResample()`, the number of draws, and
#'   `NULL` or a weight for each element of `x`.
#' @param x Ordinary or device data to draw from. Unlike [sample()], this takes one number for
#'   itself.
#' @return A `gpuVector`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' set.seed(1)
#' mean(gpuRpois(1000, 3))
#'
#' # 200 bootstrap means.
#' x <- gpuResample(precip, 70 * 200)
#' dim(x) <- c(70, 200)
#' sd(colMeans(x))
#' @export
gpuRgamma <- function(n, shape, rate = 1, scale = 1 / rate, type = NULL, device = NULL) {
  if (!missing(rate) && !missing(scale)) {
    fail("argument", "gpuRgamma", "give `rate` or `scale`, not both")
  }
  rate <- plain_data(rate, "gpuRgamma")
  random_draws("gpuRgamma", n, list(shape, scale), type, device)
}

#' @rdname gpuRgamma
#' @export
gpuRpois <- function(n, lambda, type = NULL, device = NULL) {
  random_draws("gpuRpois", n, list(lambda), type, device)
}

#' @rdname gpuRgamma
#' @export
gpuRbinom <- function(n, size, prob, type = NULL, device = NULL) {
  random_draws("gpuRbinom", n, list(size, prob), type, device)
}

#' @rdname gpuRgamma
#' @export
gpuResample <- function(x, size = length(x), prob = NULL, device = NULL) {
  if (is.data.frame(x)) {
    fail("type", "gpuResample", "`x` is a data frame; to draw rows, resample seq_len(nrow(x))")
  }
  x <- plain_data(x, "gpuResample")
  size <- check_count(size, "gpuResample")
  if (length(x) == 0L && size > 0) fail("argument", "gpuResample", "`x` has no elements to draw")
  if (!is_device(x)) x <- gpuVector(x, device = device)
  uniform <- gpuRunif(size, type = "double", device = gpuDevice(x))
  gathered(x, if (is.null(prob)) {
    ceiling(uniform * length(x))
  } else {
    weighted_positions(uniform, plain_data(prob, "gpuResample"), length(x))
  })
}

# Finds each draw among the running totals of the weights, one binary digit at a time.
weighted_positions <- function(uniform, weights, count) {
  weights <- gpuVector(weights, type = "double", device = gpuDevice(uniform))
  if (length(weights) != count || !isTRUE(all(weights >= 0 & weights < Inf) && any(weights > 0))) {
    fail("argument", "gpuResample", "`prob` must have a finite weight for each element of `x`, ",
         "none negative and some positive")
  }
  weights <- bare(weights) / max(weights)
  # A parallel sum may round differently after a weight of 0, which must not give it a chance.
  totals <- cummax(where(weights > 0, cumsum(weights), 0))
  goal <- uniform * max(totals)
  position <- 1 + 0 * uniform
  for (stride in 2^seq(floor(log2(count)), 0)) {
    position <- position + stride * (gathered(totals, pmin(position + (stride - 1), count)) < goal)
  }
  position
}

random_draws <- function(operation, n, parameters, type, device) {
  if (is.null(n)) fail("argument", operation, "`n` must be a number, not NULL")
  n <- if (length(n) == 1L) to_host(n) else length(n)
  count <- check_count(if (is.logical(n)) as.integer(n) else n, operation, "n")
  parameters <- lapply(parameters, plain_data, operation)
  if (!is.null(type)) type <- check_choice(type, c("double", "float"), operation)
  if (.Call(C_any_on_device, parameters)) {
    resident <- .Call(C_on_device, operation, Filter(is_device, parameters))
    if (is.null(type)) type <- common_real_type(resident)
    if (is.null(device)) device <- gpuDevice(resident[[1L]])
  }
  device <- device_id(device, operation)
  if (is.null(type)) type <- default_type(device)
  key <- if (is.null(state$on_key)) random_key() else state$on_key(random_key(), device)
  family <- sub("gpuR", "r", operation, fixed = TRUE)
  .Call(C_random_draws, family, count, parameters, type, device, key)
}

# Every generator of R's has this many good bits.
random_key <- function() as.integer(stats::runif(4L) * c(2^16, 2^16, 2^26, 2^26))
