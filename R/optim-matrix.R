# The inverse Hessian in a result of gpuOptim(). Once BFGS holds it dense, it is a gpuMatrix. Until
# then it is a "gpuLowRank": a list that stands for `scale` times the sum of diag(`diagonal`) and a
# term s z' + z s' for each pair of columns of `terms`. Taking it from the result gives the matrix.

low_rank_version <- 1L

named_inverse_hessian <- function(held, names) {
  dimnames <- if (!is.null(names)) list(names, names)
  if (is.null(held) || is_device(held)) {
    return(if (is.null(held) || is.null(names)) held else labelled(held, dimnames))
  }
  if (is.double(held)) {
    return(kept_on_host(matrix(held, sqrt(length(held)), dimnames = dimnames)))
  }
  structure(c(held, list(dimnames = dimnames)), class = "gpuLowRank", .version = low_rank_version)
}

# Like a gpuMatrix that R has loaded, it goes to a device at its first use, as float if it must.
kept_on_host <- function(values) {
  asS4(structure(values, class = structure("gpuMatrix", package = "clmatrix")))
}

held_inverse_hessian <- function(fit) {
  held <- unclass(fit)$inverse_hessian
  if (inherits(held, "gpuLowRank")) check_low_rank(held, parameter_count(fit$par))
  held
}

check_low_rank <- function(held, size = length(held$diagonal)) {
  check_saved_version(held, low_rank_version, "inverse Hessian")
  terms <- held$terms
  fits <- is.null(terms) || is(terms, "gpuMatrix") && nrow(terms) == size && ncol(terms) %% 2 == 0
  if (!is(held$diagonal, "gpuVector") || length(held$diagonal) != size || !fits) {
    fail("format", "gpuOptim", "the inverse Hessian of this result is damaged, or is not for ",
         plain_number(size), " parameters")
  }
}

expanded_element <- function(element) {
  if (!inherits(element, "gpuLowRank")) {
    return(element)
  }
  check_low_rank(element)
  matrix <- .Call(C_expand_inverse_hessian, element)
  if (is.null(element$dimnames)) matrix else labelled(matrix, element$dimnames)
}

#' @export
`$.gpuOptim` <- function(x, name) expanded_element(NextMethod())

#' @export
`[[.gpuOptim` <- function(x, ...) expanded_element(NextMethod())

#' @export
with.gpuOptim <- function(data, expr, ...) {
  eval(substitute(expr), lapply(unclass(data), expanded_element), parent.frame())
}

#' @exportS3Method utils::str gpuOptim
str.gpuOptim <- function(object, ...) {
  utils::str(unclass(object), ...)
}
