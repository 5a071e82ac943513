// Exports for R/subscripts.R, R/extract.R, R/assign.R and R/reshape.R.
#include <cmath>

#include "glue/objects.h"
#include "graph/assignment.h"
#include "graph/elementwise.h"
#include "graph/scans.h"

namespace clm::glue {
namespace {

struct Bounds {
  double least = R_PosInf;
  double most = R_NegInf;
  bool has_missing = false;
  double step = NA_REAL;  // Between neighbours, if that is always the same.
};

template <typename Element>
Bounds bounds_of(const Element* values, R_xlen_t count, bool (*is_missing)(Element)) {
  Bounds bounds;
  const auto at = [&](R_xlen_t i) { return std::trunc(static_cast<double>(values[i])); };
  const double step = count > 1 ? at(1) - at(0) : 1;
  bool is_regular = true;
  for (R_xlen_t i = 0; i < count; ++i) {
    if (is_missing(values[i])) {
      bounds.has_missing = true;
      continue;
    }
    bounds.least = std::min(bounds.least, at(i));
    bounds.most = std::max(bounds.most, at(i));
    is_regular = is_regular && (i == 0 || at(i) - at(i - 1) == step);
  }
  if (is_regular && !bounds.has_missing) bounds.step = step;
  return bounds;
}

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
      return {std::min(first, last), std::max(first, last), false, last > first ? 1.0 : -1.0};
    }
  }
  return bounds_of<int>(static_cast<const int*>(read_only_data_of(index)), count,
                        [](int value) { return value == NA_INTEGER; });
}

// Of an ordinary numeric index, rounded towards zero. Infinities count as missing.
Rcpp::List index_bounds(SEXP index) {
  const Bounds bounds = bounds_of(index);
  using Rcpp::Named;
  return Rcpp::List::create(Named("least", bounds.least), Named("most", bounds.most),
                            Named("has_missing", bounds.has_missing), Named("step", bounds.step));
}
EXPORT_TO_R(index_bounds);

// From the list that R/subscripts.R makes.
Selection selection_of(const Rcpp::List& subscript, Device& device) {
  const Shape shape = Shape::vector(from_r<Index>(subscript["count"]));
  SEXP listed = subscript["positions"];
  if (listed == R_NilValue) {
    const Mapping mapping{from_r<Index>(subscript["start"]) - 1, from_r<Index>(subscript["step"]),
                          from_r<Index>(subscript["period"]), from_r<Index>(subscript["leap"])};
    return Selection::regular(mapping, shape);
  }
  const Type host_type = TYPEOF(listed) == REALSXP ? Type::float64 : Type::integer;
  const Array from_one = is_device_object(listed) ? from_r<Array>(listed).reshaped(shape)
                                                  : from_host(listed, host_type, shape, device);
  const bool has_missing = subscript["has_missing"];
  return Selection::listed(apply(has_missing ? "+" : "offset",
                                 {cast(from_one, Type::index), Array::constant(-1, Type::index)}),
                           has_missing);
}

// One subscript for all the elements, or one for the rows and one for the columns.
Selection selection_in(const Array& x, const Rcpp::List& subscripts) {
  Selection first = selection_of(subscripts[0], x.device());
  if (subscripts.size() == 1) return first;
  return Selection::crossing(first, selection_of(subscripts[1], x.device()), x.rows(), x.device());
}

SEXP extract(const Array& x, const Rcpp::List& subscripts) {
  return to_r(selection_in(x, subscripts).read(x));
}
EXPORT_TO_R(extract);

SEXP replace(SEXP x, const Rcpp::List& subscripts, SEXP values) {
  const std::vector<Array> operands = operands_of("[<-", {x, values});
  return to_r(assign(operands[0], selection_in(operands[0], subscripts), operands[1]), {x},
              names_of(x), dimnames_of(x));
}
EXPORT_TO_R(replace);

// The positions, from 1, of the elements in these rows and columns of `x`.
SEXP linear_positions(const Array& x, const Array& rows, const Array& columns) {
  const auto whole = [](Index value) {
    return Array::constant(static_cast<double>(value), Type::index);
  };
  const Array before =
      apply("*", {apply("-", {cast(columns, Type::index), whole(1)}), whole(x.rows())});
  return to_r(cast(apply("+", {before, cast(rows, Type::index)}), position_type(x.length())));
}
EXPORT_TO_R(linear_positions);

// 1, 2, ..., `length`, on the device of `like` and in no memory.
SEXP sequence(const Array& like, Index length) {
  const Array positions = Array::positions(Shape::vector(length), &like.device());
  return to_r(
      cast(apply("offset", {positions, Array::constant(1, Type::index)}), position_type(length)));
}
EXPORT_TO_R(sequence);

SEXP which_true(const Array& mask, Index count) { return to_r(true_positions(mask, count)); }
EXPORT_TO_R(which_true);

SEXP join(SEXP pieces) { return to_r(concatenate(operands_of("c", elements_of(pieces)))); }
EXPORT_TO_R(join);

SEXP bind_matrices(std::string_view operation, SEXP pieces) {
  return to_r(bound(operands_of(operation, elements_of(pieces)),
                    operation == "rbind" ? Binding::rows : Binding::columns));
}
EXPORT_TO_R(bind_matrices);

}  // namespace
}  // namespace clm::glue
