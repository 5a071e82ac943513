# Problems from More, Garbow and Hillstrom, "Testing unconstrained optimization software" (1981).
# Each is a sum of squared residuals, with the standard start and the published minima, local ones
# included.

# A step along the imaginary axis gives each derivative to full precision.
least_squares <- function(start, minima, residuals) {
  tiny <- 1e-100
  list(
    start = start,
    minima = minima,
    fn = function(x) sum(residuals(x)^2),
    gr = function(x) {
      twice <- 2 * residuals(x)
      along <- function(i) sum(twice * Im(residuals(x + tiny * 1i * (seq_along(x) == i)))) / tiny
      vapply(seq_along(x), along, 0)
    }
  )
}

# The minima are published to six digits.
reaches_minimum <- function(problem, value) {
  any(abs(value - problem$minima) <= 1e-5 * problem$minima + 1e-8)
}

rosenbrock_residuals <- function(x) {
  x <- matrix(x, 2)
  c(10 * (x[2, ] - x[1, ]^2), 1 - x[1, ])
}

powell_residuals <- function(x) {
  x <- matrix(x, 4)
  c(x[1, ] + 10 * x[2, ], sqrt(5) * (x[3, ] - x[4, ]), (x[2, ] - 2 * x[3, ])^2,
    sqrt(10) * (x[1, ] - x[4, ])^2)
}

grid_10 <- 1:10 / 11

