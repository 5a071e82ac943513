#' Find the best rows of an index
#'
#' The answer is exact: it is what scoring every stored vector, in the type of the index, would
#' give. Send many queries together where you can, since a batch reads the index once.
#'
#' Ties go to the lower row. A score that involves `NA`, `NaN` or `Inf - Inf` is `NaN`, and ranks
#' last. The cosine with a zero vector is 0.
#'
#' @section Each row's neighbours:
#' With no `query`, each row of the index is one, and is not its own match. Its duplicates are. With
#' `found <- gpuSearch(gpuIndex(x, "euclidean"), k = k)`, other packages take the two matrices so:
#' ```
#' # dbscan, for sNN(), sNNclust() and jpclust()
#' structure(list(id = found$index, dist = found$score, k = k, sort = TRUE),
#'           class = c("kNN", "NN"))
#' # uwot's nn_method, which counts each row as its own first neighbour
#' list(idx = cbind(seq_len(nrow(x)), found$index), dist = cbind(0, found$score))
#' ```
#'
#' @param index From [gpuIndex()].
#' @param query One query, as a vector of length `ncol(index)`, or a matrix, data frame or index
#'   with a query in each row. It may be a device object, and is converted to the type of the index.
#'   Where both have the same column names, columns are matched by name. It is an error if only some
#'   of the names are the same. If it is left out, the queries are the rows of the index.
#' @param k How many rows to find for each query, up to the number in the index. With `radius`, the
#'   most to find, and by default there is no limit.
#' @param rows The rows to search, by default all: positions, negative positions to leave out, row
#'   names, or a logical for each row. A name chooses every row that has it. A logical `gpuVector`
#'   on the index's one device is not sent again.
#' @param radius If given, finds every row whose distance is at most this, or whose dot product or
#'   cosine is at least this.
#' @return A list of ordinary matrices, with a row for each query and `k` columns, best first:
#'   \item{`index`}{The rows' positions in the whole index.}
#'   \item{`score`}{Their dot products, cosines or distances.}
#'   \item{`name`}{Their names, if the index has row names.}
#'   The row names of `query` are carried over. If `rows` leaves fewer than `k`, the rest are `NA`.
#'
#'   With `radius`, a data frame with a row for each match: the position of the `query`, and then
#'   `index`, `score` and any `name`. It is in the order of the queries, and best first for each.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' cars <- gpuIndex(scale(mtcars), "euclidean", type = "float")
#' gpuSearch(cars, scale(mtcars)["Valiant", ], k = 2)
#' \donttest{
#' gpuSearch(cars, scale(mtcars)[1:2, ], k = 3, rows = mtcars$cyl == 4)
#' head(gpuSearch(cars, k = 2)$name)
#' gpuSearch(cars, radius = 0.4)
#' }
#' @export
gpuSearch <- function(index, query, k = 1, rows = NULL, radius = NULL) {
  if (!is_index(index)) {
    fail("type", "gpuSearch", "`index` is ", describe(index), "; make one with gpuIndex()")
  }
  labels <- index@.labels
  if (missing(query)) {
    query <- NULL
  } else {
    if (is_index(query)) query <- as.matrix(query)
    if (is.object(query) || !is.numeric(query)) query <- plain_data(query, "gpuSearch")
    if (!is.null(labels[[2L]])) query <- in_order_of(query, labels[[2L]], "gpuSearch")
  }
  subset <- if (!is.null(rows)) row_subset(index, rows)
  if (!is.null(radius)) {
    return(search_radius(index, query, if (!missing(k)) k, subset, radius))
  }
  found <- if (is.null(query)) {
    own_neighbours(index, k, subset)
  } else {
    best_matches(index, query, k, subset)
  }
  if (!is.null(labels[[1L]])) found$name <- array(labels[[1L]][c(found$index)], dim(found$index))
  names <- if (is.null(query)) labels[[1L]] else if (length(dim(query)) == 2L) rownames(query)
  if (is.null(names)) found else lapply(found, `rownames<-`, names)
}

