skip_without_device()

# Where NA meets NaN in a grid, R leaves open which wins.
expect_close <- function(code, env = parent.frame()) {
  expect_as_base(code = code, env = env, tolerance = 1e-11, scale = 1e-290, exact_na = FALSE)
}

# The flags are arguments of a kernel, so each call is compiled once. P() is for probabilities.
expect_tails <- function(...) {
  env <- new.env(parent = parent.frame())
  for (code in eval(substitute(alist(...)))) {
    for (as_log in c(FALSE, TRUE)) {
      env$P <- function(p) if (as_log) suppressWarnings(log(p)) else p
      for (lower in c(TRUE, FALSE)) {
        expect_close(as.call(c(as.list(code), lower.tail = lower, log.p = as_log)), env)
      }
    }
  }
}

shapes <- c(-1, 0, 1e-9, 0.03, 0.5, 1, 2.5, 14, 130, NA)
points <- c(-Inf, -1, 0, 1e-20, 1e-7, 0.2, 0.49, 0.97, 1, 1.6, 3, 17, 120, 140, 1e20, Inf, NaN)
chances <- c(-0.5, 0, 1e-30, 1e-4, 0.3, 0.5, 0.9, 0.999, 1, NaN)

test_that("distribution functions agree in both tails, at the ends and for impossible parameters", {
  two <- expand.grid(x = c(points, -points, 1e12 + 1e6 * -9:9), a = c(shapes, 1e12))
  unit <- expand.grid(x = points[points < 1], a = shapes, b = shapes)
  # R 4.2 overlooks a mass at 0, and R 4.6 counts it below 0 too.
  expect_identical(pbeta(gpuVector(c(0, 0, -1)), 0, c(0, 1, 0))[], c(0.5, 1, 0))
  unit <- subset(unit, !(x %in% c(-Inf, -1, 0) & a %in% 0))
  ratios <- expand.grid(x = points, a = c(shapes[-9L], Inf), b = c(shapes[-9L], Inf))
  expect_tails(pgamma(V(two$x), two$a), pt(V(two$x), two$a), pbeta(V(unit$x), unit$a, unit$b),
               pf(V(ratios$x), ratios$a, ratios$b))
  # Elsewhere stats itself cancels, or divides infinities.
  inside <- subset(ratios, abs(x) < 200 & a != 1e-9 & b != 1e-9)
  for (as_log in c(FALSE, TRUE)) {
    expect_as_base(df(V(inside$x), inside$a, inside$b, log = as_log), 1e-11, as_log + 1e-290, FALSE)
  }
})

test_that("quantiles agree, and invert the distribution function where those of stats are rough", {
  two <- expand.grid(p = chances, a = c(shapes[-(3:5)], Inf))
  three <- expand.grid(p = chances, a = shapes[-(3:4)], b = shapes[-(3:4)])
  expect_tails(qt(V(P(two$p)), two$a), qbeta(V(P(three$p)), three$a, three$b))
  far <- expand.grid(log_p = -c(1e-200, 1e-9, 0.7, 30, 600, 1e6, 1e225),
                     a = c(1e-60, 1e-3, 3, 500, 1e5))
  x <- qgamma(gpuVector(far$log_p), far$a, lower.tail = FALSE, log.p = TRUE)[]
  back <- stats::pgamma(x, far$a, lower.tail = FALSE, log.p = TRUE)
  expect_lt(max(abs(back / far$log_p - 1)[x > 1e-300]), 1e-10)
  x <- qf(gpuVector(exp(-(1:40))), 1e6, 5e5)[]
  expect_equal(stats::pf(x, 1e6, 5e5, log.p = TRUE), -(1:40), tolerance = 1e-11)
})

test_that("counts agree, and a count's probability gives it back", {
  counts <- expand.grid(x = c(-1, 0, 1 - 1e-9, 2.5, 30, Inf), size = c(-1, 0, 4, 2.5, 300),
                        p = c(-1, 0, 0.5, 1, NA))
  whole <- expand.grid(p = chances, size = c(-1, 0, 1, 40, 1e5), chance = c(0, 0.03, 0.5, 1, 2))
  expect_tails(
    ppois(V(counts$x), counts$size), pbinom(V(counts$x), counts$size, counts$p),
    pnbinom(V(counts$x), counts$size, mu = counts$p),
    qbinom(V(P(whole$p)), whole$size, whole$chance),
    qnbinom(V(P(whole$p)), whole$size, whole$chance)
  )
  k <- c(0:20, 3e5 + -20:20 * 100)
  size <- ifelse(k > 20, 1e6, 21)
  chance <- rep(0.3, length(k))
  expect_identical(qbinom(gpuVector(stats::pbinom(k, size, chance)), size, chance)[], k)
})

test_that("the closed forms agree", {
  some <- c(-1, 0, 0.5, 2, Inf, NA)
  at <- expand.grid(x = c(-Inf, -1, 0, 1e-20, 0.3, 1, 1.6, 40, Inf), a = some, b = some)
  expect_tails(punif(V(at$x), at$a, at$b), pexp(V(at$x), at$a), pweibull(V(at$x), at$a, at$b),
               plnorm(V(at$x), at$a, at$b), qunif(V(P(at$x)), at$a, at$b), qexp(V(P(at$x)), at$a),
               qweibull(V(P(at$x)), at$a, at$b), qlnorm(V(P(at$x)), at$a, at$b))
})

