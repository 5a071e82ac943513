#' @include split.R
NULL

# What the methods call when an operand is split. C++ calls those whose names start with `split_`.

each_piece <- function(x, f, ...) new_split(lapply(pieces(x), f, ...))

# `f` of the pieces of `operands`, which are recycled to the result's `shape`. Those of `donors`
# that are as long give it their attributes, the earlier before the later.
piecewise <- function(f, operands, shape, donors = list()) {
  model <- Find(function(x) is_split(x) && NROW(x) == shape[1L], operands)
  if (is.null(model)) fail_split()
  layout <- layout_of(model)
  blocks <- .mapply(f, lapply(unname(operands), recycled_over, shape, layout), NULL)
  result <- new_split(Map(reshaped, blocks, lapply(layout$rows, c, shape[-1L])))
  for (donor in rev(donors)) {
    if (length(donor) != length(result)) next
    if (is.numeric(result)) result <- with_attributes(result, other_attributes(donor))
    if (length(shape) == 1L && is.array(donor)) result <- with_dim(result, length(donor))
    labels <- if (is.array(result)) dimnames(donor) else names(donor)
    if (is.null(labels)) next
    result <- if (is.array(result)) labelled(result, labels) else labelled(result, names = labels)
  }
  result
}

# The operand whose shape and attributes R's distribution functions take: the first longest, unless
# one is empty.
model_among <- function(operands) {
  sizes <- vapply(operands, length, 0)
  if (sizes[1L] == 0) operands[[1L]] else if (all(sizes > 0)) operands[[which.max(sizes)]]
}

split_elementwise <- function(operation, operands) {
  model <- model_among(operands)
  piecewise(function(...) elementwise(operation, ...), operands, .Call(C_shape, model), list(model))
}

split_unary <- function(operation, operands) {
  piecewise(function(x) unary(operation, x), operands, .Call(C_shape, operands[[1L]]), operands)
}

split_operator <- function(generic, operands) {
  shape <- .Call(C_binary_shape, generic, operands[[1L]], operands[[2L]])
  result <- piecewise(function(e1, e2) .Call(C_binary, generic, e1, e2), operands, shape, operands)
  # Beside a matrix of one element, a vector loses its names.
  if (is.matrix(result) || !any(vapply(operands, is.matrix, NA))) result else labelled(result)
}

# For operands that all have as many rows, and may differ in width.
split_alike <- function(operation, values) {
  model <- Find(is_split, values)
  if (any(vapply(values, row_count, 0) != NROW(model))) fail_split()
  parts <- lapply(values, laid_out, layout_of(model))
  placed <- .mapply(function(...) on_device(list(...), operation), unname(parts), NULL)
  lapply(seq_along(values), function(i) new_split(lapply(placed, `[[`, i)))
}

# `f` of each piece of `x` and the whole of `y`.
with_whole <- function(f, x, y) new_split(Map(f, pieces(x), broadcast(y, layout_of(x))))

# `f` of the same rows of `x` and `y`, for each piece.
piece_by_piece <- function(f, x, y) {
  layout <- layout_of(if (is_split(x)) x else y)
  Map(f, laid_out(x, layout), laid_out(y, layout))
}

split_product <- function(operation, operands) {
  x <- operands[[1L]]
  y <- operands[[2L]]
  .Call(C_check_factors, operation, x, y)
  if (operation != "crossprod" && is_split(x) && is.matrix(x)) {
    if (operation == "tcrossprod" && !is.matrix(y)) fail_split()
    return(with_whole(function(x, y) .Call(C_matrix_product, operation, x, y), x, y))
  }
  if (operation == "%*%" && is.matrix(x)) x <- t(x)
  if (operation == "tcrossprod" || NROW(x) != NROW(y)) fail_split()
  terms <- piece_by_piece(function(x, y) .Call(C_matrix_product, "crossprod", x, y), x, y)
  Reduce(`+`, moved(terms, current_device()))
}

split_position <- function(x, reducer) {
  rows <- layout_of(x)$rows
  blocks <- pieces(without_derivative(x))
  places <- vapply(blocks, reduce_whole, 0, reducer, TRUE) - 1
  found <- which(!is.na(places))
  values <- vapply(found, function(i) as.double(blocks[[i]][places[i] + 1]), 0)
  positions <- (places %/% rows * sum(rows) + cumsum(rows) - rows + places %% rows + 1)[found]
  best <- positions[base::order(if (reducer == "which.max") -values else values, positions)[1L]]
  if (isTRUE(best > .Machine$integer.max)) best else as.integer(best)
}

# As C_extract. A choice of rows is gathered on the current device.
split_extract <- function(x, subscripts) {
  has_missing <- vapply(subscripts, `[[`, NA, "has_missing")
  if (length(subscripts) != length(.Call(C_shape, x)) || has_missing[1L]) fail_split()
  take <- function(piece, rows) .Call(C_extract, piece, c(list(rows), subscripts[-1L]))
  rows <- subscripts[[1L]]
  if (is.null(rows$positions) && rows$step == 1) {
    run <- function(piece, skipped, count) take(piece, regular_subscript(skipped + 1, count))
    blocks <- over_rows(run, x, rows$start - 1, rows$count)
    stays <- is.matrix(x) && rows$count == nrow(x) && nrow(x) != 1L
    return(if (stays) new_split(blocks) else stacked(moved(blocks, current_device())))
  }
  positions <- positions_on_host(rows)
  starts <- c(0, cumsum(layout_of(x)$rows))
  owners <- findInterval(positions - 1, starts)
  blocks <- lapply(if (length(owners) == 0L) 1L else sort(unique(owners)), function(owner) {
    piece <- pieces(x)[[owner]]
    take(piece, listed_subscript(positions[owners == owner] - starts[owner], NROW(piece), FALSE))
  })
  result <- stacked(moved(blocks, current_device()))
  if (is.unsorted(owners)) gathered_rows(result, base::order(base::order(owners))) else result
}

split_choice <- function(operation, operands) {
  test <- operands[[1L]]
  choose <- function(...) do.call(ifelse, on_device(list(...), operation))
  with_attributes_of(piecewise(choose, operands, .Call(C_shape, test)), test)
}

split_extreme <- function(operation, operands) {
  first <- operands[[1L]]
  best <- function(...) .Call(C_best_of_pieces, operation, list(...))
  result <- piecewise(best, operands, .Call(C_shape, model_among(operands)))
  if (length(first) != length(result)) {
    return(with_attributes(reshaped(result), other_attributes(first)))
  }
  with_attributes_of(reshaped(result, .Call(C_shape, first)), first)
}

# x[mask] <- number, for the operands x, mask and number.
split_masked <- function(operation, operands) {
  x <- operands[[1L]]
  chosen <- or_else(reshaped(operands[[2L]], .Call(C_shape, x)), FALSE)
  with_attributes_of(reshaped(where(chosen, operands[[3L]], x), .Call(C_shape, x)), x)
}

# The operands of sweep()'s function, where there is one statistic for each row or column.
split_sweep <- function(margin, operands) {
  x <- operands[[1L]]
  values <- if (is_device(operands[[2L]])) reshaped(operands[[2L]]) else as.vector(operands[[2L]])
  list(x, if (margin == "rows") values else across_columns(values, x))
}
