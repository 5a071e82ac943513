#pragma once

#include "glue/convert.h"

namespace clm::glue {

// Of an ordinary numeric index, rounded towards zero. Infinities count as missing.
struct Bounds {
  double least = R_PosInf;
  double most = R_NegInf;
  bool has_missing = false;
  double step = NA_REAL;  // Between neighbours, if that is always the same.
};

Bounds bounds_of(SEXP index);

}  // namespace clm::glue
