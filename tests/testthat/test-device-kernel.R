skip_without_device()

axpy_source <- "kernel void axpy(global double* y, global const double* x, double a) {
  const size_t i = get_global_id(0);
  y[i] += a * x[i];
}"
axpy <- gpuKernel(axpy_source)

test_that("arguments go by name or position, and ordinary data is uploaded", {
  expect_named(formals(axpy), c("y", "x", "a", "...", "global", "local"))
  expect_identical(axpy(gpuVector(c(1, 2)), gpuVector(c(10, 20)), 2)[], c(21, 42))
  expect_identical(axpy(a = 2L, x = 1:2, c(u = TRUE, v = FALSE))[], c(u = 3, v = 4))
  expect_identical(axpy(cars, cars, gpuVector(1L))[], 2 * as.matrix(cars))
  expect_identical(axpy(numeric(), numeric(), 1)[], numeric())
  expect_identical(axpy(c(1, 1), c(1, 1), 1, global = 1)[], c(2, 1))
  expect_identical(axpy(1, 1, NA)[], NA_real_)
  expect_output(print(axpy), "y +double +output.*x +double +input.*a +double +value")
})

test_that("outputs keep value semantics, whatever else holds or reads them", {
  values <- matrix(as.double(1:6), 2)
  x <- gpuMatrix(values)
  pending <- x + 1
  expect_identical(axpy(x, x, 1)[], 2 * values)
  expect_identical(axpy(t(pending), t(x), 1)[], t(2 * values + 1))
  result <- axpy(x, x, 2)
  x[1L] <- 100
  expect_identical(list(result[], pending[], x[-1L][]), list(3 * values, values + 1, values[-1L]))
})

test_that("a call on resident data neither compiles nor transfers", {
  x <- gpuSync(gpuVector(c(1, 2, 3)))
  gpuSync(axpy(x, x, 1))
  stats <- counted(gpuKernel(axpy_source)(x, x, 2))
  expect_identical(c(stats$compiles, stats$uploads, stats$downloads, stats$launches), c(0, 0, 0, 2))
})

test_that("wrong arguments are errors that name the parameter", {
  x <- gpuVector(c(1, 2))
  expect_error(axpy(x, x), "`a` is missing", class = "clmatrix_argument_error")
  expect_error(axpy(x, x, 1, 2), "too many.*y, x, a", class = "clmatrix_argument_error")
  expect_error(axpy(x, x, b = 1), "no parameter `b`", class = "clmatrix_argument_error")
  expect_error(axpy(x, gpuVector(1:2), 1), "`x`.*double.*integer", class = "clmatrix_type_error")
  expect_error(axpy(x, c("a", "b"), 1), "`x`", class = "clmatrix_type_error")
  expect_error(axpy(x, NULL, 1), "`x`", class = "clmatrix_type_error")
  expect_error(axpy(x, x, x), "`a`.*1 number", class = "clmatrix_shape_error")
  for (global in list(-1, 1.5, NA_real_, 1:4, numeric(), "2")) {
    expect_error(axpy(x, x, 1, global = global), "`global`", class = "clmatrix_argument_error")
  }
  for (local in list(0, 3, c(1, 1))) {
    expect_error(axpy(x, x, 1, local = local), "`local`", class = "clmatrix_argument_error")
  }
  expect_error(axpy(x, x, 1, global = 2^20, local = 2^20), class = "clmatrix_device_error")
})

