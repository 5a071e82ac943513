#' Sort and rank on the device
#'
#' These work on device objects of up to 2^31 - 1 elements as in base R. Sorting is stable, whatever
#' `method` says. `median()` and `quantile()` give ordinary R values, and the rest device vectors.
#'
#' @param x A device object.
#' @param ...,decreasing,na.last,method,ties.method,na.rm,probs,names,type,strictly As in base R.
#' @param index.return As in base R, on the CPU; `order()` stays on the device.
#' @return A `gpuVector`, or an ordinary value.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuVector(c(3, 1, NA, 1))
#' sort(x)
#' order(x, decreasing = TRUE)
#' quantile(x, c(0.25, 0.5), na.rm = TRUE)
#' @name gpu-sorting
#' @include array-classes.R
NULL

# On the device, even for one traced element, of which is.na() gives an ordinary logical.
missing_flags <- function(x) is.na(without_derivative(x))

missing_count <- function(x) reduce_whole(missing_flags(x), "sum")

check_na_last <- function(na.last, operation) {
  if (identical(is.na(na.last), TRUE)) NA else check_flag(na.last, operation)
}

#' @rdname gpu-sorting
#' @export
sort.gpuArray <- function(x, decreasing = FALSE, na.last = NA, index.return = FALSE, ...) {
  if (!isFALSE(index.return)) fail_unsupported("sort", "`index.return = TRUE`")
  if (!is.null(names(x))) {
    return(as_subset_of(gathered(x, order(x, na.last = na.last, decreasing = decreasing)), x))
  }
  na.last <- check_na_last(na.last, "sort")
  sorted <- .Call(C_sort_values, x, check_flag(decreasing, "sort"), !isFALSE(na.last))
  if (is.na(na.last)) sorted <- slice(sorted, 1, length(x) - missing_count(sorted))
  as_subset_of(sorted, x)
}

#' @rdname gpu-sorting
#' @export
order <- function(..., na.last = TRUE, decreasing = FALSE, method = c("auto", "shell", "radix")) {
  keys <- list(...)
  if (!any_on_device(keys)) {
    return(base::order(..., na.last = na.last, decreasing = decreasing, method = method))
  }
  if (any(vapply(keys, length, 0) != length(keys[[1L]]))) {
    fail("shape", "order", "the keys differ in length: ", toString(vapply(keys, describe, "")))
  }
  na.last <- check_na_last(na.last, "order")
  falls <- rep_len(vapply(decreasing, check_flag, NA, "order", "decreasing"), length(keys))
  # Ranks stand in for ordinary keys, which may be text, or need more digits than a float has.
  keys <- lapply(keys, function(key) if (is_device(key)) key else base::rank(key, "keep", "min"))
  keys <- lapply(on_device(keys, "order"), reshaped)
  positions <- NULL
  for (i in rev(seq_along(keys))) {
    key <- if (is.null(positions)) keys[[i]] else gathered(keys[[i]], positions)
    step <- .Call(C_sort_order, key, falls[i], !isFALSE(na.last))
    positions <- if (is.null(positions)) step else gathered(positions, step)
  }
  if (!is.na(na.last)) {
    return(positions)
  }
  extract_elements(positions, !gathered(Reduce(`|`, lapply(keys, missing_flags)), positions))
}

# For a sorted vector: where a value differs from the one before, or from the one after.
run_starts <- function(sorted) .Call(C_starts_of_runs, sorted)
run_ends <- function(sorted) .Call(C_ends_of_runs, sorted)

#' @rdname gpu-sorting
#' @export
setMethod("rank", "gpuArray", function(x, na.last = TRUE, ties.method) {
  choices <- c("average", "first", "last", "random", "max", "min")
  ties <- if (missing(ties.method)) choices[1L] else check_choice(ties.method, choices, "rank")
  keeps <- identical(na.last, "keep")
  na.last <- keeps || check_na_last(na.last, "rank")
  if (is.na(na.last)) x <- extract_elements(x, !is.na(x))
  values <- reshaped(x)
  if (length(x) == 0L) {
    return(converted(values, if (ties == "average") default_type(gpuDevice(x)) else "integer"))
  }
  keys <- c(list(values), if (ties == "random") list(random_lots(values) * !is.na(values)))
  by_value <- do.call(order, c(keys, na.last = !isFALSE(na.last)))
  ranks <- .Call(C_ranks, values, by_value, ties)
  labelled(if (keeps) where(is.na(values), NA, ranks) else ranks, names = names(x))
})

