skip_without_device()

v <- c(1, 2, 3, 4)

test_that("R's own C code reads a device object", {
  expect_fallbacks_as_base(
    c(0, V(v)), max(0, V(v)), v[V(v) > 2], `[<-`(wide, 1:2, V(c(9, 8))), if (V(5) > 1) "yes",
    isTRUE(V(5) > 1), stopifnot(V(v) > 0), Reduce(`+`, V(v)), unlist(list(V(v), 5)),
    sapply(1:3, function(i) M(wide)[, i] * 2), base::colSums(M(titled)), sprintf("%.1f", V(v)),
    stats::dnorm(M(titled)), match(3, V(v)), besselJ(V(named), 0), rep(1:2, each = V(3L)),
    compiler::cmpfun(function(x) for (e in x) if (e > 2) return(e))(V(v)), nchar(V(11)),
    stats::fft(V(v)),
    base::drop(M(t(v))) + 1, c(0, MF(wide)), c(NA, M(flags)), c(na.exclude(V(c(1, NA))))
  )
})

test_that("functions of stats and of other packages take device objects", {
  expect_fallbacks_as_base(
    c(table(V(c(1, 2, 2)))), as.integer(cut(V(v), 2)), split(V(v), c(1, 1, 2, 2)), aperm(M(wide)),
    mad(V(v)), t.test(V(v))$p.value, hist(V(sin(1:30)), plot = FALSE)$counts,
    unname(coef(lm(V(cars$dist) ~ I(V(cars$speed)^2)))), cov2cor(M(crossprod(square))),
    unname(coef(glm(V(mtcars$am) ~ V(mtcars$wt), binomial))), base::rank(V(c(3, 1, 3))),
    nrow(na.omit(data.frame(a = 1:2, b = I(V(c(1, NA)))))), base::order(V(c(TRUE, FALSE))),
    mahalanobis(M(as.matrix(trees)), colMeans(trees), cov(trees)),
    utils::capture.output(write.csv(M(titled)))
  )
  expect_failure(expect_equal(gpuVector(v), gpuVector(v) + 1))
  skip_if_not_installed("Matrix")
  expect_fallbacks_as_base(as.matrix(Matrix::expm(Matrix::Matrix(M(square)))))
})

test_that("a call that its device form does not cover gives base R's result", {
  series <- ts(v, start = 2000)
  frame <- data.frame(a = 1:2, b = 3:4)
  expect_fallbacks_as_base(
    V(v) == "1", acosh(V(v) * 1i), c(V(v), "a"), V(v) + series, series * V(v),
    as.Date("2020-01-01") + V(v),
    M(square) + frame, cbind(M(square), frame), `dim<-`(V(1:8), c(2, 2, 2)) + 1L, outer(M(wide), v),
    `[<-`(V(v), 2, "b"), ifelse(V(v) > 2, "a", "b"), max(V(v), "0"), Re(stats::fft(V(v)))[2:3] + 1,
    cor(V(v), rev(v), method = "kendall"), dt(V(v), 2, ncp = 1), duplicated(M(wide)),
    sort(V(c(2, 1)), index.return = TRUE), row(M(wide), as.factor = TRUE), V(v) * table(v),
    all.equal(V(v), 1:2), rbind(first = V(v), letters[1:4]), `[<-`(M(wide), 1, 2:3, "z")
  )
  x <- gpuVector(v)
  expect_identical(colnames(falling_back(cbind(x, "a"))), c("x", ""))
})

test_that("a call that is wrong on the host too keeps its error, and downloads nothing", {
  x <- gpuMatrix(wide)
  gpuStats(reset = TRUE)
  expect_error(x %*% x, class = "clmatrix_shape_error")
  expect_error(x[3, 1], class = "clmatrix_index_error")
  expect_error(x + "a", class = "clmatrix_type_error")
  expect_identical(gpuStats()$downloads, 0)
})

