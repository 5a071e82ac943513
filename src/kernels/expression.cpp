#include "kernels/expression.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace clm::kernels {

// Granlund and Montgomery's method, for dividends below 2^63.
Divisor::Divisor(Index divisor) {
  __extension__ using Wide = unsigned __int128;
  while ((Index{1} << shift) < divisor) ++shift;
  multiplier =
      static_cast<std::uint64_t>((Wide{1} << (63 + shift)) / std::max<Index>(divisor, 1)) + 1;
}

int Expression::Step::arity() const {
  if (code == Code::apply) return operation().arity;
  return code == Code::load ? 1 : 0;
}

Type Expression::Step::result_type() const {
  return code == Code::apply ? operation().result.value_or(type) : type;
}

Expression Expression::reading(const Buffer& buffer, Type type, Index rows,
                               const std::optional<Mapping>& mapping) {
  Expression expression(rows);
  Value position = expression.position();
  if (mapping) position = expression.map(position, *mapping);
  expression.set_result(expression.load(buffer, type, position));
  return expression;
}

Expression::Value Expression::add(const Step& step) {
  static_assert(std::has_unique_object_representations_v<Step>);
  const auto same = std::find_if(steps_.begin(), steps_.end(), [&](const Step& earlier) {
    return std::memcmp(&earlier, &step, sizeof step) == 0;
  });
  const auto value = static_cast<Value>(same - steps_.begin());
  if (same == steps_.end()) steps_.push_back(step);
  return value;
}

Expression::Value Expression::add_scalar(Type type, std::uint64_t bits) {
  scalars_.push_back({type, bits});
  return static_cast<Value>(first_scalar + scalars_.size() - 1);
}

Expression::Value Expression::scalar(Type type, double value) {
  if (type == Type::index) return index(std::isnan(value) ? index_na : static_cast<Index>(value));
  std::uint64_t bits = 0;
  if (is_real(type)) {
    encode(type, Layout::r, &value, &bits, 1);
  } else {
    const std::int32_t whole = std::isnan(value) ? integer_na : static_cast<std::int32_t>(value);
    std::memcpy(&bits, &whole, sizeof whole);
  }
  return add_scalar(type, bits);
}

Expression::Value Expression::index(Index value) {
  return add_scalar(Type::index, static_cast<std::uint64_t>(value));
}

Expression::Value Expression::load(const Buffer& buffer, Type type, Value position) {
  const auto same = std::find_if(inputs_.begin(), inputs_.end(), [&](const Input& input) {
    return input.buffer == buffer && input.type == type;
  });
  const auto place = static_cast<std::uint16_t>(same - inputs_.begin());
  if (same == inputs_.end()) inputs_.push_back({type, buffer});
  return add({Code::load, type, place, {position}});
}

Expression::Value Expression::apply(const Operation& operation,
                                    const std::vector<Value>& operands) {
  Step step{Code::apply, type_of(operands.back()), static_cast<std::uint16_t>(operation.id()), {}};
  std::copy(operands.begin(), operands.end(), step.operands.begin());
  return add(step);
}

Expression::Value Expression::apply(std::string_view name, const std::vector<Value>& operands) {
  return apply(operation_named(name, static_cast<int>(operands.size())), operands);
}

Expression::Value Expression::advance(Value start, Value count, Index stride) {
  if (stride == 0) return start;
  return stride == 1 ? apply("offset", {start, count})
                     : apply("stride", {start, count, index(stride)});
}

Expression::Cell Expression::cell_of(Value position, Index rows) {
  // The launch's own rows and columns save a division.
  const bool at_launch = position < first_scalar && steps_[position].code == Code::position;
  if (at_launch && rows_ == 0) rows_ = rows;
  if (at_launch && rows_ == rows) return {row(), column()};
  for (const KnownCell& known : cells_) {
    if (known.position == position && known.rows == rows) return known.cell;
  }
  const Divisor divisor(rows);
  const Value quotient = apply("divide", {position, add_scalar(Type::index, divisor.multiplier),
                                          add_scalar(Type::index, divisor.shift)});
  cells_.push_back(
      {position, rows, {apply("stride", {position, quotient, index(-rows)}), quotient}});
  return cells_.back().cell;
}

Expression::Value Expression::position_of(Cell cell, Index rows) {
  cells_.push_back({apply("stride", {cell.row, cell.column, index(rows)}), rows, cell});
  return cells_.back().position;
}

Expression::Value Expression::map(Value position, const Mapping& mapping) {
  const Value start = index(mapping.offset);
  if (mapping.period == 0) return advance(start, position, mapping.inner);
  const Cell cell = cell_of(position, mapping.period);
  reads_transposed_ =
      reads_transposed_ || (mapping.transposes() && steps_[cell.row].code == Code::row);
  return advance(advance(start, cell.row, mapping.inner), cell.column, mapping.outer);
}

Type Expression::type_of(Value value) const {
  return value >= first_scalar ? scalars_[value - first_scalar].type : steps_[value].result_type();
}

bool Expression::may_warn() const {
  return std::any_of(steps_.begin(), steps_.end(), [](const Step& step) {
    return step.code == Code::apply && step.operation().may_warn(step.type);
  });
}

bool Expression::uses(Type type) const {
  const auto has_type = [&](const Scalar& scalar) { return scalar.type == type; };
  return std::any_of(scalars_.begin(), scalars_.end(), has_type) ||
         std::any_of(steps_.begin(), steps_.end(), [&](const Step& step) {
           return step.type == type || step.result_type() == type;
         });
}

Cost Expression::cost() const {
  Cost most = Cost::light;
  for (const Step& step : steps_) {
    if (step.code == Code::apply) most = std::max(most, step.operation().cost);
  }
  return most;
}

double Expression::work() const {
  double total = 0;
  for (const Step& step : steps_) {
    const Cost cost = step.code == Code::apply ? step.operation().cost : Cost::light;
    total += cost == Cost::light     ? 4
             : cost == Cost::heavy   ? 16
             : cost == Cost::special ? 128
                                     : 8192;
  }
  return total;
}

bool Expression::is_plain() const {
  return steps_.size() == 2 && steps_[0].code == Code::position && steps_[1].code == Code::load &&
         results_.size() == 1 && result() == 1 && !target_ && side_outputs_.empty();
}

std::string Expression::structure() const {
  std::string key;
  key.reserve(steps_.size() * sizeof(Step) + 64);
  const auto add_number = [&](std::size_t number) {
    key.append({static_cast<char>(number), static_cast<char>(number >> 8U)});
  };
  for (const std::size_t count : {steps_.size(), scalars_.size(), results_.size(),
                                  side_outputs_.size(), std::size_t{target_.has_value()}}) {
    add_number(count);
  }
  for (const Value value : results_) add_number(value);
  for (const SideOutput& output : side_outputs_) add_number(output.value);
  add_number(target_.value_or(0));
  key.append(reinterpret_cast<const char*>(steps_.data()), steps_.size() * sizeof(Step));
  for (const Scalar& scalar : scalars_) key.push_back(static_cast<char>(scalar.type));
  return key;
}

Expression Expression::without_buffers() const {
  Expression copy = *this;
  for (Input& input : copy.inputs_) input.buffer = nullptr;
  for (SideOutput& output : copy.side_outputs_) output.buffer = nullptr;
  return copy;
}

}  // namespace clm::kernels
