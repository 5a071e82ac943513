#include "search/vector_index.h"

#include <algorithm>
#include <climits>

#include "graph/assignment.h"
#include "runtime/error.h"
#include "runtime/transfer.h"

namespace clm::search {

VectorIndex::VectorIndex(Device& device, Type type, Index width, Metric metric)
    : device_(&device), type_(type), width_(width), metric_(metric) {
  if (!is_real(type)) {
    fail(ErrorKind::type, "gpuIndex", "`type` must be \"float\" or \"double\", not \"",
         name_of(type), '"');
  }
  if (width < 1) fail(ErrorKind::shape, "gpuIndex", "the vectors must have at least one column");
  device.require_type(type, "gpuIndex");
}

// Each segment costs a search some launches, so new rows absorb the segments before them that are
// not twice their size. Segments then number about log(rows), and a row is copied about as often.
void VectorIndex::append(const Array& values) {
  const auto most_bytes =
      static_cast<std::size_t>(tuning_for(device_->description(), type_).merged_bytes);
  std::vector<Array> pieces{values};
  Index merged = values.columns();
  VectorIndex grown = *this;
  while (!grown.segments_.empty()) {
    const Array last = grown.segments_.back().values;
    const Index total = merged + last.columns();
    if (last.columns() >= 2 * merged || bytes_of(type_, total * width_) > most_bytes) break;
    pieces.insert(pieces.begin(), last);
    merged = total;
    grown.segments_.pop_back();
    grown.rows_ -= last.columns();
  }
  grown.append_segment(pieces.size() == 1 ? values : bound(pieces, Binding::columns));
  *this = std::move(grown);
}

void VectorIndex::append_saved(const Array& values) {
  const std::size_t row_bytes = bytes_of(type_, width_);
  const auto step =
      std::max<Index>(1, static_cast<Index>(device_->description().max_buffer / row_bytes));
  const std::vector<char>* saved = values.host_bytes();
  if (saved == nullptr || values.columns() <= step) {
    if (values.node()->device_if_placed() == nullptr) values.node()->place(*device_);
    append_segment(values.moved_to(*device_));
    return;
  }
  for (Index first = 0; first < values.columns(); first += step) {
    const Shape shape = Shape::matrix(width_, std::min(step, values.columns() - first));
    const Buffer buffer = device_->pool().take(bytes_of(type_, shape.length()), Pool::Fit::exact);
    upload(*device_, {buffer, type_, shape.length()}, saved->data() + first * row_bytes,
           Layout::device);
    append_segment(Array::stored(*device_, buffer, type_, shape));
  }
}

void VectorIndex::append_segment(const Array& values) {
  if (values.columns() == 0) return;
  if (rows_ + values.columns() > INT_MAX) {
    fail(ErrorKind::shape, "gpuIndex", "an index holds up to 2^31 - 1 rows; use several");
  }
  segments_.push_back(make_segment(values, metric_));
  rows_ += values.columns();
}

}  // namespace clm::search
