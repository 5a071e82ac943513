# The models of models.cpp with simulated data, for vignette("optimisation") and the tests.

# Compiles and loads the models, without optimisation since that would take minutes.
load_tmb_models <- function() {
  folder <- tempfile("tmb")
  dir.create(folder)
  file.copy(system.file("tmb", "models.cpp", package = "clmatrix"), folder)
  script <- sprintf("setwd(%s); TMB::compile('models.cpp', '-O0 -g0 -w')", deparse(folder))
  # In a process of its own, so that the compiler's output can be kept for an error.
  output <- system2(file.path(R.home("bin"), "Rscript"), c("-e", shQuote(script)),
                    stdout = TRUE, stderr = TRUE)
  if (!is.null(attr(output, "status"))) stop(paste(output, collapse = "\n"))
  invisible(dyn.load(TMB::dynlib(file.path(folder, "models"))))
}

tmb_model <- function(name, data, parameters, ...) {
  TMB::MakeADFun(c(name = name, data), parameters, DLL = "models", silent = TRUE, ...)
}

regression_model <- function(size = 200L) {
  x <- runif(size, 0, 50)
  tmb_model("regression", list(x = x, y = rnorm(size, 4 + 1.9 * x, 3)),
            list(intercept = 0, slope = 0, log_sd = 0))
}

catch_at_age_model <- function(years = 25L, ages = 8L) {
  natural_mortality <- 0.2
  fishing <- outer(0.35 + 0.2 * sin(seq_len(years) / 3), plogis(1.5 * (seq_len(ages) - 3)))
  mortality <- fishing + natural_mortality
  numbers <- matrix(0, years, ages)
  numbers[1L, ] <- rlnorm(ages, 10 - 0.4 * (seq_len(ages) - 1), 0.5)
  for (year in seq_len(years - 1L)) {
    survivors <- numbers[year, ] * exp(-mortality[year, ])
    numbers[year + 1L, ] <- c(rlnorm(1L, 10, 0.5), survivors[-ages])
  }
  caught <- numbers * fishing / mortality * (1 - exp(-mortality))
  tmb_model(
    "catch_at_age",
    list(log_catch = log(caught) + rnorm(years * ages, 0, 0.15),
         log_survey = rnorm(years, log(0.01 * rowSums(numbers)), 0.1),
         natural_mortality = natural_mortality, survey_sd = 0.1),
    list(log_cohort = rep(9, years + ages - 1L), log_fishing = rep(-1.5, years),
         age_half_selected = 2, log_steepness = 0, log_catchability = -4, log_catch_sd = 0)
  )
}

random_effects_model <- function(sites = 40L, visits = 10L) {
  site <- rep(seq_len(sites), each = visits)
  x <- rnorm(length(site))
  count <- rpois(length(site), exp(1 + 0.5 * x + rnorm(sites, 0, 0.7)[site]))
  tmb_model("random_effects", list(x = x, count = count, site = site - 1L),
            list(intercept = 0, slope = 0, log_site_sd = 0, effect = numeric(sites)),
            random = "effect")
}
