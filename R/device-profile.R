#' Find where the time of device code goes
#'
#' `gpuProfile()` runs `expr` once, waits for its value, and splits the time into parts that add up
#' to the total. Printing the result names the main cost and what to do about it.
#'
#' | Part | Time spent |
#' |---|---|
#' | `starting` | Loading the drivers and opening the device, once in a session. |
#' | `compiling` | Building kernels, or loading them from the cache, on their first use. |
#' | `allocating` | Getting device memory, with the garbage collections that this needs. |
#' | `uploads`, `downloads` | Copying data to and from the device. |
#' | `launching` | Handing kernels to the driver, and waiting for it. |
#' | `kernels` | Computing, by the device's own clock. On a CPU device this includes the BLAS. |
#' | `R` | All the rest: your code, and building the chains of operations. |
#'
#' Kernels are named by the R functions that they carry out. Factorisations do much of their work in
#' matrix products, which are listed as such. A download is named by the function that caused it, if
#' that had no form for the device and [fell back][gpu-fallback].
#'
#' Work is lazy, so it counts where its result is first needed: in `expr` if an operand was still
#' pending, and nowhere if nothing uses it. Wrap such a step in [gpuSync()] to have it run. While it
#' is profiled, each launch is waited for, so code with many small ones is slower than usual. At
#' other times profiling costs nothing.
#'
#' @param expr Code to run, as for [system.time()]: its assignments take effect.
#' @param x A result of `gpuProfile()`.
#' @param ... For `plot()`, passed to [barplot()].
#' @return A list of class `gpuProfile`, with the `total` in seconds; `parts`, a data frame of
#'   `part`, `name` (for kernels and fallbacks), `calls`, `seconds` and `bytes`; and the `advice`, a
#'   sentence.
#' @seealso [gpuBench()] to compare with the CPU, and [gpuStats()] for counts alone.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' a <- matrix(runif(4e4), 200)
#' profile <- gpuProfile({
#'   x <- gpuMatrix(a)
#'   as.matrix(exp(-x) %*% x)
#' })
#' profile
#' plot(profile)
#' @export
gpuProfile <- function(expr) {
  if (missing(expr)) fail("argument", "gpuProfile", "`expr` is missing")
  gpuSync() # Work that was queued earlier is no part of `expr`.
  .Call(C_start_profile)
  tryCatch(waited_for(expr), finally = taken <- .Call(C_stop_profile))
  parts <- profile_parts(taken)
  structure(list(total = taken$total, parts = parts, advice = advice_on(parts, taken$total)),
            class = "gpuProfile")
}

# In the order of Stage in C++.
profile_stages <- c("starting", "compiling", "allocating", "uploads", "launching", "kernels",
                    "downloads")

# The kernels that are not named where they are launched, by their names in OpenCL C.
kernel_jobs <- list(
  "matrix product (%*%, crossprod)" = c("product", "cpu_product"),
  "running totals (cumsum, which, rowsum)" = "scan",
  "sort, order" = c("count_digits", "distribute"),
  "tabulate" = "histogram",
  "short steps of a compiled function" = "script",
  "fft, mvfft, convolve" = c("fourier_pass", "fourier_chirp", "fourier_modulate"),
  "filter, acf" = c("correlate", "recur", "carry_states"),
  "chol" = c("cholesky_columns", "cholesky_tiles"),
  "chol2inv" = "invert_from_cholesky",
  "LU factors (solve, det)" = c("eliminate", "exchange_rows", "eliminate_strips", "summarise_lu"),
  "triangular solve (solve, backsolve)" = "substitute",
  "reflections (qr, svd)" = "reflect_panel",
  "eigen, svd" = c("tail_dots", "reflect_line", "symmetrise", "bisect", "find_roots", "fit_weights",
                   "form_vectors", "rotate_back", "tridiagonalise"),
  "batches of small matrices (gpuMap, apply)" =
    c(paste0(c("multiply", "multiply_tall", "cholesky", "lu", "substitute", "qr", "reflect",
               "eigen"), "_each"),
      paste0(c("cholesky", "lu", "condition", "substitute", "eigen"), "_teams")),
  "gpuOptim's inverse Hessian" = c("term_dots", "dense_parts", "add_up"),
  "gpuIndex" = c("unit_factors", "find_centre", "encode_rows"),
  "gpuSearch" = c("take_queries", "encode_queries", "bound_rows", "bound_tiles", "find_cutoff",
                  "collect", "score", "rank", "take_first", "score_tiles", "drop_long_lists",
                  "sort_runs", "merge_runs", "bound_stretch", "score_stretch"),
  "sparse product (%*%, gpuSolve)" = c("multiply", "add_carries", "find_cuts", "find_diagonal"),
  "a test of the device" = c("probe", "known_answers")
)

