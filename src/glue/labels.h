#pragma once

#include "glue/objects.h"
#include "statistics/blocks.h"

// Names and dimnames, which live on the host. Protect what these return.
namespace clm::glue {

// One side of the dimnames.
struct MarginLabels {
  SEXP labels = R_NilValue;
  SEXP title = nullptr;  // Its name in the list, if that has names.
};

// `margin` is from 0, for the rows. `dimnames` may be NULL.
MarginLabels margin_labels(SEXP dimnames, int margin);

// Base R mostly drops dimnames that name nothing, but not everywhere.
enum class Blank { dropped, kept };
SEXP new_dimnames(const MarginLabels& rows, const MarginLabels& columns,
                  Blank blank = Blank::dropped);

// Some elements, with their names, of a `dim` or `dimnames` attribute or NULL.
SEXP of_margins(SEXP each, const std::vector<int>& margins);
bool has_labels(SEXP dimnames);

// From 0, for the argument `name`, which gives different dimensions of `x` by number or name.
std::vector<int> margins_of(SEXP x, SEXP given, std::string_view operation, const char* name);

// From R's margin: 1 for each row and 2 for each column.
template <>
Axis from_r<Axis>(SEXP value);
// The names for a vector with an element for each row or column of `x`.
SEXP labels_along(SEXP x, Axis axis);

template <>
statistics::Blocks from_r<statistics::Blocks>(SEXP value);
SEXP to_r(const statistics::Blocks& vector, SEXP names = R_NilValue);

// `array` with the labels and other attributes of `model`, which has its shape.
SEXP to_r_like(const Array& array, SEXP model);

}  // namespace clm::glue
