# The first slice without a result is recorded, and its steps are taken in all the slices of its
# group. Those that leave the path at one place form a new group.

# Recordings are paid for from a credit, to which each slice that they settle adds a little. One
# that serves only itself costs more, and more again if it is long or its group is large.
first_credit <- 24
most_paths <- 256

credit_earned <- function(settled, group_size, steps) {
  waste <- if (settled <= 1L) steps / 500 + if (group_size > first_credit) 5 else 0 else 0
  settled / 4 - 1 - waste
}

# Gives a list of groups, each with its `slices` and their `value`. It leaves in the job the
# `reason` why any slices have none, and the first slice that `needs_order`, as all later ones do.
batched_groups <- function(job) {
  groups <- list()
  waiting <- list(seq_len(job$count))
  credit <- first_credit
  job$reason <- "takes too many paths, or reads values that differ between slices"
  for (turn in seq_len(most_paths)) {
    if (length(waiting) == 0L || credit <= 0) break
    first <- which.min(vapply(waiting, `[`, 0L, 1L))
    slices <- waiting[[first]]
    recorded <- recorded_slice(job, slices[1L])
    outcome <- if (is.null(recorded$effect)) batched_group(job, slices, recorded) else recorded
    if (!is.null(outcome$effect)) {
      job$reason <- outcome$effect
      job$needs_order <- slices[1L]
      job$device_error <- outcome$error
      break
    }
    if (length(outcome$slices) > 0L) groups <- c(groups, list(outcome[c("slices", "value")]))
    waiting <- c(waiting[-first], outcome$others[lengths(outcome$others) > 0L])
    credit <- credit + credit_earned(length(outcome$slices), length(slices), recorded$steps)
  }
  groups
}

# The `slices` that took the recorded path, their `value`, and the `others` in new groups; or else
# an `effect`.
batched_group <- function(job, slices, recorded) {
  if (nzchar(recorded$obstacle)) {
    job$reason <- recorded$obstacle
    # The other slices would meet any other obstacle too.
    return(list(others = if (startsWith(job$reason, "catches an error")) list(slices[-1L])))
  }
  stacks <- lapply(job$stacks, `[[`, "columns")
  numbers <- reshaped(sequence_beside(stacks[[1L]], job$count), c(1, job$count))
  stacks <- lapply(c(stacks, list(numbers)), chosen_slices, slices)
  outcome <- tryCatch(
    .Call(C_run_batch, recorded$recording, stacks),
    clmatrix_device_error = function(error) list(effect = "uses several devices")
  )
  if (!is.null(outcome$effect)) {
    return(outcome)
  }
  if (length(outcome$results) > 0L) {
    outcome$results <- with_parts_joined(outcome$results, arrays_in(recorded$value))
  }
  if (length(outcome$exits) == 0L) {
    return(list(slices = slices, value = with_columns(recorded$value, outcome$results)))
  }
  stays <- outcome$exits == 0L
  # Rounding can take the recorded slice off its own path. It is then left to the host.
  moves <- replace(!stays, 1L, FALSE)
  list(slices = slices[stays], others = unname(split(slices[moves], outcome$exits[moves])),
       value = if (any(stays)) with_columns(recorded$value, outcome$results))
}

# The slice's number is the last input.
recorded_slice <- function(job, slice) {
  inputs <- c(unname(lapply(job$stacks, device_slice, slice)),
              list(gpuVector(slice, device = job$device)))
  gpuSync() # Earlier warnings are not the function's.
  watched <- NULL
  outer_uploads <- tracing$slice_uploads
  on.exit(tracing$slice_uploads <- outer_uploads)
  tracing$slice_uploads <- utils::hashtab("address")
  recorded <- .Call(C_record_slice, inputs, function(inputs) {
    start_slice(job, inputs[[length(inputs)]])
    watched <<- until_effect(called, job$fn, job$call, c(inputs[-length(inputs)], job$shared))
    if (length(arrays_in(watched$value, is_opaque)) == 0L) {
      guard_hidden_arrays(with_leaves(watched$value, without_elements))
    }
    arrays_in(watched$value)
  })
  if (length(arrays_in(watched$value, is_opaque)) > 0L) {
    watched$effect <- "gives a result that is not made of vectors and lists"
  }
  c(watched, recorded)
}

# The `value` of `run(fn, call, given)`, or else the `effect` that it was about to have. An `error`
# is one too.
until_effect <- function(run, fn, call, given) {
  attempt <- function(fn, given) {
    tryCatch(list(value = run(fn, call, given)), error = function(error) {
      if (is_time_limit(error)) stop(error)
      list(error = error, effect = "fails on the device")
    })
  }
  seed <- random_seed()
  watched <- watched_call(attempt, list(fn, given), on_effect = identity)
  outcome <- if (is.null(watched$effect)) watched$value else watched["effect"]
  # Our own code is not watched, and breaks ties at random.
  if (!identical(seed, random_seed())) {
    restore_seed(seed)
    outcome <- list(effect = random_effect)
  }
  outcome
}
