# A family's functions, the observations, and the vectors that are computed from them. All are
# doubles, since a float rounds a probability to 1 too soon: on the device, unless it has none.

is_family_on_host <- function(design) is.null(design$device) || !has_doubles(design$device)

beside_family <- function(x, design) {
  if (is_family_on_host(design)) {
    return(if (is.matrix(x)) unname(to_host(x)) + 0 else as.double(x))
  }
  beside_design(x, design, "double")
}

constant_beside_family <- function(value, design) {
  rows <- design$attributes$dim[1L]
  if (is_family_on_host(design)) {
    return(rep(value, rows))
  }
  construct(value, rows, "double", design$device, design$operation)
}

# What the family's `initialize` makes of the variables in `given`.
initialised <- function(family, given) {
  code <- if (is.expression(family$initialize)) family$initialize else list(family$initialize)
  variables <- sapply(names(given), as.name)
  body <- as.call(c(quote(`{`), as.list(code), as.call(c(quote(list), variables))))
  run <- as.function(c(lapply(given, function(x) NULL), body), asNamespace("stats"))
  if (is_device(given$y)) {
    # Seeing through new code takes longer than a small fit.
    if (!identical(state$initialiser$body, body)) {
      state$initialiser <- list(body = body, run = seeing_through(run))
    }
    run <- state$initialiser$run
  }
  # By their names, or the call of a warning would hold all the values.
  eval(as.call(c(quote(initialize), variables)), c(given, initialize = run))
}

# The response `y`, the prior `weights`, the `offset`, the trials `n` and the starting values.
observations <- function(design, family, y, weights, offset, start, etastart, mustart) {
  rows <- design$attributes$dim[1L]
  as_vector <- function(x, default = NULL) {
    if (is.null(x)) {
      return(if (!is.null(default)) constant_beside_family(default, design))
    }
    x <- beside_family(x, design)
    if (is_device(x)) reshaped(x) else as.vector(x)
  }
  given <- list(y = y, weights = as_vector(weights, 1), offset = as_vector(offset, 0),
                start = to_host(start), etastart = as_vector(etastart),
                mustart = as_vector(mustart))
  if (is.numeric(y) || is.logical(y)) {
    given$y <- beside_family(y, design)
  } else {
    given <- lapply(given, to_host) # A factor has no form for the device.
  }
  made <- initialised(family, c(given, list(n = NULL, nobs = rows, family = family)))
  if (!is.null(mustart)) made["mustart"] <- given["mustart"]
  check_rows(made$y, design, "y")
  vectors <- c("y", "weights", "offset", "etastart", "mustart")
  made[vectors] <- lapply(made[vectors], as_vector)
  made
}

# A test such as `validmu`, made to wait for nothing: it gives the flags, one for each observation,
# that its calls of all() were asked about. If those are all true, so is the test.
flags_of_test <- function(test) {
  if (is.null(test) || is.primitive(test)) {
    return(function(x) is.null(test) || test(x))
  }
  rows <- flags <- NULL
  assume_all <- function(...) {
    is_whole <- ...length() == 1L && is_device(..1) && is.logical(..1) && length(..1) == rows
    if (is_whole) flags <<- flags & ..1
    is_whole || all(...)
  }
  env <- list2env(list(all = assume_all), parent = environment(test))
  hopeful <- seeing_through(as.function(c(formals(test), list(body(test))), env))
  function(x) {
    rows <<- length(x)
    flags <<- TRUE
    if (isTRUE(hopeful(x))) flags else FALSE
  }
}

# The functions of a generalised linear model, for its observations.
model_functions <- function(family, data, design) {
  if (!is.function(family$variance) || !is.function(family$linkinv)) {
    fail_fit(design$operation, "'family' argument seems not to be a valid family object")
  }
  names <- c("linkfun", "linkinv", "mu.eta", "variance", "dev.resids", "aic", "validmu", "valideta")
  model <- Filter(is.function, unclass(family)[names])
  # The same deviance as poisson()'s, whose subscripts would take five waits.
  if (identical(body(model$dev.resids), body(stats::poisson()$dev.resids))) {
    model$dev.resids <- stats::quasi(variance = "mu")$dev.resids
  }
  if (is_device(data$y)) model <- lapply(model, seeing_through)
  tests <- lapply(unclass(family)[c("valideta", "validmu")], flags_of_test)
  is_valid <- function(eta, mu) {
    (is.null(model$valideta) || isTRUE(model$valideta(eta))) &&
      (is.null(model$validmu) || isTRUE(model$validmu(mu)))
  }

  # The means and the deviance at a linear predictor. Where all is well that takes one sum.
  model$at <- function(eta) {
    mu <- model$linkinv(eta)
    terms <- model$dev.resids(data$y, mu, data$weights)
    hoped <- if (is_device(terms) && length(terms) == length(eta)) {
      sum(where(tests[[1L]](eta) & tests[[2L]](mu), terms, NaN))
    }
    is_sound <- isTRUE(is.finite(hoped))
    list(eta = eta, mu = mu, deviance = if (is_sound) hoped else sum(terms),
         is_valid = is_sound || is_valid(eta, mu))
  }

  # The working residuals, and the square roots of the working weights.
  model$working <- function(point) {
    slope <- model$mu.eta(point$eta)
    weights <- data$weights * slope^2 / model$variance(point$mu)
    choose <- if (is_device(weights)) where else ifelse
    list(roots = sqrt(choose(data$weights > 0, weights, 0)),
         residuals = (data$y - point$mu) / slope)
  }

  # Why the working weights are not numbers, if the family is the cause.
  model$flaw <- function(point) {
    is_used <- data$weights > 0
    variance <- model$variance(point$mu)
    if (any(is_used & is.na(variance))) {
      "NAs in V(mu)"
    } else if (any(is_used & variance == 0)) {
      "0s in V(mu)"
    } else if (any(is_used & is.na(model$mu.eta(point$eta)))) {
      "NAs in d(mu)/d(eta)"
    }
  }
  model
}
