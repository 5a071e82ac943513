skip_without_device()
withr::local_seed(5)
withr::local_options(clmatrix.type = "float")

local_cluster <- function(env = parent.frame()) {
  cluster <- parallel::makePSOCKcluster(2L)
  withr::defer(for (i in 1:2) try(parallel::stopCluster(cluster[i]), silent = TRUE), env)
  cluster
}

# A function that takes only these values to the workers.
detached <- function(f, ...) `environment<-`(f, list2env(list(...), parent = globalenv()))

expect_in_step <- function(cluster) {
  expect_identical(parallel::clusterApply(cluster, seq_along(cluster), `-`),
                   as.list(-seq_along(cluster)))
}

cluster <- local_cluster(environment())
x <- awkward_vectors(200, 24)

test_that("a cluster gives the answers of one device", {
  for (metric in metrics) expect_as_one_device(gpuIndex(x, metric, device = cluster), x, metric)
  index <- gpuIndex(x, device = cluster)
  expect_output(print(index), "200 x 24.*100 rows.*100 rows")
  expect_as_one_device(gpuIndex(index, device = 1), x, "dot")
  expect_error(gpuSearch(index, 1:3), "length 24", class = "clmatrix_shape_error")
  expect_error(gpuDots(index, x[1L, ]), "on a cluster", class = "clmatrix_unsupported_error")
})

test_that("workers load their own rows, and take more", {
  loader <- function(rows) {
    detached(function(shard, shards) gpuMatrix(x[rows[[shard]], ]), x = x, rows = rows)
  }
  first <- gpuIndex(loader(list(1:70, 71:80)), "euclidean", device = cluster)
  index <- rbind(first, x[81:150, 24:1], row151 = x[151, ], loader(list(integer(), 152:200)))
  expect_as_one_device(index, x, "euclidean")
  expect_as_one_device(first, x[1:80, ], "euclidean")
  expect_error(gpuIndex(detached(function(shard, shards) diag(shard)), device = cluster),
               "columns of shard 2", class = "clmatrix_shape_error")
  expect_error(gpuIndex(function() x, device = cluster), "function\\(shard, shards\\)",
               class = "clmatrix_argument_error")
})

test_that("an index on a cluster is edited where it is, and takes files", {
  expect_edits(gpuIndex(x, "euclidean", device = cluster), x, "euclidean", 8)
  path <- npy_file(x)
  expected <- gpuSearch(gpuIndex(unname(x)), k = 2)
  index <- gpuIndex(path, device = cluster, values = "host")
  expect_output(print(index), "100 rows.*on the host.*100 rows.*on the host")
  expect_identical(gpuSearch(index, k = 2), expected)
  loader <- detached(function(shard, shards) path, path = path)
  expect_identical(as.matrix(gpuIndex(loader, device = cluster)), as.matrix(rbind(index, path)))
})

test_that("workers on one machine take different devices", {
  skip_if(nzchar(Sys.getenv("CLMATRIX_DEVICE")) || length(offer_devices()$ids) < 2L)
  index <- gpuIndex(x, device = cluster)
  expect_identical(unname(gpuDevice(index)), offer_devices()$ids[1:2])
  expect_output(print(index), "device 1.*device 2")
})

test_that("a worker's errors and warnings name its shard, and leave the cluster in step", {
  failing <- detached(function(shard, shards) if (shard == 1) stop("no such file") else diag(2))
  expect_error(gpuIndex(failing, device = cluster), "shard 1 of 2.*no such file",
               class = "clmatrix_error")
  expect_in_step(cluster)
  warning_one <- detached(function(shard, shards) diag(as.numeric(c("1", "x")[shard]), 2))
  expect_warning(gpuIndex(warning_one, device = cluster), "shard 2 of 2.*coercion")
})

test_that("shards are freed once their index is gone", {
  in_use <- function() {
    gpuFree(cluster)
    unlist(parallel::clusterEvalQ(cluster, clmatrix::gpuStats()$bytes_in_use))
  }
  before <- in_use()
  index <- rbind(gpuIndex(x, device = cluster), x)
  expect_true(all(in_use() > before))
  rm(index)
  expect_identical(in_use(), before)
})

test_that("saving warns, and the copy is an error that leaves the original alone", {
  index <- gpuIndex(x, device = cluster)
  saved <- serialize(index, NULL)
  expect_error(gpuSearch(unserialize(saved), x), "saved copy", class = "clmatrix_format_error")
  gpuFree(cluster)
  expect_identical(gpuSearch(index, x[1L, ], 3), gpuSearch(gpuIndex(x), x[1L, ], 3))
})

