#pragma once

#include <vector>

#include "search/segment.h"

namespace clm::search {

// Vectors of one width and type on one device. Copies are cheap and have value semantics.
class VectorIndex {
 public:
  VectorIndex(Device& device, Type type, Index width, Metric metric);

  // Adds a row for each column of `values`, which has this index's device, type and width.
  void append(const Array& values);
  // The same for a segment that was saved, perhaps from a device with larger buffers.
  void append_saved(const Array& values);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] Metric metric() const { return metric_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] bool has_codes() const { return rows_ > 0 && segments_.front().codes; }

 private:
  void append_segment(const Array& values);

  Device* device_;
  Type type_;
  Index width_;
  Metric metric_;
  Index rows_ = 0;
  std::vector<Segment> segments_;
};

}  // namespace clm::search
