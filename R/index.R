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
#' @section Saving:
#' [saveRDS()], [save()] and [serialize()] store the vectors, and a loaded index is rebuilt on the
#' current device when it is first used. Its stored form is its slots: `.version` (1), `.metric`,
#' `.labels` (the row and column names) and `.pieces`, a list of matrices in the stored form of
#' [gpuMatrix()], whose columns are the vectors in order.
#'
#' @param x The vectors, one in each row: a matrix, data frame, `gpuMatrix` or other index. It may
#'   have no rows.
#' @param metric What [gpuSearch()] ranks by: `"dot"`, `"cosine"` or `"euclidean"`. By default
#'   `"dot"`, or the metric of `x` if that is an index.
#' @param type `"float"` or `"double"`. By default that of `x` if it is real and on a device, and
#'   otherwise the option `clmatrix.type`.
#' @param device As for [gpuMatrix()].
#' @param ... For `rbind()`, an index and then rows to add: vectors, or anything that `x` can be.
#'   Otherwise ignored.
#' @param deparse.level Ignored.
#' @param object An index.
#' @return A `gpuIndex`.
#' @examplesIf nrow(gpuDevices()) > 0
#' index <- gpuIndex(matrix(rnorm(1000 * 32), 1000), "cosine", type = "float")
#' index <- rbind(index, matrix(rnorm(500 * 32), 500))
#' index
#' gpuSearch(index, rnorm(32), k = 3)
#' @aliases gpuIndex-class
#' @exportClass gpuIndex
#' @include classes.R attributes.R
#' @export
gpuIndex <- function(x, metric = c("dot", "cosine", "euclidean"), type = NULL, device = NULL) {
  if (missing(metric) && is_index(x)) metric <- x@.metric
  metric <- check_choice(metric, index_metrics, "gpuIndex")
  if (!is_index(x)) x <- plain_data(x, "gpuIndex")
  check_matrix(x, "gpuIndex")
  is_resident <- is_index(x) || is_device(x)
  if (is.null(type)) {
    type <- if (is_resident) typeof(x)
    if (!isTRUE(type %in% c("float", "double"))) type <- .Call(C_default_type)
  }
  device <- if (is.null(device) && is_resident) gpuDevice(x) else device_id(device, "gpuIndex")
  empty <- new_index(.Call(C_empty_index, device, type, ncol(x), metric), metric,
                     list(NULL, colnames(x)))
  with_rows(empty, x, "gpuIndex")
}

index_version <- 1L
index_metrics <- eval(formals(gpuIndex)$metric)

setClass(
  "gpuIndex",
  representation(.version = "integer", .metric = "character", .labels = "list", .pieces = "list",
                 .pointer = "externalptr"),
  validity = function(object) {
    pieces <- object@.pieces
    fits <- function(piece) {
      is(piece, "gpuMatrix") && nrow(piece) == nrow(pieces[[1L]]) && is_real(piece) &&
        typeof(piece) == typeof(pieces[[1L]])
    }
    if (!isTRUE(object@.metric %in% index_metrics)) {
      "its metric is unknown"
    } else if (length(pieces) == 0L || !all(vapply(pieces, fits, NA))) {
      "its pieces are not real matrices of one type and height"
    } else if (length(object@.labels) != 2L ||
                 !all(lengths(object@.labels) == 0L | lengths(object@.labels) == dim(object))) {
      "its names do not match its size"
    } else {
      TRUE
    }
  }
)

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
  for (piece in attr(index, ".pieces")) length(piece) # validObject() would rewrite their errors.
  problem <- validObject(index, test = TRUE)
  if (is.character(problem)) fail("format", "load", "this saved index is damaged: ", problem[1L])
  list(pieces = index@.pieces, metric = index@.metric)
}

