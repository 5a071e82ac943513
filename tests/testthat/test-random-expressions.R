skip_without_device()

test_that("random expressions agree with base R", {
  withr::local_seed(as.integer(Sys.getenv("CLMATRIX_TEST_SEED", "1")))
  for (trial in seq_len(1500L)) {
    expect_as_base(code = random_expression(sample(5L, 1L)), exact_na = FALSE)
  }
})

test_that("they agree when compiled", {
  withr::local_seed(2)
  in_each_form(forms = list(compiled, small_gpu), for (trial in seq_len(15L)) {
    expect_as_base(code = random_expression(4L), exact_na = FALSE)
  })
})
