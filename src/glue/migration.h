#pragma once

#include "glue/device_vector.h"

// Arrays that were saved in format 1, as S4 objects that were not vectors. R/array-migration.R
// makes vectors of them, and this reads what they hold.
namespace clm::glue {

void register_format_1(DllInfo* library);

// The array in the `.handle` of such an object.
const Resident& resident_in_handle(SEXP handle);

}  // namespace clm::glue
