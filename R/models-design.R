# A design is the matrix of a linear model, which C++ holds in blocks of rows: see
# statistics/design.h. Beside its `handle` it has the `attributes` of that matrix, its `type`, the
# `device` of the vectors that go with it, and whether it `is_small` enough to keep copies of.
# For its `spare`, see models-forked.R.

# Shares of the memory that is left beside a fit's vectors. A QR makes four copies of a block.
block_share <- 1 / 10
resident_share <- 1 / 2
vector_bytes_per_row <- 16 * 8

# A part is a list of terms, a number of rows and a device. A term is a list of variables, and a
# variable a list of its values and, for a factor, its coding. With `is_stored`, the values are the
# matrix already, so blocks that are cut from it are not worth keeping.
new_design <- function(parts, attributes, type, device, operation, is_stored = FALSE) {
  shape <- attributes$dim
  row_bytes <- shape[2L] * element_bytes[[type]]
  bytes <- shape[1L] * row_bytes
  ids <- unique(vapply(parts, `[[`, 0L, 3L))
  room <- function() {
    free <- min(vapply(ids, function(id) device_room(id)[["free"]], 0))
    max(free - vector_bytes_per_row * shape[1L], free / 4)
  }
  if (bytes > block_share * room()) gc(verbose = FALSE)
  most_rows <- max(min(block_share * room(), largest_array(ids)) %/% row_bytes, 1)
  is_small <- bytes <= block_share * room()
  keeps_blocks <- is_small || (!is_stored && bytes <= resident_share * room())
  list(handle = .Call(C_new_design, parts, shape[2L], type, device, most_rows, keeps_blocks),
       attributes = attributes, type = type, device = device, is_small = is_small,
       operation = operation)
}

# One of `x` and `y` is a device object.
design_of_matrix <- function(x, y, operation) {
  if (!is.matrix(x) || length(x) == 0L || NROW(y) != nrow(x) || is.array(y) != is.matrix(y)) {
    fail("shape", operation, "`x` must be a matrix that is not empty, and `y` a vector or matrix ",
         "with as many rows; they are ", describe(x), " and ", describe(y))
  }
  given <- Filter(is_device, list(x, y))
  types <- vapply(Filter(is_real, given), element_type, "")
  device <- gpuDevice(given[[1L]])[1L]
  type <- if (length(types) > 0L) widest_type(types) else default_type(device)
  matrix <- if (is_device(x)) x else gpuMatrix(x, type = type, device = device)
  parts <- lapply(pieces(matrix), function(piece) {
    list(list(list(list(piece, NULL))), nrow(piece), gpuDevice(piece))
  })
  labels <- list(dim = dim(x), dimnames = dimnames(x))
  new_design(parts, c(labels, other_attributes(x)), type, device, operation, is_stored = TRUE)
}

design_of_ones <- function(model) {
  rows <- model$attributes$dim[1L]
  new_design(list(list(list(list()), rows, model$device)), list(dim = c(rows, 1L)), model$type,
             model$device, model$operation)
}

# The design that model.matrix() gives for a model frame. That function itself is asked for the
# names and the contrasts, of a frame with no rows.
design_of_frame <- function(frame, contrasts, type, device, operation) {
  terms <- attr(frame, "terms")
  codes <- attr(terms, "factors")
  variables <- as.list(frame)[seq_len(length(attr(terms, "variables")) - 1L)]
  if (length(codes) == 0L || all(codes[1L, ] == 0L)) variables[[1L]] <- numeric() # The response.
  variables <- Map(as_variable, variables, names(variables), operation)
  outline <- frame[0L, , drop = FALSE]
  outline[seq_along(variables)] <- lapply(variables, without_rows)
  empty <- stats::model.matrix(terms, outline, contrasts)
  if (length(codes) > 0L && attr(terms, "intercept") == 0L) {
    # All the levels of the first factor stand in for the intercept.
    codes[utils::head(which(codes > 0L & vapply(variables, is.factor, NA)), 1L)] <- 2L
  }

  resident <- Filter(is_device, frame)
  if (is.null(device) && length(resident) > 0L) device <- gpuDevice(resident[[1L]])[1L]
  device <- device_id(device, operation)
  type <- real_type_for(type, resident, device, operation)
  used <- if (length(codes) > 0L) which(rowSums(codes) > 0L)
  variables[used] <- lapply(variables[used], checked_variable, type, device, operation)
  term_of <- function(number) {
    lapply(if (number > 0L) which(codes[, number] > 0L), function(i) {
      contrast <- if (codes[i, number] == 1L) attr(empty, "contrasts")[[names(variables)[i]]]
      list(variables[[i]], if (is.factor(variables[[i]])) coding(variables[[i]], contrast))
    })
  }
  part <- list(lapply(unique(attr(empty, "assign")), term_of), nrow(frame), device)
  labels <- list(dim = c(nrow(frame), ncol(empty)),
                 dimnames = list(row.names(frame), colnames(empty)))
  c(new_design(list(part), c(labels, other_attributes(empty)), type, device, operation),
    list(spare = new.env(parent = emptyenv())))
}

real_type_for <- function(type, resident, device, operation) {
  if (!is.null(type)) {
    return(check_choice(type, c("double", "float"), operation))
  }
  types <- vapply(Filter(is_real, resident), element_type, "")
  if (length(types) > 0L && has_doubles(device)) widest_type(types) else default_type(device)
}

# Text and logicals are factors to a model.
as_variable <- function(x, name, operation) {
  if (!is.character(x) && !is.logical(x)) {
    return(x)
  }
  if (NCOL(x) > 1L) fail_fit(operation, "`", name, "` has several columns, so it must be numeric")
  if (is.character(x)) {
    return(factor(x))
  }
  structure(as.integer(x) + 1L, levels = c("FALSE", "TRUE"), class = "factor",
            contrasts = attr(x, "contrasts"))
}

without_rows <- function(x) {
  if (is_device(x)) x <- if (is.matrix(x)) as.matrix(x[0L, , drop = FALSE]) else x[0L][]
  if (is.matrix(x)) x[0L, , drop = FALSE] else x[0L]
}

checked_variable <- function(x, type, device, operation) {
  if (is_device(x)) {
    return(construct(x, .Call(C_shape, x), type, device, operation))
  }
  # A kernel looks the codes up.
  if (is.factor(x) && sum(tabulate(x, nlevels(x))) != length(x)) fail_not_finite(operation, "x")
  if (length(dim(x)) > 2L) dim(x) <- c(nrow(x), length(x) / nrow(x))
  x
}

# A row for each level: its contrasts or, with none, its indicators.
coding <- function(x, contrast) {
  if (is.null(contrast)) {
    return(diag(nlevels(x)))
  }
  as.matrix(stats::contrasts(structure(x[0L], contrasts = contrast)))
}

# The elements of a vector or matrix, without names, on the design's device.
beside_design <- function(x, design, type = design$type) {
  x <- plain_data(x, design$operation)
  construct(x, .Call(C_shape, x), type, design$device, design$operation)
}

# For one column of coefficients this is a vector.
design_times <- function(design, coefficients) .Call(C_design_times, design$handle, coefficients)

release_design <- function(design) .Call(C_release_design, design$handle)

# Base R would stop too, so it is not tried.
fail_fit <- function(operation, ...) signal_error("argument", paste0("[", operation, "] ", ...))

fail_not_finite <- function(operation, name) fail_fit(operation, "NA/NaN/Inf in '", name, "'")
