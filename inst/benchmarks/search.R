# Exact search of floats beside PyTorch, from host queries to host answers, in milliseconds.
# Usage: Rscript search.R [--rows=100000] [--pieces=100]     (the large set has `pieces` x `rows`)
# The second table is each row's neighbours, in a set of twice `rows`.
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)
rows <- as.numeric(argument("rows", 1e5))
pieces <- as.numeric(argument("pieces", 100))

# R draws normal numbers slowly, so a row is made on the device, as the sum of rows from three
# small sets. Clustered rows lie around 100 centres, at 0.3 of the centres' spread. Tight rows
# lie so close to two centres that 8 bits cannot tell them apart, so the bounds rule out little.
row_maker <- function(kind, width) {
  normal <- function(count) gpuMatrix(rnorm(count * width), count, type = "float")
  sets <- replicate(3L, normal(2000), simplify = FALSE)
  centres <- normal(if (kind == "tight") 2 else 100)
  function(count) {
    drawn <- function(set) set[sample.int(nrow(set), count, TRUE), , drop = FALSE]
    noise <- Reduce(`+`, lapply(sets, drawn)) / sqrt(3)
    if (kind == "normal") noise else drawn(centres) + noise * if (kind == "tight") 0.003 else 0.3
  }
}

# Each of `jobs` has a number of `queries`, a `k` and a `bar`. PyTorch's time does not depend on the
# kind of data.
timed <- function(kind, width, pieces, jobs) {
  make <- row_maker(kind, width)
  index <- gpuIndex(make(rows))
  for (piece in seq_len(pieces - 1)) index <- rbind(index, make(rows))
  times <- mapply(function(queries, k) {
    query <- drop(as.matrix(make(queries)))
    # The answer is on the host, so there is nothing more to wait for.
    median_ms(quote(gpuSearch(index, query, k)), environment(), runs = 501L, seconds = 0.2,
              wait = force)
  }, jobs$queries, jobs$k)
  data.frame(
    data = kind, rows = nrow(index), width = width, jobs, clmatrix = times,
    setup = sprintf(paste("x = torch.randn(%d, %d, dtype=torch.float32);",
                          "q = torch.randn(1024, %2$d, dtype=torch.float32).cpu(); one = q[0]"),
                    nrow(index), width),
    python = sprintf("[part.cpu() for part in (%s).topk(%d)]",
                     ifelse(jobs$queries == 1L, "x @ one.cuda()", "q.cuda() @ x.T"), jobs$k)
  )
}

results <- NULL
for (kind in c("normal", "clustered")) {
  results <- rbind(
    results,
    timed(kind, 700L, 1, data.frame(queries = c(1L, 1024L), k = 10L, bar = c(0.115, 2.4))),
    timed(kind, 700L, pieces, data.frame(queries = 1L, k = 10L, bar = 4))
  )
  invisible(gc())
}
# The bar is 1.5 times PyTorch's plain scan.
results <- rbind(results, timed("tight", 700L, 1, data.frame(queries = c(1L, 1024L), k = 10L,
                                                             bar = c(0.345, 7.35))))
for (width in c(16L, 128L, 1536L)) {
  jobs <- expand.grid(k = c(1L, 100L, 5000L), queries = c(1L, 1024L), bar = NA_real_)
  results <- rbind(results, timed("normal", width, 1, jobs[jobs$k <= rows, ]))
}

make <- row_maker("normal", 700L)
pair <- gpuSync(list(x = make(rows), y = make(rows)))
results <- rbind(results, data.frame(
  data = "paired dots", rows = as.integer(rows), width = 700L, queries = NA, k = NA, bar = 0.35,
  clmatrix = median_ms(quote(as.vector(gpuDots(x, y, paired = TRUE))), list2env(pair)),
  setup = sprintf("x, y = torch.randn(2, %d, 700, dtype=torch.float32)", as.integer(rows)),
  python = "(x * y).sum(1).cpu()"
))
results <- results[order(results$setup), ]
results$pytorch <- pytorch_ms(results$setup, results$python, folder)
allowed <- results$pytorch * ifelse(results$data == "tight", 1.5, 1)
allowed <- pmin(results$bar, allowed, na.rm = TRUE)
results$at_bar <- ifelse(results$clmatrix <= allowed, "yes", "NO")

print_device()
print_table(results[c("data", "rows", "width", "queries", "k", "clmatrix", "pytorch", "bar",
                      "at_bar")])

# PyTorch takes the rows in blocks, whose distances fit in memory, and leaves out each row itself.
index <- gpuIndex(row_maker("normal", 128L)(2 * rows), "euclidean")
neighbours <- data.frame(
  data = "each row's neighbours", rows = nrow(index), width = 128L, k = 15L,
  clmatrix = median_ms(quote(gpuSearch(index, k = 15)), environment(), wait = force),
  pytorch = pytorch_ms(
    sprintf("x = torch.randn(%d, 128, dtype=torch.float32)", nrow(index)),
    paste("[part[:, 1:].cpu() for block in x.split(8192)",
          "for part in torch.cdist(block, x).topk(16, largest=False)]"),
    folder
  ),
  bar = 75
)
neighbours$at_bar <- ifelse(neighbours$clmatrix <= neighbours$bar, "yes", "NO")
cat("\n")
print_table(neighbours)
