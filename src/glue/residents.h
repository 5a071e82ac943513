#pragma once

#include "glue/device_vector.h"
#include "glue/objects.h"

// A vector's elements stay on the device when it loses our class, as in `class(x) <- "other"`.
namespace clm::glue {

// Whether they are on one device, with our class or without.
inline bool is_resident(SEXP value) {
  const Resident* resident = any_resident_in(value);
  if (resident != nullptr) return !resident->is_split;
  return (holds_array(value) || holds_complex(value)) && !is_split(value);
}

inline Resident resident_value(SEXP value) {
  if (TYPEOF(value) == CPLXSXP) return Resident::of(from_r<fourier::Complex>(value));
  const Resident* resident = is_device_object(value) ? nullptr : resident_in(value);
  return {{resident != nullptr ? resident->pieces.front() : from_r<Array>(value)}};
}

// Its one array, or the two of a complex one.
inline std::vector<Array> resident_arrays(SEXP value) { return resident_value(value).arrays(); }

// Those of all the elements, one after another.
inline std::vector<Array> resident_arrays_in(SEXP list) {
  std::vector<Array> all;
  for (SEXP element : elements_of(list)) {
    for (const Array& array : resident_arrays(element)) all.push_back(array);
  }
  return all;
}

}  // namespace clm::glue
