#pragma once

#include <vector>

#include "glue/device_vector.h"

// Device objects, and ordinary R data beside them.
namespace clm::glue {

// Whether it has one of our classes. R can put those on any vector, even one of text, so the
// functions that need an array refuse what is none: see R/fallback.R.
bool is_device_object(SEXP value);

// Whether it is a device object that is an array. A complex one is two: see parts.h.
bool holds_array(SEXP value);
bool holds_complex(SEXP value);

// What the class says, which is all that is saved of a device object beside its values.
bool is_marked_float(SEXP value);
bool has_split_class(SEXP value);

template <>
Array from_r<Array>(SEXP value);

// Of a complex device object.
template <>
fourier::Complex from_r<fourier::Complex>(SEXP value);

// R/split.R describes split objects. They are no one Array, so from_r() refuses them.
bool is_split(SEXP value);
// The blocks of rows of a device object: one, unless it is split.
std::vector<Array> pieces_of(SEXP value);

// A device object with no names or, for a scalar that is not traced, an ordinary number.
SEXP to_r(const Array& array);

// Also gives it the other attributes of `donors`, of which later ones win. `dim` is for what a
// shape cannot say: one dimension, or names for the extents. It is ignored unless it fits.
SEXP to_r(const Array& array, const std::vector<SEXP>& donors, SEXP names, SEXP dimnames,
          SEXP dim = R_NilValue);

// The same two for an object that may be split. The second also takes a complex one.
Resident value_of(SEXP object);
SEXP to_r(Resident value, const std::vector<SEXP>& donors, SEXP names, SEXP dimnames,
          SEXP dim = R_NilValue);

// With all the attributes of `model`. Even a scalar is a device object.
SEXP object_like(Resident value, SEXP model);

// As to_r(), but saved in half the room if it is float, in a form that only this package reads.
SEXP compactly_saved_to_r(const Array& array);

// A copy with other names. It shares the elements, and any download of them.
SEXP relabelled(SEXP object, SEXP names, SEXP dimnames);

// These take device objects and ordinary ones alike.
Shape shape_of(SEXP value);
SEXP dim_attribute(SEXP value);
SEXP names_of(SEXP value);
SEXP dimnames_of(SEXP value);

// Whether it is ordinary logical or numeric data, or NULL.
bool is_plain_data(SEXP value);

// Ordinary logical or numeric data, in `type`.
Array from_host(SEXP value, Type type, Shape shape, Device& device);

// The operands of one operation, at least one of which is a device object. Ordinary doubles take
// the real type of the device objects, or the default one, unless `for_doubles` is given.
std::vector<Array> operands_of(std::string_view operation, const std::vector<SEXP>& values,
                               std::optional<Type> for_doubles = std::nullopt);
std::vector<SEXP> elements_of(SEXP list);

}  // namespace clm::glue
