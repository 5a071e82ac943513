#pragma once

#include <memory>
#include <vector>

#include "search/runs.h"
#include "search/segment.h"

namespace clm::search {

// For each stored row of an edited index, on its device.
struct Placement {
  Array positions;  // Integers from 0, or NA for a row that has been deleted.
  Array is_present;
};

// Vectors of one width and type on one device. Copies are cheap and have value semantics.
//
// The segments hold the *stored* rows, which is all that kernels know of. An edit changes only the
// list of those that are the index's rows, in their order.
class VectorIndex {
 public:
  // Narrow vectors stay on the device in any case, where they take less room than codes would.
  VectorIndex(Device& device, Type type, Index width, Metric metric, Storage storage);

  // Adds a row for each column of `values`, which has this index's type and width, and is on its
  // device or still on the host.
  void append(const Array& values);
  // The same for a segment that was saved, perhaps from a device with larger buffers.
  void append_saved(const Array& values);

  // An index of the rows at these positions, which may repeat. In editing.cpp.
  [[nodiscard]] VectorIndex subset(const Runs& wanted) const;

  // A column for each row at these positions. Values that are on the host stay there.
  [[nodiscard]] Array columns(const Runs& wanted) const;
  // All the positions, in pieces that columns() can give, and does without a copy unless edited.
  [[nodiscard]] Runs pieces() const;
  // As many rows as can be copied at once.
  [[nodiscard]] Index rows_per_copy() const;

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] Metric metric() const { return metric_; }
  [[nodiscard]] Storage storage() const { return storage_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index stored_rows() const { return stored_rows_; }
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] bool has_codes() const { return rows_ > 0 && segments_.front().codes; }

  // Whether its rows differ from the stored ones.
  [[nodiscard]] bool is_edited() const { return order_.size() > 1 || rows_ != stored_rows_; }
  // Made by the first search of an edited index, in editing.cpp.
  [[nodiscard]] const Placement& placement() const;

 private:
  enum class Merging { on, off };
  void add_rows(const Array& values, Merging merging);
  void store(const Array& values, Merging merging);
  void note_rows(Run stored);

  [[nodiscard]] Array values_of(const Segment& segment) const;
  [[nodiscard]] Array joined(const std::vector<Array>& pieces) const;
  [[nodiscard]] Array stored_columns(const Runs& stored) const;
  [[nodiscard]] std::vector<Index> segment_ends() const;
  [[nodiscard]] VectorIndex rearranged(const std::vector<BlockRun>& order,
                                       const std::vector<bool>& is_repeat,
                                       const std::vector<bool>& is_kept) const;

  Device* device_;
  Type type_;
  Index width_;
  Metric metric_;
  Storage storage_;
  Index rows_ = 0;
  Index stored_rows_ = 0;
  std::vector<Segment> segments_;
  Runs order_;
  mutable std::shared_ptr<const Placement> placement_;
};

}  // namespace clm::search
