skip_without_device()

test_that("random expressions agree with base R", {
  withr::local_seed(as.integer(Sys.getenv("CLMATRIX_TEST_SEED", "1")))
  for (trial in seq_len(1500L)) {
    expect_as_base(code = random_expression(sample(5L, 1L)), exact_na = FALSE)
  }
})

test_that("so do those with complex values", {
  withr::local_seed(as.integer(Sys.getenv("CLMATRIX_TEST_SEED", "4")))
  for (trial in seq_len(500L)) {
    expect_as_base(code = random_expression(sample(5L, 1L), is_complex = TRUE), exact_na = FALSE)
  }
})

test_that("they agree when compiled", {
  withr::local_seed(2)
  in_each_form(forms = list(compiled, small_gpu), for (trial in seq_len(15L)) {
    expect_as_base(code = random_expression(4L), exact_na = FALSE)
  })
})

test_that("they agree through gpuCompile(), on inputs that it has not recorded", {
  withr::local_seed(as.integer(Sys.getenv("CLMATRIX_TEST_SEED", "3")))
  for (trial in seq_len(as.integer(Sys.getenv("CLMATRIX_TEST_TRIALS", "40")))) {
    parts <- parted_expression(random_expression(sample(5L, 1L), is_complex = trial %% 5L == 0L))
    fn <- as.function(c(formals(function(leaves) NULL), parts$body), globalenv())
    on_host <- as.function(c(formals(function(leaves) NULL), parts$body), list2env(host_makers))
    fast <- gpuCompile(fn)
    settings <- if (trial %% 4L == 0L) list(script.launches = 0) else list()
    with_device_settings(settings, for (call in seq_len(calls_to_settle + 1L)) {
      leaves <- lapply(parts$leaves, shuffled_leaf, is_kept = call %in% 2:3)
      code <- bquote((if (is_device(V(0))) fast else on_host)(.(as.call(c(quote(list), leaves)))))
      expect_as_base(code = code, exact_na = FALSE)
    })
  }
})
