# Compares the device with a table of values and slopes from tools/references. The
# fixture is the output of `python3 tools/references 12 | xz -9`.

# A density is the exponential of a rounded logarithm, which at the ends of the range loses so much.
reference_limits <- c(double = 1000, float = 100)

read_references <- function(file) {
  utils::read.csv(file, colClasses = rep(c("character", "numeric"), c(2L, 11L)))
}

# The value and the slopes in a, b and c, as columns, for rows that share their call and type.
device_results <- function(rows) {
  code <- str2lang(rows$call[1L])
  arguments <- lapply(rows[all.vars(code)], gpuVector, type = rows$type[1L])
  slope_in <- function(name) {
    if (anyNA(rows[[paste0("d", name)]])) {
      return(rep(NA, nrow(rows)))
    }
    total <- function(x) sum(eval(code, replace(arguments, name, list(x))))
    as.vector(gpuGrad(total)(arguments[[name]])$gradient)
  }
  cbind(value = as.vector(eval(code, arguments)), da = slope_in("a"), db = slope_in("b"),
        dc = slope_in("c"))
}

# One row for each result. Its `error` is in units of the type's epsilon times the result, plus what
# a change of epsilon in the arguments would do. Near underflow, errors count as absolute.
reference_errors <- function(references) {
  errors_of <- function(rows) {
    is_float <- rows$type[1L] == "float"
    epsilon <- if (is_float) 2^-23 else 2^-52
    largest <- if (is_float) 2^127 else 2^1023
    got <- device_results(rows)
    want <- as.matrix(rows[colnames(got)])
    slack <- as.matrix(rows[paste0(colnames(got), "_slack")])
    bounded <- function(x) pmax(pmin(x, largest), -largest)
    gap <- abs(bounded(got) - bounded(want))
    unit <- epsilon * abs(bounded(want)) + 2 / largest
    table <- data.frame(rows[c("call", "type", "a", "b", "c")], result = colnames(got)[col(got)],
                        got = c(got), want = c(want), plain_error = c(gap / unit),
                        error = c(gap / (unit + slack)), row.names = NULL)
    table$error[is.na(table$got)] <- Inf
    table[!is.na(table$want), ]
  }
  groups <- split(references, references[c("call", "type")], drop = TRUE)
  do.call(rbind, unname(lapply(groups, errors_of)))
}
