#pragma once

#include "linalg/qr.h"
#include "linalg/spectra.h"

// The derivatives of the primitives in orthogonal_primitives.cpp. An adjoint that is not given is
// 0. It is an error if one is not 0 for a part of the result that the matrix does not determine.
namespace clm::primitives {

using Adjoint = std::optional<Array>;

// Of the lower half of the matrix.
Array eigen_vjp(const Array& values, const Array& vectors, const Adjoint& of_values,
                const Adjoint& of_vectors);

// `svd` has at least one vector on each side for each value.
Array svd_vjp(const linalg::Svd& svd, const Adjoint& of_values, const Adjoint& of_left,
              const Adjoint& of_right);

// The adjoint of `all` the vectors of one side, from that of the first few, whose signs may differ.
Adjoint widened(const Adjoint& of_first, const Array& first, const Array& all);

// The two arrays in which LINPACK holds reflectors, or their adjoints.
struct Packed {
  Array packed;
  Array heads;
};

// Of the reflectors in reflect_packed(), whose result has the adjoint `adjoint`.
Packed reflectors_vjp(const Packed& factors, Index count, linalg::Times times, const Array& y,
                      const Array& adjoint);

// Of `x`, whose columns are in the order of the factors.
Array qr_vjp(const Array& x, const Packed& factors, Index rank, const Packed& adjoints);

}  // namespace clm::primitives
