# Each gives `rows` vectors of one kind. Queries are drawn with the rows, so they resemble them.
vector_sets <- list(
  normal = function(rows, width) random_matrix(rows, width),
  clustered = function(rows, width) {
    random_matrix(8, width)[sample(8, rows, TRUE), , drop = FALSE] + random_matrix(rows, width) / 4
  },
  heavy_tailed = function(rows, width) matrix(rt(rows * width, 1), rows) * exp(rnorm(rows)),
  far = function(rows, width) random_matrix(rows, width) + 1000,
  duplicated = function(rows, width) random_matrix(5, width)[sample(5, rows, TRUE), , drop = FALSE],
  nearly_equal = function(rows, width) {
    rep(rnorm(width), each = rows) * (1 + 1e-6 * random_matrix(rows, width))
  }
)

metrics <- c("dot", "cosine", "euclidean")

# Small indexes are read whole. With these they are bounded, and four queries make a batch.
bounding <- list(search.least_bytes = 0, search.least_batch = 4)
# The same on a GPU, with small expressions left to the interpreter, which saves compiling them.
bounding_on_gpu <- c(bounding, replace(small_gpu, "stream.longest_interpreted", 2^20))
# With these nothing is bounded, and the keys of all rows are sorted.
brute_force <- list(search.least_bytes = 2^60, search.most_ranked = 0)

# The scores of one query in R's doubles, and the size of what was added up to make each.
scores_in_r <- function(x, query, metric) {
  if (metric == "euclidean") {
    distances <- sqrt(colSums((t(x) - query)^2))
    return(list(score = distances, size = distances))
  }
  lengths <- if (metric == "cosine") pmax(sqrt(rowSums(x^2) * sum(query^2)), 1e-300) else 1
  list(score = drop(x %*% query) / lengths, size = drop(abs(x) %*% abs(query)) / lengths)
}

# The rows found are distinct, have their own scores, and beat the rest, all to within rounding.
expect_best <- function(found, x, queries, metric, type, label = metric) {
  stored <- if (type == "float") as_float_values else identity
  x <- stored(x)
  direction <- if (metric == "euclidean") -1 else 1
  tolerance <- (sqrt(ncol(x)) + 8) * if (type == "float") 2^-22 else 2^-50
  is_right <- vapply(seq_len(nrow(queries)), function(i) {
    truth <- scores_in_r(x, stored(queries[i, ]), metric)
    rows <- found$index[i, ]
    merit <- direction * found$score[i, ]
    slack <- tolerance * truth$size
    !anyDuplicated(rows) && identical(order(-merit, rows), seq_along(rows)) &&
      all(abs(found$score[i, ] - truth$score[rows]) <= slack[rows]) &&
      all((direction * truth$score - slack)[-rows] <= min(merit))
  }, NA)
  expect(isTRUE(all(is_right)), paste(label, "is wrong for queries", toString(which(!is_right))))
}

# A batch and a single query are right, and identical to scoring and sorting every row.
expect_exact_search <- function(kind, rows, width, metric, type, k, queries = 5) {
  all_rows <- vector_sets[[kind]](rows + queries, width)
  x <- all_rows[seq_len(rows), , drop = FALSE]
  batch <- all_rows[-seq_len(rows), , drop = FALSE]
  label <- paste(kind, metric, type, "of width", width, "with k", k)
  index <- gpuIndex(x, metric, type)
  found <- with_device_settings(bounding, gpuSearch(index, batch, k))
  expect_best(found, x, batch, metric, type, label)
  expect_identical(found, with_device_settings(brute_force, gpuSearch(index, batch, k)),
                   label = label)
  expect_identical(with_device_settings(bounding, gpuSearch(index, batch[1L, ], k)),
                   lapply(found, function(all) all[1L, , drop = FALSE]), label = label)
}

# Named rows with ties far apart, and with scores that are not numbers.
awkward_vectors <- function(rows, width) {
  x <- vector_sets$clustered(rows, width)
  x[c(rows %/% 2, rows - 1), ] <- rep(x[2L, ], each = 2)
  x[c(3, rows), 1L] <- NA
  x[c(5, rows - 2), ] <- 0
  `dimnames<-`(x, list(paste0("row", seq_len(rows)), paste0("v", seq_len(width))))
}

