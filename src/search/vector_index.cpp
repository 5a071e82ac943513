#include "search/vector_index.h"

#include <algorithm>
#include <climits>

#include "graph/assignment.h"
#include "graph/evaluate.h"
#include "graph/shorthand.h"
#include "kernels/store.h"
#include "runtime/error.h"

namespace clm::search {
namespace {

// Up to here, a launch for each run costs less than sending the list of their rows.
constexpr std::size_t most_runs_copied_singly = 16;

Array column_block(const Array& values, Run run) {
  const Shape shape = Shape::matrix(values.rows(), run.count);
  const std::vector<char>* bytes = values.host_bytes();
  if (bytes == nullptr || shape == values.shape()) {
    return view(values, {run.first * values.rows()}, shape);
  }
  return Array::on_host(bytes->data() + bytes_of(values.type(), run.first * values.rows()),
                        Layout::device, values.type(), shape);
}

Selection listed_columns(const std::vector<std::int32_t>& columns, Index width, Device& device) {
  const Array list = uploaded_integers(columns, device);
  return Selection::crossing(Selection::regular({}, Shape::vector(width)),
                             Selection::listed(cast(list, Type::index), false), width, device);
}

}  // namespace

VectorIndex::VectorIndex(Device& device, Type type, Index width, Metric metric, Storage storage)
    : device_(&device), type_(type), width_(width), metric_(metric), storage_(storage) {
  if (!is_real(type)) {
    fail(ErrorKind::type, "gpuIndex", "`type` must be \"float\" or \"double\", not \"",
         name_of(type), '"');
  }
  if (width < 1) fail(ErrorKind::shape, "gpuIndex", "the vectors must have at least one column");
  device.require_type(type, "gpuIndex");
  if (storage == Storage::host && !are_codes_smaller(type, width)) storage_ = Storage::device;
}

void VectorIndex::append(const Array& values) {
  VectorIndex grown = *this;
  grown.add_rows(values, Merging::on);
  *this = std::move(grown);
}

void VectorIndex::append_saved(const Array& values) { add_rows(values, Merging::off); }

void VectorIndex::add_rows(const Array& values, Merging merging) {
  const Run added{stored_rows_, values.columns()};
  const auto largest =
      static_cast<Index>(device_->description().max_buffer / bytes_of(type_, width_));
  const Index step = storage_ == Storage::host ? rows_per_copy() : std::max<Index>(largest, 1);
  for (Index first = 0; first < added.count; first += step) {
    store(column_block(values, {first, std::min(step, added.count - first)}), merging);
  }
  note_rows(added);
}

void VectorIndex::note_rows(Run stored) {
  extend(order_, stored);
  rows_ += stored.count;
  placement_ = nullptr;
}

// Each segment costs a search some launches, so new rows absorb the segments before them that are
// not twice their size. Segments then number about log(rows), and a row is copied about as often.
void VectorIndex::store(const Array& values, Merging merging) {
  if (stored_rows_ + values.columns() > INT_MAX) {
    fail(ErrorKind::shape, "gpuIndex", "an index holds up to 2^31 - 1 rows; use several");
  }
  if (values.node()->device_if_placed() == nullptr) values.node()->place(*device_);
  std::vector<Array> pieces{values.moved_to(*device_)};
  Index merged = values.columns();
  while (merging == Merging::on && !segments_.empty()) {
    const Segment& last = segments_.back();
    if (last.rows >= 2 * merged || merged + last.rows > rows_per_copy()) break;
    pieces.insert(pieces.begin(), values_of(last));
    merged += last.rows;
    segments_.pop_back();
  }
  segments_.push_back(make_segment(joined(pieces), metric_, storage_));
  stored_rows_ += values.columns();
}

Index VectorIndex::rows_per_copy() const {
  constexpr std::size_t share_of_limit = 16;
  const auto most =
      static_cast<std::size_t>(tuning_for(device_->description(), type_).merged_bytes);
  const std::size_t bytes = std::min(most, device_->pool().limit() / share_of_limit);
  return std::max<Index>(static_cast<Index>(bytes / bytes_of(type_, width_)), 1);
}

Array VectorIndex::values_of(const Segment& segment) const {
  const Shape shape = Shape::matrix(width_, segment.rows);
  return segment.values ? Array::stored(*device_, segment.values, type_, shape)
                        : host_array(segment.host_values, *device_);
}

Array VectorIndex::joined(const std::vector<Array>& pieces) const {
  if (pieces.size() == 1) return pieces.front();
  return storage_ == Storage::host ? host_array(joined_on_host(pieces), *device_)
                                   : bound(pieces, Binding::columns);
}

std::vector<Index> VectorIndex::segment_ends() const {
  std::vector<Index> ends;
  ends.reserve(segments_.size());
  for (const Segment& segment : segments_) {
    ends.push_back((ends.empty() ? 0 : ends.back()) + segment.rows);
  }
  return ends;
}

Runs VectorIndex::pieces() const {
  Runs found;
  const Index step = rows_per_copy();
  for (Index first = 0; first < rows_; first = found.back().end()) {
    found.push_back(
        {first, is_edited() ? std::min(step, rows_ - first) : segments_[found.size()].rows});
  }
  return found;
}

Array VectorIndex::columns(const Runs& wanted) const {
  return stored_columns(runs_at(order_, wanted));
}

Array VectorIndex::stored_columns(const Runs& stored) const {
  const Shape shape = Shape::matrix(width_, row_count(stored));
  const std::vector<BlockRun> runs = runs_in_blocks(stored, segment_ends());
  if (runs.empty()) return Array::constant(0, type_, shape, device_);

  if (storage_ == Storage::host && runs.size() > 1) {
    const std::size_t row_bytes = bytes_of(type_, width_);
    std::vector<char> bytes;
    bytes.reserve(bytes_of(type_, shape.length()));
    for (const auto& [block, run] : runs) {
      const char* values = segments_[block].host_values->bytes().data();
      bytes.insert(bytes.end(), values + run.first * row_bytes, values + run.end() * row_bytes);
    }
    return host_array(std::make_shared<Upload>(ArraySpec{type_, shape}, std::move(bytes)),
                      *device_);
  }
  if (runs.size() <= most_runs_copied_singly) {
    std::vector<Array> blocks;
    blocks.reserve(runs.size());
    for (const auto& [block, run] : runs) {
      blocks.push_back(column_block(values_of(segments_[block]), run));
      blocks.back().node()->place(*device_);
    }
    return joined(blocks);
  }

  // One launch for each segment.
  std::vector<std::vector<std::int32_t>> sources(segments_.size());
  std::vector<std::vector<std::int32_t>> targets(segments_.size());
  std::int32_t next = 0;
  for (const auto& [block, run] : runs) {
    for (Index row = run.first; row < run.end(); ++row) {
      sources[block].push_back(static_cast<std::int32_t>(row));
      targets[block].push_back(next++);
    }
  }
  const Buffer out = device_->pool().take(bytes_of(type_, shape.length()), Pool::Fit::exact);
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    if (sources[i].empty()) continue;
    const Array values = listed_columns(sources[i], width_, *device_).read(values_of(segments_[i]));
    const Selection places = listed_columns(targets[i], width_, *device_);
    kernels::Expression copy = fuse(values.node());
    copy.set_target(fuse_into(copy, places.positions(*device_).node()));
    kernels::store(*device_, copy, values.length(), out);
  }
  return Array::stored(*device_, out, type_, shape);
}

}  // namespace clm::search