mgh_problems <- list(
  rosenbrock = least_squares(c(-1.2, 1), 0, rosenbrock_residuals),
  freudenstein_roth = least_squares(c(0.5, -2), c(0, 48.9842), function(x) {
    x[1] + c(-13 + ((5 - x[2]) * x[2] - 2) * x[2], -29 + ((x[2] + 1) * x[2] - 14) * x[2])
  }),
  powell_badly_scaled = least_squares(c(0, 1), 0, function(x) {
    c(1e4 * x[1] * x[2] - 1, sum(exp(-x)) - 1.0001)
  }),
  brown_badly_scaled = least_squares(c(1, 1), 0, function(x) {
    c(x[1] - 1e6, x[2] - 2e-6, x[1] * x[2] - 2)
  }),
  beale = least_squares(c(1, 1), 0, function(x) c(1.5, 2.25, 2.625) - x[1] * (1 - x[2]^(1:3))),
  jennrich_sampson = least_squares(c(0.3, 0.4), 124.362, function(x) {
    i <- 1:10
    2 + 2 * i - exp(i * x[1]) - exp(i * x[2])
  }),
  helical_valley = least_squares(c(-1, 0, 0), 0, function(x) {
    # Complex atan() loses a tiny imaginary part, so it is carried by the derivative.
    ratio <- x[2] / x[1]
    angle <- atan(Re(ratio)) + (ratio - Re(ratio)) / (1 + Re(ratio)^2)
    turn <- angle / (2 * pi) + (Re(x[1]) < 0) / 2
    c(10 * (x[3] - 10 * turn), 10 * (sqrt(x[1]^2 + x[2]^2) - 1), x[3])
  }),
  bard = least_squares(c(1, 1, 1), c(8.21487e-3, 17.4286), function(x) {
    y <- c(14, 18, 22, 25, 29, 32, 35, 39, 37, 58, 73, 96, 134, 210, 439) / 100
    u <- 1:15
    y - x[1] - u / ((16 - u) * x[2] + pmin(u, 16 - u) * x[3])
  }),
  gaussian = least_squares(c(0.4, 1, 0), 1.12793e-8, function(x) {
    side <- c(9, 44, 175, 540, 1295, 2420, 3521)
    x[1] * exp(-x[2] * ((8 - 1:15) / 2 - x[3])^2 / 2) - c(side, 3989, rev(side)) / 1e4
  }),
  meyer = least_squares(c(0.02, 4000, 250), 87.9458, function(x) {
    y <- c(34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744, 8261, 7030, 6005, 5147, 4427,
           3820, 3307, 2872)
    x[1] * exp(x[2] / (45 + 5 * 1:16 + x[3])) - y
  }),
  gulf = least_squares(c(5, 2.5, 0.15), 0, function(x) {
    t <- 1:99 / 100
    gap <- 25 + (-50 * log(t))^(2 / 3) - x[2]
    exp(-(gap * sign(Re(gap)))^x[3] / x[1]) - t
  }),
  box_3d = least_squares(c(0, 10, 20), 0, function(x) {
    t <- 1:10 / 10
    exp(-t * x[1]) - exp(-t * x[2]) - x[3] * (exp(-t) - exp(-10 * t))
  }),
  powell_singular = least_squares(c(3, -1, 0, 1), 0, powell_residuals),
  wood = least_squares(c(-3, -1, -3, -1), 0, function(x) {
    c(10 * (x[2] - x[1]^2), 1 - x[1], sqrt(90) * (x[4] - x[3]^2), 1 - x[3],
      sqrt(10) * (x[2] + x[4] - 2), (x[2] - x[4]) / sqrt(10))
  }),
  kowalik = least_squares(c(0.25, 0.39, 0.415, 0.39), c(3.07505e-4, 1.02734e-3), function(x) {
    y <- c(1957, 1947, 1735, 1600, 844, 627, 456, 342, 323, 235, 246) / 1e4
    u <- c(4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625)
    y - x[1] * (u^2 + u * x[2]) / (u^2 + u * x[3] + x[4])
  }),
  brown_dennis = least_squares(c(25, 5, -5, -1), 85822.2, function(x) {
    t <- 1:20 / 5
    (x[1] + t * x[2] - exp(t))^2 + (x[3] + x[4] * sin(t) - cos(t))^2
  }),
  osborne_1 = least_squares(c(0.5, 1.5, -1, 0.01, 0.02), 5.46489e-5, function(x) {
    y <- c(844, 908, 932, 936, 925, 908, 881, 850, 818, 784, 751, 718, 685, 658, 628, 603, 580,
           558, 538, 522, 506, 490, 478, 467, 457, 448, 438, 431, 424, 420, 414, 411, 406) / 1000
    t <- 10 * 0:32
    y - x[1] - x[2] * exp(-t * x[4]) - x[3] * exp(-t * x[5])
  }),
  biggs_exp6 = least_squares(c(1, 2, 1, 1, 1, 1), c(0, 5.65565e-3), function(x) {
    t <- 1:13 / 10
    y <- exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t)
    x[3] * exp(-t * x[1]) - x[4] * exp(-t * x[2]) + x[6] * exp(-t * x[5]) - y
  }),
  watson = least_squares(numeric(9), 1.39976e-6, function(x) {
    powers <- outer(1:29 / 29, 0:8, "^")
    c(powers[, 1:8] %*% (1:8 * x[-1]) - (powers %*% x)^2 - 1, x[1], x[2] - x[1]^2 - 1)
  }),
  extended_rosenbrock = least_squares(rep(c(-1.2, 1), 5), 0, rosenbrock_residuals),
  extended_powell = least_squares(rep(c(3, -1, 0, 1), 3), 0, powell_residuals),
  penalty_1 = least_squares(as.double(1:10), 7.08765e-5, function(x) {
    c(sqrt(1e-5) * (x - 1), sum(x^2) - 1 / 4)
  }),
  penalty_2 = least_squares(rep(0.5, 10), 2.93660e-4, function(x) {
    grown <- exp(x / 10)
    y <- exp(2:10 / 10) + exp(1:9 / 10)
    c(x[1] - 0.2, sqrt(1e-5) * c(grown[-1] + grown[-10] - y, grown[-1] - exp(-1 / 10)),
      sum(10:1 * x^2) - 1)
  }),
  variably_dimensioned = least_squares(1 - 1:10 / 10, 0, function(x) {
    total <- sum(1:10 * (x - 1))
    c(x - 1, total, total^2)
  }),
  # The second minimum is not in the paper; descent methods reach it from this start.
  trigonometric = least_squares(rep(0.1, 10), c(0, 2.79506e-5), function(x) {
    10 - sum(cos(x)) + 1:10 * (1 - cos(x)) - sin(x)
  }),
  brown_almost_linear = least_squares(rep(0.5, 10), c(0, 1), function(x) {
    c(x[-10] + sum(x) - 11, prod(x) - 1)
  }),
  boundary_value = least_squares(grid_10 * (grid_10 - 1), 0, function(x) {
    2 * x - c(0, x[-10]) - c(x[-1], 0) + (x + grid_10 + 1)^3 / (2 * 11^2)
  }),
  integral_equation = least_squares(grid_10 * (grid_10 - 1), 0, function(x) {
    weights <- outer(grid_10, grid_10, function(a, b) pmin(a, b) * (1 - pmax(a, b)))
    x + drop(weights %*% (x + grid_10 + 1)^3) / 22
  }),
  broyden_tridiagonal = least_squares(rep(-1, 10), 0, function(x) {
    (3 - 2 * x) * x - c(0, x[-10]) - 2 * c(x[-1], 0) + 1
  }),
  broyden_banded = least_squares(rep(-1, 10), 0, function(x) {
    band <- outer(1:10, 1:10, function(i, j) j != i & j >= i - 5 & j <= i + 1)
    x * (2 + 5 * x^2) + 1 - drop(band %*% (x * (1 + x)))
  }),
  linear_full_rank = least_squares(rep(1, 10), 10, function(x) c(x, numeric(10)) - sum(x) / 10 - 1),
  linear_rank_1 = least_squares(rep(1, 10), 380 / 82, function(x) 1:20 * sum(1:10 * x) - 1),
  linear_rank_1_zeros = least_squares(rep(1, 10), 454 / 74, function(x) {
    c(0:18, 0) * sum(2:9 * x[2:9]) - 1
  }),
  chebyquad = least_squares(1:8 / 9, 3.51687e-3, function(x) {
    polynomials <- list(1, 2 * x - 1)
    for (i in 2:8) polynomials[[i + 1]] <- (4 * x - 2) * polynomials[[i]] - polynomials[[i - 1]]
    integrals <- c(rbind(0, -1 / (c(2, 4, 6, 8)^2 - 1)))
    unlist(lapply(polynomials[-1], mean)) - integrals
  })
)
