#pragma once

#include "glue/objects.h"

// Names and dimnames, which live on the host. Protect what these return.
namespace clm::glue {

// One side of a matrix's dimnames.
struct MarginLabels {
  SEXP labels = R_NilValue;
  SEXP title = nullptr;  // Its name in the list, if that has names.
};

// `margin` is 0 for the rows and 1 for the columns. `dimnames` may be NULL.
MarginLabels margin_labels(SEXP dimnames, int margin);

// Base R mostly drops dimnames that name nothing, but not everywhere.
enum class Blank { dropped, kept };
SEXP new_dimnames(const MarginLabels& rows, const MarginLabels& columns,
                  Blank blank = Blank::dropped);

// `array` with the labels and other attributes of `model`, which has its shape.
SEXP to_r_like(const Array& array, SEXP model);

}  // namespace clm::glue
