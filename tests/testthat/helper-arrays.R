# Random arrays and subscripts, for the property tests.

one_of <- function(choices) choices[[sample.int(length(choices), 1L)]]

# Of any type, with or without missing values, labels, titles and names for the extents.
random_array <- function(rank, extents = sample(c(0, 1, 1, 2, 2, 3, 3, 3, 4, 4), rank, TRUE)) {
  count <- prod(extents)
  values <- one_of(list(rnorm(count), rnorm(count), sample(-9:9, count, TRUE), runif(count) < 0.5))
  if (runif(1) < 0.3) values[runif(count) < 0.2] <- NA
  titles <- paste0("d", seq_len(rank))
  labels <- lapply(extents, function(extent) if (runif(1) < 0.6) sample(letters, extent))
  if (runif(1) < 0.4) names(labels) <- titles
  if (runif(1) < 0.15) names(extents) <- titles
  array(values, extents, if (runif(1) < 0.6) labels)
}

# The code of a subscript, which may be empty, out of bounds or on the device.
random_subscript <- function(extent, labels = NULL) {
  some <- function(from, most = 3L) from[sample.int(length(from), sample(0:most, 1L), TRUE)]
  places <- seq_len(max(extent, 1L))
  if (runif(1) < 0.25) {
    return(empty_index)
  }
  index <- one_of(list(
    one_of(places), one_of(places), one_of(places):one_of(places), some(places),
    some(c(places, 0, NA)), -some(places), runif(extent) < 0.6, c(TRUE, FALSE)[places[1:2] %% 3],
    seq(1, max(places), 2), if (length(labels) > 0L) some(labels) else TRUE
  ))
  list(if (!is.character(index) && runif(1) < 0.25) call("V", index) else index)
}

random_subscripts <- function(x) {
  do.call(c, lapply(seq_along(dim(x)), function(k) random_subscript(dim(x)[k], dimnames(x)[[k]])))
}

# `check(x, rank)` for seeded arrays of ranks 1 to 5.
for_random_arrays <- function(each, check) {
  withr::local_seed(each)
  for (rank in rep(1:5, each * as.integer(Sys.getenv("CLMATRIX_ARRAYS", "1")))) {
    check(random_array(rank), rank)
  }
}
