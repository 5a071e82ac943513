#' Complex numbers on the device
#'
#' A device object is complex if it is made from complex data, or with `type = "complex"` or
#' `"complex float"`, or by arithmetic with a complex number, by [fft()][gpu-fourier] or by
#' `complex()`. It is held as its real and imaginary parts, so `Re()` and `Im()` cost nothing, and
#' chains of operations fuse as real ones do.
#'
#' These run on the device, and anything else [falls back][gpu-fallback]:
#' * `+`, `-`, `*`, `/`, `^`, `==`, `!=`, `is.na()` and its family, `ifelse()` and `all.equal()`;
#' * `Re()`, `Im()`, `Mod()`, `Arg()` and `Conj()`, which take real objects too;
#' * the `Math` functions that base R has for complex numbers, except `acosh()` and `signif()`;
#' * `sum()`, `mean()`, `prod()`, `cumsum()`, `cumprod()`, and row and column sums and means;
#' * `%*%`, `crossprod()` and `tcrossprod()`;
#' * [indexing][gpu-indexing], assignment, [binding][gpu-binding], `t()` and
#'   [rearranging][gpu-rearranging].
#'
#' All work within [gpuCompile()] and [gpuMap()]. [gpuGrad()] differentiates through them, for a
#' real function of real parameters. At 0, `Mod()` has the derivative 0 and no second one, but
#' its square has both.
#'
#' A result is accurate relative to its modulus. Where an argument of `^` or of a `Math` function is
#' infinite, which parts of the result are infinite and which are `NaN` may differ from base R. A
#' complex object cannot be [split][gpu-split] between devices.
#'
#' @param z,x A device object.
#' @param length.out,real,imaginary,modulus,argument,... As in base R. If any is a device object, so
#'   is the result of `complex()`.
#' @return A device object, or an ordinary value for one number. `as.complex()` downloads.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' z <- gpuVector(c(3 + 4i, -1))
#' Mod(z)
#' sqrt(z) * Conj(z)
#' sum(exp(1i * gpuVector(c(0, pi / 2))))
#' @name gpu-complex
#' @include array-classes.R
NULL

part_types <- c(complex = "double", "complex float" = "float")

complex_type <- function(part_type) names(part_types)[match(part_type, part_types)]

from_parts <- function(real, imaginary) .Call(C_from_parts, real, imaginary)

as_complex <- function(x) .Call(C_as_complex, x)

# A real device object with the device and the precision of `x`.
real_like <- function(x) if (is.complex(x)) Re(filled_like(x, 0)) else x

# For R code whose steps have complex forms, but would not add up to base R's answer.
refuse_complex <- function(operation, x) {
  if (is.complex(x)) fail_unsupported(operation, "this function of complex numbers")
}

construct_complex <- function(data, shape, type, ids, operation) {
  if (!type %in% names(part_types)) {
    fail("type", operation, "complex data cannot be made ", type, "; take Re() or Mod() of them")
  }
  if (length(ids) > 1L) {
    fail("argument", operation, "complex objects are not split; give one `device`")
  }
  if (!is.complex(data) && !is_real(data)) {
    data <- if (is_device(data)) as_complex(data) else as.complex(data)
  }
  part <- function(values) construct(values, shape, part_types[[type]], ids, operation)
  if (is.complex(data)) from_parts(part(Re(data)), part(Im(data))) else as_complex(part(data))
}

#' @rdname gpu-complex
#' @export
complex <- function(length.out = 0L, real = numeric(), imaginary = numeric(), modulus = 1,
                    argument = 0) {
  if (!missing(modulus) || !missing(argument)) {
    count <- max(length.out, length(modulus), length(argument))
    return(rep_len(modulus, count) * exp(1i * rep_len(argument, count)))
  }
  parts <- list(real, imaginary)
  if (!any_on_device(parts)) {
    return(base::complex(length.out, real, imaginary))
  }
  count <- max(check_count(length.out, "complex"), length(real), length(imaginary))
  parts <- on_device(parts, "complex")
  type <- common_real_type(parts)
  parts <- lapply(parts, function(x) {
    x <- converted(reshaped(x), type)
    if (length(x) == 0L) filled_like(x, 0, count) else recycled(x, count)
  })
  from_parts(parts[[1L]], parts[[2L]])
}

#' @rdname gpu-complex
#' @export
setMethod("Complex", "gpuArray", function(z) {
  if (is.complex(z)) {
    return(unary(.Generic, z))
  }
  if (!.Call(C_holds_array, z)) fail_unsupported(.Generic, describe(z))
  x <- if (is_real(z)) z else with_attributes_of(as_real(z), z)
  switch(.Generic, Re = , Conj = x, Im = elementwise("chain", x, 0L), Mod = abs(x),
         Arg = elementwise("atan2", 0L, x + 0L))
})

#' @rdname gpu-complex
#' @export
setMethod("as.complex", "gpuArray", function(x, ...) elements_asked_for(x, "complex"))

complex_math <- function(generic, z) {
  switch(generic, cumsum = , cumprod = .Call(C_complex_running, z, substring(generic, 4L)),
         unary(generic, z))
}

# Called from C++. Three real products would do for four, but would lose a part that is small.
complex_product <- function(operation, operands) {
  times <- function(x, y) .Call(C_matrix_product, operation, x, y)
  parts <- lapply(operands, function(x) {
    # A part of a single number could come back to R.
    if (is_device(x) && !is.array(x)) x <- reshaped(x)
    if (is.complex(x)) list(Re(x), Im(x)) else list(x)
  })
  x <- parts[[1L]]
  y <- parts[[2L]]
  if (length(x) == 1L) {
    from_parts(times(x[[1L]], y[[1L]]), times(x[[1L]], y[[2L]]))
  } else if (length(y) == 1L) {
    from_parts(times(x[[1L]], y[[1L]]), times(x[[2L]], y[[1L]]))
  } else {
    from_parts(times(x[[1L]], y[[1L]]) - times(x[[2L]], y[[2L]]),
               times(x[[1L]], y[[2L]]) + times(x[[2L]], y[[1L]]))
  }
}

# `arrays` has two for each of the `models` that is complex, which are made one.
with_parts_joined <- function(arrays, models) {
  is_pair <- vapply(models, is.complex, NA)
  Map(function(last, is_pair) {
    if (is_pair) from_parts(arrays[[last - 1L]], arrays[[last]]) else arrays[[last]]
  }, cumsum(1L + is_pair), is_pair)
}
