# C++ resolves ordinary indexes (glue/subscript.cpp), and calls here for those on a device.
#
# A subscript is an index resolved against an extent: `count` positions, from 1, which either run
# from `start` by `step` or are listed in `positions`, on the host or the device. None is above
# `most`, which may lie past the extent. `distinct` is TRUE if none can come twice.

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
  is_narrowed <- !is_device(positions) && most <= .Machine$integer.max
  if (is_narrowed) positions <- as.integer(positions)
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

# A subscript or, where `x` is split, the index on the host, which finds each position's piece.
device_subscript <- function(index, extent, x) {
  index <- without_derivative(index)
  if (is_split(x)) {
    return(to_host(index))
  }
  index <- on_device(list(x, index), "[")[[2L]]
  if (is.numeric(index)) numeric_subscript(index, extent, x) else logical_subscript(index, extent)
}

logical_subscript <- function(index, extent) {
  if (length(index) == 0L) {
    return(regular_subscript(1, 0))
  }
  extent <- max(extent, length(index))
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
       has_missing = has_missing)
}

numeric_subscript <- function(index, extent, x) {
  bounds <- index_bounds(index)
  if (is_real(index)) {
    if (bounds$has_missing) index[!is.finite(index)] <- NA
    index <- trunc(index)
    # Integers can be compared with any extent exactly, whatever the default type.
    fits_integers <- max(bounds$most, -bounds$least) <= .Machine$integer.max
    if (fits_integers) index <- converted(index, "integer")
  }
  if (bounds$least < 0) {
    if (bounds$most > 0 || bounds$has_missing) {
      fail("index", "[", "only 0's may be mixed with negative subscripts")
    }
    return(excluded_on_device(index, extent, x))
  }
  if (bounds$least == 0) {
    return(numeric_subscript(extract_elements(index, is.na(index) | index >= 1L), extent, x))
  }
  if (length(index) == 0L) {
    regular_subscript(1, 0)
  } else {
    # A recording then depends only on whether the index is within the extent.
    listed_subscript(index, if (bounds$most > extent) bounds$most else extent, bounds$has_missing)
  }
}

# For a negative index, on the host or the device.
excluded_on_device <- function(index, extent, x) {
  kept <- gpuVector(TRUE, extent, device = gpuDevice(x))
  if (is_real(index)) index <- trunc(index)
  kept[extract_elements(-index, index >= -extent)] <- FALSE
  logical_subscript(kept, extent)
}

# An index for the elements of `x`, from a matrix with a column for each of its dimensions.
linear_index <- function(x, cells) {
  if (!is.numeric(cells) && !is.character(cells)) {
    return(cells)
  }
  sides <- lapply(seq_along(dim(x)), function(margin) {
    index <- if (is_device(cells)) column_of(cells, margin) else cells[, margin]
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
  indexes <- lapply(sides, `[[`, "index")
  positions <- if (is_device(cells)) {
    .Call(C_linear_positions, x, indexes)
  } else {
    Reduce(`+`, Map(function(index, stride) (index - 1) * stride, indexes, strides_of(x)), 1)
  }
  if (any(vapply(sides, `[[`, NA, "has_zero"))) {
    # A row is dropped if it has a 0 before any NA.
    dropped <- Reduce(function(index, later) index == 0L | (!is.na(index) & later), indexes, FALSE,
                      right = TRUE)
    positions <- extract_elements(positions, is.na(dropped) | !dropped)
  }
  positions
}

# How far apart the neighbours along each dimension lie.
strides_of <- function(x) cumprod(c(1, dim(x)))[seq_along(dim(x))]
