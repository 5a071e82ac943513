skip_without_device()

binary_operators <- c("+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&",
                      "|")
math_functions <- setdiff(getGroupMembers("Math"), c("cumsum", "cumprod", "cummax", "cummin"))
tests <- c("is.na", "is.nan", "is.finite", "is.infinite", "!", "-", "+")

test_that("operators agree on every pair of special values", {
  doubles <- expand.grid(x = specials, y = specials)
  # R leaves open whether NA or NaN wins where they meet, as they do in NA %% 0.
  doubles <- doubles[!(is.na(doubles$x) & doubles$y %in% c(NA, NaN, 0)), ]
  integers <- expand.grid(x = whole_specials, y = whole_specials)
  logicals <- expand.grid(x = c(TRUE, FALSE, NA), y = c(TRUE, FALSE, NA))
  for (operator in lapply(c(binary_operators, "atan2"), as.name)) {
    expect_as_base(code = bquote(.(operator)(V(doubles$x), V(doubles$y))))
    expect_as_base(code = bquote(.(operator)(VF(doubles$x), VF(doubles$y))))
    expect_as_base(code = bquote(.(operator)(V(integers$x), V(integers$y))))
    expect_as_base(code = bquote(.(operator)(V(logicals$x), V(logicals$y))))
  }
})

test_that("functions of one argument agree on special and ordinary values", {
  withr::local_seed(1)
  values <- as_float_values(c(runif(50, -1, 1), runif(50, -30, 30), 1e-15, 1:22))
  for (name in lapply(c(math_functions, tests), as.name)) {
    # These have zeros that no relative error can be asked for near.
    scale <- if (deparse(name) %in% c("lgamma", "digamma", "cospi", "sinpi", "tanpi")) 1 else 0
    expect_as_base(code = bquote(.(name)(V(c(specials, values)))), scale = scale)
    expect_as_base(code = bquote(.(name)(VF(c(specials, values)))), scale = scale)
    expect_as_base(code = bquote(.(name)(M(whole))), scale = scale)
    expect_as_base(code = bquote(.(name)(M(flags))), scale = scale)
    expect_as_base(code = bquote(.(name)(M(titled / 8))), scale = scale)
  }
})

test_that("compiled kernels agree with base R on every function", {
  values <- c(specials, seq(-0.9, 4, length.out = 301))
  # Several functions share a kernel, as each one's turn in a sum that is otherwise zero.
  batches <- split(math_functions, ceiling(seq_along(math_functions) / 6))
  for (batch in batches) {
    x <- rep(values, length(batch))
    turn <- rep(seq_along(batch), each = length(values))
    terms <- Map(function(name, i) bquote(ifelse(V(turn) == .(i), .(as.name(name))(x), 0)),
                 batch, seq_along(batch))
    chain <- Reduce(function(left, right) call("+", left, right), terms)
    in_each_form(forms = list(compiled), expect_as_base(scale = 1, code = bquote({
      x <- V(x)
      .(chain)
    })))
  }
})

test_that("results that base R gives exactly are exact", {
  withr::local_seed(1)
  x <- rnorm(500)
  in_each_form(forms = list(list(), compiled), expect_all_as_base(
    tolerance = 0,
    V(x) * V(x) - V(x) * V(x + 0), 10^V(0:22), 2^V(-60:60), log10(V(10^(-20:20))), gamma(V(1:20)),
    sqrt(V(abs(x))) / 3, V(c(1, 5.5, -7, 0.3)) %/% c(0.1, 2, 2, 0.1)
  ))
})

test_that("rounding follows base R, halves included", {
  x <- c(specials, 0.15, 0.25, 0.35, 2.5, -1.005, 1234.5678, 1e15 + 0.5, 1e-300, 149999, 1e307)
  for (digits in c(-400, -3, -1, 0, 1, 2, 7, 15, 300, NA)) {
    expect_all_as_base(round(V(x), digits), signif(V(x), digits), tolerance = 1e-14,
                       exact_na = !is.na(digits))
  }
  expect_all_as_base(
    round(M(titled / 7)), signif(M(titled / 7)), round(M(whole), 1), round(V(pi), 0:4),
    round(MF(titled / 7), 2), log(M(titled), 2), log(M(titled), base = 10), log(V(specials), 3)
  )
})

test_that("operands recycle, with base R's attributes, warnings and errors", {
  pair <- c(p = 1, q = 2)
  operands <- alist(
    M(wide), M(titled), M(t(wide)), M(matrix(2)), M(matrix(0, 0, 3)), V(named), V(c(u = 7)), V(1:4),
    V(1:12), V(numeric()), 2, pair, titled, NULL, TRUE
  )
  is_ordinary <- !grepl("^[MV]\\(", vapply(operands, deparse1, ""))
  for (i in seq_along(operands)) {
    for (j in which(!is_ordinary[i] | !is_ordinary)) {
      expect_as_base(code = call("-", operands[[i]], operands[[j]]))
      expect_as_base(code = call("<", operands[[i]], operands[[j]]))
    }
  }
})

test_that("recycling and transposes fuse correctly at any size", {
  withr::local_seed(1)
  in_each_form(for (shape in list(c(2, 3), c(67, 131), c(3, 1031))) {
    x <- random_matrix(shape[1L], shape[2L])
    expect_all_as_base(
      M(x) * V(x[, 1L]) - t(M(t(x))), t(t(M(x)) + V(x[1L, ])) > 0, t(M(x > 0)), 2L * M(x > 0) + 1L
    )
  })
})

test_that("types are promoted, and ordinary numbers take a float's type", {
  floats <- gpuMatrix(wide, type = "float")
  expect_identical(typeof(floats * 2), "float")
  expect_identical(typeof(wide - floats), "float")
  expect_identical(typeof(floats + gpuMatrix(whole)), "float")
  expect_identical(typeof(floats + gpuMatrix(wide)), "double")
  expect_identical(typeof(gpuMatrix(flags) + TRUE), "integer")
  expect_all_as_base(M(whole) * 0.5, M(whole)^2L, M(wide) + as.data.frame(unname(wide))[[1L]])
})

test_that("wrong operands are a classed error at the call that names both", {
  x <- gpuMatrix(wide)
  expect_error(x + gpuMatrix(square), "2 x 3 matrix and a 2 x 2", class = "clmatrix_shape_error")
  expect_error(x * "a", "2 x 3 matrix and an object of type character",
               class = "clmatrix_type_error")
  expect_fallbacks_as_base(factor(1:2) * M(wide))
  expect_error(x + list(1), "list", class = "clmatrix_type_error")
})

test_that("a warning that depends on the data comes once, at the wait", {
  x <- expect_silent(sqrt(gpuVector(c(-1, 1))))
  expect_warning(gpuSync(x), "NaNs produced")
  expect_silent(as.vector(x))
  expect_warning(as.vector(gpuVector(.Machine$integer.max) + 1L), "integer overflow")
})