# A vector or the columns of a matrix, in the order of `wanted` if they have just those names. Names
# that have nothing in common say nothing, and a wrong length is for the caller to report.
in_order_of <- function(x, wanted, operation) {
  is_matrix <- length(dim(x)) == 2L
  given <- if (is_matrix) colnames(x) else names(x)
  if (length(given) != length(wanted) || identical(given, wanted)) {
    return(x)
  }
  positions <- match(wanted, given)
  if (!anyNA(positions) && anyDuplicated(positions) == 0L) {
    return(if (is_matrix) x[, positions, drop = FALSE] else x[positions])
  }
  is_named <- function(names) !is.na(names) & nzchar(names)
  is_known <- is_named(given) & given %in% wanted
  # data.frame() rewrites names that are not syntactic.
  is_in_place <- is_named(wanted) & (given == wanted | given == make.names(wanted, unique = TRUE))
  clashes <- which(is_named(given) & !is_in_place & (is_named(wanted) | is_known))
  if (any(is_known) && length(clashes) > 0L) {
    shown <- utils::head(clashes, 5L)
    fail("argument", operation, "the column names match those of the index only in part: ",
         toString(sprintf("column %d is `%s` and not `%s`", shown, given[shown], wanted[shown])),
         if (length(clashes) > 5L) ", and so on", "; rename them, or unname() to match by position")
  }
  x
}

row_names_or_blanks <- function(x) {
  if (is.null(rownames(x))) character(nrow(x)) else rownames(x)
}

# The same index with the rows of a matrix or of another index after its own.
with_rows <- function(index, x, operation) {
  if (ncol(x) != ncol(index)) {
    fail("shape", operation, "the index holds vectors of length ", ncol(index), ", not ", ncol(x))
  }
  labels <- index@.labels
  if (!is.null(labels[[1L]]) || !is.null(rownames(x))) {
    labels[[1L]] <- c(row_names_or_blanks(index), row_names_or_blanks(x))
  }
  device <- gpuDevice(index)
  step <- rows_per_upload(index, device)
  for (part in if (is_index(x)) stored_parts(x) else list(x)) {
    part <- in_order_of(part, labels[[2L]], operation)
    for (first in seq(1, by = step, length.out = ceiling(nrow(part) / step))) {
      last <- min(first + step - 1, nrow(part))
      rows <- if (nrow(part) > step) part[first:last, , drop = FALSE] else part
      rows <- gpuMatrix(rows, type = typeof(index), device = device)
      index <- new_index(.Call(C_index_with_rows, index, rows), index@.metric, list(NULL, NULL))
    }
  }
  index@.labels <- labels
  index
}

# Rows are on the device twice while they are rearranged.
rows_per_upload <- function(index, device) {
  limits <- .Call(C_device_columns)
  bytes <- min(limits$max_buffer[device], limits$memory[device] / 8)
  max(bytes %/% (ncol(index) * if (typeof(index) == "float") 4 else 8), 1)
}

# The vectors as the rows of some device matrices, without their row names.
stored_parts <- function(index) {
  lapply(.Call(C_index_pieces, index), function(piece) {
    labelled(t(piece), list(NULL, colnames(index)))
  })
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
  c(sum(vapply(x@.pieces, ncol, 0L)), nrow(x@.pieces[[1L]]))
})

#' @rdname gpuIndex
#' @export
setMethod("dimnames", "gpuIndex", function(x) if (any(lengths(x@.labels) > 0L)) x@.labels)

#' @rdname gpuIndex
#' @export
setMethod("typeof", "gpuIndex", function(x) element_type(x@.pieces[[1L]]))

#' @rdname gpuIndex
#' @export
as.matrix.gpuIndex <- function(x, ...) {
  rows <- do.call(rbind, lapply(lapply(x@.pieces, as.matrix), t))
  dimnames(rows) <- dimnames(x)
  rows
}

#' @rdname gpuIndex
#' @export
setMethod("show", "gpuIndex", function(object) {
  device <- gpuDevice(object)
  bytes <- structure(.Call(C_index_bytes, object), class = "object_size")
  cat("gpuIndex ", typeof(object), " [", nrow(object), " x ", ncol(object), "], ", object@.metric,
      ", ", format(bytes, units = "auto", standard = "SI"), " on device ", device, " (",
      gpuDevices()$name[device], ")\n", sep = "")
})
