#pragma once

#include "linalg/condition.h"
#include "linalg/triangular.h"

namespace clm::linalg {

struct Determinant {
  Array log_modulus;  // A scalar.
  int sign;
};

// The LU factorisation, with partial pivoting, of a real square matrix that is not empty.
class Lu {
 public:
  explicit Lu(const Array& x);

  // The first column, from 1, whose pivot is 0; or 0 if there is none.
  [[nodiscard]] Index zero_pivot() const { return zero_pivot_; }
  // `b` has the matrix's type and rows; the solution has its shape.
  [[nodiscard]] Array solve(const Array& b) const;
  [[nodiscard]] Array solve_transposed(const Array& b) const;
  [[nodiscard]] Determinant determinant() const;
  // `size` is the matrix's norm.
  [[nodiscard]] double reciprocal_condition(Norm norm, double size) const;
  [[nodiscard]] Triangle lower() const { return {factors_, Half::lower, Diagonal::unit}; }
  [[nodiscard]] Triangle upper() const { return {factors_, Half::upper}; }

 private:
  Block factors_;
  Block row_order_;  // The row of the matrix that each row of the factors is for.
  Index exchanges_ = 0;
  Index zero_pivot_ = 0;
};

// The factors for a x = b, in the real type of the two. It is an error if `a` is singular, or if
// its reciprocal condition number is below `tolerance`, which takes time to test unless that is 0.
Lu factors_to_solve(const Array& a, const Array& b, double tolerance);

Determinant determinant(const Array& x);

// An estimate, as LAPACK makes it. If `is_triangular`, only the upper half is read.
double reciprocal_condition(const Array& x, Norm norm, bool is_triangular);

}  // namespace clm::linalg
