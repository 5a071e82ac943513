#' Distances between rows
#'
#' `gpuDistance()` gives the distances between the rows of two matrices, on the device. `dist()` of
#' a device object computes them there and downloads base R's ordinary `dist` object.
#'
#' Wherever a quicker formula would cancel, differences are taken element by element, so equal rows
#' are at distance 0 and a large mean costs no accuracy. A float distance is right wherever it is
#' itself in range, even if its square is not.
#' Missing values are treated as [stats::dist()] treats them.
#'
#' @param x,y Matrices with the same number of columns, on the device or ordinary. A vector is one
#'   column.
#' @param method `"euclidean"`, `"maximum"`, `"manhattan"`, `"canberra"`, `"binary"` or
#'   `"minkowski"`.
#' @param p The power of the Minkowski distance.
#' @param diag,upper As in stats.
#' @return `gpuDistance()` gives a `gpuMatrix`, `nrow(x)` by `nrow(y)`, with their row names.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(rnorm(20), 5)
#' gpuDistance(x, x[1:2, ])
#' dist(x, "manhattan")
#' @export
gpuDistance <- function(x, y = x, method = "euclidean", p = 2) {
  method <- check_choice(method, distance_methods, "gpuDistance")
  if (method == "minkowski" && !(is.numeric(p) && length(p) == 1L && is.finite(p) && p > 0)) {
    fail("argument", "gpuDistance", "`p` must be one positive number")
  }
  x <- plain_data(x, "gpuDistance")
  if (!is_device(x) && !is_device(y)) x <- if (is.matrix(x)) gpuMatrix(x) else gpuVector(x)
  originals <- list(x, if (missing(y)) x else plain_data(y, "gpuDistance"))
  sides <- lapply(on_device(originals, "gpuDistance"), as_device_matrix)
  if (ncol(sides[[1L]]) != ncol(sides[[2L]])) {
    fail("shape", "gpuDistance", "`x` is ", describe(x), " and `y` is ", describe(y),
         "; they need the same number of columns")
  }
  distances <- if (method == "binary") {
    binary_distances(sides[[1L]], sides[[2L]])
  } else {
    summed_distances(sides[[1L]], sides[[2L]], method, p)
  }
  labelled(distances, lapply(originals, function(x) if (is.matrix(x)) rownames(x) else names(x)))
}

distance_methods <- c("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski")

summed_distances <- function(x, y, method, p) {
  power <- switch(method, euclidean = 2, minkowski = p, 1)
  if (power > 1 && ncol(x) > 0L && common_real_type(list(x, y)) == "float") {
    return(float_power_distances(converted(x, "float"), converted(y, "float"), method, power))
  }
  is_clean <- method != "canberra" && ncol(x) > 0L && all(is.finite(x)) && all(is.finite(y))
  distances_from_terms(x, y, method, p, is_clean)
}

distances_from_terms <- function(x, y, method, p, is_clean, sums = NULL) {
  totals <- function(term) .Call(C_pairwise_totals, x, y, term, p)
  if (is.null(sums)) {
    sums <- totals(switch(
      method,
      euclidean = if (is_clean) "square" else "present_square",
      manhattan = if (is_clean) "absolute" else "present_absolute",
      maximum = "largest",
      canberra = "canberra",
      minkowski = "power"
    ))
  }
  if (!is_clean) {
    # The columns that are there stand for those that are not.
    count <- if (method == "canberra") {
      totals("canberra_count")
    } else {
      ncol(x) - totals("absent_count")
    }
    if (method != "maximum") sums <- sums / (count / ncol(x))
    sums <- where(count == 0L, NA, sums)
  }
  switch(method, euclidean = sqrt(sums), minkowski = sums^(1 / p), sums)
}

# The powers of floats leave their range long before a distance does. Each step here costs more than
# the one before it, and is for rarer data.
float_power_distances <- function(x, y, method, p) {
  # Between these, the power of any difference of two elements is in range, and so are their sums.
  least <- 2^(24 - 126 / p)
  most <- (2^126 / ncol(x))^(1 / p) / 2
  is_in_range <- function(x) all(is.finite(x) & abs(x) <= most & (abs(x) >= least | x == 0L))
  sides <- lapply(list(x, y), without_derivative)
  if (is_in_range(sides[[1L]]) && is_in_range(sides[[2L]])) {
    return(distances_from_terms(x, y, method, p, TRUE))
  }
  is_clean <- all(is.finite(x)) && all(is.finite(y))
  spans <- vapply(sides, magnitudes, numeric(2L))
  span <- c(min(spans[1L, ]), max(spans[2L, ]))
  scale <- 2^min(max(ceiling(log2(least / span[1L])), 0), floor(log2(most / span[2L])), 126)
  if (span[1L] * scale >= least && scale >= 2^-126) {
    return(distances_from_terms(x * scale, y * scale, method, p, is_clean) / scale)
  }
  largest <- .Call(C_pairwise_totals, sides[[1L]], sides[[2L]], "largest", p)
  span <- magnitudes(largest)
  if (span[1L] >= (2^-100 * ncol(x))^(1 / p) && span[2L] <= 2 * most) {
    return(distances_from_terms(x, y, method, p, is_clean))
  }
  # Each pair of rows is measured in units of its own largest difference.
  unit <- where(is.finite(largest) & largest > 0L, largest, 1L)
  sums <- 0L
  for (column in seq_len(ncol(x))) {
    difference <- abs(outer(unname(x[, column]), unname(y[, column]), "-"))
    sums <- evaluated(sums + where(is.na(difference), 0L, difference / unit)^p)
  }
  unit * distances_from_terms(x, y, method, p, is_clean, sums)
}

# The least and the greatest size of the elements that are finite and not 0, or else Inf and 0.
magnitudes <- function(x) {
  counts <- is.finite(x) & x != 0L
  c(min(where(counts, abs(x), Inf), Inf), max(where(counts, abs(x), 0L), 0))
}

binary_distances <- function(x, y) {
  if (any(is.infinite(x)) || any(is.infinite(y))) {
    warning("treating non-finite values as NA", call. = FALSE)
  }
  type <- common_real_type(list(x, y))
  shared <- function(left, right) tcrossprod(converted(left, type), converted(right, type))
  is_on <- function(x) is.finite(x) & x != 0L
  both <- shared(is_on(x), is_on(y))
  either <- shared(is_on(x), is.finite(y)) + shared(is.finite(x), is_on(y)) - both
  where(shared(is.finite(x), is.finite(y)) == 0L, NA, (either - both) / pmax(either, 1L))
}

#' @rdname gpuDistance
#' @export
dist <- function(x, method = "euclidean", diag = FALSE, upper = FALSE, p = 2) {
  if (is_device(x)) {
    distances <- gpuDistance(x, method = method, p = p)
    # On no columns, base R makes the attributes.
    result <- attributes(stats::dist(matrix(0, 0L, 0L), method, diag, upper, p))
    result[c("Size", "Labels")] <- list(nrow(distances), rownames(distances))
    result <- `attributes<-`(as.vector(distances[lower.tri(distances)]), result)
  } else {
    result <- stats::dist(x, method, diag, upper, p)
  }
  attr(result, "call") <- match.call()
  result
}
