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
  random_draws("gpuRunif", n, min, max, type, device)
}

#' @rdname gpuRunif
#' @export
gpuRnorm <- function(n, mean = 0, sd = 1, type = NULL, device = NULL) {
  random_draws("gpuRnorm", n, mean, sd, type, device)
}

random_draws <- function(operation, n, first, second, type, device) {
  if (is.null(n)) fail("argument", operation, "`n` must be a number, not NULL")
  n <- if (length(n) == 1L) to_host(n) else length(n)
  count <- check_count(if (is.logical(n)) as.integer(n) else n, operation, "n")
  first <- plain_data(first, operation)
  second <- plain_data(second, operation)
  if (!is.null(type)) type <- check_choice(type, c("double", "float"), operation)
  if (is_device(first) || is_device(second)) {
    resident <- .Call(C_on_device, operation, Filter(is_device, list(first, second)))
    if (is.null(type)) type <- common_real_type(resident)
    if (is.null(device)) device <- gpuDevice(resident[[1L]])
  }
  device <- device_id(device, operation)
  if (is.null(type)) type <- default_type(device)
  key <- random_key()
  if (!is.null(state$on_key)) key <- state$on_key(key, device)
  .Call(C_random_draws, operation, count, first, second, type, device, key)
}

# Every generator of R's has this many good bits.
random_key <- function() as.integer(stats::runif(4L) * c(2^16, 2^16, 2^26, 2^26))
