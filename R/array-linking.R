#' Use device objects from another package's C++
#'
#' The header `<clmatrix/viennacl.h>` lends the buffer and queue of a device object as a ViennaCL
#' `matrix_base` or `vector_base`, without a copy, and makes new objects to write results into.
#'
#' ```cpp
#' #include <clmatrix/viennacl.h>
#' #include <viennacl/linalg/prod.hpp>
#'
#' // [[Rcpp::export]]
#' SEXP product(SEXP a, SEXP v) {
#'   const clmatrix::Matrix<double> matrix(a);
#'   const clmatrix::Vector<double> vector(v);
#'   clmatrix::Vector<double> result(matrix, matrix.size1());
#'   result.base() = viennacl::linalg::prod(matrix.base(), vector.base());
#'   return result.object();
#' }
#' ```
#'
#' Put clmatrix and Rcpp under `Imports`, and import something from each so that they are loaded.
#' Put those and RViennaCL under `LinkingTo`, and link with OpenCL (`PKG_LIBS = -lOpenCL`).
#'
#' * Elements are `double`, `float` or `int`. An object of another type is converted on the device.
#' * Never write to a borrowed object, whose buffer other objects may share. A new one is zeros, and
#'   may be written to until R code sees it.
#' * An object that is empty, split, being differentiated or longer than 2^32 - 1 is an R error.
#'   Operands must be on one device.
#' * `<clmatrix/loan.h>` is the same in C, for plain OpenCL. Its names carry a version.
#' * `<clmatrix.h>` has [gpuOptim()] for compiled objectives.
#'
#' @name gpu-linking
NULL
