#' Your own OpenCL kernel as an R function
#'
#' `gpuKernel()` has the device's driver compile OpenCL C 1.2, so it needs no compiler on the host.
#' It gives a function with the kernel's parameters, followed by `global` and `local`.
#'
#' @section Arguments of the function:
#' | The kernel declares | Pass |
#' |---|---|
#' | `global const T*`, `constant T*` | An input: a device object, or ordinary data to upload. |
#' | `global T*` | An output: the same, which gives the result its shape, names and first values. |
#' | `local T*` | The number of elements for each work-group. |
#' | `T` | A number that `T` can hold, or four for a type such as `int4`. |
#'
#' The kernel writes to a copy of each output, so no R object changes. Declare what it only reads
#' `const`, which saves that copy. The function returns the output or, if there are several, a named
#' list of them. It runs where its device arguments are, or else on the current device.
#'
#' `global` is the number of work-items in each of up to three dimensions; by default, one for each
#' element of the first output. `local` is the same for a work-group, and must divide `global`. By
#' default it is the kernel's `reqd_work_group_size`, or else the driver's choice, which can be slow
#' if `global` has no factor such as 64.
#'
#' @section How data is stored:
#' Matrices are stored by columns with no padding, so `x[i, j]` is at `(i - 1) + (j - 1) * nrow(x)`.
#'
#' | Type in R | `T` of an array | `NA` | Test |
#' |---|---|---|---|
#' | double | `double` | `NA_REAL`, a NaN with 1954 in its low bits | `isnan(x)` |
#' | float | `float` | `NA_FLOAT`, the same | `isnan(x)` |
#' | integer | `int`, or its bits as `uint` | `NA_INTEGER`, the least `int` | `x == NA_INTEGER` |
#' | logical | `char`: one byte, 0 or 1 | `NA_LOGICAL`, the least `char` | `x == NA_LOGICAL` |
#'
#' These four macros are defined for you. In a logical output, any positive value becomes `TRUE` and
#' any negative one `NA`. A device object must have the declared type, while ordinary data is
#' converted to it. Vector types such as `float4` work too. To give a type another name use
#' `#define`, since the driver does not say what a `typedef` or a `struct` stands for.
#'
#' @section What is not checked:
#' Staying within the bounds of each array is the kernel's job, and so yours. One that strays can
#' corrupt other objects, make the device unusable until R is restarted, or crash R. A running
#' kernel cannot be interrupted.
#'
#' A kernel has no derivative, so within [gpuGrad()] an argument that depends on the parameters is
#' an error.
#'
#' @param source OpenCL C, as one string or as lines, such as those from [readLines()]. If it does
#'   not compile, the error has class `clmatrix_compile_error` and shows the driver's log.
#' @param name The kernel to call, if the source has several.
#' @param x A function from `gpuKernel()`.
#' @param ... Ignored.
#' @return A function of class `gpuKernel`. It holds only plain data, so it can be saved or sent to
#'   a worker, and is compiled once for each device that it runs on.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' collatz <- gpuKernel("
#'   kernel void collatz(global int* steps, global const int* start, int most) {
#'     const size_t i = get_global_id(0);
#'     int count = 0;
#'     for (long n = start[i]; n > 1 && count < most; ++count) n = n % 2 ? 3 * n + 1 : n / 2;
#'     steps[i] = start[i] == NA_INTEGER ? NA_INTEGER : count;
#'   }")
#' collatz
#' collatz(steps = gpuVector(length = 4, type = "integer"), start = c(1, 6, 27, NA), most = 1000)
#'
#' # Two dimensions, and an output that starts as a copy.
#' shift <- gpuKernel("
#'   kernel void shift(global float* x, float by) {
#'     const size_t column = get_global_id(1);
#'     x[get_global_id(0) + column * get_global_size(0)] += by * column;
#'   }")
#' x <- gpuMatrix(0, 2, 3, type = "float")
#' shift(x, 10, global = dim(x))
#' @export
gpuKernel <- function(source, name = NULL) {
  if (!is.character(source) || anyNA(source) || !any(nzchar(source))) {
    fail("argument", "gpuKernel", "`source` must be OpenCL C, as one string or as lines")
  }
  if (!is.null(name) && (!is.character(name) || length(name) != 1L || is.na(name))) {
    fail("argument", "gpuKernel", "`name` must be one string")
  }
  source <- enc2utf8(paste(source, collapse = "\n"))
  signature <- .Call(C_kernel_signature, source, if (is.null(name)) "" else name, current_device())
  definition <- c(list(version = 1L, source = source), signature)
  parameters <- stats::setNames(rep(list(substitute()), length(signature$parameter) + 1L),
                                c(signature$parameter, "..."))
  # OpenCL reserves the words `global` and `local`, and no name in it has a dot.
  arguments <- c(parameters, list(global = NULL, local = NULL))
  structure(as.function(c(arguments, call(".run_kernel", definition)), topenv()),
            class = c("gpuKernel", "function"))
}

.run_kernel <- function(definition) {
  if (!identical(definition$version, 1L)) {
    fail("format", "gpuKernel", "this function was saved by a newer version of clmatrix")
  }
  frame <- parent.frame()
  values <- kernel_arguments(definition, frame)
  is_output <- definition$role == "output"
  sizes <- lapply(c(global = "global", local = "local"), function(name) {
    value <- frame[[name]]
    if (!is.null(value) && !is.numeric(value)) {
      fail("argument", definition$name, "`", name, "` must be numeric, not ", describe(value))
    }
    as.double(value)
  })
  if (is.null(frame$global)) {
    first <- which(is_output)[1L]
    sizes$global <- length(values[[first]]) %/% vector_width(definition$type[first])
  }
  outputs <- .Call(C_run_kernel, definition$source, definition$name, definition$role, values,
                   sizes$global, sizes$local)
  outputs <- Map(function(model, output) with_attributes_of(output, model), values[is_output],
                 outputs)
  if (length(outputs) == 1L) outputs[[1L]] else outputs
}

# The elements that one of an OpenCL type takes up.
vector_width <- function(type) {
  width <- max(1, as.numeric(sub("^[a-z]+", "0", type)))
  if (width == 3) 4 else width
}

kernel_arguments <- function(definition, frame) {
  refuse_call <- function(...) {
    fail("argument", definition$name, ..., "; the kernel takes ", toString(definition$parameter))
  }
  extra <- eval(as.call(list(substitute, quote(list(...)))), frame)[-1L]
  if (length(extra) > 0L) {
    named <- Filter(nzchar, names(extra))
    if (length(named) > 0L) refuse_call("there is no parameter `", named[1L], "`")
    refuse_call("too many arguments")
  }
  sapply(definition$parameter, simplify = FALSE, function(name) {
    if (eval(as.call(list(missing, as.name(name))), frame)) refuse_call("`", name, "` is missing")
    plain_data(frame[[name]], paste0(definition$name, ", `", name, "`"))
  })
}

#' @rdname gpuKernel
#' @export
print.gpuKernel <- function(x, ...) {
  definition <- body(x)[[2L]]
  cat("OpenCL kernel ", definition$name, "\n", sep = "")
  print(as.data.frame(definition[c("parameter", "type", "role")]), row.names = FALSE, right = FALSE)
  invisible(x)
}
