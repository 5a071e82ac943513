#' Sums and counts by group
#'
#' `rowsum()` takes a device matrix or vector, with the groups on the host or the device. Its row
#' names live on the host: if groups on the device are consecutive whole numbers, making them
#' downloads only single numbers, and otherwise the distinct groups. `unique()` and `duplicated()`
#' take device vectors.
#'
#' @param x,bin A device object.
#' @param group,reorder,na.rm,nbins,incomparables,fromLast,... As in base R.
#' @return A device object.
#' @seealso [gpu-tables] for `tapply()`, `table()` and `match()`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(1:8, 4)
#' cluster <- gpuVector(c(2L, 1L, 2L, 2L))
#' tabulate(cluster)
#' \donttest{
#' rowsum(x, cluster) / tabulate(cluster)
#' }
#' @name gpu-groups
#' @include array-classes.R
NULL

# `starts` marks the first of each of the `count` runs in the groups' sorted values.
group_labels <- function(sorted, starts, count) {
  if (typeof(sorted) == "integer" && sorted[length(sorted)] - as.double(sorted[1L]) == count - 1) {
    return(as.character(seq.int(sorted[1L], length.out = count)))
  }
  as.character(extract_elements(sorted, starts))
}

# The `order` that brings equal elements of a vector together, and whether each but the first then
# `repeats` the one before. NA and NaN each equal only themselves.
runs_of_equals <- function(x) {
  by_value <- if (anyNA(x)) order(x, is.nan(x)) else order(x)
  sorted <- gathered(x, by_value)
  count <- length(x) - 1
  list(order = by_value, repeats = same_values(slice(sorted, 2, count), slice(sorted, 1, count)))
}

# Up to here, sorting the groups on the host takes less time than the launches would.
longest_host_grouping <- 4096

# `codes` are ordinary whole numbers, which cover 1 to `count`.
sums_by_code <- function(x, codes, count, na.rm) {
  if (length(codes) == 0L || length(codes) > longest_host_grouping) {
    return(sums_by_group(x, gpuVector(codes, device = gpuDevice(x)), TRUE, na.rm))
  }
  ends <- cumsum(base::tabulate(codes, count))
  plan <- on_device(operation = "rowsum", list(
    x, replace(logical(length(codes)), c(0L, ends[-count]) + 1L, TRUE),
    replace(rep(NA_integer_, length(codes)), ends, seq_len(count))
  ))
  if (is.unsorted(codes)) x <- gathered_rows(x, base::order(codes))
  .Call(C_sum_segments, x, plan[[2L]], plan[[3L]], count, na.rm)
}

sums_by_group <- function(x, group, reorder, na.rm) {
  if (length(group) == 0L) {
    return(reshaped(x, dim(x)))
  }
  by_group <- order(group)
  sorted <- gathered(group, by_group)
  starts <- run_starts(sorted)
  numbers <- cumsum(starts)
  count <- numbers[length(numbers)]
  sums <- .Call(C_sum_segments, gathered_rows(x, by_group), starts,
                where(run_ends(sorted), numbers, NA), count, na.rm)
  rownames(sums) <- group_labels(sorted, starts, count)
  if (reorder) sums else gathered_rows(sums, order(extract_elements(by_group, starts)))
}

#' @rdname gpu-groups
#' @export
rowsum.gpuArray <- function(x, group, reorder = TRUE, na.rm = FALSE, ...) {
  if (!is.numeric(x)) fail("type", "rowsum", "`x` must be numeric, not ", typeof(x))
  refuse_arrays("rowsum", x)
  if (length(group) != NROW(x)) {
    fail("shape", "rowsum", "`group` is ", describe(group), " but `x` is ", describe(x))
  }
  if (is_split(x)) fail_split()
  reorder <- check_flag(reorder, "rowsum")
  na.rm <- check_flag(na.rm, "rowsum")
  sums <- if (is_device(group) && reorder) .Call(C_sums_of_few_groups, as_device_matrix(x), group)
  if (!is.null(sums)) {
    return(sums)
  }
  values <- labelled(as_device_matrix(x))
  if (is_device(group) && !anyNA(group)) {
    sums <- sums_by_group(values, on_device(list(x, group), "rowsum")[[2L]], reorder, na.rm)
    labels <- rownames(sums)
  } else {
    if (is_device(group) || is.matrix(group)) group <- as.vector(group)
    if (anyNA(group)) warning("missing values for 'group'", call. = FALSE)
    distinct <- unique(group)
    if (reorder) distinct <- sort(distinct, na.last = TRUE)
    sums <- sums_by_code(values, match(group, distinct), length(distinct), na.rm)
    labels <- as.character(distinct)
  }
  labelled(sums, list(if (length(labels) > 0L) labels, column_names(x)))
}

#' @rdname gpu-groups
#' @export
setMethod("tabulate", "gpuArray", function(bin, nbins = max(1L, bin, na.rm = TRUE)) {
  if (!is.numeric(bin)) fail("type", "tabulate", "`bin` must be numeric, not ", typeof(bin))
  bin <- converted(bin, "integer")
  if (missing(nbins)) nbins <- max(bin, 1L, na.rm = TRUE)
  .Call(C_count_bins, bin, check_count(nbins, "tabulate"))
})

#' @rdname gpu-groups
#' @export
duplicated.gpuArray <- function(x, incomparables = FALSE, fromLast = FALSE, ...) {
  if (is.array(x)) fail_unsupported("duplicated", "comparing the rows of a matrix or an array")
  if (!isFALSE(incomparables)) fail_unsupported("duplicated", "`incomparables`")
  x <- reshaped(x)
  if (length(x) == 0L) {
    return(is.na(x))
  }
  runs <- runs_of_equals(x)
  never <- filled_like(runs$repeats, FALSE)
  scattered(if (fromLast) c(runs$repeats, never) else c(never, runs$repeats), runs$order)
}

#' @rdname gpu-groups
#' @export
unique.gpuArray <- function(x, incomparables = FALSE, fromLast = FALSE, ...) {
  extract_elements(reshaped(x), !duplicated.gpuArray(x, incomparables, fromLast))
}
