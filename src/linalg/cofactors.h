#pragma once

#include "linalg/lu.h"

namespace clm::linalg {

// One number times the cofactors of the factorised matrix, which are the derivatives of its
// determinant. It may be singular, and its determinant may be out of range.
Array scaled_cofactors(const Lu& lu, const Array& multiplier);

}  // namespace clm::linalg