best_matches <- function(index, query, k, subset) {
  if (is_sharded(index)) {
    search_shards(index, query, k, subset)
  } else {
    .Call(C_search_index, index, query, k, subset)
  }
}

# A list of what `search` gives for each part of the index's rows, with the number before it.
over_own_rows <- function(index, search) {
  readers <- part_readers(index, "gpuSearch")
  found <- vector("list", length(readers))
  skipped <- 0
  for (i in seq_along(readers)) {
    rows <- readers[[i]]()
    found[[i]] <- search(rows, skipped)
    skipped <- skipped + nrow(rows)
  }
  found
}

# The best k of the other rows are among the best k + 1 of all.
own_neighbours <- function(index, k, subset) {
  if (nrow(index) < 2L) {
    fail("shape", "gpuSearch", "with no `query`, the index must have at least two rows")
  }
  k <- .Call(C_checked_count, k, nrow(index) - 1L)
  found <- over_own_rows(index, function(rows, skipped) {
    .Call(C_without_own_rows, best_matches(index, rows, k + 1, subset), skipped)
  })
  if (length(found) == 1L) found[[1L]] else do.call(Map, c(list(rbind), found))
}

# A logical for each row of the index, and how many are true.
row_subset <- function(index, rows) {
  count <- nrow(index)
  if (is.character(rows) || is.factor(rows)) {
    unknown <- setdiff(as.character(rows), rownames(index))
    if (length(unknown) > 0L) fail_unknown_row(unknown, "gpuSearch")
    rows <- rownames(index) %in% rows
    if (length(rows) == 0L) rows <- logical(count)
  }
  rows <- plain_data(rows, "gpuSearch")
  if (is.numeric(rows)) rows <- marked_positions(as.vector(rows), count)
  chosen <- sum(rows)
  if (length(rows) != count || is.na(chosen)) {
    fail("index", "gpuSearch", "a logical `rows` needs TRUE or FALSE for each of the ", count,
         " rows, but it is ", describe(rows), if (is.na(chosen)) " with NA")
  }
  list(rows, chosen)
}

marked_positions <- function(positions, count) {
  if (anyNA(positions) || any(abs(positions) > count) ||
        (any(positions < 0) && any(positions > 0))) {
    fail("index", "gpuSearch", "positions in `rows` must be from 1 to ", count,
         ", or all be the negatives of those")
  }
  replace(logical(count), positions, TRUE)
}

# gpuDots() on each piece of an index.
index_dots <- function(index, y, paired) {
  if (is_cluster_index(index)) {
    fail("unsupported", "gpuDots", "the index is on a cluster; use gpuSearch(), or gather it with ",
         "gpuIndex(index, device = )")
  }
  y <- in_order_of(plain_data(y, "gpuDots"), colnames(index), "gpuDots")
  readers <- part_readers(index, "gpuDots")
  if (length(readers) == 0L || (is_sharded(index) && !has_parts_on_devices(index))) {
    rows <- gpuMatrix(as.matrix(index), type = typeof(index), device = gpuDevice(index))
    return(gpuDots(rows, y, paired))
  }
  if (check_flag(paired, "gpuDots") || is_sharded(index)) {
    parts <- lapply(readers, function(read) read())
    rows <- if (is_sharded(index)) new_split(parts) else do.call(rbind, parts)
    return(gpuDots(labelled(rows, dimnames(index)), y, paired))
  }
  # A part may be a copy, which is let go before the next is made.
  parts <- lapply(readers, function(read) evaluated(gpuDots(read(), y)))
  if (length(dim(y)) == 2L) {
    labelled(do.call(rbind, parts), list(rownames(index), rownames(y)))
  } else {
    labelled(do.call(c, parts), names = rownames(index))
  }
}
