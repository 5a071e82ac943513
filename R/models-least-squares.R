# Weighted least squares on a design. The passes over its rows are in C++, and leave a small problem
# for the host. `roots` are the square roots of the weights, or NULL.
#
# A solution has `coefficients`, a column for each response and 0 for each aliased column, a `rank`
# and a `pivot`. It also has the Cholesky `triangle`, or else the `small` problem's QR.

# Given coefficients to start `from` and their `residuals`, the normal equations are solved for the
# change, so that their error is a part of that alone.
least_squares <- function(design, roots, y, tol, from = 0, residuals = y) {
  order <- design$attributes$dim[2L]
  sums <- .Call(C_design_cross_products, design$handle, roots, residuals, TRUE, NULL)
  moments <- sums[, -seq_len(order), drop = FALSE]
  triangle <- safe_cholesky(sums[, seq_len(order), drop = FALSE], moments, design$type, tol)
  if (is.null(triangle)) {
    return(solved_by_reflections(design, roots, y, tol))
  }
  list(coefficients = from + solve_normal(triangle, moments), rank = order, pivot = seq_len(order),
       triangle = triangle)
}

solve_normal <- function(triangle, moments) {
  base::backsolve(triangle, base::backsolve(triangle, moments, transpose = TRUE))
}

# The Cholesky factor of `gram`, or NULL unless that is sure to be good enough to refine, and to
# agree with QR that no column is aliased.
safe_cholesky <- function(gram, moments, type, tol) {
  sizes <- sqrt(diag(gram))
  least <- .Call(C_least_sound_size, type)
  is_in_range <- all(is.finite(gram), is.finite(moments)) && min(sizes) > least &&
    min(sizes) * min(colSums(abs(moments) / sizes)) > least^2
  triangle <- if (is_in_range) tryCatch(chol(gram / tcrossprod(sizes)), error = function(e) NULL)
  if (is.null(triangle) || min(diag(triangle)) < 2 * tol) {
    return(NULL)
  }
  # The inverse's norm is the factor by which rounding in the scaled matrix can grow.
  epsilon <- if (type == "float") 2^-23 else .Machine$double.eps
  if (norm(chol2inv(triangle), "1") <= epsilon^(-1 / 3)) triangle * rep(sizes, each = nrow(gram))
}

# A Cholesky factor loses as many digits as the largest inflation of a variance has. The design over
# that factor is nearly orthonormal, so the factor of its cross product restores them.
refined_triangle <- function(triangle, design, roots, y) {
  order <- nrow(triangle)
  sizes <- sqrt(colSums(triangle^2))
  inverse <- base::backsolve(triangle, diag(order))
  if (max(rowSums((inverse * sizes)^2)) <= 64) {
    return(triangle)
  }
  sums <- .Call(C_design_cross_products, design$handle, roots, y, TRUE, inverse)
  chol(sums[, seq_len(order), drop = FALSE]) %*% triangle
}

# The rows that have weight, or NULL for all.
used_rows <- function(roots) {
  if (!is.null(roots) && !isTRUE(all(roots != 0))) which(!as.vector(roots != 0) %in% FALSE)
}

# See statistics/weighted_qr.h. The `top` is that of the design beside that of the responses.
weighted_problem <- function(design, roots, y) {
  used <- used_rows(roots)
  handle <- .Call(C_new_weighted_qr, design$handle, roots, y, used)
  list(handle = handle, used = used, top = .Call(C_weighted_top, handle),
       rows = if (is.null(used)) design$attributes$dim[1L] else length(used))
}

# LINPACK factorises the small problem, so the rank and the pivoting follow base R's rule. NULL if
# no row has weight.
solved_by_reflections <- function(design, roots, y, tol) {
  problem <- weighted_problem(design, roots, y)
  if (problem$rows == 0L) {
    return(NULL)
  }
  columns <- seq_len(design$attributes$dim[2L])
  reduced <- .Call(C_reduced_rows, problem$handle, design$is_small)
  # LINPACK makes no reflector for a last row, so the top must not end the matrix too soon.
  both <- rbind(problem$top, reduced, if (problem$rows > nrow(problem$top)) 0)
  if (!all(is.finite(both[, columns]))) fail_not_finite(design$operation, "x")
  if (!all(is.finite(both[, -columns]))) fail_not_finite(design$operation, "y")
  small <- stats::.lm.fit(both[, columns, drop = FALSE], both[, -columns, drop = FALSE], tol)
  coefficients <- as.matrix(small$coefficients)
  coefficients[columns > small$rank, ] <- 0
  list(coefficients = coefficients[base::order(small$pivot), , drop = FALSE], rank = small$rank,
       pivot = small$pivot, small = small, problem = problem,
       responses = reduced[, -columns, drop = FALSE])
}

