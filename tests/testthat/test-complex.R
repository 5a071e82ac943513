skip_without_device()

z <- c(a = 1.5 - 2i, b = -0.25 + 0.5i, c = 3i, d = -2 - 0.125i, e = 0.75 + 0i, f = 1 + 1i)
w <- c(2 + 1i, -1i, 0.5 - 3i, -1.25 + 0i, 4 + 4i, -0.5 - 0.5i)
x <- c(0.5, -1, 2, 3.5, -0.25, 1)
m <- matrix(w, 2, dimnames = list(c("p", "q"), NULL))
gaps <- c(1 + 2i, NA, complex(real = 3, imaginary = NaN), -1i)

test_that("the constructors make both precisions, from any numbers", {
  expect_all_as_base(V(z), M(m), A(array(w, c(1, 2, 3))), ZF(m), V(complex()), V(gaps), ZF(gaps))
  expect_identical(typeof(gpuVector(z)), "complex")
  expect_identical(typeof(gpuMatrix(m, type = "complex float") * 2i), "complex float")
  expect_identical(typeof(gpuVector(x, type = "float") + w), "complex float")
  expect_identical(typeof(gpuVector(w, type = "complex float") + gpuVector(x)), "complex")
  expect_identical(gpuVector(c(1L, NA), type = "complex")[], as.complex(c(1L, NA)))
  expect_identical(gpuVector(gpuVector(c(TRUE, NA)), type = "complex")[], as.complex(c(TRUE, NA)))
  expect_identical(gpuVector(length = 2, type = "complex float")[], complex(2))
  expect_identical(gpuMatrix(w, 2, byrow = TRUE)[], matrix(w, 2, byrow = TRUE))
  expect_identical(gpuMatrix(data.frame(a = w, b = x))[], cbind(a = w, b = x))
  expect_identical(as.complex(gpuVector(z)), as.complex(z))
  expect_all_as_base(
    complex(real = V(x), imaginary = 2:3), complex(8, imaginary = V(1:2)),
    complex(modulus = V(x), argument = 1:2), complex(3), `mode<-`(M(Re(m)), "complex")
  )
  expect_error(gpuVector(z, type = "float"), "Re\\(\\)", class = "clmatrix_type_error")
  expect_output(print(gpuMatrix(m)), "gpuMatrix complex \\[2 x 3\\].*0.5.-3")
  skip_without_two_devices()
  expect_error(gpuVector(z, device = 1:2), "not split", class = "clmatrix_argument_error")
  expect_identical(gpuDevice(gpuVector(gpuVector(z), device = 2) * 2), 2L)
  expect_fallbacks_as_base(VS(x) * 1i, fft(VS(x)))
})

test_that("they are saved as their values", {
  for (type in c("complex", "complex float")) {
    loaded <- unserialize(serialize(gpuMatrix(m, type = type), NULL))
    expect_identical(unclass(loaded)[, ], m)
    expect_identical(typeof(loaded * 2), type)
    expect_identical((loaded * 2)[], m * 2)
  }
})

test_that("operators are base R's", {
  expect_all_as_base(
    V(z) + V(w), V(z) - x, 2i * V(x), V(1:6) * w, M(m) / V(w), 1 / V(z), -V(z), +M(m), V(z) * 1:4,
    M(m) + t(m), V(z) == w, V(gaps) != 2, V(z)^2, V(z)^-3L, V(z)^0, V(z)^V(w), 2^V(w), V(x)^0.5i,
    V(z) < 1, V(z) %% 2, V(complex()) * 1i, V(c(TRUE, NA)) + 1i, ZF(z) * w / V(x), ZF(z)^1.5,
    is.na(V(gaps)), is.nan(V(gaps)), is.finite(V(gaps)), is.infinite(V(z / 0)), anyNA(V(gaps)),
    V(c(1e300 + 1e300i, 1e-300i)) / c(2e300 - 1e300i, 1e-300), Mod(V(c(3e300 + 4e300i, 3e-300i))),
    ifelse(V(x) > 0, V(z), 0), ifelse(V(x) > 9, z, x), ifelse(x > 0, 1i, V(x)),
    ifelse(V(logical()), 1i, V(z)), all.equal(V(z), z), all.equal(w, V(w) * 1.1)
  )
  expect_as_base(V(c(0i, 0i, 0i, 0i, NA))^c(2, 0, -1, 1, 0))
})

