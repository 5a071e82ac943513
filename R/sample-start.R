# What gpuSample() is to sample, and where its chains start.

# The checks that are shared with gpuOptim() have its name in their errors.
checked_as_sampler <- function(expr) {
  withCallingHandlers(expr, clmatrix_error = function(error) {
    error$message <- sub("^\\[gpuOptim\\]", "[gpuSample]", error$message)
    stop(error)
  })
}

# `fn`, `lower` and `upper` are NULL if they were not given.
sample_model <- function(par, fn, arguments, lower, upper) {
  model <- list(fn = fn, arguments = arguments, sign = 1)
  if (inherits(par, "gpuOptim")) {
    model <- with_fit(model, par)
    par <- all_parameters(par)
  }
  if (!is.function(model$fn)) {
    fail("argument", "gpuSample", "`fn` must be a function, unless `par` is a result of gpuOptim()")
  }
  model$fn <- uncompiled(model$fn)
  if (is.list(par) && is.null(model$fit) && is_list_for_vector(par, bound_to(model, model$fn))) {
    par <- as_named_numbers(par)
  }
  checked_as_sampler(c(model, sample_parameters(par, lower, upper, model$fit)))
}

with_fit <- function(model, fit) {
  problem <- fit_problem(fit, "gpuSample")
  model$fit <- fit
  if (is.null(model$fn) || identical(model$fn, problem$fn)) {
    # For its error if the data have changed.
    if (length(model$arguments) == 0L) {
      fit_objective(fit, problem, fit_point(fit, problem), "gpuSample")
    }
    model$fn <- problem$fn
    model$gr <- problem$gr
    model$sign <- fit_model(fit)$sign
  }
  stored <- problem$bind(function(.x, ...) list(...))()
  model$arguments <- c(model$arguments, still_wanted(stored, model$arguments, model$fn))
  model
}

# Those of a fit's arguments that `fn` takes, and that are not given anew. Any that go by position
# cannot be told apart, and are kept or replaced together.
still_wanted <- function(stored, given, fn) {
  taken <- if (is.function(fn)) names(formals(args(fn)))[-1L]
  labels <- methods::allNames(stored)
  if (!all(nzchar(c(labels, methods::allNames(given))))) {
    return(if (length(given) == 0L && length(taken) > 0L) stored)
  }
  stored[(labels %in% taken | "..." %in% taken) & !labels %in% names(given)]
}

# `f` with the model's further arguments.
bound_to <- function(model, f, arguments = model$arguments) {
  do.call(argument_binder, arguments, quote = TRUE)(f)
}

sample_parameters <- function(par, lower, upper, fit) {
  vector <- par
  if (is.list(par)) {
    check_blocks(par)
    vector <- end_to_end(par)
    names(vector) <- block_labels(par)
  }
  check_parameters(vector)
  control <- if (!is.null(fit)) fit_problem(fit, "gpuSample")$control
  device <- if (is_device(vector)) gpuDevice(vector)[1L] else control$device
  device <- device_id(device, "gpuSample")
  type <- if (is_device(vector)) real_type_like(vector) else default_type(device)
  values <- stats::setNames(as.double(to_host(vector)), names(vector))
  start <- optim_start(gpuVector(values, type = type, device = device),
                       list(type = type, device = device))
  box <- sample_box(start, par, lower, upper, fit)
  # Such a bound stands for none, and the change of variables would leave the type's range.
  most <- if (type == "float") 1e30 else 1e150
  box$lower[box$lower < -most & values > -most] <- -Inf
  box$upper[box$upper > most & values < most] <- Inf
  list(blocks = if (is.list(par)) par, values = values, labels = draw_labels(values), type = type,
       device = device, box = box)
}

draw_labels <- function(values) {
  labels <- sprintf("par[%d]", seq_along(values))
  is_named <- which(nzchar(names(values)) & !is.na(names(values)))
  make.unique(replace(labels, is_named, names(values)[is_named]))
}

