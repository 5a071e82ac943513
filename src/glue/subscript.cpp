#include "glue/subscript.h"

#include <climits>
#include <cmath>

#include "glue/index_bounds.h"
#include "glue/labels.h"
#include "glue/operands.h"
#include "graph/elementwise.h"

namespace clm::glue {
namespace {

// Past this extent, marking the dropped elements on the device beats listing the rest on the host.
constexpr Index longest_host_exclusion = 100000;

// An integer if it fits, so that comparing with it needs no doubles on the device.
Rcpp::RObject extent_to_r(Index extent) { return count_to_r(static_cast<double>(extent)); }

// Rounded towards zero, with NA for what is not finite.
std::vector<double> whole_numbers(SEXP index) {
  std::vector<double> numbers(Rf_xlength(index));
  const void* data = read_only_data_of(index);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (TYPEOF(index) == REALSXP) {
      const double value = static_cast<const double*>(data)[i];
      numbers[i] = std::isfinite(value) ? std::trunc(value) : NA_REAL;
    } else {
      const int value = static_cast<const int*>(data)[i];
      numbers[i] = value == NA_INTEGER ? NA_REAL : value;
    }
  }
  return numbers;
}

Subscript logical_subscript(SEXP index, Index extent) {
  const R_xlen_t length = Rf_xlength(index);
  if (length == 0) return Subscript::regular(0, 0);
  extent = std::max<Index>(extent, length);
  const int* flags = static_cast<const int*>(read_only_data_of(index));
  if (length == 1 && flags[0] != NA_LOGICAL) return Subscript::regular(0, flags[0] ? extent : 0);
  std::vector<double> positions;
  for (Index i = 0, turn = 0; i < extent; ++i, turn = turn + 1 == length ? 0 : turn + 1) {
    if (flags[turn] != 0) positions.push_back(flags[turn] == NA_LOGICAL ? NA_REAL : i + 1.0);
  }
  Subscript subscript = listed_subscript(positions, true);
  subscript.most = static_cast<double>(extent);
  return subscript;
}

Subscript excluding_subscript(SEXP x, SEXP index, const Bounds& bounds, Index extent) {
  const auto last = static_cast<double>(extent);
  if (std::abs(bounds.step) == 1 && (bounds.most >= -1 || -bounds.least >= last)) {
    const double from = bounds.most >= -1 ? std::min(-bounds.least, last) : 0;
    const double to = bounds.most >= -1 ? last : std::min(-bounds.most - 1, last);
    return Subscript::regular(static_cast<Index>(from), static_cast<Index>(to - from));
  }
  if (extent > longest_host_exclusion && !is_split(x)) {
    const Rcpp::RObject rest(r_function("excluded_on_device")(index, extent_to_r(extent), x));
    return from_r<Subscript>(rest);
  }
  std::vector<bool> is_kept(extent, true);
  for (const double number : whole_numbers(index)) {
    if (number < 0 && -number <= last) is_kept[static_cast<Index>(-number) - 1] = false;
  }
  std::vector<double> positions;
  for (Index i = 0; i < extent; ++i) {
    if (is_kept[i]) positions.push_back(i + 1.0);
  }
  return listed_subscript(positions, true);
}

Subscript numeric_subscript(SEXP x, SEXP index, Index extent) {
  const Bounds bounds = bounds_of(index);
  const R_xlen_t count = Rf_xlength(index);
  if (bounds.least < 0) {
    if (bounds.most > 0 || bounds.has_missing) {
      fail(ErrorKind::index, "[", "only 0's may be mixed with negative subscripts");
    }
    return excluding_subscript(x, index, bounds, extent);
  }
  if (count == 0) return Subscript::regular(0, 0);
  if (bounds.least > 0 && !std::isnan(bounds.step) && bounds.most <= 0x1p52) {
    const double first = bounds.step < 0 ? bounds.most : bounds.least;
    return Subscript::regular(static_cast<Index>(first) - 1, count,
                              static_cast<Index>(bounds.step));
  }
  if (bounds.least > 0 && TYPEOF(index) == INTSXP) {
    return {count, {}, index, std::max(bounds.most, 0.0), bounds.has_missing, false};
  }
  std::vector<double> positions = whole_numbers(index);
  positions.erase(std::remove(positions.begin(), positions.end(), 0.0), positions.end());
  return listed_subscript(positions, false);
}

// A name that is not there lies just past the extent.
Subscript named_subscript(SEXP index, SEXP labels, Index extent) {
  const Rcpp::Shield<SEXP> matches(Rcpp::unwindProtect([&] { return Rf_match(labels, index, 0); }));
  std::vector<double> positions = whole_numbers(matches);
  for (R_xlen_t i = 0; i < Rf_xlength(index); ++i) {
    SEXP name = STRING_ELT(index, i);
    if (positions[i] == 0 || name == NA_STRING || name == R_BlankString)
      positions[i] = extent + 1.0;
  }
  return listed_subscript(positions, false);
}

Subscript subscript_of(SEXP x, SEXP index, Index extent, SEXP labels) {
  if (is_left_out(index)) return Subscript::regular(0, extent);
  if (holds_array(index)) {
    const Rcpp::RObject checked(r_function("device_subscript")(index, extent_to_r(extent), x));
    return TYPEOF(checked) == VECSXP ? from_r<Subscript>(checked)
                                     : subscript_of(x, checked, extent, labels);
  }
  switch (TYPEOF(index)) {
    case NILSXP:
      return Subscript::regular(0, 0);
    case LGLSXP:
      return logical_subscript(index, extent);
    case INTSXP:
    case REALSXP:
      return numeric_subscript(x, index, extent);
    case STRSXP:
      return named_subscript(index, labels, extent);
    default:
      fail(ErrorKind::index, "[", "invalid subscript: ", describe(index));
  }
}

Selection selection_of(const Subscript& subscript, Device& device) {
  const Shape shape = Shape::vector(subscript.count);
  if (subscript.is_regular()) return Selection::regular(subscript.mapping, shape);
  SEXP listed = subscript.listed;
  const Type host_type = TYPEOF(listed) == REALSXP ? Type::float64 : Type::integer;
  const Array from_one = is_device_object(listed) ? from_r<Array>(listed).reshaped(shape)
                                                  : from_host(listed, host_type, shape, device);
  return Selection::listed(apply(subscript.has_missing ? "+" : "offset",
                                 {cast(from_one, Type::index), Array::constant(-1, Type::index)}),
                           subscript.has_missing);
}

}  // namespace

