skip_without_device()

mixed <- c(1.3, -0.7, 2.4, -1.9, 0.6, 3.2)
tall <- matrix(c(mixed, 0.62, 1.44, 0.26, 1.88, 1.12, 0.86), 4)
square <- matrix(c(4, 0.3, -0.8, 1, 3, 0.2, 0.5, -0.7, 5), 3)
hessian_at <- function(at, fn) gpuHessian(fn)(at)$hessian

test_that("a Hessian comes with the value and the gradient, in the kind of its argument", {
  rosenbrock <- function(x, steep) steep * (x[2] - x[1]^2)^2 + (1 - x[1])^2
  want <- matrix(c(1330, 480, 480, 200), 2, dimnames = list(c("a", "b"), c("a", "b")))
  expect_equal(gpuHessian(rosenbrock)(c(a = -1.2, b = 1), steep = 100),
               list(value = 24.2, gradient = c(a = -215.6, b = -88), hessian = want))
  on_device <- gpuHessian(function(x) sum(x^3))(gpuMatrix(1:4, 2, type = "float"))
  expect_identical(typeof(on_device$hessian), "float")
  expect_identical(on_device$hessian[], diag(6 * 1:4))
  expect_identical(dim(on_device$gradient), c(2L, 2L))
  expect_identical(hessian_at(1:2, sum), matrix(0, 2, 2))
  expect_identical(hessian_at(1:2, function(x) 3), matrix(0, 2, 2))
  expect_identical(hessian_at(1, function(x) x + NA), matrix(NaN))
  expect_identical(hessian_at(numeric(), sum), matrix(0, 0, 0))
  expect_error(gpuHessian(exp)(1:2), "gpuHessian.*one number", class = "clmatrix_argument_error")
})

test_that("a Jacobian is right whether the value or the argument is the longer", {
  got <- gpuJacobian(function(x) c(sum = sum(x), product = prod(x)))(c(a = 2, b = 3, c = 4))
  expect_equal(got, list(value = c(sum = 9, product = 24),
                         jacobian = rbind(sum = c(a = 1, b = 1, c = 1), product = c(12, 8, 6))))
  times <- 1:5 / 2
  decay <- gpuJacobian(function(p) p[1] * exp(-p[2] * times))(c(3, 0.4))
  expect_equal(decay$jacobian, cbind(1, -3 * times) * exp(-0.4 * times))
  spread <- function(x) solve(square + x[1], outer(cumprod(x[c(1, 2, 2)]), x))
  got <- gpuJacobian(spread)(c(0.5, 2))
  expect_equal(got$value, spread(c(0.5, 2)))
  want <- lapply(1:6, function(i) difference_quotients(function(x) spread(x)[i], c(0.5, 2)))
  expect_equal(got$jacobian, do.call(rbind, want), tolerance = 1e-8)
  expect_identical(gpuJacobian(function(x) 1:3)(1:2)$jacobian, matrix(0, 3, 2))
  expect_identical(gpuJacobian(function(x) x * c(2, NA))(1)$jacobian, matrix(c(2, NaN)))
  expect_identical(gpuJacobian(function(x) x[0])(1:2)$jacobian, matrix(0, 0, 2))
  expect_error(gpuJacobian(function(x) list(x))(1), "numbers", class = "clmatrix_argument_error")
})

test_that("fn runs once, and the sweeps neither wait nor upload", {
  calls <- 0
  design <- gpuMatrix(tall)
  fn <- function(x) {
    calls <<- calls + 1
    sum(exp(design %*% x)) + sum(solve(diag(x) + 9, x))
  }
  start <- gpuVector(1:3 / 4)
  once <- counted(gpuGrad(fn)(start))
  thrice <- counted(gpuHessian(fn)(start))
  expect_identical(calls, 2)
  expect_identical(thrice[c("uploads", "download_bytes")], once[c("uploads", "download_bytes")])
})