test_that("whole exponents are multiplied out, element by element", {
  bases <- c(2, -1i, -1i, 1 + 1i, 3i, NA, 2, 4)
  exponents <- c(40, 2, 6, -4, 0, 0, 1, 1)
  expect_identical((gpuVector(bases)^exponents)[], bases^exponents)
  expect_all_as_base(sqrt(V(c(-1i, -2i))^c(2, 2)), Arg(V(c(-1i, -1i))^V(c(2L, 6L))),
                     V(z)^c(2, 0.5, -3, 2 + 1i, NA, 1), ZF(2 + 0i)^(0:6) == 2^(0:6),
                     exact_na = FALSE)
  whole <- c(2, -1, 0, 1, 3, 0.5)
  expect_gradients(x, Re((x + 1i)^whole), Im((x * 1i + 1)^whole))
  expect_gradients(whole, Im(w^x), Re(w^(whole + 1i * (x - whole))))
  expect_hessian(quote(Re((x + 1i)^x)), whole, environment())
})

test_that("a product is right although stretches of it leave the range", {
  expect_equal(prod(gpuVector(1 - exp(2i * pi * (1:8191) / 8192))), 8192 + 0i)
  expect_equal(prod(gpuVector(1 - exp(2i * pi * (1:1023) / 1024), type = "complex float")),
               1024 + 0i, tolerance = 1e-3)
  vanishing <- c(0, rep(10, 1000)) + 0i
  expect_all_as_base(prod(V(rep(c(1e-3, 1e3), each = 200) + 0i)), prod(V(vanishing)),
                     cumprod(V(vanishing)), cumprod(V(c(1e-300i, 1e300, 1e300i))), prod(V(2i)),
                     atan(V(1e308 + 0i)))
})

test_that("products and quotients of infinite numbers follow C, as R's do", {
  parts <- c(0, -2, Inf, -Inf, NaN)
  values <- complex(real = rep(parts, 5), imaginary = rep(parts, each = 5))
  left <- rep(values, 25)
  right <- rep(values, each = 25)
  expect_all_as_base(Re(V(left) * right), Im(V(left) * right), Mod(V(values)))
  expect_all_as_base(V(c(1 + 1i, 0)) / 0, 1 / V(complex(real = Inf, imaginary = c(1, Inf))))
})

test_that("functions are base R's, on their cuts too", {
  cuts <- c(2, -2, 2i, -2i, 0.5, 1e-9 + 1e-9i, 1 + 1e-9 + 1e-9i, 20 - 3i, -1 + 1e-7i, NA)
  for (name in c("Re", "Im", "Mod", "Arg", "Conj", "abs", "sqrt", "exp", "log", "log2", "log10",
                 "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "asinh",
                 "atanh")) {
    expect_as_base(code = call(name, quote(V(c(z, cuts)))), exact_na = FALSE)
    expect_as_base(code = call(name, quote(ZF(m))))
  }
  expect_all_as_base(
    sqrt(V(complex(real = c(-4, -4, 0), imaginary = c(0, -0, 0)))), exp(V(c(800, -800) + 0i)),
    Re(exp(V(c(710 + 1i, 720 + pi / 2 * 1i)))), sinh(V(-710.6 + 1i)), cosh(V(-710.6 + 1i)),
    tanh(V(c(900 + 1i, -900))), log(V(z), 3), log(V(z), base = 2i), round(V(z) / 3, 2), floor(V(z)),
    cumsum(V(z)), cumprod(V(z)), cumprod(M(m)), cummax(V(z)), cumprod(V(complex()))
  )
  for (name in c("Re", "Im", "Mod", "Arg", "Conj")) {
    expect_as_base(code = call(name, quote(V(c(a = -1, b = 0, c = -0, d = NA, e = Inf)))))
    expect_as_base(code = call(name, quote(M(matrix(-1:2, 2)))))
  }
})

test_that("sums and products are base R's", {
  expect_all_as_base(
    exact_na = FALSE,
    sum(V(z)), sum(V(x), 2i, V(w)), sum(V(gaps), na.rm = TRUE), sum(V(gaps)), mean(M(m)),
    mean(V(gaps), na.rm = TRUE), prod(V(z)), prod(V(w[-1]), 2), prod(V(gaps), na.rm = TRUE),
    prod(V(complex())), sum(V(complex())), max(V(z)), mean(V(z), trim = 0.2), rowSums(M(m)),
    colMeans(M(m)), M(m) %*% t(m), M(m) %*% x[1:3], M(Re(m)) %*% w[1:3], crossprod(M(m)),
    tcrossprod(Re(m), M(m)), V(z) %*% V(w), M(m) %*% M(m), ZF(m) %*% Conj(t(ZF(m)))
  )
})

