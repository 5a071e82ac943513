# The checks of gpuOptim()'s `control` and bounds.

# Defaults that are NULL are the solver's own, or mean "off".
default_control <- function() {
  list(gradtol = NULL, maxit = NULL, reltol = NULL, abstol = NULL, pgtol = NULL, factr = NULL,
       fnscale = 1, parscale = 1, ndeps = NULL, fixed = NULL, scaling = "adaptive",
       inverse_hessian = NULL, lmm = NULL, check_gradient = FALSE, trace = 0, REPORT = 10,
       progress = interactive(), type = NULL, device = NULL)
}

is_positive <- function(x) is.finite(x) & x > 0
is_tolerance <- function(x) is.finite(x) & x >= 0
is_count <- function(x) x >= 1 & x <= .Machine$integer.max

# For each number in `control`: the test, and what it asks for.
control_rules <- list(
  gradtol = list(is_tolerance, "non-negative"),
  pgtol = list(is_tolerance, "non-negative"),
  reltol = list(is_tolerance, "non-negative"),
  factr = list(is_tolerance, "non-negative"),
  abstol = list(function(x) x < Inf, "below Inf"),
  maxit = list(function(x) x >= 0, "non-negative"),
  trace = list(is_tolerance, "non-negative"),
  fnscale = list(function(x) is_positive(abs(x)), "finite and not 0"),
  lmm = list(is_count, "at least 1"),
  REPORT = list(is_count, "at least 1"),
  parscale = list(is_positive, "positive", each = TRUE),
  ndeps = list(is_positive, "positive", each = TRUE)
)

check_parameters <- function(par) {
  is_vector <- if (is_device(par)) length(dim(par)) < 2L else is.numeric(par)
  if (!is_vector || length(par) == 0L) {
    fail("type", "gpuOptim", "`par` must be a numeric vector, a gpuVector or a named list of ",
         "arrays, with at least one element, not ", describe(par))
  }
}

optim_control <- function(given, par, method, earlier) {
  control <- with_defaults(given)
  for (name in intersect(names(given), names(control_rules))) {
    control[name] <- list(control_numbers(control[[name]], name, length(par)))
  }
  if (is.null(control$gradtol) && isTRUE(control$pgtol > 0)) control$gradtol <- control$pgtol
  if (is.null(control$reltol) && isTRUE(control$factr > 0)) {
    control$reltol <- control$factr * .Machine$double.eps
  }
  if (!is.null(control$maxit)) control$maxit <- min(control$maxit, .Machine$integer.max)
  control$check_gradient <- check_flag(control$check_gradient, "gpuOptim", "control$check_gradient")
  if (!is.function(control$progress)) {
    control$progress <- check_flag(control$progress, "gpuOptim", "control$progress")
  }
  control$method <- if (method == "BFGS") "BFGS" else "L-BFGS"
  if (!is.null(control$device)) control$device <- device_id(control$device, "gpuOptim")
  control$type <- optim_type(control$type, par, control$device)
  control["inverse_hessian"] <- list(starting_matrix(control, earlier, length(par)))
  control
}

check_control_list <- function(given) {
  if (!is.list(given) || sum(nzchar(names(given))) != length(given)) {
    fail("argument", "gpuOptim", "`control` must be a list with a name for each element")
  }
}

with_defaults <- function(given) {
  check_control_list(given)
  control <- default_control()
  is_known <- names(given) %in% names(control)
  if (!all(is_known)) {
    warning("unknown names in control: ", toString(names(given)[!is_known]), call. = FALSE)
  }
  used <- given[is_known & !vapply(given, is.null, NA)]
  control[names(used)] <- used
  control
}

control_numbers <- function(values, name, size) {
  if (is.null(values)) {
    return(NULL)
  }
  rule <- control_rules[[name]]
  values <- to_host(values)
  lengths <- if (isTRUE(rule$each)) c(1, size) else 1
  is_number <- is.numeric(values) || is.logical(values)
  if (!is_number || !length(values) %in% lengths || !isTRUE(all(rule[[1L]](values)))) {
    fail("argument", "gpuOptim", "`control$", name, "` must be one number",
         if (isTRUE(rule$each)) " or one for each parameter", ", ", rule[[2L]])
  }
  as.double(values)
}

optim_type <- function(type, par, device) {
  if (!is.null(type)) {
    check_choice(type, c("double", "float"), "gpuOptim", "control$type")
  } else if (is_device(par) && is_real(par)) {
    element_type(par)
  } else {
    default_type(if (is.null(device) && is_device(par)) gpuDevice(par) else device)
  }
}

