#' Beta, binomial and Bessel functions on the device
#'
#' These give a device object if any argument is one, and are base R's otherwise. They are worked
#' out in double precision, and rounded if the device objects are float. On a device without double
#' precision they fall back to base R.
#'
#' The Bessel functions hold for any `x` and `nu`, so they have values where base R's give up, as
#' its scaled `besselI()` does beyond 100,000. They give no warning when they underflow.
#'
#' [gpuGrad()] differentiates them with respect to every argument but `k`, and the `nu` of
#' `besselI()`, for which it gives an error.
#'
#' @param a,b,n,k,x,nu,expon.scaled As in base R.
#' @return A device object, or what base R gives.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' # The Matern correlation of smoothness 1.2.
#' distance <- gpuVector(c(0.1, 1, 5))
#' 2^(1 - 1.2) / gamma(1.2) * distance^1.2 * besselK(distance, 1.2)
#' @include distributions.R
#' @name gpu-special
NULL

#' @rdname gpu-special
#' @export
lbeta <- on_either_side("lbeta", "base")

#' @rdname gpu-special
#' @export
lchoose <- on_either_side("lchoose", "base")

#' @rdname gpu-special
#' @export
besselK <- on_either_side("besselK", "base")

#' @rdname gpu-special
#' @export
besselI <- on_either_side("besselI", "base")
