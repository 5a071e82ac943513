skip_without_device()

test_that("a small object prints as base R prints it, under a heading", {
  for (x in list(titled, flags, matrix(0, 0, 3))) {
    expect_identical(capture.output(gpuMatrix(x))[-1L], capture.output(x))
  }
  expect_identical(capture.output(print(gpuVector(named)))[-1L], capture.output(named))
  expect_output(print(gpuMatrix(wide, type = "float")), "gpuMatrix float [2 x 3]", fixed = TRUE)
  expect_output(str(list(a = gpuVector(1:9))), "gpuVector integer \\[9\\].* 1 2 3 4 5 ...")
})

test_that("printing downloads only what it shows", {
  x <- gpuMatrix(as.double(1:40000), 200)
  used <- counted(expect_output(print(x), "1410\n... and 190 more rows, 192 more columns"))
  expect_identical(used$download_bytes, 10 * 8 * 8)
})
