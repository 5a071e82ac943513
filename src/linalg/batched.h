#pragma once

#include "graph/batch.h"
#include "linalg/qr.h"
#include "linalg/triangular.h"

// The batched forms of the primitives in primitives.h, with their inputs and outputs. Large
// matrices in small batches go slice by slice.
namespace clm::linalg::batched {

std::vector<Slices> cholesky(const BatchStep& step);
std::vector<Slices> cholesky_inverse(const BatchStep& step);
std::vector<Slices> solve_triangular(const BatchStep& step, Half half);
std::vector<Slices> solve(const BatchStep& step, double tolerance, bool refuses_missing);
std::vector<Slices> factored_solve(const BatchStep& step, bool is_transposed);
std::vector<Slices> determinant(const BatchStep& step);
std::vector<Slices> scaled_cofactors(const BatchStep& step);
std::vector<Slices> qr(const BatchStep& step, double tolerance);
std::vector<Slices> reflect_packed(const BatchStep& step, Index count, Times times);
std::vector<Slices> symmetric_eigen(const BatchStep& step, bool wants_vectors);

}  // namespace clm::linalg::batched
