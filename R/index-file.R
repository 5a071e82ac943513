# Files of vectors, which are read in pieces and never become R's doubles.
#
# A "vector_file" describes `rows` vectors of one `width`, after the first `skipped` of the `total`
# that are at `offset` bytes in its `path`. Once they have been read it has their `bytes` too.

is_file_name <- function(x) is.character(x) && length(x) == 1L && is.null(dim(x))

is_vector_file <- function(x) inherits(x, "clmatrix_vector_file")

#' @export
dim.clmatrix_vector_file <- function(x) c(x$rows, x$width)

vector_file <- function(path, operation) {
  file <- list(name = path, operation = operation, skipped = 0)
  if (is.na(path) || !file.exists(path)) fail_file(file, "does not exist", kind = "argument")
  if (dir.exists(path)) fail_file(file, "is a folder", kind = "argument")
  file$path <- normalizePath(path)
  size <- file.size(file$path)
  start <- read_bytes(file, 0, min(size, 6))
  layout <- if (base::identical(start, c(as.raw(0x93), charToRaw("NUMPY")))) {
    npy_layout(file, size)
  } else if (grepl("[.]fvecs$", path, ignore.case = TRUE)) {
    fvecs_layout(file, size)
  } else if (base::identical(start[1:2], charToRaw("PK"))) {
    fail_file(file, "is a zip archive, such as .npz; unzip() it and give one of its .npy files")
  } else {
    fail_file(file, if (size == 0) "is empty" else
      "does not start as a .npy file does, and its name does not end in .fvecs")
  }
  if (max(layout$total, layout$width) > .Machine$integer.max) {
    fail_file(file, "has more than 2^31 - 1 rows or columns", kind = "shape")
  }
  structure(c(file, layout, rows = layout$total), class = "clmatrix_vector_file")
}

fail_file <- function(file, ..., kind = "format") {
  fail(kind, file$operation, "the file ", dQuote(file$name, FALSE), " ", ...)
}

# So many bytes from each of the `offsets`.
read_bytes <- function(file, offsets, count) {
  if (file.access(file$path, 4L) != 0L) fail_file(file, "cannot be read", kind = "argument")
  connection <- file(file$path, "rb", raw = TRUE)
  on.exit(close(connection))
  parts <- lapply(offsets, function(offset) {
    seek(connection, offset)
    readBin(connection, "raw", count)
  })
  if (any(lengths(parts) < count)) fail_file(file, "is cut short")
  if (length(parts) == 1L) parts[[1L]] else unlist(parts)
}

unsigned_number <- function(bytes) sum(as.numeric(bytes) * 256^(seq_along(bytes) - 1))

npy_layout <- function(file, size) {
  version <- as.integer(read_bytes(file, 6, 2))
  if (!version[1L] %in% 1:3) {
    fail_file(file, "is in version ", version[1L], ".", version[2L], " of the .npy format, and ",
              "only 1 to 3 are known")
  }
  start <- if (version[1L] == 1L) 10 else 12
  length <- unsigned_number(read_bytes(file, 8, start - 8))
  if (start + length > size) fail_file(file, "is cut short, in its header")
  if (length > 2^20) fail_file(file, "has a header too long for a matrix of numbers")
  layout <- npy_header(file, read_bytes(file, start, length))
  layout$offset <- start + length
  expected <- layout$offset + layout$total * layout$width * layout$number_bytes
  if (size != expected) {
    fail_file(file, if (size < expected) "is cut short" else "has more after its array", ": ",
              plain_number(layout$total), " x ", plain_number(layout$width), " numbers need ",
              plain_number(expected), " bytes, and it has ", plain_number(size))
  }
  layout
}

