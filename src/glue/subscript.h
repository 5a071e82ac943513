#pragma once

#include "glue/objects.h"
#include "graph/selection.h"

// Base R's rules for an index. One that is on a device is checked by R/array-subscripts.R.
namespace clm::glue {

// An index resolved against an extent.
struct Subscript {
  static Subscript regular(Index first, Index count, Index step = 1);  // `first` is from 0.

  [[nodiscard]] bool is_regular() const { return listed == R_NilValue; }

  Index count = 0;
  Mapping mapping;       // If it is regular.
  Rcpp::RObject listed;  // Otherwise the positions from 1, on the host or a device.
  double most = 0;       // The largest position from 1, which may lie past the extent.
  bool has_missing = false;
  bool is_distinct = true;  // Whether no position can come twice.
};

// To and from the lists of R/array-subscripts.R.
template <>
Subscript from_r<Subscript>(SEXP value);
template <>
std::vector<Subscript> from_r<std::vector<Subscript>>(SEXP value);
SEXP subscript_to_r(const Subscript& subscript);

// What R's methods pass for an index that was left out.
bool is_left_out(SEXP index);

// The `count` indexes that R's methods pass as `i`, `j` and a list of `later` ones. An error if `x`
// cannot take so many.
std::vector<SEXP> indexes_of(SEXP x, int count, SEXP i, SEXP j, SEXP later,
                             std::string_view operation);

// Whether `index` is a matrix with a column for each dimension of `x`.
bool is_matrix_index(SEXP x, SEXP index);

// For x[index], where `index` may be such a matrix.
Subscript element_subscript(SEXP x, SEXP index);
// For an index for each dimension, past which nothing may lie.
std::vector<Subscript> margin_subscripts(SEXP x, const std::vector<SEXP>& indexes);

// One subscript for all the elements, or one for each dimension.
Selection selection_in(const Array& x, const std::vector<Subscript>& subscripts);

// The positions from 1, as R's doubles. It may download them.
std::vector<double> positions_on_host(const Subscript& subscript);
// From such positions, none of which is 0 or negative.
Subscript listed_subscript(const std::vector<double>& positions, bool is_distinct);

}  // namespace clm::glue
