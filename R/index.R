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
#' [gpuDevice()] and [gpuDots()] work on an index, and `as.matrix()` downloads its vectors. Rows can
#' be [subset, deleted and replaced][gpu-index-edits].
#'
#' @section Files:
#' A `.npy` file must hold one matrix of `float16`, `float32` or `float64`, in C's or Fortran's
#' order and either byte order. A `.fvecs` file is known by its name. Both are read in pieces of at
#' most 128 MB, straight into the type of the index. If there are several pieces, progress is
#' shown in messages, which [suppressMessages()] hides.
#'
#' @section Values on the host:
#' With `values = "host"` the device holds only the copy: a byte for each column, rounded up to 16
#' columns, and 16 bytes a row. So 4.5 times as many vectors of 128 floats fit. The vectors stay in
#' the host's memory, in the type of the index, and a search sends those that could be among the
#' best. The answers are the same, but slower, most of all where rows are so alike that the copy
#' rules out few. Vectors of up to 32 bytes stay on the device, since a copy would be no smaller.
#' Shards on several devices are then searched in turn.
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
#' [gpuMatrix()] describes, whose columns are the vectors in order. An index with its values on the
#' host also has the attribute `.values`, `"host"`. Version 1 had arrays of format 1.
#'
#' An index on several devices has such an index for each in `.shards`, and `.runs`, which says
#' which `shard` has the next so many `rows`. A loaded shard returns to its device if the session
#' has one of the same id and name. The vectors of an index on a cluster are not saved:
#' gather them first, with `gpuIndex(index, device = 1)`.
#'
#' @param x The vectors, one in each row: a matrix, data frame, `gpuMatrix` or other index, or the
#'   path of a file. It may have no rows. For a cluster, also a function that returns one of those.
#' @param metric What [gpuSearch()] ranks by: `"dot"`, `"cosine"` or `"euclidean"`. By default
#'   `"dot"`, or the metric of `x` if that is an index.
#' @param type `"float"` or `"double"`. By default that of `x` if it is real and on a device,
#'   `"float"` for a file of halves or floats, and otherwise the option `clmatrix.type`.
#' @param device One device or several, as for [gpuMatrix()], or a cluster. By default where `x` is,
#'   or else the current device.
#' @param values Where the vectors are kept: `"device"` or `"host"`. By default `"device"`, or as in
#'   `x` if that is an index.
#' @param ... For `rbind()`, an index and then rows to add: vectors, or anything that `x` can be.
#'   Otherwise ignored.
#' @param deparse.level Ignored.
#' @param object An index.
#' @return A `gpuIndex`.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' index <- gpuIndex(matrix(rnorm(1000 * 32), 1000), "cosine", type = "float")
#' index <- rbind(index, matrix(rnorm(500 * 32), 500))
#' index
#' \donttest{gpuSearch(index, rnorm(32), k = 3)}
#' @aliases gpuIndex-class
#' @exportClass gpuIndex
#' @include array-classes.R array-attributes.R
#' @export
gpuIndex <- function(x, metric = c("dot", "cosine", "euclidean"), type = NULL, device = NULL,
                     values = c("device", "host")) {
  if (missing(values) && is_index(x)) values <- values_place(x)
  values <- check_choice(values, c("device", "host"), "gpuIndex")
  if (missing(metric) && is_index(x)) metric <- x@.metric
  metric <- check_choice(metric, index_metrics, "gpuIndex")
  if (is.null(device) && is_cluster_index(x)) device <- x@.residence$workers$cluster
  if (is.function(x) && is_cluster(device)) {
    check_loader(x, "gpuIndex", "x")
  } else {
    x <- index_data(x, "gpuIndex")
  }
  if (is.null(type)) type <- own_real_type(x)
  if (is_cluster(device)) {
    return(cluster_index(x, metric, type, values, device))
  }
  is_resident <- is_index(x) || is_device(x)
  ids <- if (is.null(device) && is_resident) gpuDevice(x) else device_ids(device, "gpuIndex")
  if (is.null(type)) type <- default_type(ids)
  make_empty <- if (length(ids) == 1L) empty_index else empty_split_index
  with_rows(make_empty(ids, metric, type, values, ncol(x), colnames(x)), x, "gpuIndex")
}

# NULL where the default type applies.
own_real_type <- function(x) {
  if (is_vector_file(x)) {
    if (x$number_bytes < 8) "float"
  } else if (is_index(x) || is_device(x)) {
    real_type_like(x, NULL)
  }
}

index_data <- function(x, operation) {
  if (is.function(x)) {
    fail("type", operation, "a function can load the rows only of an index on a cluster")
  }
  x <- rows_to_add(x, operation)
  check_matrix(x, operation)
  x
}

rows_to_add <- function(x, operation) {
  if (is_file_name(x)) {
    return(vector_file(x, operation))
  }
  if (is_index(x)) x else plain_data(x, operation)
}

empty_index <- function(id, metric, type, values, width, column_names) {
  built <- .Call(C_empty_index, id, type, width, metric, values)
  with_values_place(new("gpuIndex", .version = index_version, .metric = metric,
                        .labels = list(NULL, column_names), .pieces = built$pieces,
                        .pointer = built$pointer), values)
}

# Not a slot, which indexes that were saved without it would lack.
values_place <- function(index) {
  if (base::identical(attr(index, ".values", exact = TRUE), "host")) "host" else "device"
}

with_values_place <- function(index, values) {
  `attr<-`(index, ".values", if (values == "host") values)
}

index_version <- 2L
index_metrics <- eval(formals(gpuIndex)$metric)

setClass("gpuIndex", representation(.version = "integer", .metric = "character", .labels = "list",
                                    .pieces = "list", .pointer = "externalptr"))

is_index <- function(x) {
  isS4(x) && inherits(x, "gpuIndex")
}

# An index on one device, with the contents that C++ has `built` from it. Its names are unchanged.
rebuilt_index <- function(index, built) {
  index@.pieces <- built$pieces
  index@.pointer <- built$pointer
  index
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
  bytes <- .Call(C_index_bytes, index)
  size <- function(bytes) {
    format(structure(bytes, class = "object_size"), units = "auto", standard = "SI")
  }
  paste0(size(bytes[1L]), " on device ", device, " (", device_table()$name[device], ")",
         if (bytes[2L] > 0) paste(" and", size(bytes[2L]), "on the host"))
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
    x <- rows_to_add(x, "rbind")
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
#' @method cbind gpuIndex
#' @export
cbind.gpuIndex <- function(..., deparse.level = 1) fail_not_matrix("cbind")

fail_not_matrix <- function(operation, what = "this") {
  fail("unsupported", operation, what, " is not available for an index; as.matrix(x) downloads ",
       "its vectors")
}

#' @rdname gpuIndex
#' @export
setMethod("typeof", "gpuIndex", function(x) {
  if (is_sharded(x)) x@.type else element_type(x@.pieces[[1L]])
})

#' @rdname gpuIndex
#' @export
as.matrix.gpuIndex <- function(x, ...) {
  rows <- if (is_sharded(x)) {
    sharded_rows(x, new_runs(0, nrow(x)), "as.matrix")
  } else {
    do.call(rbind, lapply(lapply(x@.pieces, as.matrix), t))
  }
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
