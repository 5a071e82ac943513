#' More distributions on the device
#'
#' As those of [gpu-distributions], these give a device object if any argument is one, and are those
#' of the stats package otherwise. They are worked out in double precision, and rounded if the
#' device objects are float. With `ncp`, or on a device without double precision, they fall back to
#' stats, and so cannot be differentiated.
#'
#' They keep their relative accuracy in both tails and at any shape. So they differ from stats where
#' that underflows or approximates, as `qf()` does beyond 400,000 degrees of freedom, and they give
#' the limit for some infinite arguments where stats gives `NaN`.
#'
#' [gpuGrad()] differentiates them with respect to every continuous argument, shapes and degrees of
#' freedom included. A derivative with respect to a count is an error, and so is any derivative of a
#' discrete quantile. Second derivatives lose digits at extreme shapes: about half are left at a
#' shape of 1e-8, or at 10,000 degrees of freedom.
#'
#' @param x,q,p,df,df1,df2,ncp,shape,rate,scale,shape1,shape2,lambda,size,prob,mu As in stats.
#' @param min,max,meanlog,sdlog,log,lower.tail,log.p As in stats.
#' @return A device object, or what stats gives.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' statistic <- gpuVector(c(-2.5, 0.3, 40))
#' 2 * pt(-abs(statistic), df = 12)
#' @include distributions.R
#' @name gpu-tails
NULL

#' @rdname gpu-tails
#' @export
pt <- on_either_side("pt")

#' @rdname gpu-tails
#' @export
qt <- on_either_side("qt")

#' @rdname gpu-tails
#' @export
dchisq <- on_either_side("dchisq")

#' @rdname gpu-tails
#' @export
pchisq <- on_either_side("pchisq")

#' @rdname gpu-tails
#' @export
qchisq <- on_either_side("qchisq")

#' @rdname gpu-tails
#' @export
df <- on_either_side("df")

#' @rdname gpu-tails
#' @export
pf <- on_either_side("pf")

#' @rdname gpu-tails
#' @export
qf <- on_either_side("qf")

#' @rdname gpu-tails
#' @export
pgamma <- on_either_side("pgamma")

#' @rdname gpu-tails
#' @export
qgamma <- on_either_side("qgamma")

#' @rdname gpu-tails
#' @export
pbeta <- on_either_side("pbeta")

#' @rdname gpu-tails
#' @export
qbeta <- on_either_side("qbeta")

#' @rdname gpu-tails
#' @export
ppois <- on_either_side("ppois")

#' @rdname gpu-tails
#' @export
qpois <- on_either_side("qpois")

#' @rdname gpu-tails
#' @export
pbinom <- on_either_side("pbinom")

#' @rdname gpu-tails
#' @export
qbinom <- on_either_side("qbinom")

#' @rdname gpu-tails
#' @export
pnbinom <- on_either_side("pnbinom")

#' @rdname gpu-tails
#' @export
qnbinom <- on_either_side("qnbinom")

#' @rdname gpu-tails
#' @export
pweibull <- on_either_side("pweibull")

#' @rdname gpu-tails
#' @export
qweibull <- on_either_side("qweibull")

#' @rdname gpu-tails
#' @export
plnorm <- on_either_side("plnorm")

#' @rdname gpu-tails
#' @export
qlnorm <- on_either_side("qlnorm")

#' @rdname gpu-tails
#' @export
pexp <- on_either_side("pexp")

#' @rdname gpu-tails
#' @export
qexp <- on_either_side("qexp")

#' @rdname gpu-tails
#' @export
dunif <- on_either_side("dunif")

#' @rdname gpu-tails
#' @export
punif <- on_either_side("punif")

#' @rdname gpu-tails
#' @export
qunif <- on_either_side("qunif")