profile_parts <- function(taken) {
  job <- rep(names(kernel_jobs), lengths(kernel_jobs))[match(taken$name, unlist(kernel_jobs))]
  name <- base::ifelse(is.na(job) | profile_stages[taken$stage] != "kernels", taken$name, job)
  key <- paste(taken$stage, name)
  total <- function(x) vapply(split(x, factor(key, unique(key))), sum, 0, USE.NAMES = FALSE)
  first <- !duplicated(key)
  parts <- data.frame(
    part = c(profile_stages[taken$stage[first]], "R"), name = c(name[first], ""),
    calls = c(total(taken$calls), NA),
    seconds = c(total(taken$seconds), taken$total - sum(taken$seconds)),
    bytes = c(total(taken$bytes), 0)
  )
  parts <- parts[base::order(parts$seconds, decreasing = TRUE), ]
  row.names(parts) <- NULL
  parts
}

advice_on <- function(parts, total) {
  if (all(parts$part %in% c("R", "launching"))) {
    return(paste("Nothing ran on a device: the operands are ordinary ones, or no result was used.",
                 "See ?gpuMatrix and ?gpuSync."))
  }
  sum_of <- function(column, ...) sum(parts[[column]][parts$part %in% c(...)])
  costs <- c(first = sum_of("seconds", "starting", "compiling"),
             transfers = sum_of("seconds", "uploads", "downloads"),
             memory = sum_of("seconds", "allocating"), kernels = sum_of("seconds", "kernels"),
             host = sum_of("seconds", "R", "launching"))
  crossings <- sum_of("calls", "uploads", "downloads")
  bytes <- sum_of("bytes", "uploads", "downloads")
  launches <- sum_of("calls", "kernels")
  # Below these, a transfer or a launch costs more than what it carries.
  has_small_crossings <- crossings >= 20 && bytes / crossings < 1e5
  has_small_launches <- launches >= 20 && costs[["kernels"]] / launches < 1e-4
  small_crossings <- paste(plain_number(crossings), "small transfers, each of which has a fixed",
                           "cost; work on whole vectors or larger problems, not on elements")
  fallbacks <- parts$name[parts$part == "downloads" & nzchar(parts$name)]
  cause <- switch(
    names(which.max(costs)),
    first = "starting the device and compiling, which a second run does not repeat",
    transfers = if (length(fallbacks) > 0L) {
      paste0("transfers; ", fallbacks[1L], " has no form for the device, and downloads its data")
    } else if (has_small_crossings) {
      small_crossings
    } else {
      paste("copying", readable_bytes(bytes), "between host and device; upload once with",
            "gpuMatrix(), and download only the final result")
    },
    memory = "getting device memory, which later runs reuse; remove large objects with rm()",
    kernels = paste("computing, most of all in", parts$name[parts$part == "kernels"][1L]),
    host = if (has_small_crossings) {
      paste("R and the driver, in", small_crossings)
    } else if (has_small_launches) {
      paste("R and the driver, which started", plain_number(launches), "kernels too small to keep",
            "the device busy; try gpuCompile(), or work on larger arrays at a time")
    } else {
      "R and the driver, not the device; the job is small, or its slow part runs on the host"
    }
  )
  paste0(round(100 * max(costs) / total), "% of the time went to ", cause, ".")
}

