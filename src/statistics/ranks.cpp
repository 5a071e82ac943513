#include "statistics/ranks.h"

#include "graph/assignment.h"
#include "graph/scans.h"
#include "graph/shorthand.h"
#include "graph/sorting.h"
#include "statistics/blocks.h"

namespace clm::statistics {
namespace {

// 1, 2, ... as integers, which take half the room of positions in a scan.
Array places(Index count, Device& device) {
  return cast(shifted(Array::positions(Shape::vector(count), &device), 1), Type::integer);
}

Array at(const Array& x, const Array& from_one) { return gather(x, shifted(from_one, -1)); }

// The vector whose element `permutation[i]` is `values[i]`.
Array scattered(const Array& values, const Array& permutation) {
  return assign(number_like(0, values), Selection::listed(shifted(permutation, -1), false), values);
}

// For each place in a sorted vector, the first and the last place of its run.
Blocks first_of_run(const Array& starts) {
  const Blocks own = places(starts.length(), starts.device());
  return cumulative((own * starts).whole(), Reducer::max);
}

Blocks last_of_run(const Array& starts) {
  const auto count = static_cast<int>(starts.length());
  const Blocks ends = where(run_ends(starts), places(count, starts.device()), count);
  return reversed(cumulative(reversed(ends.whole()), Reducer::min));
}

Blocks sorted_ranks(const Array& x, const Array& by_value, Ties ties) {
  Blocks own = places(x.length(), x.device());
  if (ties == Ties::first) return own;
  const Array starts = run_starts(at(x, by_value));
  if (ties == Ties::least) return first_of_run(starts);
  if (ties == Ties::most) return last_of_run(starts);
  if (ties == Ties::last) return first_of_run(starts) - own + last_of_run(starts);
  return first_of_run(starts) / 2 + last_of_run(starts) / 2;
}

}  // namespace

Array ranks(const Array& x, const Array& by_value, Ties ties) {
  return scattered(sorted_ranks(x, by_value, ties).whole(), by_value);
}

Array column_ranks(const Array& x) {
  const Shape all = Shape::vector(x.length());
  const Array by_value = order_in_columns(x, {});
  const Blocks rows = recycle(places(x.rows(), x.device()), all);
  const Array starts = (equals(rows, 1) | run_starts(at(x, by_value))).whole();
  const Blocks before_column = Blocks(places(x.length(), x.device())) - rows;
  const auto half_row = [&](const Blocks& place) {
    return converted(place - before_column, x.type()) / 2;
  };
  const Blocks averages = half_row(first_of_run(starts)) + half_row(last_of_run(starts));
  return where(is_na(x), Missing{}, scattered(averages.whole(), by_value)).whole();
}

}  // namespace clm::statistics
