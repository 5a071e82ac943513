#pragma once

#include <Eigen/Core>

// Square matrices on the host, through R's BLAS and LAPACK.
namespace clm::optim {

using Square = Eigen::MatrixXd;

struct Spectrum {
  Eigen::ArrayXd values;  // Ascending.
  Square vectors;
};

Spectrum spectrum_of(Square symmetric);

// `left` times the transpose of `right`.
Square times_transposed(const Square& left, const Square& right);

// All NaN if it is singular.
Square inverse_of(Square matrix);

}  // namespace clm::optim
