# Usage: Rscript optimizer-nist.R [rescalings of each run, 2] [seed, 1]
# gpuOptim()'s verdicts on NIST's nonlinear regression problems, on the host. A verdict is false if
# it is code 0 at a point that nlminb() improves on by more than the type's accuracy.
library(clmatrix)
source(system.file("benchmarks", "nist-problems.R", package = "clmatrix", mustWork = TRUE))

given <- as.integer(commandArgs(TRUE))
set.seed(if (length(given) > 1L) given[2L] else 1L)
runs <- nist_runs(if (length(given) > 0L) given[1L] else 2L)
runs <- cbind(runs, do.call(rbind, lapply(split(runs, seq_len(nrow(runs))), nist_outcome)))

counts <- with(runs, data.frame(runs = 1, converged = code == 0, false = is_false, certified,
                                nlminb))
groups <- with(runs, data.frame(rescaled = rescaling > 0, gradient, type))
print(aggregate(counts, groups, sum), row.names = FALSE)
if (any(runs$is_false)) print(runs[runs$is_false, ], row.names = FALSE)
quit(status = as.integer(any(runs$is_false)))
