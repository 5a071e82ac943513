#include "glue/index_bounds.h"

#include <cmath>

namespace clm::glue {
namespace {

Bounds regular_bounds(double first, double last, double step) {
  return {std::min(first, last), std::max(first, last), false, step};
}

template <typename Element>
Bounds bounds_of(const Element* values, R_xlen_t count, bool (*is_missing)(Element)) {
  if (count == 0) return {};
  // Most indexes are sequences, which one quick pass shows.
  const double first = std::trunc(static_cast<double>(values[0]));
  const double step = count > 1 ? std::trunc(static_cast<double>(values[1])) - first : 1;
  R_xlen_t matching = 0;
  while (matching < count && values[matching] == first + step * static_cast<double>(matching)) {
    ++matching;
  }
  if (matching == count && !is_missing(values[0]) && !is_missing(values[count - 1])) {
    return regular_bounds(first, values[count - 1], step);
  }
  Bounds bounds;
  for (R_xlen_t i = 0; i < count; ++i) {
    if (is_missing(values[i])) {
      bounds.has_missing = true;
    } else {
      bounds.least = std::min<double>(bounds.least, values[i]);
      bounds.most = std::max<double>(bounds.most, values[i]);
    }
  }
  return {std::trunc(bounds.least), std::trunc(bounds.most), bounds.has_missing};
}

// For R/array-subscripts.R.
Rcpp::List index_bounds(SEXP index) {
  const Bounds bounds = glue::bounds_of(index);
  return Rcpp::List::create(Rcpp::Named("least", bounds.least), Rcpp::Named("most", bounds.most));
}
EXPORT_TO_R(index_bounds);

}  // namespace

Bounds bounds_of(SEXP index) {
  const R_xlen_t count = Rf_xlength(index);
  if (TYPEOF(index) == REALSXP) {
    return bounds_of<double>(static_cast<const double*>(read_only_data_of(index)), count,
                             [](double value) { return !std::isfinite(value); });
  }
  // from:to has no elements in memory, and should not be given any.
  if (count > 1 && DATAPTR_OR_NULL(index) == nullptr && INTEGER_NO_NA(index) != 0 &&
      KNOWN_SORTED(INTEGER_IS_SORTED(index))) {
    const double first = INTEGER_ELT(index, 0);
    const double last = INTEGER_ELT(index, count - 1);
    if (std::abs(last - first) == static_cast<double>(count - 1)) {
      return regular_bounds(first, last, last > first ? 1 : -1);
    }
  }
  return bounds_of<int>(static_cast<const int*>(read_only_data_of(index)), count,
                        [](int value) { return value == NA_INTEGER; });
}

}  // namespace clm::glue
