# How rows are shared out between several devices.

device_ids <- function(device, operation) {
  if (length(device) < 2L) {
    return(device_id(device, operation))
  }
  ids <- vapply(device, device_id, 0L, operation, USE.NAMES = FALSE)
  if (anyDuplicated(ids)) {
    fail("device", operation, "`device` names device ", ids[anyDuplicated(ids)], " twice")
  }
  ids
}

# The bytes that are `free` on a device, and those of its `largest` array.
device_room <- function(id) .Call(C_device_room, id)

# Bytes read in a second, by a sum that is long enough for its launch not to count.
measured_speed <- function(id) {
  room <- device_room(id)
  most_bytes <- min(room[["largest"]], room[["free"]] / 4, 2^30)
  bytes <- min(2^24, most_bytes)
  repeat {
    x <- gpuSync(gpuVector(1, max(bytes / 4, 1), type = "float", device = id))
    seconds <- min(replicate(4L, {
      start <- unclass(Sys.time())
      sum(x)
      unclass(Sys.time()) - start
    }))
    if (seconds > 2e-3 || 4 * bytes > most_bytes) {
      return(max(bytes, 1) / max(seconds, 1e-6))
    }
    bytes <- 4 * bytes
  }
}

# Measured once, so that objects with as many rows are split alike.
device_speeds <- function(ids) {
  if (length(ids) == 1L) {
    return(1)
  }
  for (id in ids) {
    if (!isTRUE(state$speeds[id] > 0)) state$speeds[id] <- measured_speed(id)
  }
  state$speeds[ids]
}

# The number of rows for each device: in proportion to `speeds`, as far as its memory allows.
row_shares <- function(rows, ids, bytes_per_row, operation, speeds = device_speeds(ids)) {
  # An eighth is left to work in.
  capacities <- function() {
    floor(vapply(ids, function(id) device_room(id)[["free"]], 0) * 7 / 8 / max(bytes_per_row, 1))
  }
  most <- capacities()
  if (any(most < rows)) {
    gc(verbose = FALSE)
    most <- capacities()
  }
  if (sum(most) < rows) {
    fail("memory", operation, signif(rows * bytes_per_row / 1e9, 4L), " GB are needed, and there ",
         "is room for ", signif(sum(most) * bytes_per_row / 1e9, 4L), " GB on ",
         if (length(ids) == 1L) "device " else "devices ", toString(ids))
  }
  shares <- numeric(length(ids))
  left <- seq_along(ids)
  # Those that fill up soonest go first, so that the others share what they cannot take.
  for (i in order(most / speeds)) {
    shares[i] <- min(most[i], round((rows - sum(shares)) * speeds[i] / sum(speeds[left])))
    left <- setdiff(left, i)
  }
  shares
}
