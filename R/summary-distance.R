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
  distances <- .Call(C_distances, sides[[1L]], sides[[2L]], method,
                     if (method == "minkowski") p else 0)
  labelled(distances, lapply(originals, function(x) if (is.matrix(x)) rownames(x) else names(x)))
}

distance_methods <- c("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski")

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
