#pragma once

#include <optional>

#include "kernels/lu_strips.h"
#include "linalg/condition.h"
#include "linalg/triangular.h"

namespace clm::linalg {

struct Determinant {
  Array log_modulus;  // A scalar.
  int sign;
  double known_log_modulus;  // The same number, which needs no download.
};

// The LU factorisation, with partial pivoting, of a real square matrix that is not empty.
class Lu {
 public:
  // Right sides to solve for along the way, which saves launches and a wait.
  struct Sides {
    Index columns;
    std::optional<Array> values;  // In the matrix's type. Without them, those of the identity.
    Index trials;                 // See trial_count.
  };

  explicit Lu(const Array& x, const Sides& sides = {0, std::nullopt, 0});
  // From the factors() and row_order() of another, only to solve with.
  Lu(const Array& factors, const Array& row_order);

  [[nodiscard]] Array factors() const;
  [[nodiscard]] Array row_order() const { return array_of(factors_.row_order); }

  // The first column, from 1, whose pivot is 0; or 0 if there is none.
  [[nodiscard]] Index zero_pivot() const { return summary_.zero_pivot; }
  // These two are for the sides, and mean nothing if a pivot is 0.
  [[nodiscard]] const Array& solution() const { return solution_; }
  void set_solution(Array solution) { solution_ = std::move(solution); }
  [[nodiscard]] double growth() const { return summary_.growth; }
  // `b` has the matrix's type and rows; the solution has its shape.
  [[nodiscard]] Array solve(const Array& b) const;
  [[nodiscard]] Array solve_transposed(const Array& b) const;
  [[nodiscard]] Determinant determinant() const;
  // `size` is the matrix's norm.
  [[nodiscard]] double reciprocal_condition(Norm norm, double size) const;
  [[nodiscard]] Triangle lower() const { return {factors_.square, Half::lower, Diagonal::unit}; }
  [[nodiscard]] Triangle upper() const { return {factors_.square, Half::upper}; }

 private:
  // Each fills in the factors and their summary, and gives the solutions of the sides and trials.
  Block on_host(const Array& x, const Sides& sides);
  Block on_device(const Array& x, const Sides& sides);
  [[nodiscard]] Block permuted(const Sides& sides) const;

  kernels::LuFactors factors_;
  kernels::LuSummary summary_;
  Array solution_;
};

// The factors for a x = b, in the real type of the two, with x as their solution(). With no `b`,
// that is the inverse. It is an error if `a` is singular, or if its reciprocal condition number is
// below `tolerance`, which is not tested if that is 0. If that number is missing, the solution is a
// constant NaN.
Lu factors_to_solve(const Array& a, const std::optional<Array>& b, double tolerance);

// An estimate, as LAPACK makes it. If `is_triangular`, only the upper half is read.
double reciprocal_condition(const Array& x, Norm norm, bool is_triangular);

}  // namespace clm::linalg
