#' Subset, delete, replace and fetch the rows of an index
#'
#' `index[i, ]` is an index of the rows `i`, so `index[-i, ]` deletes rows, and
#' `as.matrix(index[i, ])` fetches their vectors. `index[i, ] <- value` gives rows new vectors, and
#' keeps their names, which `rownames<-` changes. The result is searched just as a new index of the
#' same rows would be, ties included, and any other copy of `index` keeps its value.
#'
#' An edit sends and encodes only the rows that it replaces, and shares the memory of the others,
#' unless it shuffles them. Searches pass over deleted rows. Once a block of memory has lost a
#' quarter of its rows the rest are copied out, if there is room, and it is freed when no index uses
#' it. A search of an edited index keeps 5 more bytes a row on the device. Deleted rows are never
#' saved.
#'
#' On several devices or a cluster, each row stays in its shard.
#'
#' @param x A [gpuIndex()].
#' @param i Positions, negative positions to leave out, row names or logicals, as for a matrix but
#'   with no `NA`. A name that several rows have is an error.
#' @param j,... Must be empty: an index keeps all its columns.
#' @param drop Ignored.
#' @param value For `[<-`, a matrix, data frame or index with a row for each of `i`, whose columns
#'   are matched as [gpuSearch()] matches those of a query; a vector, for one row; or one number.
#'   For `dimnames<-`, a list of new row names and the present column names.
#' @return A `gpuIndex`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' cars <- gpuIndex(mtcars, "euclidean", type = "float")
#' cars <- cars[mtcars$cyl > 4, ]
#' cars["Valiant", ] <- colMeans(mtcars)
#' as.matrix(cars[c("Valiant", "Duster 360"), ])
#' @name gpu-index-edits
#' @include index.R
NULL

#' @rdname gpu-index-edits
#' @export
setMethod("[", "gpuIndex", function(x, i, j, ..., drop = TRUE) {
  check_whole_rows(nargs() - !missing(drop), missing(j), "[")
  if (missing(i)) {
    return(x)
  }
  runs <- chosen_runs(x, i, "[")
  labels <- x@.labels
  if (!is.null(labels[[1L]])) {
    labels[1L] <- list(if (length(runs$count) > 0L) labels[[1L]][positions_in(runs)])
  }
  x <- subset_rows(x, runs)
  x@.labels <- labels
  x
})

#' @rdname gpu-index-edits
#' @export
setMethod("[<-", "gpuIndex", function(x, i, j, ..., value) {
  check_whole_rows(nargs() - 1L, missing(j), "[<-")
  positions <- if (missing(i)) seq_len(nrow(x)) else positions_in(chosen_runs(x, i, "[<-"))
  replaced <- replace_rows(x, positions, replacement_rows(x, value, length(positions)))
  replaced@.labels <- x@.labels
  replaced
})

#' @rdname gpu-index-edits
#' @export
setMethod("dimnames<-", "gpuIndex", function(x, value) {
  if (is.null(value)) value <- list(NULL, NULL)
  if (!is.list(value) || length(value) != 2L || !base::identical(value[[2L]], colnames(x))) {
    fail_not_matrix("dimnames<-", "changing the column names")
  }
  if (!length(value[[1L]]) %in% c(0L, nrow(x))) {
    fail("shape", "dimnames<-", "the index has ", nrow(x), " rows, not ", length(value[[1L]]))
  }
  x@.labels[1L] <- list(if (length(value[[1L]]) > 0L) as.character(value[[1L]]))
  x
})

check_whole_rows <- function(arguments, has_no_columns, operation) {
  if (arguments != 3L || !has_no_columns) {
    fail_not_matrix(operation, "a subscript other than x[i, ]")
  }
}

# Runs of consecutive rows: how many are `skipped` before each, and its `count`.
new_runs <- function(skipped, count) list(skipped = skipped, count = count)

runs_of <- function(positions) {
  starts <- which(diff(c(-1, positions)) != 1)
  new_runs(positions[starts] - 1, diff(c(starts, length(positions) + 1)))
}

positions_in <- function(runs) sequence(runs$count, runs$skipped + 1)

# The runs before, between and after some increasing positions. Some may be empty.
runs_around <- function(positions, rows) {
  new_runs(c(0, positions), diff(c(0, positions, rows + 1)) - 1)
}