# Random integers, one for each element, that depend on R's generator.
random_lots <- function(x) {
  .Call(C_lots_for, x, sample.int(.Machine$integer.max, 1L))
}

#' @rdname gpu-sorting
#' @export
setMethod("is.unsorted", "gpuArray", function(x, na.rm = FALSE, strictly = FALSE) {
  x <- reshaped(x)
  if (length(x) > 1L && anyNA(x)) {
    if (!na.rm) {
      return(NA)
    }
    x <- extract_elements(x, !is.na(x))
  }
  count <- max(length(x) - 1, 0)
  any((if (strictly) `<=` else `<`)(slice(x, 2, count), slice(x, 1, count)))
})

#' @rdname gpu-sorting
#' @importFrom stats median
#' @export
median.gpuArray <- function(x, na.rm = FALSE, ...) {
  sorted <- sort.gpuArray(reshaped(x))
  count <- length(sorted)
  if (count == 0L || (count < length(x) && !check_flag(na.rm, "median"))) {
    return(to_host(missing_like(x)))
  }
  half <- (count + 1) %/% 2
  if (count %% 2 == 0) {
    return(mean(c(sorted[half], sorted[half + 1])))
  }
  sorted[half]
}

# Where each quantile lies among `count` sorted values, by Hyndman and Fan's nine definitions: a
# position and the weight of the next one.
quantile_places <- function(probs, count, type) {
  if (type <= 3L) {
    place <- count * probs - if (type == 3L) 0.5 else 0
    below <- floor(place)
    weight <- switch(type, place > below, ((place > below) + 1) / 2,
                     place != below | below %% 2 == 1)
    return(list(below = below, weight = as.double(weight)))
  }
  start <- c(0, 1 / 2, 0, 1, 1 / 3, 3 / 8)[type - 3L]
  end <- c(1, 1 / 2, 0, 1, 1 / 3, 3 / 8)[type - 3L]
  place <- start + probs * (count + 1 - start - end)
  fuzz <- if (type == 7L) 0 else 4 * .Machine$double.eps
  below <- floor(place + fuzz)
  list(below = below, weight = (place - below) * (abs(place - below) >= fuzz))
}

#' @rdname gpu-sorting
#' @importFrom stats quantile
#' @export
quantile.gpuArray <- function(x, probs = seq(0, 1, 0.25), na.rm = FALSE, names = TRUE, type = 7,
                              ...) {
  probs <- to_host(probs)
  # On no data, base R checks the arguments and makes the names.
  result <- tryCatch(quantile(numeric(), probs, names = names, type = type, ...),
                     error = function(error) fail("argument", "quantile", conditionMessage(error)))
  if (length(type) != 1L || !type %in% 1:9) fail("argument", "quantile", "`type` must be 1 to 9")
  sorted <- sort.gpuArray(reshaped(x))
  if (length(sorted) < length(x) && !check_flag(na.rm, "quantile")) {
    fail("argument", "quantile", "missing values are not allowed unless `na.rm` is TRUE")
  }
  if (length(sorted) == 0L || length(probs) == 0L) {
    return(result)
  }
  places <- quantile_places(pmin(pmax(probs, 0), 1), length(sorted), type)
  wanted <- pmin(pmax(c(places$below, places$below + 1), 1), length(sorted))
  values <- reshaped(extract_elements(sorted, wanted), c(length(probs), 2L))
  if (!.Call(C_is_being_followed)) values <- to_host(values)
  quantiles <- if (type == 7L) values[, 1L] * 1 else values[, 1L]
  is_next <- which(places$weight == 1)
  quantiles[is_next] <- values[is_next, 2L]
  between <- which(places$weight > 0 & places$weight < 1 & to_host(values[, 1L] != values[, 2L]))
  for (i in between) quantiles[i] <- sum(c(1 - places$weight[i], places$weight[i]) * values[i, ])
  stats::setNames(quantiles, names(result))
}
