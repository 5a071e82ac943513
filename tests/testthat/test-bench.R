skip_without_device()

set.seed(1)
A <- matrix(rnorm(400), 20)
B <- matrix(rnorm(400), 20)
v <- rnorm(20)

# With one run of each kind. `moved` is what should go to the device.
expect_bench <- function(expr, moved, ...) {
  result <- eval.parent(substitute(gpuBench(expr, ..., seconds = 0)))
  expect_setequal(result$operands, moved)
  expect_identical(result$notes, character())
  expect_true(all(result$times$agree))
  invisible(result)
}

# Records whether each value that it sees is on the device, and its type.
new_spy <- function() {
  seen <- character()
  function(x) {
    if (missing(x)) {
      return(unique(seen))
    }
    seen <<- c(seen, paste(if (is_device(x)) "device" else "host", typeof(x)))
    x
  }
}

test_that("ordinary and device operands are each run on both sides", {
  result <- expect_bench(A %*% B, c("A", "B"))
  expect_named(result$times, c("n", "cpu", "resident", "with_transfer", "first_call",
                               "speedup_resident", "speedup_with_transfer", "agree"))
  expect_identical(result$times$speedup_resident, result$times$cpu / result$times$resident)
  expect_output(print(result), "A %\\*% B\nwith A, B on .*resident.*times.*answers agree")

  spy <- new_spy()
  floats <- gpuMatrix(A, type = "float")
  expect_bench(spy(floats) %*% B[, 1L], c("floats", "B"))
  expect_identical(spy(), c("host double", "device float"))
  spy <- new_spy()
  expect_bench(spy(A) %*% v, c("A", "v"), type = "float")
  expect_identical(spy(), c("host double", "device float"))
})

test_that("scalars, subscripts, sequences and short vectors stay ordinary", {
  k <- 3
  rows <- rep(1:10, 2)
  shape <- c(40, 10)
  groups <- factor(rows)
  expect_bench(if (k > 2) A[-rows, ] * k + pi, "A")
  expect_bench(for (i in rows) total <- sum(A[i, ]), "A")
  expect_bench(`dim<-`(A, shape), "A")
  expect_bench(rowsum(A, groups), "A")
  expect_bench(shape * 2, "shape")
  expect_bench(A %*% v, "A", host = "v")
})

test_that("operands are found in lists and data frames", {
  d <- list(X = A, inner = list(b = v), unused = B, k = 2)
  frame <- data.frame(x = v, t = v^2, label = letters[1:20])
  numbers <- frame[1:2]
  x <- B
  expect_bench(d$X %*% d[["inner"]]$b * d$k, c("d$X", "d[[\"inner\"]]$b"))
  expect_bench(with(frame, t(x * t)), c("frame$x", "frame$t"))
  expect_bench(crossprod(as.matrix(numbers)), "as.matrix(numbers)")
  expect_bench(list(cor(numbers), numbers * 2), "numbers")
  expect_bench(colMeans(iris[, -5]), "iris[, -5]")
  expect_bench(for (j in 1:2) total <- sum(frame[[j]]), "frame")
  expect_bench(sapply(numbers, sum), "numbers")
  expect_bench((function(data) data$X * data$k)(d), "d")
  expect_bench(Reduce(`+`, lapply(list(A, B), function(x) x^2)), c("A", "B"))
})

test_that("the user's variables are left unchanged", {
  a <- A
  resident <- gpuMatrix(B)
  d <- list(x = v)
  count <- 0
  C <- B
  expect_bench(moved = c("a", "resident", "d"), {
    a[1L, ] <- 0
    resident[2L] <- 1
    d$x <- d$x + 1
    count <<- count + 1
    C <- a %*% resident
    made <- C %*% d$x * count
  })
  expect_identical(list(a, resident[], d, count, C), list(A, B, list(x = v), 0, B))
  expect_false(exists("made", inherits = FALSE))
})

test_that("results that nothing reads are computed, and chains still fuse", {
  launches <- function(code) {
    counted(eval(bench_code(code, globalenv())$code, list(x = x)))$launches
  }
  x <- gpuSync(gpuMatrix(A))
  expect_identical(launches(quote(for (i in 1:5) x + i)), 5)
  expect_identical(launches(quote(for (i in 1:5) y <- x + i)), 5)
  expect_identical(launches(str2lang("{ y <- x + 1; z <- x * 2; y <- y^2; exp(y) }")), 2)
})

