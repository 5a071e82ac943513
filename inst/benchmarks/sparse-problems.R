# Sparse matrices for sparse.R, as dgRMatrix. They are made on the device, since R would take
# longer over them than over the benchmark. sparse_problems.py makes the same ones.
invisible(loadNamespace("Matrix"))

counting <- function(count) cumsum(gpuVector(1, count))
scrambled <- function(count) (sin(counting(count)) * 43758.5453) %% 1

compressed_rows <- function(lengths, columns, values, width) {
  on_host <- function(x, type) as.vector(gpuVector(x, type = type))
  new("dgRMatrix", p = c(0L, on_host(cumsum(lengths), "integer")), j = on_host(columns, "integer"),
      x = on_host(values, "double"), Dim = as.integer(c(length(lengths), width)))
}

# A row's entries lie at random, one in each of as many equal stretches of the columns.
scattered_rows <- function(lengths, width) {
  ends <- cumsum(lengths)
  count <- sum(lengths)
  rows <- cumsum(tabulate(ends + 1, count)) + 1L
  stretch <- (width %/% lengths)[rows]
  places <- counting(count) - 1 - (ends - lengths)[rows]
  compressed_rows(lengths, places * stretch + floor(scrambled(count) * stretch),
                  cos(counting(count)), width)
}

even_rows <- function(rows, length, width) scattered_rows(gpuVector(length, rows), width)

# The lengths follow Zipf's law, in random order.
skewed_rows <- function(rows, longest) {
  scattered_rows(floor(longest / order(scrambled(rows))), longest)
}

poisson <- function(side, dimensions) {
  size <- side^dimensions
  strides <- side^(seq_len(dimensions) - 1)
  offsets <- c(-rev(strides), 0, strides)
  rows <- counting(size) - 1
  is_inside <- t(do.call(cbind, lapply(offsets, function(offset) {
    place <- (rows %/% max(abs(offset), 1)) %% side + sign(offset)
    place >= 0 & place < side
  })))
  values <- gpuMatrix(ifelse(offsets == 0, 2 * dimensions, -1), length(offsets), size)
  compressed_rows(colSums(is_inside), outer(gpuVector(offsets), rows, "+")[is_inside],
                  values[is_inside], size)
}
