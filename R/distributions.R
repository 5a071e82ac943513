#' Distributions on the device
#'
#' These give a device object if any argument is one, and fuse with the chain around them. On
#' ordinary objects they are those of the stats package.
#'
#' @param x,q,p,mean,sd,location,scale,lambda,size,prob,log,lower.tail,log.p As in stats.
#' @return A device object, or what stats gives.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' eta <- gpuVector(c(-1, 0, 2))
#' sum(dbinom(c(0, 1, 1), 1, plogis(eta), log = TRUE))
#' pnorm(eta, lower.tail = FALSE)
#' @name gpu-distributions
NULL

# The function `name` of stats, whose last `flags` arguments are flags, with a way to the device.
on_either_side <- function(name, flags) {
  on_host <- getExportedValue("stats", name)
  arguments <- lapply(names(formals(on_host)), as.name)
  is_flag <- rev(seq_along(arguments)) <= flags
  checked_flags <- lapply(arguments[is_flag], function(flag) call("check_flag", flag, name))
  body <- bquote(splice = TRUE, {
    if (any_on_device(list(..(arguments[!is_flag])))) {
      elementwise(.(name), ..(arguments[!is_flag]), ..(checked_flags))
    } else {
      .(call("::", quote(stats), as.name(name)))(..(arguments))
    }
  })
  as.function(c(formals(on_host), body), topenv())
}

#' @rdname gpu-distributions
#' @export
dnorm <- on_either_side("dnorm", flags = 1L)

#' @rdname gpu-distributions
#' @export
pnorm <- on_either_side("pnorm", flags = 2L)

#' @rdname gpu-distributions
#' @export
qnorm <- on_either_side("qnorm", flags = 2L)

#' @rdname gpu-distributions
#' @export
plogis <- on_either_side("plogis", flags = 2L)

#' @rdname gpu-distributions
#' @export
qlogis <- on_either_side("qlogis", flags = 2L)

#' @rdname gpu-distributions
#' @export
dpois <- on_either_side("dpois", flags = 1L)

#' @rdname gpu-distributions
#' @export
dbinom <- on_either_side("dbinom", flags = 1L)
