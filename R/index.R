#' Keep a set of vectors on a device, ready to search
#'
#' An index holds the vectors and, beside them, a copy in 8 bits with a bound on each row's error.
#' [gpuSearch()] reads the copy, and then only those vectors that could still be among the best.
#'
#' `rbind(index, x)` gives an index with more rows and leaves `index` as it was. The two share their
#' memory, so a set that is larger than the host's memory, or than the device's largest array, can
#' be loaded in pieces. Columns are matched as [gpuSearch()] matches those of a query.
#'
#' An index takes at most 1.3 times the memory of its values, plus 16 bytes a row and some padding.
#' Narrow vectors get no copy if it would take more. `dim()`, `dimnames()`, `typeof()`,
#' [gpuDevice()] and [gpuDots()] work on an index, and `as.matrix()` downloads its vectors.
#'
#' @section Several devices and machines:
#' With several devices, each takes a share of the rows in proportion to how fast it searches, which
#' is measured once, and within its free memory. One that is over 50 times slower than the best
#' takes only what the others have no room for. They search at the same time. A matrix that is
#' [split][gpu-split] over those devices stays where it is. [gpuDots()] gives a split result.
#'
#' With a [cluster][gpu-cluster], the workers take equal shares. Or `x` is a function, which each
#' worker calls as `x(shard, shards)`, with its own number and the number of workers, to load its
#' own rows. Those of shard 1 come first. `rbind()` takes such a function too. [gpuDots()] is not
#' available.
#'
#' Either way, [gpuSearch()] gives the answer that one device would.
#'
#' @section Saving:
#' [saveRDS()], [save()] and [serialize()] store the vectors, and a loaded index is rebuilt on the
#' current device when it is first used. Its stored form is its slots: `.version` (2), `.metric`,
#' `.labels` (the row and column names) and `.pieces`, a list of matrices in the stored form that
#' [gpuMatrix()] describes, whose columns are the vectors in order. Version 1 had arrays of format
#' 1.
#'
#' An index on several devices has such an index for each in `.shards`, and `.runs`, which says
#' which `shard` has the next so many `rows`. A loaded shard returns to its device if the session
#' has one of the same id and name. The vectors of an index on a cluster are not saved:
#' gather them first, with `gpuIndex(index, device = 1)`.
#'
#' @param x The vectors, one in each row: a matrix, data frame, `gpuMatrix` or other index. It may
#'   have no rows. For a cluster, also a function that returns one of those.
#' @param metric What [gpuSearch()] ranks by: `"dot"`, `"cosine"` or `"euclidean"`. By default
#'   `"dot"`, or the metric of `x` if that is an index.
#' @param type `"float"` or `"double"`. By default that of `x` if it is real and on a device, and
#'   otherwise the option `clmatrix.type`.
#' @param device One device or several, as for [gpuMatrix()], or a cluster. By default where `x` is,
#'   or else the current device.
#' @param ... For `rbind()`, an index and then rows to add: vectors, or anything that `x` can be.
#'   Otherwise ignored.
#' @param deparse.level Ignored.
#' @param object An index.
#' @param i,j,drop,value Not used: an index has no subsets, and keeps its names.
#' @return A `gpuIndex`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' index <- gpuIndex(matrix(rnorm(1000 * 32), 1000), "cosine", type = "float")
#' index <- rbind(index, matrix(rnorm(500 * 32), 500))
#' index
#' \donttest{gpuSearch(index, rnorm(32), k = 3)}
#' @aliases gpuIndex-class
#' @exportClass gpuIndex
#' @include classes.R attributes.R
#' @export
gpuIndex <- function(x, metric = c("dot", "cosine", "euclidean"), type = NULL, device = NULL) {
  if (missing(metric) && is_index(x)) metric <- x@.metric
  metric <- check_choice(metric, index_metrics, "gpuIndex")
  if (is.null(device) && is_cluster_index(x)) device <- x@.residence$workers$cluster
  if (is.function(x) && is_cluster(device)) {
    check_loader(x, "gpuIndex", "x")
  } else {
    x <- index_data(x, "gpuIndex")
  }
  is_resident <- is_index(x) || is_device(x)
  if (is.null(type)) type <- real_type_like(if (is_resident) x, NULL)
  if (is_cluster(device)) {
    return(cluster_index(x, metric, type, device))
  }
  ids <- if (is.null(device) && is_resident) gpuDevice(x) else device_ids(device, "gpuIndex")
  if (is.null(type)) type <- default_type(ids)
  make_empty <- if (length(ids) == 1L) empty_index else empty_split_index
  with_rows(make_empty(ids, metric, type, ncol(x), colnames(x)), x, "gpuIndex")
}

index_data <- function(x, operation) {
  if (is.function(x)) {
    fail("type", operation, "a function can load the rows only of an index on a cluster")
  }
  if (!is_index(x)) x <- plain_data(x, operation)
  check_matrix(x, operation)
  x
}

