#include "statistics/variances.h"

namespace clm::statistics {

Means means_of(const Blocks& x, Axis axis, bool remove_missing) {
  const Blocks means = totals(x, Reducer::mean, axis, remove_missing);
  if (means.type() != Type::float32) return {means};
  const Blocks rest = totals(deviations(x, {means}, axis), Reducer::mean, axis, remove_missing);
  return {means, where(is_finite(means), rest, 0)};
}

Blocks deviations(const Blocks& x, const Means& means, Axis axis) {
  Blocks rest = x;
  for (const Blocks& part : means) rest = rest - spread(part, x, axis);
  return rest;
}

Blocks centred(const Blocks& x, Axis axis, bool remove_missing) {
  return deviations(x, means_of(x, axis, remove_missing), axis);
}

Blocks present_counts(const Blocks& x, Axis axis) {
  return converted(totals(!is_na(x), Reducer::sum, axis), Type::integer);
}

Blocks variances(const Blocks& x, Axis axis, bool remove_missing) {
  const Blocks squares = square(centred(x, axis, remove_missing));
  if (remove_missing) {
    const Blocks counts = present_counts(x, axis);
    return totals(where(is_na(x), 0, squares), Reducer::sum, axis) /
           where(counts < 2, Missing{}, counts - 1);
  }
  const auto count = static_cast<double>(axis == Axis::each_row ? x.columns() : x.rows());
  return totals(squares, Reducer::sum, axis) / (count < 2 ? Operand(Missing{}) : count - 1);
}

// The deviations are made anew for each use, since subtracting again is cheaper than storing.
Standardised standardised(const Blocks& x, bool centres, bool scales) {
  constexpr Axis columns = Axis::each_column;
  const Means means = centres ? means_of(x, columns, true) : Means();
  Standardised result{deviations(x, means, columns), std::nullopt, std::nullopt};
  if (centres) result.centres = (means.size() == 1 ? means[0] : means[0] + means[1]).whole();
  if (!scales) return result;
  const auto shifted = [&] { return deviations(x, means, columns); };
  const Blocks squares = totals(square(shifted()), Reducer::sum, columns, true);
  const Blocks freedom = map("pmax", {present_counts(shifted(), columns) - 1, 1});
  result.scales = map("sqrt", {squares / freedom}).whole();
  result.values = result.values / spread(*result.scales, x, columns);
  return result;
}

}  // namespace clm::statistics