test_that("gpuGrad() nests, and keeps its levels apart", {
  slope <- function(fn) function(x) gpuGrad(fn)(x)$gradient
  expect_equal(slope(slope(slope(function(x) x^5)))(2), 240)
  expect_equal(slope(function(x) x * slope(function(y) x + y)(1))(1), 1)
  expect_equal(slope(function(x) x * slope(function(y) x * y)(x))(3), 6)
  expect_equal(slope(function(x) gpuGrad(function(y) x * y^2)(x)$value)(2), 12)
  expect_equal(slope(function(x) gpuGrad(function(y) x^2)(1)$value)(2), 4)
  expect_equal(slope(function(x) x * gamma(gpuGrad(function(y) y^2)(2)$gradient))(1), 6)
  expect_equal(slope(function(x) sum(gpuHessian(function(y) sum(y^4))(x)$hessian))(1:2), c(24, 48))
  expect_equal(slope(function(x) sum(gpuJacobian(function(y) y^(2:3))(x)$jacobian))(2), 14)
  leaking <- function(x) {
    kept <- NULL
    gpuGrad(function(y) kept <<- x * y)(1)
    kept * x
  }
  expect_error(gpuGrad(leaking)(1), "earlier call", class = "clmatrix_unsupported_error")
  guarded <- function(x) tryCatch(x[], error = function(error) gpuGrad(sum)(1)$value)
  expect_error(gpuGrad(guarded)(1), class = "clmatrix_unsupported_error")
})

test_that("every primitive of the graph has its second derivative", {
  expect_hessians(
    mixed, x[1] * exp(x) / rev(x), x[c(3, 1, 3)]^2, pmax(x, 1)^3, outer(x, x[1:2]), prod(x),
    replace(x, 2:3, x[5:6]^2), replace(x, c(4, 1), x[2]^2), c(x^2, 1, x), mean(x^2), max(x^3),
    cumsum(x^2), cumprod(x), cummax(x)^2, sort(x)^2, sum((x * c(1, NA))^2, na.rm = TRUE),
    ifelse(x > 0, sqrt(x * (x > 0)), x^2)
  )
  expect_hessians(c(2, 0, 3, 0), prod(x), cumprod(x), prod(x[1:3]))
  expect_equal(hessian_at(c(1e-150, 2e-150, 5e-150), prod)[1:3] * 1e150, c(0, 5, 2))
  expect_hessians(
    tall, crossprod(x), x %*% x[1:3, ], x %*% x[1, ], rowsum(x, c(2, 1, 2, 2))^2, cor(x),
    gpuDistance(x), gpuDistance(x, x[1:2, ]^2, "minkowski", p = 3)
  )
  expect_hessians(rbind(c(0, 1), c(0, 3)), gpuDistance(x, method = "minkowski", p = 2))
  expect_hessians(
    square, chol(x), chol2inv(x), backsolve(x, x[1, ]), solve(x[3:1, ]), solve(x, t(x)[, 1:2]),
    determinant(x)$modulus, det(x[c(2, 1, 3), ]) / 50
  )
  sparse <- gpuSparse(square * (square > 0))
  expect_hessians(mixed[1:3], (sparse * x[1]) %*% x^2)
})

test_that("a second derivative is right where a formula takes a shortcut", {
  expect_hessians(c(0.4, 1, 2), x[1]^x[3], x[1]^x[2], dgamma(x[1], x[2], x[3], log = TRUE),
                  dbeta(x[1], x[2], x[2]), dweibull(x[1], x[2], x[3], log = TRUE))
  expect_identical(hessian_at(0, function(x) x^2 + x^1 + x^0), matrix(2))
})

test_that("a second derivative that cannot be had is not a number", {
  expect_identical(gpuHessian(function(x) dpois(1, x))(0)[-1L],
                   list(gradient = 1, hessian = matrix(NaN)))
  softplus <- function(x) sum(pmax(x, 0) + log1p(exp(-abs(x))))
  expect_equal(hessian_at(0:1, softplus), diag(c(NaN, dlogis(1))))
  expect_error(hessian_at(matrix(1:9, 3), det), class = "clmatrix_singular_error")
})

test_that("gpuSolve() is differentiated, twice, in its matrix and its right side", {
  solving <- function(a, b) if (is_device(a)) gpuSolve(a, b, "gmres", 1e-13) else solve(a, b)
  expect_gradients(square, solving(x, x[1, ]^2), solving(t(x), x[, 1:2]))
  expect_hessians(square, solving(x, x[1, ]))
  stored <- square * (square > 0)
  sparse <- gpuSparse(stored)
  of_sparse <- function(x) sum(gpuSolve(sparse^x[1], x, "bicgstab", 1e-13)^2)
  of_dense <- function(x) sum(solve((stored > 0) * (stored + (stored == 0))^x[1], x)^2)
  expect_equal(gpuHessian(of_sparse)(c(1.2, 2, 3)), gpuHessian(of_dense)(c(1.2, 2, 3)))
  # The first guess is exact, so only the second solve fails.
  unfinished <- function(b) sum(gpuSolve(square, b, "gmres", maxit = 0, start = c(1, 0, 0)))
  expect_error(gpuGrad(unfinished)(square[, 1]), "derivative did not converge")
})

