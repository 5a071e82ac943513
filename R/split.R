#' Matrices and vectors that are split between devices
#'
#' With several devices in `device`, [gpuMatrix()] and [gpuVector()] give each a block of rows, in
#' proportion to its speed, which is measured once, and within its free memory. A matrix that is
#' larger than a device's largest array is cut in the same way, on that one device.
#'
#' These work on the pieces, with the devices running at the same time, and can be differentiated:
#'
#' | Operation | The result is |
#' |---|---|
#' | Operators, mathematics, densities, `ifelse()`, `pmin()`, `pmax()` | split |
#' | `rowSums()` and its relatives, `sweep()`, `scale()`, `x[, j]`, `x[is.na(x)] <- 0` | split |
#' | `x %*% y`, `tcrossprod(x, y)` and `gpuDots(x, y)`, for a `y` that is not split | split |
#' | `sum()`, `mean()`, `range()`, `any()`, `which.max()` and the like | a number |
#' | `colSums()` and its relatives, `crossprod()`, `cov()`, `cor()` | on the current device |
#' | `x[i, j]` for some rows, `head()`, `tail()` | on the current device |
#'
#' Write `pmax(x, 0)` for a matrix: `pmax(0, x)` is a vector, as in base R, and needs one device.
#'
#' An operand that is not split, or is split in other places, is sent to the pieces in each call. To
#' keep it resident, split it over the same devices. Anything else [falls back][gpu-fallback] to the
#' CPU, unless `gpuMatrix(x, device = id)` gathers the rows on one device first.
#'
#' A split object is saved as its values. When it is loaded they all go to the current device, and
#' `gpuMatrix(x, device = ids)` spreads them again.
#'
#' @seealso `vignette("scaling", package = "clmatrix")`
#' @examplesIf isTRUE(all(gpuDevices()$double[1:2]))
#' x <- gpuMatrix(rnorm(3000), 1000, type = "float", device = 1:2)
#' gpuDevice(x)
#' crossprod(x, plogis(x %*% c(1, 2, 3)))
#' @name gpu-split
#' @aliases gpuSplitArray-class gpuSplitMatrix-class gpuSplitVector-class
#' @exportClass gpuSplitArray gpuSplitMatrix gpuSplitVector
#' @include array-classes.R
NULL

setClass("gpuSplitArray", representation("VIRTUAL"), contains = "gpuArray")
setClass("gpuSplitMatrix", contains = c("gpuSplitArray", "gpuMatrix"))
setClass("gpuSplitVector", contains = c("gpuSplitArray", "gpuVector"))

is_split <- function(x) is.object(x) && .Call(C_is_split, x)

any_split <- function(values) {
  for (value in values) {
    if (is_split(value)) {
      return(TRUE)
    }
  }
  FALSE
}

# The elements in their shape, without names.
bare <- function(x) reshaped(x, .Call(C_shape, x))

pieces <- function(x) if (is_split(x)) .Call(C_pieces, x) else list(bare(x))

new_split <- function(blocks) {
  has_rows <- vapply(blocks, NROW, 0) > 0
  has_rows[1L] <- has_rows[1L] || !any(has_rows)
  blocks <- lapply(blocks[has_rows], bare)
  types <- vapply(blocks, element_type, "")
  if (any(types != types[1L])) blocks <- lapply(blocks, converted, widest_type(types))
  .Call(C_new_split, blocks)
}

# Called from C++ for a loaded object, whose values are on the host. It comes in a list.
split_again <- function(wrapped, type) {
  x <- as_ordinary(wrapped[[1L]])
  new_split(pieces(construct(x, .Call(C_shape, x), type, NULL, "load")))
}

element_bytes <- c(logical = 1, integer = 4, float = 4, double = 8,
                   "complex float" = 8, complex = 16)

widest_type <- function(types) names(element_bytes)[max(match(types, names(element_bytes)))]

# C++ calls this too.
fail_split <- function() {
  entry <- entry_frame(sys.nframe())
  fail("unsupported", if (is.null(entry)) "split" else name_of_frame(entry), "this needs one ",
       "device, and the rows of its operand are split; if they fit in one array, gather them with ",
       "gpuMatrix(x, device = ) or gpuVector(x, device = ), or see ?\"gpu-split\"")
}

# A layout is the number of `rows` in each piece and the id of its device.
layout_of <- function(x) {
  list(rows = vapply(pieces(x), NROW, 0),
       devices = vapply(pieces(x), function(piece) .Call(C_device_id, piece), 0L))
}

largest_array <- function(ids) vapply(ids, function(id) device_room(id)[["largest"]], 0)

