skip_without_device()

# The value and gradient of `fn`, against base R and its differences.
expect_slopes <- function(fn, at, tolerance = 1e-7) {
  got <- gpuGrad(fn)(at)
  expect_equal(got$value, fn(at), tolerance = 1e-12, ignore_attr = TRUE)
  expect_equal(c(got$gradient), difference_quotients(fn, at), tolerance = tolerance,
               ignore_attr = TRUE)
}

# Each expression in `x` gives base R's values and attributes, with no download.
expect_seen <- function(at, ...) {
  env <- parent.frame()
  for (code in eval(substitute(alist(...)))) {
    fn <- as.function(list(x = NULL, code), env)
    got <- NULL
    result <- tryCatch(gpuGrad(function(x) {
      got <<- fn(x)
      weighted_total(got)
    })(at), error = identity)
    problem <- if (inherits(result, "error")) {
      conditionMessage(result)
    } else {
      slopes <- difference_quotients(function(x) weighted_total(fn(x)), at)
      c(value_difference(downloaded(got), fn(at), 1e-12, 1, TRUE),
        value_difference(unname(result$gradient), slopes, 1e-7, 1, FALSE))
    }
    expect(is.null(problem), paste0(deparse1(code), "\n", problem[1L]))
  }
}

start <- c(a = 0.5, b = 1.5, c = -0.7, d = 2)

test_that("ordinary arrays take device values", {
  expect_seen(
    start,
    {
      m <- matrix(0, 2, 2, dimnames = list(1:2, NULL))
      m[1, 2] <- x[1]
      m
    },
    {
      v <- c(u = 1L, w = 2L)
      v[["w"]] <- x[[2]]
      v["z"] <- x[3]
      v
    },
    {
      v <- NULL
      for (i in 1:3) v[i] <- x[i]^2
      v
    },
    {
      l <- list(m = diag(2))
      l$m[2, ] <- x[1:2]
      l$m
    },
    {
      a <- array(0, c(2, 1, 2))
      a[, 1, 2] <- x[1:2]
      a
    },
    {
      m <- diag(2)
      m[, 1][2] <- x[4]
      m
    },
    {
      l <- vector("list", 2)
      l[1:2] <- x[1:2]
      l[[1]] * l[[2]]
    },
    {
      m <- diag(2)
      diag(m) <- x[1:2]
      m
    },
    {
      m <- diag(2)
      diag(m)[2] <- x[1]
      m
    },
    {
      v <- numeric(2)
      set <- function(i) v[i] <<- x[i]
      set(2)
      v
    },
    {
      v <- numeric(2)
      tryCatch(v[1] <- x[1], error = stop)
      v
    },
    `[<-`(1:3, 2, x[1]), replace(c(1, 2), 2, x[1]), append(1:2, x[1:2], 1)
  )
})

test_that("combining, summarising and converting stay on the device", {
  expect_seen(
    start,
    c(0, x[1]), c(z = 1L, NULL, y = x), c(list(1), x[2:3])[["c"]],
    base::c(0, x, use.names = FALSE),
    max(0, x[1]), min(1, x, na.rm = TRUE), sum(1, x[2], NA, na.rm = TRUE), prod(2, x),
    range(0, x[1:2]), cbind(1, x[1:2]), rep(x[1], 3), do.call(c, list(0, x)),
    do.call("max", list(0, x)), matrix(x, 2), matrix(x), matrix(x[1], 2, 3),
    matrix(x, ncol = 2, byrow = TRUE, dimnames = list(NULL, c("u", "v"))), array(x, c(2, 4)),
    array(x, c(2, 2, 2)), as.array(x), sapply(1:2, function(i) matrix(x, 2), simplify = "array"),
    as.numeric(x), as.double(matrix(x, 2)), as.vector(matrix(x, 2)), as.matrix(x),
    as.numeric(list(1, x[1])), as.integer(x + 0.2) * x, if (is.vector(x)) x,
    x[is.vector(matrix(x)) + 1],
    unlist(list(p = 1, q = list(r = x[1:2], x[[3]]))), base::ifelse(c(TRUE, FALSE), x[1], 2)
  )
})

