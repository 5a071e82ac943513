side_labels <- c(cpu = "CPU", resident = "Device, resident",
                 with_transfer = "Device, with transfer", first_call = "Device, first call")

short_code <- function(expr) {
  lines <- deparse(expr, width.cutoff = 500L)
  if (callee(expr) == "{") lines <- vapply(as.list(expr)[-1L], deparse1, "")
  text <- gsub(" +", " ", paste(lines, collapse = if (callee(expr) == "{") "; " else " "))
  if (nchar(text) > 50L) paste0(strtrim(text, 47L), "...") else text
}

break_even_sentence <- function(x) {
  from <- function(size) {
    if (is.na(size)) {
      "is behind at the largest size"
    } else if (size == x$times$n[1L]) {
      "is ahead at every size"
    } else {
      paste("is ahead from about n =", three_digits(signif(size, 2L)))
    }
  }
  paste0("With resident data the device ", from(x$break_even[["resident"]]), "; with transfers it ",
         from(x$break_even[["with_transfer"]]), ".")
}

#' @rdname gpuBench
#' @include bench.R
#' @export
print.gpuBench <- function(x, ...) {
  times <- x$times
  writeLines(c(short_code(x$expr), paste0("with ", toString(x$operands), " on ", x$device), ""))
  if (nrow(times) == 1L) {
    seconds <- unlist(times[names(side_labels)])
    ratio <- times$cpu / seconds[-1L]
    verdict <- paste(three_digits(base::pmax(ratio, 1 / ratio)), "times",
                     base::ifelse(ratio >= 1, "faster", "slower"))
    shown <- format(readable_seconds(seconds), justify = "right")
    writeLines(trimws(paste(format(side_labels), shown, c("", verdict), sep = "   ")))
  } else {
    with_speedup <- function(side) {
      paste0(readable_seconds(times[[side]]), " (", three_digits(times$cpu / times[[side]]), "x)")
    }
    print(data.frame(n = prettyNum(times$n, big.mark = ",", scientific = FALSE, digits = 3L),
                     CPU = readable_seconds(times$cpu), resident = with_speedup("resident"),
                     `with transfer` = with_speedup("with_transfer"),
                     `first call` = readable_seconds(times$first_call), check.names = FALSE),
          row.names = FALSE)
  }
  writeLines(c("", strwrap(c(if (all(times$agree)) "The answers agree.", x$notes,
                             if (nrow(times) > 1L) break_even_sentence(x)))))
  invisible(x)
}

#' @rdname gpuBench
#' @export
plot.gpuBench <- function(x, ...) {
  times <- x$times
  title <- paste0(short_code(x$expr), if (!all(times$agree)) "\n(the answers disagree)")
  if (nrow(times) == 1L) {
    time_bars(unlist(times[names(side_labels)]), side_labels, side_colours, title, ...)
    return(invisible(x))
  }
  sides <- c("cpu", "resident", "with_transfer")
  ms <- 1000 * as.matrix(times[sides])
  symbols <- c(15L, 16L, 17L)
  # The top is left free for the legend.
  limits <- c(min(ms), max(ms) * max(2, max(ms) / min(ms))^0.25)
  usual <- list(x = times$n, y = ms, log = "xy", type = "o", lty = 1L, lwd = 2, pch = symbols,
                col = side_colours[sides], xlab = "Size n", ylab = "Milliseconds", ylim = limits,
                main = title, axes = FALSE)
  shown <- utils::modifyList(usual, list(...))
  do.call(graphics::matplot, shown)
  for (side in 1:2) {
    ticks <- graphics::axTicks(side)
    graphics::axis(side, ticks, three_digits(ticks))
  }
  graphics::box()
  crossings <- Filter(function(size) isTRUE(size > times$n[1L]), x$break_even)
  colours <- stats::setNames(rep_len(shown$col, 3L), sides)
  graphics::abline(v = crossings, lty = 2L, col = colours[names(crossings)])
  graphics::legend(
    "topleft", bg = "white", inset = 0.01, box.lty = 0L, col = colours[c(sides, names(crossings))],
    legend = c(side_labels[sides],
               base::sprintf("Break-even at n = %s", three_digits(signif(crossings, 2L)))),
    lty = rep(1:2, c(3L, length(crossings))), lwd = rep(2:1, c(3L, length(crossings))),
    pch = c(rep_len(shown$pch, 3L), rep(NA, length(crossings)))
  )
  invisible(x)
}
