#include "graph/elementwise.h"

#include <algorithm>
#include <cmath>

#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/formula.h"
#include "graph/launch.h"
#include "graph/shorthand.h"
#include "runtime/error.h"
#include "runtime/session.h"

namespace clm {
namespace {

using kernels::Domain;

Type compute_type(Domain domain, const std::vector<Array>& operands) {
  switch (domain) {
    case Domain::any:
      return promoted_type(operands);
    case Domain::number:
      return std::max(Type::integer, promoted_type(operands));
    case Domain::real:
      return real_type(operands);
    case Domain::logical:
      break;
  }
  return Type::logical;
}

bool is_arithmetic(std::string_view operation) {
  return kernels::operation_named(operation, 2).rule == kernels::NaRule::arithmetic;
}

// The backward pass is full of arithmetic on constants, which would each take a launch. What is
// missing, zero or out of range is left to the device's rules.
std::optional<double> folded(std::string_view operation, const std::vector<Array>& operands) {
  const auto is_known = [](const Array& operand) { return operand.constant_value().has_value(); };
  if ((operation != "/" && operation != "chain" && operation != "chain_over") ||
      !std::all_of(operands.begin(), operands.end(), is_known)) {
    return std::nullopt;
  }
  const auto in_type_of = [&](auto result) -> std::optional<double> {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto operand = static_cast<decltype(result)>(operands[i].constant_value().value_or(0));
      const bool divides = i + 1 == operands.size() && operation != "chain";
      result = divides ? result / operand : result * operand;
      if (!std::isnormal(result)) return std::nullopt;
    }
    return result;
  };
  return operands[0].type() == Type::float64 ? in_type_of(1.0) : in_type_of(1.0F);
}

}  // namespace

const std::shared_ptr<const Lazy>& Elementwise::of(const kernels::Operation& operation) {
  static std::vector<std::shared_ptr<const Lazy>> primitives(kernels::all_operations().size());
  std::shared_ptr<const Lazy>& primitive = primitives[operation.id()];
  if (!primitive) primitive = std::make_shared<Elementwise>(operation);
  return primitive;
}

std::vector<ArraySpec> Elementwise::output_shapes(const std::vector<Array>& inputs) const {
  return {{operation_.result.value_or(inputs[0].type()), inputs[0].shape()}};
}

Fusable::Value Elementwise::lower(Lowering& lowering, const Node& node, Value position) const {
  std::vector<Value> operands;
  operands.reserve(node.inputs().size());
  for (const NodePtr& input : node.inputs()) operands.push_back(lowering.value_of(input, position));
  return lowering.expression().apply(operation_, operands);
}

void Elementwise::vjp(const Backward& step) const {
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    if (!Adjoints::wants(step.inputs[i]) || operation_.derivatives[i] == "0") continue;
    step.adjoints.add(step.inputs[i],
                      times_derivative(step.adjoint(), operation_, i, step.inputs, step.result()));
  }
}

// A broadcast stays one through the steps that make it a factor of a product.
std::vector<Slices> Elementwise::batched(const BatchStep& step) const {
  const auto& [type, shape] = step.outputs.front();
  std::vector<Array> operands;
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const Slices::Broadcast* broadcast = step.inputs[i].broadcast();
    if (broadcast == nullptr || broadcast->factor || !is_real(type)) continue;
    if (&operation_ == &kernels::cast_to(type)) {
      return {Slices({cast(broadcast->source, type), broadcast->mapping}, shape)};
    }
    if (name() == "*" && step.inputs[1 - i].is_shared()) {
      return {Slices({broadcast->source, broadcast->mapping, step.inputs[1 - i].array()}, shape)};
    }
  }
  for (std::size_t i = 0; i < step.inputs.size(); ++i) operands.push_back(step.columns(i));
  return step.results({Array::lazy(of(operation_), operands)});
}

Array cast(const Array& x, Type type) {
  if (x.type() == type) return x;
  const std::optional<double> constant = x.constant_value();
  if (constant && !is_real(x.type()) && type > x.type()) {
    return Array::constant(*constant, type, x.shape(), x.node()->device_if_placed());
  }
  return Array::lazy(Elementwise::of(kernels::cast_to(type)), {x});
}

Type promoted_type(const std::vector<Array>& arrays) {
  Type type = Type::logical;
  for (const Array& array : arrays) type = std::max(type, array.type());
  return type;
}

Type real_type(const std::vector<Array>& arrays) {
  const Type type = promoted_type(arrays);
  if (is_real(type)) return type;
  const auto is_placed = [](const Array& x) { return x.node()->device_if_placed() != nullptr; };
  const auto placed = std::find_if(arrays.begin(), arrays.end(), is_placed);
  return (placed != arrays.end() ? placed->device() : session().current_device())
      .default_real_type();
}

Array apply(std::string_view operation, std::vector<Array> operands, Shape shape) {
  const kernels::Operation& row =
      kernels::operation_named(operation, static_cast<int>(operands.size()));
  const Type type = compute_type(row.domain, operands);
  // Before any cast, which would put an unplaced operand on the current device.
  if (Device* device = shared_device(operation, operands)) {
    for (const Array& operand : operands) operand.node()->place(*device);
  }
  for (Array& operand : operands) operand = cast(recycle(operand, shape), type);
  if (const std::optional<double> value = folded(operation, operands)) {
    return Array::constant(*value, type, shape, &operands[0].device());
  }
  return Array::lazy(Elementwise::of(row), operands);
}

Array apply(std::string_view operation, std::vector<Array> operands) {
  Shape shape = operands.front().shape();
  for (const Array& operand : operands) {
    const bool is_longer =
        operand.length() > shape.length() ||
        (operand.length() == shape.length() && operand.shape().rank > shape.rank);
    if (shape.length() != 0 && (operand.length() == 0 || is_longer)) shape = operand.shape();
  }
  return apply(operation, std::move(operands), shape);
}

Array apply_in_double(std::string_view operation, std::vector<Array> operands, const Shape& shape,
                      Type type) {
  operands[0].device().require_type(Type::float64, operation);
  operands[0] = cast(operands[0], Type::float64);
  return cast(apply(operation, std::move(operands), shape), type);
}

Shape operator_shape(std::string_view operation, const Shape& left, const Shape& right) {
  if (left == right) return left;
  const Shape& first = left.rank >= right.rank ? left : right;
  const Shape& second = left.rank >= right.rank ? right : left;
  if (second.rank >= Rank::matrix) {
    fail(ErrorKind::shape, operation, "non-conformable arrays: ", left, " and ", right,
         "; they need the same dimensions");
  }
  if (first.length() != 0 && second.length() == 0) return second;
  if (first.length() == 0) return first;

  if (first.rank >= Rank::matrix && second.length() > first.length()) {
    if (first.length() != 1 || !is_arithmetic(operation)) {
      fail(ErrorKind::shape, operation, "non-conformable arguments: ", left, " and ", right,
           "; a vector may not be longer than the array");
    }
    session().warnings.emplace_back(
        "Recycling array of length 1 in array-vector arithmetic is deprecated; use c() instead");
  }
  const Shape& longer = second.length() > first.length() ? second : first;
  if (longer.length() % std::min(first.length(), second.length()) != 0) {
    session().warnings.emplace_back(
        "longer object length is not a multiple of shorter object length");
  }
  return longer;
}

}  // namespace clm
