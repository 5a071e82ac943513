#' @include split.R
NULL

# What the methods for one device call when an operand is split.

each_piece <- function(x, f, ...) new_split(lapply(pieces(x), f, ...))

# For each operand, what goes with each piece of the longest split one, by R's recycling.
aligned <- function(operands, operation) {
  candidates <- Filter(is_split, operands)
  model <- candidates[[which.max(vapply(candidates, length, 0))]]
  layout <- layout_of(model)
  lapply(operands, function(x) {
    if (is.matrix(x) && is.matrix(model) && !base::identical(dim(x), dim(model))) {
      fail("shape", operation, "non-conformable arrays: ", describe(model), " and ", describe(x))
    }
    if (NROW(x) == NROW(model)) {
      return(laid_out(x, layout))
    }
    if (length(x) == 1L) {
      return(broadcast(x, layout))
    }
    if (is.matrix(x) || length(x) == 0L || length(x) > length(model)) fail_split()
    shape <- .Call(C_shape, model)
    whole <- if (is_device(x)) recycled(x, shape) else drop_to(array(x, shape), model)
    laid_out(whole, layout)
  })
}

drop_to <- function(x, model) if (is.matrix(model)) x else as.vector(x)

# `f` must keep the rows. Those of `donors` that have the result's shape give it their attributes,
# the earlier before the later.
piecewise <- function(f, operands, operation, donors = operands) {
  parts <- aligned(operands, operation)
  result <- new_split(.mapply(f, unname(parts), NULL))
  if (NROW(result) != NROW(Find(is_split, operands))) fail_split()
  for (donor in rev(donors)) {
    if (length(donor) != length(result)) next
    if (is.numeric(result)) result <- with_attributes(result, other_attributes(donor))
    labels <- if (is.matrix(result)) dimnames(donor) else names(donor)
    if (is.null(labels)) next
    result <- if (is.matrix(result)) labelled(result, labels) else labelled(result, names = labels)
  }
  result
}

# R's distribution functions take the shape and attributes of the first longest operand.
split_elementwise <- function(operation, operands) {
  model <- operands[[which.max(vapply(operands, length, 0))]]
  if (NROW(model) != NROW(Find(is_split, operands))) fail_split()
  piecewise(function(...) elementwise(operation, ...), operands, operation, list(model))
}

split_operator <- function(e1, e2) {
  generic <- .Generic
  operands <- lapply(list(e1, e2), as_operand, generic)
  result <- piecewise(function(e1, e2) .Call(C_binary, generic, e1, e2), operands, generic)
  if (any(length(result) %% vapply(operands, length, 0) != 0, na.rm = TRUE)) {
    warning("longer object length is not a multiple of shorter object length", call. = FALSE)
  }
  result
}

#' @name gpu-split
#' @aliases Ops,gpuSplitArray,gpuSplitArray-method Ops,gpuSplitArray,gpuArray-method
#'   Ops,gpuArray,gpuSplitArray-method Ops,gpuSplitArray,ANY-method Ops,ANY,gpuSplitArray-method
#'   Ops,gpuSplitArray,missing-method
NULL

setMethod("Ops", c("gpuSplitArray", "gpuSplitArray"), split_operator)
setMethod("Ops", c("gpuSplitArray", "gpuArray"), split_operator)
setMethod("Ops", c("gpuArray", "gpuSplitArray"), split_operator)
setMethod("Ops", c("gpuSplitArray", "ANY"), split_operator)
setMethod("Ops", c("ANY", "gpuSplitArray"), split_operator)
setMethod("Ops", c("gpuSplitArray", "missing"), function(e1, e2) unary(.Generic, e1))

# For operands that all have as many rows, and may differ in width.
split_alike <- function(values, operation) {
  model <- Find(is_split, values)
  if (any(vapply(values, NROW, 0) != NROW(model))) fail_split()
  parts <- lapply(values, laid_out, layout_of(model))
  placed <- .mapply(function(...) on_device(list(...), operation), unname(parts), NULL)
  lapply(seq_along(values), function(i) new_split(lapply(placed, `[[`, i)))
}