test_that("nothing downloads that need not", {
  x <- gpuMatrix(runif(400), 20) + 1
  used <- counted({
    copy <- x
    attr(copy, "unit") <- "m"
    attributes(copy) <- attributes(x)
    dimnames(copy) <- list(NULL, 1:20)
    list(dim(x), attr(x, "dim"), length(x), is.double(x), is.atomic(x), inherits(x, "matrix"),
         object.size(x), structure(x, a = 1) * 2, x + unclass(x), copy[-1, ],
         `dim<-`(x, c(4, 10, 10)), lengths(x))
  })
  expect_identical(used$downloads, 0)
  expect_lte(counted(utils::capture.output(x, str(x), list(x), str(list(x))))$download_bytes, 2000)
})

test_that("one download is kept, for the object and for its copies", {
  x <- gpuVector(runif(1e4))
  used <- counted(list(c(0, x), besselJ(x, 0)[1], paste(x), c(0, unclass(x)), as.vector(x)))
  expect_identical(used[c("fallbacks", "download_bytes")],
                   list(fallbacks = 1, download_bytes = 8e4))
  expect_identical(counted(x + 1)$uploads, 0)
  expect_identical(counted(list(as.vector(x * 2), lapply(list(x * 3), as.matrix)))$fallbacks, 0)
})

test_that("what C code writes is seen, and by that copy alone", {
  for (size in c(3, 1e4)) {
    x <- gpuVector(numeric(size))
    written <- unclass(x)
    written[2] <- 5
    class(written) <- class(x)
    expect_identical(c(sum(written * 2), sum(x + 0)), c(10, 0))
  }
  x <- gpuMatrix(crossprod(square))
  expect_equal((base::chol.default(x) + 0)[], chol(crossprod(square)))
  expect_identical((x + 0)[], crossprod(square))
  p <- gpuVector(c(1, 2))
  slopes <- attr(numericDeriv(quote(as.vector(p^2)), "p"), "gradient")
  expect_equal(slopes, diag(c(2, 4)), tolerance = 1e-6)
})

test_that("a write to a large loaded matrix is seen", {
  local_fallbacks()
  loaded <- function() {
    x <- asS4(unserialize(serialize(gpuMatrix(0, 128, 96), NULL)), FALSE, FALSE)
    expect_identical(sum(x * 1), 0)
    x
  }
  expect_identical(sum(gpuMatrix(`[<-`(loaded(), 2, value = 5))), 5)
  # numericDeriv() changes one element after another in place.
  for (p in list(unserialize(serialize(gpuMatrix(0, 128, 96), NULL)), gpuMatrix(0, 128, 96))) {
    seen <- numeric()
    total <- function(p) {
      seen <<- c(seen, sum(p > 0))
      if (length(seen) < 4L) 0 else stop("enough")
    }
    expect_error(numericDeriv(quote(total(p)), "p"), "enough")
    expect_identical(seen, c(0, 1, 1, 1))
  }
})

test_that("an S3 class replaces the S4 one, however it is given", {
  registerS3method("print", "second", function(x, ...) cat("as second"))
  setters <- evalq(envir = globalenv(), list(
    `class<-`, function(x, value) `attr<-`(x, "class", value),
    function(x, value) `attributes<-`(x, list(class = value))
  ))
  for (x in list(gpuVector(1:3), gpuVector(1:100), gpuMatrix(0, 10, 10))) {
    for (set in setters) {
      for (class in list("second", c("first", "second"), NULL)) {
        y <- expect_silent(set(x, class))
        expect_false(isS4(y))
        expect_identical(oldClass(y), class)
        if (!is.null(class)) expect_output(print(y), "as second")
      }
      expect_true(isS4(set(x, class(x))))
    }
  }
})

