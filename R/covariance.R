#' Variances, covariances and correlations on the device
#'
#' These work on device objects as in the stats package, with every `use`, for the methods
#' `"pearson"` and, unless observations are paired off, `"spearman"`. A large mean costs no accuracy,
#' in float either.
#'
#' @param x,y Device objects or, beside one, ordinary data.
#' @param na.rm,use,method As in stats.
#' @return A `gpuMatrix`, or an ordinary number if the arguments are vectors.
#' @examplesIf nrow(gpuDevices()) > 0
#' x <- gpuMatrix(mtcars[1:4])
#' cor(x)
#' sd(x[, "mpg"])
#' @name gpu-covariance
NULL

unit_range <- function(correlations) {
  pmax(pmin(correlations, 1L), -1L)
}

warn_of_constant <- function(is_constant) {
  if (any(is_constant, na.rm = TRUE)) warning("the standard deviation is zero", call. = FALSE)
}

# Whether taking off the squared means costs the mean squares of no column more than three bits.
is_nearly_centred <- function(means, mean_squares) {
  isTRUE(all(mean_squares - means^2 > mean_squares / 8))
}

# The cross product of the centred columns, from that of `x` itself, which is quicker. NULL if that
# would be less accurate, as the first rows usually show.
uncentred_moments <- function(x) {
  if (element_type(x) != "double" || length(x) < 1e6) {
    return(NULL)
  }
  first <- head.gpuArray(x, 256L)
  if (!is_nearly_centred(colMeans(first), colMeans(first^2))) {
    return(NULL)
  }
  means <- colMeans(x)
  squares <- crossprod(x)
  if (is_nearly_centred(means, diag(squares) / nrow(x))) squares - nrow(x) * tcrossprod(means)
}

# `y` is NULL for `x` with itself.
complete_moments <- function(x, y, correlate) {
  left <- centred(x, 2L)
  right <- if (is.null(y)) left else centred(y, 2L)
  moments <- if (is.null(y)) uncentred_moments(x)
  is_finite <- !is.null(moments)
  if (!is_finite) moments <- crossprod(left, right)
  if (correlate) {
    sizes <- function(x) sqrt(if (is.null(y)) diag(moments) else colSums(x^2))
    left_sizes <- sizes(left)
    right_sizes <- across_columns(sizes(right), moments)
    is_constant <- or_else(right_sizes == 0L | left_sizes == 0L, FALSE)
    warn_of_constant(is_constant)
    moments <- where(is_constant, NA, unit_range(moments / left_sizes / right_sizes))
  } else {
    moments <- moments / (nrow(x) - 1L)
  }
  # NaN in the data gives NA too. Only a result that is missing can have come from any.
  if (!is_finite && anyNA(moments)) {
    has_missing <- function(x) colSums(is.na(x)) > 0L
    moments[across_columns(has_missing(if (is.null(y)) x else y), moments) | has_missing(x)] <- NA
  }
  if (correlate && is.null(y)) diag(moments) <- 1L
  moments
}

# Each pair of columns over the rows where both are present.
pairwise_moments <- function(x, y, correlate) {
  parts <- function(x) {
    is_present <- !is.na(x)
    is_finite <- is.finite(x)
    values <- where(is_finite, centred(where(is_finite, x, NA), 2L, na.rm = TRUE), 0)
    typed <- function(flags) evaluated(converted(flags, element_type(x)))
    list(values = evaluated(values), present = typed(is_present),
         infinite = typed(is_present & !is_finite))
  }
  left <- parts(x)
  right <- if (is.null(y)) left else parts(y)
  count <- crossprod(left$present, right$present)
  left_sums <- crossprod(left$values, right$present)
  right_sums <- crossprod(left$present, right$values)
  moments <- crossprod(left$values, right$values) - left_sums * right_sums / count
  infinities <- crossprod(left$infinite, right$present) + crossprod(left$present, right$infinite)
  moments[infinities > 0] <- NaN
  if (correlate) {
    noise <- 16 * if (element_type(x) == "float") 2^-23 else .Machine$double.eps
    size <- function(squares, sums) {
      spread <- squares - sums^2 / count
      sqrt(where(spread > noise * squares, spread, 0))
    }
    sizes <- size(crossprod(left$values^2, right$present), left_sums) *
      size(crossprod(left$present, right$values^2), right_sums)
    is_constant <- sizes == 0 & count > 1 & !is.na(moments)
    warn_of_constant(is_constant)
    moments <- where(is_constant, NA, unit_range(moments / sizes))
  } else {
    moments <- moments / (count - 1)
  }
  where(count < 2, NA, moments)
}

