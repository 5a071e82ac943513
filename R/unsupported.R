#' What does not work on device objects
#'
#' A function that has no form for the device raises an error, and the remedy is always to call
#' [as.matrix()] or [as.vector()] first. Where R lets the package step in, the error is a
#' `clmatrix_unsupported_error` that says so. Other functions raise their own error, usually about
#' an `S4` or non-numeric argument.
#'
#' @section What R cannot dispatch:
#' | Call | Gives | Write instead |
#' |---|---|---|
#' | `ordinary[device]` | an error | `gpuVector(ordinary)[device]` |
#' | `ordinary[i, j] <- device` | an error | `ordinary[i, j] <- device[]` |
#' | `max(0, device)`, `sum(1, device)` | an error | `max(device, 0)` |
#' | `c(0, device)` | a list | `c(gpuVector(0), device)` |
#' | `sapply()`, `replicate()` of device results | a list | `do.call(cbind, lapply(...))` |
#' | `isTRUE(device)` | `FALSE` | `isTRUE(device[1])` |
#' | `stopifnot(device)` | an error | `stopifnot(all(device))` |
#' | `attr(device, "dim")`, `attr(device, "names")` | `NULL` | `dim(device)`, `names(device)` |
#' | `if (device)` | an error | `device[1]`, `any(device)` |
#' | `for (value in device)` | an error; under `eval()`, perhaps no turns | `device[]` |
#' | `is.double(device)`, `is.vector(device)` | `FALSE` | `typeof(device)`, `is.matrix(device)` |
#' | `identical(list(a), list(b))` | `FALSE`, but for copies | `identical(a, b)` |
#' | `colSums(device)` inside another package | an error | pass it `as.matrix(device)` |
#'
#' @name gpu-unsupported
#' @eval paste("@aliases", paste0(refused_closures, ",gpuArray-method", collapse = " "))
#' @aliases Complex,gpuArray-method
#' @evalNamespace sprintf("S3method(%s,gpuArray,refuse)", refused_generics)
#' @evalNamespace sprintf("exportMethods(\"%s\")", c(refused_closures, "Complex"))
#' @importFrom stats as.ts cor.test cov.wt density fft glm.fit lm.fit mvfft na.omit t.test ts
#' @include classes.R
NULL

refused_generics <- c(
  "anyDuplicated", "aperm", "as.ts", "cor.test", "cut", "density", "na.omit", "split", "subset",
  "t.test",
  "xtfrm"
)

refused_closures <- c(
  "%in%", "besselI", "besselJ", "besselK", "besselY", "beta", "choose", "cov.wt", "fft", "glm.fit",
  "lbeta",
  "lchoose", "lm.fit", "mvfft", "rle", "ts"
)

# The defaults of these functions' arguments name their own variables.
globalVariables(c("gaussian", "nobs", "nseries", "R"))

refuse <- function(...) fail_unsupported(.Generic)

setMethod("Complex", "gpuArray", function(z) fail_unsupported(.Generic))

for (name in refused_closures) {
  setGeneric(name)
  setMethod(name, "gpuArray",
            as.function(c(formals(getGeneric(name)), call("fail_unsupported", name))))
}
rm(name)
