#pragma once

#include <functional>
#include <vector>

#include "glue/convert.h"

// Ordinary R vectors, with no class, whose elements are made when they are first read or saved.
namespace clm::glue {

// The elements of a matrix with `rows` rows, of which the first `top_rows` are known. Reading those
// alone computes nothing.
struct Delayed {
  Index rows = 0;
  Index columns = 1;
  std::function<void(double*)> fill;  // Writes the other rows, in their places.
  Index top_rows = 0;
  std::vector<double> top;
};

void register_delayed_vectors(DllInfo* library);

// `spare` is NULL, or an R function that gives all the elements with no device, for a forked
// process.
SEXP new_delayed_vector(Delayed delayed, SEXP spare);

// `first`, empty strings and `last`, which are `length` in all.
SEXP new_padded_labels(SEXP first, SEXP last, Index length);

}  // namespace clm::glue
