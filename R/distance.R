#' Distances between rows
#'
#' `gpuDistance()` gives the distances between the rows of two matrices, on the device. `dist()` of
#' a device object computes them there and downloads base R's ordinary `dist` object.
#'
#' Wherever a quicker formula would cancel, differences are taken element by element, so equal rows
#' are at distance 0 and a large mean costs no accuracy.
#' Missing values are treated as [stats::dist()] treats them.
#'
#' @param x,y Matrices with the same number of columns, on the device or ordinary. A vector is one
#'   column.
#' @param method `"euclidean"`, `"maximum"`, `"manhattan"`, `"canberra"`, `"binary"` or
#'   `"minkowski"`.
#' @param p The power of the Minkowski distance.
#' @param diag,upper As in stats.
#' @return `gpuDistance()` gives a `gpuMatrix`, `nrow(x)` by `nrow(y)`, with their row names.
#' @examplesIf nrow(gpuDevices()) > 0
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
  totals <- function(term) .Call(C_pairwise_totals, x, y, term, p)
  is_clean <- method != "canberra" && ncol(x) > 0L && all(is.finite(x)) && all(is.finite(y))
  distances <- totals(switch(
    method,
    euclidean = if (is_clean) "square" else "present_square",
    manhattan = if (is_clean) "absolute" else "present_absolute",
    maximum = "largest",
    canberra = "canberra",
    minkowski = "power"
  ))
  if (!is_clean) {
    # The columns that are there stand for those that are not.
    count <- if (method == "canberra") {
      totals("canberra_count")
    } else {
      ncol(x) - totals("absent_count")
    }
    if (method != "maximum") distances <- distances / (count / ncol(x))
    distances <- where(count == 0L, NA, distances)
  }
  switch(method, euclidean = sqrt(distances), minkowski = distances^(1 / p), distances)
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
