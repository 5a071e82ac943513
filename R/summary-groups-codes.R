#' Tables, group sums and matching on the device
#'
#' These give base R's results, and leave calls without a device object to it.
#'
#' * `tapply()` runs on the device when `X` is there and `FUN` is `sum` or `mean`, with or without
#'   `na.rm`. The groups may be on the host or the device. The result is a device array, and has a
#'   derivative.
#' * `table()` counts on the device, and downloads only the levels and the counts. With `exclude`,
#'   `useNA`, `dnn` or `deparse.level` it [falls back][gpu-fallback].
#' * `match()` and `%in%` sort numbers on the device, and leave a result there unless it is one
#'   value.
#'
#' @param X,INDEX,x,table Device objects or ordinary data.
#' @param FUN,...,default,simplify,nomatch,incomparables As in base R.
#' @return As in base R.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' cylinders <- gpuVector(as.integer(mtcars$cyl))
#' table(cylinders)
#' \donttest{
#' tapply(gpuVector(mtcars$mpg), list(cylinders, mtcars$am), mean)
#' cylinders %in% c(4, 6)
#' }
#' @name gpu-tables
NULL

# For each element of a device vector that is not empty, the position of the first that equals it.
first_equals <- function(x) {
  runs <- runs_of_equals(x)
  starts <- !c(filled_like(runs$repeats, FALSE), runs$repeats)
  first <- cummax(where(starts, sequence_beside(x, length(x)), 0L))
  scattered(gathered(runs$order, first), runs$order)
}

matched <- function(x, table, nomatch) {
  sides <- lapply(list(table, x), without_derivative)
  first <- slice(first_equals(.Call(C_join, sides)), length(table) + 1, length(x))
  positions <- converted(where(first <= length(table), first, nomatch), "integer")
  if (length(x) == 1L) positions[1L] else positions
}

#' @rdname gpu-tables
#' @export
match <- function(x, table, nomatch = NA_integer_, incomparables = NULL) {
  if (!(is.object(x) || is.object(table)) || !any_on_device(list(x, table))) {
    return(base::match(x, table, nomatch, incomparables))
  }
  if (!is_whole_data(x) || !is_whole_data(table) || !is.null(incomparables) || length(x) == 0L) {
    return(base::match(as_ordinary(x), as_ordinary(table), nomatch, incomparables))
  }
  matched(x, table, base::match(0L, NULL, nomatch))
}

#' @rdname gpu-tables
#' @export
`%in%` <- function(x, table) {
  if (is.object(x) || is.object(table)) match(x, table, 0L) > 0L else base::match(x, table, 0L) > 0L
}

# The sorted distinct `values` of a device vector, on the host, and `codes` that number its elements
# by them. Whole numbers in a short range need no sort.
distinct_codes <- function(x) {
  range <- if (!is_real(x)) c(extreme(x, "min", TRUE), extreme(x, "max", TRUE))
  if (length(range) == 2L && diff(as.double(range)) < length(x)) {
    places <- x - range[1L] + 1L
    is_present <- to_host(tabulate(places, diff(range) + 1L)) > 0L
    values <- which(is_present) - 1L + range[1L]
    numbers <- gpuVector(cumsum(is_present), device = gpuDevice(x))
    return(list(values = as.vector(values, typeof(x)),
                codes = elements_at(numbers, listed_subscript(places, length(numbers), TRUE))))
  }
  values <- sort.gpuArray(unique.gpuArray(x))
  list(values = to_host(values), codes = matched(x, values, NA_integer_))
}

# What as.factor() gives, as `levels` and `codes`, or NULL where only base R can tell.
factor_codes <- function(index) {
  if (!is_device(index)) {
    index <- as.factor(index)
    return(list(levels = levels(index), codes = as.integer(index)))
  }
  if (!is_whole_data(index) || (is_real(index) && any(is.nan(index)))) {
    return(NULL)
  }
  distinct <- distinct_codes(reshaped(without_derivative(index)))
  levels <- as.character(distinct$values)
  if (!anyDuplicated(levels)) list(levels = levels, codes = distinct$codes)
}

