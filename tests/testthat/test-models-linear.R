skip_without_device()

mixed <- mixed_frame(120L)

test_that("R's own examples of lm() come out alike", {
  anscombe_model <- y3 ~ x3
  expect_fits_as_base(
    lm(weight ~ group, PlantGrowth), lm(weight ~ group - 1, PlantGrowth),
    lm(sr ~ ., LifeCycleSavings), lm(Fertility ~ ., swiss), lm(Employed ~ ., longley),
    lm(breaks ~ wool * tension, warpbreaks), lm(stack.loss ~ stack.x), lm(y ~ ., freeny),
    lm(log(Volume) ~ log(Girth) + log(Height), trees), lm(dist ~ poly(speed, 3), cars),
    lm(yield ~ block + N * P * K, npk), lm(anscombe_model, anscombe), lm(rating ~ ., attitude),
    lm(Ozone ~ Solar.R + Wind * Temp, airquality, na.action = na.exclude),
    lm(cbind(mpg, hp) ~ wt + factor(cyl), mtcars), lm(weight ~ Time * Diet, ChickWeight),
    lm(uptake ~ log(conc) + Type / Treatment, CO2, subset = conc > 100)
  )
})

test_that("the design is that of model.matrix()", {
  mixed$day <- as.Date("2020-01-01") + mixed$whole^2
  mixed$`odd name` <- mixed$f
  mixed$reduced <- C(mixed$grade, contr.helmert, 2L)
  expect_fits_as_base(
    lm(y ~ a * f * text + flag * grade + whole, mixed), lm(y ~ 0 + a + a:f + flag, mixed),
    lm(y ~ 0 + a:f + text:grade, mixed), lm(y ~ 0 + a + f:text + grade, mixed),
    lm(y ~ 0 + a:flag:f + a:flag:grade, mixed), lm(y ~ array(a) + y, mixed),
    lm(y ~ f:poly(a, 2) + poly(b, 2):cbind(a, whole):text, mixed), lm(y ~ 1, mixed),
    lm(y ~ . - f - count, mixed[c("y", "a", "f", "count", "text")]), lm(flag ~ day, mixed),
    lm(whole ~ `odd name` * b + reduced, mixed), lm("y ~ I(a^2) + I(b > 0.5)", mixed),
    lm(y ~ f * grade, mixed, contrasts = list(f = "contr.sum", grade = contr.treatment(4L, 2L))),
    lm(y ~ f + a, mixed, subset = f != "a", x = TRUE, y = TRUE), lm(y ~ 0 + offset(a), mixed)
  )
  withr::local_options(contrasts = c("contr.helmert", "contr.SAS"))
  expect_fit_as_base(lm(y ~ f * flag + grade, mixed))
})

test_that("weights, offsets, aliased columns and few rows are as in base R", {
  expect_fits_as_base(
    lm(y ~ a + f, mixed, weights = whole),
    lm(y ~ a + f + offset(b), mixed, weights = w, offset = a),
    lm(cbind(y, size) ~ a + f, mixed, weights = w, offset = b),
    lm(y ~ a + I(2 * a) + f + I(f == "b") + b, mixed, weights = w),
    lm(cbind(y, size) ~ a + I(0 * a) + b, mixed), lm(y ~ 0 + I(0 * a), mixed),
    lm(y ~ a + I(2 * a), mixed, singular.ok = FALSE), lm(y ~ a + I(a + b / 1e3), mixed, tol = 0.01),
    lm(y ~ a + b + whole, mixed[1:3, ]), lm(y ~ a + b, mixed[1:3, ]), lm(y ~ a + b, mixed[1:4, ]),
    lm(y ~ 1, mixed[1L, ]), lm(y ~ I(a * 1e-170) + I(b * 1e160), mixed),
    lm(y ~ I(a / w), mixed), lm(I(y / w) ~ a, mixed),
    lm(y ~ a, mixed, weights = -w), lm(y ~ a, mixed[0L, ]), lm(y ~ a, mixed, weights = f),
    lm(y ~ replace(f, 7L, NA), mixed, na.action = na.pass),
    lm(Ozone ~ Day, airquality, na.action = na.fail)
  )
  expect_fit_as_base(lm(y ~ I(a / w), mixed, weights = w), read = coef)
  expect_fit_as_base(lm(y ~ a, mixed, qr = FALSE, model = FALSE), read = names)
  expect_fit_as_base(lm(y ~ a, mixed, method = "model.frame"), read = identity)
  expect_fit_as_base(lm(Nile ~ time(Nile), na.action = NULL), read = residuals)
})

