# An index whose rows are shared out between shards, each an index on one device.
#
# `.runs` says which `shard` has the next so many `rows`. A shard keeps its rows in their order, so
# its own ties go the right way. `.pieces` and `.pointer` are not used.

#' @include index.R
setClass("gpuShardedIndex", representation("VIRTUAL", .runs = "list", .width = "integer",
                                           .type = "character"), contains = "gpuIndex")

is_sharded <- function(index) !is.null(attr(index, ".runs", exact = TRUE))

new_sharded <- function(class, metric, type, width, column_names, ...) {
  new(class, .version = index_version, .metric = metric, .type = type, .width = as.integer(width),
      .labels = list(NULL, column_names), .runs = list(shard = integer(), rows = numeric()), ...)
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

# As C_search_index. The best k of all are among the best k of each shard.
search_shards <- function(index, query, k, subset) {
  runs <- index@.runs
  is_on_cluster <- is_cluster_index(index)
  shards <- if (is_on_cluster) index@.residence$keys else placed_shards(index)
  query <- to_host(query)
  k <- .Call(C_checked_search, query, index@.width, k,
             if (is.null(subset)) sum(runs$rows) else subset[[2L]])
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
  .Call(C_merge_matches, found, k, index@.metric)
}
