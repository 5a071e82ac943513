# The slices that no group has taken run on the host.

finished_on_host <- function(job, groups) {
  left <- unsettled(job, groups)
  values <- NULL
  # Results for later slices stand only if these have no effect that could change them.
  is_scattered <- length(left) > 0L && length(left) <= job$count - left[1L]
  if (is_scattered && is.null(job$needs_order)) values <- values_without_effect(job, left)
  if (is.null(values) && length(left) > 0L) {
    groups <- groups_before(groups, left[1L])
    left <- seq(left[1L], job$count)
    values <- values_in_order(job, left)
  }
  new_parts(job, c(lapply(groups, `[[`, "value"), values),
            c(lapply(groups, `[[`, "slices"), as.list(left)),
            rep(c(FALSE, TRUE), c(length(groups), length(left))))
}

unsettled <- function(job, groups) {
  settled <- lapply(groups, `[[`, "slices")
  is_done <- sum(lengths(settled)) == job$count
  if (is_done) integer() else setdiff(seq_len(job$count), unlist(settled))
}

groups_before <- function(groups, slice) {
  lapply(Filter(function(group) group$slices[1L] < slice, groups), function(group) {
    kept <- which(group$slices < slice)
    columns <- lapply(arrays_in(group$value, is_batched),
                      function(x) chosen_slices(x$columns, kept))
    models <- each_array(group$value, model_of, is_batched)
    list(slices = group$slices[kept], value = with_columns(models, columns))
  })
}

# A function of `fn`, its call and its shared arguments, which gives the values for these slices.
host_run <- function(job, slices) {
  columns <- lapply(job$stacks, function(stack) to_host(chosen_slices(stack$columns, slices)))
  attributes <- lapply(job$stacks, `[[`, "attributes")
  function(fn, call, shared) {
    lapply(seq_along(slices), function(place) {
      given <- columns
      for (i in seq_along(given)) {
        given[[i]] <- `attributes<-`(columns[[i]][, place], attributes[[i]])
      }
      start_slice(job, slices[place])
      called(fn, call, c(given, shared))
    })
  }
}

as_fallback <- function(job, slices, expr) {
  sizes <- vapply(job$stacks, function(stack) {
    nrow(stack$columns) * element_bytes[[element_type(stack$columns)]]
  }, 0)
  why <- paste("the function runs slice by slice, since it", job$reason)
  permit_fallback(job$operation, sum(sizes) * length(slices), why)
  force(expr)
  report_fallback(job$operation, sum(sizes) * length(slices), why)
  expr
}

values_without_effect <- function(job, slices) {
  outcome <- until_effect(host_run(job, slices), job$fn, job$call, job$shared)
  if (is.null(outcome$effect)) as_fallback(job, slices, outcome$value)
}

values_in_order <- function(job, slices) {
  # With nothing batched, the draws can be those of a loop.
  if (slices[1L] == 1L) leave_slice_streams(job)
  run <- function(slices) {
    each_slice <- host_run(job, slices)
    withCallingHandlers(each_slice(job$fn, job$call, job$shared), error = function(error) {
      # The device's own error has the more exact class.
      is_same <- identical(job$slice, job$needs_order) &&
        inherits(job$device_error, "clmatrix_singular_error")
      stop(naming_slice(if (is_same) job$device_error else error, job$operation, job$slice))
    })
  }
  # An error in the function is no fallback.
  first <- if (!is.null(job$device_error)) slices[slices <= job$needs_order]
  rest <- slices[seq_along(slices) > length(first)]
  c(if (length(first) > 0L) run(first), as_fallback(job, slices, if (length(rest) > 0L) run(rest)))
}
