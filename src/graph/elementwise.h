#pragma once

#include "graph/array.h"

namespace clm {

Array cast(const Array& x, Type type);

// The widest of the types, in the order of Type.
Type promoted_type(const std::vector<Array>& arrays);
// The same, or their device's default real type if none is real.
Type real_type(const std::vector<Array>& arrays);

// A row of the operation table, with the operands promoted and recycled to `shape`.
Array apply(std::string_view operation, std::vector<Array> operands, Shape shape);

// The same in the shape of the longest operand, or of an empty one.
Array apply(std::string_view operation, std::vector<Array> operands);

// The shape that R's binary operators give, with their errors and warnings.
Shape operator_shape(std::string_view operation, const Shape& left, const Shape& right);

}  // namespace clm
