#' Combine device objects
#'
#' `cbind()` and `rbind()` give a `gpuMatrix` if any argument is a device object, and `c()` and
#' `append()` a `gpuVector` if their first is.
#'
#' @param ... Device objects and ordinary data.
#' @param x A device object.
#' @param values,after,deparse.level As in base R.
#' @return A device object.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(1:4, 2)
#' cbind(intercept = 1, x)
#' c(x, 0L)
#' @name gpu-binding
#' @include classes.R
NULL

combined <- function(..., recursive = FALSE, use.names = TRUE) {
  pieces <- as_peers(list(...), "c")
  result <- number_if_traced(.Call(C_join, pieces))
  has_names <- !is.null(names(pieces)) || !all(vapply(lapply(pieces, names), is.null, NA))
  if (!use.names || !has_names) {
    return(result)
  }
  stand_ins <- lapply(pieces, function(piece) stats::setNames(logical(length(piece)), names(piece)))
  labelled(result, names = names(unlist(stand_ins)))
}

#' @rdname gpu-binding
#' @method c gpuArray
#' @export
c.gpuArray <- function(...) combined(...)

#' @rdname gpu-binding
#' @export
setMethod("append", "gpuArray", function(x, values, after = length(x)) {
  after <- min(check_count(after, "append"), length(x))
  c(slice(x, 1, after), values, slice(x, after + 1, length(x) - after))
})

# What each argument calls the row or column that it becomes, if it is a vector.
argument_labels <- function(expressions, deparse_level) {
  labels <- vapply(expressions, function(expression) {
    if (deparse_level == 2 || (deparse_level == 1 && is.name(expression))) {
      deparse1(expression)
    } else {
      ""
    }
  }, "", USE.NAMES = FALSE)
  given <- nzchar(names(expressions))
  labels[given] <- names(expressions)[given]
  labels
}

# R 4.2 does not hand `deparse.level` on to methods.
level_given <- function(caller, default) {
  get0("deparse.level", caller, inherits = FALSE, ifnotfound = default)
}

# The extent that the pieces share, in the dimension that binding leaves alone.
shared_extent <- function(pieces, shared, operation) {
  matrices <- Filter(is.matrix, pieces)
  if (length(matrices) == 0L) {
    return(max(vapply(pieces, length, 0)))
  }
  for (other in matrices) {
    if (dim(other)[shared] != dim(matrices[[1L]])[shared]) {
      fail("shape", operation, describe(matrices[[1L]]), " and ", describe(other),
           " must have the same number of ", c("rows", "columns")[shared])
    }
  }
  dim(matrices[[1L]])[shared]
}

joined_labels <- function(pieces, labels, widths, margin) {
  own <- Map(function(piece, label) {
    if (is.matrix(piece)) dimnames(piece)[[margin]] else if (nzchar(label)) label
  }, pieces, labels)[widths > 0]
  if (any(lengths(own) > 0L)) {
    unlist(Map(function(own, width) if (is.null(own)) character(width) else own, own,
               widths[widths > 0]))
  }
}

# The first that fit.
shared_labels <- function(pieces, extent, margin) {
  Find(Negate(is.null), lapply(pieces, function(piece) {
    if (is.matrix(piece)) dimnames(piece)[[margin]] else if (length(piece) == extent) names(piece)
  }))
}

# `grown` is the margin that binding adds to.
bound <- function(pieces, labels, grown, operation) {
  shared <- 3L - grown
  pieces <- as_peers(unname(pieces), operation)
  extent <- shared_extent(pieces, shared, operation)
  is_matrix <- vapply(pieces, is.matrix, NA)
  sizes <- vapply(pieces, length, 0)
  widths <- as.double(sizes > 0 | extent == 0)
  widths[is_matrix] <- vapply(pieces[is_matrix], function(piece) dim(piece)[grown], 0)
  if (any(!is_matrix & sizes > 0 & (sizes > extent | extent %% sizes != 0))) {
    warning("number of ", c("rows", "columns")[shared], " of result is not a multiple of vector ",
            "length", call. = FALSE)
  }

  blocks <- on_device(pieces, operation)
  for (i in base::which(!is_matrix)) {
    blocks[[i]] <- recycled(blocks[[i]], c(widths[i], extent)[c(grown, shared)])
  }
  result <- .Call(C_bind_matrices, operation, blocks)
  is_named <- !all(vapply(lapply(pieces, names), is.null, NA))
  if (is_named || any(nzchar(labels[!is_matrix])) || any(lengths(lapply(pieces, dimnames)) > 0L)) {
    result_labels <- list(NULL, NULL)
    result_labels[grown] <- list(joined_labels(pieces, labels, widths, grown))
    result_labels[shared] <- list(shared_labels(pieces, extent, shared))
    labelled(result, result_labels, keep_blank = extent == 0 && !is_named)
  } else if (extent == 0) {
    labelled(result, list(NULL, NULL), keep_blank = TRUE)
  } else {
    result
  }
}

#' @rdname gpu-binding
#' @method cbind gpuArray
#' @export
cbind.gpuArray <- function(..., deparse.level = 1) {
  deparse.level <- level_given(parent.frame(), deparse.level)
  bound(list(...), argument_labels(eval(substitute(alist(...))), deparse.level), 2L, "cbind")
}

#' @rdname gpu-binding
#' @method rbind gpuArray
#' @export
rbind.gpuArray <- function(..., deparse.level = 1) {
  deparse.level <- level_given(parent.frame(), deparse.level)
  bound(list(...), argument_labels(eval(substitute(alist(...))), deparse.level), 1L, "rbind")
}
