#pragma once

#include "glue/boundary.h"
#include "graph/array.h"

// What saveRDS() writes for an array, described in ?gpuMatrix. Every later version must read it.
namespace clm::glue {

SEXP to_stored_form(const Array& array);
Array from_stored_form(SEXP form);

}  // namespace clm::glue
