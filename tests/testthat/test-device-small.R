skip_without_device()

# With `double = FALSE` a kernel that names the type does not compile, and a kernel past the limits
# on local memory or work-groups is refused.
laptop <- c(small_gpu, double = FALSE, denormals = FALSE, max_buffer = 1.5e9, address_bits = 32)
withr::local_options(clmatrix.type = "float")
withr::local_seed(1)
x <- as_float_values(random_matrix(150, 40))

test_that("every family of kernels runs in float on a laptop's GPU", {
  with_device_settings(laptop, expect_all_as_base(
    scale = 10,
    pnorm(MF(x)) + t(MF(t(x))) * 1:150, colMeans(MF(x) > 0), which.max(MF(x)), crossprod(MF(x)),
    cumsum(MF(x)), order(MF(x)), MF(x)[MF(x) > 0], dist(MF(x)), tabulate(VF(c(1, 3, 3)))
  ))
  with_device_settings(laptop[names(laptop) != "stream.longest_interpreted"], {
    expect_as_base(VF(c(1.5, 2)) / 3L + VF(c(NA, 1)))
  })
})

test_that("positions pass 2^32 where addresses have 32 bits", {
  side <- 65600L
  with_device_settings(laptop[c("address_bits", "max_buffer")], {
    is_below <- outer(gpuVector(1:side), 1:side, ">")
    expect_identical(sum(is_below), side * (side - 1) / 2)
    expect_error(gpuSync(is_below), class = "clmatrix_memory_error")
  })
})

test_that("the optimiser runs there too", {
  target <- seq(0.5, 2, length.out = 40)
  fit <- with_device_settings(laptop, gpuOptim(
    numeric(40), function(p) sum(1:40 * (p - target)^2), function(p) 2 * 1:40 * (p - target),
    control = list(type = "float", device = gpuDevice())
  ))
  expect_equal(fit$par, target, tolerance = 1e-4)
})

test_that("float data needs no doubles there, whatever the default type", {
  withr::local_options(clmatrix.type = "double")
  gappy <- replace(x[1:5, 1:3], 2L, NA)
  with_device_settings(list(double = FALSE), expect_all_as_base(
    scale = 1,
    MF(gappy)[-V(1:2), ], MF(gappy)[V(0:1), ], MF(gappy)[V(c(3L, 99L))],
    MF(gappy)[M(cbind(0:1, 2L))],
    scale(MF(gappy)), max.col(MF(gappy)), colVars(MF(gappy), na.rm = TRUE),
    cor(MF(gappy), use = "complete", method = "spearman"), cor(MF(gappy), use = "pairwise")
  ))
})

test_that("integer indices stay exact when the default type is float", {
  count <- 2^24 + 4
  long <- gpuVector(TRUE, count)
  expect_identical(long[gpuVector(as.integer(count + c(0, 1)))][], c(TRUE, NA))
  expect_length(long[-gpuVector(as.integer(count))], count - 1)
})

test_that("a search in double is right in the smaller blocks of Intel's GPUs", {
  skip_if(gpuDevices()$type[1L] != "cpu")
  found <- with_mock_driver(env = c(MOCK_GPU = "Intel"), function(x, settings) {
    with_device_settings(settings, gpuSearch(gpuIndex(x, "dot", "double"), x[1:3, ], 4)$index)
  }, x, small_gpu)
  expect_identical(found, t(apply(tcrossprod(x, x[1:3, ]), 2L, order, decreasing = TRUE)[1:4, ]))
})
