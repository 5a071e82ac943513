#' Run a function on many slices at once
#'
#' `gpuMap()` and `apply()` take a plain R function that is written for one problem, and run it for
#' all the slices of device arrays together. The function is recorded on one slice, and each of its
#' steps is then taken in all of them at once, so the number of launches and downloads does not grow
#' with the number of slices. See `vignette("batches")`.
#'
#' `gpuMap()` takes slices along the last dimension of each argument: the elements of a vector, the
#' columns of a matrix, the matrices of an array. `apply()` is base R's, for any `MARGIN`, and
#' leaves ordinary arrays to it. A slice of one element is a single number, and so is a double even
#' in a float array, as `x[i]` is.
#'
#' @section What is batched:
#' Arithmetic, indexing, assignment, binding, reductions, running totals, sorting, products,
#' [gpuGrad()], `chol()`, `solve()`, `det()`, triangular solves, `qr()` and symmetric `eigen()`. A
#' product with a matrix that all slices share is one large product. `svd()`, and factorisations or
#' products of large matrices in a small batch, run on the device one slice at a time. A batch that
#' would not fit in the device's memory is taken in pieces.
#'
#' Ordinary data go to the device where a variable that differs between slices subscripts them, as
#' in `x[rows, ]`.
#'
#' Each slice gets its own draws from [gpuRnorm()] and its kind. They follow [set.seed()], but are
#' not those that a loop would get.
#'
#' @section Branches:
#' `if`, `while` and lengths that depend on the data give each slice its own answer. The slices that
#' go another way are recorded again as a group, so a few paths cost little. Each branch waits for
#' the device, which `ifelse()` and a fixed number of turns avoid.
#'
#' @section Falling back:
#' Slices that cannot be batched are downloaded and run one at a time, in order, as a counted
#' [fallback][gpu-fallback]. That happens if the function has effects, such as printing, a warning,
#' R's own random numbers or `<<-`; if it needs the values themselves, as `paste()` does; if it
#' catches an error or handles the warnings of its arithmetic; or if nearly every slice takes its
#' own path. Effects happen once for each slice.
#'
#' An error is that of the first slice to fail. Its message and its field `slice` give the number.
#' A warning from the device, such as "NaNs produced", is given once for many slices.
#'
#' Within a function that is itself being differentiated, compiled or batched, the slices run on the
#' device one at a time. With more than 256 of them, the outer function is not compiled or batched.
#'
#' @param fn,FUN A function. For `gpuMap()`, it must give results of one length for all slices: a
#'   vector, a matrix, an array, or a list of them.
#' @param ... For `gpuMap()`, device or ordinary vectors, matrices or arrays, whose last dimensions
#'   agree. They are matched to the arguments of `fn` as usual. For `apply()`, as in base R.
#' @param MoreArgs A list of further arguments, which are the same for all slices.
#' @param X,MARGIN,simplify As in base R.
#' @return `gpuMap()` stacks the results along a new last dimension, which has the names of the
#'   slices: single numbers give a vector, vectors a matrix, and matrices an array. A list gives a
#'   list of stacks, and no slices an empty list. Numbers and logicals are on the device.
#'
#'   `apply()` gives what base R gives. A vector or array from batched slices stays on the device.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' design <- gpuMatrix(cbind(1, rnorm(30)))
#' responses <- gpuMatrix(rnorm(30 * 5), 30)
#' fits <- gpuMap(function(y, x) {
#'   slopes <- drop(solve(crossprod(x), crossprod(x, y)))
#'   list(slopes = slopes, rss = sum((y - x %*% slopes)^2))
#' }, responses, MoreArgs = list(x = design))
#' fits$slopes
#'
#' apply(responses, 2, function(y) if (sum(y) > 0) max(y) else min(y))
#' @export
gpuMap <- function(fn, ..., MoreArgs = NULL) {
  if (!is.function(fn)) fail("argument", "gpuMap", "`fn` must be a function, not ", describe(fn))
  if (!is.null(MoreArgs) && !is.list(MoreArgs)) {
    fail("argument", "gpuMap", "`MoreArgs` must be a list, not ", describe(MoreArgs))
  }
  if (...length() == 0L) fail("argument", "gpuMap", "give at least one array to take slices of")
  arrays <- on_one_device(lapply(list(...), plain_data, "gpuMap"))
  extents <- lapply(arrays, function(x) if (is.null(dim(x))) length(x) else dim(x))
  labels <- lapply(arrays, function(x) if (is.null(dim(x))) list(names(x)) else dimnames(x))
  counts <- vapply(extents, function(each) as.double(each[length(each)]), 0)
  if (any(counts != counts[1L])) {
    fail("shape", "gpuMap", "the last dimensions must agree, but are ",
         toString(plain_number(counts)), "; put what all slices share in `MoreArgs`")
  }
  if (counts[1L] == 0) {
    return(list())
  }
  stacks <- Map(function(x, extents, labels) {
    new_stack(x, extents[-length(extents)], labels[-length(extents)], counts[[1L]])
  }, arrays, extents, labels)
  parts <- mapped("gpuMap", fn, stacks, as.list(MoreArgs))
  last_labels <- lapply(labels, function(each) each[length(each)])
  stacked_results(parts$values, parts, Find(function(each) any(lengths(each) > 0L), last_labels))
}