test_that("eigenvalues, singular values and their vectors are differentiated", {
  rooted <- function(e) e$vectors %*% (sqrt(e$values) * t(e$vectors))
  polar <- function(s) s$u %*% t(s$v)
  expect_gradients(square, eigen(x, TRUE, only.values = TRUE)$values, rooted(eigen(x, TRUE)),
                   eigen(crossprod(x))$vectors[, 1]^2, polar(svd(x)))
  expect_gradients(tall, svd(x, 0, 0)$d, polar(svd(x)), polar(svd(t(x))), svd(x, 1, 0)$u^2,
                   svd(x, nu = 4)$u[, 1:3]^2, svd(x[, 1])$d)
  expect_hessians(square, eigen(x, TRUE)$values, rooted(eigen(x, TRUE)))
  expect_hessians(tall, svd(x)$d, polar(svd(x)))
  largest <- function(x) eigen(x)$values[1]
  expect_equal(gradient_at(matrix(c(2, 1, 1, 2), 2), largest), matrix(0.5, 2, 2))

  expect_equal(gradient_at(diag(2), function(x) sum(log(eigen(x)$values))), diag(2))
  expect_gradients(diag(c(3, 1, 1)), eigen(x, TRUE)$vectors[, 1]^2)
  undetermined <- c(function(x) rooted(eigen(x[1:2, ], TRUE)), function(x) polar(svd(x)),
                    function(x) svd(x * 1:3, nu = 3)$u, function(x) svd(x * c(1, 0, 0))$u)
  for (fn in undetermined) {
    expect_error(gradient_at(diag(1, 3, 2), function(x) sum(fn(x))), "does not determine",
                 class = "clmatrix_unsupported_error")
  }
})

test_that("QR factors and least squares are differentiated, at any rank and shape", {
  aliased <- function(x) qr(cbind(x[, 1], 2 * x[, 1], x[, 2]))
  expect_gradients(
    tall, qr.solve(x[, 1:2], x[, 3]), qr.coef(qr(x), cbind(1:4, x[, 1]^2)), qr.solve(tall, x),
    qr.R(qr(x)), qr.Q(qr(x), complete = TRUE), qr.resid(qr(x[, 1:2]), x[, 3]), qr(x)$qr,
    qr.R(qr(t(x))), qr.coef(aliased(x), x[, 3]), qr.fitted(aliased(x), x[, 3]), qr.R(qr(t(x[1, ])))
  )
  expect_gradients(square, qr.solve(x), qr.Q(qr(x)))
  expect_hessians(tall, qr.solve(x[, 1:2], x[, 3]), qr.R(qr(x)))
  expect_error(gradient_at(tall, function(x) sum(qr.R(aliased(x)))), "beyond the rank")
})

test_that("backward passes are recorded and replayed, and so is what they go through", {
  fn <- function(x) {
    sum(solve(x, 1:3), det(x), determinant(x)$modulus, chol(x), gpuSolve(x, 1:3, "gmres"),
        qr.solve(x[, 1:2], 1:3), eigen(x, TRUE)$vectors[, 1]^2, svd(x, 1, 0)$u^2, cumprod(x))
  }
  points <- lapply(c(1, 1.1, 1.2), function(by) gpuMatrix(square + by * diag(3)))
  replayed <- gpuCompile(gpuGrad(fn))
  for (x in points) expect_equal(downloaded(replayed(x)), downloaded(gpuGrad(fn)(x)))
  expect_output(print(replayed), "1 recording: 2 replays")
  compiled_fn <- gpuCompile(fn)
  compiled_fn(points[[1L]])
  for (x in points) expect_equal(downloaded(gpuGrad(compiled_fn)(x)), downloaded(gpuGrad(fn)(x)))
  power <- function(x) x[1]^x[2]
  slopes <- gpuCompile(function(x) gpuGrad(power)(x)$gradient)
  slopes(gpuVector(c(3, 2)))
  expect_equal(gpuJacobian(slopes)(c(3, 2))$jacobian, hessian_at(c(3, 2), power))
})
