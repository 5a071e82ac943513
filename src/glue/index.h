#pragma once

#include "glue/objects.h"
#include "search/vector_index.h"

namespace clm::glue {

template <>
search::Metric from_r<search::Metric>(SEXP value);

// Of a gpuIndex on one device.
const search::VectorIndex& index_in(SEXP object);

}  // namespace clm::glue