test_that("elements move as real ones do", {
  expect_all_as_base(
    V(z)[2], V(z)[["c"]], V(z)[-1], V(z)[c(9, NA, 1)], V(z)[V(x) > 0], M(m)["q", ], M(m)[2, 3],
    M(m)[, 2, drop = FALSE], `[<-`(V(z), 2:3, value = 1:2), `[<-`(V(x), 8, value = 1i),
    `[<-`(V(1:3), V(2L), value = V(1i)), `[<-`(V(z), Re(V(z)) > 0, value = 0),
    `[[<-`(M(m), 2, 2, value = 5i), `[<-`(V(z), 1:3, value = w[1:2]),
    `[<-`(VF(x), 1, value = 2i), c(V(z), x, V(1:2), NULL),
    c(V(x), k = 1i), cbind(M(m), a = 1:2, b = 1i), rbind(V(x), w), t(M(m)), rev(V(z)),
    rep(V(z), 2, each = 2), head(M(m), 1), diff(V(z)), diag(M(m)), diag(V(w)), `length<-`(V(z), 8),
    aperm(A(array(w, c(1, 2, 3)))), `dim<-`(V(w), 3:2), `names<-`(V(w), letters[1:6]), V(x)[1i]
  )
})

test_that("whatever has no complex form gives base R's answer", {
  square <- matrix(c(2, 1i, -1i, 3), 2)
  expect_fallbacks_as_base(
    sort(V(w)), solve(M(square)), eigen(M(square))$values, isSymmetric(M(square)), signif(V(z), 1),
    unique(V(c(w, w))), outer(V(w), x), sweep(M(m), 2, 1:3), summary(V(z)), V(z) & TRUE, !V(z),
    as.numeric(V(z)), as.character(V(z)), c(V(z), "a"), V(z) * ts(x), var(V(w)), rle(V(w)),
    weighted.mean(V(w), x), match(V(w), w[2]), median(V(w)), all.equal(V(w), x), norm(M(m)),
    table(list(V(c(w, w))))
  )
  for (code in alist(gpuIndex(gpuMatrix(m)), gpuGrad(sum)(gpuVector(z)), gpuSparse(gpuMatrix(m)),
                     gpuDistance(gpuMatrix(m)))) {
    expect_error(falling_back(eval(code)), class = "clmatrix_error")
  }
  expect_error(gpuGrad(function(x) sum(x * 1i))(x), "must return real numbers")
  expect_error(falling_back(rowsum(gpuVector(z), seq_along(z))), "not complex")
})

test_that("derivatives pass through complex values", {
  for (name in c("Conj", "sqrt", "exp", "log", "sin", "cos", "tanh", "asin", "acos", "atan",
                 "cumprod", "prod", "mean")) {
    code <- bquote(Re(.(as.name(name))(x[1:3] + 1i * x[4:6] - 0.4) * (1 - 2i)))
    expect_gradient(code, x, environment())
  }
  expect_gradients(
    x, Mod(x * w), Arg(w / (x + 2i)), Im((x + 1i) / (rev(x) * 1i + 2)), Re((x + 1i)^-2), Im(w^x),
    Mod(complex(real = x, imaginary = x[2]) %*% w), Im(c(1i, x[1] * 2i, sum(x * w))),
    Im(sapply(1:3, function(k) exp(1i * k * x[k]))), Re(as.complex(x)^2), Mod(x - x[1] + 0i)^2,
    Im(matrix(x * w, 2)[2, ]), Im(vapply(1:2, function(k) x[k] * 1i, 0i)),
    Mod(local({
      held <- complex(3)
      held[2] <- x[1] + 2i
      held + 1
    }))
  )
  for (code in alist(Mod(x * w + 1), Re((x + 1i) / (rev(x) + 2i)), Im(sqrt(x + 1i)))) {
    expect_hessian(code, x, environment())
  }
  expect_equal(gpuHessian(function(x) sum(Mod(x * 2i)^2))(c(0, 1))$hessian, diag(8, 2))
  expect_true(is.na(gpuHessian(function(x) Mod(x * 2i))(0)$hessian))
  expect_error(gpuGrad(function(x) sum(Re(acosh(x + 1i))))(x), class = "clmatrix_unsupported_error")
})

test_that("compiled and batched functions take and give them", {
  withr::local_options(clmatrix.fallback = "error")
  fn <- function(z, x) list(each = z * x / sum(z), total = sum(z^2) * 2i, size = Mod(z[1]), x + 0i)
  fast <- gpuCompile(fn)
  for (k in 1:4) {
    expect_equal(downloaded(fast(gpuVector(w + k), gpuVector(x * k))), fn(w + k, x * k))
  }
  expect_output(print(fast), "1 recording: 3 replays")
  expect_as_loop(fn, unname(m), matrix(x, 2))
  expect_as_loop(function(z) if (Re(z) > 0) sqrt(z) else 1, w)
  expect_as_base(apply(M(m), 1, function(z) Conj(z) / prod(z)))
  expect_work_constant(function(size) gpuMap(function(z) z / sum(z), gpuMatrix(1i, 3, size)))
})

test_that("a chain of them is fused", {
  on_device <- gpuSync(gpuVector(w))
  work <- counted(sum(Mod(exp(on_device) * Conj(on_device) + 1)))
  expect_lte(work$launches, 2)
  expect_identical(counted(Re(on_device))$launches, 0)
})