test_that("NIST's linear problems are solved as accurately as by base R's QR", {
  problems <- read.dcf(test_path("fixtures", "nist-linear.dcf"))
  for (row in seq_len(nrow(problems))) {
    field <- function(name) scan(text = problems[row, name], quiet = TRUE)
    y <- field("y")
    x <- matrix(field("x"), length(y))
    if (ncol(x) == 1L) x <- outer(c(x), seq_along(field("estimates")[-1L]), "^")
    digits <- function(fit) {
      table <- suppressWarnings(coef(summary(fit)))
      errors <- if (any(field("errors") > 0)) table[, 2L] / field("errors") - 1
      -log10(max(abs(c(table[, 1L] / field("estimates") - 1, errors))))
    }
    least <- digits(lm(y ~ x, tol = 1e-12)) - 2 # Rounding alone moves it by one.
    expect_gt(digits(gpuLm(y ~ x, tol = 1e-12)), least, label = problems[row, "name"])
    with_device_settings(list(host_blas = 0), expect_gt(digits(gpuLm(y ~ x, tol = 1e-12)), least))
  }
})

test_that("stats' functions take a fit", {
  skip_if_not_installed("MASS") # For alias().
  uses <- function(fit) {
    plot(fit, which = 1:6)
    list(confint(fit), drop1(fit, test = "F"), add1(fit, ~ . + whole), dummy.coef(fit), alias(fit),
         influence.measures(fit)$infmat, rstudent(fit), proj(fit)[], logLik(fit, TRUE),
         predict(fit, mixed[1:3, ], interval = "prediction"), predict(fit, type = "terms"),
         coef(step(fit, trace = 0)), coef(update(fit, . ~ . - a)), model.matrix(fit),
         qr.resid(fit$qr, mixed$b), capture.output(summary(fit))[-3L], simulate(fit, seed = 1))
  }
  expect_fit_as_base(lm(y ~ a + b + f + text, mixed), read = uses)
  expect_fit_as_base(lm(y ~ a + f + I(f == "a"), mixed), read = uses)
})

test_that("a design that does not fit is built in blocks", {
  sorted <- mixed[order(mixed$grade, mixed$f), ]
  uploads <- function() counted(gpuLm(y ~ f * grade, sorted))$uploads
  whole <- uploads()
  with_device_settings(list(max_buffer = 4000), {
    expect_gt(uploads(), 2 * whole)
    expect_fits_as_base(lm(y ~ poly(a, 2) * f + grade, sorted, weights = w),
                        lm(y ~ f * grade + I(2 * a) + a, sorted, weights = w))
  })

  long <- mixed_frame(1000L)
  room <- 8 * nrow(long) * 30 # The design has 37 columns.
  with_device_settings(list(memory = gpuFree()$bytes_in_use + room), {
    expect_fit_as_base(lm(y ~ (a + b) * f * grade + I(2 * a), long))
  })
})

test_that("codes are uploaded, and long components stay on the device until they are read", {
  rows <- 4000L
  long <- data.frame(y = sin(seq_len(rows)), f = gl(25L, 1L, rows))
  counts <- counted(fit <- gpuLm(y ~ f, long))
  expect_lt(counts$upload_bytes, 4 * 8 * rows)
  expect_lt(counts$download_bytes, 8 * rows / 2)
  counts <- counted(list(summary(fit), anova(fit), vcov(fit), predict(fit, long[1:2, ])))
  expect_equal(counts$download_bytes, 2 * 8 * rows) # The residuals and the fitted values.
  expect_equal(counts$fallbacks, 0)

  changed <- gpuLm(y ~ f, long)
  copy <- changed
  changed$residuals[2L] <- 7
  names(changed$effects)[30L] <- "own"
  expect_identical(copy[c("residuals", "effects")], fit[c("residuals", "effects")])
})

