# One request to each node of a cluster, and its reply or the reason for none.

# clusterApply() stops at the first node that fails, which it does not name, and leaves the others'
# replies unread. So it is given guarded nodes, through the two generics that every kind of cluster
# implements. R exports those from version 4.4.
exchange <- function(cluster, requests, ticket) {
  if (is.null(state$send_data)) {
    generics <- asNamespace("parallel")
    registerS3method("sendData", "clmatrix_node", guarded_send, generics)
    registerS3method("recvData", "clmatrix_node", guarded_receive, generics)
    state$receive_data <- generics$recvData
    state$send_data <- generics$sendData
  }
  nodes <- lapply(cluster, function(node) {
    `class<-`(list2env(list(node = node, ticket = ticket), parent = emptyenv()), "clmatrix_node")
  })
  with_interrupt_deferred(parallel::clusterApply(`class<-`(nodes, "cluster"), requests, serve))
}

# Each process finds its own part of the one request, and signs its reply.
exchange_by_process <- function(workers, request, ticket) {
  outcomes <- exchange(workers$cluster, rep(list(request), length(workers$cluster)), ticket)
  lapply(workers$processes, function(process) {
    Find(function(outcome) base::identical(outcome$process, process), outcomes,
         nomatch = lost_worker("it gave no reply"))
  })
}

lost_worker <- function(reason) {
  list(kind = "device",
       error = paste0("cannot be reached: its worker has died or been stopped, or cannot load ",
                      "clmatrix (", trimws(reason[1L]), ")"))
}

# R gives the number of a closed connection to the next that is opened, and would write to that.
check_connection <- function(connection) {
  if (inherits(connection, "connection") &&
        !base::identical(attr(connection, "conn_id"), attr(getConnection(connection), "conn_id"))) {
    stop("its connection is closed")
  }
}

guarded_send <- function(node, data) {
  tryCatch({
    check_connection(node$node[["con"]])
    state$send_data(node$node, data)
  }, error = function(error) node$outcome <- lost_worker(conditionMessage(error)))
}

guarded_receive <- function(node) {
  own_outcome <- function() {
    previous <- NULL
    repeat {
      message <- state$receive_data(node$node)
      reply <- message$value
      if (is.list(reply) && base::identical(reply[1L][[1L]], node$ticket)) {
        return(unserialize(reply[[2L]]))
      }
      # Other replies are to calls that were abandoned. Some clusters repeat their last for ever.
      if (inherits(reply, "try-error") || base::identical(message, previous)) {
        return(lost_worker(format(reply)))
      }
      previous <- message
    }
  }
  if (is.null(node$outcome)) {
    node$outcome <- tryCatch(own_outcome(),
                             error = function(error) lost_worker(conditionMessage(error)))
  }
  list(value = node$outcome)
}

with_interrupt_deferred <- function(expr) {
  deferred <- NULL
  value <- withCallingHandlers(expr, interrupt = function(condition) {
    if (is.null(deferred) && !is.null(findRestart("resume"))) {
      deferred <<- condition
      message("Waiting for the workers; interrupt again to leave them.")
      invokeRestart("resume")
    }
  })
  if (!is.null(deferred)) {
    signalCondition(deferred)
    invokeRestart("abort")
  }
  value
}
