# The 27 nonlinear regression problems of NIST's Statistical Reference Datasets,
# <https://www.itl.nist.gov/div898/strd/nls/nls_main.shtml>. The observations, starts and certified
# values in nist-data.dcf are those that the National Institute of Standards and Technology
# publishes there, where it also credits each study.

nist_models <- local({
  decays <- quote(b1 * exp(-b2 * x) + b3 * exp(-b4 * x) + b5 * exp(-b6 * x))
  peaks <- quote(b1 * exp(-b2 * x) + b3 * exp(-((x - b4) / b5)^2) + b6 * exp(-((x - b7) / b8)^2))
  cubics <- quote((b1 + b2 * x + b3 * x^2 + b4 * x^3) / (1 + b5 * x + b6 * x^2 + b7 * x^3))
  saturation <- quote(b1 * (1 - exp(-b2 * x)))
  ultrasound <- quote(exp(-b1 * x) / (b2 + b3 * x))
  alist(
    Bennett5 = b1 * (b2 + x)^(-1 / b3),
    DanWood = b1 * x^b2,
    ENSO = b1 + b2 * cos(2 * pi * x / 12) + b3 * sin(2 * pi * x / 12) + b5 * cos(2 * pi * x / b4) +
      b6 * sin(2 * pi * x / b4) + b8 * cos(2 * pi * x / b7) + b9 * sin(2 * pi * x / b7),
    Eckerle4 = b1 / b2 * exp(-((x - b3) / b2)^2 / 2),
    Kirby2 = (b1 + b2 * x + b3 * x^2) / (1 + b4 * x + b5 * x^2),
    MGH09 = b1 * (x^2 + x * b2) / (x^2 + x * b3 + b4),
    MGH10 = b1 * exp(b2 / (x + b3)),
    MGH17 = b1 + b2 * exp(-x * b4) + b3 * exp(-x * b5),
    Misra1b = b1 * (1 - (1 + b2 * x / 2)^-2),
    Misra1c = b1 * (1 - (1 + 2 * b2 * x)^-0.5),
    Misra1d = b1 * b2 * x / (1 + b2 * x),
    Nelson = b1 - b2 * x1 * exp(-b3 * x2),
    Rat42 = b1 / (1 + exp(b2 - b3 * x)),
    Rat43 = b1 / (1 + exp(b2 - b3 * x))^(1 / b4),
    Roszman1 = b1 - b2 * x - atan(b3 / (x - b4)) / pi
  ) |> c(list(BoxBOD = saturation, Misra1a = saturation, Chwirut1 = ultrasound,
              Chwirut2 = ultrasound, Gauss1 = peaks, Gauss2 = peaks, Gauss3 = peaks, Hahn1 = cubics,
              Thurber = cubics, Lanczos1 = decays, Lanczos2 = decays, Lanczos3 = decays))
})

nist_sets <- local({
  records <- read.dcf(system.file("benchmarks", "nist-data.dcf", package = "clmatrix"))
  sets <- apply(records[, -1L], 1L, simplify = FALSE, function(record) {
    lapply(record[!is.na(record)], function(text) scan(text = text, quiet = TRUE))
  })
  names(sets) <- records[, "name"]
  sets$Nelson$y <- log(sets$Nelson$y)
  sets
})

# Veltkamp's splitting keeps the 24 leading bits, and the powers of two give a float's range.
to_float <- function(x) {
  spread <- x * (2^29 + 1)
  rounded <- (spread - (spread - x)) * 2^896 * 2^-896 * 2^-925 * 2^925
  if (anyNA(rounded)) ifelse(is.na(rounded), x, rounded) else rounded
}

# Where every operation rounds its result, as it does on a device.
float_arithmetic <- list2env(parent = baseenv(), lapply(
  mget(c("+", "-", "*", "/", "^", "exp", "log", "sin", "cos", "atan", "sum"), baseenv()),
  function(operation) function(...) to_float(operation(...))
))