Subscript Subscript::regular(Index first, Index count, Index step) {
  Subscript subscript;
  subscript.count = count;
  subscript.mapping = {first, step};
  if (count > 0) subscript.most = std::max(first, first + step * (count - 1)) + 1.0;
  subscript.is_distinct = step != 0;
  return subscript;
}

template <>
Subscript from_r<Subscript>(SEXP value) {
  const Rcpp::List fields(value);
  Subscript subscript{from_r<Index>(fields["count"]),
                      {},
                      static_cast<SEXP>(fields["positions"]),
                      fields["most"],
                      fields["has_missing"],
                      fields["distinct"]};
  if (subscript.is_regular()) {
    subscript.mapping = {from_r<Index>(fields["start"]) - 1, from_r<Index>(fields["step"]),
                         from_r<Index>(fields["period"]), from_r<Index>(fields["leap"])};
  }
  return subscript;
}

template <>
std::vector<Subscript> from_r<std::vector<Subscript>>(SEXP value) {
  std::vector<Subscript> subscripts;
  for (SEXP each : elements_of(value)) subscripts.push_back(from_r<Subscript>(each));
  return subscripts;
}

SEXP subscript_to_r(const Subscript& subscript) {
  const Mapping& mapping = subscript.mapping;
  if (subscript.is_regular()) {
    return r_function("regular_subscript")(mapping.offset + 1.0, 1.0 * subscript.count,
                                           1.0 * mapping.inner);
  }
  return r_function("listed_subscript")(subscript.listed, subscript.most, subscript.has_missing,
                                        subscript.is_distinct);
}

bool is_left_out(SEXP index) {
  static SEXP mark = Rf_install(".left_out");
  return index == mark;
}

std::vector<SEXP> indexes_of(SEXP x, int count, SEXP i, SEXP j, SEXP later,
                             std::string_view operation) {
  if (count < 2) return {i};
  if (static_cast<std::size_t>(count) != shape_of(x).extents().size()) {
    fail(ErrorKind::index, operation, "incorrect number of dimensions: ", count, " subscripts for ",
         describe(x));
  }
  std::vector<SEXP> indexes{i, j};
  for (SEXP index : elements_of(later)) indexes.push_back(index);
  return indexes;
}

