#pragma once

#include "glue/convert.h"

namespace clm::glue {

// Evaluates `fn(x)` in `frame`. It must give a device object or one ordinary number.
Array value_of_fn(const Rcpp::Environment& frame);

}  // namespace clm::glue
