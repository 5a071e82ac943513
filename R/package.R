#' clmatrix: matrices, optimisation and vector queries on any GPU
#'
#' [gpuMatrix()] and [gpuVector()] put data on an OpenCL device, where ordinary R code then works
#' on it. [gpuOptim()] minimises a function of many parameters, and [gpuDots()] scores queries
#' against a resident set of vectors. [gpuCompile()] takes R out of a loop, [gpuMap()] runs many
#' small problems as one, [gpuLm()] and [gpuGlm()] fit regressions, and [gpuSample()] draws from a
#' posterior.
#'
#' @section Three rules:
#' 1. A device object is a real R vector, on which any function gives what it gives on an ordinary
#'    one: values (to rounding), type, attributes, `NA` and `NaN`, warnings and errors.
#' 2. What has a form for the device stays there, and the rest [falls back][gpu-fallback] to the
#'    CPU. What base R gives as one number is an ordinary value. [gpuStats()] counts every crossing.
#' 3. The default type is the data's own. Float is your choice, except on a device without doubles,
#'    where it is the default and a message says so once.
#'
#' Operations are evaluated when their result is needed, so time them with [gpuSync()]. For the
#' same reason, a warning that depends on the data, such as "NaNs produced", comes at the first
#' download or wait after the work has run.
#'
#' @section Other packages:
#' Functions that clmatrix masks, such as `dnorm()` and `rowMins()`, pass ordinary arguments on to
#' base R or to the package that was attached before it. So attach clmatrix last.
#'
#' @section Interrupts and forks:
#' Ctrl-C stops long work on the device within about a second and leaves every object valid. The
#' exceptions are `qr()`, `eigen()`, `svd()` and `chol2inv()` on a CPU device, each one call of
#' LAPACK. [setTimeLimit()] stops work at the same points, with its usual error.
#'
#' A forked process, as from [parallel::mclapply()], cannot use a device once its parent
#' has, and gets an error. PSOCK workers can, and device objects can be sent to them.
#'
#' @section Options and environment variables:
#' \describe{
#'   \item{`clmatrix.type`}{`"double"` or `"float"`: the type given to R's doubles. If it is not
#'     set, that is double on a device that has them.}
#'   \item{`clmatrix.fallback`}{What to do when code [falls back][gpu-fallback] to the CPU.}
#'   \item{`clmatrix.memory_limit`}{The most bytes to use on each device; by default, all.}
#'   \item{`CLMATRIX_DEVICE`}{The device to start with, as for [gpuUse()].}
#'   \item{`CLMATRIX_CACHE`}{The folder for compiled kernels, kept to about 128 MB; by default
#'     `tools::R_user_dir("clmatrix", "cache")`. `none` turns the cache off.}
#' }
#'
#' @section Errors:
#' Errors have class `clmatrix_error` and one of `clmatrix_argument_error`, `clmatrix_shape_error`,
#' `clmatrix_type_error`, `clmatrix_index_error`, `clmatrix_device_error`, `clmatrix_memory_error`,
#' `clmatrix_driver_error`, `clmatrix_compile_error` (from [gpuKernel()]), `clmatrix_format_error`,
#' `clmatrix_singular_error` (a matrix is singular or not positive definite),
#' `clmatrix_convergence_error` (from [gpuSolve()]) and `clmatrix_unsupported_error`.
#'
#' @useDynLib clmatrix, .registration = TRUE, .fixes = "C_"
#' @import methods
#' @importFrom Rcpp evalCpp
#' @keywords internal
"_PACKAGE"

state <- list2env(list(fallbacks = 0, fallbacks_by = list()), parent = emptyenv())

.onLoad <- function(libname, pkgname) {
  under_check <- nzchar(Sys.getenv("_R_CHECK_PACKAGE_NAME_"))
  if (under_check) confine_drivers()
  .Call(C_start_session, enc2utf8(system.file("opencl", package = pkgname, mustWork = TRUE)),
        if (under_check) 2L else 8L)
  register_for_each_class(pkgname)
  # A driver that is still working when the process ends can crash it.
  reg.finalizer(state, function(state) suppressWarnings(gpuSync()), onexit = TRUE)
}

# A check may use two cores, and write only to the temporary folder. Child processes inherit this.
# Only the drivers' own variables are set, since the package under check may be another.
confine_drivers <- function() {
  Sys.setenv(POCL_MAX_PTHREAD_COUNT = 2L, POCL_CPU_MAX_CU_COUNT = 2L)
  if (!nzchar(Sys.getenv("CLMATRIX_CACHE"))) {
    Sys.setenv(CLMATRIX_CACHE = "none", POCL_CACHE_DIR = tempdir(), CUDA_CACHE_PATH = tempdir(),
               NEO_CACHE_DIR = tempdir(), MESA_SHADER_CACHE_DIR = tempdir(),
               AMD_COMGR_CACHE_DIR = tempdir())
  }
}

# These are called from C++.

cache_folder <- function() {
  folder <- Sys.getenv("CLMATRIX_CACHE")
  if (folder == "none") {
    return("")
  }
  if (!nzchar(folder)) folder <- tools::R_user_dir("clmatrix", "cache")
  enc2utf8(path.expand(folder))
}

# It is no message, since a handler of those would then end a call that would otherwise go on.
explain_compiling <- function() {
  if (interactive()) {
    cat("clmatrix is compiling kernels for this device. Each is compiled only once",
        if (!nzchar(cache_folder())) " in a session", ".\n", sep = "", file = stderr())
  }
}

collect_garbage <- function(full) {
  gc(verbose = FALSE, full = full)
}
