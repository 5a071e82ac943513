# Every operation of sweep-jobs.txt at 1e3, 1e6 and 1e8 elements, tall, wide and square, beside base
# R and PyTorch, in milliseconds. `of_copy` is the share of the bandwidth of a plain copy.
# Usage: Rscript sweep.R [--sizes=1e3,1e6] [--jobs=PATTERN] [--base-up-to=1e6]
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)

jobs <- read.table(file.path(folder, "sweep-jobs.txt"), sep = "|", quote = "", strip.white = TRUE,
                   col.names = c("job", "r", "python", "bytes", "shapes"))
jobs <- jobs[jobs$job == "copy" | grepl(argument("jobs", ""), jobs$job), ]
sizes <- as.numeric(strsplit(argument("sizes", "1e3,1e6,1e8"), ",")[[1L]])
base_limit <- as.numeric(argument("base-up-to", "1e6"))

operands <- function(x, y, place) {
  list(
    gpuDistance = if (isS4(x)) gpuDistance else stats::dist,
    x = x, y = y, mask = x > 0.5, other_mask = y > 0.5, counts = (y > 0.3) * 3L + (y > 0.8) * 14L,
    per_row = place(runif(nrow(x))), per_column = place(runif(ncol(x))),
    rows = place(sample(nrow(x))), groups = place(sample(10L, nrow(x), replace = TRUE))
  )
}

python_setup <- paste(
  "n, m = %d, %d; x, y = torch.rand(m, n).T, torch.rand(m, n).T; flat = x.T.flatten()",
  "mask, other_mask, counts = x > 0.5, y > 0.5, ((y > 0.3) * 3 + (y > 0.8) * 14).int()",
  "per_row, per_column = torch.rand(n), torch.rand(m)",
  "rows, groups = torch.randperm(n), torch.randint(10, (n,))", sep = "; "
)

time_shape <- function(values, shape, name) {
  chosen <- jobs[jobs$shapes %in% c("each", name, if (name == "square") "any"), ]
  if (nrow(chosen) == 0L) {
    return(NULL)
  }
  ordinary <- function(values) `dim<-`(values[seq_len(prod(shape))], shape)
  resident <- lapply(values$resident, ordinary)
  on_device <- list2env(gpuSync(operands(resident[[1L]], resident[[2L]], gpuVector)))
  on_host <- if (prod(shape) <= base_limit) {
    list2env(operands(ordinary(values$host[[1L]]), ordinary(values$host[[2L]]), identity))
  }
  code <- lapply(chosen$r, str2lang)
  data.frame(
    chosen[c("job", "python", "bytes")], shape = name,
    setup = sprintf(python_setup, shape[1L], shape[2L]),
    clmatrix = vapply(code, median_ms, 0, on_device, seconds = 0.05),
    base_r = vapply(code, function(code) if (is.null(on_host)) NA else base_ms(code, on_host), 0)
  )
}

results <- do.call(rbind, lapply(sizes, function(size) {
  host <- list(runif(size), runif(size))
  values <- list(host = host, resident = lapply(host, gpuVector))
  side <- floor(sqrt(size))
  shapes <- list(square = c(side, side), tall = c(size / 20, 20), wide = c(20, size / 20))
  timed <- do.call(rbind, unname(Map(time_shape, list(values), shapes, names(shapes))))
  speed <- timed$bytes / timed$clmatrix
  cbind(timed, size = format(size), of_copy = speed / speed[timed$job == "copy"])
}))
results$pytorch <- pytorch_ms(results$setup, results$python, folder)
results$to_pytorch <- results$clmatrix / results$pytorch
results <- results[c("job", "size", "shape", "clmatrix", "base_r", "pytorch", "to_pytorch",
                     "of_copy")]

print_device()
print_table(results)