test_that("functions that test the class of ordinary data take device objects", {
  local_fallbacks()
  parts <- quote(list(a = V(named), b = list(M(whole), "text", NULL, V(c(TRUE, NA))), c = M(wide)))
  for (classes in list("numeric", "matrix", "integer", c("logical", "character"), "ANY")) {
    for (how in c("unlist", "replace", "list")) {
      expect_as_base(code = bquote(rapply(.(parts), rep, classes, 0, how, times = 2)))
    }
  }
  with_column <- function(x) replace(data.frame(a = 4:6, b = 0), "b", list(x))
  chosen <- 2
  expect_all_as_base(
    stack(list(a = V(named), b = 1:2)), stack(with_column(V(1:3))),
    stack(with_column(V(1:3)), select = chosen), writeBin(V(1:3), raw()),
    writeBin(VF(c(0.5, 2)), raw(), size = 4), mahalanobis(V(1:2), 0:1, square)
  )
})

test_that("other packages' pmin() and pmax() stay on the device, and give base R's types", {
  expect_all_as_base(
    base::pmax(M(flags), TRUE), base::pmin(c(TRUE, NA), FALSE, V(c(NA, TRUE)), na.rm = TRUE),
    base::pmax(V(named), 1:6), base::pmin(0.5, M(titled)), base::pmax(V(c(TRUE, FALSE)), 0.5)
  )
})

test_that("attributes and values are apart", {
  x <- gpuVector(c(a = 1, b = 2))
  y <- x * 10
  attributes(y) <- attributes(x)
  expect_identical(y[], c(a = 10, b = 20))
  plain <- c(0.1, 0.2)
  attributes(plain) <- attributes(gpuVector(1:2, type = "float"))
  expect_identical(as.vector(rev(plain)), c(0.2, 0.1))
  class(y) <- "other"
  expect_false(isS4(y[seq_along(y)]) || isS4(y))
})

test_that("a fallback is counted, named, and reported as the option says", {
  state$reported <- NULL
  large <- function() gpuVector(1, 2e5) + 1
  expect_no_message(besselJ(gpuVector(v), 0))
  expect_message(besselJ(large(), 0), "besselJ.*1.6 MB")
  expect_no_message(besselJ(large(), 0))
  expect_message(for (i in 1:100) choose(gpuVector(v), 2), "choose.*100 arrays")
  expect_no_message(falling_back(besselY(large(), 0)))
  profile <- gpuProfile(falling_back(findInterval(large(), 0:3)))
  expect_identical(profile$parts$bytes[profile$parts$name == "findInterval"], 1.6e6)
  expect_output(print(profile), "fallback: findInterval")

  withr::local_options(clmatrix.fallback = "error")
  x <- gpuVector(v)
  expect_error(stats::approx(x, v), "approx.*forbids", class = "clmatrix_unsupported_error")
  expect_error(base::apply(gpuMatrix(wide), 1, sum), "apply", class = "clmatrix_unsupported_error")
  expect_identical(as.vector(x), v)
  withr::local_options(clmatrix.fallback = "loud")
  expect_error(c(0, x), "clmatrix.fallback", class = "clmatrix_argument_error")
})

test_that("a download that cannot fit is an error that leaves the object whole", {
  x <- gpuVector(1, 2e7) * 2
  limit <- mem.maxVSize()
  withr::defer(mem.maxVSize(limit))
  mem.maxVSize(ceiling(gc()[2L, 4L]) + 100)
  expect_error(falling_back(besselJ(x, 0)), "memory")
  mem.maxVSize(limit)
  expect_identical(sum(x), 4e7)
})

test_that("a seeded part of base R's functions agrees", {
  withr::local_dir(withr::local_tempdir())
  calls <- compared_calls(withr::with_seed(1, sample(safe_functions(), 60L)))
  expect_gt(nrow(calls), 200L)
  expect_identical(calls$call[calls$verdict == "differs"], character())
  expect_lte(mean(calls$verdict == "fails"), 0.02)
})

test_that("a call that went to base R keeps its arguments' names, and their values apart", {
  with_own_x <- function(...) {
    x <- 1:2
    cbind(x, ...)
  }
  x <- gpuVector(c(5, 6))
  expect_identical(unname(falling_back(with_own_x(x, "a"))), cbind(c("1", "2"), 5:6, "a"))
  expect_identical(colnames(falling_back(cbind(x, x, "a"))), c("x", "x", ""))
  z <- gpuMatrix(diag(2) * 1i)
  expect_identical(attr(suppressWarnings(falling_back(dist(z))), "call"), quote(dist(x = z)))
})