# The sum of squares times `factor`, of parameters that are the model's times `units`.
nist_problem <- function(name, start = 1L, type = "double", factor = 1, units = 1) {
  set <- nist_sets[[name]]
  labels <- paste0("b", seq_along(set$certified))
  rounded <- if (type == "float") to_float else identity
  place <- list2env(lapply(set, rounded),
                    parent = if (type == "float") float_arithmetic else baseenv())
  at <- function(code, par) {
    suppressWarnings(eval(code, as.list(stats::setNames(rounded(par / units), labels)), place))
  }
  squares <- bquote(sum((.(nist_models[[name]]) - y)^2))
  slopes <- lapply(labels, function(label) {
    bquote(sum(residuals * .(stats::D(nist_models[[name]], label))))
  })
  gradient <- bquote({
    residuals <- .(nist_models[[name]]) - y
    2 * c(..(slopes))
  }, splice = TRUE)
  list(start = set[[paste0("start", start)]] * units,
       fn = function(par) rounded(factor * at(squares, par)),
       gr = function(par) rounded(factor * at(gradient, par) / units))
}

# Runs of each problem from each start, in each type and with each kind of gradient: as published,
# and then with the value and each parameter rescaled by random powers of ten up to 1e8.
nist_runs <- function(rescalings) {
  runs <- expand.grid(name = names(nist_sets), start = 1:2, type = c("double", "float"),
                      gradient = c("exact", "differenced"), rescaling = 0:rescalings,
                      stringsAsFactors = FALSE)
  powers <- function(count, rescaling) 10^(sample(-8:8, count, TRUE) * (rescaling > 0))
  runs$factor <- vapply(runs$rescaling, powers, 0, count = 1L)
  runs$units <- Map(powers, lengths(lapply(nist_sets[runs$name], `[[`, "certified")),
                    runs$rescaling)
  runs
}

by_nlminb <- function(start, fn, gr, ...) {
  finite <- function(x) if (is.finite(value <- fn(x))) value else Inf
  control <- list(iter.max = 1e4, eval.max = 1e5)
  tryCatch(stats::nlminb(start, finite, gr, control = control, ...)$par,
           error = function(error) start)
}

# Whether the model's parameters `par` give the certified minimum, and what nlminb() gains from
# there, in double and in good units, as a multiple of the type's accuracy.
nist_judgement <- function(name, par, type) {
  set <- nist_sets[[name]]
  exact <- nist_problem(name)
  value <- exact$fn(par)
  # Each residual is rounded as the observation is, a few times over.
  rounding <- (if (type == "float") 8 * 2^-23 else 100 * 2^-52) * sqrt(sum(set$y^2))
  accuracy <- rounding * (2 * sqrt(value) + rounding)
  improved <- vapply(list(1, 1 / pmax(abs(par), 1e-30)), function(scale) {
    exact$fn(by_nlminb(par, exact$fn, exact$gr, scale = scale))
  }, 0)
  list(certified = isTRUE(value <= set$minimum * (1 + 1e-6) + accuracy),
       gain = (value - min(improved, value, na.rm = TRUE)) / accuracy)
}

# One row of nist_runs().
nist_outcome <- function(run) {
  units <- run$units[[1L]]
  problem <- nist_problem(run$name, run$start, run$type, run$factor, units)
  gr <- if (run$gradient == "exact") problem$gr
  fit <- gpuOptim(problem$start, problem$fn, gr, control = list(type = run$type))
  ours <- nist_judgement(run$name, fit$par / units, run$type)
  peer <- if (run$type == "double") by_nlminb(problem$start, problem$fn, gr)
  data.frame(code = fit$convergence, evaluations = fit$counts[[1L]], certified = ours$certified,
             gain = ours$gain, is_false = fit$convergence == 0L && ours$gain > 1,
             nlminb = if (is.null(peer)) NA else
               nist_judgement(run$name, peer / units, run$type)$certified)
}
