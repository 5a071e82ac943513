#' Arithmetic, comparison and mathematics on device objects
#'
#' The operators and the functions of R's `Ops`, `Math` and `Math2` groups work on device objects
#' as on ordinary ones, with recycling, and with an ordinary number, vector or matrix on either
#' side. So do `is.na()`, `is.nan()`, `is.finite()`, `is.infinite()` and `atan2()`.
#'
#' A chain of them runs as one kernel when its result is needed, and writes no temporary arrays. A
#' step whose result is needed by a second kernel is stored then. An ordinary vector or matrix is
#' uploaded each time it is used, so put one that a loop uses on the device first.
#'
#' @param e1,e2,x Device objects or ordinary data.
#' @param digits As in base R.
#' @param ... For `log()`, the `base`.
#' @return A device object.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' x <- gpuMatrix(1:6, 2)
#' exp(-x^2 / 2) + c(10, 20)
#' x > 2 & x %% 2 == 0
#' @name gpu-operators
#' @eval method_aliases(c("Ops", "atan2"))
#' @exportMethod Ops atan2
#' @include array-classes.R
NULL

globalVariables(".Generic")

# A row of the operation table, with R's rules for the distribution functions.
elementwise <- function(operation, ...) .Call(C_recycled, operation, list(...))

unary <- function(operation, x) .Call(C_unary, operation, x)

# As ifelse(), but its type does not depend on the data, so it never waits for the device.
where <- function(test, yes, no) elementwise("ifelse", test, yes, no)

or_else <- function(x, if_missing) elementwise("or_else", x, if_missing)

set_binary_method("Ops", function(e1, e2) .Call(C_binary, .Generic, e1, e2))

#' @rdname gpu-operators
setMethod("Ops", c("gpuArray", "missing"), function(e1, e2) unary(.Generic, e1))

#' @rdname gpu-operators
#' @export
setMethod("!", "gpuArray", function(x) unary("!", x))

# Whether rounding keeps integers integer depends on the version of R.
typed_as_in_base <- function(result, x, generic) {
  keeps_integers <- !is_real(x) && is.integer(get(generic, baseenv())(1L))
  if (keeps_integers) with_attributes_of(converted(result, "integer"), result) else result
}

#' @rdname gpu-operators
#' @export
setMethod("Math", "gpuArray", function(x) {
  if (is.complex(x)) {
    return(complex_math(.Generic, x))
  }
  switch(
    .Generic,
    cumsum = , cumprod = , cummin = , cummax = {
      labelled(.Call(C_running, x, substring(.Generic, 4L)), names = names(x))
    },
    sign = , floor = , ceiling = , trunc = {
      typed_as_in_base(unary(.Generic, x), x, .Generic)
    },
    .Call(C_unary, .Generic, x)
  )
})

#' @rdname gpu-operators
#' @export
setMethod("log", "gpuArray", function(x, ...) {
  if (...length() == 0L) {
    unary("log", x)
  } else if (is.complex(x) && ...length() == 1L && (is.numeric(..1) || is.complex(..1))) {
    unary("log", x) / log(..1 + 0i)
  } else {
    elementwise("log", x, ...)
  }
})

#' @rdname gpu-operators
#' @export
setMethod("Math2", "gpuArray", function(x, digits) {
  if (missing(digits)) digits <- if (.Generic == "round") 0L else 6L
  if (is.complex(x) && .Generic == "round") {
    return(from_parts(round(Re(x), digits), round(Im(x), digits)))
  }
  typed_as_in_base(elementwise(.Generic, x, digits), x, .Generic)
})

set_binary_method("atan2", function(y, x) elementwise("atan2", y, x))

#' @rdname gpu-operators
#' @export
setMethod("is.na", "gpuArray", function(x) {
  take_over_extreme(sys.parent())
  unary("is.na", x)
})

#' @rdname gpu-operators
#' @export
setMethod("is.nan", "gpuArray", function(x) unary("is.nan", x))

#' @rdname gpu-operators
#' @export
setMethod("is.finite", "gpuArray", function(x) unary("is.finite", x))

#' @rdname gpu-operators
#' @export
setMethod("is.infinite", "gpuArray", function(x) unary("is.infinite", x))
