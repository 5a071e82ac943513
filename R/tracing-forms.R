# What base R's functions do with device values while they are seen through. Each is base R's own
# for any other arguments.

# Base R's own code for these does the right thing once it finds the forms below.
copied_base_functions <- c(
  "lapply", "sapply", "mapply", "Map", "Reduce", "Filter", "replicate", "simplify2array", "array",
  "append", "replace", "diag<-", "apply", "tapply", "split<-.default", "unsplit", "seq.default",
  "det", "Find", "Position", "Vectorize", "Negate"
)

# The generics of those that are methods.
copied_generics <- c("split<-", "seq")

device_templates <- alist(
  matrix = if (is_whole(data)) {
    device_matrix(data, if (!missing(nrow)) nrow, if (!missing(ncol)) ncol, byrow, dimnames)
  } else {
    BODY
  },
  as.vector = if (is_whole(x) && mode %in% vector_modes()) device_vector(x, mode) else BODY,
  as.matrix = if (is_whole(x)) as_device_matrix(x) else BODY,
  as.array = if (is_whole(x)) as_device_array(x) else BODY,
  as.list = if (is_whole(x)) device_elements(x) else BODY,
  is.vector = if (is_whole(x)) is.vector(stand_in(x, 0L), mode) else BODY,
  unlist = if (holds_device(x)) device_unlist(x, recursive, use.names) else BODY,
  vapply = device_vapply(X, match.fun(FUN), FUN.VALUE, USE.NAMES)(...),
  append = if (is_device(x)) our_function("append")(x, values, after) else BODY,
  `diag<-` = if (is_device(x)) our_function("diag<-")(x, value) else BODY,
  scale = if (!is_device(x) && (is_whole(center) || is_whole(scale))) {
    x <- beside(as.matrix(x), if (is_whole(center)) center else scale)
    our_function("scale.gpuArray")(x, center, scale)
  } else {
    BODY
  },
  apply = if (is_device(X)) {
    our_function("apply")(X, MARGIN, seen_head(match.fun(FUN)), ..., simplify = simplify)
  } else {
    BODY
  }
)

our_function <- function(name) get(name, topenv())

# A split object is treated as it is anywhere else.
is_whole <- function(x) is_device(x) && !is_split(x)

is_plain_numbers <- function(x) !is.object(x) && (is.numeric(x) || is.logical(x))

is_plain_complex <- function(x) !is.object(x) && is.complex(x)

is_joinable <- function(x) is.null(x) || is_plain_numbers(x) || is_plain_complex(x) || is_whole(x)

takes_device_values <- function(x, subscript) {
  if (is.null(x)) subscript == "[" else is_plain_numbers(x) || is_plain_complex(x)
}

# Ordinary `x` as a device object, placed and typed as it would be beside `value`.
beside <- function(x, value) {
  if (is.null(x)) x <- logical()
  if (is.complex(x)) {
    return(from_parts(beside(Re(x), value), beside(Im(x), value)))
  }
  with_attributes_of(on_device(list(real_like(value), x), "[<-")[[2L]], x)
}

# `[<-` or `[[<-`, for code that calls it as a function.
replacing <- function(replace, name) {
  force(replace)
  function(x, ...) {
    value <- ...elt(...length())
    if (!is_device(value) || !takes_device_values(x, sub("<-", "", name))) {
      return(replace(x, ...))
    }
    # Methods take the value by name.
    subscripts <- as.list(substitute(list(...)))[-c(1L, ...length() + 1L)]
    for (i in which(nzchar(subscripts))) subscripts[[i]] <- as.name(paste0("..", i))
    do.call(replace, c(quote(beside(x, value)), subscripts, value = quote(value)))
  }
}

# An ordinary vector with the type of `x`, and with its attributes as far as they fit.
stand_in <- function(x, count = length(x)) {
  values <- vector(base::typeof(x), count)
  described <- attributes_on_host(x)
  if (count == length(x)) {
    attributes(values) <- described
  } else if (any(names(described) != "names")) {
    attr(values, "described") <- TRUE
  }
  values
}

# An empty ordinary object with the classes, implicit ones too, that `x` would have on the host.
classed_like <- function(x) {
  values <- vector(base::typeof(x), 0L)
  if (!is.null(dim(x))) dim(values) <- integer(length(dim(x)))
  oldClass(values) <- other_classes(x)
  values
}

