#' Solve a linear system by iteration
#'
#' `gpuSolve()` runs a Krylov solver on the device. By default it chooses the method, starts with
#' the cheapest preconditioner, and turns to stronger ones only if it must.
#'
#' | `method` | For | Products in an iteration | Vectors kept |
#' |---|---|---|---|
#' | `"cg"` | symmetric definite matrices | 1 | about 10 |
#' | `"bicgstab"` | any, though it can break down | 2 | about 15 |
#' | `"gmres"` | any, though it can stall if `restart` is small | 1 | `restart` + about 10 |
#'
#' `"auto"` is `"cg"` if `a` is symmetric, and `"gmres"` if it is not or if that fails. `"cg"` and
#' `"bicgstab"` are ViennaCL's. `"gmres"` waits for the device about once a cycle.
#'
#' A solution is returned only if its residual, `norm(b - a %*% x, "2") / norm(b, "2")` computed
#' afresh in the type of the solve, is at most `tol`. The scale of `a` and `b` does not matter,
#' within the range of that type.
#' Rounding can keep the residual as high as the machine epsilon times the condition number, which
#' in float is often more than the default `tol`. The error then says so.
#'
#' A solve that does not converge raises a `clmatrix_convergence_error`. Its `solution` is the
#' iterate with the smallest residual, and it also has `residual` and `iterations`.
#'
#' [gpuGrad()] differentiates the solution with respect to `a` and `b`, by one more solve, with the
#' transpose of `a`. A solution that is being differentiated has `NA` for its two attributes.
#'
#' @section Preconditioners:
#' * `"jacobi"` divides by the diagonal or, where that is zero, by about the largest element of `a`.
#' * `"ilu0"` is ViennaCL's incomplete LU factorisation with no fill, which for `"cg"` is an
#'   incomplete Cholesky factorisation. It is made on the host and used on the device, where three
#'   products stand in for each triangular solve. It suits large matrices with short rows and a
#'   strong diagonal, which must have no zeros.
#' * `"ilut"` is an incomplete LU factorisation that scales, reorders and pivots, so it suits any
#'   matrix that is not singular. It drops small elements, and is made again with fewer dropped if
#'   the solve is slow, as long as it has at most 2^25 entries plus ten for each of `a`. It is made
#'   and used on the host, so a vector crosses each way in each iteration, and `"gmres"` keeps twice
#'   as many. It is not for `"cg"`.
#' * `"auto"` is `"jacobi"` and then, if that fails or is slow and `method` is not `"cg"`, `"ilut"`.
#'
#' @param a A square matrix: a [gpuSparse()], a `gpuMatrix`, or what either can be made from.
#' @param b A vector, or a matrix whose columns are solved for in turn.
#' @param method See the table.
#' @param tol The largest relative residual. By default 1e-10, or 1e-5 in float.
#' @param maxit The most iterations for each column, over all that is tried. By default ten for each
#'   unknown, but at least 1,000 and at most 100,000.
#' @param start A first guess, in the shape of `b`. By default zero.
#' @param preconditioner See below.
#' @param restart The iterations after which `"gmres"` starts again.
#' @return A `gpuVector`, or a `gpuMatrix` if `b` has several columns, with the attributes
#'   `residual` and `iterations`, which have an element for each column.
#' @seealso [solve()][gpu-solve] factorises a dense matrix.
#' @examplesIf isTRUE(gpuDevices()$double[1])
#' a <- gpuSparse(toeplitz(c(2, -1, rep(0, 18))))
#' x <- gpuSolve(a, rep(1, 20), tol = 1e-4)
#' attr(x, "iterations")
#' tryCatch(gpuSolve(a, 1:20, "gmres", maxit = 3),
#'          clmatrix_convergence_error = function(error) error$residual)
#' @export
gpuSolve <- function(a, b, method = c("auto", "cg", "bicgstab", "gmres"), tol = NULL, maxit = NULL,
                     start = NULL, preconditioner = c("auto", "jacobi", "ilu0", "ilut", "none"),
                     restart = 30) {
  method <- check_choice(method, c("auto", "cg", "bicgstab", "gmres"), "gpuSolve")
  preconditioner <- check_choice(preconditioner, c("auto", "jacobi", "ilu0", "ilut", "none"),
                                 "gpuSolve")
  if (method == "cg" && preconditioner == "ilut") {
    fail("argument", "gpuSolve", "\"cg\" needs a symmetric preconditioner; use \"ilu0\"")
  }
  system <- linear_system(a, b, start)
  size <- nrow(system$a)
  if (is.null(tol)) tol <- if (typeof(system$b) == "float") 1e-5 else 1e-10
  tol <- check_tolerance(tol, "gpuSolve")
  if (tol < 0 || tol == Inf) fail("argument", "gpuSolve", "`tol` must be finite and at least 0")
  if (is.null(maxit)) maxit <- min(max(10 * size, 1000), 1e5)
  maxit <- min(check_count(maxit, "gpuSolve"), .Machine$integer.max)
  restart <- check_count(restart, "gpuSolve")
  if (restart < 1 || restart > 1e4) fail("argument", "gpuSolve", "`restart` must be 1 to 10000")

  columns_of <- function(x) if (!is.null(x)) lapply(seq_len(ncol(x)), function(j) column_of(x, j))
  solved <- .Call(C_solve_iteratively, system$a, columns_of(system$b), columns_of(system$start),
                  method, preconditioner, tol, maxit, restart)
  each <- function(name, model) vapply(solved, `[[`, model, name)
  x <- if (length(solved) == 1L) {
    labelled(solved[[1L]]$x, names = colnames(system$a))
  } else {
    columns <- if (length(solved) == 0L) system$b else .Call(C_join, lapply(solved, `[[`, "x"))
    labelled(reshaped(columns, dim(system$b)), list(colnames(system$a), colnames(b)))
  }
  x <- with_attributes(x, list(residual = each("residual", 0), iterations = each("iterations", 0L)))
  failed <- which(each("outcome", "") != "converged")
  if (length(failed) > 0L) fail_to_converge(solved[[failed[1L]]], x, method, preconditioner, tol)
  x
}