empty_index <- function(id, metric, type, width, column_names) {
  new_index(.Call(C_empty_index, id, type, width, metric), metric, list(NULL, column_names))
}

index_version <- 2L
index_metrics <- eval(formals(gpuIndex)$metric)

setClass("gpuIndex", representation(.version = "integer", .metric = "character", .labels = "list",
                                    .pieces = "list", .pointer = "externalptr"))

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

is_index <- function(x) {
  isS4(x) && inherits(x, "gpuIndex")
}

new_index <- function(built, metric, labels) {
  new("gpuIndex", .version = index_version, .metric = metric, .labels = labels,
      .pieces = built$pieces, .pointer = built$pointer)
}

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
  list(pieces = index@.pieces, metric = index@.metric)
}

index_devices <- function(index) {
  if (is_cluster_index(index)) {
    workers <- index@.residence$workers
    stats::setNames(workers$devices, workers$hosts)
  } else if (is_sharded(index)) {
    unique(shard_devices(index))
  } else {
    .Call(C_index_device, index)
  }
}

# The memory and the device of an index that has one.
index_place <- function(index) {
  device <- gpuDevice(index)
  bytes <- structure(.Call(C_index_bytes, index), class = "object_size")
  paste0(format(bytes, units = "auto", standard = "SI"), " on device ", device, " (",
         device_table()$name[device], ")")
}

#' @rdname gpuIndex
#' @method rbind gpuIndex
#' @export
rbind.gpuIndex <- function(..., deparse.level = 1) {
  parts <- Filter(Negate(is.null), list(...))
  index <- parts[[1L]]
  if (!is_index(index)) fail("argument", "rbind", "the index must come before the rows to add")
  for (position in seq_along(parts)[-1L]) {
    x <- parts[[position]]
    if (is.function(x) && is_cluster_index(index)) {
      index <- cluster_index_with_loader(index, x, "rbind")
      next
    }
    if (!is_index(x)) x <- plain_data(x, "rbind")
    if (length(dim(x)) != 2L) {
      x <- t(x)
      if (isTRUE(nzchar(names(parts)[position]))) rownames(x) <- names(parts)[position]
    }
    index <- with_rows(index, x, "rbind")
  }
  index
}

#' @rdname gpuIndex
#' @export
setMethod("dim", "gpuIndex", function(x) {
  if (is_sharded(x)) {
    return(c(as.integer(sum(x@.runs$rows)), x@.width))
  }
  c(sum(vapply(x@.pieces, ncol, 0L)), nrow(x@.pieces[[1L]]))
})

#' @rdname gpuIndex
#' @export
setMethod("dimnames", "gpuIndex", function(x) if (any(lengths(x@.labels) > 0L)) x@.labels)

#' @rdname gpuIndex
#' @export
setMethod("dimnames<-", "gpuIndex", function(x, value) fail_not_matrix("dimnames<-"))

#' @rdname gpuIndex
#' @export
setMethod("[", "gpuIndex", function(x, i, j, ..., drop = TRUE) fail_not_matrix("["))

#' @rdname gpuIndex
#' @method cbind gpuIndex
#' @export
cbind.gpuIndex <- function(..., deparse.level = 1) fail_not_matrix("cbind")

fail_not_matrix <- function(operation) {
  fail("unsupported", operation, "this is not available for an index; as.matrix(x) downloads its ",
       "vectors, and gpuSearch(rows = ) searches some of them")
}

#' @rdname gpuIndex
#' @export
setMethod("typeof", "gpuIndex", function(x) {
  if (is_sharded(x)) x@.type else element_type(x@.pieces[[1L]])
})

#' @rdname gpuIndex
#' @export
as.matrix.gpuIndex <- function(x, ...) {
  parts <- if (is_sharded(x)) {
    lapply(stored_parts(x, "as.matrix"), to_host)
  } else {
    lapply(lapply(x@.pieces, as.matrix), t)
  }
  rows <- do.call(rbind, parts)
  dimnames(rows) <- dimnames(x)
  rows
}

#' @rdname gpuIndex
#' @export
setMethod("show", "gpuIndex", function(object) {
  places <- if (is_cluster_index(object)) {
    paste(call_shards(object, "print", "index_place"), "of", names(gpuDevice(object)))
  } else {
    vapply(if (is_sharded(object)) placed_shards(object) else list(object), index_place, "")
  }
  if (is_sharded(object)) {
    rows <- plain_number(shard_sizes(object, length(places)))
    places <- c("in shards:", paste0("\n  ", rows, " rows, ", places))
  }
  cat("gpuIndex ", typeof(object), " [", nrow(object), " x ", ncol(object), "], ", object@.metric,
      ", ", places, "\n", sep = "")
})
