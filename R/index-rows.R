# Putting rows into an index of any kind, and taking them out.

# A vector or the columns of a matrix, in the order of `wanted` if they have just those names. Names
# that have nothing in common say nothing, and a wrong length is for the caller to report.
in_order_of <- function(x, wanted, operation) {
  is_matrix <- length(dim(x)) == 2L
  given <- if (is_matrix) colnames(x) else names(x)
  if (length(given) != length(wanted) || identical(given, wanted)) {
    return(x)
  }
  positions <- match(wanted, given)
  if (!anyNA(positions) && anyDuplicated(positions) == 0L) {
    return(if (is_matrix) x[, positions, drop = FALSE] else x[positions])
  }
  is_named <- function(names) !is.na(names) & nzchar(names)
  is_known <- is_named(given) & given %in% wanted
  # data.frame() rewrites names that are not syntactic.
  is_in_place <- is_named(wanted) & (given == wanted | given == make.names(wanted, unique = TRUE))
  clashes <- which(is_named(given) & !is_in_place & (is_named(wanted) | is_known))
  if (any(is_known) && length(clashes) > 0L) {
    shown <- utils::head(clashes, 5L)
    fail("argument", operation, "the column names match those of the index only in part: ",
         toString(sprintf("column %d is `%s` and not `%s`", shown, given[shown], wanted[shown])),
         if (length(clashes) > 5L) ", and so on", "; rename them, or unname() to match by position")
  }
  x
}

# The row names of some blocks of so many `rows`, with blanks for those that have none.
joined_names <- function(names, rows) {
  if (any(lengths(names) > 0L)) {
    unlist(Map(function(own, count) if (is.null(own)) character(count) else own, names, rows))
  }
}

# The same index with the rows of a matrix or of another index after its own.
with_rows <- function(index, x, operation) {
  if (ncol(x) != ncol(index)) {
    fail("shape", operation, "the index holds vectors of length ", ncol(index), ", not ", ncol(x))
  }
  labels <- index@.labels
  labels[1L] <- list(joined_names(list(labels[[1L]], rownames(x)), c(nrow(index), nrow(x))))
  parts <- if (is_index(x)) stored_parts(x, operation) else if (is_split(x)) pieces(x) else list(x)
  if (!is.null(labels[[2L]]) && !identical(colnames(x), labels[[2L]])) {
    columns <- in_order_of(stats::setNames(seq_len(ncol(x)), colnames(x)), labels[[2L]], operation)
    if (is.unsorted(columns)) parts <- lapply(parts, function(part) part[, columns, drop = FALSE])
  }
  index <- if (is_cluster_index(index)) {
    cluster_index_with_parts(index, parts, operation)
  } else if (is_sharded(index)) {
    is_spread <- is_split(x) || (is_sharded(x) && !is_cluster_index(x))
    stays <- is_spread && setequal(gpuDevice(x), gpuDevice(index))
    split_index_with_parts(index, parts, stays, operation)
  } else {
    Reduce(with_part, parts, index)
  }
  index@.labels <- labels
  index
}

# For an index on one device. The result has no names.
with_part <- function(index, part) {
  device <- gpuDevice(index)
  step <- rows_per_upload(index, device)
  for (skipped in seq(0, by = step, length.out = ceiling(nrow(part) / step))) {
    rows <- row_block(part, skipped, min(step, nrow(part) - skipped))
    rows <- gpuMatrix(rows, type = typeof(index), device = device)
    index <- new_index(.Call(C_index_with_rows, index, rows), index@.metric, list(NULL, NULL))
  }
  index
}

# Rows are on the device twice while they are rearranged.
rows_per_upload <- function(index, device) {
  limits <- .Call(C_device_columns)
  bytes <- min(limits$max_buffer[device], limits$memory[device] / 8)
  max(bytes %/% (ncol(index) * if (typeof(index) == "float") 4 else 8), 1)
}

# The vectors as the rows of some matrices, without names.
stored_parts <- function(index, operation) {
  if (is_cluster_index(index)) {
    cluster_index_parts(index, operation)
  } else if (is_sharded(index)) {
    split_index_parts(index)
  } else {
    lapply(.Call(C_index_pieces, index), t)
  }
}