test_that("every kind of number arrives, and one that does not fit is refused", {
  echo <- gpuKernel("
    kernel void echo(global double* out, char c, ushort s, int i, uint u, long l, float f, int3 v) {
      out[0] = c; out[1] = s; out[2] = i == NA_INTEGER ? NA_REAL : i; out[3] = u; out[4] = l;
      out[5] = f; out[6] = v.x; out[7] = v.z;
    }")
  good <- list(c = -3, s = 65535, i = NA, u = 2^32 - 1, l = -2^53, f = 0.5, v = 7:9)
  run <- function(...) do.call(echo, c(list(numeric(8), global = 1), modifyList(good, list(...))))
  expect_identical(run()[], c(-3, 65535, NA, 2^32 - 1, -2^53, 0.5, 7, 9))
  for (bad in list(list(c = 128), list(s = -1), list(i = 0.5), list(i = NaN), list(u = NA),
                   list(l = 2^63))) {
    expect_error(do.call(run, bad), paste0("`", names(bad), "`"), class = "clmatrix_type_error")
  }
})

test_that("logicals, integers, floats and NA are stored as the help says", {
  kinds <- gpuKernel("
    kernel void kinds(global char* flags, global float2* pairs, constant int* x,
                      global const char* given) {
      const size_t i = get_global_id(0);
      flags[i] = x[i] == NA_INTEGER ? NA_LOGICAL : x[i];
      pairs[i] = (float2)(given[i] == NA_LOGICAL ? NA_FLOAT : given[i], i);
    }")
  got <- kinds(logical(4), matrix(0, 2, 4), c(0, 5, NA, -2), c(TRUE, NA, FALSE, TRUE))
  expect_identical(downloaded(got), list(flags = c(FALSE, TRUE, NA, NA),
                                         pairs = rbind(c(1, NA, 0, 1), 0:3)))
  expect_identical(sum(got$flags, na.rm = TRUE), 1L)
  expect_error(kinds(TRUE, 1:2, 0.5, TRUE), "`x`.*whole", class = "clmatrix_type_error")
  expect_error(kinds(TRUE, 1:2, 1, 1), "`given`.*logical", class = "clmatrix_type_error")
  expect_error(kinds(TRUE, 1:3, 1, TRUE), "`pairs`.*multiple", class = "clmatrix_shape_error")
})

test_that("work-groups share local memory, in several dimensions", {
  source <- "
    kernel void reverse(global int* x, local int* shared) {
      const size_t at = get_global_id(0) + get_global_id(1) * get_global_size(0);
      shared[get_local_id(0)] = x[at];
      barrier(CLK_LOCAL_MEM_FENCE);
      x[at] = shared[get_local_size(0) - 1 - get_local_id(0)];
    }
    kernel __attribute__((reqd_work_group_size(4, 1, 1))) void places(global uint* x) {
      x[get_global_id(0)] = get_local_id(0);
    }"
  reverse <- gpuKernel(source, "reverse")
  x <- matrix(1:24, 8)
  expect_identical(reverse(x, 4, global = dim(x), local = c(4, 1))[], x[c(4:1, 8:5), ])
  expect_error(class = "clmatrix_error", gpuKernel("
    kernel void tiled(global int* x) {
      local int tile[1 << 24];
      tile[x[0]] = 1;
      barrier(CLK_LOCAL_MEM_FENCE);
      x[1] = tile[x[2]];
    }")(1:3)[])
  expect_error(reverse(x, 1e9), "local memory", class = "clmatrix_device_error")
  expect_error(reverse(x, 0), "`shared`", class = "clmatrix_argument_error")
  places <- gpuKernel(source, "places")
  expect_identical(places(integer(8))[], rep(0:3, 2))
  expect_error(places(integer(8), local = 2), "requires", class = "clmatrix_argument_error")
  expect_error(gpuKernel(source), "reverse", class = "clmatrix_argument_error")
  expect_error(gpuKernel(source, "other"), "places", class = "clmatrix_argument_error")
})

test_that("source that cannot be used says why, at the user's own line", {
  lines <- c("kernel void wrong(global float* x) {", "", "  x[0] = undeclared;", "}")
  for (device in gpuDevices()$id) {
    expect_error(withGpu(device, gpuKernel(lines)), ":3:10:.*undeclared",
                 class = "clmatrix_compile_error")
  }
  expect_error(gpuKernel("kernel void idle(global const float* x) {}"), "no result",
               class = "clmatrix_argument_error")
  expect_error(gpuKernel("typedef struct { int a; } S; kernel void f(global S* x) {}"), "`S. x`",
               class = "clmatrix_type_error")
  expect_error(gpuKernel("float twice(float x) { return 2 * x; }"), class = "clmatrix_error")
  for (source in list(1, NA_character_, "", character())) {
    expect_error(gpuKernel(source), "`source`", class = "clmatrix_argument_error")
  }
  with_device_settings(list(double = FALSE), {
    expect_error(gpuKernel(axpy_source), "no double", class = "clmatrix_type_error")
  })
})

test_that("a traced argument is an error, and an untraced one is a constant", {
  x <- gpuVector(c(1, 2))
  for (fn in list(function(p) sum(axpy(p, x, 1)), function(p) sum(p * axpy(x, 2 * p, 1)),
                  function(p) sum(p * axpy(x, x, sum(p))))) {
    expect_error(gpuGrad(fn)(x), "axpy.*derivative", class = "clmatrix_unsupported_error")
  }
  expect_identical(gpuGrad(function(p) sum(p * axpy(x, x, 1)))(x)$gradient[], c(2, 4))
})

test_that("a kernel runs where its arguments are", {
  skip_if(nrow(gpuDevices()) < 2L, "one device")
  other <- gpuVector(c(1, 2), device = 2)
  expect_identical(gpuDevice(axpy(c(0, 0), other, 1)), 2L)
  expect_error(axpy(gpuVector(c(0, 0), device = 1), other, 1), class = "clmatrix_device_error")
})

test_that("saved kernels run, and a driver's own cache does not lose the signature", {
  saved <- readRDS(test_path("fixtures", "kernel-format-1.rds"))
  expect_identical(saved(c(1, 2), 3)[], c(3, 6))
  expect_identical(in_new_process(function(f) f(a = 2, x = 3, y = 1)[], axpy), 7)
})
