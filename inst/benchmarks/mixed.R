# A Poisson mixed model with its standard errors, beside TMB and lme4, in milliseconds. It has 10
# fixed effects, and an independent random intercept and slope for each group of 20 rows. Each fit
# starts from ordinary data. Compiling, of kernels or of TMB's model, is not timed.
# Usage: Rscript mixed.R [--rows=1e3,2e5,1e7] [--peers=TMB,lme4] [--peers-up-to=2e5] [--flags=-O2]
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)
sizes <- as.numeric(strsplit(argument("rows", "1e3,2e5,1e7"), ",")[[1L]])
peers <- Filter(function(name) requireNamespace(name, quietly = TRUE),
                strsplit(argument("peers", "TMB,lme4"), ",")[[1L]])
peer_rows <- as.numeric(argument("peers-up-to", "2e5"))

simulated <- function(rows) {
  groups <- ceiling(rows / 20)
  group <- rep_len(seq_len(groups), rows)
  x <- cbind(1, matrix(rnorm(rows * 9), rows))
  eta <- x %*% c(0.5, rep(0.1, 9)) + rnorm(groups, 0, 0.5)[group] +
    rnorm(groups, 0, 0.3)[group] * x[, 2L]
  list(y = rpois(rows, exp(eta)), x = x, group = group)
}

start_for <- function(data) {
  effects <- numeric(max(data$group))
  list(beta = numeric(10L), log_sd = c(0, 0), intercept = effects, slope = effects)
}

joint <- function(p, d) {
  eta <- d$x %*% p$beta + p$intercept[d$group] + p$slope[d$group] * d$x[, 2L]
  -sum(dpois(d$y, exp(eta), log = TRUE), dnorm(p$intercept, 0, exp(p$log_sd[1L]), log = TRUE),
       dnorm(p$slope, 0, exp(p$log_sd[2L]), log = TRUE))
}

# Each gives the negative log-likelihood, and the second fixed effect with its error.
fitters <- list(
  clmatrix = function(data) {
    fit <- gpuOptim(start_for(data), joint, d = data, random = c("intercept", "slope"))
    c(fit$value, summary(fit)$coefficients[2L, 1:2])
  },
  TMB = function(data) {
    obj <- TMB::MakeADFun(data, start_for(data), random = c("intercept", "slope"), DLL = "mixed",
                          silent = TRUE)
    port <- nlminb(obj$par, obj$fn, obj$gr)
    c(port$objective, summary(TMB::sdreport(obj, port$par), "fixed")[2L, ])
  },
  lme4 = function(data) {
    frame <- data.frame(y = data$y, x = I(data$x), z = data$x[, 2L], group = data$group)
    fit <- lme4::glmer(y ~ 0 + x + (z || group), frame, poisson)
    c(-logLik(fit), coef(summary(fit))[2L, 1:2])
  }
)

if ("TMB" %in% peers) {
  stem <- file.path(tempdir(), "mixed")
  file.copy(file.path(folder, "mixed.cpp"), tempdir())
  TMB::compile(paste0(stem, ".cpp"), paste(argument("flags", "-O2"), "-w"))
  dyn.load(TMB::dynlib(stem))
}

timed <- function(name, data) {
  if (name == "clmatrix") fitters$clmatrix(data)
  gpuStats(reset = TRUE)
  ms <- 1000 * system.time(found <- unname(fitters[[name]](data)))[["elapsed"]]
  data.frame(rows = format(length(data$y)), fitter = name, ms = ms, launches = gpuStats()$launches,
             value = sprintf("%.3f", found[1L]), estimate = sprintf("%.5f", found[2L]),
             error = sprintf("%.5f", found[3L]))
}

results <- do.call(rbind, lapply(sizes, function(rows) {
  gpuFree()
  do.call(rbind, lapply(c("clmatrix", if (rows <= peer_rows) peers), timed, simulated(rows)))
}))
print_device()
print_table(results)