# The `top` of LINPACK's factors beside that of the effects, what gives the rows `below`, and the
# `heads` of the reflectors.
reflections_of_small <- function(solution) {
  both <- cbind(solution$small$qr, solution$small$effects)
  top <- seq_len(nrow(solution$problem$top))
  below <- both[length(top) + seq_len(nrow(solution$responses)), , drop = FALSE]
  responses <- -seq_along(solution$pivot)
  below[, responses] <- below[, responses] - solution$responses
  list(top = both[top, , drop = FALSE], below = below, heads = solution$small$qraux)
}

# The same from a Cholesky factor. The design over that factor is orthonormal, and the residuals are
# orthogonal to it.
reflections_of_triangle <- function(solution, problem) {
  triangle <- solution$triangle
  top <- seq_len(nrow(triangle))
  combinations <- cbind(base::backsolve(triangle, diag(nrow(triangle))), -solution$coefficients)
  first_rows <- problem$top[, top, drop = FALSE] %*% combinations
  first_rows[, -top] <- first_rows[, -top] + problem$top[, -top]
  reflected <- .Call(C_reflect_orthonormal, rbind(first_rows, combinations), length(top))
  vectors <- reflected$x[top, , drop = FALSE]
  upper <- reflected$signs * cbind(triangle, triangle %*% solution$coefficients)
  list(top = upper + vectors * lower.tri(vectors), below = reflected$x[-top, , drop = FALSE],
       heads = diag(vectors))
}

# The `qr` and the `effects` of a fit as base R has them, the `top` of the first, and the rows
# `used`. Only the tops are computed now, and they are all that summary() and anova() read.
decomposition <- function(solution, design, roots, y, tol, labels) {
  problem <- if (is.null(solution$small)) weighted_problem(design, roots, y)
  is_square <- isTRUE(problem$rows == solution$rank) # Then the last column has no reflector.
  if (is_square) solution <- solved_by_reflections(design, roots, y, tol)
  if (is.null(solution$small)) {
    solution$triangle <- refined_triangle(solution$triangle, design, roots, y)
    parts <- reflections_of_triangle(solution, problem)
  } else {
    problem <- solution$problem
    parts <- reflections_of_small(solution)
  }
  if (!is.null(design$spare)) {
    design$spare$factors <- c(parts[c("top", "heads")], solution[c("rank", "pivot")],
                              list(used = problem$used))
  }
  delayed <- function(columns, name) {
    .Call(C_delayed_rows, problem$handle, parts$top[, columns, drop = FALSE],
          parts$below[, columns, drop = FALSE], name == "effects",
          spare_component(design$spare, name))
  }
  columns <- seq_along(solution$pivot)
  packed <- delayed(columns, "qr")
  dim(packed) <- c(problem$rows, length(columns))
  given <- design$attributes$dimnames
  rows <- if (is.null(problem$used)) given[[1L]] else given[[1L]][problem$used]
  if (!is.null(given)) dimnames(packed) <- list(rows, given[[2L]][solution$pivot])

  effects <- delayed(-columns, "effects")
  # With no labels, base R's blanks come first and run out.
  first <- as.character(labels[solution$pivot[seq_len(solution$rank)]])
  names <- .Call(C_new_padded_labels, first, rep(NA_character_, solution$rank - length(first)),
                 problem$rows)
  attributes(effects) <- if (is.matrix(y)) {
    list(dim = c(problem$rows, ncol(y)), dimnames = list(names, colnames(y)))
  } else {
    list(names = names)
  }
  qr <- list(qr = packed, qraux = parts$heads, pivot = solution$pivot, tol = tol,
             rank = solution$rank)
  list(qr = structure(qr, class = "qr"), effects = effects, used = problem$used,
       top = parts$top[, columns, drop = FALSE])
}

# With NA for the aliased columns.
reported_coefficients <- function(solution, coefficients = solution$coefficients) {
  coefficients[solution$pivot[seq_along(solution$pivot) > solution$rank], ] <- NA
  coefficients
}

check_not_singular <- function(solution, singular.ok, operation) {
  if (!singular.ok && solution$rank < length(solution$pivot)) {
    fail_fit(operation, "singular fit encountered")
  }
}

# A float's rounding would pass for part of a column at base R's tolerances.
rank_tolerance <- function(design, for_doubles) {
  if (design$type == "float") 1e-5 else for_doubles
}
