# Checking an index that has been loaded.

# Called from C++, which rebuilds a loaded index. It comes in a list, since a backtrace asks the
# objects in a call for their dimensions, which a damaged index cannot give.
saved_contents <- function(wrapped) {
  index <- wrapped[[1L]]
  check_saved_version(index, index_version, "index")
  for (shard in attr(index, ".shards")) saved_contents(list(shard))
  for (piece in attr(index, ".pieces")) length(piece) # validObject() would rewrite their errors.
  problem <- validObject(index, test = TRUE)
  if (!is.character(problem)) problem <- index_problem(index)
  if (is.character(problem)) fail("format", "load", "this saved index is damaged: ", problem[1L])
  list(pieces = index@.pieces, metric = index@.metric, values = values_place(index))
}

# What is wrong with a loaded index, if anything. As the validity of the class this would also be
# asked of sharded indexes, with their shards cut off.
index_problem <- function(index) {
  pieces <- index@.pieces
  fits <- function(piece) {
    is(piece, "gpuMatrix") && nrow(piece) == nrow(pieces[[1L]]) && is_real(piece) &&
      typeof(piece) == typeof(pieces[[1L]])
  }
  if (!isTRUE(index@.metric %in% index_metrics)) {
    "its metric is unknown"
  } else if (!is_sharded(index) && (length(pieces) == 0L || !all(vapply(pieces, fits, NA)))) {
    "its pieces are not real matrices of one type and height"
  } else if (length(index@.labels) != 2L ||
               !all(lengths(index@.labels) == 0L | lengths(index@.labels) == dim(index))) {
    "its names do not match its size"
  }
}
