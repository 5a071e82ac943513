skip_without_device()

withr::local_seed(1)
set <- as_float_values(random_matrix(1003, 70))
rownames(set) <- paste0("item", seq_len(nrow(set)))
queries <- as_float_values(random_matrix(5, 70))

test_that("one query, a batch and paired rows agree with base R", {
  for (type in c("double", "float")) {
    resident <- gpuMatrix(set, type = type)
    tolerance <- if (type == "float") 1e-6 else 1e-13
    query <- queries[1L, ]
    expect_equal(to_host(gpuDots(resident, query)), drop(set %*% query), tolerance = tolerance)
    expect_equal(to_host(gpuDots(resident, queries)), tcrossprod(set, queries),
                 tolerance = tolerance)
    expect_equal(to_host(gpuDots(resident, -set, paired = TRUE)), -rowSums(set^2),
                 tolerance = tolerance)
    expect_identical(typeof(gpuDots(resident, query)), type)
  }
})

test_that("each call sends only the query", {
  resident <- gpuMatrix(set, type = "float")
  used <- counted(gpuDots(resident, queries[1L, ]))
  expect_identical(used[c("uploads", "upload_bytes", "downloads")],
                   list(uploads = 1, upload_bytes = 70 * 4, downloads = 0))
})

test_that("data as users hold it gives the same scores", {
  want <- drop(whole %*% 1:3)
  expect_identical(to_host(gpuDots(whole, 1:3)), want)
  expect_identical(to_host(gpuDots(as.data.frame(whole), gpuVector(1:3))), want)
  expect_identical(as.vector(gpuDots(gpuMatrix(whole), data.frame(1, 2, 3))), want)
  expect_identical(to_host(gpuDots(gpuMatrix(holed), 1:3)), drop(holed %*% 1:3))
  expect_identical(to_host(gpuDots(gpuMatrix(0, 0, 3), 1:3)), numeric())
  expect_identical(to_host(gpuDots(gpuMatrix(0, 2, 0), numeric())), c(0, 0))
  expect_identical(to_host(gpuDots(gpuMatrix(1:2), 3)), c(3, 6))
})

test_that("a query of the wrong width names both shapes", {
  resident <- gpuMatrix(wide)
  expect_error(gpuDots(resident, 1:2), "2 x 3.*length 2", class = "clmatrix_shape_error")
  expect_error(gpuDots(resident, square), "2 x 3.*2 x 2", class = "clmatrix_shape_error")
  expect_error(gpuDots(resident, 1:3, paired = TRUE), "paired", class = "clmatrix_shape_error")
  expect_error(gpuDots(resident, letters[1:3]), "character", class = "clmatrix_type_error")
})