chosen_runs <- function(index, i, operation) {
  refuse <- function(...) fail("index", operation, ...)
  rows <- nrow(index)
  if (is.factor(i)) refuse("a factor could mean names or positions; use as.character(i)")
  if (is.character(i)) {
    return(runs_of(named_positions(index, i, operation)))
  }
  i <- if (is.null(i)) integer() else as.vector(to_host(plain_data(i, operation)))
  if (anyNA(i)) refuse("an index has no row for NA")
  if (is.logical(i)) {
    if (length(i) > rows && !isTRUE(i) && !isFALSE(i)) {
      refuse("there are ", length(i), " logicals for ", rows, " rows")
    }
    return(runs_of(if (any(i)) which(rep_len(i, rows)) else integer()))
  }
  i <- trunc(i[abs(i) >= 1])
  if (any(i > rows) || (any(i < 0) && any(i > 0))) {
    refuse("positions must be from 1 to ", rows, ", or all be negative")
  }
  if (!any(i < 0)) {
    return(runs_of(i))
  }
  runs <- runs_around(sort(unique(-i[-i <= rows])), rows)
  lapply(runs, `[`, runs$count > 0)
}

named_positions <- function(index, names, operation) {
  # The names that are asked for are hashed, since they are usually far fewer.
  found <- match(rownames(index), names, incomparables = c(NA, ""))
  rows <- which(!is.na(found))
  if (anyDuplicated(found[rows]) > 0L) {
    repeated <- found[rows][anyDuplicated(found[rows])]
    fail("index", operation, "the name ", dQuote(names[repeated], FALSE), " is repeated, in rows ",
         toString(which(found == repeated), 40L), "; choose among them by position")
  }
  positions <- rows[match(names, rownames(index)[rows])]
  if (anyNA(positions)) fail_unknown_row(names[is.na(positions)], operation)
  positions
}

fail_unknown_row <- function(names, operation) {
  fail("index", operation, "the index has no row named ", dQuote(names[1L], FALSE))
}

# `value` as a matrix or an index, of `count` rows.
replacement_rows <- function(index, value, count) {
  if (!is_index(value)) value <- plain_data(value, "[<-")
  width <- ncol(index)
  if (length(dim(value)) != 2L && count == 1L && length(value) == width) {
    value <- t(value)
  } else if (length(dim(value)) != 2L && length(value) %in% c(1, as.double(count) * width)) {
    value <- matrix(to_host(value), count, width)
  }
  if (length(dim(value)) != 2L || any(dim(value) != c(count, width))) {
    fail("shape", "[<-", "`value` must be a ", count, " x ", width, " matrix, not ",
         if (is_index(value)) paste(dim(value), collapse = " x ") else describe(value))
  }
  value
}

# These two leave the names to their callers.
subset_rows <- function(index, runs) {
  if (!is_sharded(index)) {
    return(rebuilt_index(index, .Call(C_index_subset, index, runs)))
  }
  located <- located_runs(index, runs)
  index <- with_changed_shards(index, "[", "subset_shard", lapply(located$each, list))
  index@.runs <- list(shard = integer(), rows = numeric())
  with_runs(index, located$shard, located$count, "[")
}

replace_rows <- function(index, positions, value) {
  if (is_sharded(index)) {
    value <- if (is_index(value)) as.matrix(value) else to_host(value)
    value <- unname(in_order_of(value, colnames(index), "[<-"))
    located <- located_runs(index, runs_of(positions))
    owners <- rep(located$shard, located$count)
    changes <- lapply(seq_along(located$each), function(shard) {
      list(positions_in(located$each[[shard]]), value[owners == shard, , drop = FALSE])
    })
    return(with_changed_shards(index, "[<-", "replace_in_shard", changes))
  }
  # The new rows are added at the end and moved into the gaps. The last for a position wins.
  rows <- nrow(index)
  new_rows <- which(!duplicated(positions, fromLast = TRUE))
  new_rows <- new_rows[order(positions[new_rows])]
  kept <- runs_around(positions[new_rows], rows)
  runs <- new_runs(c(rbind(kept$skipped, c(rows + new_rows - 1, 0))),
                   c(rbind(kept$count, c(rep(1, length(new_rows)), 0))))
  subset_rows(with_vectors(index, value, "[<-"), runs)
}

# A worker's shard has the column names, for the rows that it loads itself.
subset_shard <- function(shard, runs) list(keep = subset_rows(shard, runs))

replace_in_shard <- function(shard, positions, value) {
  list(keep = if (length(positions) > 0L) replace_rows(shard, positions, value) else shard)
}
