# What the draws say of themselves.

most_rhat <- 1.01
least_effective_size <- 400
# Chains that never move have an effective size of about one each, however many there are.
least_effective_size_per_chain <- 4
most_divergent_share <- 1e-4
least_chain_acceptance <- 0.05

# The draws outlast an interrupt here too, and a device that has no room to rank them.
draws_summary <- function(draws, superchains, type, device) {
  columns <- c("mean", "sd", "q5", "median", "q95", "rhat", "ess_bulk", "ess_tail")
  fields <- if (nrow(draws) == 0L) {
    NA_real_
  } else {
    tryCatch(suppressWarnings(.Call(C_summarise_draws, draws, superchains, type, device)),
             interrupt = function(condition) NA_real_,
             clmatrix_memory_error = function(error) NA_real_)
  }
  as.data.frame(matrix(replace(fields, is.nan(fields), NA), dim(draws)[3L], length(columns),
                       byrow = TRUE, dimnames = list(dimnames(draws)[[3L]], columns)))
}

# The texts of the warnings. `error` is the message of one that `fn` gave, if any.
sampling_problems <- function(result, is_free, error) {
  chains <- length(result$acceptance)
  transitions <- chains * result$iterations
  divergences <- sum(result$divergences)
  stuck <- sum(result$acceptance < least_chain_acceptance)
  c(
    if (divergences > most_divergent_share * transitions) {
      paste0(plain_number(divergences), " of ", plain_number(transitions), " transitions diverged ",
             "or found no density, so the draws may miss part of the posterior. Write a ",
             "hierarchical effect as its scale times a standard normal parameter, give limits as ",
             "`lower` and `upper`, or raise `acceptance`, say to 0.95")
    },
    if (!is.null(error)) {
      paste0("`fn` failed at some proposals, which were rejected (", error, "). Mend it, or keep ",
             "the chains from there with `lower` and `upper`")
    },
    if (stuck > 0L) {
      paste0(stuck, " of ", chains, " chains hardly moved. Lengthen `warmup`, or start from a ",
             "result of gpuOptim()")
    },
    mixing_problems(result$summary[is_free, ], chains, nrow(result$draws))
  )
}

mixing_problems <- function(table, chains, draws) {
  worst_of <- function(is_bad, badness, shown) {
    worst <- which.max(badness)
    paste0(" for ", sum(is_bad), " of ", nrow(table), " parameters (", shown[worst], " for ",
           rownames(table)[worst], ")")
  }
  sizes <- pmin(table$ess_bulk, table$ess_tail)
  if (anyNA(sizes) || anyNA(table$rhat)) {
    return(if (draws < 6L) {
      "there are too few draws to check them. Raise `draws`"
    } else if (all(is.na(table$median))) {
      paste("the draws were not checked, after an interrupt or for want of memory. Give them to",
            "posterior::summarise_draws()")
    } else {
      paste0("the draws of ", rownames(table)[is.na(sizes + table$rhat)][1L], " do not vary or ",
             "are not finite. See that the density has a finite integral, or rescale them")
    })
  }
  least <- max(least_effective_size, least_effective_size_per_chain * chains)
  c(
    if (any(table$rhat > most_rhat)) {
      paste0("R-hat is above ", most_rhat,
             worst_of(table$rhat > most_rhat, table$rhat, sprintf("%.3f", table$rhat)),
             ", so the chains do not agree yet. Raise `warmup` and `draws`; if that does not ",
             "help, look in plot() for several modes or a funnel")
    },
    if (any(sizes < least)) {
      paste0("the effective size is below ", plain_number(least),
             worst_of(sizes < least, -sizes, round(sizes)), ", so means and quantiles are ",
             "unreliable. Raise `draws`, or `thin` to run longer in the same memory")
    }
  )
}