# Ordinary and split arrays go to the device of the first that is on one.
on_one_device <- function(arrays) {
  is_placed <- function(x) is_device(x) && !is_split(x)
  placed <- Find(is_placed, arrays)
  device <- if (is.null(placed)) current_device() else gpuDevice(placed)
  arrays <- lapply(arrays, function(x) if (is_placed(x)) x else uploaded(x, device = device))
  on_device(lapply(unname(arrays), real_like), "gpuMap") # An error if they are on several.
  arrays
}

#' @rdname gpuMap
#' @export
apply <- function(X, MARGIN, FUN, ..., simplify = TRUE) {
  FUN <- match.fun(FUN)
  margins <- if (is_device(X)) batched_margins(X, to_host(MARGIN))
  if (!is.null(margins)) {
    return(batched_apply(X, margins, FUN, list(...), simplify))
  }
  if (is_device(X) && length(X) == 0L) X <- to_host(X)
}
# With base R's body in the same frame, errors name the user's call and `FUN` has its usual callers.
body(apply) <- as.call(c(as.list(body(apply)), body(base::apply)))

batched_apply <- function(X, margins, FUN, shared, simplify) {
  within <- seq_along(dim(X))[-margins]
  stack <- new_stack(aperm.gpuArray(X, c(within, seq_along(dim(X))[margins])), dim(X)[within],
                     dimnames(X)[within], prod(dim(X)[margins]))
  parts <- mapped("apply", FUN, list(stack), shared)
  if (isTRUE(simplify) && stacks_on_device(parts)) {
    applied_on_device(parts, X, margins)
  } else {
    simplified_by_base(each_result(parts), dim(X), dimnames(X), margins, simplify)
  }
}

# NULL leaves the call to base R, which also has the errors for a wrong `margin`.
batched_margins <- function(x, margin) {
  if (!is_resident(x) || length(x) == 0L || !is.null(other_classes(x))) {
    return(NULL)
  }
  all <- seq_along(dim(x))
  if (is.character(margin)) margin <- match(margin, names(dimnames(x)))
  is_valid <- is.numeric(margin) && (all(margin %in% all) || all(-margin %in% all))
  if (is_valid && !anyDuplicated(margin) && length(all[margin]) > 0L) margin
}

stacks_on_device <- function(parts) {
  models <- lapply(parts$values, model_of)
  sizes <- vapply(models, length, 0)
  !all(parts$is_from_host) && all(vapply(models, is_stackable, NA)) && sizes[1L] > 0 &&
    all(sizes == sizes[1L])
}

applied_on_device <- function(parts, x, margins) {
  values <- joined_in_order(parts$values, parts)
  extents <- dim(x)[margins]
  labels <- dimnames(x)[margins]
  size <- length(values) / prod(extents)
  if (size == 1 && length(margins) == 1L) {
    return(stats::setNames(values, labels[[1L]]))
  }
  if (size > 1) {
    # Base R labels the first dimension, for a batch of one slice.
    each_names <- unique(lapply(parts$values, function(value) names(model_of(value))))
    one <- stats::setNames(raw(size), if (length(each_names) == 1L) each_names[[1L]])
    few_labels <- dimnames(x)
    if (!is.null(labels)) few_labels[margins] <- lapply(labels, `[`, 1L)
    shaped <- simplified_by_base(list(one), replace(dim(x), margins, 1L), few_labels, margins, TRUE)
    all_labels <- dimnames(shaped)
    if (!is.null(all_labels) && !is.null(labels)) all_labels[-1L] <- labels
    labels <- all_labels
    extents <- c(as.integer(size), extents)
  }
  with_dim(values, extents, labels)
}

# What base::apply() makes of these results, for an array of these extents and labels.
simplified_by_base <- function(results, extents, labels, margins, simplify) {
  # It looks at the names of the first dimension of a slice, and at nothing else of it.
  unused <- seq_along(extents)[-margins]
  if (!is.null(names(labels))) unused <- unused[-1L]
  extents[unused] <- 1L
  if (!is.null(labels)) labels[unused] <- list(NULL)
  slice <- 0L
  base::apply(array(raw(1L), extents, labels), margins, function(x) {
    slice <<- slice + 1L
    results[[slice]]
  }, simplify = simplify)
}
