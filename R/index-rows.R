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

# The same index with the rows of a matrix, a file or another index after its own.
with_rows <- function(index, x, operation) {
  if (ncol(x) != ncol(index)) {
    fail("shape", operation, "the index holds vectors of length ", ncol(index), ", not ", ncol(x))
  }
  names <- joined_names(list(rownames(index), rownames(x)), c(nrow(index), nrow(x)))
  index <- with_vectors(index, x, operation)
  index@.labels[1L] <- list(names)
  index
}

# The same, but for the row names. Only one part of `x` at a time need be in memory.
with_vectors <- function(index, x, operation) {
  columns <- seq_len(ncol(x))
  if (!is.null(colnames(index)) && !identical(colnames(x), colnames(index))) {
    columns <- in_order_of(stats::setNames(columns, colnames(x)), colnames(index), operation)
  }
  is_spread <- is_split(x) || (is_sharded(x) && !is_cluster_index(x))
  stays <- is_spread && !is_cluster_index(index) && setequal(gpuDevice(x), gpuDevice(index))
  readers <- if (is_index(x)) {
    part_readers(x, operation)
  } else if (is_vector_file(x)) {
    file_readers(x, rows_per_file_piece(index, x))
  } else {
    lapply(if (is_split(x)) pieces(x) else list(x), function(part) function() part)
  }
  for (read in readers) {
    part <- read()
    if (is.unsorted(columns)) part <- part[, columns, drop = FALSE]
    index <- if (is_cluster_index(index)) {
      cluster_index_with_part(index, part, operation)
    } else if (is_sharded(index)) {
      split_index_with_part(index, part, stays && is_device(part), operation)
    } else {
      with_part(index, part)
    }
  }
  index
}

# A part is a matrix or a block of a file.
part_block <- function(part, skipped, count) {
  if (is_vector_file(part)) file_block(part, skipped, count) else row_block(part, skipped, count)
}

# So many `rows` as runs of at most `step`.
blocks_of <- function(rows, step) {
  skipped <- seq(0, by = step, length.out = ceiling(rows / step))
  new_runs(skipped, base::pmin(step, rows - skipped))
}

# What passes through the host's memory does so in pieces of this many bytes.
host_piece_bytes <- 2^27

rows_per_host_piece <- function(width, bytes = 8) max(host_piece_bytes %/% (width * bytes), 1)

rows_per_file_piece <- function(index, file) {
  ids <- if (!is_cluster_index(index)) gpuDevice(index)
  min(rows_per_host_piece(ncol(file), file$number_bytes),
      vapply(ids, rows_per_upload, 0, index = index))
}

# For an index on one device.
with_part <- function(index, part) {
  if (nrow(part) > 0L && is_vector_file(part)) {
    return(with_file_part(index, part))
  }
  device <- gpuDevice(index)
  stays_on_host <- values_place(index) == "host" && !is_device(part)
  step <- if (stays_on_host) rows_per_host_piece(ncol(index)) else rows_per_upload(index, device)
  blocks <- blocks_of(nrow(part), step)
  for (i in seq_along(blocks$count)) {
    rows <- row_block(part, blocks$skipped[i], blocks$count[i])
    index <- rebuilt_index(index, if (stays_on_host) {
      .Call(C_index_with_bytes, index, writeBin(as.double(rows), raw()), nrow(rows), 8, FALSE,
            c(0, 1, nrow(rows)))
    } else {
      .Call(C_index_with_rows, index, gpuMatrix(rows, type = typeof(index), device = device))
    })
  }
  index
}

# Rows are on the device twice while they are rearranged.
rows_per_upload <- function(index, device) {
  limits <- .Call(C_device_columns)
  bytes <- min(limits$max_buffer[device], limits$memory[device] / 8)
  max(bytes %/% (ncol(index) * element_bytes[[typeof(index)]]), 1)
}

# The vectors in order, as functions that each give some as the rows of a matrix without names. It
# is on the device that holds them, unless they come from a cluster or from several shards.
part_readers <- function(index, operation) {
  if (!is_sharded(index)) {
    return(piece_readers(index, .Call(C_index_pieces, index)))
  }
  if (has_parts_on_devices(index)) {
    return(split_index_readers(index))
  }
  blocks <- blocks_of(nrow(index), rows_per_host_piece(ncol(index)))
  Map(function(skipped, count) function() sharded_rows(index, new_runs(skipped, count), operation),
      blocks$skipped, blocks$count)
}

# For an index on one device: one for each run.
piece_readers <- function(index, runs) {
  force(index)
  Map(function(skipped, count) function() .Call(C_index_rows, index, new_runs(skipped, count)),
      runs$skipped, runs$count)
}