test_that("loops and functionals stay on the device", {
  halved <- function(value) c(0, value / 2)
  expect_seen(
    start,
    {
      total <- 0
      for (value in x) if (value > 0) total <- total + value else next
      total
    },
    sapply(x, exp), sapply(1:3, function(i) x[i:(i + 1)]), sapply(x, halved), sapply(x, "halved"),
    vapply(x, exp, 0), vapply(1:2, function(i, k) c(x[[i]], k), c(u = 0, v = 0), k = 3),
    mapply(function(u, v) u * v, x, 1:4), unlist(Map(max, 0, x)), simplify2array(list(x, 1:4)),
    Reduce(`+`, x, accumulate = TRUE), Reduce(max, x, 1), replicate(2, x),
    apply(diag(4), 1, function(row) sum(row * x)), with(as.list(x), c(1, a * b)),
    outer(1:2, 1:2, function(i, j) c(0, x)[i + j]), eval(quote(c(0, x)), list(), environment())
  )
})

test_that("R's other functions gain from these", {
  groups <- c(1, 2, 1, 2)
  skeleton <- list(u = 0, m = matrix(0, 1, 3))
  expect_seen(
    start,
    tapply(x, groups, sum), ave(x, groups), utils::relist(x, skeleton)$m, head(c(0, x), -1),
    weighted.mean(1:4, exp(x)), combn(3, 2, function(i) prod(x[i])),
    Vectorize(function(i, j) x[[i]] * j)(1:2, 3:4), `storage.mode<-`(matrix(x, 2), "double")
  )
})

test_that("data that are not traced stay on the device too, and keep their type", {
  data <- gpuMatrix(wide, type = "float")
  fn <- seeing_through(function(x) {
    result <- matrix(0, 2, 2)
    result[, 1] <- stats::mahalanobis(x, 1:3, diag(3))
    list(result, as.numeric(x), c(1L, x))
  })
  counts <- counted(got <- fn(data))
  expect_identical(counts[["downloads"]], 0)
  expect_identical(vapply(got, element_type, ""), c("float", "double", "float"))
  expect_equal(downloaded(got), fn(wide))
  total <- seeing_through(function(x) Reduce(`+`, x))
  expect_identical(falling_back(total(gpuVector(1:50))), sum(1:50))
})

test_that("a variable outside the function is not moved to the device", {
  history <- numeric(2)
  expect_error(gpuGrad(function(x) history[1] <<- sum(x))(1:2), "lose the derivative")
  expect_identical(history, c(0, 0))
})

test_that("conditions name the calls that were written", {
  complaining <- gpuGrad(function(x, f) sum(x) + nchar(f("no")))
  error <- tryCatch(gpuGrad(function(x) stats::setNames(x, 1, 2))(1), error = identity)
  expect_identical(conditionCall(error), quote(stats::setNames(x, 1, 2)))
  warned <- tryCatch(complaining(1, function(text) warning(text)), warning = identity)
  expect_identical(conditionCall(warned), quote(f("no")))
  smooth <- local(function(x) stats::runmed(x, 3), globalenv())
  expect_error(gpuGrad(smooth)(1:5), "[runmed]", fixed = TRUE)
})

test_that("copies can be saved, and do not keep the user's data alive", {
  is_collected <- FALSE
  slopes <- local(envir = new.env(parent = globalenv()), {
    padded <- function(x) c(0, x)
    clmatrix::gpuGrad(function(x) sum(sapply(x, padded)^2))
  })
  expect_identical(slopes(1:2)$gradient, c(2, 4))
  expect_identical(unserialize(serialize(slopes, NULL))(1:2)$gradient, c(2, 4))
  reg.finalizer(environment(unseen(environment(slopes)$fn)), function(env) is_collected <<- TRUE)
  rm(slopes)
  gc()
  expect_true(is_collected)
})

test_that("other packages' closures and family objects are seen through", {
  families <- list(binomial(), binomial("probit"), poisson())
  y <- c(0, 1, 1, 0)
  expect_seen(
    start,
    families[[1]]$linkinv(x), families[[1]]$mu.eta(x), families[[1]]$linkfun(plogis(x)),
    families[[2]]$linkinv(x), {
      inverse <- families[[3]]$linkinv
      inverse(x)
    },
    binomial()$dev.resids(y, plogis(x), 2), binomial()$linkinv(x * 50), stats::dnorm(1, x),
    stats::sd(x), stats::mahalanobis(matrix(x, 2), c(0, 1), diag(2) + 1),
    stats::cov2cor(crossprod(matrix(x, 2))), base::backsolve(chol(diag(2) + 1), x[1:2])
  )
})