# A fit's bounds hold for each parameter that is given no others.
sample_box <- function(start, par, lower, upper, fit) {
  earlier <- if (!is.null(fit)) fit_problem(fit, "gpuSample")$box
  # The fit's box leaves out its random effects.
  places <- if (is.list(par)) unlist(block_positions(par)[names(fit$par)]) else seq_along(start)
  side <- function(bound, name) {
    if (is.null(bound)) bound <- NA
    if (is.list(par)) bound <- bound_by_block(bound, par, name)
    bound <- rep_len(checked_bound(bound, start, name, NA_real_), length(start))
    kept <- if (!is.null(earlier)) which(is.na(bound[places]) | earlier$lower == earlier$upper)
    replace(bound, places[kept], earlier[[name]][kept])
  }
  box <- optim_box(start, side(lower, "lower"), side(upper, "upper"), list())
  if (is.null(box)) list(lower = rep(-Inf, length(start)), upper = rep(Inf, length(start))) else box
}

# A matrix whose tcrossprod() is the fit's covariance, or NULL if there is none to be had cheaply.
fit_root <- function(fit, size, most_dense = 512L) {
  if (is.null(fit) || !is.null(fit[["random"]]) || size > most_dense) {
    return(NULL)
  }
  curvature <- tryCatch(suppressWarnings(fit_curvature(fit, "gpuSample")),
                        clmatrix_error = function(error) NULL)
  part <- curvature$root
  if (length(part) == 0L || nrow(part) != ncol(part) || !all(is.finite(part))) {
    return(NULL)
  }
  root <- diag(size)
  root[curvature$free, curvature$free] <- part
  root
}

# The `point`, strictly within the bounds; and the `centre` and `root` of the first metric, in the
# free numbers that src/sampler/bounds.h maps into the bounds.
sample_start <- function(model) {
  lower <- model$box$lower
  upper <- model$box$upper
  point <- within_box(model$values, model$box)
  root <- fit_root(model$fit, length(point))
  is_guess <- is.null(root)
  is_on_bound <- point == lower | point == upper
  margin <- if (is_guess) is_on_bound * pmax(0.1, 1e-4 * abs(point)) else sqrt(rowSums(root^2)) / 2
  margin <- pmin(margin, (upper - lower) / 4)
  point <- within_box(point, list(lower = lower + margin, upper = upper - margin))

  is_fixed <- lower == upper
  is_bounded <- !is_fixed & (is.finite(lower) | is.finite(upper))
  below <- point - lower
  above <- upper - point
  ratio <- ifelse(is.finite(lower), below / ifelse(is.finite(upper), above, 1), above)
  centre <- ifelse(is_fixed, 0, point)
  centre[is_bounded] <- log(ratio[is_bounded])
  is_wide <- is_bounded & lower < -1 & upper > 1
  from_zero <- (log1p(-point[is_wide] / lower[is_wide]) -
                  log1p(-point[is_wide] / upper[is_wide]))
  centre[is_wide] <- ifelse(is.finite(lower[is_wide]), from_zero, -from_zero)
  slopes <- unname(ifelse(is_bounded, 1 / below + 1 / above, 1))
  # A distant bound says nothing of the scale.
  guess <- ifelse(is_wide, pmin(1, pmax(1, abs(point)) * slopes), 1)
  root <- if (is_guess) guess else root * slopes
  list(point = point, centre = unname(centre), root = root, is_guess = is_guess)
}

# On the device, with `offsets` for the chains. Those of one superchain start together.
scattered_start <- function(start, model, settings) {
  size <- length(start$centre)
  offsets <- matrix(stats::rnorm(size * settings$superchains, sd = 1.5), size)
  superchain <- rep(seq_len(settings$superchains), each = settings$chains / settings$superchains)
  arrays <- list(centre = start$centre, offsets = offsets[, superchain, drop = FALSE],
                 root = if (size == 1L) c(start$root) else start$root)
  c(lapply(arrays, uploaded, type = model$type, device = model$device), model$box,
    start["is_guess"])
}
