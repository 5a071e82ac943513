is_numbers <- function(x) is.numeric(x) || is.logical(x)

are_sparse_alike <- function(x, y) {
  is_host_sparse(x) && is_host_sparse(y) && identical(dim(x), dim(y))
}

# How the device's answer differs from the CPU's, in words; NULL if it does not.
disagreement <- function(got, want, tolerance, label = "the result") {
  if (is.matrix(got) && inherits(want, c("data.frame", "Matrix"))) want <- as.matrix(want)
  if (are_sparse_alike(got, want)) {
    places <- Matrix::which(got != 0 | want != 0 | is.na(got) | is.na(want), arr.ind = TRUE)
    return(numeric_disagreement(got[places], want[places], tolerance, label))
  }
  if (is.list(want) && is.list(got) && length(got) == length(want)) {
    part <- if (is.null(names(want))) seq_along(want) else paste0("`", names(want), "`")
    return(unlist(Map(disagreement, unclass(got), unclass(want), tolerance,
                      paste("part", part, "of", label)), use.names = FALSE)[1L])
  }
  if (is_numbers(got) && is_numbers(want)) {
    return(numeric_disagreement(got, want, tolerance, label))
  }
  # Code and formulas carry the environments of their own runs.
  if (typeof(want) %in% c("language", "closure", "environment")) {
    return(NULL)
  }
  same <- all.equal(want, got, tolerance = tolerance)
  if (!isTRUE(same)) paste0(label, " differs: ", same[1L])
}

numeric_disagreement <- function(got, want, tolerance, label) {
  if (length(got) != length(want) || !identical(dim(got), dim(want))) {
    return(paste(label, "is", describe(got), "on the device and", describe(want), "on the CPU"))
  }
  rows <- NROW(want)
  got <- as.double(got)
  want <- as.double(want)
  limit <- tolerance * max(0, abs(want[is.finite(want)]))
  is_wrong <- function(got) {
    is.na(got) != is.na(want) | !is.na(got) & !is.na(want) & got != want & abs(got - want) > limit
  }
  wrong <- which(is_wrong(got))
  if (length(wrong) == 0L) {
    return(NULL)
  }
  signs <- sign(.colSums(got * want, rows, length(want) / rows))
  if (length(signs) > 1L && !any(is_wrong(got * rep(signs, each = rows)))) {
    return(paste(label, "differs only in the signs of whole columns, which eigen(), svd() and",
                 "prcomp() leave open"))
  }
  worst <- wrong[which.max(replace(abs(got - want)[wrong], is.na((got - want)[wrong]), Inf))]
  paste0(label, " differs in ", plain_number(length(wrong)), " of ", plain_number(length(want)),
         " elements; element ", plain_number(worst), " is ", format(got[worst], digits = 15L),
         " on the device and ", format(want[worst], digits = 15L), " on the CPU")
}