# The header is a Python dictionary, whose three entries are matched as text.
npy_header <- function(file, bytes) {
  codes <- as.integer(bytes)
  text <- intToUtf8(replace(codes, codes == 0L | codes > 126L, utf8ToInt("?")))
  text <- gsub("\\s*([{}():,])\\s*", "\\1", chartr("\"", "'", text), perl = TRUE)
  if (grepl("'descr':[", text, fixed = TRUE)) fail_file(file, "holds records, not a matrix")
  patterns <- c("'descr':'([^']*)'", "'fortran_order':(True|False)",
                "'shape':[(]((?:[0-9]+L?,)*(?:[0-9]+L?)?)[)]")
  entries <- vapply(patterns, function(pattern) {
    regmatches(text, regexec(pattern, text, perl = TRUE))[[1L]][2L]
  }, "", USE.NAMES = FALSE)
  rest <- Reduce(function(left, pattern) sub(pattern, "", left, perl = TRUE), patterns, text)
  if (anyNA(entries) || !rest %in% c("{,,}", "{,,,}")) {
    fail_file(file, "has a damaged header: ", strtrim(text, 100L))
  }
  if (!grepl("^[<>]f[248]$", entries[1L])) {
    fail_file(file, "holds NumPy's type '", strtrim(entries[1L], 20L), "', not float16, float32 ",
              "or float64; convert it with astype()", kind = "type")
  }
  shape <- as.numeric(strsplit(gsub("L", "", entries[3L]), ",")[[1L]])
  if (length(shape) != 2L) {
    fail_file(file, "holds an array of shape (", toString(plain_number(shape)), "), not a matrix",
              kind = "shape")
  }
  list(total = shape[1L], width = shape[2L], number_bytes = as.numeric(substring(entries[1L], 3L)),
       endian = if (startsWith(entries[1L], "<")) "little" else "big",
       is_by_column = entries[2L] == "True", prefix = 0)
}

# Each vector of floats has its length before it, as a `prefix` of one number.
fvecs_layout <- function(file, size) {
  if (size == 0) fail_file(file, "is empty")
  width <- unsigned_number(read_bytes(file, 0, 4))
  if (width == 0 || size %% (4 * width + 4) != 0) {
    fail_file(file, "is cut short, or is not an .fvecs file: its ", plain_number(size), " bytes ",
              "are not a whole number of vectors of length ", plain_number(width))
  }
  list(total = size / (4 * width + 4), width = width, number_bytes = 4, endian = "little",
       is_by_column = FALSE, prefix = 1, offset = 0)
}

file_block <- function(file, skipped, count) {
  file$skipped <- file$skipped + skipped
  file$rows <- count
  file
}

with_bytes <- function(file) {
  if (!is.null(file[["bytes"]])) {
    return(file)
  }
  stride <- file$width + file$prefix
  at <- function(numbers) file$offset + numbers * file$number_bytes
  file$bytes <- if (file$is_by_column) {
    read_bytes(file, at(file$skipped + (seq_len(file$width) - 1) * file$total),
               file$rows * file$number_bytes)
  } else {
    read_bytes(file, at(file$skipped * stride), file$rows * stride * file$number_bytes)
  }
  if (file$prefix > 0) {
    prefixes <- file$bytes[outer(1:4, 4 * stride * (seq_len(file$rows) - 1), `+`)]
    odd <- which(!readBin(prefixes, "integer", file$rows, endian = "little") %in% file$width)
    if (length(odd) > 0L) {
      fail_file(file, "is damaged, or is not an .fvecs file: vector ",
                plain_number(file$skipped + odd[1L]), " is not of length ", file$width,
                ", as the first is")
    }
  }
  file
}

# For an index on one device.
with_file_part <- function(index, part) {
  places <- if (part$is_by_column) c(0, 1, part$rows) else
    c(part$prefix, part$width + part$prefix, 1)
  rebuilt_index(index, .Call(C_index_with_bytes, index, with_bytes(part)$bytes, part$rows,
                             part$number_bytes, part$endian != .Platform$endian, places))
}

# As part_readers(). If there are several, each says how much was read before it, and an empty one
# comes last.
file_readers <- function(file, step) {
  blocks <- blocks_of(file$rows, step)
  if (length(blocks$count) < 2L) {
    return(list(function() file))
  }
  Map(function(skipped, count) {
    function() {
      message("\rReading ", basename(file$name), ": ", floor(100 * skipped / file$rows), "%",
              appendLF = count == 0)
      file_block(file, skipped, count)
    }
  }, c(blocks$skipped, file$rows), c(blocks$count, 0))
}