test_that("a saved fit opens whole, without the package", {
  skip_if_not_installed("callr")
  file <- withr::local_tempfile()
  model <- stats::as.formula("mpg ~ wt + factor(cyl)", globalenv())
  saveRDS(gpuLm(model, mtcars), file)
  loaded <- callr::r(function(file) {
    fit <- readRDS(file)
    list(stats::cooks.distance(fit), fit$effects, isNamespaceLoaded("clmatrix"))
  }, list(file))
  want <- lm(model, mtcars)
  expect_equal(loaded, list(cooks.distance(want), want$effects, FALSE))
})

test_that("variables may be device objects, and floats", {
  x <- gpuMatrix(mixed[c("a", "b")])
  y <- gpuVector(mixed$y)
  w <- gpuVector(mixed$whole)
  want <- with(mixed, lm(y ~ cbind(a, b) * f + log(whole), weights = whole))
  counts <- counted(fit <- gpuLm(y ~ x * f + log(w), list(f = mixed$f), weights = w))
  expect_equal(counts$fallbacks, 0)
  expect_equal(coef(summary(fit)), coef(summary(want)), ignore_attr = TRUE)
  expect_equal(residuals(fit), residuals(want))

  results <- function(fit) list(coef(summary(fit))[, 1:3], fitted(fit), hatvalues(fit))
  expect_fit_as_base(lm(y ~ a + f, mixed), type = "float", tolerance = 1e-5, read = results)
  with_device_settings(list(double = FALSE), {
    expect_fit_as_base(lm(y ~ I(a + 100) + f + I(a / 3), mixed, weights = w), type = "float",
                       tolerance = 1e-4, read = results)
  })
})

test_that("lm.fit() and lm.wfit() take device objects", {
  x <- model.matrix(~ a + f, mixed)
  many <- as.matrix(mixed[c("y", "size", "count")])
  w <- mixed$w
  whole <- cbind(1L, mixed$whole)
  expect_all_as_base(
    lm.fit(M(x), mixed$y), lm.fit(M(x), M(many), offset = V(w)), lm.fit(x, V(mixed$count)),
    lm.wfit(M(x), many, w), lm.wfit(M(unname(x)), many[, 1L, drop = FALSE], V(w), mixed$b),
    lm.fit(M(whole), mixed$y), lm.fit(M(x), 1:3), lm.wfit(M(x), mixed$y, -w),
    lm.wfit(M(x), mixed$y, 1:3), lm.fit(M(x[, 0L]), mixed$y), lm.fit(V(w), w),
    tolerance = 1e-9, scale = 1
  )
  expect_s4_class(lm.fit(gpuMatrix(x), many)$residuals, "gpuMatrix")
  expect_error(gpuGrad(function(y) lm.fit(x, y)$coefficients[1L])(w), class = "clmatrix_error")
  skip_without_two_devices()
  local_speeds(c(1, 2))
  twice <- cbind(x, x[, 2L])
  expect_all_as_base(lm.wfit(MS(x), VS(mixed$y), w), lm.fit(MS(twice), many)[c(1:2, 4:5)],
                     tolerance = 1e-9, scale = 1)
})

test_that("standard errors keep QR's digits where a Cholesky factor is used", {
  withr::local_seed(1)
  data <- data.frame(a = round(rnorm(2000) * 2^20) / 2^20, b = rnorm(2000), y = rnorm(2000))
  data$shifted <- data$a + 256 # Exactly, so the slopes' errors do not change.
  errors <- function(fit) unname(coef(summary(fit))[-1L, 2L])
  expect_equal(errors(gpuLm(y ~ shifted + b, data)), errors(lm(y ~ a + b, data)), tolerance = 1e-13)
})

test_that("a row with no weight has a fitted value, whatever its response", {
  data <- mixed_frame(40L)
  data$y[which(data$w == 0)[1:3]] <- c(NA, -Inf, 1e30)
  for (model in c(y ~ a + offset(b), cbind(y, size) ~ a)) {
    expect_equal(fitted(gpuLm(model, data, weights = w, na.action = na.pass)),
                 fitted(lm(model, data, weights = w, na.action = na.pass)))
  }
})
