#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/node.h"
#include "graph/shape.h"

namespace clm {

// A node seen in a shape. Copies are cheap and have value semantics.
class Array {
 public:
  Array(NodePtr node, Shape shape) : node_(std::move(node)), shape_(shape) {}

  // With no device, these two go to the device of whatever they are first combined with.
  static Array constant(double value, Type type, Shape shape = {}, Device* device = nullptr);
  static Array positions(Shape shape, Device* device = nullptr);

  static Array stored(Device& device, Buffer buffer, Type type, Shape shape);
  static Array uploaded(Device& device, const void* host, Type type, Shape shape);
  // Copies the data, and uploads it when it is first computed with.
  static Array on_host(const void* host, Layout layout, Type type, Shape shape);

  // An array to be computed from `inputs`, which must share a device. If too much work or memory
  // would then be waiting, some of it is evaluated now.
  static Array lazy(const std::shared_ptr<const Lazy>& primitive, const std::vector<Array>& inputs);

  [[nodiscard]] const NodePtr& node() const { return node_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Type type() const { return node_->type(); }
  [[nodiscard]] Index length() const { return node_->length(); }
  [[nodiscard]] Index rows() const { return shape_.rows; }
  [[nodiscard]] Index columns() const { return shape_.columns; }
  [[nodiscard]] Device& device() const { return node_->device(); }

  // The value of every element, if the array is a constant that has not been stored.
  [[nodiscard]] std::optional<double> constant_value() const;
  // The elements in the device's layout, if they are still on the host; otherwise null.
  [[nodiscard]] const std::vector<char>* host_bytes() const;

  [[nodiscard]] Array reshaped(Shape shape) const;

  // Queues the work that it needs. These two may be asked of a traced array.
  void compute() const;
  // And sets the device going, so that it works while the host does something else.
  void start() const;
  // Queues it too. The buffer must not be written to.
  Buffer buffer() const;  // NOLINT(modernize-use-nodiscard): also called for that effect.
  void download(void* host, Layout layout = Layout::r) const;
  // The one element, as R's double.
  [[nodiscard]] double number() const;

  [[nodiscard]] Array moved_to(Device& device) const;

 private:
  NodePtr node_;
  Shape shape_;
};

// The device that the arrays are on, or null if none is placed yet. An error if they differ.
Device* shared_device(std::string_view operation, const std::vector<Array>& arrays);

}  // namespace clm