bool is_matrix_index(SEXP x, SEXP index) {
  const Shape shape = shape_of(index);
  if (!shape.is_matrix()) return false;
  const bool is_array = has_dim(shape_of(x)) || dim_attribute(x) != R_NilValue;
  return is_array && static_cast<std::size_t>(shape.columns) == shape_of(x).extents().size();
}

Subscript element_subscript(SEXP x, SEXP index) {
  const Rcpp::Shield<SEXP> positions(
      is_matrix_index(x, index) ? r_function("linear_index")(x, index) : index);
  return subscript_of(x, positions, shape_of(x).length(), names_of(x));
}

std::vector<Subscript> margin_subscripts(SEXP x, const std::vector<SEXP>& indexes) {
  const std::vector<Index> extents = shape_of(x).extents();
  std::vector<Subscript> subscripts;
  for (int margin = 0; margin < static_cast<int>(extents.size()); ++margin) {
    subscripts.push_back(subscript_of(x, indexes[margin], extents[margin],
                                      margin_labels(dimnames_of(x), margin).labels));
    if (subscripts.back().most > static_cast<double>(extents[margin])) {
      fail(ErrorKind::index, "[", "subscript out of bounds: the index of ",
           margin == 0   ? "the rows"
           : margin == 1 ? "the columns"
                         : text("dimension ", margin + 1),
           " does not fit ", shape_of(x));
    }
  }
  return subscripts;
}

Selection selection_in(const Array& x, const std::vector<Subscript>& subscripts) {
  Selection selection = selection_of(subscripts[0], x.device());
  if (subscripts.size() == 1) return selection;
  std::vector<Index> counts(subscripts.size());
  std::transform(subscripts.begin(), subscripts.end(), counts.begin(),
                 [](const Subscript& subscript) { return subscript.count; });
  const Shape shape = Shape::of(counts);
  const std::vector<Index> extents = x.shape().extents();
  Index before = 1;
  for (std::size_t margin = 1; margin < subscripts.size(); ++margin) {
    before *= extents[margin - 1];
    selection = Selection::crossing(selection, selection_of(subscripts[margin], x.device()), before,
                                    x.device());
  }
  const Selection::Form& form = selection.form();
  return form.mapping ? Selection::regular(*form.mapping, shape)
                      : Selection::listed(selection.positions(x.device()).reshaped(shape),
                                          form.may_be_missing);
}

std::vector<double> positions_on_host(const Subscript& subscript) {
  if (!subscript.is_regular()) {
    const Rcpp::RObject positions(is_device_object(subscript.listed)
                                      ? r_function("to_host")(subscript.listed)
                                      : static_cast<SEXP>(subscript.listed));
    return whole_numbers(positions);
  }
  std::vector<double> positions(subscript.count);
  for (Index i = 0; i < subscript.count; ++i) {
    positions[i] = subscript.mapping.offset + subscript.mapping.inner * i + 1.0;
  }
  return positions;
}

Subscript listed_subscript(const std::vector<double>& positions, bool is_distinct) {
  Subscript subscript;
  subscript.count = static_cast<Index>(positions.size());
  subscript.is_distinct = is_distinct;
  for (const double position : positions) {
    subscript.has_missing = subscript.has_missing || std::isnan(position);
    if (position > subscript.most) subscript.most = position;
  }
  if (subscript.count == 0 ||
      (subscript.count == 1 && !subscript.has_missing && subscript.most <= 0x1p52)) {
    return Subscript::regular(static_cast<Index>(std::max(subscript.most, 1.0)) - 1,
                              subscript.count);
  }
  // Integers are half the bytes, and need no doubles on the device.
  subscript.listed = new_vector(subscript.most <= INT_MAX ? INTSXP : REALSXP, subscript.count);
  if (subscript.most > INT_MAX) {
    std::copy(positions.begin(), positions.end(), REAL(subscript.listed));
  } else {
    std::transform(positions.begin(), positions.end(), INTEGER(subscript.listed),
                   [](double at) { return std::isnan(at) ? NA_INTEGER : static_cast<int>(at); });
  }
  return subscript;
}

}  // namespace clm::glue