# NULL if one array on one device will do. The `present` layout is kept if its pieces still fit.
planned_layout <- function(shape, type, ids, operation, present = NULL) {
  row_bytes <- prod(shape[-1L]) * element_bytes[[type]]
  if (!is.null(present)) {
    if (all(present$rows * row_bytes <= largest_array(present$devices))) {
      return(present)
    }
  } else if (length(ids) == 1L) {
    largest <- if (length(shape) == 1L) Inf else largest_array(ids)
    if (shape[1L] * row_bytes <= largest || row_bytes > largest) {
      return(NULL)
    }
  }
  # A piece of whole numbers still fits once it has been made real.
  real_bytes <- prod(shape[-1L]) * element_bytes[[if (type == "float") type else "double"]]
  rows <- Map(function(share, id) {
    count <- max(ceiling(share / max(largest_array(id) %/% max(real_bytes, 1), 1)), 1)
    diff(round(seq(0, share, length.out = count + 1)))
  }, row_shares(shape[1L], ids, row_bytes, operation), ids)
  list(rows = unlist(rows), devices = rep(ids, lengths(rows)))
}

# `count` rows after the first `skipped`, of an ordinary or unsplit object without names.
row_block <- function(x, skipped, count) {
  if (count == NROW(x)) {
    return(x)
  }
  if (is_device(x)) {
    columns <- if (is.matrix(x)) list(regular_subscript(1, ncol(x)))
    return(.Call(C_extract, x, c(list(regular_subscript(skipped + 1, count)), columns)))
  }
  rows <- seq.int(skipped + 1, length.out = count)
  if (is.matrix(x)) x[rows, , drop = FALSE] else x[rows]
}

moved <- function(objects, ids) .Call(C_move_each, objects, as.list(rep_len(ids, length(objects))))

stacked <- function(blocks) {
  if (length(blocks) == 1L) {
    return(blocks[[1L]])
  }
  do.call(if (is.matrix(blocks[[1L]])) rbind else c, unname(blocks))
}

# `f(piece, skipped, count)` for each piece that holds some of `count` rows of `x`, after the first
# `skipped`. There is always one.
over_rows <- function(f, x, skipped, count) {
  sources <- pieces(x)
  if (count == 0) {
    return(list(f(sources[[1L]], 0, 0)))
  }
  sizes <- vapply(sources, NROW, 0)
  starts <- skipped - (cumsum(sizes) - sizes)
  counts <- base::pmin(starts + count, sizes) - base::pmax(starts, 0)
  Map(f, sources[counts > 0], base::pmax(starts, 0)[counts > 0], counts[counts > 0])
}

# The rows of `x` in the pieces of `layout`. Those of an ordinary `x` stay ordinary.
laid_out <- function(x, layout) {
  ends <- cumsum(layout$rows)
  if (!is_device(x)) {
    return(Map(row_block, list(unname(x)), ends - layout$rows, layout$rows))
  }
  if (is_split(x) && base::identical(layout_of(x), layout)) {
    return(pieces(x))
  }
  Map(function(skipped, count, id) {
    stacked(moved(over_rows(row_block, x, skipped, count), id))
  }, ends - layout$rows, layout$rows, layout$devices)
}

# The whole of `x` for each piece of `layout`, sent once to each device.
broadcast <- function(x, layout) {
  if (is_split(x)) fail_split()
  if (!is_device(x)) {
    return(rep(list(x), length(layout$devices)))
  }
  ids <- unique(layout$devices)
  moved(rep(list(x), length(ids)), ids)[match(layout$devices, ids)]
}

# Unlike NROW(), this refuses an array of more than two dimensions.
row_count <- function(x) if (length(dim(x)) > 2L) fail_split() else NROW(x)

# What goes with each piece of `layout`, once `x` is recycled to `shape`. Recycling from one column
# to the next is left to whatever takes the pieces.
recycled_over <- function(x, shape, layout) {
  if (row_count(x) == shape[1L]) {
    return(laid_out(x, layout))
  }
  if (length(x) == 0L) fail_split()
  in_shape <- function(shape) {
    if (is_device(x)) {
      return(recycled(x, shape))
    }
    if (length(shape) == 2L) array(x, shape) else rep_len(x, shape)
  }
  if (length(x) > 1L) {
    return(laid_out(in_shape(shape), layout))
  }
  broadcast(if (is.matrix(x)) in_shape(1) else x, layout)
}

# construct(), where the data or the result is split. With no `layout`, the result is not.
construct_in_pieces <- function(data, shape, type, layout, id) {
  if (is_split(data) && (NROW(data) != shape[1L] || length(shape) > 2L)) {
    data <- construct_in_pieces(data, .Call(C_shape, data), element_type(data), NULL, id)
  }
  is_whole <- is.null(layout)
  if (is_whole) layout <- list(rows = shape[1L], devices = id)
  # Whichever type is narrower crosses the bus.
  if (is_device(data) && type != widest_type(c(type, element_type(data)))) {
    data <- converted(data, type)
  }
  if (length(dim(data)) > 2L) dim(data) <- NULL
  blocks <- Map(function(block, rows, id) {
    .Call(C_construct, if (length(block) == 0L) NA else block, c(rows, shape[-1L]), type, id)
  }, recycled_over(data, shape, layout), layout$rows, layout$devices)
  if (is_whole) blocks[[1L]] else new_split(blocks)
}
