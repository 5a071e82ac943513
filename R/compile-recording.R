# Making a recording for gpuCompile(). The function first runs on stand-ins, and is stopped before
# any effect. It then runs on the real arguments, which gives the call's value and the form of the
# results, and checks the recording.

# Has a `reason` if it cannot be kept, and an `outcome` if the call has been made.
new_recording <- function(cache, call, frame) {
  seed <- random_seed()
  trial <- or_reason(undisturbed(on_stand_ins(cache, call)))
  seed <- settled_seed(seed)
  if (is.null(trial$reason) && has_drawn_more(seed, trial$key_places)) trial$reason <- random_effect
  restore_seed(seed)
  if (!is.null(trial$reason)) {
    return(trial["reason"])
  }
  given <- names(cache$arguments)[vapply(cache$arguments, function(x) !is.null(eval(x, frame)), NA)]
  code <- stats::setNames(lapply(given, as.name), replace(given, given == "...", ""))
  outcome <- withVisible(eval(as.call(c(seeing_through(cache$fn), code)), frame))
  c(or_reason(with_skeleton(trial, outcome$value)),
    list(outcome = outcome, visible = outcome$visible))
}

# The function may well run where its recording fails, as for want of memory.
or_reason <- function(code) {
  tryCatch(code, error = function(error) {
    if (is_time_limit(error)) stop(error)
    list(reason = paste0("failed while it was recorded (", conditionMessage(error), ")"))
  })
}

# Evaluates `code` so that its fallbacks are not reported, and after earlier work has warned.
undisturbed <- function(code) {
  gpuSync()
  kept <- mget(c("fallbacks", "fallbacks_by"), state, ifnotfound = list(NULL))
  settings <- options(clmatrix.fallback = "quiet")
  on.exit({
    options(settings)
    list2env(kept, state)
    state$on_key <- NULL
  })
  code
}

on_stand_ins <- function(cache, call) {
  made <- list(settings = call$settings, patterns = list(), vary = logical(), input_count = 0L)
  variables <- list()
  new_input <- function(value) {
    made$input_count <<- made$input_count + 1L
    .Call(C_stand_in, value, call$device)
  }
  standing_in <- function(value, key) {
    assumed <- new_assumption(cache, key, value)
    made$patterns <<- c(made$patterns, list(assumed$pattern))
    made$vary <<- c(made$vary, assumed$varies)
    with_leaves(value, function(leaf) {
      if (.Call(C_is_input, leaf, assumed$varies)) new_input(leaf) else leaf
    })
  }
  on_read <- function(read) {
    variables <<- c(variables, list(read))
    standing_in(read$value, paste("variable", read$name))
  }
  state$on_key <- function(key, device) {
    if (isTRUE(tracing$is_in_batch)) note_effect("draws within a batch")
    if (device != call$device) note_effect("draws on another device than the current one")
    made$key_places <<- c(made$key_places, made$input_count)
    new_input(key)
  }

  watched <- NULL
  recording <- callCC(function(give_up) {
    on_effect <- function(effect) give_up(list(reason = effect))
    .Call(C_record_function, function() {
      keys <- paste("argument", names(call$arguments), seq_along(call$arguments))
      arguments <- Map(standing_in, call$arguments, keys[seq_along(call$arguments)])
      watched <<- watched_call(cache$fn, arguments, on_read, on_effect = on_effect)
      made$leaves <<- all_leaves(watched$value)
      made$are_results <<- vapply(made$leaves, function(x) .Call(C_is_being_recorded, x), NA)
      guard_hidden_arrays(with_leaves(watched$value, without_elements))
      results <- made$leaves[made$are_results]
      withCallingHandlers(do.call(gpuSync, lapply(results, elements_of)),
                          warning = function(warning) on_effect("gives a warning"))
      results
    })
  })
  if (!is.null(recording$reason)) {
    return(recording)
  }
  c(recording, made, sorted_reads(watched$reads, variables, length(call$arguments)))
}