column_ranks <- function(x) {
  ranks <- lapply(seq_len(ncol(x)), function(j) rank(column_of(x, j), "keep"))
  converted(reshaped(.Call(C_join, ranks), dim(x)), element_type(x))
}

complete_rows <- function(columns, use, operation) {
  is_complete <- Reduce(`&`, lapply(columns, function(x) rowSums(is.na(x)) == 0L))
  if (use == "all.obs" && !all(is_complete)) fail("argument", operation, "missing observations")
  if (use != "na.or.complete" && !any(is_complete)) {
    fail("argument", operation, "no complete observations")
  }
  lapply(columns, gathered_rows, which(is_complete))
}

moments_of <- function(x, y, use, method, operation) {
  uses <- c("everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs")
  use <- check_choice(use, uses, operation)
  method <- check_choice(method, c("pearson", "kendall", "spearman"), operation)
  is_pairwise <- use == "pairwise.complete.obs"
  originals <- lapply(if (is.null(y)) list(x) else list(x, y), as_operand, operation)
  if (NROW(originals[[1L]]) != NROW(originals[[length(originals)]])) {
    fail("shape", operation, "incompatible dimensions: ", describe(x), " and ", describe(y))
  }
  columns <- lapply(on_device(originals, operation), as_device_matrix)
  type <- element_type(as_real(.Call(C_join, lapply(columns, missing_like))))
  columns <- lapply(columns, converted, type)
  is_holed <- use != "everything" &&
    (length(columns[[1L]]) == 0L || any(vapply(columns, anyNA, NA)))
  if (method == "kendall" || (method == "spearman" && is_pairwise && is_holed)) {
    fail_unsupported(operation, paste0("method \"", method, "\" with use \"", use, "\""))
  }
  if (is_holed && !is_pairwise) columns <- complete_rows(columns, use, operation)

  shape <- c(ncol(columns[[1L]]), ncol(columns[[length(columns)]]))
  result <- if (nrow(columns[[1L]]) < 2L || prod(shape) == 0) {
    filled_like(columns[[1L]], NA, shape)
  } else {
    if (method == "spearman") columns <- lapply(columns, column_ranks)
    moments <- if (is_pairwise) pairwise_moments else complete_moments
    moments(columns[[1L]], if (!is.null(y)) columns[[2L]], operation == "cor")
  }
  if (!any(vapply(originals, is.matrix, NA))) {
    return(result[1L])
  }
  labelled(result, list(colnames(originals[[1L]]), colnames(originals[[length(originals)]])))
}

moments_of_columns <- function(x, y, use, method, operation) {
  if (is.null(y) && !is.matrix(x)) {
    fail("shape", operation, "supply both `x` and `y`, or a matrix: `x` is ", describe(x))
  }
  moments_of(x, y, use, method, operation)
}

#' @rdname gpu-covariance
#' @export
cov <- function(x, y = NULL, use = "everything", method = c("pearson", "kendall", "spearman")) {
  if (is_device(x) || is_device(y)) {
    moments_of_columns(x, y, use, method, "cov")
  } else {
    stats::cov(x, y, use, method)
  }
}

#' @rdname gpu-covariance
#' @export
cor <- function(x, y = NULL, use = "everything", method = c("pearson", "kendall", "spearman")) {
  if (is_device(x) || is_device(y)) {
    moments_of_columns(x, y, use, method, "cor")
  } else {
    stats::cor(x, y, use, method)
  }
}

#' @rdname gpu-covariance
#' @export
var <- function(x, y = NULL, na.rm = FALSE, use) {
  if (!is_device(x) && !is_device(y)) {
    return(stats::var(x, y, na.rm, use))
  }
  if (missing(use)) use <- if (check_flag(na.rm, "var")) "na.or.complete" else "everything"
  if (is.null(y) && !is.matrix(x) && identical(use, "everything")) {
    variance <- margin_variances(reshaped(x, c(length(x), 1)), 2L, FALSE, "var")[1L]
    return(if (is.nan(variance) && anyNA(x)) NA_real_ else variance)
  }
  moments_of(x, y, use, "pearson", "var")
}

#' @rdname gpu-covariance
#' @export
sd <- function(x, na.rm = FALSE) {
  if (is_device(x)) sqrt(var(reshaped(x), na.rm = na.rm)) else stats::sd(x, na.rm)
}
