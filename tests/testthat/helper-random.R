# Random expressions for the property test. Their data are small dyadic numbers, so that sums and
# products are exact and a comparison or a sort cannot turn on rounding.

pick <- function(choices) choices[[sample.int(length(choices), 1L)]]

random_shape <- function() {
  pick(list(0, 1, 2, 7, 31, 211, c(0, 3), c(1, 1), c(1, 5), c(7, 1), c(3, 5), c(61, 2), c(2, 67),
            c(13, 13)))
}

random_data <- function(shape, may_be_complex = FALSE) {
  pool <- pick(list(c(TRUE, FALSE), -3:9, seq(-4, 4, by = 0.25)))
  if (may_be_complex && runif(1) < 0.7) pool <- c(outer(seq(-2, 2, by = 0.5), 1i * -2:2, "+"))
  if (runif(1) < 0.3) pool <- c(pool, NA)
  if (is.double(pool) && runif(1) < 0.3) pool <- c(pool, Inf, -Inf, NaN)
  values <- pool[sample.int(length(pool), prod(shape), replace = TRUE)]
  if (length(shape) == 2L) dim(values) <- shape
  if (runif(1) < 0.2 && length(values) > 0L) {
    labels <- paste0("k", seq_len(shape[1L]))
    if (is.matrix(values)) rownames(values) <- labels else names(values) <- labels
  }
  values
}

random_leaf <- function(shape, may_be_ordinary = FALSE, may_be_complex = FALSE) {
  values <- random_data(shape, may_be_complex)
  if (may_be_ordinary && runif(1) < 0.4) {
    values
  } else {
    call(if (is.matrix(values)) "M" else "V", values)
  }
}

random_index <- function(extent) {
  some <- function() sample.int(max(extent, 1), sample(0:4, 1L), replace = TRUE)
  index <- pick(list(some(), -some(), c(some(), 0L), c(some(), NA), rev(seq_len(extent)),
                     runif(extent) < 0.5))
  if (runif(1) < 0.4) call("V", index) else index
}

# One more operation on `x`, an expression whose value on the host is `value`.
random_step <- function(x, value) {
  shape <- if (is.matrix(value)) dim(value) else length(value)
  partner <- function() random_leaf(pick(list(shape, shape, 1, shape[1L])), may_be_ordinary = TRUE)
  either_way <- function(names) as.call(c(as.name(pick(names)), sample(list(x, partner()))))
  any_shape <- alist(
    either_way(c("+", "-", "*", "<", "==", ">=", "&", "|", "pmin", "pmax")),
    call(pick(c("-", "!", "abs", "floor", "sign", "is.na", "is.finite")), x),
    call(pick(c("rev", "t", "cumsum", "cummin", "sort", "order", "rank", "c", "diff")), x),
    call(pick(c("sum", "max", "which.min", "median")), x),
    call("ifelse", call("is.finite", x), partner(), x),
    call(pick(c("cbind", "rbind")), x, partner()),
    call("[", x, random_index(length(value))),
    call("[<-", x, random_index(length(value)), value = random_data(1))
  )
  for_matrices <- alist(
    call("[", x, random_index(shape[1L]), random_index(shape[2L]), drop = runif(1) < 0.5),
    call("[<-", x, random_index(shape[1L]), random_index(shape[2L]), value = random_data(1)),
    call(pick(c("rowSums", "colSums", "crossprod", "diag")), x),
    call("%*%", x, random_leaf(c(shape[2L], sample(3L, 1L)), may_be_ordinary = TRUE))
  )
  eval(pick(c(any_shape, if (is.matrix(value)) for_matrices)))
}

# The same among complex values, which have no order.
random_complex_step <- function(x, value) {
  shape <- if (is.matrix(value)) dim(value) else length(value)
  partner <- function(size = pick(list(shape, shape, 1, shape[1L]))) {
    leaf <- random_leaf(size, may_be_ordinary = TRUE, may_be_complex = TRUE)
    # What an infinite value makes of the other part of a product depends on R's BLAS.
    if (any(is.infinite(eval(leaf, host_makers)))) partner(size) else leaf
  }
  either_way <- function(names) as.call(c(as.name(pick(names)), sample(list(x, partner()))))
  any_shape <- alist(
    either_way(c("+", "-", "*", "*", "==", "!=")),
    call(pick(c("-", "Conj", "is.na", "is.finite")), x),
    call(pick(c("rev", "t", "c", "diff", "sum")), x),
    call("ifelse", call("is.finite", x), partner(), x),
    call(pick(c("cbind", "rbind")), x, partner()),
    call("[", x, random_index(length(value))),
    call("[<-", x, random_index(length(value)), value = 2 - 1i)
  )
  for_matrices <- alist(
    call("[", x, random_index(shape[1L]), random_index(shape[2L]), drop = runif(1) < 0.5),
    call("[<-", x, random_index(shape[1L]), random_index(shape[2L]), value = 0.5i),
    call(pick(c("rowSums", "colSums", "crossprod", "diag")), x),
    call("%*%", x, partner(c(shape[2L], sample(3L, 1L))))
  )
  for_finite <- alist(call(pick(c("Re", "Im", "cumsum")), x))
  eval(pick(c(any_shape, if (is.matrix(value)) for_matrices, if (!anyNA(value)) for_finite)))
}

random_expression <- function(steps, is_complex = FALSE) {
  code <- random_leaf(random_shape(), may_be_complex = is_complex)
  if (is_complex && any(is.infinite(code[[2L]]))) {
    return(random_expression(steps, is_complex))
  }
  for (step in seq_len(steps)) {
    value <- outcome_of(code, host_makers, baseenv())$value
    # One number is an ordinary value, to which the rest would be base R's own doing.
    if (inherits(value, "error") || (step > 1L && length(value) <= 1L) || length(value) > 5000L) {
      break
    }
    code <- (if (is_complex) random_complex_step else random_step)(code, value)
  }
  code
}

# An expression as a `body` that reads its device data from a list, and the `leaves` of that list.
parted_expression <- function(code) {
  leaves <- list()
  without_leaves <- function(code) {
    if (!is.call(code)) {
      return(code)
    }
    if (!deparse(code[[1L]]) %in% c("M", "V")) {
      return(as.call(lapply(code, without_leaves)))
    }
    leaves[[length(leaves) + 1L]] <<- code
    call("[[", quote(leaves), length(leaves))
  }
  list(body = without_leaves(code), leaves = leaves)
}

shuffled_leaf <- function(leaf, is_kept) {
  if (!is_kept) leaf[[2L]][] <- leaf[[2L]][sample.int(length(leaf[[2L]]))]
  leaf
}
