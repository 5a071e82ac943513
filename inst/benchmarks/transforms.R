# Fourier transforms and filters beside PyTorch, in milliseconds.
# Usage: Rscript transforms.R [--scale=1], where a scale below 1 shortens every job.
folder <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(folder, "harness.R"))
set.seed(1)
scale <- as.numeric(argument("scale", "1"))

# `bar` is the greatest share of PyTorch's time that the job may take. PyTorch's arrays are by rows,
# so it gets the extents in reverse.
job <- function(name, code, python, extents, type = "complex", bar = NA_real_) {
  code <- substitute(code)
  extents[length(extents)] <- ceiling(extents[length(extents)] * scale)
  x <- rnorm(prod(extents))
  if (type != "double") x <- x + 1i * rev(x)
  if (length(extents) > 1L) dim(x) <- extents
  weights <- rnorm(1001)
  gpuFree()
  make <- if (is.matrix(x)) gpuMatrix else gpuVector
  on_device <- list2env(list(x = make(x, type = type), weights = gpuVector(weights)))
  # Base R's time grows with the sum of the length's prime factors.
  is_quick <- type != "complex float" && (type == "double" || all(nextn(extents) == extents))
  dtype <- c(double = "float64", complex = "complex128", "complex float" = "complex64")[[type]]
  data.frame(
    job = name, size = paste(format(extents, scientific = FALSE, trim = TRUE), collapse = " x "),
    type = type, clmatrix = median_ms(code, on_device), bar = bar,
    base_r = if (is_quick) base_ms(code, list2env(list(x = x, weights = weights))) else NA,
    setup = sprintf("x = torch.randn(%s, dtype=torch.%s); w = torch.randn(1, 1, 1001)",
                    toString(sprintf("%.0f", rev(extents))), dtype),
    python = python
  )
}

transforms <- function(type, bar) {
  rbind(
    job("fft", fft(x), "torch.fft.fft(x)", 2^24, type, bar),
    job("fft", fft(x), "torch.fft.fft(x)", 1e7, type, bar),
    job("fft", fft(x), "torch.fft.fft(x)", 1000003, type, bar),
    job("mvfft", mvfft(x), "torch.fft.fft(x)", c(1000, 10000), type, bar),
    job("fft", fft(x), "torch.fft.fft2(x)", c(4096, 4096), type, bar)
  )
}

results <- rbind(
  transforms("complex", 1.5), transforms("complex float", NA_real_),
  job("fft", fft(x), "torch.fft.fft(x)", 1001),
  job("mvfft", mvfft(x), "torch.fft.fft(x)", c(333, 7)),
  job("filter by 1,001", filter(x, weights), "torch.nn.functional.conv1d(x[None, None], w)", 1e7,
      "double", 0.5)
)
invisible(gpuFree())
results$pytorch <- pytorch_ms(results$setup, results$python, folder)
results$share <- results$clmatrix / results$pytorch
print_device()
print_table(results[c("job", "size", "type", "clmatrix", "pytorch", "share", "bar", "base_r")])
