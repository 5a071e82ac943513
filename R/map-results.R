# The results of a batch come in parts, each a value for some slices. In the value of a group of
# slices, each device object is batched: it has a `model` of one slice, and `columns` for all.

new_parts <- function(job, values, slices, is_from_host) {
  list(operation = job$operation, device = job$device, values = values, slices = slices,
       is_from_host = is_from_host)
}

is_batched <- function(x) inherits(x, "clmatrix_batched")

model_of <- function(x) if (is_batched(x)) x$model else x

is_resident <- function(x) .Call(C_is_resident, x)

# Whether `x` might hold arrays that each_array() would not find.
is_opaque <- function(x) {
  !is_resident(x) && (isS4(x) || !(is.null(x) || is.atomic(x) || base::typeof(x) == "list"))
}

is_stackable <- function(x) {
  base::typeof(x) %in% c("double", "integer", "logical", "complex") && !is.factor(x)
}

# `x` with `change()` applied to the arrays in it, at any depth of lists and attributes.
each_array <- function(x, change, is_array = is_resident) {
  others <- if (is_array(x) || !isS4(x)) other_attributes(model_of(x))
  if (is_array(x)) {
    x <- change(x)
  } else if (base::typeof(x) == "list" && !isS4(x)) {
    x <- `attributes<-`(lapply(unclass(x), each_array, change, is_array), attributes(x))
  }
  for (name in names(others)) {
    if (!is.list(others[[name]]) && !is_array(others[[name]])) next
    changed <- each_array(others[[name]], change, is_array)
    if (is_batched(x)) attr(x$model, name) <- changed else attr(x, name) <- changed
  }
  x
}

arrays_in <- function(x, is_array = is_resident) {
  found <- list()
  each_array(x, function(array) found[[length(found) + 1L]] <<- array, is_array)
  found
}

# `columns` are in the order of arrays_in().
with_columns <- function(value, columns) {
  place <- 0L
  each_array(value, function(model) {
    place <<- place + 1L
    structure(list(model = model, columns = columns[[place]]), class = "clmatrix_batched")
  })
}

# A list with the value of each slice. Those of groups are downloaded.
each_result <- function(parts) {
  values <- Map(function(value, count) {
    value <- each_array(value, function(x) {
      x$columns <- to_host(x$columns)
      x$attributes <- attributes_on_host(x$model)
      x
    }, is_batched)
    lapply(seq_len(count), function(place) {
      each_array(value, function(x) `attributes<-`(x$columns[, place], x$attributes), is_batched)
    })
  }, parts$values[!parts$is_from_host], lengths(parts$slices)[!parts$is_from_host])
  values <- c(unlist(values, recursive = FALSE), parts$values[parts$is_from_host])
  values[base::order(unlist(parts$slices))]
}

# The elements of `values`, which are atomic and of one length, as a vector in the order of slices.
joined_in_order <- function(values, parts) {
  is_placed <- vapply(values, function(x) is_batched(x) || is_device(x), NA)
  counts <- lengths(parts$slices)
  pieces <- Map(function(x, count) if (is_batched(x)) x$columns else recycled(x, length(x) * count),
                values[is_placed], counts[is_placed])
  on_host <- unlist(rep(values[!is_placed], counts[!is_placed]), use.names = FALSE)
  if (length(pieces) == 0L && is_stackable(on_host)) {
    on_host <- gpuVector(on_host, device = parts$device)
  }
  pieces <- c(unname(pieces), if (!is.null(on_host)) list(on_host))
  all <- if (all(vapply(pieces, is_stackable, NA))) {
    reshaped(.Call(C_join, pieces))
  } else {
    unlist(lapply(pieces, to_host))
  }
  slices <- unlist(c(parts$slices[is_placed], parts$slices[!is_placed]))
  if (!is.unsorted(slices) || length(all) == 0L) {
    return(all)
  }
  dim(all) <- c(length(all) / length(slices), length(slices))
  `dim<-`(all[, base::order(slices), drop = FALSE], NULL)
}

# For gpuMap(). `labels` is NULL, or a list of the slices' names.
stacked_results <- function(values, parts, labels) {
  models <- lapply(values, model_of)
  starts <- vapply(parts$slices, `[`, 0L, 1L)
  first <- models[[which.min(starts)]]
  is_alike <- vapply(models, function(x) {
    is.list(x) == is.list(first) && is.recursive(x) == is.recursive(first) &&
      length(x) == length(first) && (!is.list(x) || identical(names(x), names(first)))
  }, NA)
  if (!all(is_alike)) {
    odd <- which(!is_alike)[which.min(starts[!is_alike])]
    fail("shape", "gpuMap", "the results must be alike, but slice 1 gives ",
         described_result(first), " and slice ", starts[odd], " gives ",
         described_result(models[[odd]]))
  }
  if (is.list(first)) {
    stacks <- lapply(seq_along(unclass(first)), function(i) {
      stacked_results(lapply(values, .subset2, i), parts, labels)
    })
    return(stats::setNames(stacks, names(unclass(first))))
  }
  if (is.null(first)) {
    return(NULL)
  }
  if (!is.atomic(first)) {
    fail("type", "gpuMap", "only numbers, logicals and text can be stacked, not ", describe(first))
  }
  all <- joined_in_order(values, parts)
  if (length(first) == 1L && is.null(dim(first))) {
    return(stats::setNames(all, labels[[1L]]))
  }
  extents <- if (is.null(dim(first))) length(first) else dim(first)
  own <- if (is.null(dim(first))) list(names(first)) else dimnames(first)
  labels <- c(if (is.null(own)) vector("list", length(extents)) else own,
              if (is.null(labels)) list(NULL) else labels)
  dim(all) <- c(unname(extents), sum(lengths(parts$slices)))
  if (any(lengths(labels) > 0L)) dimnames(all) <- labels
  all
}

described_result <- function(x) {
  if (!is.list(x)) {
    return(if (is.null(x)) "NULL" else paste("length", plain_number(length(x))))
  }
  paste0("a list of ", length(x), if (!is.null(names(x))) paste0(" (", toString(names(x)), ")"))
}
