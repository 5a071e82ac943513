#' Distributions on the device
#'
#' These give a device object if any argument is one, and fuse with the chain around them. On
#' ordinary objects they are those of the stats package. With `ncp` they fall back to stats. See
#' [gpu-tails] for more distribution and quantile functions.
#'
#' Values, and derivatives from [gpuGrad()], keep their relative accuracy in the tails and at large
#' shapes. On the edge of the support, or of a parameter's range, the derivative is the one from
#' inside: that of `dgamma(x, 2)` at 0 is 1. A probability that has been rounded to nearly 1 cannot
#' be recovered, so write `plogis(eta, lower.tail = FALSE, log.p = TRUE)` for
#' `log(1 - plogis(eta))`.
#'
#' @param x,q,p,mean,sd,location,scale,lambda,size,prob,log,lower.tail,log.p As in stats.
#' @param mu,shape,rate,shape1,shape2,df,ncp,meanlog,sdlog As in stats.
#' @return A device object, or what stats gives.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' eta <- gpuVector(c(-1, 0, 2))
#' sum(dbinom(c(0, 1, 1), 1, plogis(eta), log = TRUE))
#' pnorm(eta, lower.tail = FALSE)
#' @name gpu-distributions
NULL

# A call of the function `head` that leaves out any `optional` argument that is missing, since
# missing() does not see through one that has a default.
host_call <- function(head, arguments, optional) {
  if (length(optional) == 0L) {
    return(as.call(c(head, arguments)))
  }
  call("if", call("missing", as.name(optional[1L])),
       host_call(head, arguments[names(arguments) != optional[1L]], optional[-1L]),
       host_call(head, arguments, optional[-1L]))
}

# The statements that apply the row `name` of the operation table to a function's `arguments`. No
# row takes `ncp`, a row takes `scale` rather than `rate`, and `mu` has a row of its own.
device_code <- function(name, arguments) {
  applied <- function(row, without) {
    operands <- unname(arguments[!names(arguments) %in% c("ncp", without)])
    bquote(splice = TRUE, .Call(C_recycled, .(row), list(..(operands))))
  }
  code <- if ("mu" %in% names(arguments)) {
    bquote(expression(
      if (missing(prob) == missing(mu)) fail("argument", .(name), "give one of `prob` and `mu`"),
      if (missing(mu)) .(applied(name, "mu")) else .(applied(paste0(name, ".mu"), "prob"))
    ))
  } else if (all(c("rate", "scale") %in% names(arguments))) {
    bquote(expression(
      if (!missing(rate) && !missing(scale)) {
        fail("argument", .(name), "give `rate` or `scale`, not both")
      },
      .(applied(name, "rate"))
    ))
  } else {
    call("expression", applied(name, NULL))
  }
  c(if ("ncp" %in% names(arguments)) bquote(if (!missing(ncp)) fail_unsupported(.(name), "`ncp`")),
    as.list(code)[-1L])
}

# The function `name` of `package`, with a way to the device.
on_either_side <- function(name, package = "stats") {
  on_host <- getExportedValue(package, name)
  arguments <- sapply(names(formals(on_host)), as.name)
  is_flag <- names(arguments) %in% c("log", "lower.tail", "log.p", "expon.scaled")
  optional <- c(if (identical(formals(on_host)$ncp, 0)) "ncp",
                if (all(c("rate", "scale") %in% names(arguments))) c("rate", "scale"))
  given <- lapply(unname(arguments[!is_flag]), function(x) bquote(if (!missing(.(x))) .(x)))
  checks <- lapply(unname(arguments[is_flag]), function(x) {
    bquote(if (!missing(.(x))) .(x) <- check_flag(.(x), .(name)))
  })
  body <- bquote(splice = TRUE, {
    if (.Call(C_any_on_device, list(..(given)))) {
      ..(checks)
      ..(device_code(name, arguments))
    } else {
      .(host_call(call("::", as.name(package), as.name(name)), arguments, optional))
    }
  })
  as.function(c(formals(on_host), body), topenv())
}

#' @rdname gpu-distributions
#' @export
dnorm <- on_either_side("dnorm")

#' @rdname gpu-distributions
#' @export
pnorm <- on_either_side("pnorm")

#' @rdname gpu-distributions
#' @export
qnorm <- on_either_side("qnorm")

#' @rdname gpu-distributions
#' @export
plogis <- on_either_side("plogis")

#' @rdname gpu-distributions
#' @export
qlogis <- on_either_side("qlogis")

#' @rdname gpu-distributions
#' @export
dpois <- on_either_side("dpois")

#' @rdname gpu-distributions
#' @export
dbinom <- on_either_side("dbinom")

#' @rdname gpu-distributions
#' @export
dnbinom <- on_either_side("dnbinom")

#' @rdname gpu-distributions
#' @export
dgamma <- on_either_side("dgamma")

#' @rdname gpu-distributions
#' @export
dbeta <- on_either_side("dbeta")

#' @rdname gpu-distributions
#' @export
dt <- on_either_side("dt")

#' @rdname gpu-distributions
#' @export
dcauchy <- on_either_side("dcauchy")

#' @rdname gpu-distributions
#' @export
dlogis <- on_either_side("dlogis")

#' @rdname gpu-distributions
#' @export
dexp <- on_either_side("dexp")

#' @rdname gpu-distributions
#' @export
dlnorm <- on_either_side("dlnorm")

#' @rdname gpu-distributions
#' @export
dweibull <- on_either_side("dweibull")