# The operands on one device and in one real type, with the vectors as matrices.
linear_system <- function(a, b, start) {
  if (!is_any_sparse(a)) a <- plain_data(a, "gpuSolve")
  vectors <- c(list(b = b), if (!is.null(start)) list(start = start))
  vectors <- lapply(vectors, plain_data, "gpuSolve")
  b <- vectors$b
  refuse_arrays("gpuSolve", b)
  if (length(dim(a)) != 2L || nrow(a) != ncol(a) || NROW(b) != nrow(a)) {
    fail("shape", "gpuSolve", "`a` must be square, with a row for each of `b`; they are ",
         describe(a), " and ", describe(b))
  }
  if (!is.null(start) && (NROW(start) != NROW(b) || length(start) != length(b))) {
    fail("shape", "gpuSolve", "`start` is ", describe(start), " but `b` is ", describe(b))
  }
  if (is_host_sparse(a)) {
    resident <- Find(is_device, vectors)
    a <- if (is.null(resident)) gpuSparse(a) else sparse_beside(a, resident)
  }
  if (!is_sparse(a) && !any_on_device(c(list(a), vectors))) a <- gpuMatrix(a)
  operands <- on_device(c(list(if (is_sparse(a)) a@.values else a), vectors), "gpuSolve")
  type <- common_real_type(operands)
  if (type == "float" && !is_device(b)) check_float_range(b)
  operands <- lapply(operands, converted, type)
  a <- if (is_sparse(a)) gpuSparse(a, type) else labelled(operands[[1L]], dimnames(a))
  vectors[] <- lapply(operands[-1L], reshaped, c(NROW(b), NCOL(b)))
  c(list(a = a), vectors)
}

# A column that underflowed would be solved for as zero, with no residual to show it.
check_float_range <- function(b) {
  sizes <- apply(abs(as.matrix(b)), 2L, max, 0)
  if (any(is.finite(sizes) & sizes > 0 & (sizes < 2^-126 | sizes >= 2^128))) {
    fail("argument", "gpuSolve", "`b` is out of the range of float; rescale it, or solve in double")
  }
}

fail_to_converge <- function(failed, x, method, preconditioner, tol) {
  other <- if (method == "cg" || !preconditioner %in% c("auto", "ilut")) {
    "; try the default `method` and `preconditioner`"
  }
  cause <- switch(
    failed$outcome,
    exhausted = paste0("raise `maxit` or `tol`", other),
    stalled = paste0("it has stopped falling, as it can if `a` is singular or too ill-conditioned ",
                     "for ", typeof(x), other),
    rounded = paste0("it has stopped falling, since rounding the solution to ", typeof(x),
                     " leaves as much; raise `tol`, unless `a` is singular"),
    broke_down = paste0("the method broke down, as it can if `a` is singular or indefinite", other),
    asymmetric = "`a` is not symmetric; use method = \"bicgstab\" or \"gmres\"",
    out_of_range = paste0("the solution is out of the range of ", typeof(x), "; rescale `a` or `b`")
  )
  fail("convergence", "gpuSolve", if (method == "auto") "the solve" else dQuote(method, FALSE),
       " did not converge: after ", failed$iterations,
       " iterations the residual is ", format(failed$residual, digits = 3L), " and `tol` is ", tol,
       "; ", cause,
       fields = list(solution = x, residual = attr(x, "residual"),
                     iterations = attr(x, "iterations")))
}
