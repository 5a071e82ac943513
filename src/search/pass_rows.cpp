// The steps of a pass that are operations on arrays: from stored rows to the positions that an
// edited index gives them, and from bounds to the rows that the host must supply.
#include <cmath>

#include "graph/assignment.h"
#include "graph/evaluate.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "runtime/transfer.h"
#include "search/pass.h"

namespace clm::search {
namespace {

// The words of a Tally in search_common.cl.
constexpr Index listed_word = 0;
constexpr Index finalists_word = 1;
constexpr Index cutoff_word = 2;

float float_of_key(std::int32_t key) {
  return key < 0 ? -bit_cast<float>(-key) : bit_cast<float>(key);
}

}  // namespace

// For each of a query's `slots`, whether it has been filled, if that word of its tally counts them.
Array Pass::is_below_tally(Index word, Index slots) const {
  const Array tallies =
      Array::stored(device_, tallies_, Type::integer, Shape::vector(count_ * tally_words));
  const Array counts = view(tallies, {word, tally_words}, Shape::vector(count_));
  return apply("<", {row_numbers(device_, Shape::matrix(slots, count_)),
                     spread_across_columns(counts, slots)});
}

// Every row that ties with the last match is a finalist, so ranking by position settles the ties.
void Pass::renumber_finalists() {
  const auto key_words = static_cast<Index>(size_of(index_.type()) / sizeof(std::int32_t));
  const Index words = finalist_keys * key_words;
  const Shape shape = Shape::matrix(room_.finalists, count_);
  const Array all =
      Array::stored(device_, finalists_, Type::integer, Shape::vector(shape.length() * words));
  const Selection rows = Selection::regular({key_words, words}, shape);
  const Array stored = zero_unless(is_below_tally(finalists_word, shape.rows), rows.read(all));
  const Array positions = gather(index_.placement().positions, cast(stored, Type::index));
  scatter(positions.node(), rows.positions(device_).node(), finalists_);
}

void Pass::reorder_keys() {
  const Type type = key_type(index_.type());
  const Array keys = Array::stored(device_, keys_, type, Shape::vector(room_.slots));
  keys_ = device_.allocate(type, index_.rows());
  scatter(keys.node(), cast(index_.placement().positions, Type::index).node(), keys_);
}

Array Pass::candidates(std::vector<Index>& overflowed) {
  std::vector<std::int32_t> tallies(count_ * tally_words);
  download(device_, {tallies_, Type::integer, count_ * tally_words}, tallies.data());
  std::vector<double> cutoffs(count_);
  for (Index i = 0; i < count_; ++i) {
    const bool has_overflowed = list_ && tallies[i * tally_words + listed_word] > room_.slots;
    if (has_overflowed) overflowed.push_back(i);
    cutoffs[i] = has_overflowed ? INFINITY : float_of_key(tallies[i * tally_words + cutoff_word]);
  }

  const Shape shape = Shape::matrix(room_.slots, count_);
  const Shape stored_shape = Shape::vector(index_.stored_rows());
  const Array no = Array::constant(0, Type::logical);
  Array has_bound = Array::constant(1, Type::logical, shape, &device_);
  if (list_) {
    has_bound = is_below_tally(listed_word, room_.slots);
  } else if (request_.allowed) {
    has_bound =
        recycle(Array::stored(device_, request_.allowed, Type::logical, stored_shape), shape);
  }
  const Array bounds =
      zero_unless(has_bound, Array::stored(device_, bounds_, Type::float32, shape));
  const Array cutoff = spread_across_columns(
      Array::uploaded(device_, cutoffs.data(), Type::float32, Shape::vector(count_)), room_.slots);
  const Array falls_short = apply("or_else", {apply("<", {bounds, cutoff}), no});
  const Array passes = apply("&", {has_bound, apply("!", {falls_short})});
  if (!list_) return cast(reduce(passes, Reducer::max, Axis::each_row), Type::logical);

  const Array rows = apply("ifelse", {passes, Array::stored(device_, list_, Type::integer, shape),
                                      Array::constant(double_na(), Type::integer)});
  return assign(Array::constant(0, Type::logical, stored_shape, &device_),
                Selection::listed(cast(rows, Type::index), true),
                Array::constant(1, Type::logical));
}

}  // namespace clm::search
