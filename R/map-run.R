# Runs a function on every slice: in groups on the device (R/map-groups.R), and what is left on the
# host (R/map-host.R). Nothing shows until then, since a recording stops short of any effect.

# Within another recording, a batch of more slices than this is better left unrecorded.
most_followed_slices <- 256

# The `columns` of a matrix with one for each slice, and the `attributes` that a slice has.
new_stack <- function(x, extents, labels, count) {
  attributes <- if (length(extents) > 1L) {
    list(dim = extents, dimnames = labels)
  } else if (length(extents) == 1L) {
    list(names = labels[[1L]])
  }
  list(columns = reshaped(x, c(prod(extents), count)), attributes = attributes)
}

device_slice <- function(stack, slice) {
  size <- nrow(stack$columns)
  x <- .Call(C_mapped, stack$columns, (slice - 1) * size, 1, 0, 0, size)
  given <- as.list(stack$attributes)
  if (is.null(given$dim)) {
    return(labelled(x, names = given$names))
  }
  with_dim(x, given$dim, given$dimnames)
}

chosen_slices <- function(columns, slices) {
  if (length(slices) == ncol(columns)) columns else columns[, slices, drop = FALSE]
}

# The results, in parts: see R/map-results.R. `shared` are the arguments that are not sliced.
mapped <- function(operation, fn, stacks, shared) {
  arguments <- lapply(seq_len(length(stacks) + length(shared)), function(i) bquote(given[[.(i)]]))
  job <- list2env(list(
    operation = operation, fn = uncompiled(fn), stacks = stacks, shared = shared,
    count = ncol(stacks[[1L]]$columns), device = gpuDevice(stacks[[1L]]$columns),
    call = as.call(c(quote(fn), stats::setNames(arguments, names(c(stacks, shared)))))
  ))
  if (job$count > most_followed_slices) note_effect("runs a large batch")
  if (is_followed(job)) {
    return(followed_parts(job))
  }
  previous <- state$device
  on.exit(state$device <- previous)
  state$device <- job$device
  with_slice_streams(job, finished_on_host(job, batched_groups(job)))
}

called <- function(fn, call, given) eval(call, list(fn = fn, given = given), baseenv())

naming_slice <- function(error, operation, slice) {
  error$message <- paste0("[", operation, "] in slice ", plain_number(slice), ": ", error$message)
  error$slice <- slice
  error
}

# Whether a tape or a recording must see each step. A package's function of arrays that are not
# traced cannot reach a parameter.
is_followed <- function(job) {
  if (!.Call(C_is_being_followed)) {
    return(FALSE)
  }
  fn <- unseen(job$fn)
  is_constant <- function(x) is.atomic(x) && !is_traced(x)
  !is.null(tracing$watcher) || !(is.primitive(fn) || isNamespace(environment(fn))) ||
    !all(vapply(c(lapply(job$stacks, `[[`, "columns"), job$shared), is_constant, NA))
}

followed_parts <- function(job) {
  fn <- seeing_through(job$fn)
  was_in_batch <- tracing$is_in_batch
  on.exit(tracing$is_in_batch <- was_in_batch)
  tracing$is_in_batch <- TRUE
  values <- lapply(seq_len(job$count), function(slice) {
    given <- c(lapply(job$stacks, device_slice, slice), job$shared)
    withCallingHandlers(called(fn, job$call, given),
                        error = function(error) stop(naming_slice(error, job$operation, slice)))
  })
  new_parts(job, values, as.list(seq_len(job$count)), FALSE)
}
