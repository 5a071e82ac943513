random_matrix <- function(rows, columns) matrix(rnorm(rows * columns), rows, columns)

# The same numbers as a float object holds, so that the oracle starts from them too.
as_float_values <- function(x) {
  x[] <- readBin(writeBin(as.double(x), raw(), size = 4L), "double", length(x), size = 4L)
  x
}

square <- matrix(c(4, 1, 2, 3), 2)
wide <- matrix(as.double(1:6), 2)
whole <- matrix(c(1L, -2L, 3L, 4L, 0L, 6L), 2)
flags <- matrix(c(TRUE, FALSE, NA, TRUE, FALSE, FALSE), 2)
holed <- matrix(c(1, NA, 3, 4, 5, 6), 2)
titled <- matrix(as.double(1:6), 2, dimnames = list(row = c("a", "b"), column = c("x", "y", "z")))
named <- c(a = 2, b = -1, c = 5)
specials <- c(-Inf, -2.5, -2, -1, -0.5, 0, 0.25, 0.5, 1, 1.5, 2, 3, 10, Inf, NA, NaN)
whole_specials <- c(-.Machine$integer.max, -7L, -1L, 0L, 1L, 2L, 50000L, .Machine$integer.max, NA)
empty_index <- list(substitute())
