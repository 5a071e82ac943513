#include "graph/array.h"

#include <algorithm>

#include "graph/evaluate.h"
#include "graph/leaves.h"
#include "graph/on_demand.h"
#include "graph/pinning.h"
#include "graph/recording.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "graph/views.h"
#include "runtime/error.h"
#include "runtime/registry.h"
#include "runtime/session.h"
#include "runtime/transfer.h"

namespace clm {
namespace {

// A chain is evaluated somewhere between these depths. The second bounds the planner's recursion.
constexpr int least_cut_depth = 24;
constexpr int most_depth = 96;
// With more kernels than this waiting in a row, the device would idle while R builds the rest.
constexpr int most_stages = 3;
// Waiting work may keep alive this many arrays of its own size, or else this part of the memory.
constexpr double most_pinned_arrays = 4;
constexpr double most_pinned_share = 0.125;

template <typename Kind, typename... Parameters>
Array leaf(Device* device, ArraySpec spec, Parameters&&... parameters) {
  auto primitive = std::make_shared<Kind>(spec, std::forward<Parameters>(parameters)...);
  return {std::make_shared<Node>(device, spec.type, spec.shape.length(), std::move(primitive)),
          spec.shape};
}

// A chain is cut after the same operations as the last one was, so that in a loop every piece has
// the same kernels.
void cut_if_deep(const NodePtr& node) {
  static std::uint32_t last_cut = 0;
  // A view may be far larger than its source.
  if (node->as<View>() != nullptr && node->inputs()[0]->as<View>() == nullptr) {
    return cut_if_deep(NodePtr(node->inputs()[0]));
  }
  const auto is_due = [&] {
    const Node::Backlog& backlog = node->backlog();
    return backlog.depth >= (backlog.recent == last_cut ? least_cut_depth : most_depth);
  };
  if (!is_due()) return;
  node->update_backlog();
  if (!is_due()) return;
  last_cut = node->backlog().recent;
  evaluate(node);
  node->device().flush();
}

bool pins_too_much(Node& node) {
  std::size_t largest = node.bytes();
  for (const NodePtr& input : node.inputs()) largest = std::max(largest, input->bytes());
  double most = most_pinned_arrays * static_cast<double>(largest);
  if (node.backlog().pinned_bytes <= most) return false;
  most = std::max(most, most_pinned_share * static_cast<double>(node.device().pool().limit()));
  if (node.backlog().pinned_bytes <= most) return false;
  node.update_backlog();
  return node.backlog().pinned_bytes > most;
}

void bound_backlog(const NodePtr& node) {
  if (pins_too_much(*node)) {
    evaluate(node);
  } else if (node->fusable() == nullptr && node->backlog().stages > most_stages) {
    evaluate_operands(node);
    node->update_backlog();
    node->device().flush();
  }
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
  return leaf<Constant>(device, {type, shape}, value);
}

Array Array::positions(Shape shape, Device* device) {
  return leaf<Positions>(device, {Type::index, shape});
}

Array Array::stored(Device& device, Buffer buffer, Type type, Shape shape) {
  return {std::make_shared<Node>(device, type, shape.length(), std::move(buffer)), shape};
}

Array Array::uploaded(Device& device, const void* host, Type type, Shape shape) {
  device.require_type(type, "upload");
  make_room(device, bytes_of(type, shape.length()));
  Buffer buffer = device.allocate(type, shape.length());
  upload(device, {buffer, type, shape.length()}, host);
  return stored(device, std::move(buffer), type, shape);
}

Array Array::on_host(const void* host, Layout layout, Type type, Shape shape) {
  std::vector<char> bytes(bytes_of(type, shape.length()));
  if (!bytes.empty()) encode(type, layout, host, bytes.data(), shape.length());
  return leaf<Upload>(nullptr, {type, shape}, std::move(bytes));
}

Array Array::lazy(const std::shared_ptr<const Lazy>& primitive, const std::vector<Array>& inputs) {
  Tracer* tracer = Tracer::active;
  const Untraced untraced;
  const Unrecorded unrecorded;
  require_unforked();
  const std::string_view operation = primitive->name();
  Device* device = shared_device(operation, inputs);
  if (device == nullptr) device = &session().current_device();
  const auto [type, shape] = primitive->output_shapes(inputs).front();
  device->require_type(type, operation);
  if (shape.length() == 0) return constant(0, type, shape, device);

  std::vector<NodePtr> nodes;
  nodes.reserve(inputs.size());
  for (const Array& input : inputs) {
    device->require_type(input.type(), operation);
    nodes.push_back(input.node());
    input.node()->place(*device);
    cut_if_deep(input.node());
  }
  Array result(std::make_shared<Node>(device, type, shape.length(), primitive, std::move(nodes)),
               shape);
  bound_backlog(result.node());
  if (tracer != nullptr) tracer->note(primitive, inputs, {result});
  if (Recorder* recorder = unrecorded.paused()) recorder->note(primitive, inputs, {result});
  return result;
}

std::optional<double> Array::constant_value() const {
  const auto* known = node_->as<Constant>();
  return known == nullptr ? std::nullopt : std::optional(known->value());
}

const std::vector<char>* Array::host_bytes() const {
  const auto* data = node_->as<Upload>();
  return data == nullptr ? nullptr : &data->bytes();
}

Array Array::reshaped(Shape shape) const {
  if (shape.length() != length()) {
    fail(ErrorKind::shape, "dim<-", shape_, " cannot be made ", shape, ": their lengths differ");
  }
  return {node_, shape};
}

void Array::compute() const {
  const Untraced untraced;
  const Unrecorded unrecorded;
  evaluate(node_);
}

void Array::start() const {
  compute();
  device().flush();
}

Buffer Array::buffer() const { return evaluate(node_); }

void Array::download(void* host, Layout layout) const {
  if (length() == 0) return;
  if (Recorder::active != nullptr) Recorder::active->note_download(*this);
  const Unrecorded unrecorded;
  if (const std::vector<char>* bytes = host_bytes()) {
    decode(type(), layout, bytes->data(), host, length());
  } else if (const auto* source = node_->as<OnDemand>()) {
    source->make().download(host, layout);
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
  if (const std::optional<double> value = constant_value()) {
    return constant(*value, type(), shape_, &device);
  }
  std::vector<char> bytes(bytes_of(type(), length()));
  download(bytes.data(), Layout::device);
  return leaf<Upload>(&device, {type(), shape_}, std::move(bytes));
}

Array detached(const Array& x) {
  const Unrecorded unrecorded;
  Array copy = Array::stored(x.device(), x.buffer(), x.type(), x.shape());
  if (Recorder* recorder = unrecorded.paused()) recorder->note_copy(x, copy);
  return copy;
}

}  // namespace clm