test_that("a call that went to base R is as visible as there", {
  z <- falling_back(`storage.mode<-`(gpuVector(v), "character"))
  expect_identical(utils::capture.output(print(z), str(z)),
                   utils::capture.output(print(as.character(v)), str(as.character(v))))
})

test_that("a model function is named for the downloads of its model frame", {
  withr::local_options(clmatrix.fallback = "error")
  x <- gpuVector(v)
  expect_error(lm(x ~ v), "[lm]", fixed = TRUE)
})

test_that("an S3 class on a device object is dispatched on, though R wraps a long shared vector", {
  for (size in c(8, 96)) {
    values <- sin(seq_len(size))
    x <- gpuVector(values)
    expect_s3_class(structure(x, class = c("a", "b")), "b")
    expect_false(isS4(structure(x, class = "a")))
    expect_s4_class(structure(x, unit = "m", class = class(x)) * 2, "gpuVector")
    expect_fallbacks_as_base(
      ts(V(values), frequency = 4) + 1, ts(M(matrix(values, 4))) + 1,
      as.ts(M(matrix(values, 4))) + 1, kernapply(V(values), kernel("daniell", 1)),
      barplot(V(values), plot = FALSE), diffinv(V(values))
    )
  }
})

test_that("matrices become dates and times, and an empty vector can be handed to LAPACK", {
  days <- matrix(c(1, 400, NA, 9000), 2)
  for (convert in c(as.Date, as.POSIXct, as.POSIXlt)) {
    expect_identical(falling_back(convert(gpuMatrix(days), origin = "2000-01-01", tz = "UTC")),
                     convert(days, origin = "2000-01-01", tz = "UTC"))
  }
  expect_error(falling_back(base::chol2inv(gpuVector(numeric()))), "is zero")
})

test_that("a condition from a download leaves no tracing or optimising behind", {
  expect_error(gpuGrad(function(p) unclass(sum(p)))(v), class = "clmatrix_unsupported_error")
  expect_identical(gpuGrad(function(p) sum(p * unclass(sum(p))))(v)$gradient, rep(20, 4))
  expect_identical(gpuGrad(function(p) sum(p^2))(v)$gradient, 2 * v)
  withr::local_options(clmatrix.fallback = "error")
  expect_error(gpuOptim(v, function(p) unclass(gpuVector(sum(p^2))), function(p) 2 * p), "forbids")
  expect_identical(gpuOptim(v, function(p) sum(p^2), function(p) 2 * p)$convergence, 0L)
})

test_that("tibbles and vctrs take a device object for the data that it holds", {
  skip_if_not_installed("tibble")
  expect_fallbacks_as_base(
    tibble::tibble(x = v)[V(v) > 2, ]$x, `[<-`(tibble::tibble(x = V(v)), 2, "x", value = 7)$x,
    tibble::add_row(tibble::tibble(x = V(v)), x = 3)$x, vctrs::vec_c(1L, V(v), V(TRUE)),
    vctrs::vec_c(V(1:2), VF(v)), vctrs::vec_c(M(wide), wide), vctrs::vec_cast(V(v), integer())
  )
})

test_that("Matrix's own methods get a device object that they would refuse as ordinary data", {
  skip_if_not_installed("Matrix")
  sparse <- Matrix::Matrix(crossprod(square), sparse = TRUE)
  factor <- Matrix::Cholesky(sparse)
  b <- square[, 1]
  spike <- Matrix::sparseVector(2, 1, length(b))
  expect_no_message(expect_fallbacks_as_base(
    as.matrix(sparse[V(2:1), ]), sparse[1, V(b > 1)], sparse[V(2)], as.vector(spike + V(b)),
    as.matrix(`[<-`(sparse, 1, , value = V(b))),
    as.matrix(`[<-`(sparse, V(1:2), V(2), value = V(0))),
    as.vector(Matrix::solve(factor, V(b))), as.vector(Matrix::crossprod(M(square), spike))
  ))
})
