#' Find the best rows of an index
#'
#' The answer is exact: it is what scoring every stored vector, in the type of the index, would
#' give. Send many queries together where you can, since a batch reads the index once.
#'
#' Ties go to the lower row. A score that involves `NA`, `NaN` or `Inf - Inf` is `NaN`, and ranks
#' last. The cosine with a zero vector is 0.
#'
#' @param index From [gpuIndex()].
#' @param query One query, as a vector of length `ncol(index)`, or a matrix or data frame with a
#'   query in each row. It may be a device object, and is converted to the type of the index. Where
#'   both have the same column names, columns are matched by name. It is an error if only some
#'   of the names are the same.
#' @param k How many rows to find for each query, up to the number searched.
#' @param rows The rows to search, by default all: positions, negative positions to leave out, row
#'   names, or a logical for each row. A logical `gpuVector` on the index's one device is not sent
#'   again.
#' @return A list of ordinary matrices, with a row for each query and `k` columns, best first:
#'   \item{`index`}{The rows' positions in the whole index.}
#'   \item{`score`}{Their dot products, cosines or distances.}
#'   \item{`name`}{Their names, if the index has row names.}
#'   The row names of `query` are carried over.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' cars <- gpuIndex(scale(mtcars), "euclidean", type = "float")
#' gpuSearch(cars, scale(mtcars)["Valiant", ], k = 2)
#' \donttest{
#' gpuSearch(cars, scale(mtcars)[1:2, ], k = 3, rows = mtcars$cyl == 4)
#' }
#' @export
gpuSearch <- function(index, query, k = 1, rows = NULL) {
  if (!is_index(index)) {
    fail("type", "gpuSearch", "`index` is ", describe(index), "; make one with gpuIndex()")
  }
  if (is.object(query) || !is.numeric(query)) query <- plain_data(query, "gpuSearch")
  labels <- index@.labels
  if (!is.null(labels[[2L]])) query <- in_order_of(query, labels[[2L]], "gpuSearch")
  subset <- if (!is.null(rows)) row_subset(index, rows)
  found <- if (is_sharded(index)) {
    search_shards(index, query, k, subset)
  } else {
    .Call(C_search_index, index, query, k, subset)
  }
  if (!is.null(labels[[1L]])) found$name <- array(labels[[1L]][c(found$index)], dim(found$index))
  if (length(dim(query)) == 2L && !is.null(rownames(query))) {
    found <- lapply(found, `rownames<-`, rownames(query))
  }
  found
}

# A logical for each row of the index, and how many are true.
row_subset <- function(index, rows) {
  count <- nrow(index)
  if (is.character(rows) || is.factor(rows)) {
    unknown <- setdiff(as.character(rows), rownames(index))
    if (length(unknown) > 0L) {
      fail("index", "gpuSearch", "the index has no row named ", dQuote(unknown[1L], FALSE))
    }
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
  parts <- stored_parts(index, "gpuDots")
  y <- in_order_of(plain_data(y, "gpuDots"), colnames(index), "gpuDots")
  if (check_flag(paired, "gpuDots") || is_sharded(index)) {
    rows <- if (is_sharded(index)) new_split(parts) else do.call(rbind, parts)
    return(gpuDots(labelled(rows, dimnames(index)), y, paired))
  }
  parts <- lapply(parts, gpuDots, y)
  if (length(dim(y)) == 2L) {
    labelled(do.call(rbind, parts), list(rownames(index), rownames(y)))
  } else {
    labelled(do.call(c, parts), names = rownames(index))
  }
}
