# Models with random effects, each a list of `data`, `start`, `random`, the `form` of its Hessian,
# and `fn`, of the parameters and the data. fixtures/random-effects.R has TMB fit them.
mixed_model <- function(name) withr::with_seed(1, mixed_models[[name]]())

mixed_models <- list(
  grouped = function() {
    group <- sample(40L, 400L, TRUE)
    x <- rnorm(400L)
    y <- rpois(400L, exp(1 + rnorm(40L, 0, 0.6)[group] + rnorm(40L, 0.3, 0.4)[group] * x))
    list(data = list(y = y, x = x, group = group), random = "u", form = "groups",
         start = list(beta = c(0, 0), log_sd = c(0, 0), link = 0, u = matrix(0, 40L, 2L)),
         fn = function(p, d) {
           root <- diag(exp(p$log_sd))
           root[2L, 1L] <- p$link
           eta <- p$beta[1L] + p$u[d$group, 1L] + (p$beta[2L] + p$u[d$group, 2L]) * d$x
           nrow(p$u) * sum(p$log_sd) - sum(dnorm(forwardsolve(root, t(p$u)), log = TRUE)) -
             sum(dpois(d$y, exp(eta), log = TRUE))
         })
  },

  crossed = function() {
    item <- sample(8L, 300L, TRUE)
    person <- sample(120L, 300L, TRUE)
    y <- rbinom(300L, 5L, plogis(0.4 + rnorm(8L)[item] + rnorm(120L, 0, 0.7)[person]))
    list(data = list(y = y, item = item, person = person), random = c("ease", "ability"),
         form = "sparse",
         start = list(mean = 0, log_sd = c(0, 0), ease = numeric(8L), ability = numeric(120L)),
         fn = function(p, d) {
           chance <- plogis(p$mean + p$ease[d$item] + p$ability[d$person])
           -sum(dbinom(d$y, 5, chance, log = TRUE), dnorm(p$ease, 0, exp(p$log_sd[1L]), log = TRUE),
                dnorm(p$ability, 0, exp(p$log_sd[2L]), log = TRUE))
         })
  },

  state_space = function() {
    y <- rnbinom(150L, 5, mu = exp(2.5 + c(arima.sim(list(ar = 0.8), 150L, sd = 0.4))))
    list(data = list(y = y), random = "state", form = "sparse",
         start = list(mean = 2, rho = 0.5, log_sd = -1, log_size = 1, state = numeric(150L)),
         fn = function(p, d) {
           sd <- exp(p$log_sd)
           -dnorm(p$state[1L], 0, sd / sqrt(1 - p$rho^2), log = TRUE) -
             sum(dnorm(p$state[-1L], p$rho * head(p$state, -1L), sd, log = TRUE)) -
             sum(dnbinom(d$y, exp(p$log_size), mu = exp(p$mean + p$state), log = TRUE))
         })
  },

  spatial = function() {
    distance <- unname(as.matrix(dist(matrix(runif(80L), 40L))))
    y <- rpois(40L, exp(2 + crossprod(chol(exp(-distance / 0.3)), rnorm(40L))))
    list(data = list(y = y, distance = distance), random = "field", form = "dense",
         start = list(mean = 1, log_sd = 0, log_range = -1, field = numeric(40L)),
         fn = function(p, d) {
           root <- chol(exp(2 * p$log_sd - d$distance / exp(p$log_range)))
           white <- backsolve(root, p$field, transpose = TRUE)
           sum(log(diag(root))) - sum(dnorm(white, log = TRUE)) -
             sum(dpois(d$y, exp(p$mean + p$field), log = TRUE))
         })
  },

  catch_at_age = function(years = 10L, ages = 5L) {
    stock <- function(p) {
      fishing <- outer(exp(p$log_fishing), plogis(1.5 * (seq_len(ages) - p$half)))
      mortality <- fishing + 0.2
      log_number <- matrix(0, years, ages)
      log_number[1L, ] <- p$log_cohort[ages:1]
      for (year in 2:years) {
        survivors <- log_number[year - 1L, -ages] - mortality[year - 1L, -ages]
        log_number[year, ] <- c(p$log_cohort[year + ages - 1L], survivors)
      }
      list(log_catch = log_number + log(fishing / mortality * (1 - exp(-mortality))),
           log_survey = p$log_q + log(rowSums(exp(log_number))))
    }
    true <- stock(list(half = 2, log_q = -4, log_cohort = rnorm(years + ages - 1L, 10, 0.5),
                       log_fishing = -0.7 + cumsum(rnorm(years, 0, 0.25))))
    list(data = lapply(true, function(x) x + rnorm(length(x), 0, 0.1)),
         random = c("log_cohort", "log_fishing"), form = "dense",
         start = list(mean = 10, half = 2.5, log_q = -4, log_sd = c(-1, -1, -1),
                      log_cohort = rep(10, years + ages - 1L), log_fishing = rep(-1, years)),
         fn = function(p, d) {
           expected <- stock(p)
           sd <- exp(p$log_sd)
           -sum(dnorm(d$log_catch, expected$log_catch, sd[3L], log = TRUE),
                dnorm(d$log_survey, expected$log_survey, 0.1, log = TRUE),
                dnorm(p$log_cohort, p$mean, sd[1L], log = TRUE),
                dnorm(diff(p$log_fishing), 0, sd[2L], log = TRUE))
         })
  }
)