# A list of single numbers. Where those are ordinary, one download gives them all.
device_elements <- function(x) {
  if (length(x) == 0L || !is_device(x[[1L]])) {
    return(as.list(to_host(x, is_fallback = TRUE)))
  }
  stats::setNames(lapply(seq_along(x), function(i) x[[i]]), names(x))
}

vector_modes <- function() c("any", "numeric", "double", "integer", "logical", "complex", "list")

device_vector <- function(x, mode) {
  if (is.complex(x) && !mode %in% c("any", "list", "complex")) {
    return(as.vector(to_host(x, is_fallback = TRUE), mode))
  }
  switch(
    mode,
    any = reshaped(x),
    list = device_elements(x),
    complex = as_complex(reshaped(x)),
    numeric = , double = converted(reshaped(x), default_type(gpuDevice(x))),
    converted(reshaped(x), mode)
  )
}

as_device_array <- function(x) {
  if (is.array(x)) x else gpuArray(x, dimnames = if (!is.null(names(x))) list(names(x)))
}

device_matrix <- function(data, rows, columns, byrow, dimnames) {
  data <- reshaped(data)
  if (is.null(rows) && is.null(columns)) {
    gpuMatrix(data, byrow = byrow, dimnames = dimnames)
  } else if (is.null(columns)) {
    gpuMatrix(data, rows[1L], byrow = byrow, dimnames = dimnames)
  } else if (is.null(rows)) {
    gpuMatrix(data, ncol = columns[1L], byrow = byrow, dimnames = dimnames)
  } else {
    gpuMatrix(data, rows[1L], columns[1L], byrow, dimnames)
  }
}

holds_device <- function(x) {
  is.list(x) && !is.pairlist(x) && !is.object(x) &&
    (.Call(C_any_on_device, x) || any(vapply(x[vapply(x, is.list, NA)], holds_device, NA)))
}

leaves_of <- function(x) if (is.list(x)) do.call(c, lapply(unname(x), leaves_of)) else list(x)

device_unlist <- function(x, recursive, use.names) {
  if (!recursive || !any(vapply(x, is.list, NA))) {
    return(joined(x, use.names))
  }
  values <- joined(as.list(leaves_of(x)), FALSE)
  if (!is_device(values)) {
    return(unlist(x, TRUE, use.names))
  }
  stand_ins <- rapply(x, function(x) if (is_device(x)) stand_in(x) else x, how = "replace")
  labelled(values, names = if (use.names) names(unlist(stand_ins)))
}

# c() of a list of pieces, some on the device.
joined <- function(pieces, use.names) {
  if (any_on_device(pieces) && all(vapply(pieces, is_joinable, NA))) {
    return(.Call(C_combine, pieces, use.names))
  }
  if (any(vapply(pieces, is.list, NA))) {
    pieces <- lapply(pieces, function(x) if (is_device(x)) device_elements(x) else x)
  }
  unlist(pieces, FALSE, use.names)
}

# Base R checks and shapes stand-ins for the results. The further arguments are taken apart from
# the others, so that they can have any names.
device_vapply <- function(X, FUN, FUN.VALUE, USE.NAMES) {
  FUN <- seen(FUN)
  if (is_device(X)) X <- device_elements(X)
  is_numbers <- is_plain_numbers(FUN.VALUE) || is_plain_complex(FUN.VALUE)
  function(...) {
    values <- list()
    shaped <- vapply(X, function(x) {
      value <- FUN(x, ...)
      values[length(values) + 1L] <<- list(value)
      if (is_device(value) && is_numbers) stand_in(value) else value
    }, FUN.VALUE, USE.NAMES = USE.NAMES)
    if (!is_numbers || !any_on_device(values)) {
      return(shaped)
    }
    result <- joined(values, FALSE)
    if (is.double(shaped)) result <- as_real(result)
    if (is.complex(shaped)) result <- as_complex(result)
    if (is.integer(shaped)) result <- converted(result, "integer")
    with_attributes_of(result, shaped)
  }
}

# A method for the first argument may be local to the caller, `env`.
dispatched <- function(name, values, env) {
  do.call(baseenv()[[name]], values, quote = TRUE, envir = env)
}

