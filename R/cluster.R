#' Working on the devices of a cluster
#'
#' [gpuIndex()] and [gpuClusterObjective()] keep a *shard* of the data on each worker of a cluster
#' from [parallel::makeCluster()] or any package that extends it. Every worker needs clmatrix and a
#' device, and the calling process needs no device. Forked workers cannot use a device once their
#' parent has. A cluster of the mirai package cannot address one worker, so each is sent what is
#' meant for all: load large data there with a function.
#'
#' @section Devices:
#' The workers of one machine take its GPUs in turn, or its CPU devices if it has no GPU. A worker
#' on which `CLMATRIX_DEVICE` is set takes that device. Your functions run there with the package
#' attached, that device current, and the option `clmatrix.type` as it was when they were sent.
#'
#' @section Failures and interrupts:
#' If a worker fails or has died, the call is an error that names its shard, and the other workers
#' stay usable. Ctrl-C waits for the workers' replies, so that no later call reads one of them. A
#' second Ctrl-C leaves at once. This package then discards the late replies at its next call, but
#' [parallel::clusterCall()] and its relatives would not.
#'
#' @section Memory and saving:
#' Once R has collected an index or objective, its shards are freed with this package's next call
#' to those workers. `gpuFree(cluster)` does both at once.
#'
#' Shards are not saved with their owner, and using the loaded copy is an error.
#' `gpuIndex(index, device = 1)` gathers an index into one that can be saved.
#'
#' @seealso `vignette("scaling", package = "clmatrix")`
#' @name gpu-cluster
NULL

is_cluster <- function(x) inherits(x, "cluster")

# The `cluster`, and the `hosts` and `devices` of its workers.
cluster_workers <- function(cluster, operation) {
  if (!is_cluster(cluster) || length(cluster) == 0L) {
    fail("argument", operation, "a cluster with at least one worker is needed, as from ",
         "parallel::makeCluster()")
  }
  chosen_type <- if (!is.null(getOption("clmatrix.type"))) default_type()
  workers <- list(cluster = cluster, type = chosen_type)
  offers <- call_workers(workers, operation, "offer_devices")
  workers$type <- if ("float" %in% lapply(offers, `[[`, "type")) "float" else "double"
  workers$hosts <- vapply(offers, `[[`, "", "host")
  # A node of mirai's is no one process: what is sent to it goes to the next that is free.
  if (inherits(cluster, "miraiCluster")) {
    workers$processes <- vapply(offers, `[[`, "", "process")
    if (anyDuplicated(workers$processes) > 0L) {
      fail("device", operation, "some workers of the cluster have died or are busy")
    }
  }
  turns <- stats::ave(seq_along(offers), workers$hosts, FUN = seq_along) - 1L
  workers$devices <- mapply(function(offer, turn) offer$ids[turn %% length(offer$ids) + 1L],
                            offers, turns)
  workers
}

# Stands for one value on each worker, which lasts as long as this does.
new_residence <- function(workers) {
  residence <- new.env(parent = emptyenv())
  residence$workers <- workers
  residence$keys <- paste(new_ticket(), seq_along(workers$cluster))
  residence$session <- this_session
  reg.finalizer(residence, release_residence)
  residence
}

# A finalizer can run in the middle of any call to a worker, so it only leaves a note for the next.
release_residence <- function(residence) {
  for (shard in seq_along(residence$keys)) {
    released[[residence$keys[shard]]] <- residence$workers$cluster[[shard]]
  }
}

released <- new.env(parent = emptyenv())

# Saving and loading makes a copy of an environment, which is no longer identical to it.
this_session <- new.env(parent = emptyenv())

# No other call has it, in this session or another.
new_ticket <- function() {
  if (is.null(state$session)) state$session <- paste(Sys.getpid(), unclass(Sys.time()))
  state$tickets <- sum(state$tickets, 1)
  paste(state$session, state$tickets)
}

check_residence <- function(residence, operation) {
  if (!identical(residence$session, this_session)) {
    fail("format", operation, "this is a saved copy of an object whose data stayed on the workers ",
         "of a cluster; make it again")
  }
}

# Runs this package's function `task` on every worker, with the arguments in `common` and in the
# worker's element of `each`. The value that the residence `from` stands for comes before them. With
# a residence `to`, the task gives a list of what to `keep` there and what to `reply`.
call_workers <- function(workers, operation, task, common = list(), each = NULL, from = NULL,
                         to = NULL) {
  force(workers) # It may make a call of its own.
  note_effect("calls the workers of a cluster")
  if (!is.null(from)) check_residence(from, operation)
  ticket <- new_ticket()
  notes <- as.list(released)
  is_here <- function(node) any(vapply(workers$cluster, base::identical, NA, node))
  freed <- as.character(names(Filter(is_here, notes)))
  parts <- lapply(seq_along(workers$cluster), function(shard) {
    list(arguments = each[[shard]], device = workers$devices[shard], from = from$keys[shard],
         to = to$keys[shard])
  })
  # Serialised beforehand, so that a failure to do so leaves no half of a message on its way.
  request <- function(...) {
    list(ticket, serialize(list(task = task, common = common, type = workers$type, freed = freed,
                                ...), NULL, xdr = FALSE))
  }
  outcomes <- if (is.null(workers$processes)) {
    exchange(workers$cluster, lapply(parts, function(part) request(part = part)), ticket)
  } else {
    exchange_by_process(workers, request(by_process = `names<-`(parts, workers$processes)), ticket)
  }
  rm(list = freed, envir = released)
  for (shard in seq_along(outcomes)) {
    outcome <- outcomes[[shard]]
    for (text in outcome$warnings) warning(shard_name(workers, shard), ": ", text, call. = FALSE)
    if (!is.null(outcome$error)) {
      fail(outcome$kind, operation, shard_name(workers, shard), " ", outcome$error)
    }
  }
  lapply(outcomes, `[[`, "value")
}

shard_name <- function(workers, shard) {
  paste0("shard ", shard, " of ", length(workers$cluster),
         if (!is.null(workers$hosts)) paste0(" (on ", workers$hosts[shard], ")"))
}

free_workers <- function(cluster) {
  gc(verbose = FALSE)
  call_workers(cluster_workers(cluster, "gpuFree"), "gpuFree", "gpuFree")
}

check_loader <- function(loader, operation, name) {
  parameters <- if (is.function(loader)) names(formals(args(loader)))
  if (length(parameters) < 2L && !"..." %in% parameters) {
    fail("argument", operation, "`", name, "` must be a function of a shard's number and the ",
         "number of shards, as function(shard, shards)")
  }
}

# The arguments that a user's function is given on each worker.
shard_numbers <- function(workers) {
  lapply(seq_along(workers$cluster), function(shard) list(shard, length(workers$cluster)))
}
