skip_without_device()
withr::local_seed(8)

x <- random_matrix(50, 7)
x[2:4] <- c(NaN, Inf, 1e-300)

fvecs_file <- function(x, widths = ncol(x), env = parent.frame()) {
  path <- withr::local_tempfile(fileext = ".fvecs", .local_envir = env)
  prefixes <- writeBin(rep_len(as.integer(widths), nrow(x)), raw(), endian = "little")
  floats <- writeBin(c(t(x)), raw(), 4, "little")
  writeBin(c(rbind(matrix(prefixes, 4L), matrix(floats, 4 * ncol(x)))), path)
  path
}

test_that("a .npy file of any version, order and size of number gives its matrix", {
  forms <- expand.grid(size = c(4, 8), by_column = c(FALSE, TRUE), version = 1:3,
                       endian = c("little", "big"), stringsAsFactors = FALSE)
  for (i in seq_len(nrow(forms))) {
    index <- expect_silent(gpuIndex(do.call(npy_file, c(list(x), forms[i, ]))))
    expect_identical(typeof(index), if (forms$size[i] == 4) "float" else "double")
    expect_identical(as.matrix(index), if (forms$size[i] == 4) as_float_values(x) else x)
  }
  expect_identical(as.matrix(gpuIndex(npy_file(x, 8), type = "float")), as_float_values(x))
  expect_identical(as.matrix(gpuIndex(npy_file(x), type = "double")), as_float_values(x))
  expect_identical(dim(gpuIndex(npy_file(x[0L, ]))), c(0L, 7L))
  older <- npy_file(x, 8, header = "{\"shape\":(50L,7L),'fortran_order':False, 'descr' : '<f8'}")
  expect_identical(as.matrix(rbind(gpuIndex(x), older)), rbind(x, x))
})

test_that("every half is read exactly", {
  exponent <- rep(0:31, each = 1024)
  fraction <- 0:1023 / 1024
  sizes <- ifelse(exponent == 31, ifelse(rep(fraction, 32) == 0, Inf, NaN),
                  ((exponent > 0) + fraction) * 2^(pmax(exponent, 1) - 15))
  halves <- matrix(c(sizes, -sizes), 256)
  bits <- as.raw(rbind(0:255, rep(0:255, each = 256)))
  expect_identical(as.matrix(gpuIndex(npy_file(halves, 2, TRUE, data = bits))), halves)
})

test_that("a file is read in pieces, with progress, and sent once", {
  x <- random_matrix(1000, 32)
  expected <- gpuSearch(gpuIndex(x, "cosine", "float"), x[1:3, ], 4)
  for (path in c(npy_file(x), npy_file(x, by_column = TRUE), fvecs_file(x))) {
    said <- with_device_settings(list(max_buffer = 300 * 32 * 4), capture_messages({
      stats <- counted(index <- gpuIndex(path, "cosine"))
    }))
    expect_identical(sub(".*: ", "", said), c("0%", "30%", "60%", "90%", "100%\n"))
    expect_identical(stats[c("uploads", "upload_bytes", "downloads")],
                     list(uploads = 4, upload_bytes = 1000 * 32 * 4, downloads = 0))
    expect_identical(as.matrix(index), as_float_values(x))
    expect_identical(gpuSearch(index, x[1:3, ], 4), expected)
  }
})

test_that("a short or foreign file gets an error that names the cause", {
  fails <- function(path, pattern, kind = "format") {
    expect_error(gpuIndex(path), pattern, class = paste0("clmatrix_", kind, "_error"))
  }
  rewritten <- function(path, change) {
    writeBin(change(readBin(path, "raw", 1e4)), path)
    path
  }
  cut <- function(path, size) rewritten(path, function(bytes) head(bytes, size))
  with_header <- function(descr = "'<f4'", shape = "(50, 7)", more = "") {
    header <- sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, %s}", descr, shape, more)
    npy_file(x, header = header, env = parent.frame())
  }
  fails(tempfile(), "does not exist", "argument")
  fails(tempdir(), "is a folder", "argument")
  fails(cut(npy_file(x), 0), "is empty")
  fails(cut(npy_file(x), 3), "does not start as a .npy")
  for (size in c(7, 9, 40)) fails(cut(npy_file(x), size), "cut short")
  fails(cut(npy_file(x), -1), "cut short: 50 x 7 numbers need 1528 bytes, and it has 1527")
  fails(rewritten(npy_file(x), function(bytes) c(bytes, bytes)), "more after its array")
  fails(rewritten(npy_file(x), function(bytes) charToRaw("PK\003\004...")), "zip archive")
  fails(npy_file(x, version = 4), "version 4.0")
  for (descr in c("'<i4'", "'|O'", "'<c8'", "'<f16'")) fails(with_header(descr), "astype", "type")
  fails(with_header("[('a', '<f4')]"), "records")
  fails(with_header(shape = "(350,)"), "shape \\(350\\)", "shape")
  fails(with_header(shape = "(5, 10, 7)"), "shape \\(5, 10, 7\\)", "shape")
  fails(with_header(shape = "(5000000000000, 7)"), "cut short")
  fails(npy_file(x[, 0L]), "at least one column", "shape")
  for (shape in c("(-50, 7)", "(5 * 10, 7)", "(stop('run'), 7)", "[50, 7]", "(5 0, 7)")) {
    fails(with_header(shape = shape), "damaged header")
  }
  fails(with_header(more = "'shape': (7, 50)"), "damaged header")
  fails(cut(fvecs_file(x), 0), "is empty")
  fails(cut(fvecs_file(x), 2), "cut short")
  fails(cut(fvecs_file(x), -4), "not a whole number of vectors of length 7")
  fails(fvecs_file(x, -1), "not an .fvecs file")
  fails(fvecs_file(x, c(7, 7, 6)), "vector 3 is not of length 7")
  expect_error(rbind(gpuIndex(wide), npy_file(x)), "length 3, not 7",
               class = "clmatrix_shape_error")
})