# `index` answers as an index of `x` on one device does, to the last bit.
expect_as_one_device <- function(index, x, metric) {
  single <- gpuIndex(x, metric, typeof(index))
  count <- nrow(x)
  expect_identical(as.matrix(index), as.matrix(single))
  searches <- list(list(x[2L, ], 5), list(x[1:6, rev(colnames(x))], count), list(x[0L, ], 2),
                   list(gpuMatrix(x[1:4, ]), 3, -2), list(x[7L, ], 2, c(count, count - 1)),
                   list(x[1:2, ], 9, gpuVector(seq_len(count) %% 3 == 0)),
                   list(x[1:2, ], 4, c(1, count)), list(x[1:2, ], 2, integer()), list(k = 3),
                   list(x[1:3, ], radius = gpuSearch(single, x[1L, ], 40)$score[40L]))
  for (arguments in searches) {
    expect_identical(do.call(gpuSearch, c(list(index), arguments)),
                     do.call(gpuSearch, c(list(single), arguments)), label = metric)
  }
}

# One edit of a matrix or an index `x`, whose rows are those of the matrix `rows`.
random_edit <- function(rows) {
  count <- nrow(rows)
  few <- sample(count, sample(5, 1), TRUE)
  copies <- `rownames<-`(rows[sample(count, length(few), TRUE), , drop = FALSE], NULL)
  order <- sample(count)
  kept <- runif(count) < 0.7
  edits <- list(
    function(x) x[-few, , drop = FALSE],
    function(x) x[kept, , drop = FALSE],
    function(x) x[order, , drop = FALSE],
    function(x) x[c(few, seq_len(count)), , drop = FALSE],
    function(x) `[<-`(x, few, , value = copies),
    function(x) `[<-`(x, !kept, , value = rows[order[seq_len(sum(!kept))], , drop = FALSE]),
    function(x) rbind(x, copies),
    function(x) rbind(x, x[kept, , drop = FALSE])
  )
  edits[[if (count < 60) 8L else sample(length(edits), 1)]]
}

# After each random edit, and again at the end, an index answers as a new one of its rows does.
expect_edits <- function(index, x, metric, steps) {
  versions <- list()
  queries <- x[c(1, 2, 4, 5, 9), ]
  answers <- function(index, allowed) {
    list(as.matrix(index), gpuSearch(index, queries, 7), gpuSearch(index, queries[2L, ], 2),
         gpuSearch(index, queries, 7, allowed), gpuSearch(index, queries[1L, ], nrow(index)))
  }
  for (step in seq_len(steps)) {
    edit <- random_edit(x)
    x <- edit(x)
    index <- edit(index)
    allowed <- runif(nrow(x)) < 0.5
    expected <- answers(gpuIndex(x, metric, typeof(index)), allowed)
    expect_identical(answers(index, allowed), expected, label = paste(metric, "edit", step))
    versions[[step]] <- list(index, allowed, expected)
  }
  for (old in versions) expect_identical(answers(old[[1L]], old[[2L]]), old[[3L]])
}

bytes_in_use <- function() {
  gc()
  gpuStats()$bytes_in_use
}

# A .npy file of `x`, or of any `header` and `data`.
npy_file <- function(x, size = 4, by_column = FALSE, version = 1, endian = "little",
                     header = sprintf("{'descr': '%sf%d', 'fortran_order': %s, 'shape': (%s), }",
                                      if (endian == "little") "<" else ">", size,
                                      if (by_column) "True" else "False", toString(dim(x))),
                     data = writeBin(c(if (by_column) x else t(x)), raw(), size, endian),
                     env = parent.frame()) {
  length_bytes <- if (version == 1) 2 else 4
  header <- paste0(header, strrep(" ", -(nchar(header) + 9 + length_bytes) %% 64), "\n")
  path <- withr::local_tempfile(fileext = ".npy", .local_envir = env)
  writeBin(c(as.raw(0x93), charToRaw("NUMPY"), as.raw(c(version, 0)),
             writeBin(nchar(header), raw(), length_bytes, "little"), charToRaw(header), data), path)
  path
}
