#' Compare and summarise device objects
#'
#' `all.equal()` compares the values of device objects, on the device, with each other or with
#' ordinary objects. `summary()` computes its figures on the device.
#'
#' @param target,current,object Device objects or, beside one, any other.
#' @param tolerance As in base R, but about 3.5e-4 by default if either object is float.
#' @param ...,scale,countEQ,check.attributes,digits,quantile.type As in base R.
#' @return As in base R.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuVector(c(1, 2, NA))
#' all.equal(x, c(1, 2.1, NA))
#' summary(x)
#' @name gpu-compare
#' @include array-classes.R
NULL

# Equal, both NA or both NaN.
same_values <- function(x, y) {
  or_else(x == y, is.na(x) & is.na(y) & is.nan(x) == is.nan(y))
}

is_comparable <- function(x) {
  is_device(x) || (!is.object(x) && (is.numeric(x) || is.logical(x)))
}

same_attributes <- function(x, y) {
  by_name <- function(all) unname(Map(list, names(all), all)[base::order(as.character(names(all)))])
  base::identical(by_name(attributes_on_host(x)), by_name(attributes_on_host(y)))
}

numeric_differences <- function(target, current, tolerance, scale, count_equal) {
  if (any(is.na(target) != is.na(current))) {
    return(paste("'is.NA' value mismatch:", missing_count(current), "in current",
                 missing_count(target), "in target"))
  }
  differs <- or_else(target != current, FALSE)
  count <- sum(differs)
  if (count == 0) {
    return(NULL)
  }
  if (is.logical(target)) {
    return(paste(count, if (count == 1) "element mismatch" else "element mismatches"))
  }
  if (count_equal) count <- length(target)
  average <- function(sizes) sum(where(differs, abs(sizes), FALSE)) / count
  kind <- if (is.null(scale)) "relative" else if (abs(scale - 1) < 1e-7) "absolute" else "scaled"
  if (is.null(scale)) scale <- average(target)
  if (kind == "relative" && !(is.finite(scale) && scale > tolerance)) {
    kind <- "absolute"
    scale <- 1
  }
  difference <- average((if (is.complex(target)) target else as_real(target)) - current) / scale
  if (is.na(difference) || difference > tolerance) {
    paste0("Mean ", kind, if (is.complex(target)) " Mod", " difference: ", format(difference))
  }
}

nearly_equal <- function(target, current, tolerance = NULL, scale = NULL, countEQ = FALSE, ...,
                         check.attributes = TRUE) {
  is_complex <- function(x) is.complex(x) && (is_device(x) || !is.object(x))
  are_complex <- is_complex(target) && is_complex(current)
  are_alike <- are_complex || is_comparable(target) && is_comparable(current) &&
    is.numeric(target) == is.numeric(current) && is.complex(target) == is.complex(current)
  if (!are_alike || length(target) != length(current)) {
    fail_unsupported("all.equal", "comparing unlike objects")
  }
  if (is.null(tolerance)) {
    has_float <- any(endsWith(c(element_type(target), element_type(current)), "float"))
    tolerance <- sqrt(if (has_float) 2^-23 else .Machine$double.eps)
  }
  differences <- NULL
  if (check.attributes && !same_attributes(target, current)) {
    # Base R compares those of stand-ins, which take a byte an element.
    stand_in <- function(x) `attributes<-`(raw(length(x)), attributes_on_host(x))
    differences <- attr.all.equal(stand_in(target), stand_in(current), tolerance = tolerance, ...)
  }
  values <- lapply(list(target, current), without_derivative)
  values <- if (are_complex) {
    lapply(values, function(x) if (is_device(x)) x else beside(x, Find(is_device, values)))
  } else {
    on_device(values, "all.equal")
  }
  values <- lapply(values, unordered)
  differences <- c(differences,
                   numeric_differences(values[[1L]], values[[2L]], tolerance, scale, countEQ))
  if (is.null(differences)) TRUE else differences
}

#' @rdname gpu-compare
#' @method all.equal gpuArray
#' @export
all.equal.gpuArray <- function(target, current, tolerance = NULL, scale = NULL, countEQ = FALSE,
                               ..., check.attributes = TRUE) {
  nearly_equal(target, current, tolerance, scale, countEQ, ..., check.attributes = check.attributes)
}

#' @rdname gpu-compare
#' @export
setMethod("all.equal", c("ANY", "gpuArray"), function(target, current, ...) {
  all.equal.gpuArray(target, current, ...)
})

#' @rdname gpu-compare
#' @export
summary.gpuArray <- function(object, ..., digits, quantile.type = 7) {
  refuse_complex("summary", object)
  if (is.matrix(object)) {
    columns <- lapply(seq_len(ncol(object)), column_of, x = object)
    no_rows <- matrix(0, 0L, ncol(object), dimnames = list(NULL, colnames(object)))
    names(columns) <- names(as.data.frame(no_rows))
    if (missing(digits)) digits <- max(3L, getOption("digits") - 3L)
    return(summary.data.frame(columns, digits = digits, ...))
  }
  missing <- missing_count(object)
  if (is.numeric(object)) {
    figures <- quantile.gpuArray(object, na.rm = TRUE, names = FALSE, type = quantile.type)
    figures <- c(figures[1:3], mean(object, na.rm = TRUE), figures[4:5])
    if (!missing(digits)) figures <- signif(figures, digits)
    figures <- c(figures, if (missing > 0) missing)
    model <- summary(c(0, if (missing > 0) NA))
  } else {
    true <- sum(object, na.rm = TRUE)
    counts <- c(length(object) - true - missing, true, missing)
    figures <- c("logical", plain_number(counts[counts > 0]))
    model <- summary(c(FALSE, TRUE, NA)[counts > 0])
  }
  # Base R names the figures.
  `attributes<-`(figures, attributes(model))
}
