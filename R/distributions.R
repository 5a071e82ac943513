#' Distributions on the device
#'
#' These give a device object if any argument is one, and fuse with the chain around them. On
#' ordinary objects they are those of the stats package. Other distribution functions, and `ncp`,
#' need ordinary arguments.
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

# A call of stats' `name` that leaves out any `optional` argument that is missing, since missing()
# does not see through one that has a default.
host_call <- function(name, arguments, optional) {
  if (length(optional) == 0L) {
    return(as.call(c(call("::", quote(stats), as.name(name)), arguments)))
  }
  call("if", call("missing", as.name(optional[1L])),
       host_call(name, arguments[names(arguments) != optional[1L]], optional[-1L]),
       host_call(name, arguments, optional[-1L]))
}

# The function `name` of stats, whose last `flags` arguments are flags, with a way to the device.
# That is the row `name` of the operation table, unless `on_device` has other code for it.
on_either_side <- function(name, flags, on_device, optional = NULL) {
  on_host <- getExportedValue("stats", name)
  arguments <- sapply(names(formals(on_host)), as.name)
  is_flag <- rev(seq_along(arguments)) <= flags
  given <- lapply(unname(arguments[!is_flag]), function(x) bquote(if (!missing(.(x))) .(x)))
  checks <- lapply(unname(arguments[is_flag]), function(x) {
    bquote(if (!missing(.(x))) .(x) <- check_flag(.(x), .(name)))
  })
  on_device <- if (missing(on_device)) {
    bquote(splice = TRUE, .Call(C_recycled, .(name), list(..(unname(arguments)))))
  } else {
    substitute(on_device)
  }
  body <- bquote(splice = TRUE, {
    if (.Call(C_any_on_device, list(..(given)))) {
      ..(checks)
      .(on_device)
    } else {
      .(host_call(name, arguments, optional))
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

#' @rdname gpu-distributions
#' @export
dnbinom <- on_either_side("dnbinom", flags = 1L, {
  if (missing(prob) == missing(mu)) fail("argument", "dnbinom", "give one of `prob` and `mu`")
  elementwise(if (missing(mu)) "dnbinom" else "dnbinom.mu", x, size, if (missing(mu)) prob else mu,
              log)
})

#' @rdname gpu-distributions
#' @export
dgamma <- on_either_side("dgamma", flags = 1L, optional = c("rate", "scale"), {
  if (!missing(rate) && !missing(scale)) {
    fail("argument", "dgamma", "give `rate` or `scale`, not both")
  }
  elementwise("dgamma", x, shape, scale, log)
})

#' @rdname gpu-distributions
#' @export
dbeta <- on_either_side("dbeta", flags = 1L, optional = "ncp", {
  if (!missing(ncp)) fail_unsupported("dbeta", "`ncp`")
  elementwise("dbeta", x, shape1, shape2, log)
})

#' @rdname gpu-distributions
#' @export
dt <- on_either_side("dt", flags = 1L, {
  if (!missing(ncp)) fail_unsupported("dt", "`ncp`")
  elementwise("dt", x, df, log)
})

#' @rdname gpu-distributions
#' @export
dcauchy <- on_either_side("dcauchy", flags = 1L)

#' @rdname gpu-distributions
#' @export
dlogis <- on_either_side("dlogis", flags = 1L)

#' @rdname gpu-distributions
#' @export
dexp <- on_either_side("dexp", flags = 1L)

#' @rdname gpu-distributions
#' @export
dlnorm <- on_either_side("dlnorm", flags = 1L)

#' @rdname gpu-distributions
#' @export
dweibull <- on_either_side("dweibull", flags = 1L)
