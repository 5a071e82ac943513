# Every match within a radius. The best k are found, with a larger k each time for the queries whose
# last match is still within it. Every kind of index can do that, and the answer stays exact.

# The `query`, `index` and `score` of up to `most` matches for each query, best first. If the
# queries are rows of the index, `skipped` says how many come before them.
matches_within <- function(index, query, most, subset, radius, skipped = NULL) {
  if (length(dim(query)) != 2L) query <- t(query)
  searched <- if (is.null(subset)) nrow(index) else subset[[2L]]
  largest_k <- min(most + length(skipped), searched)
  found <- list()
  pending <- if (largest_k > 0) seq_len(nrow(query))
  k <- 4
  while (length(pending) > 0L) {
    k <- min(8 * k, largest_k)
    blocks <- blocks_of(length(pending), max(2^22 %/% k, 1))
    rounds <- Map(function(before, count) {
      own <- pending[before + seq_len(count)]
      block <- if (count == nrow(query)) query else query[own, , drop = FALSE]
      best <- lapply(best_matches(index, block, k, subset), t)
      is_match <- if (index@.metric == "euclidean") best$score <= radius else best$score >= radius
      is_open <- is_match[k, ] %in% TRUE & k < largest_k
      kept <- which(is_match & rep(!is_open, each = k))
      list(query = own[(kept - 1) %/% k + 1], index = best$index[kept], score = best$score[kept],
           open = own[is_open])
    }, blocks$skipped, blocks$count)
    found <- c(found, rounds)
    pending <- unlist(lapply(rounds, `[[`, "open"))
  }
  found <- joined_matches(found)
  kept <- order(found$query, method = "radix")
  if (!is.null(skipped)) {
    found$query <- found$query + as.integer(skipped)
    kept <- kept[found$query[kept] != found$index[kept]]
    kept <- kept[sequence(rle(found$query[kept])$lengths) <= most]
  }
  lapply(found, `[`, kept)
}

joined_matches <- function(parts) {
  empty <- list(query = integer(), index = integer(), score = numeric())
  Map(function(none, name) c(none, unlist(lapply(parts, `[[`, name))), empty, names(empty))
}

# `query` is NULL for each row's matches among the others, and `k` for no limit.
search_radius <- function(index, query, k, subset, radius) {
  if (!is.numeric(radius) || length(radius) != 1L || is.na(radius)) {
    fail("argument", "gpuSearch", "`radius` must be one number")
  }
  radius <- as.vector(radius)
  most <- if (is.null(k)) Inf else .Call(C_checked_count, k, .Machine$integer.max)
  found <- if (is.null(query)) {
    joined_matches(over_own_rows(index, function(rows, skipped) {
      matches_within(index, rows, most, subset, radius, skipped)
    }))
  } else {
    .Call(C_query_count, query, ncol(index))
    matches_within(index, query, most, subset, radius)
  }
  found$name <- rownames(index)[found$index]
  list2DF(found)
}