readable_bytes <- function(bytes) {
  vapply(bytes, function(x) format(structure(x, class = "object_size"), "auto", "SI"), "")
}

readable_seconds <- function(seconds) {
  is_short <- seconds < 1
  paste(three_digits(base::ifelse(is_short, 1000 * seconds, seconds)),
        base::ifelse(is_short, "ms", "s"))
}

three_digits <- function(x) vapply(signif(x, 3L), format, "", scientific = FALSE, big.mark = ",")

# With a `label` for each, and the smallest kernels as one.
shown_parts <- function(parts, most_kernels = 7L) {
  parts$label <- base::ifelse(parts$part == "kernels", paste("kernel:", parts$name), parts$part)
  is_fallback <- parts$part == "downloads" & nzchar(parts$name)
  parts$label[is_fallback] <- paste("fallback:", parts$name[is_fallback])
  kernels <- which(parts$part == "kernels")
  if (length(kernels) <= most_kernels) {
    return(parts)
  }
  rest <- kernels[-seq_len(most_kernels - 1L)]
  parts[rest[1L], c("calls", "seconds")] <- lapply(parts[rest, c("calls", "seconds")], sum)
  parts$label[rest[1L]] <- paste(length(rest), "other kernels")
  parts[-rest[-1L], ]
}

#' @rdname gpuProfile
#' @export
print.gpuProfile <- function(x, ...) {
  parts <- shown_parts(x$parts)
  is_counted <- parts$part %in% c("uploads", "downloads", "kernels")
  right <- function(...) format(c(...), justify = "right")
  writeLines(trimws(which = "right", paste(
    right("ms", formatC(1000 * c(parts$seconds, x$total), format = "f", digits = 2L)),
    right("share", paste0(round(100 * c(parts$seconds / x$total, 1)), "%")),
    right("calls", base::ifelse(is_counted, plain_number(parts$calls), ""), ""),
    c("", paste0(parts$label,
                 base::ifelse(parts$bytes > 0, paste(" of", readable_bytes(parts$bytes)), "")),
      "total"),
    sep = "  "
  )))
  writeLines(c("", strwrap(x$advice)))
  invisible(x)
}

#' @rdname gpuProfile
#' @export
plot.gpuProfile <- function(x, ...) {
  parts <- shown_parts(x$parts)
  time_bars(parts$seconds, parts$label,
            base::ifelse(parts$part == "kernels", side_colours[["resident"]], "grey70"),
            paste("Where", readable_seconds(x$total), "went"), ...)
  invisible(x)
}

side_colours <- c(cpu = "grey30", resident = "#0072B2", with_transfer = "#D55E00",
                  first_call = "grey65")

# Horizontal bars, the first at the top, each with its time.
time_bars <- function(seconds, labels, colours, title, ...) {
  labels <- base::ifelse(nchar(labels) > 45L, paste0(strtrim(labels, 42L), "..."), labels)
  margins <- graphics::par("mai")
  margins[2L] <- min(max(graphics::strwidth(labels, "inches")) + 0.4, graphics::par("fin")[1L] / 2)
  previous <- graphics::par(mai = margins)
  on.exit(graphics::par(previous))
  lengths <- rev(1000 * seconds)
  usual <- list(height = lengths, names.arg = rev(labels), col = rev(colours), border = NA,
                horiz = TRUE, las = 1L, xlim = c(0, 1.25 * max(lengths)), xlab = "Milliseconds",
                main = title)
  middles <- do.call(graphics::barplot, utils::modifyList(usual, list(...)))
  graphics::text(lengths, middles, rev(readable_seconds(seconds)), pos = 4L, xpd = TRUE)
}
