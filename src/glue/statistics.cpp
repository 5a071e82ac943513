// Exports for variances, covariances, ranks, distances and sums by group.
#include "glue/labels.h"
#include "glue/operands.h"
#include "statistics/distances.h"
#include "statistics/group_sums.h"
#include "statistics/moments.h"
#include "statistics/ranks.h"
#include "statistics/variances.h"

namespace clm::glue {

using statistics::Blocks;
using statistics::Distance;
using statistics::Ties;

template <>
Ties from_r<Ties>(SEXP value) {
  return choose<Ties>(value, "ties.method",
                      {{"average", Ties::average},
                       {"first", Ties::first},
                       {"random", Ties::first},
                       {"last", Ties::last},
                       {"min", Ties::least},
                       {"max", Ties::most}});
}

template <>
Distance from_r<Distance>(SEXP value) {
  return choose<Distance>(value, "method",
                          {{"euclidean", Distance::euclidean},
                           {"maximum", Distance::maximum},
                           {"manhattan", Distance::manhattan},
                           {"canberra", Distance::canberra},
                           {"binary", Distance::binary},
                           {"minkowski", Distance::minkowski}});
}

namespace {

SEXP present_counts(const Blocks& x, Axis axis) {
  return to_r(statistics::present_counts(x, axis));
}
EXPORT_TO_R(present_counts);

SEXP margin_variances(SEXP x, Axis axis, SEXP na_rm, std::string_view operation) {
  matrix_shape_of(x, operation);
  const bool remove_missing = flag_of(na_rm, operation, "na.rm");
  return to_r(statistics::variances(from_r<Blocks>(x), axis, remove_missing),
              labels_along(x, axis));
}
EXPORT_TO_R(margin_variances);

// Of all the elements.
SEXP variance(const Blocks& x) {
  const Blocks column =
      x.each([](const Array& piece) { return piece.reshaped(Shape::matrix(piece.length(), 1)); });
  return to_r(statistics::variances(column, Axis::each_column, false).whole().reshaped({}));
}
EXPORT_TO_R(variance);

SEXP standardised(SEXP x, bool centres, bool scales) {
  const auto result = statistics::standardised(from_r<Blocks>(x), centres, scales);
  const Rcpp::Shield<SEXP> values(to_r(Resident{result.values.pieces, result.values.is_split}, {x},
                                       R_NilValue, dimnames_of(x)));
  const auto record = [&](const char* name, const std::optional<Array>& vector) {
    if (!vector) return;
    const Rcpp::Shield<SEXP> named(to_r(Blocks(*vector), labels_along(x, Axis::each_column)));
    Rf_setAttrib(values, Rf_install(name), named);
  };
  record("scaled:center", result.centres);
  record("scaled:scale", result.scales);
  return values;
}
EXPORT_TO_R(standardised);

// `y` is NULL for `x` with itself.
SEXP moments(const Blocks& x, SEXP y, bool correlates, bool is_pairwise) {
  const auto other = y == R_NilValue ? std::nullopt : std::optional(from_r<Blocks>(y));
  const auto moment = correlates ? statistics::Moment::correlation : statistics::Moment::covariance;
  return to_r(is_pairwise ? statistics::pairwise_moments(x, other, moment)
                          : statistics::complete_moments(x, other, moment));
}
EXPORT_TO_R(moments);

double least_sound_size(Type type) { return statistics::least_sound_size(type); }
EXPORT_TO_R(least_sound_size);

SEXP ranks(const Array& x, const Array& by_value, Ties ties) {
  return to_r(statistics::ranks(x, by_value, ties));
}
EXPORT_TO_R(ranks);

SEXP column_ranks(const Array& x) { return to_r(statistics::column_ranks(x)); }
EXPORT_TO_R(column_ranks);

SEXP distances(const Array& x, const Array& y, Distance method, double power) {
  return to_r(statistics::distances(x, y, method, power));
}
EXPORT_TO_R(distances);

// NULL if they need sorting. `x` is a matrix.
SEXP sums_of_few_groups(SEXP x, SEXP codes) {
  const std::vector<Array> operands = operands_of("rowsum", {x, codes});
  const auto result = statistics::sums_of_few_groups(operands[0], operands[1]);
  if (!result) return R_NilValue;
  Rcpp::CharacterVector groups(result->sums.rows());
  for (int i = 0; i < groups.size(); ++i) groups[i] = std::to_string(result->first + i);
  const Rcpp::Shield<SEXP> dimnames(new_dimnames({groups}, {labels_along(x, Axis::each_column)}));
  return to_r(result->sums, {}, R_NilValue, dimnames);
}
EXPORT_TO_R(sums_of_few_groups);

}  // namespace
}  // namespace clm::glue
