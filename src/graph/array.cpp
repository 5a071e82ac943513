#include "graph/array.h"

#include <algorithm>
#include <unordered_set>

#include "graph/evaluate.h"
#include "graph/tracing.h"
#include "runtime/error.h"
#include "runtime/registry.h"
#include "runtime/session.h"
#include "runtime/transfer.h"

namespace clm {
namespace {

// The weight keeps a kernel's arguments within the 1,024 bytes that every device allows, and the
// depth bounds the recursion of evaluate().
constexpr int most_weight = 60;
constexpr int most_depth = 96;
// Waiting work may keep alive this many arrays of its own size, or else this part of the memory.
constexpr double most_pinned_arrays = 4;
constexpr double most_pinned_share = 0.125;

Array leaf(Device* device, Definition definition, Type type, Shape shape) {
  return {std::make_shared<Node>(device, type, shape.length(), std::move(definition),
                                 std::vector<NodePtr>()),
          shape};
}

void lighten(const std::vector<NodePtr>& inputs) {
  const auto lighter = [](const NodePtr& left, const NodePtr& right) {
    return left->backlog().weight < right->backlog().weight;
  };
  while (true) {
    int weight = 0;
    for (const NodePtr& input : inputs) weight += input->backlog().weight;
    if (weight <= most_weight) return;
    evaluate(*std::max_element(inputs.begin(), inputs.end(), lighter));
  }
}

double distinct_pinned_bytes(const Node& node, std::unordered_set<const Node*>& seen) {
  if (!seen.insert(&node).second) return 0;
  if (node.backlog().depth == 0) return node.backlog().pinned_bytes;
  double bytes = 0;
  for (const NodePtr& input : node.inputs()) bytes += distinct_pinned_bytes(*input, seen);
  return bytes;
}

bool pins_too_much(Node& node) {
  double largest = 0;
  for (const NodePtr& input : node.inputs()) {
    largest = std::max(largest, static_cast<double>(bytes_of(input->type(), input->length())));
  }
  if (node.backlog().pinned_bytes <= most_pinned_arrays * largest) return false;
  const double most =
      std::max(most_pinned_arrays * largest,
               most_pinned_share * static_cast<double>(node.device().pool().limit()));
  if (node.backlog().pinned_bytes <= most) return false;
  std::unordered_set<const Node*> seen;
  node.set_pinned_bytes(distinct_pinned_bytes(node, seen));
  return node.backlog().pinned_bytes > most;
}

}  // namespace

Device* shared_device(std::string_view operation, const std::vector<Array>& arrays) {
  const Array* placed = nullptr;
  for (const Array& array : arrays) {
    if (array.node()->device_if_placed() == nullptr) continue;
    if (placed != nullptr && &placed->device() != &array.device()) {
      fail(ErrorKind::device, operation, placed->shape(), " is on ", placed->device().label(),
           " and ", array.shape(), " is on ", array.device().label(),
           "; move one with gpuMatrix(x, device = ) or gpuVector(x, device = )");
    }
    placed = &array;
  }
  return placed == nullptr ? nullptr : &placed->device();
}

Array Array::constant(double value, Type type, Shape shape, Device* device) {
  return leaf(device, definition::Constant{value}, type, shape);
}

Array Array::positions(Shape shape, Device* device) {
  return leaf(device, definition::Positions{}, Type::index, shape);
}

Array Array::stored(Device& device, Buffer buffer, Type type, Shape shape) {
  return leaf(&device, definition::Stored{std::move(buffer)}, type, shape);
}

Array Array::uploaded(Device& device, const void* host, Type type, Shape shape) {
  device.require_type(type, "upload");
  Buffer buffer = device.allocate(type, shape.length());
  upload(device, {buffer, type, shape.length()}, host);
  return stored(device, std::move(buffer), type, shape);
}

Array Array::on_host(const void* host, Layout layout, Type type, Shape shape) {
  std::vector<char> bytes(bytes_of(type, shape.length()));
  if (!bytes.empty()) encode(type, layout, host, bytes.data(), shape.length());
  return leaf(nullptr, definition::OnHost{std::move(bytes)}, type, shape);
}

Array Array::lazy(std::string_view operation, Definition definition, Type type, Shape shape,
                  const std::vector<Array>& inputs) {
  if (Tracer* tracer = Tracer::active) {
    const Untraced untraced;
    Array result = lazy(operation, definition, type, shape, inputs);
    tracer->note(definition, inputs, result);
    return result;
  }
  require_unforked();
  Device* device = shared_device(operation, inputs);
  if (device == nullptr) device = &session().current_device();
  device->require_type(type, operation);
  if (shape.length() == 0) return constant(0, type, shape, device);

  std::vector<NodePtr> nodes;
  nodes.reserve(inputs.size());
  for (const Array& input : inputs) {
    device->require_type(input.type(), operation);
    nodes.push_back(input.node());
    input.node()->place(*device);
    if (input.node()->backlog().depth >= most_depth) evaluate(input.node());
  }
  if (!std::holds_alternative<definition::Assemble>(definition)) lighten(nodes);
  auto node =
      std::make_shared<Node>(device, type, shape.length(), std::move(definition), std::move(nodes));
  if (pins_too_much(*node)) evaluate(node);
  return {std::move(node), shape};
}

Array Array::reshaped(Shape shape) const {
  if (shape.length() != length()) {
    fail(ErrorKind::shape, "dim<-", shape_, " cannot be made ", shape, ": their lengths differ");
  }
  return {node_, shape};
}

void Array::compute() const {
  const Untraced untraced;
  evaluate(node_);
}

void Array::start() const {
  compute();
  device().flush();
}

Buffer Array::buffer() const { return evaluate(node_); }

void Array::download(void* host, Layout layout) const {
  if (length() == 0) return;
  if (const auto* values = node_->as<definition::OnHost>()) {
    decode(type(), layout, values->bytes.data(), host, length());
  } else {
    clm::download(device(), {buffer(), type(), length()}, host, layout);
  }
}

double Array::number() const {
  const auto read = [&](auto value) {
    reshaped({}).download(&value);
    return value;
  };
  if (is_real(type())) return read(double{});
  if (type() == Type::index) {
    const Index whole = read(Index{});
    return whole == index_na ? double_na() : static_cast<double>(whole);
  }
  const std::int32_t whole = read(std::int32_t{});
  return whole == integer_na ? double_na() : whole;
}

Array Array::moved_to(Device& device) const {
  device.require_type(type(), "move");
  if (node_->device_if_placed() == &device) return *this;
  if (const auto* known = node_->as<definition::Constant>()) {
    return constant(known->value, type(), shape_, &device);
  }
  std::vector<char> bytes(bytes_of(type(), length()));
  download(bytes.data(), Layout::device);
  return leaf(&device, definition::OnHost{std::move(bytes)}, type(), shape_);
}

}  // namespace clm