test_that("beta, binomial and Bessel functions agree", {
  pairs <- expand.grid(a = c(shapes, 1e-310, 1e15, Inf), b = c(shapes, 1e300))
  choices <- expand.grid(n = c(-7, -2.5, 0, 0.4, 3, 12.5, 1e9, NA), k = c(-1, 0, 1, 2, 3, 9, 400))
  orders <- expand.grid(x = c(0, 1e-20, 1e-3, 0.7, 12, 49, 51, 600, NA),
                        nu = c(-2.5, -1, 0, 1e-7, 0.3, 0.5, 1, 9.2))
  high <- expand.grid(x = c(10, 30, 45, 80, 300), nu = c(20, 35, 49, 50, 60, 100, 120.5))
  orders <- rbind(orders, high)
  expect_close(quote(lbeta(V(pairs$a), pairs$b)))
  expect_close(quote(lchoose(V(choices$n), choices$k)))
  expect_close(quote(lchoose(V(choices$n), choices$k + 0.2)))
  for (is_scaled in c(FALSE, TRUE)) {
    expect_close(quote(besselK(V(orders$x), orders$nu, is_scaled)))
    expect_close(quote(besselI(V(orders$x), orders$nu, is_scaled)))
  }
  expect_close(quote(besselK(V(-orders$x - 1), orders$nu)))
})

test_that("floats are rounded only at the end, and attributes are kept", {
  freedom <- matrix(1:6 + 0, 2L, dimnames = list(c("a", "b"), NULL))
  expect_identical(typeof(qchisq(1 - 1e-12, gpuMatrix(freedom, type = "float"))), "float")
  expect_as_base(qchisq(1 - 1e-12, MF(freedom)), tolerance = 1e-7)
  expect_all_as_base(pt(V(numeric()), 2), dchisq(M(freedom), 1:2) + dunif(M(freedom), 2, 5))
})

test_that("what has no device form gives the answer of stats", {
  expect_fallbacks_as_base(pt(V(0.3), 2, ncp = 1), qchisq(V(0.3), 2, 1), pbeta(V(0.3), 2, 2, 1))
  with_device_settings(list(double = FALSE), {
    x <- gpuVector(c(0.5, 2), type = "float")
    expect_equal(as.vector(falling_back(pt(x, 3))), stats::pt(c(0.5, 2), 3), tolerance = 1e-7)
    expect_error(gpuRpois(2, 1, type = "float"), "double", class = "clmatrix_type_error")
  })
  expect_all_as_base(pgamma(1:3, 2, scale = 3), qgamma(0.3, 2, 3), pnbinom(1:3, 2, mu = 3),
                     pchisq(1, 2, ncp = 1), qf(0.3, 2, 3), besselK(1:2, 0.5, TRUE), lchoose(5, 2))
})

test_that("an iterative function has a kernel to itself", {
  x <- gpuVector(seq(0, 3, length.out = 40L))
  freedom <- gpuVector(1:40 + 0)
  gpuSync(pt(x, freedom))
  used <- counted(sum(2 * pt(x, freedom)))
  expect_identical(used$fallbacks, 0)
  expect_identical(used$launches, counted(sum(2 * x))$launches + 1)
})

# Each call has two kernels or more to compile, so most are left to the soak.
test_that("derivatives agree with differences", {
  calls <- alist(
    pgamma(a, b, lower.tail = lower, log.p = as_log),
    lbeta(a, b) + lchoose(b - 2, 3) + dchisq(a, b, log = as_log) + df(a, b, c, log = as_log) +
      dunif(a, -b, c + 1, as_log),
    besselK(a, b, as_log), besselI(a, -0.4, as_log)
  )
  with_tails <- alist(
    punif(a, -b, c + 1), qunif(p, -b, c), pexp(a, b), qexp(p, b), pweibull(a, b, c),
    qweibull(p, b, c), plnorm(a, b, c), qlnorm(p, b, c), pchisq(a, b), pbeta(a, b, c), pf(a, b, c),
    pt(a - 0.5, b), ppois(2, b), pbinom(2, 7, a), pnbinom(2, b, a), pnbinom(2, b, mu = c),
    qgamma(p, b, c), qchisq(p, b), qbeta(p, b, c), qf(p, b, c), qt(p, b)
  )
  calls <- c(calls, lapply(with_tails, function(code) {
    as.call(c(as.list(code), lower.tail = quote(lower), log.p = quote(as_log)))
  }))
  is_soak <- nzchar(Sys.getenv("CLMATRIX_SOAK"))
  for (code in if (is_soak) calls else calls[1:2]) {
    for (flags in if (is_soak) 0:3 else 2L) {
      lower <- flags %% 2L == 1L
      as_log <- flags >= 2L
      code_in_x <- bquote(with(list(a = x[1:2], b = x[3:4], c = x[5:6]), {
        p <- if (as_log) log(a) else a
        .(code)
      }))
      expect_gradient(code_in_x, c(0.2, 0.93, 0.6, 7.3, 3.1, 0.8), environment())
    }
  }
})

test_that("a derivative that has no formula is an error", {
  for (fn in c(function(x) qpois(0.5, x), function(x) ppois(x, 2), function(x) besselI(1, x),
               function(x) lchoose(9, x), function(x) gpuRpois(1, x))) {
    expect_error(gpuGrad(function(x) sum(fn(x)))(2), "derivative",
                 class = "clmatrix_unsupported_error")
  }
})