# Parts the reads into `variables`, which had stand-ins, `aliases` of those, and `fixed` ones.
sorted_reads <- function(reads, variables, argument_count) {
  places <- vapply(reads, function(read) {
    is_its_variable <- function(variable) {
      variable$name == read$name &&
        identical(.Call(C_address_of, variable$value), .Call(C_address_of, read$value))
    }
    Position(is_its_variable, variables, nomatch = 0L)
  }, 0L)
  is_alias <- vapply(seq_along(reads), function(i) {
    places[i] > 0L && !identical(reads[[i]]$env, variables[[places[i]]]$env)
  }, NA)
  fixed <- reads[places == 0L]
  list(variables = lookups(variables),
       aliases = c(lookups(reads[is_alias]), list(of = argument_count + places[is_alias])),
       fixed = c(lookups(fixed), list(values = lapply(fixed, `[[`, "value"))))
}

elements_of <- function(x) if (is_resident(x)) .Call(C_resident_elements, x) else c(unclass(x))

all_leaves <- function(x) {
  leaves <- list()
  with_leaves(x, function(leaf) {
    leaves[length(leaves) + 1L] <<- list(leaf)
    leaf
  })
  leaves
}

# Adds the `skeleton` into which a replay's results go, or a `reason` if the trial did not give
# `value`.
with_skeleton <- function(trial, value) {
  leaves <- all_leaves(value)
  if (length(leaves) != length(trial$leaves) ||
        !all(unlist(Map(leaves_agree, trial$leaves, leaves)))) {
    return(list(reason = "gives another result when its single numbers stay on the device"))
  }
  place <- 0L
  trial$skeleton <- list(with_leaves(value, function(leaf) {
    place <<- place + 1L
    if (trial$are_results[place] && is_resident(leaf)) .Call(C_blank_like, leaf) else leaf
  }))
  trial$leaves <- NULL
  trial
}

leaves_agree <- function(recorded, actual) {
  if (!is_resident(recorded)) {
    values <- function(x) if (is.atomic(x)) as.vector(unclass(x)) else x
    return(!isS4(recorded) && !isS4(actual) && is_same(values(recorded), values(actual)))
  }
  if (!is_stackable(actual) || is_split(actual)) {
    return(FALSE)
  }
  recorded <- elements_of(recorded)
  actual <- elements_of(actual)
  if (length(recorded) != length(actual) || mode(recorded) != mode(actual)) {
    return(FALSE)
  }
  # Fused in other ways, the two may round differently.
  tolerance <- if (any(endsWith(c(typeof(recorded), typeof(actual)), "float"))) 1e-2 else 1e-5
  if (!is_device(actual)) recorded <- to_host(recorded)
  isTRUE(all.equal(recorded, actual, tolerance = tolerance, check.attributes = FALSE))
}

random_seed <- function() globalenv()$.Random.seed

restore_seed <- function(seed) {
  if (!is.null(seed)) {
    assign(".Random.seed", seed, envir = globalenv())
  } else if (!is.null(random_seed())) {
    rm(".Random.seed", envir = globalenv())
  }
}

# Whether R's generator has moved on from `seed` by more than these keys, as it does to break ties.
has_drawn_more <- function(seed, keys) {
  reached <- random_seed()
  if (is.null(seed)) {
    return(is.null(keys) && !is.null(reached))
  }
  restore_seed(seed)
  for (key in keys) random_key()
  !identical(random_seed(), reached)
}

# With a fresh key among the inputs for each of the recording's random draws.
replay <- function(recording, inputs, device) {
  seed <- if (!is.null(recording$key_places)) random_seed()
  for (place in recording$key_places) inputs <- append(inputs, list(random_key()), place)
  results <- .Call(C_replay_function, recording$player, inputs, device)
  if (!is.list(results)) restore_seed(seed)
  results
}
