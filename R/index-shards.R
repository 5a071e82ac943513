# An index whose rows are shared out between shards, each an index on one device.
#
# `.runs` says which `shard` has the next so many `rows`. A shard keeps its rows in their order, so
# its own ties go the right way. `.pieces` and `.pointer` are not used.

#' @include index.R
setClass("gpuShardedIndex", representation("VIRTUAL", .runs = "list", .width = "integer",
                                           .type = "character"), contains = "gpuIndex")

is_sharded <- function(index) !is.null(attr(index, ".runs", exact = TRUE))

new_sharded <- function(class, metric, type, values, width, column_names, ...) {
  index <- new(class, .version = index_version, .metric = metric, .type = type,
               .width = as.integer(width), .labels = list(NULL, column_names),
               .runs = list(shard = integer(), rows = numeric()), ...)
  with_values_place(index, values)
}

shard_count <- function(index) {
  length(if (is_cluster_index(index)) index@.residence$keys else placed_shards(index))
}

# What this package's function `task` gives for each shard, with its own element of `each`.
ask_shards <- function(index, operation, task, each) {
  if (is_cluster_index(index)) {
    return(call_shards(index, operation, task, each = each))
  }
  Map(function(shard, own) do.call(task, c(list(shard), own), quote = TRUE), placed_shards(index),
      each)
}

# The same for a task that gives a new shard to `keep`. The old index keeps the old ones.
with_changed_shards <- function(index, operation, task, each) {
  if (is_cluster_index(index)) {
    changed <- new_residence(index@.residence$workers)
    call_shards(index, operation, task, each = each, to = changed)
    index@.residence <- changed
  } else {
    index@.shards <- lapply(ask_shards(index, operation, task, each), `[[`, "keep")
  }
  index
}

# Notes that `shards` have been given so many more `rows`, in this order.
with_runs <- function(index, shards, rows, operation) {
  shards <- c(index@.runs$shard, shards[rows > 0])
  rows <- c(index@.runs$rows, rows[rows > 0])
  if (sum(rows) > .Machine$integer.max) {
    fail("shape", operation, "an index holds up to 2^31 - 1 rows; use several")
  }
  is_last <- shards != c(shards[-1L], 0L)[seq_along(shards)]
  index@.runs <- list(shard = shards[is_last], rows = diff(c(0, cumsum(rows)[is_last])))
  index
}

shard_sizes <- function(index, shards) {
  runs <- index@.runs
  vapply(seq_len(shards), function(shard) sum(runs$rows[runs$shard == shard]), 0)
}

# For each run, the rows of its own shard that come before it.
skipped_in_shard <- function(runs) stats::ave(runs$rows, runs$shard, FUN = cumsum) - runs$rows

# The positions in the whole index of some of a shard's rows.
whole_positions <- function(positions, runs, shard) {
  is_own <- runs$shard == shard
  ends <- cumsum(runs$rows[is_own])
  shifts <- as.integer(cumsum(runs$rows)[is_own] - ends)
  positions + shifts[findInterval(positions - 1L, ends) + 1L]
}

# Runs of positions in the whole index as runs of a `shard` and a `count`, and as the runs of `each`
# shard.
located_runs <- function(index, wanted) {
  runs <- index@.runs
  apart <- 2^32 # More than a shard has rows, so that runs of two shards are never joined.
  found <- .Call(C_runs_at, new_runs(runs$shard * apart + skipped_in_shard(runs), runs$rows),
                 wanted)
  shard <- as.integer(found$skipped %/% apart)
  list(shard = shard, count = found$count, each = lapply(seq_len(shard_count(index)), function(i) {
    new_runs(found$skipped[shard == i] %% apart, found$count[shard == i])
  }))
}

# The vectors at these runs of positions, in an ordinary matrix.
sharded_rows <- function(index, wanted, operation) {
  located <- located_runs(index, wanted)
  rows <- do.call(rbind, ask_shards(index, operation, "shard_rows", lapply(located$each, list)))
  if (!is.unsorted(located$shard)) {
    return(rows)
  }
  rows[order(order(rep(located$shard, located$count))), , drop = FALSE]
}

shard_rows <- function(shard, runs) {
  blocks <- blocks_of(sum(runs$count), rows_per_upload(shard, gpuDevice(shard)))
  parts <- Map(function(skipped, count) {
    t(to_host(t(.Call(C_index_rows, shard, .Call(C_runs_at, runs, new_runs(skipped, count))))))
  }, blocks$skipped, blocks$count)
  do.call(rbind, c(list(matrix(0, 0L, ncol(shard))), parts))
}

# As C_search_index. The best k of all are among the best k of each shard.
search_shards <- function(index, query, k, subset) {
  runs <- index@.runs
  is_on_cluster <- is_cluster_index(index)
  shards <- if (is_on_cluster) index@.residence$keys else placed_shards(index)
  query <- to_host(query)
  queries <- .Call(C_query_count, query, index@.width)
  k <- .Call(C_checked_count, k, sum(runs$rows))
  masks <- vector("list", length(shards))
  counts <- shard_sizes(index, length(shards))
  if (!is.null(subset)) {
    allowed <- as.vector(subset[[1L]])
    masks <- lapply(seq_along(shards), function(shard) allowed[rep(runs$shard == shard, runs$rows)])
    counts <- vapply(masks, sum, 0)
  }
  counts[counts > k] <- k
  used <- which(counts > 0)
  found <- if (is_on_cluster) {
    search_workers(index, query, counts, masks)[used]
  } else {
    .Call(C_search_indexes, shards[used], query, counts[used], masks[used])
  }
  for (i in seq_along(used)) found[[i]]$index <- whole_positions(found[[i]]$index, runs, used[i])
  .Call(C_merge_matches, found, queries, k, index@.metric)
}
