# An index with a shard on each worker of a cluster. Its row names stay in this process.

#' @include index-shards.R
setClass("gpuClusterIndex", representation(.residence = "environment"),
         contains = "gpuShardedIndex")

is_cluster_index <- function(x) isS4(x) && !is.null(attr(x, ".residence", exact = TRUE))

call_shards <- function(index, operation, task, ...) {
  call_workers(index@.residence$workers, operation, task, ..., from = index@.residence)
}

# `x` is a matrix, a file, an index or a function that loads a shard.
cluster_index <- function(x, metric, type, values, cluster) {
  if (!is.null(type)) type <- check_choice(type, c("float", "double"), "gpuIndex")
  workers <- cluster_workers(cluster, "gpuIndex")
  if (is.null(type)) type <- workers$type
  residence <- new_residence(workers)
  new_cluster_index <- function(width, column_names) {
    new_sharded("gpuClusterIndex", metric, type, values, width, column_names,
                .residence = residence)
  }
  if (!is.function(x)) {
    call_workers(workers, "gpuIndex", "start_shard",
                 list(metric, type, values, ncol(x), colnames(x)), to = residence)
    return(with_rows(new_cluster_index(ncol(x), colnames(x)), x, "gpuIndex"))
  }
  loaded <- call_workers(workers, "gpuIndex", "load_shard", list(metric, type, values, x),
                         shard_numbers(workers), to = residence)
  columns <- lapply(loaded, `[`, c("width", "column_names"))
  odd <- Position(function(own) !base::identical(own, columns[[1L]]), columns)
  if (!is.na(odd)) {
    fail("shape", "gpuIndex", "the columns of ", shard_name(workers, odd), " differ from those of ",
         "shard 1 in number, names or order")
  }
  with_loaded(new_cluster_index(columns[[1L]]$width, columns[[1L]]$column_names), loaded,
              "gpuIndex")
}

# Notes the rows that the workers say they have loaded.
with_loaded <- function(index, loaded, operation) {
  rows <- vapply(loaded, `[[`, 0, "rows")
  row_names <- lapply(loaded, `[[`, "row_names")
  index@.labels[1L] <- list(joined_names(c(list(rownames(index)), row_names), c(nrow(index), rows)))
  with_runs(index, seq_along(rows), rows, operation)
}

# The workers keep the shards of the index that was given, too, for as long as it lasts.
cluster_index_with_loader <- function(index, loader, operation) {
  check_loader(loader, operation, "x")
  grown <- new_residence(index@.residence$workers)
  loaded <- call_shards(index, operation, "load_more", list(loader), shard_numbers(grown$workers),
                        to = grown)
  index@.residence <- grown
  with_loaded(index, loaded, operation)
}

# New rows go where they even out the shards. Those of a file travel as its bytes.
cluster_index_with_part <- function(index, part, operation) {
  if (nrow(part) == 0L) {
    return(index)
  }
  if (!is_vector_file(part)) part <- unname(to_host(part))
  shards <- seq_len(shard_count(index))
  sizes <- shard_sizes(index, length(shards))
  wanted <- base::pmax((sum(sizes) + nrow(part)) / length(shards) - sizes, 0)
  ends <- round(cumsum(wanted) / sum(wanted) * nrow(part))
  shares <- diff(c(0, ends))
  blocks <- Map(function(end, count) {
    block <- part_block(part, end - count, count)
    list(if (is_vector_file(block)) with_bytes(block) else block)
  }, ends, shares)
  with_runs(with_changed_shards(index, operation, "grow_shard", blocks), shards, shares, operation)
}

search_workers <- function(index, query, counts, masks) {
  packed <- function(mask) if (!is.null(mask)) packBits(c(mask, logical(-length(mask) %% 8L)))
  call_shards(index, "gpuSearch", "search_shard", list(unname(query)),
              Map(list, counts, lapply(masks, packed)))
}

# The rest runs on the workers.

start_shard <- function(metric, type, values, width, column_names) {
  list(keep = empty_index(current_device(), metric, type, values, width, column_names))
}

grow_shard <- function(shard, rows) list(keep = with_part(shard, rows))

load_shard <- function(metric, type, values, loader, ...) {
  x <- index_data(call_user_function(loader, ...), "gpuIndex")
  shard_with_loaded(start_shard(metric, type, values, ncol(x), colnames(x))$keep, x, "gpuIndex")
}

load_more <- function(shard, loader, ...) {
  shard_with_loaded(shard, index_data(call_user_function(loader, ...), "rbind"), "rbind")
}

shard_with_loaded <- function(shard, x, operation) {
  shard <- with_rows(shard, x, operation)
  shard@.labels[1L] <- list(NULL)
  list(keep = shard, reply = list(rows = nrow(x), row_names = rownames(x), width = ncol(x),
                                  column_names = colnames(x)))
}

search_shard <- function(shard, query, k, packed_mask) {
  mask <- if (!is.null(packed_mask)) as.logical(rawToBits(packed_mask))[seq_len(nrow(shard))]
  if (k > 0) gpuSearch(shard, query, k, mask)
}
