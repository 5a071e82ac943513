# Parameters as a named list of arrays, the blocks. The optimiser sees them end to end.

check_blocks <- function(blocks) {
  given <- names(blocks)
  if (length(blocks) == 0L || is.null(given) || !all(nzchar(given)) || anyDuplicated(given) > 0L) {
    fail("argument", "gpuOptim", "a list `par` must have a name of its own for each element")
  }
  for (name in given) {
    if (!is.numeric(blocks[[name]]) && !is_device(blocks[[name]])) {
      fail("type", "gpuOptim", "`par$", name, "` must be numeric, not ", describe(blocks[[name]]))
    }
  }
}

parameter_count <- function(par) if (is.list(par)) sum(lengths(par)) else length(par)

# Of a list of single numbers. Unlike unlist(), it drops their own names.
as_named_numbers <- function(numbers) {
  stats::setNames(unlist(numbers, use.names = FALSE), names(numbers))
}

# optim() makes a vector of a list of single numbers, so `fn` may have been written for either.
is_list_for_vector <- function(par, fn) {
  is_number <- function(x) is.numeric(x) && length(x) == 1L && !is_device(x)
  all(vapply(par, is_number, NA)) &&
    (is.null(names(par)) || !is.null(probed(fn(as_named_numbers(par)), NULL)))
}

# Such as "sigma", "beta[2]", "beta[age]" and "L[2,1]".
block_labels <- function(blocks) {
  labels_of <- function(block, name) {
    is_array <- length(dim(block)) > 1L
    if (length(block) == 1L && is.null(names(block))) {
      return(name)
    }
    given <- if (is_array) dimnames(block) else list(names(block))
    extents <- if (is_array) dim(block) else length(block)
    subscripts <- lapply(seq_along(extents), function(k) {
      each <- as.character(seq_len(extents[k]))
      is_named <- which(nzchar(given[[k]]))
      each[is_named] <- given[[k]][is_named]
      rep(each, each = prod(extents[seq_len(k - 1L)]), length.out = length(block))
    })
    sprintf("%s[%s]", name, do.call(paste, c(subscripts, sep = ",")))
  }
  unlist(Map(labels_of, blocks, names(blocks)), use.names = FALSE)
}

# The elements of all the blocks, on the device if any is.
end_to_end <- function(blocks) {
  resident <- Find(is_device, blocks)
  unname(do.call(c, c(list(if (!is.null(resident)) resident[0L]), unname(blocks))))
}

# Labels for more than `most_named` parameters would take longer to make than they are worth.
blocks_as_vector <- function(blocks, device, most_named = 1e5) {
  values <- end_to_end(blocks)
  if (!is_device(values)) values <- gpuVector(as.double(values), device = device)
  if (length(values) <= most_named) names(values) <- block_labels(blocks)
  values
}

blocks_on_host <- function(blocks) {
  stats::setNames(as.double(to_host(end_to_end(blocks))), block_labels(blocks))
}

block_positions <- function(blocks) {
  ends <- cumsum(as.double(lengths(blocks)))
  Map(function(size, end) if (size > 0L) (end - size + 1):end else integer(), lengths(blocks), ends)
}

# A function that cuts a vector into blocks with the shapes and labels of these.
block_cutter <- function(blocks) {
  positions <- block_positions(blocks)
  shapes <- lapply(blocks, function(block) {
    list(dim = dim(block), dimnames = dimnames(block), names = names(block))
  })
  function(x) {
    names(x) <- NULL
    Map(function(shape, at) {
      block <- x[at]
      if (length(shape$dim) > 1L) {
        dim(block) <- shape$dim
        dimnames(block) <- shape$dimnames
      } else {
        names(block) <- shape$names
      }
      block
    }, shapes, positions)
  }
}

# Each block is ordinary or on the device as its model is.
as_blocks_like <- function(x, models) {
  Map(function(block, model) {
    if (!is_device(model)) {
      return(to_host(block))
    }
    if (is_device(block)) block else uploaded_like(block, if (is_device(x)) x else model)
  }, block_cutter(models)(x), models)
}

# `f` of blocks, as a function of a vector. A list that it gives is put end to end too.
on_blocks <- function(f, blocks) {
  force(f)
  cut <- block_cutter(blocks)
  function(x) {
    result <- f(cut(x))
    if (!is.list(result) || is.object(result)) {
      return(result)
    }
    end_to_end(if (setequal(names(result), names(blocks))) result[names(blocks)] else result)
  }
}

# A setting that names blocks, as a value for each parameter. Any other is left as it is.
# `in_block` takes one of its elements and that block.
by_block <- function(setting, blocks, name, default, in_block) {
  given <- names(setting)
  if (!is.list(setting) && !any(given %in% names(blocks))) {
    return(setting)
  }
  values <- rep(default, sum(lengths(blocks)))
  positions <- block_positions(blocks)
  labels <- if (!all(given %in% names(blocks))) block_labels(blocks)
  if (length(given) != length(setting) || !all(given %in% c(names(blocks), labels))) {
    fail("argument", "gpuOptim", "each element of `", name, "` must have the name of a block of ",
         "`par`: ", toString(names(blocks)))
  }
  for (i in seq_along(setting)) {
    block <- blocks[[given[i]]]
    at <- if (is.null(block)) match(given[i], labels) else positions[[given[i]]]
    values[at] <- in_block(setting[[i]], if (is.null(block)) 0 else block,
                           paste0(name, "$", given[i]))
  }
  values
}

bound_by_block <- function(bound, blocks, name) {
  by_block(bound, blocks, name, NA_real_, function(values, block, label) {
    rep_len(checked_bound(values, block, label, NA_real_), length(block))
  })
}

fixed_in_block <- function(chosen, block, label) {
  if ((isTRUE(chosen) || isFALSE(chosen)) && !any(names(chosen) %in% names(block))) {
    return(chosen)
  }
  # As in `[`, a matrix with a column for each dimension has a row for each element.
  if (is.matrix(chosen) && !is.logical(chosen) && ncol(chosen) == length(dim(block))) {
    chosen <- array(seq_along(block), dim(block), dimnames(block))[chosen]
  }
  seq_along(block) %in% fixed_positions(chosen, block)
}

control_by_block <- function(control, blocks) {
  check_control_list(control)
  fixed <- control[["fixed"]]
  if (is.character(fixed)) fixed <- stats::setNames(as.list(rep(TRUE, length(fixed))), fixed)
  if (!is.numeric(fixed)) {
    control$fixed <- by_block(fixed, blocks, "control$fixed", FALSE, fixed_in_block)
  }
  control$parscale <- by_block(
    control[["parscale"]], blocks, "control$parscale", 1,
    function(scales, block, label) control_numbers(scales, "parscale", length(block))
  )
  control
}
