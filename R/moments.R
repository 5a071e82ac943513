# Covariances or correlations between the columns of real device matrices `x` and `y`, which have
# two rows or more. `y` is NULL for `x` with itself.

within_one <- function(x) elementwise("pmax", elementwise("pmin", x, 1L), -1L)

# `sizes` is the product of each pair's root sums of squares.
correlations <- function(moments, sizes, is_symmetric) {
  is_constant <- or_else(sizes == 0L, FALSE) & !is.na(moments)
  if (any(is_constant)) warning("the standard deviation is zero", call. = FALSE)
  ratios <- where(is_constant, NA, within_one(moments / sizes))
  if (is_symmetric) where(row(ratios) == col(ratios) & !is.na(ratios), 1L, ratios) else ratios
}

# Whether a root sum of squares may have overflowed or lost digits to underflow.
is_extreme <- function(sizes, type) {
  sizes == Inf | sizes < if (type == "float") 1e-12 else 1e-140
}

# Each column over its largest finite size, which leaves its correlations as they are.
levelled <- function(x) {
  largest <- colMaxs(where(is.finite(x), abs(x), 0L))
  x / across_columns(where(largest > 0L, 2L^floor(log2(largest)), 1L), x)
}

# Whether taking off the squared means costs the mean squares of no column more than three bits.
is_nearly_centred <- function(means, mean_squares) {
  isTRUE(all(mean_squares - means^2 > mean_squares / 8))
}

# The cross product of the centred columns, from that of `x` itself, which is quicker. NULL if that
# would be less accurate, as the first rows usually show.
uncentred_moments <- function(x, means) {
  if (element_type(x) != "double" || length(x) < 1e6) {
    return(NULL)
  }
  evaluated(means)
  first <- head.gpuArray(x, 256L)
  if (!is_nearly_centred(colMeans(first), colMeans(first^2))) {
    return(NULL)
  }
  squares <- evaluated(crossprod(x))
  moments <- squares - nrow(x) * tcrossprod(means)
  if (is_nearly_centred(means, diag(squares) / nrow(x))) moments
}

complete_moments <- function(x, y, correlate, may_level = correlate) {
  means <- mean_parts(x, 2L, FALSE)
  moments <- if (is.null(y)) uncentred_moments(x, means[[1L]])
  left <- minus_parts(x, means, 2L)
  right <- if (is.null(y)) left else centred(y, 2L)
  is_finite <- !is.null(moments)
  if (!is_finite) moments <- crossprod(left, right)
  if (correlate) {
    sizes <- if (is.null(y)) {
      list(sqrt(diagonal_of(moments, FALSE)))
    } else {
      list(sqrt(colSums(left^2L)), sqrt(colSums(right^2L)))
    }
    extremes <- is_extreme(.Call(C_join, sizes), element_type(x))
    is_ordinary <- base::identical(reduce_whole(extremes | is.na(extremes), "sum"), 0L)
    if (!is_ordinary && may_level && any(extremes, na.rm = TRUE)) {
      return(complete_moments(levelled(x), if (!is.null(y)) levelled(y), TRUE, FALSE))
    }
    sizes <- tcrossprod(sizes[[1L]], sizes[[length(sizes)]])
    moments <- if (is_ordinary) within_one(moments / sizes) else correlations(moments, sizes, FALSE)
    is_finite <- is_ordinary
  } else {
    moments <- moments / (nrow(x) - 1L)
  }
  # NaN in the data gives NA too. Only a result that is missing can have come from any.
  if (!is_finite && anyNA(moments)) {
    has_missing <- function(x) present_counts(x, 2L) < nrow(x)
    moments[across_columns(has_missing(if (is.null(y)) x else y), moments) | has_missing(x)] <- NA
  }
  if (correlate && is.null(y)) where(row(moments) == col(moments), 1L, moments) else moments
}

# For each pair of columns, over the rows where both are present: their `count`, and about their
# means there, the sum of products `cross` and the sums of squares `left` and `right`.
pairwise_sums <- function(x, y = x) {
  parts <- function(x) {
    values <- where(is.finite(x), centred(where(is.finite(x), x, NA), 2L, na.rm = TRUE), 0L)
    flags <- lapply(list(present = !is.na(x), infinite = is.infinite(x)), converted,
                    element_type(x))
    lapply(c(list(values = values), flags), evaluated)
  }
  left <- parts(x)
  right <- if (missing(y)) left else parts(y)
  count <- crossprod(left$present, right$present)
  about_means <- function(products, first, second) products - first * second / count
  left_sums <- crossprod(left$values, right$present)
  right_sums <- crossprod(left$present, right$values)
  left_squares <- crossprod(left$values^2L, right$present)
  right_squares <- crossprod(left$present, right$values^2L)
  sums <- list(
    cross = about_means(crossprod(left$values, right$values), left_sums, right_sums),
    left = about_means(left_squares, left_sums, left_sums),
    right = about_means(right_squares, right_sums, right_sums)
  )
  # That cancels where the shared rows lie far from a column's mean, and leaves out infinities.
  infinities <- crossprod(left$infinite, right$present) + crossprod(left$present, right$infinite)
  is_doubtful <- count > 1L &
    (infinities > 0L | sums$left < left_squares / 8L | sums$right < right_squares / 8L)
  for (j in as.vector(which(.Call(C_count_margin, is_doubtful, 2L) > 0L))) {
    exact <- sums_against(x, column_of(y, j))
    for (name in names(sums)) sums[[name]][, j] <- exact[[name]]
  }
  c(sums, list(count = count))
}

# The same for each column of `x` with the vector `y`.
sums_against <- function(x, y) {
  is_absent <- evaluated(is.na(x) | is.na(y))
  deviations <- function(x) where(is_absent, 0L, centred(where(is_absent, NA, x), 2L, na.rm = TRUE))
  left <- deviations(x)
  right <- deviations(y)
  lapply(list(cross = left * right, left = left^2L, right = right^2L), colSums)
}

pairwise_moments <- function(x, y, correlate) {
  sides <- if (is.null(y)) list(x) else list(x, y)
  sums <- do.call(pairwise_sums, if (correlate) lapply(sides, levelled) else sides)
  moments <- where(sums$count < 2L, NA, sums$cross)
  moments <- if (correlate) {
    correlations(moments, sqrt(abs(sums$left)) * sqrt(abs(sums$right)), is.null(y))
  } else {
    moments / (sums$count - 1L)
  }
  moments <- where(sums$count < 2L, NA, moments)
  if (is.null(y)) where(upper.tri(moments), t(moments), moments) else moments
}