summary_form <- function(name) {
  generic <- baseenv()[[name]]
  function(..., na.rm = FALSE) {
    values <- list(...)
    if (length(values) > 0L && is.object(values[[1L]])) {
      if (!is_device(values[[1L]])) {
        return(dispatched(name, c(values, na.rm = na.rm), parent.frame()))
      }
    } else if (.Call(C_any_on_device, values) && all(vapply(values, is_joinable, NA))) {
      first <- Position(is_device, values)
      return(do.call(name, c(unname(values[first]), values[-first], na.rm = na.rm)))
    }
    generic(..., na.rm = na.rm)
  }
}

conversion_form <- function(name, mode) {
  convert <- baseenv()[[name]]
  function(x = NULL, ...) {
    if (!is.object(x)) {
      if (is.list(x) && any_on_device(x) && all(lengths(x) == 1L)) x <- joined(x, FALSE)
      if (!is.object(x)) {
        return(convert(x, ...))
      }
    }
    if (is_whole(x)) device_vector(x, mode) else dispatched(name, list(x, ...), parent.frame())
  }
}

# A recorded or traced value may stand for an ordinary one, and must then not show its class. R's
# own code asks only in order to dispatch.
class_question <- function(name) {
  ask <- baseenv()[[name]]
  function(x) {
    is_hidden <- is_whole(x) && (!is.null(tracing$watcher) || is_traced(x)) &&
      !environmentName(topenv(parent.frame())) %in% trusted_packages
    if (!is_hidden) {
      return(ask(x))
    }
    if (name != "attributes") {
      return(ask(classed_like(x)))
    }
    all <- attributes(x)
    all$class <- other_classes(x)
    if (length(all) > 0L) all
  }
}

primitive_forms <- c(
  sapply(c("is.object", "isS4", "oldClass", "attributes"), class_question),
  `attributes<-` = function(x, value) {
    if (is_whole(x) && (is.null(value) || is.list(value) && is.null(value[["class"]]))) {
      with_attributes_of(reshaped(x), `attributes<-`(raw(length(x)), value))
    } else {
      attached_setters[["attributes<-"]](x, value)
    }
  },
  sapply(c("max", "min", "sum", "prod", "range", "any", "all"), summary_form),
  as.double = conversion_form("as.double", "double"),
  as.integer = conversion_form("as.integer", "integer"),
  as.logical = conversion_form("as.logical", "logical"),
  as.complex = conversion_form("as.complex", "complex"),
  c = function(...) {
    values <- list(...)
    if (length(values) > 0L && is.object(values[[1L]]) && !is_whole(values[[1L]])) {
      dispatched("c", values, parent.frame())
    } else if (.Call(C_any_on_device, values)) {
      device_c(...)
    } else {
      c(...)
    }
  },
  class = function(x) class(if (is_device(x)) classed_like(x) else x),
  `storage.mode<-` = function(x, value) {
    if (is_whole(x) && value %in% c("double", "integer", "logical")) {
      with_attributes_of(device_vector(x, value), x)
    } else {
      `storage.mode<-`(x, value)
    }
  }
)

device_c <- function(..., recursive = FALSE, use.names = TRUE) {
  device_unlist(list(...), recursive, use.names)
}

# binomial()'s functions are single calls of C, which holds the linear predictor within 30 of 0.
# NULL leaves the error to C.
family_forms <- list(
  C_logit_link = function(mu) if (!any(mu < 0 | mu > 1, na.rm = TRUE)) log(mu / (1 - mu)),
  C_logit_linkinv = function(eta) {
    limit <- .Machine$double.eps
    ifelse(eta < -30, limit / (1 + limit), ifelse(eta > 30, 1 / (1 + limit), plogis(eta)))
  },
  C_logit_mu_eta = function(eta) {
    slope <- dlogis(eta) # As a branch, ifelse() would wait to learn whether it may warn.
    ifelse(abs(eta) > 30, .Machine$double.eps, slope)
  },
  C_binomial_dev_resids = function(y, mu, wt) {
    # C's log() does not warn of a negative number.
    term <- function(y, mu) y * log(ifelse(y == 0, 1, ifelse(y / mu < 0, NaN, y / mu)))
    2 * wt * (term(y, mu) + term(1 - y, 1 - mu))
  }
)
