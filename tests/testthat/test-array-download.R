skip_without_device()

test_that("each way of asking gives base R's object", {
  local_fallbacks()
  expect_all_as_base(
    as.matrix(M(titled)), as.matrix(V(named)), as.vector(M(titled)), as.numeric(M(whole)),
    as.integer(M(wide)), as.logical(M(whole)), as.character(V(named)), as.list(V(named)),
    as.data.frame(M(titled)), data.frame(u = V(named)), apply(M(titled), 1, max),
    sapply(V(named), function(x) x + 1), M(titled)[], V(named)[], format(M(titled)),
    sprintf("%.1f of %d", V(named), V(1:3)), paste(V(named))
  )
})

test_that("a download is counted in the bytes that cross", {
  x <- gpuMatrix(wide, type = "float")
  expect_identical(counted(as.matrix(x))[c("downloads", "download_bytes")],
                   list(downloads = 1, download_bytes = 24))
})

test_that("a download allocates its result once", {
  skip_if_not(capabilities("profmem"))
  x <- gpuMatrix(1, 500, 500, dimnames = list(1:500, NULL))
  as.matrix(x)
  log <- withr::local_tempfile()
  Rprofmem(log, threshold = 1e6)
  as.matrix(x)
  Rprofmem(NULL)
  expect_length(grep("^[0-9]", readLines(log)), 1L)
})
