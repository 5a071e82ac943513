// A deleted row stays in its segment, where searches pass over it, and a moved one is only listed
// elsewhere. A segment that has lost a quarter of its rows is given up, and the rest of them are
// stored again. So a deletion costs at most three copies of a row, on average.
#include <algorithm>
#include <numeric>
#include <tuple>

#include "graph/assignment.h"
#include "graph/scans.h"
#include "graph/shorthand.h"
#include "search/vector_index.h"

namespace clm::search {
namespace {

constexpr double least_share_in_use = 0.75;
// Later edits take time for each run, so this many rows in no order are stored again in their own.
constexpr Index least_shuffled = 1024;

// A stored row can have one position, so a run that overlaps another needs a copy.
std::vector<bool> find_repeats(const std::vector<BlockRun>& order) {
  std::vector<std::size_t> sorted(order.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  const auto key = [&](std::size_t i) {
    return std::tuple(order[i].block, order[i].run.first, -order[i].run.count);
  };
  std::sort(sorted.begin(), sorted.end(), [&](auto a, auto b) { return key(a) < key(b); });
  std::vector<bool> is_repeat(order.size());
  const BlockRun* last = nullptr;
  for (const std::size_t i : sorted) {
    is_repeat[i] =
        last != nullptr && last->block == order[i].block && order[i].run.first < last->run.end();
    if (!is_repeat[i]) last = &order[i];
  }
  return is_repeat;
}

}  // namespace

VectorIndex VectorIndex::subset(const Runs& wanted) const {
  const std::vector<BlockRun> order = runs_in_blocks(runs_at(order_, wanted), segment_ends());
  // The edit's own runs are usually far fewer, and show whether there are any repeats to find.
  const std::vector<bool> repeats = find_repeats(runs_in_blocks(wanted, {rows_}));
  const std::vector<bool> is_repeat = std::count(repeats.begin(), repeats.end(), true) > 0
                                          ? find_repeats(order)
                                          : std::vector<bool>(order.size());
  const Index count = row_count(wanted);
  const bool is_shuffled = static_cast<Index>(wanted.size()) > std::max(least_shuffled, count / 2);
  std::vector<Index> used(segments_.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (!is_repeat[i]) used[order[i].block] += order[i].run.count;
  }
  std::vector<std::pair<double, std::size_t>> sparse;
  for (std::size_t i = 0; i < used.size(); ++i) {
    const double share = static_cast<double>(used[i]) / static_cast<double>(segments_[i].rows);
    if (used[i] > 0 && (is_shuffled || share < least_share_in_use)) sparse.emplace_back(share, i);
  }
  std::sort(sparse.begin(), sparse.end());

  // A full device must still let rows be deleted, so copies that do not fit wait for a later edit.
  for (;; sparse.resize(sparse.size() / 2)) {
    std::vector<bool> is_kept(used.begin(), used.end());
    for (const auto& segment : sparse) is_kept[segment.second] = false;
    try {
      return rearranged(order, is_repeat, is_kept);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::memory || sparse.empty()) throw;
    }
  }
}

// Shares the segments that are kept, and stores a copy of every other run after them.
VectorIndex VectorIndex::rearranged(const std::vector<BlockRun>& order,
                                    const std::vector<bool>& is_repeat,
                                    const std::vector<bool>& is_kept) const {
  VectorIndex result(*device_, type_, width_, metric_, storage_);
  std::vector<Index> new_starts(segments_.size());
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    if (!is_kept[i]) continue;
    new_starts[i] = result.stored_rows_;
    result.segments_.push_back(segments_[i]);
    result.stored_rows_ += segments_[i].rows;
  }

  const std::vector<Index> ends = segment_ends();
  Runs copied;
  Index copies = 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto& [block, run] = order[i];
    if (is_kept[block] && !is_repeat[i]) {
      result.note_rows({new_starts[block] + run.first, run.count});
    } else {
      result.note_rows({result.stored_rows_ + copies, run.count});
      extend(copied, {ends[block] - segments_[block].rows + run.first, run.count});
      copies += run.count;
    }
  }
  const Index step = rows_per_copy();
  for (Index first = 0; first < copies; first += step) {
    const Run piece{first, std::min(step, copies - first)};
    result.store(stored_columns(runs_at(copied, {piece})), Merging::on);
  }
  return result;
}

// Only the runs are sent. Each stored row finds its own by counting the starts up to it.
const Placement& VectorIndex::placement() const {
  if (placement_) return *placement_;
  std::vector<std::pair<Index, Index>>
      shifts_at;  // A first stored row, and its position less that.
  Index position = 0;
  for (const Run& run : order_) {
    shifts_at.emplace_back(run.first, position - run.first);
    if (run.end() < stored_rows_) shifts_at.emplace_back(run.end(), integer_na);
    position += run.count;
  }
  // Where one run starts at the end of another, its shift comes after the NA and replaces it.
  std::sort(shifts_at.begin(), shifts_at.end());
  std::vector<std::int32_t> starts;
  std::vector<std::int32_t> shifts{integer_na};
  for (const auto& [start, shift] : shifts_at) {
    if (starts.empty() || starts.back() != start) {
      starts.push_back(static_cast<std::int32_t>(start));
      shifts.emplace_back();
    }
    shifts.back() = static_cast<std::int32_t>(shift);
  }

  const Shape shape = Shape::vector(stored_rows_);
  const Array is_start =
      assign(Array::constant(0, Type::logical, shape, device_),
             Selection::listed(cast(uploaded_integers(starts, *device_), Type::index), false),
             Array::constant(1, Type::logical));
  const Array shift = gather(uploaded_integers(shifts, *device_),
                             cast(cumulative(is_start, Reducer::sum), Type::index));
  const Array positions = detached(cast(
      apply("+", {Array::positions(shape, device_), cast(shift, Type::index)}), Type::integer));
  placement_ = std::make_shared<Placement>(
      Placement{positions, detached(apply("!", {apply("is.na", {positions})}))});
  return *placement_;
}

}  // namespace clm::search