# The `levels` of each of a list of indexes, and the number of each element's cell in their table,
# on the device of `x`. NULL where only base R can tell.
cell_codes <- function(indexes, x) {
  if (length(x) == 0L || length(indexes) == 0L || any(vapply(indexes, length, 0) != length(x))) {
    return(NULL)
  }
  factors <- lapply(indexes, factor_codes)
  levels <- lapply(factors, `[[`, "levels")
  extents <- lengths(levels, use.names = FALSE)
  if (any(extents == 0L) || prod(extents) > .Machine$integer.max) {
    return(NULL)
  }
  codes <- factors[[1L]]$codes
  for (k in seq_along(factors)[-1L]) {
    codes <- codes + as.integer(prod(extents[seq_len(k - 1L)])) * (factors[[k]]$codes - 1L)
  }
  list(levels = levels, extents = extents, codes = on_device(list(x, codes), "table")[[2L]])
}

#' @rdname gpu-tables
#' @export
table <- function(...) {
  indexes <- list(...)
  is_plain <- function(x) is_whole_data(x) || is.factor(x)
  has_form <- any_on_device(indexes) && all(vapply(indexes, is_plain, NA)) &&
    !any(names(indexes) %in% names(formals(base::table)))
  # Unlike as.factor(), table() leaves out NaN.
  without_nan <- function(x) if (is.object(x)) x else factor(x, exclude = c(NA, NaN))
  cells <- if (has_form) cell_codes(lapply(indexes, without_nan), Find(is_device, indexes))
  if (is.null(cells)) {
    return(base::table(...))
  }
  code <- as.list(substitute(list(...)))[-1L]
  titles <- vapply(code, function(x) if (is.name(x)) as.character(x) else "", "", USE.NAMES = FALSE)
  titles[nzchar(names(code))] <- names(code)[nzchar(names(code))]
  counts <- to_host(tabulate(cells$codes, prod(cells$extents)))
  structure(array(counts, cells$extents, stats::setNames(cells$levels, titles)), class = "table")
}

is_sum_or_mean <- function(fun, arguments) {
  (identical(unseen(fun), sum) || identical(unseen(fun), mean)) &&
    (length(arguments) == 0L || (identical(names(arguments), "na.rm") && is_flag(arguments$na.rm)))
}

# The sum or mean in each cell. Whole numbers are added as doubles, so this is NULL on a device that
# has none, and where a sum is no integer.
cell_totals <- function(x, cells, is_mean, na.rm = FALSE) {
  is_whole <- !is_mean && !is_real(x)
  if (is_whole && !has_doubles(gpuDevice(x))) {
    return(NULL)
  }
  x <- reshaped(if (is_whole) converted(x, "double") else as_real(x))
  count <- prod(cells$extents)
  # A zero for each cell gives the empty ones a sum too.
  codes <- c(cells$codes, sequence_beside(x, count))
  by_cell <- order(codes)
  sorted <- gathered(codes, by_cell)
  totals <- reshaped(.Call(C_sum_segments, gathered(c(x, filled_like(x, 0, count)), by_cell),
                           run_starts(sorted), where(run_ends(sorted), sorted, NA), count, na.rm))
  if (is_whole) {
    return(if (!any(abs(totals) > .Machine$integer.max, na.rm = TRUE)) converted(totals, "integer"))
  }
  counted <- if (na.rm) where(is.na(x), NA, cells$codes) else cells$codes
  if (is_mean) totals / tabulate(counted, count) else totals
}

#' @rdname gpu-tables
#' @export
tapply <- function(X, INDEX, FUN = NULL, ..., default = NA, simplify = TRUE) {
  if (!is.null(FUN)) FUN <- match.fun(FUN)
  has_form <- is_device(X) && is_whole_data(X) && is_sum_or_mean(FUN, list(...)) &&
    isTRUE(simplify) && is_comparable(default) && length(default) == 1L
  cells <- if (has_form) cell_codes(if (is.list(INDEX)) INDEX else list(INDEX), X)
  totals <- if (!is.null(cells)) cell_totals(X, cells, identical(unseen(FUN), mean), ...)
  if (is.null(totals)) {
    return(base::tapply(X, INDEX, FUN, ..., default = default, simplify = simplify))
  }
  is_filled <- tabulate(cells$codes, length(totals)) > 0L
  values <- where(is_filled, totals, if (is.na(default)) NA else unname(default))
  with_dim(values, cells$extents, cells$levels)
}