starting_matrix <- function(control, earlier, size) {
  given <- control$inverse_hessian
  if (is.null(given)) {
    return(if (control$method == "BFGS") held_inverse_hessian(earlier))
  }
  if (control$method != "BFGS") {
    fail("argument", "gpuOptim", "`control$inverse_hessian` needs method = \"BFGS\"")
  }
  given <- plain_data(given, "gpuOptim")
  if (length(dim(given)) != 2L || any(dim(given) != size)) {
    fail("shape", "gpuOptim", "`control$inverse_hessian` is ", describe(given), ", but there are ",
         plain_number(size), " parameters")
  }
  if (is_device(given)) as_real(given) else array(as.double(given), dim(given))
}

# A list of `lower` and `upper` for each parameter, or NULL if nothing is bounded or fixed.
optim_box <- function(start, lower, upper, control) {
  size <- length(start)
  lower <- checked_bound(lower, start, "lower", -Inf)
  upper <- checked_bound(upper, start, "upper", Inf)
  if (all(lower == -Inf) && all(upper == Inf) && is.null(control$fixed)) {
    return(NULL)
  }
  lower <- rep_len(lower, size)
  upper <- rep_len(upper, size)
  empty <- which(lower > upper | lower == Inf | upper == -Inf)[1L]
  if (!is.na(empty)) {
    fail("argument", "gpuOptim", "no value of parameter ", parameter_label(start, empty),
         " lies between `lower` (", lower[empty], ") and `upper` (", upper[empty], ")")
  }
  if (element_type(start) == "float") {
    upper <- float_at_most(upper)
    lower <- pmin(-float_at_most(-lower), upper)
  }
  box <- list(lower = lower, upper = upper)
  if (!is.null(control$fixed)) {
    fixed <- fixed_positions(control$fixed, start)
    box$lower[fixed] <- box$upper[fixed] <- within_box(to_host(start), box)[fixed]
  }
  box
}

checked_bound <- function(bound, start, name, none) {
  bound <- to_host(bound)
  if (is.list(bound) && all(lengths(bound) == 1L)) bound <- as_named_numbers(bound)
  is_number <- is.numeric(bound) || all(is.na(bound))
  if (is_number) bound <- by_name(bound, names(start), name)
  if (!is_number || !isTRUE(length(start) %% length(bound) == 0)) {
    fail("argument", "gpuOptim", "`", name, "` must be numbers that recycle to the ",
         plain_number(length(start)), " parameters; it is ", describe(bound))
  }
  replace(as.double(bound), is.na(bound), none)
}

# Whether the names of a setting are meant for parameters. Others, such as quantile() gives, leave
# it to go by position. A mistyped one must not, if it would be recycled.
names_parameters <- function(given, parameters) {
  any(nzchar(given) & given %in% parameters) ||
    (length(given) < length(parameters) && any(given == make.names(given), na.rm = TRUE))
}

# One for each parameter, and NA for those that it does not name.
by_name <- function(setting, parameters, name) {
  given <- names(setting)
  is_in_place <- length(given) == length(parameters) && all(!nzchar(given) | given == parameters)
  if (isTRUE(is_in_place) || identical(given, parameters) || !names_parameters(given, parameters)) {
    return(setting)
  }
  wrong <- given[!nzchar(given) | !given %in% parameters | duplicated(given)]
  if (length(wrong) > 0L) {
    fail("argument", "gpuOptim", "`", name, "` has names, so each must be a parameter's and come ",
         "once, unlike \"", wrong[1L], "\"")
  }
  setting[match(parameters, given)]
}

# Rounding a bound to the nearest float could move it outwards.
float_at_most <- function(x) {
  nearest <- function(x) readBin(writeBin(x, raw(), size = 4L), "double", length(x), size = 4L)
  ifelse(nearest(x) <= x, nearest(x), nearest(x - abs(x) * 2^-24))
}

within_box <- function(x, box) {
  if (is.null(box)) x else pmin(pmax(x, box$lower), box$upper)
}

fixed_positions <- function(fixed, start) {
  positions <- seq_len(length(start))
  if (is.logical(fixed) && !anyNA(fixed)) {
    fixed <- by_name(fixed, names(start), "control$fixed") %in% TRUE
  }
  chosen <- if (is.character(fixed) && all(fixed %in% names(start))) {
    names(start) %in% fixed
  } else if (is.numeric(fixed) && all(fixed %in% positions)) {
    is_named <- names_parameters(names(fixed), names(start))
    if (is_named && !identical(names(fixed), names(start)[fixed])) {
      fail("argument", "gpuOptim", "`control$fixed` holds positions, not values; put the values ",
           "in `par`, and give their names")
    }
    positions %in% fixed
  } else if (is.logical(fixed) && length(fixed) == length(start) && !anyNA(fixed)) {
    fixed
  } else {
    fail("argument", "gpuOptim", "`control$fixed` must hold names or positions of parameters, or ",
         "TRUE or FALSE for each")
  }
  which(chosen)
}

parameter_label <- function(par, position) {
  name <- names(par)[position]
  if (isTRUE(nzchar(name))) paste0(position, " (", name, ")") else position
}
