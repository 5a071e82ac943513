#' Sum an objective over the workers of a cluster
#'
#' Each worker loads its own share of the data once, and keeps it on its device. An evaluation then
#' sends the parameters, and brings back each worker's value and gradient in one round trip.
#'
#' The workers' objectives are added, so a penalty or prior belongs in just one of them.
#'
#' @param cluster From [parallel::makeCluster()]: see [gpu-cluster].
#' @param setup A function that each worker calls once, as `setup(shard, shards, ...)`, with its own
#'   number and the number of workers. It returns either a function of a `gpuVector`, which
#'   [gpuGrad()] differentiates, or a list of functions `fn` and `gr` of an ordinary vector.
#' @param ... Further arguments for `setup`, the same for every worker.
#' @return A list of the functions `fn` and `gr`, for [gpuOptim()] or [optim()]. They take ordinary
#'   or device parameters and give ordinary numbers. Asking for both at one point evaluates it once.
#'   A worker's `gr` is not called where its `fn` is not finite, and the gradient there is `NaN`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' \donttest{
#' cluster <- parallel::makeCluster(2)
#' objective <- gpuClusterObjective(cluster, function(shard, shards) {
#'   own <- cars[seq(shard, nrow(cars), shards), ]
#'   x <- gpuMatrix(cbind(1, own$speed))
#'   y <- gpuVector(own$dist)
#'   function(beta) sum((y - x %*% beta)^2)
#' })
#' gpuOptim(c(0, 0), objective$fn, objective$gr)$par
#' parallel::stopCluster(cluster)
#' }
#' @export
gpuClusterObjective <- function(cluster, setup, ...) {
  operation <- "gpuClusterObjective"
  check_loader(setup, operation, "setup")
  residence <- new_residence(cluster_workers(cluster, operation))
  call_workers(residence$workers, operation, "set_up_objective", list(setup, list(...)),
               shard_numbers(residence$workers), to = residence)
  summed_objective(residence, operation)
}

summed_objective <- function(residence, operation) {
  force(residence)
  force(operation)
  last <- NULL
  at <- function(par) {
    check_residence(residence, operation)
    par <- to_host(plain_data(par, operation))
    if (!base::identical(par, last$par)) {
      parts <- call_workers(residence$workers, operation, "evaluate_objective", list(par),
                            from = residence)
      total <- function(name) Reduce(`+`, lapply(parts, `[[`, name))
      last <<- list(par = par, value = total("value"),
                    gradient = `attributes<-`(total("gradient"), attributes(par)))
    }
    last
  }
  list(fn = function(par) at(par)$value, gr = function(par) at(par)$gradient)
}

# These two run on the workers.

set_up_objective <- function(setup, arguments, shard, shards) {
  run <- function(...) setup(shard, shards, ...)
  own <- call_user_function(do.call, run, arguments, quote = TRUE)
  if (is.function(own)) {
    return(list(keep = gpuGrad(own)))
  }
  if (!is.list(own) || !is.function(own[["fn"]]) || !is.function(own[["gr"]])) {
    fail("argument", "setup", "it must return a function, or a list of functions `fn` and `gr`, ",
         "not ", describe(own))
  }
  list(keep = function(par) {
    value <- to_host(own[["fn"]](par))
    # No optimiser asks for a gradient outside the domain, where `gr` may well fail.
    is_inside <- is.numeric(value) && all(is.finite(value))
    list(value = value, gradient = if (is_inside) own[["gr"]](par) else rep(NaN, length(par)))
  })
}

evaluate_objective <- function(objective, par) {
  result <- objective(par)
  value <- checked_return(result$value, 1L, "setup", "fn", "one number")
  gradient <- checked_return(result$gradient, length(par), "setup", "gr", "one number for each of ",
                             "the ", plain_number(length(par)), " parameters")
  list(value = as.double(to_host(value)), gradient = as.double(to_host(gradient)))
}
