skip_on_cran()
skip_if_not_installed("TMB")

source(system.file("tmb", "models.R", package = "clmatrix"), local = TRUE)
load_tmb_models()

for (name in c("regression_model", "catch_at_age_model", "random_effects_model")) {
  test_that(paste("the", name, "has nlminb's estimates and standard errors"), {
    # A model remembers its best point, so each optimiser gets its own.
    model <- withr::with_seed(1, get(name)())
    fit <- gpuOptim(model$par, model$fn, model$gr, hessian = TRUE)
    model <- withr::with_seed(1, get(name)())
    reference <- nlminb(model$par, model$fn, model$gr,
                        control = list(iter.max = 1e3, eval.max = 1e3))
    errors <- sqrt(diag(TMB::sdreport(model, reference$par)$cov.fixed))

    expect_identical(c(fit$convergence, reference$convergence), c(0L, 0L))
    expect_identical(names(fit$par), names(reference$par))
    expect_lt(fit$value, reference$objective + 1e-8)
    expect_lt(max(abs(fit$par - reference$par) / errors), 1e-3)
    expect_lt(max(abs(sqrt(diag(solve(fit$hessian))) / errors - 1)), 1e-4)
  })
}
