# An index with a shard on each of several devices. `.devices` has their ids, with their names.

#' @include index-shards.R
setClass(
  "gpuSplitIndex", representation(.shards = "list", .devices = "integer"),
  contains = "gpuShardedIndex",
  validity = function(object) {
    shards <- object@.shards
    fits <- function(shard, rows) {
      is_index(shard) && base::identical(dim(shard), as.integer(c(rows, object@.width))) &&
        base::identical(c(typeof(shard), shard@.metric), c(object@.type, object@.metric))
    }
    is_whole <- length(shards) == length(object@.devices) &&
      all(object@.runs$shard %in% seq_along(shards)) && all(object@.runs$rows > 0) &&
      all(mapply(fits, shards, shard_sizes(object, length(shards))))
    if (isTRUE(is_whole)) TRUE else "its shards do not match its size"
  }
)

empty_split_index <- function(ids, metric, type, values, width, column_names) {
  shards <- lapply(ids, empty_index, metric, type, values, width, NULL)
  new_sharded("gpuSplitIndex", metric, type, values, width, column_names, .shards = shards,
              .devices = stats::setNames(ids, device_table()$name[ids]))
}

# A loaded shard goes back to its device if this session has it, and otherwise to the current one.
placed_shards <- function(index) {
  shards <- attr(index, ".shards")
  if (!.Call(C_are_indexes_built, shards)) {
    saved_contents(list(index))
    ids <- index@.devices
    is_here <- (device_table()$name[ids] == names(ids)) %in% TRUE
    Map(function(shard, id) withGpu(id, gpuDevice(shard)), shards,
        replace(ids, !is_here, current_device()))
  }
  shards
}

shard_devices <- function(index) vapply(placed_shards(index), gpuDevice, 0L)

# `part` has the index's columns. If `stays`, it is on one of the index's devices.
split_index_with_part <- function(index, part, stays, operation) {
  ids <- shard_devices(index)
  # A loaded index may have several shards on one device, and the first of those grows.
  growing <- which(!duplicated(ids))
  row_bytes <- 1.3 * index@.width * element_bytes[[index@.type]] + 16
  if (values_place(index) == "host") row_bytes <- min(row_bytes, index@.width + 32)
  shares <- if (stays) {
    nrow(part) * (ids[growing] == gpuDevice(part))
  } else {
    row_shares(nrow(part), ids[growing], row_bytes, operation, search_speeds(ids[growing]))
  }
  index <- with_runs(index, growing, shares, operation)
  for (i in which(shares > 0)) {
    block <- part_block(part, sum(shares[seq_len(i - 1L)]), shares[i])
    index@.shards[[growing[i]]] <- with_part(index@.shards[[growing[i]]], block)
  }
  index
}

# Once its rows have been shuffled, a part for each run would cost more than a trip to the host.
has_parts_on_devices <- function(index) {
  !is_cluster_index(index) && length(index@.runs$rows) <= max(256, nrow(index) / 4096)
}

# As part_readers(). No part spans two pieces of a shard, so that none need be copied.
split_index_readers <- function(index) {
  runs <- index@.runs
  shards <- placed_shards(index)
  stored <- lapply(shards, function(shard) .Call(C_index_pieces, shard))
  unlist(Map(function(shard, pieces, skipped, count) {
    starts <- base::pmax(pieces$skipped, skipped)
    counts <- base::pmin(pieces$skipped + pieces$count, skipped + count) - starts
    piece_readers(shard, new_runs(starts[counts > 0], counts[counts > 0]))
  }, shards[runs$shard], stored[runs$shard], skipped_in_shard(runs), runs$rows))
}

# Rows searched in a second, for one query and for a batch, once a search outlasts its launches.
measured_search_speeds <- function(id) {
  width <- 256
  room <- device_room(id)
  most_rows <- min(room[["largest"]], room[["free"]] / 8, 2^30) %/% (4 * width)
  # Not random numbers, which would move the user's seed.
  scattered <- function(count) (seq_len(count) * (sqrt(5) - 1) / 2) %% 1
  vectors <- function(rows) {
    sin(outer(gpuVector(scattered(rows), type = "float", device = id), 1e4 * scattered(width)))
  }
  batch <- matrix(sin(seq_len(128 * width)^2), 128)
  rows <- max(min(2^11, most_rows), 1)
  repeat {
    index <- gpuIndex(vectors(rows))
    seconds <- vapply(list(batch[1L, ], batch), function(queries) {
      min(replicate(3L, {
        start <- unclass(Sys.time())
        gpuSearch(index, queries)
        unclass(Sys.time()) - start
      }))
    }, 0)
    if (seconds[2L] > 5e-3 || 8 * rows > most_rows) {
      return(rows / base::pmax(seconds, 1e-6))
    }
    rows <- 8 * rows
  }
}

# A device is rated by what it does worst beside the others, so that it holds up neither kind of
# search. A GPU outruns a CPU by far more in a batch than in reading its memory.
search_speeds <- function(ids) {
  if (length(ids) == 1L) {
    return(1)
  }
  for (id in ids) {
    if (is.null(state$search_speeds[id][[1L]])) {
      state$search_speeds[id] <- list(measured_search_speeds(id))
    }
  }
  speeds <- do.call(cbind, state$search_speeds[ids])
  speeds <- apply(speeds / apply(speeds, 1L, max), 2L, min)
  # The launches for a very small share cost more than it saves. Such a device takes only the rows
  # that the others have no room for.
  speeds * base::ifelse(speeds < max(speeds) / 50, 1e-12, 1)
}
