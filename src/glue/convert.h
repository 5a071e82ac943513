#pragma once

#include <initializer_list>
#include <utility>

#include "glue/boundary.h"
#include "graph/array.h"
#include "kernels/reduce.h"

// Plain R values as the core's types.
namespace clm::glue {

// The value that R's one string names.
template <typename Value>
Value choose(SEXP name, const char* what,
             std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::string listed;
  for (const auto& [known, value] : choices) {
    if (Rf_isString(name) != 0 && Rf_xlength(name) == 1 && known == CHAR(STRING_ELT(name, 0))) {
      return value;
    }
  }
  for (const auto& choice : choices)
    listed += text(listed.empty() ? "" : ", ", '"', choice.first, '"');
  fail(ErrorKind::argument, what, "must be one of ", listed);
}

template <>
std::string_view from_r<std::string_view>(SEXP value);
template <>
Index from_r<Index>(SEXP value);
template <>
Type from_r<Type>(SEXP value);
// No numbers for a scalar, a length for a vector, or the dimensions.
template <>
Shape from_r<Shape>(SEXP value);
template <>
kernels::Reducer from_r<kernels::Reducer>(SEXP value);
// An id.
template <>
Device* from_r<Device*>(SEXP value);

// Whether R needs a `dim` attribute for it. The core takes an array of one dimension for a vector.
inline bool has_dim(const Shape& shape) { return shape.rank >= Rank::matrix; }

SEXP shape_to_r(const Shape& shape);
// An integer if it fits, as R gives lengths and positions.
SEXP count_to_r(double count);

SEXPTYPE r_type_of(Type type);
void* data_of(SEXP vector);
const void* read_only_data_of(SEXP vector);

}  // namespace clm::glue