test_that("methods and function arguments are seen through", {
  padded <- function(object, ...) UseMethod("padded")
  padded.default <- function(object, ...) c(0, object$value)
  padded.twice <- function(object, ...) c(1, NextMethod())
  expect_seen(start, padded(structure(list(value = x), class = "twice")))
  padded.numeric <- function(object, ...) c(2, object)
  expect_seen(start, padded(x))
  got <- gpuGrad(function(x, f) sum(f(x)))(start, function(x) max(1, x))
  expect_identical(got$gradient, c(a = 0, b = 0, c = 0, d = 1))
})

test_that("a catch-at-age model is differentiated as it is written", {
  years <- 5
  ages <- 3
  catches <- matrix(20 + seq_len(years * ages), years)
  selectivity <- function(p) sapply(seq_len(ages), function(age) 1 / (1 + exp(p - age)))
  misfit <- function(p) {
    N <- predicted <- matrix(0, years, ages)
    fishing <- exp(p[1]) * selectivity(p[2])
    N[1, ] <- exp(p[3])
    for (year in seq_len(years)) {
      for (age in seq_len(ages)) {
        Z <- fishing[age] + 0.2
        predicted[year, age] <- N[year, age] * fishing[age] / Z * (1 - exp(-Z))
        if (year < years && age < ages) N[year + 1, age + 1] <- N[year, age] * exp(-Z)
      }
      if (year < years) N[year + 1, 1] <- max(1, exp(p[4]) * sqrt(sum(N[year, ])))
    }
    sum((log(predicted) - log(catches))^2)
  }
  expect_slopes(misfit, c(-1, 1.5, 5, 2))
})

test_that("code keeps its meaning", {
  count <- 0
  c <- 5
  max <- function(...) "mine"
  helper <- function(x, y, type = c("one", "two"), z = c(x, 1)) {
    on.exit(count <<- count + 1)
    list(missing(y), match.arg(type), z, sys.call(), match.call(), substitute(x))
  }
  factorial_of <- function(n) if (n < 2) 1 else n * factorial_of(n - 1)
  counter <- local({
    n <- 7
    function() assign("n", n + 1, envir = parent.env(environment()))
  })
  c.own <- function(...) "own"
  fn <- function(f = sum) {
    list(
      helper(f(1:2), type = "t"), c(c, 1), max(1), factorial_of(4), exists("no_such_name"),
      counter() - environment(counter)$n, identical(f, sum), body(factorial_of), quote(x[1] <- 2),
      c(structure(1, class = "own")), range(as.Date("2020-01-01")), names(data.frame(f(1))),
      vapply(c(u = "a"), toupper, ""), matrix(1:4, 2), unlist(list(factor("a"))), as.numeric(),
      tryCatch(no_such_function(), error = conditionMessage), sapply(list(), sum)
    )
  }
  seen_fn <- seeing_through(fn)
  expect_identical(seen_fn(), fn())
  expect_identical(count, 2)
  c <- 6
  max <- function(...) "changed"
  expect_identical(seen_fn()[2:3], list(c(6, 1), "changed"))
  expect_invisible(seeing_through(function() invisible(1))())
})

test_that("an ordinary vector is still changed in place", {
  skip_if_not(capabilities("profmem"))
  fill <- seeing_through(function() {
    v <- numeric(10)
    tracemem(v)
    for (i in 1:10) v[i] <- i
  })
  expect_silent(fill())
})

test_that("a traced number answers for its class as the ordinary one does", {
  for (fn in class_questions()) expect_slopes(fn, c(1, 2))
  copying <- function(x) {
    y <- as.vector(x)^2
    attributes(y) <- attributes(x)
    sum(y[, 2])
  }
  expect_slopes(copying, matrix(c(1, 2, 3, 4), 2))
})

test_that("quantiles have a derivative", {
  expect_slopes(function(x) sum(quantile(x) * 1:5), c(1, 3, 2, 5))
})
