skip_without_device()

mixed <- mixed_frame(120L)

test_that("R's own examples of glm() come out alike", {
  dobson <- data.frame(counts = c(18, 17, 15, 20, 10, 20, 25, 13, 12), outcome = gl(3, 1, 9),
                       treatment = gl(3, 3))
  clotting <- data.frame(u = c(5, 10, 15, 20, 30, 40, 60, 80, 100),
                         lot1 = c(118, 58, 42, 35, 27, 25, 21, 19, 18))
  expect_fits_as_base(
    glm(counts ~ outcome + treatment, poisson(), dobson), glm(lot1 ~ log(u), Gamma, clotting),
    glm(case ~ age + parity + education + spontaneous + induced, binomial, infert),
    glm(cbind(ncases, ncontrols) ~ agegp + tobgp + alcgp, "binomial", esoph),
    glm(breaks ~ wool * tension, quasipoisson, warpbreaks), glm(Ozone ~ Wind, data = airquality),
    glm(Freq ~ Admit * Dept + Gender * Dept, poisson, as.data.frame(UCBAdmissions)),
    glm(Survived ~ Class + Sex, binomial, as.data.frame(Titanic), weights = Freq)
  )
})

test_that("every family and link is fitted as by base R", {
  own_link <- structure(class = "link-glm", list(
    linkfun = function(mu) log(expm1(mu)), linkinv = function(eta) log1p(exp(eta)),
    mu.eta = function(eta) plogis(eta), valideta = function(eta) TRUE, name = "softplus"
  ))
  expect_fits_as_base(
    glm(hit ~ a + f, binomial("probit"), mixed), glm(hit ~ a, binomial("cloglog"), mixed),
    glm(flag ~ a, quasibinomial, mixed), glm(count ~ b, poisson("sqrt"), mixed),
    glm(size ~ b, Gamma("log"), mixed), glm(size ~ b, inverse.gaussian, mixed),
    glm(size ~ b, gaussian("inverse"), mixed), glm(size ~ b, quasi(power(1 / 3), "mu^2"), mixed),
    glm(count ~ a + b, poisson(own_link), mixed)
  )
  local_fallbacks()
  on_host <- poisson()
  on_host$variance <- function(mu) besselI(mu / 10, 0) * mu
  expect_fits_as_base(glm(hit ~ a, binomial("cauchit"), mixed), glm(count ~ a, on_host, mixed))
})

test_that("weights, offsets, starts and aliased columns are as in base R", {
  expect_fits_as_base(
    glm(count ~ a + f + offset(b), poisson, mixed, weights = w, x = TRUE),
    glm(count ~ 0 + a, poisson, mixed, offset = b, model = FALSE),
    glm(hit ~ a + I(2 * a) + f, binomial, mixed, weights = whole, subset = b > 0.1),
    glm(count ~ a, poisson, mixed, start = c(1, 0)), glm(count ~ a, poisson, mixed, etastart = b),
    glm(count ~ a, poisson, mixed, mustart = size, epsilon = 1e-3), glm(count ~ 0, poisson, mixed),
    glm(size ~ a + b + whole, Gamma("log"), mixed, method = stats::glm.fit)
  )
})

test_that("warnings and errors are base R's", {
  ending <- function(fit) fit[c("iter", "converged", "boundary", "rank")]
  expect_fit_as_base(glm(a > 0 ~ a, binomial, mixed), read = ending)
  expect_fit_as_base(glm(count ~ a + b + whole, poisson, mixed[1:3, ]), read = ending)
  path <- function(fit) c(ending(fit), fit[c("coefficients", "deviance")])
  expect_fit_as_base(glm(count ~ y, poisson("identity"), mixed, start = c(3, 0)), read = path)
  expect_fit_as_base(glm(hit ~ y, binomial("log"), mixed, start = c(-1, 0)), read = path)
  expect_fits_as_base(
    glm(hit ~ a, binomial, mixed, maxit = 2), glm(b ~ a, binomial, mixed),
    glm(count ~ y, poisson("identity"), mixed), glm(a ~ b, poisson, mixed),
    glm(count ~ a, poisson("identity"), mixed, start = c(0, 1)),
    glm(count ~ I(1 / w), poisson, mixed),
    glm(count ~ a + I(-a), poisson, mixed, singular.ok = FALSE),
    glm(count ~ a, modifyList(poisson(), list(variance = function(mu) 0 * mu)), mixed)
  )
  expect_error(gpuGlm(count ~ a, poisson, mixed, start = 1), "length of 'start' should equal 2")
  expect_identical(capture.output(fit <- gpuGlm(count ~ a, poisson, mixed, trace = TRUE)),
                   capture.output(fit <- glm(count ~ a, poisson, mixed, trace = TRUE)))
})

test_that("stats' functions take a fit", {
  expect_fit_as_base(glm(count ~ a + f + text, poisson, mixed), read = function(fit) {
    list(anova(fit, test = "Chisq"), drop1(fit, test = "Rao"), confint.default(fit),
         coef(step(fit, trace = 0)), influence.measures(fit)$infmat, rstandard(fit),
         predict(fit, mixed[1:3, ], type = "response", se.fit = TRUE), residuals(fit, "partial"),
         cooks.distance(unserialize(serialize(fit, NULL))))
  })
})

test_that("a float design converges, also on a device without doubles", {
  results <- function(fit) list(coef(summary(fit))[, 1:2], fit$converged, deviance(fit))
  mixed$a[which.max(mixed$hit)] <- 25 # A float would round its probability to 1.
  for (settings in list(list(), list(double = FALSE))) {
    with_device_settings(settings, {
      expect_fit_as_base(glm(hit ~ a + f, binomial, mixed), type = "float", tolerance = 1e-5,
                         read = results)
      expect_fit_as_base(glm(count ~ I(b + 100) + offset(b), poisson, mixed, weights = w),
                         type = "float", tolerance = 1e-3, read = results)
    })
  }
})

test_that("glm.fit() takes device objects", {
  x <- model.matrix(~ a + b, mixed)
  trials <- cbind(mixed$count, mixed$whole)
  numbers <- function(fit) fit[names(fit) != "family"]
  expect_all_as_base(
    numbers(glm.fit(M(x), V(mixed$hit), family = binomial())),
    numbers(glm.fit(M(unname(x)), mixed$y, V(mixed$w))),
    numbers(glm.fit(x, M(trials), family = binomial(), offset = V(mixed$b), intercept = FALSE)),
    glm.fit(M(x), 1:3), glm.fit(M(x), mixed$y, family = list()),
    tolerance = 1e-8, scale = 1
  )
})

test_that("a step reads the design three times and waits twice", {
  x <- gpuMatrix(model.matrix(~ a + b, mixed))
  y <- gpuVector(mixed$hit)
  for (family in list(binomial(), poisson())) {
    calls <- function(steps) {
      control <- list(maxit = steps, epsilon = 1e-30)
      gpuStats(reset = TRUE)
      parts <- gpuProfile(suppressWarnings(glm.fit(x, y, family = family, control = control)))$parts
      c(unlist(gpuStats()), passes = sum(parts$calls[grepl("%*%", parts$name, fixed = TRUE) |
                                                       grepl("crossprod", parts$name)]))
    }
    each <- calls(3L) - calls(2L)
    expect_equal(each[c("passes", "downloads", "uploads")], c(3, 2, 1), ignore_attr = TRUE)
    expect_lte(each[["launches"]], 12)
  }
})
