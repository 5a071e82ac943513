skip_without_device()

test_that("every entry of the vignette's tables runs, and gives what base R gives", {
  path <- test_path("..", "..", "vignettes", "gpuR.Rmd")
  skip_if_not(file.exists(path), "the sources are not at hand")
  rows <- grep("^\\| `", readLines(path), value = TRUE)
  cells <- vapply(strsplit(rows, "|", fixed = TRUE), `[`, "", 3L)
  entries <- gsub("`", "", unlist(regmatches(cells, gregexpr("`[^`]+`", cells))))
  expect_gt(length(entries), 90L)

  withr::defer(gpuUse(previous))
  previous <- gpuDevice()
  m <- diag(3) + 1 / outer(1:3, 1:3, `+`)
  for (entry in entries) {
    code <- bquote({
      A <- M(m)
      B <- M(m[3:1, ])
      x <- V(c(2, -1, 3))
      y <- V(c(2, 0, 1))
      list(.(str2lang(entry)), A, B, x)
    })
    if (grepl("gpu|vcl|^print|^str", entry)) {
      expect_error(capture.output(gpuSync(eval(code, device_makers))), NA, label = entry)
    } else {
      expect_as_base(code = code, scale = 1)
    }
  }
})
