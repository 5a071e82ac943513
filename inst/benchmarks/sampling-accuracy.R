# Whether gpuSample() is right: its errors on known targets in Monte Carlo standard errors,
# simulation-based calibration, and its warnings on funnels.
# Usage: Rscript sampling-accuracy.R [--simulations=200] [--funnels=3] [--warmup=300]
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
source(file.path(folder, "sampling-problems.R"))
set.seed(1)
print_device()

known <- list(gaussian = scaled_gaussian(30L, 1e4, 0.99), skewed = skewed(),
              schools = eight_schools())
print_table(do.call(rbind, Map(function(name, problem) {
  result <- sampled(problem)
  errors <- standard_errors_off(result, problem$exact)
  data.frame(target = name, comparisons = length(errors), largest_error = max(abs(errors)),
             rms_error = sqrt(mean(errors^2)), least_size = min(summary(result)$ess_bulk),
             warnings = length(result$problems))
}, names(known), known)))

simulations <- as.integer(argument("simulations", "200"))
warmup <- as.numeric(argument("warmup", "300"))
models <- list(regression = simulated_regression, hierarchy = simulated_hierarchy)
cat("\n")
print_table(do.call(rbind, Map(function(name, simulated) {
  ranks <- replicate(simulations, calibration_ranks(simulated(), 31, warmup = warmup, thin = 20))
  uniformity <- function(x) stats::chisq.test(tabulate(x %/% 4 + 1, 8L))$p.value
  data.frame(model = name, quantity = rownames(ranks), mean_rank = rowMeans(ranks),
             p_value = apply(ranks, 1L, uniformity))
}, names(models), models)))

funnels <- list(neal = centred_funnel(), centred_schools = eight_schools(is_centred = TRUE))
runs <- as.integer(argument("funnels", "3"))
cat("\n")
print_table(data.frame(funnel = names(funnels), runs = runs, warned = vapply(funnels, function(x) {
  sum(replicate(runs, length(suppressWarnings(sampled(x))$problems) > 0L))
}, 0L)))
