#pragma once

#include "graph/array.h"
#include "kernels/product.h"

namespace clm {

enum class ProductForm { plain, cross, transposed_cross };  // %*%, crossprod and tcrossprod.

// The matrices that base R takes the two operands for, or its error.
std::pair<Shape, Shape> factor_shapes(ProductForm form, const Shape& left, const Shape& right);

// Whether the matrix is known to have one value in each row or, if not `by_rows`, in each column.
bool are_weights(const Array& x, bool by_rows);

// Vectors are taken for rows or columns as base R takes them.
Array product(ProductForm form, const Array& left, const Array& right);

// Both are matrices, and conform.
Array multiply(const Array& left, const Array& right);

// For each row of `x` and each row of `y`, the total of `term` over their columns.
Array pairwise(const Array& x, const Array& y, kernels::Term term, double exponent = 0);

// The dot product of each row of `x` with the same row of `y`.
Array paired_dots(const Array& x, const Array& y);

// A column for each pair of columns: their outer product, flattened.
Array outer_products(const Array& left, const Array& right);

}  // namespace clm
