#pragma once

#include "glue/device_vector.h"

// Ordinary vectors that have our class. R loads saved device objects as such, and its C code makes
// them when it copies a device object's attributes to a result.
namespace clm::glue {

void register_adoption(DllInfo* library);

// The type that the vector has on a device, or that its parts have.
Type type_to_adopt(SEXP vector);

// Its elements for the device. They are uploaded once, and kept for as long as it lives unchanged.
const Resident& adopted(SEXP vector);

}  // namespace clm::glue
