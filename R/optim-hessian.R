# The Hessian at the end of a fit, and what it says of the parameters.

# A list of `hessian` and `hessian_error`, with a warning if they are not fit for standard errors.
final_hessian <- function(objective, par, box, control, has_converged) {
  by_differences <- function() {
    vectors <- optim_vectors(par, box, control)
    .Call(C_difference_hessian, par, optim_run(objective), vectors, control)
  }
  found <- if (objective$is_automatic) exact_hessian(objective$fn, par, box, by_differences)
  if (is.null(found)) found <- by_differences()
  hessian <- matrix(replace(found$values, is.nan(found$values), NA), length(par))
  if (!is.null(names(par))) dimnames(hessian) <- list(names(par), names(par))
  doubt <- hessian_doubt(hessian * sign(control$fnscale), found$error, has_converged)
  if (!is.null(doubt)) {
    warning("[gpuOptim] the Hessian cannot be trusted for standard errors: ", doubt, call. = FALSE)
  }
  list(hessian = hessian, hessian_error = found$error)
}

hessian_doubt <- function(hessian, error, has_converged) {
  causes <- "; parameters may be redundant, or `fn` not smooth or too coarsely rounded"
  unknown <- if (has_converged || !isTRUE(error < 1)) inverse_curvature(hessian, error)$unknown
  if (length(unknown) > 0L) {
    not_identified(unknown, rownames(hessian))
  } else if (!isTRUE(error < 1)) {
    paste0("in some direction its curvature could not be measured", causes)
  } else if (error > 0.05) {
    paste0("variances may be off by ", round(100 * error), "%", causes)
  }
}

not_identified <- function(positions, labels, most_shown = 10L) {
  shown <- utils::head(positions, most_shown)
  named <- if (is.null(labels)) shown else ifelse(nzchar(labels[shown]), labels[shown], shown)
  paste0("it is not positive definite, and these parameters are not identified, or are held only ",
         "by a bound: ", toString(named),
         if (length(positions) > most_shown) paste(" and", length(positions) - most_shown, "more"))
}

# A list of `values` and `error`, or NULL if `fn` has no second derivatives at `par`.
exact_hessian <- function(fn, par, box, by_differences) {
  free <- if (is.null(box)) seq_along(par) else which(box$lower < box$upper)
  whole <- matrix(NA_real_, length(par), length(par))
  if (length(free) == 0L) {
    return(list(values = whole, error = 0))
  }
  hessian_along <- function(directions) {
    moved <- function(steps) {
      par[free] <- par[free] + directions(steps)
      fn(par)
    }
    origin <- gpuVector(0, length(free), element_type(par), gpuDevice(par))
    values <- tryCatch(to_host(with_hessian(moved, origin, "gpuOptim")$hessian),
                       clmatrix_unsupported_error = function(error) NA,
                       clmatrix_singular_error = function(error) NA)
    if (all(is.finite(values))) values
  }
  part <- hessian_along(identity)
  if (is.null(part)) {
    return(NULL)
  }
  epsilon <- epsilon_of(par)
  spectrum <- scaled_spectrum(part)
  sizes <- pmax(abs(spectrum$values), epsilon)
  error <- epsilon * max(sizes) / min(sizes)
  if (error > epsilon^(2 / 3)) {
    # Rounding has cost the weak directions their digits, so go again along ones that bend equally.
    basis <- t(t(spectrum$vectors / spectrum$scales) / sqrt(sizes))
    whitened <- hessian_along(function(steps) c(basis %*% steps))
    if (is.null(whitened)) {
      return(NULL)
    }
    inverse <- t(spectrum$vectors * spectrum$scales) * sqrt(sizes)
    part <- crossprod(inverse, whitened %*% inverse)
    # Only a look around can tell a weak direction from a level valley that curves.
    error <- if (isTRUE(by_differences()$error < 1)) {
      sqrt(error * epsilon) + error / epsilon * .Machine$double.eps
    } else {
      Inf
    }
  }
  whole[free, free] <- (part + t(part)) / 2
  list(values = whole, error = error)
}

# The eigensystem in units that give each parameter the same curvature.
scaled_spectrum <- function(hessian) {
  scales <- sqrt(abs(diag(hessian)))
  scales[scales == 0] <- 1
  c(base::eigen(t(hessian / scales) / scales, symmetric = TRUE), list(scales = scales))
}

# For the parameters that are `free`: a `root` whose tcrossprod() inverts the Hessian in the
# directions in which it rises; the other directions, `flat`, in units of `scales`; and the
# positions of the parameters that move along those, `unknown`.
inverse_curvature <- function(hessian, error) {
  free <- which(!is.na(diag(hessian)))
  part <- hessian[free, free, drop = FALSE]
  if (length(free) == 0L || !all(is.finite(part))) {
    return(list(free = free, root = part * NaN, flat = part[, 0L], scales = diag(part)))
  }
  spectrum <- scaled_spectrum(part)
  least <- length(free) * .Machine$double.eps
  # A direction that is known to be flat shows only the noise of the Hessian, as others may.
  if (!isTRUE(error < 1)) least <- min(max(1e3 * min(abs(spectrum$values)), 1e-8), 1e-3)
  rises <- spectrum$values > least
  rising <- spectrum$vectors[, rises, drop = FALSE] / spectrum$scales
  flat <- spectrum$vectors[, !rises, drop = FALSE]
  list(free = free, root = t(t(rising) / sqrt(spectrum$values[rises])), flat = flat,
       scales = spectrum$scales, unknown = free[moves_along(flat, 1)])
}

# Whether quantities change along the flat directions, from their slopes in those and their `size`.
moves_along <- function(slopes, size) sqrt(rowSums(slopes^2)) > 1e-4 * size
