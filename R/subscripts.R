# A subscript is an index resolved against an extent: `count` positions, from 1, which either run
# from `start` by `step` or are listed in `positions`, on the host or the device. `most` is the
# largest, which may lie past the extent. `distinct` is TRUE if none can come twice.

regular_subscript <- function(start, count, step = 1) {
  list(positions = NULL, start = start, step = step, period = 0, leap = 0, count = count,
       has_missing = FALSE, most = if (count > 0) max(start, start + step * (count - 1)) else 0,
       distinct = step != 0)
}

# From 1 by `step`, but after each `period` positions starting again, `leap` further on.
periodic_subscript <- function(count, step, period, leap) {
  utils::modifyList(regular_subscript(1, count, step), list(period = period, leap = leap))
}

listed_subscript <- function(positions, most, has_missing, distinct = FALSE) {
  if (is.double(positions) && most <= .Machine$integer.max) positions <- as.integer(positions)
  list(positions = positions, count = length(positions), has_missing = has_missing, most = most,
       distinct = distinct)
}

positions_on_host <- function(subscript) {
  if (is.null(subscript$positions)) {
    seq.int(subscript$start, by = subscript$step, length.out = subscript$count)
  } else {
    as.vector(subscript$positions)
  }
}

# Past this extent, marking the dropped elements on the device beats listing the rest on the host.
longest_host_exclusion <- 1e5

subscript_of <- function(index, extent, labels, x) {
  if (is.factor(index) || is.null(index)) index <- as.integer(index)
  # The host finds the piece that each position is in.
  if (is_split(x)) index <- to_host(without_derivative(index))
  if (is.character(index)) {
    index <- match(index, labels, incomparables = c(NA, ""), nomatch = extent + 1)
  }
  if (is_device(index)) {
    index <- on_device(list(x, without_derivative(index)), "[")[[2L]]
  } else if (!is.numeric(index) && !is.logical(index)) {
    fail("index", "[", "invalid subscript: ", describe(index))
  }
  if (is.numeric(index)) numeric_subscript(index, extent, x) else logical_subscript(index, extent)
}

logical_subscript <- function(index, extent) {
  extent <- max(extent, length(index))
  if (length(index) == 0L || identical(index, TRUE)) {
    return(regular_subscript(1, if (length(index) > 0L) extent else 0))
  }
  if (!is_device(index)) {
    return(listed_subscript(seq_len(extent)[as.vector(index)], extent, anyNA(index), TRUE))
  }
  mask <- recycled(index, extent)
  count <- reduce_whole(evaluated(mask), "sum")
  if (!is.na(count)) {
    return(listed_subscript(.Call(C_which_true, mask, count), extent, FALSE, TRUE))
  }
  positions <- which(mask | is.na(mask))
  listed_subscript(where(gathered(mask, positions), positions, NA), extent, TRUE, TRUE)
}

index_bounds <- function(index) {
  if (!is_device(index)) {
    return(.Call(C_index_bounds, index))
  }
  if (is_real(index)) index <- where(is.finite(index), trunc(index), NA)
  most <- extreme(index, "max", FALSE)
  has_missing <- anyNA(most)
  if (has_missing) most <- extreme(index, "max", TRUE)
  list(least = min(extreme(index, "min", TRUE), Inf), most = max(most, -Inf),
       has_missing = has_missing, step = NA)
}

numeric_subscript <- function(index, extent, x) {
  bounds <- index_bounds(index)
  if (is_real(index) && is.na(bounds$step)) {
    if (bounds$has_missing) index[!is.finite(index)] <- NA
    index <- trunc(index)
    # Integers can be compared with any extent exactly, whatever the default type.
    fits <- max(bounds$most, -bounds$least) <= .Machine$integer.max
    if (fits && is_device(index)) index <- converted(index, "integer")
  }
  if (bounds$least < 0) {
    if (bounds$most > 0 || bounds$has_missing) {
      fail("index", "[", "only 0's may be mixed with negative subscripts")
    }
    return(excluding_subscript(index, bounds, extent, x))
  }
  if (bounds$least == 0) {
    return(numeric_subscript(extract_elements(index, is.na(index) | index >= 1L), extent, x))
  }
  if (length(index) == 0L) {
    regular_subscript(1, 0)
  } else if (is.na(bounds$step) || bounds$most > 2^52) {
    listed_subscript(index, bounds$most, bounds$has_missing)
  } else {
    regular_subscript(trunc(index[[1L]]), length(index), bounds$step)
  }
}

excluding_subscript <- function(index, bounds, extent, x) {
  if (isTRUE(abs(bounds$step) == 1) && (bounds$most >= -1 || -bounds$least >= extent)) {
    kept <- if (bounds$most >= -1) {
      c(1 - bounds$least, extent)
    } else {
      c(1, min(-bounds$most - 1, extent))
    }
    return(regular_subscript(kept[1L], max(0, kept[2L] - kept[1L] + 1)))
  }
  if (!is_device(index)) index <- trunc(index)
  if (!is_device(index) && (extent <= longest_host_exclusion || is_split(x))) {
    return(listed_subscript(seq_len(extent)[as.vector(index)], extent, FALSE, TRUE))
  }
  kept <- gpuVector(TRUE, extent, device = gpuDevice(x))
  kept[extract_elements(-index, index >= -extent)] <- FALSE
  logical_subscript(kept, extent)
}

# For one dimension of a matrix, past which nothing may lie.
margin_subscript <- function(x, margin, index) {
  extent <- dim(x)[margin]
  if (missing(index)) {
    return(regular_subscript(1, extent))
  }
  subscript <- subscript_of(index, extent, dimnames(x)[[margin]], x)
  if (subscript$most > extent) {
    fail("index", "[", "subscript out of bounds: the index of the ", c("rows", "columns")[margin],
         " does not fit ", describe(x))
  }
  subscript
}

# For x[index], where `index` may be a matrix of rows and columns.
element_subscript <- function(x, index) {
  is_pairs <- is.matrix(x) && is.matrix(index) && ncol(index) == 2L &&
    (is.numeric(index) || is.character(index))
  if (is_pairs) index <- paired_positions(x, index)
  subscript_of(index, length(x), names(x), x)
}

paired_positions <- function(x, pairs) {
  sides <- lapply(1:2, function(margin) {
    index <- if (is_device(pairs)) column_of(pairs, margin) else pairs[, margin]
    if (is.character(index)) {
      index <- ifelse(is.na(index), NA,
                      match(index, dimnames(x)[[margin]], dim(x)[margin] + 1L, ""))
    }
    if (!is_device(index)) index <- as.double(index)
    bounds <- index_bounds(index)
    if (bounds$least < 0 || bounds$most > dim(x)[margin]) {
      fail("index", "[", "subscript out of bounds: column ", margin, " of the index matrix does ",
           "not fit ", describe(x))
    }
    list(index = if (is_real(index)) trunc(index) else index, has_zero = bounds$least == 0)
  })
  rows <- sides[[1L]]$index
  columns <- sides[[2L]]$index
  positions <- if (is_device(pairs)) {
    .Call(C_linear_positions, x, rows, columns)
  } else {
    rows + (columns - 1) * nrow(x)
  }
  if (sides[[1L]]$has_zero || sides[[2L]]$has_zero) {
    dropped <- rows == 0L | (!is.na(rows) & columns == 0L)
    positions <- extract_elements(positions, is.na(dropped) | !dropped)
  }
  positions
}
