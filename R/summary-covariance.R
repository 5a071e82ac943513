#' Variances, covariances and correlations on the device
#'
#' These work on device objects as in the stats package, with every `use`, for the methods
#' `"pearson"` and, unless observations are paired off, `"spearman"`. A large mean costs no
#' accuracy, in float either.
#'
#' @param x,y Device objects or, beside one, ordinary data.
#' @param na.rm,use,method As in stats.
#' @return A `gpuMatrix`, or an ordinary number if the arguments are vectors.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(mtcars[1:4])
#' cor(x)
#' sd(x[, "mpg"])
#' @name gpu-covariance
NULL

complete_rows <- function(columns, use, operation) {
  is_complete <- Reduce(`&`, lapply(columns, function(x) present_counts(x, 1L) == ncol(x)))
  if (use == "all.obs" && !all(is_complete)) fail("argument", operation, "missing observations")
  if (use != "na.or.complete" && !any(is_complete)) {
    fail("argument", operation, "no complete observations")
  }
  lapply(columns, rows_where, is_complete)
}

rows_where <- function(x, is_kept) {
  if (is_split(x)) {
    new_split(Map(rows_where, pieces(x), pieces(is_kept)))
  } else {
    gathered_rows(x, which(is_kept))
  }
}

moments_of <- function(x, y, use, method, operation) {
  uses <- c("everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs")
  use <- check_choice(use, uses, operation)
  method <- check_choice(method, c("pearson", "kendall", "spearman"), operation)
  is_pairwise <- use == "pairwise.complete.obs"
  refuse_arrays(operation, x, y)
  originals <- lapply(if (is.null(y)) list(x) else list(x, y), as_operand, operation)
  if (NROW(originals[[1L]]) != NROW(originals[[length(originals)]])) {
    fail("shape", operation, "incompatible dimensions: ", describe(x), " and ", describe(y))
  }
  columns <- lapply(on_device(originals, operation), as_device_matrix)
  type <- if (is.null(y)) real_type_like(x) else common_real_type(columns)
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
    if (method == "spearman") columns <- lapply(columns, function(x) .Call(C_column_ranks, x))
    .Call(C_moments, columns[[1L]], if (!is.null(y)) columns[[2L]], operation == "cor", is_pairwise)
  }
  if (!any(vapply(originals, is.matrix, NA))) {
    return(result[1L])
  }
  labelled(result, lapply(originals[c(1L, length(originals))], column_names))
}

# Whether a root sum of squares may have overflowed or lost digits to underflow.
is_extreme <- function(size, type) size == Inf || size < .Call(C_least_sound_size, type)

# Of all the elements. The result is R's double, which has room for what a float has not.
vector_variance <- function(x) {
  variance <- .Call(C_variance, x)
  if (is.nan(variance) && anyNA(x)) {
    return(NA_real_)
  }
  if (element_type(x) != "float" || is.na(variance) || !is_extreme(sqrt(variance), "float")) {
    return(variance)
  }
  unit <- 2^floor(log2(max(abs(x), 1e-37)))
  .Call(C_variance, x / unit) * unit^2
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
    return(vector_variance(x))
  }
  moments_of(x, y, use, "pearson", "var")
}

#' @rdname gpu-covariance
#' @export
sd <- function(x, na.rm = FALSE) {
  if (!is_device(x)) {
    return(stats::sd(x, na.rm))
  }
  size <- sqrt(if (isFALSE(na.rm)) vector_variance(x) else var(unordered(x), na.rm = na.rm))
  if (element_type(x) != "float" || is.na(size) || !is_extreme(size, "float")) {
    return(size)
  }
  # The squares of floats leave their range long before the result does.
  unit <- 2^floor(log2(max(abs(without_derivative(x)), na.rm = TRUE)))
  if (unit == 0) size else unit * sqrt(var(unordered(x) / unit, na.rm = na.rm))
}