# `f` of each piece of `x` and the whole of `y`.
with_whole <- function(f, x, y) new_split(Map(f, pieces(x), broadcast(y, layout_of(x))))

split_product <- function(operation, x, y) {
  multiply <- function(x, y, form = operation) .Call(C_matrix_product, form, x, y)
  has_split_columns <- is_split(x) && is.matrix(x)
  if (operation == "%*%" && is_split(y) && !has_split_columns) {
    # A vector is a row here.
    return(split_product("crossprod", if (is.matrix(x)) t(x) else x, y))
  }
  inner <- function(x, is_across) if (is_across && is.matrix(x)) ncol(x) else NROW(x)
  if (inner(x, operation != "crossprod") != inner(y, operation == "tcrossprod")) {
    if (!is.matrix(x)) fail_split()
    fail("shape", operation, "non-conformable arguments: ", describe(x), " and ", describe(y))
  }
  if (operation != "crossprod") {
    if (!has_split_columns || (operation == "tcrossprod" && !is.matrix(y))) fail_split()
    return(with_whole(multiply, x, y))
  }
  layout <- layout_of(if (is_split(x)) x else y)
  as_columns <- function(x) if (is.matrix(x)) x else `dim<-`(x, c(length(x), 1L))
  sides <- lapply(list(x, y), function(x) lapply(laid_out(x, layout), as_columns))
  Reduce(`+`, moved(Map(multiply, sides[[1L]], sides[[2L]]), current_device()))
}

split_position <- function(x, reducer) {
  rows <- layout_of(x)$rows
  places <- vapply(pieces(x), reduce_whole, 0, reducer, TRUE) - 1
  found <- which(!is.na(places))
  values <- vapply(found, function(i) as.double(without_derivative(pieces(x)[[i]])[places[i] + 1]),
                   0)
  positions <- (places %/% rows * sum(rows) + cumsum(rows) - rows + places %% rows + 1)[found]
  best <- positions[base::order(if (reducer == "which.max") -values else values, positions)[1L]]
  if (isTRUE(best > .Machine$integer.max)) best else as.integer(best)
}

# As C_extract. A choice of rows is gathered on the current device.
split_extract <- function(x, subscripts) {
  has_missing <- vapply(subscripts, `[[`, NA, "has_missing")
  if (length(subscripts) != length(.Call(C_shape, x)) || has_missing[1L]) fail_split()
  columns <- lapply(subscripts[-1L], function(subscript) {
    if (is_device(subscript$positions)) subscript$positions <- to_host(subscript$positions)
    subscript
  })
  take <- function(piece, rows) .Call(C_extract, piece, c(list(rows), columns))
  if (is.matrix(x) && isTRUE(all.equal(subscripts[[1L]], regular_subscript(1, nrow(x))))) {
    return(each_piece(x, function(piece) take(piece, regular_subscript(1, nrow(piece)))))
  }
  positions <- positions_on_host(subscripts[[1L]])
  starts <- c(0, cumsum(layout_of(x)$rows))
  owners <- findInterval(positions - 1, starts)
  blocks <- lapply(if (length(owners) == 0L) 1L else sort(unique(owners)), function(owner) {
    piece <- pieces(x)[[owner]]
    take(piece, listed_subscript(positions[owners == owner] - starts[owner], NROW(piece), FALSE))
  })
  result <- stacked(moved(blocks, current_device()))
  if (is.unsorted(owners)) gathered_rows(result, base::order(base::order(owners))) else result
}

split_choice <- function(test, yes, no) {
  operands <- lapply(list(test, yes, no), as_operand, "ifelse")
  if (NROW(test) != NROW(Find(is_split, operands)) || length(test) < max(length(yes), length(no))) {
    fail_split()
  }
  choose <- function(...) do.call(ifelse, on_device(list(...), "ifelse"))
  dressed_as(piecewise(choose, operands, "ifelse", list()), test)
}
