#include "replay/common_steps.h"

#include <numeric>

#include "graph/elementwise.h"
#include "graph/leaves.h"
#include "graph/product_primitive.h"
#include "graph/reductions.h"
#include "graph/views.h"

namespace clm::replay {
namespace {

template <typename... Fields>
std::string bytes_of_fields(const Fields&... fields) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return bytes;
}

// Equal for primitives that do the same, and empty for those that are not compared.
std::string key_of(const Primitive* primitive) {
  if (const auto* elementwise = dynamic_cast<const Elementwise*>(primitive)) {
    return bytes_of_fields('e', elementwise->operation().id());
  }
  if (const auto* view = dynamic_cast<const View*>(primitive)) {
    const auto [offset, inner, period, outer] = view->mapping();
    return bytes_of_fields('v', offset, inner, period, outer);
  }
  if (const auto* reduce = dynamic_cast<const Reduce*>(primitive)) {
    const auto [reducer, axis, rows, columns, remove_missing] = reduce->reduction();
    return bytes_of_fields('r', reducer, axis, rows, columns, remove_missing);
  }
  if (const auto* product = dynamic_cast<const Product*>(primitive)) {
    const kernels::ProductShape& shape = product->shape();
    return bytes_of_fields('p', shape.rows, shape.depth, shape.left_transposed,
                           shape.right_transposed, shape.term, shape.exponent);
  }
  return {};
}

std::string key_of(const Recording& recording, const Recording::Operand& operand) {
  const Recording::Value& value = recording.values[operand.value];
  const Constant* constant = value.captured ? value.captured->as<Constant>() : nullptr;
  return constant != nullptr ? bytes_of_fields('c', value.type, value.length, constant->value())
                             : bytes_of_fields('n', operand.value);
}

}  // namespace

void merge_common_steps(Recording& recording) {
  std::vector<int> successors(recording.values.size());
  std::iota(successors.begin(), successors.end(), 0);
  std::map<std::string, int> outputs;
  std::vector<Recording::Step> kept;
  for (Recording::Step& step : recording.steps) {
    for (Recording::Operand& input : step.inputs) input.value = successors[input.value];
    if (std::string key = key_of(step.primitive.get()); !key.empty()) {
      const Recording::Operand& output = step.outputs.front();
      key += bytes_of_fields(output.shape.length());
      for (const Recording::Operand& input : step.inputs) key += key_of(recording, input);
      const auto [earlier, is_new] = outputs.emplace(std::move(key), output.value);
      successors[output.value] = earlier->second;
      if (!is_new) continue;
    }
    kept.push_back(std::move(step));
  }
  recording.steps = std::move(kept);
  for (Recording::Operand& result : recording.results) result.value = successors[result.value];
}

}  // namespace clm::replay
