# Calls that between them cross every kind of R object into C++ and back, with a collection at each
# allocation, for tools/sanitize.
library(clmatrix)

m <- matrix(c(4, 1, 2, 3), 2, dimnames = list(c("a", "b"), c("x", "y")))
calls <- alist(
  x * 2 + m, x > 1, -x, sum(x), rowMeans(x), x %*% x, x[2L, ], x[c(4, 1, 2)],
  `[<-`(x, 1L, value = 0),
  pmax(x, 2), dnorm(x), cbind(x, 1), cumsum(x), order(x), which(x > 1),
  unserialize(serialize(x, NULL)), unserialize(serialize(x, NULL, version = 2)) + 1,
  c(0, x), besselJ(x, 0) * 2, structure(x, unit = "m") + 1, `[<-`(unclass(x), 1L, 0),
  tryCatch(x + diag(3), error = function(error) "refused"), suppressWarnings(as.vector(x + 1:3))
)
run <- function(call, x) {
  value <- eval(call)
  if (isS4(value)) value[] else value
}

for (call in calls) {
  run(call, gpuMatrix(m)) # Fills the caches of dispatch, which take minutes under torture.
  gctorture(TRUE)
  got <- run(call, gpuMatrix(m))
  gctorture(FALSE)
  stopifnot(all.equal(got, run(call, m)))
}
cat(length(calls), "calls agree under gctorture\n")
