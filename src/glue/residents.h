#pragma once

#include "glue/device_vector.h"
#include "glue/objects.h"

// A vector's elements stay on the device when it loses our class, as in `class(x) <- "other"`.
namespace clm::glue {

// Whether they are on one device, with our class or without.
inline bool is_resident(SEXP value) {
  const Resident* resident = resident_in(value);
  return resident != nullptr ? !resident->is_split : holds_array(value) && !is_split(value);
}

inline Array resident_array(SEXP value) {
  return is_device_object(value) ? from_r<Array>(value) : resident_in(value)->pieces.front();
}

}  // namespace clm::glue