test_that("an objective is summed over the workers, in one round trip for each point", {
  skip_if_not(all(gpuDevices()$double))
  withr::local_options(clmatrix.type = "double")
  objective <- gpuClusterObjective(cluster, data = cars, detached(function(shard, shards, data) {
    own <- data[seq(shard, nrow(data), shards), ]
    x <- gpuMatrix(cbind(1, own$speed))
    assign("calls", 0, globalenv())
    misfit <- function(beta) {
      assign("calls", get("calls", globalenv()) + 1, globalenv())
      sum((own$dist - x %*% beta)^2)
    }
    slope <- function(beta) -2 * crossprod(x, own$dist - x %*% beta)
    if (shard == 1) misfit else list(fn = misfit, gr = slope)
  }))
  expect_equal(objective$fn(c(a = 0, b = 0)), sum(cars$dist^2))
  expect_equal(objective$gr(c(a = 0, b = 0)),
               -2 * colSums(cbind(a = 1, b = cars$speed) * cars$dist))
  expect_identical(parallel::clusterEvalQ(cluster, calls), list(1, 1))
  fitted <- unname(coef(lm(dist ~ speed, cars)))
  expect_equal(gpuOptim(c(0, 0), objective$fn, objective$gr)$par, fitted, tolerance = 1e-6)
  expect_equal(gpuOptim(gpuVector(c(0, 0)), objective$fn, objective$gr)$par[], fitted,
               tolerance = 1e-6)
  expect_equal(optim(c(0, 0), objective$fn, objective$gr, method = "BFGS")$par, fitted,
               tolerance = 1e-3)
  expect_error(objective$fn(1:3), "shard 1 of 2", class = "clmatrix_shape_error")
  expect_error(gpuClusterObjective(cluster, detached(function(...) 1)), "must return a function",
               class = "clmatrix_argument_error")
  expect_error(gpuClusterObjective(2, function(...) sum), "cluster",
               class = "clmatrix_argument_error")
})

test_that("a worker's gradient is not asked for outside the domain of its objective", {
  objective <- gpuClusterObjective(cluster, detached(function(shard, shards) {
    list(fn = function(par) if (par > 0) 10 * par - log(par) else Inf,
         gr = function(par) if (par > 0) 10 - 1 / par else stop("outside"))
  }))
  expect_identical(c(objective$fn(-1), objective$gr(-1)), c(Inf, NaN))
  expect_equal(optim(1, objective$fn, objective$gr, method = "BFGS")$par, 0.1, tolerance = 1e-3)
})

test_that("an interrupt leaves no reply for a later call to take", {
  skip_on_os("windows")
  # The first worker interrupts this process `par` times before it answers.
  objective <- gpuClusterObjective(cluster, Sys.getpid(), setup = detached(function(shard, n, pid) {
    list(gr = identity, fn = function(par) {
      for (time in seq_len(par * (shard == 1))) {
        Sys.sleep(0.3)
        tools::pskill(pid, tools::SIGINT)
        Sys.sleep(0.3)
      }
      par
    })
  }))
  interrupted <- function(times) {
    suppressMessages(tryCatch(objective$fn(times), interrupt = function(condition) "stopped"))
  }
  expect_identical(interrupted(1), "stopped")
  expect_in_step(cluster)
  expect_identical(interrupted(2), "stopped")
  expect_identical(objective$fn(0), 0)
  expect_in_step(cluster)
})

test_that("shards are found where a node is not tied to a process, as in mirai", {
  with_nodes <- function(nodes) `class<-`(unclass(cluster)[nodes], c("miraiCluster", "cluster"))
  index <- gpuIndex(x[1:51, ], device = with_nodes(1:2))
  index@.residence$workers$cluster <- with_nodes(2:1)
  index <- rbind(index, x[52:200, ])
  expect_as_one_device(index, x, "dot")
  index@.residence$workers$cluster <- with_nodes(c(1L, 1L))
  expect_error(gpuSearch(index, x[1L, ]), "shard 2 of 2.*died", class = "clmatrix_device_error")
  expect_error(gpuIndex(x, device = with_nodes(c(1L, 1L))), "died", class = "clmatrix_device_error")
  expect_in_step(cluster)
})

test_that("a stopped cluster writes nothing to the files that took its connections' numbers", {
  stopped <- parallel::makePSOCKcluster(1L)
  index <- gpuIndex(x, device = stopped)
  parallel::stopCluster(stopped)
  path <- withr::local_tempfile()
  files <- list()
  while (!stopped[[1L]]$con %in% getAllConnections()) files <- c(files, list(file(path, "ab")))
  expect_error(gpuSearch(index, x[1L, ]), "shard 1 of 1.*stopped", class = "clmatrix_device_error")
  lapply(files, close)
  expect_identical(file.size(path), 0)
})

test_that("a dead worker is an error that names its shard", {
  index <- gpuIndex(x, device = cluster)
  tools::pskill(parallel::clusterCall(cluster[1L], Sys.getpid)[[1L]], tools::SIGKILL)
  for (attempt in 1:3) {
    expect_error(gpuSearch(index, x[1L, ], rows = 200), "shard 1 of 2.*died",
                 class = "clmatrix_device_error")
  }
  expect_in_step(cluster[2L])
  expect_as_one_device(gpuIndex(x, device = cluster[2L]), x, "dot")
})
