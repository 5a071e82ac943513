# What a second, slower device costs a search, and the bytes that devices and workers exchange.
# Usage: Rscript scaling.R [--rows=100000] [--pieces=100]     (the index has `pieces` x `rows`)
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)
rows <- as.numeric(argument("rows", 1e5))
pieces <- as.numeric(argument("pieces", 100))
width <- 700
options(clmatrix.type = "float", socketOptions = "no-delay")
queries <- list(rnorm(width), matrix(rnorm(1024 * width), 1024))
counts <- c(1L, 1024L)
timed <- function(code, env = parent.frame()) {
  median_ms(substitute(code), env, runs = 201L, seconds = 0.3, wait = force)
}
print_device()

if (nrow(gpuDevices()) > 1L) {
  # R draws normal numbers slowly, so a row is made on the device, from the rows of a small set.
  set <- gpuMatrix(rnorm(6000 * width), 6000)
  drawn <- function() set[sample.int(nrow(set), rows, TRUE), ]
  indexes <- list(one = gpuIndex(set[0, ], device = 1), two = gpuIndex(set[0, ], device = 1:2))
  for (piece in seq_len(pieces)) {
    indexes <- lapply(indexes, rbind, gpuSync((drawn() + drawn() + drawn()) / sqrt(3)))
    if (piece %% 8L == 0L) gc()
  }
  print(indexes$two)
  results <- do.call(rbind, Map(function(query, count) {
    found <- lapply(indexes, gpuSearch, query, 10)
    gpuStats(reset = TRUE)
    gpuSearch(indexes$two, query, 10)
    moved <- gpuStats()
    times <- vapply(indexes, function(index) timed(gpuSearch(index, query, 10)), 0)
    data.frame(queries = count, one_device_ms = times[[1L]], two_devices_ms = times[[2L]],
               at_bar = if (times[[2L]] < 1.2 * times[[1L]]) "yes" else "NO",
               identical = identical(found$one, found$two),
               bytes_up = as.integer(moved$upload_bytes),
               bytes_down = as.integer(moved$download_bytes))
  }, queries, counts))
  print_table(results)
  rm(indexes)
  gpuFree()
}

# Nodes that count what they serialise, which is all that a socket carries.
traffic <- c(sent = 0, received = 0)
is_counting <- FALSE
count_bytes <- function(message, direction) {
  if (is_counting) traffic[direction] <<- traffic[direction] + length(serialize(message, NULL))
  message
}
registerS3method("sendData", "counted", envir = asNamespace("parallel"), function(node, data) {
  count_bytes(data, "sent")
  NextMethod()
})
registerS3method("recvData", "counted", envir = asNamespace("parallel"), function(node) {
  count_bytes(NextMethod(), "received")
})
cluster <- parallel::makePSOCKcluster(2L, rscript_args = c("-e", shQuote(
  "options(socketOptions = 'no-delay')"
)))
for (i in seq_along(cluster)) class(cluster[[i]]) <- c("counted", class(cluster[[i]]))

measured <- function(job, run) {
  milliseconds <- timed(run())
  traffic[] <<- 0
  is_counting <<- TRUE
  run()
  is_counting <<- FALSE
  each <- as.integer(traffic / length(cluster))
  data.frame(job, milliseconds, bytes_to_a_worker = each[1L], bytes_from_a_worker = each[2L])
}

shard_rows <- rows / 10
parallel::clusterExport(cluster, c("shard_rows", "width"))
index <- gpuIndex(function(shard, shards) matrix(runif(shard_rows * width), shard_rows),
                  device = cluster)
results <- Map(function(query, count) {
  measured(paste("Top 10, queries:", count), function() gpuSearch(index, query, 10))
}, queries, counts)
for (size in c(256L, 10000L)) {
  objective <- gpuClusterObjective(cluster, size = size, function(shard, shards, size) {
    x <- gpuMatrix(runif(100 * size), 100)
    function(beta) sum(log1p(exp(x %*% beta)))
  })
  results <- c(results, list(measured(paste("Value and gradient, parameters:", size), function() {
    beta <- runif(size) / size
    objective$fn(beta) + objective$gr(beta)
  })))
}
cat("\nTwo workers on this machine, with", shard_rows, "rows each in the index:\n")
print_table(do.call(rbind, results))
parallel::stopCluster(cluster)
