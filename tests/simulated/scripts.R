# The kernel that takes a compiled function's short steps, in its forms for a GPU and for a CPU.
library(clmatrix)
set.seed(1)

balanced <- function(x, move) {
  x <- (x - mean(x)) / rowSums(x) + sum(x > 0.5)
  list(x, crossprod(move) / max(move))
}
x <- matrix(runif(70), 10)
move <- matrix(runif(4), 2)
for (gpu in c(TRUE, FALSE)) {
  settings <- list(gpu = gpu, max_group_size = 32, pool.reuse = 0, host_blas = 0,
                   stream.longest_interpreted = 0, script.launches = 1)
  got <- clmatrix:::with_device_settings(settings, {
    fast <- gpuCompile(balanced)
    given <- list(gpuMatrix(x), gpuMatrix(move))
    for (call in 1:3) do.call(fast, given)
    gpuStats(reset = TRUE)
    lapply(do.call(fast, given), clmatrix:::to_host)
  })
  stopifnot(gpuStats()$launches == 1, all.equal(got, balanced(x, move), tolerance = 1e-4))
}
cat("scripts agree\n")
