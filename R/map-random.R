# Random draws within a batch. The first call for draws in any slice has one key, the second another
# and so on, and the number of the slice sets its stream apart. So a slice gets the same draws each
# time that it is run, as it must if they have chosen its path.

with_slice_streams <- function(job, expr) {
  job$outer_on_key <- state$on_key
  job$keys <- list()
  state$on_key <- function(key, device) slice_key(job, key)
  on.exit({
    state$on_key <- job$outer_on_key
    for (key in job$keys) random_key()
  })
  expr
}

leave_slice_streams <- function(job) {
  state$on_key <- job$outer_on_key
  job$keys <- list()
}

# While it is recorded, the number is on the device.
start_slice <- function(job, slice) {
  job$slice <- slice
  job$draws <- 0L
}

# Forcing `new_key` draws it. R's generator moves on only when the batch is done, so that a
# recording has no effect.
slice_key <- function(job, new_key) {
  job$draws <- job$draws + 1L
  if (job$draws > length(job$keys)) {
    current <- random_seed()
    if (!is.null(job$generator)) restore_seed(job$generator)
    job$keys[[job$draws]] <- new_key
    job$generator <- random_seed()
    restore_seed(current)
  }
  job$keys[[job$draws]] + c(0L, 1L, 0L, 0L) * (job$slice - 1L)
}
