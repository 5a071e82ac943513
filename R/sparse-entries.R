# Sparse matrices as lists of entries: device vectors of `rows` and `columns`, from 1, and `values`.

# From 1, in the order of the values.
entry_positions <- function(x, margin) .Call(C_sparse_entry_positions, x, margin) + 1L

entries_of <- function(x) {
  list(rows = entry_positions(x, 1L), columns = entry_positions(x, 2L), values = x@.values)
}

# Sorted by rows, with those at one place summed.
merged_entries <- function(entries) {
  if (length(entries$values) == 0L) {
    return(entries)
  }
  sorted <- lapply(entries, gathered, order(entries$rows, entries$columns))
  starts <- run_starts(sorted$rows) | run_starts(sorted$columns)
  ends <- run_ends(sorted$rows) | run_ends(sorted$columns)
  sums <- .Call(C_sum_segments, sorted$values, starts, where(ends, cumsum(starts), NA), sum(starts),
                FALSE)
  c(lapply(sorted[c("rows", "columns")], gathered, which(starts)), list(values = reshaped(sums)))
}

summed_entries <- function(first, second) merged_entries(Map(c, first, second))

# For each of `count` rows and one more, how many entries are in the rows before it.
entries_before <- function(rows, count) cumsum(tabulate(rows + 1L, count + 1))

from_merged_entries <- function(entries, dim, dimnames) {
  force(entries) # An error in a generic's argument would lose its class.
  new_sparse(entries_before(entries$rows, dim[1L]), entries$columns - 1L, entries$values, dim,
             FALSE, dimnames)
}

# A listed term takes about 60 bytes. Parts as large as the operands keep the merges few.
terms_at_a_time <- function(x, y) {
  free <- .Call(C_device_room, gpuDevice(x))[["free"]]
  wanted <- max(2^20, length(x@.values) + length(y@.values))
  max(2^12, min(wanted, 2^25, free / 240))
}

# Each entry of `x` meets a row of `y`. The terms are listed, sorted and summed, a part at a time.
product_entries <- function(x, y, most_terms = terms_at_a_time(x, y)) {
  left <- entries_of(x)
  right <- entries_of(y)
  if (length(left$values) > 0L && length(right$values) > 0L) {
    right <- lapply(right, gathered, order(right$rows))
  }
  before <- entries_before(right$rows, nrow(y))
  left$before <- gathered(before, left$columns)
  left$counts <- gathered(before, left$columns + 1L) - left$before
  terms_of <- function(left) {
    size <- length(left$counts)
    total <- sum(left$counts)
    if (total > most_terms && size > 1L) {
      half <- size %/% 2L
      return(summed_entries(terms_of(lapply(left, slice, 1, half)),
                            terms_of(lapply(left, slice, half + 1, size - half))))
    }
    ends <- cumsum(left$counts)
    owners <- cumsum(tabulate(ends + 1L, total)) + 1L
    partners <- gathered(left$before + left$counts - ends, owners) + sequence_beside(owners, total)
    merged_entries(list(rows = gathered(left$rows, owners),
                        columns = gathered(right$columns, partners),
                        values = gathered(left$values, owners) * gathered(right$values, partners)))
  }
  terms_of(left)
}

# Where the entries are in a dense matrix of the same shape.
entry_places <- function(x) cbind(entry_positions(x, 1L), entry_positions(x, 2L))

densified <- function(x) {
  dense <- filled_like(x@.values, 0, dim(x))
  if (length(x@.values) > 0L) dense[entry_places(x)] <- x@.values
  labelled(dense, dimnames(x))
}