test_that("so are those in the user's functions, however they are reached", {
  inner <- function(x) {
    for (i in 1:20) y <- x * i
    y
  }
  outer_one <- function(x, depth = 1) if (depth == 0) inner(x) else outer_one(x, depth - 1)
  launches <- function(bench) counted(bench)$launches
  least <- 3 * 20 # There are three runs on the device.
  expect_gte(launches(expect_bench(inner(A), "A")), least)
  expect_gte(launches(expect_bench(outer_one(A), "A")), least)
  expect_gte(launches(expect_bench(lapply(list(A), inner), "A")), least)
})

test_that("a matrix of the Matrix package stays beside the operands", {
  skip_if_not_installed("Matrix")
  dense <- Matrix::Matrix(A)
  expect_bench(dense %*% B, "B")
})

test_that("both sides see the same random numbers", {
  expect_bench(A %*% rnorm(20), "A")
})

test_that("disagreement is a warning that says where, and is printed", {
  off <- function(x, by) if (is_device(x)) `[<-`(x, 7L, value = x[7L] + by) else x
  expect_warning(result <- gpuBench(list(a = A, b = off(A, 1e-5)), seconds = 0),
                 "DISAGREE: part `b` of the result differs in 1 of 400 elements; element 7 is")
  expect_false(result$times$agree)
  expect_output(print(result), "DISAGREE")
  expect_bench(off(A, 1e-5), "A", tolerance = 1e-4)
  expect_warning(gpuBench(for (i in 1:2) y <- off(A, NA), seconds = 0), "`y`.*NA on the device")

  expect_null(disagreement(c(Inf, NA, 1), c(Inf, NA, 1), 0))
  expect_match(disagreement(c(-Inf, 1), c(Inf, 1), 1e-8), "element 1 is -Inf")
  expect_match(disagreement(A, c(A), 1e-8), "20 x 20 matrix on the device")
  expect_match(disagreement(A * rep(c(1, -1), each = 20), A, 1e-8), "only in the signs")
  expect_match(disagreement("a", "b", 1e-8), "differs")
})

test_that("a comparison that is not what it seems says so", {
  expect_match(gpuBench(base::apply(A, 1L, max), seconds = 0)$notes, "runs on the CPU")
  expect_match(gpuBench(gpuMatrix(A) + 1, seconds = 0)$notes, "used the device too")
  expect_error(gpuBench(1 + 1), "no numeric vector", class = "clmatrix_argument_error")
  expect_match(gpuBench(stats::fft(v), seconds = 0)$notes, "runs on the CPU")
  expect_error(gpuBench(stopifnot(is.vector(v))), "fails with v on the device",
               class = "clmatrix_error")
  expect_error(gpuBench(A %*% absent), "absent")
  expect_error(gpuBench(A, sizes = 1:2), "`setup`", class = "clmatrix_argument_error")
  expect_error(gpuBench(A, A <- 1, sizes = -1), "`sizes`", class = "clmatrix_argument_error")
  expect_error(gpuBench(A, seconds = "a"), "`seconds`", class = "clmatrix_argument_error")
})

test_that("a range of sizes gives curves and break-even points", {
  n <- "mine"
  result <- expect_bench(sum(w * n), "w", setup = w <- runif(n), sizes = c(300, 20, 100))
  expect_identical(list(result$times$n, n), list(c(20, 100, 300), "mine"))
  expect_equal(break_even(c(10, 100, 1e4), c(2, 0.5, 2)), 1000)
  expect_identical(break_even(c(10, 100), c(2, 3)), 10)
  expect_identical(break_even(c(10, 100), c(2, 0.5)), NA_real_)

  result$break_even[] <- c(150, NA)
  expect_output(print(result), "ahead from about n = 150; with\\s+transfers\\s+it is behind")
  expect_silent(plot(result, main = "Mine"))
  result$break_even[] <- NA
  expect_silent(plot(result))
  expect_silent(plot(gpuBench(A + B, seconds = 0)))
})

test_that("the CPU gets a data frame as it is", {
  frame <- data.frame(u = runif(20), v = runif(20))
  expect_true(gpuBench(is.null(rownames(as.matrix(identity(frame)))), seconds = 0)$times$agree)
  expect_identical(.row_names_info(all_on_host(frame)), -20L)
})
