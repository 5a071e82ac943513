#include "kernels/fused.h"

#include <algorithm>

namespace clm::kernels {
namespace {

using Code = Expression::Code;
using Step = Expression::Step;
using Value = Expression::Value;

// Logicals are ints in registers, so the two share their functions.
Type function_type(Type type) { return type == Type::logical ? Type::integer : type; }

// Writes the macros of one slot.
class SlotWriter {
 public:
  SlotWriter(std::string name, const Expression& expression, Index lanes, bool vector_builtins)
      : name_(std::move(name)),
        expression_(expression),
        lanes_(lanes),
        vector_builtins_(vector_builtins && lanes > 1) {}

  void write(Source& source) const {
    const std::vector<bool> fetched = needed_by_loads();
    std::string declare =
        text("long ", array("position"), ", ", array("row"), ", ", array("column"), "; ");
    std::string fetch;
    std::string compute;
    for (Value value = 0; value < static_cast<Value>(fetched.size()); ++value) {
      const Step& step = expression_.steps()[value];
      if (step.code < Code::supplied) continue;
      declare += text(register_type(step.result_type()), " ", variable(value), "[", lanes_, "]; ");
      if (step.code != Code::supplied) (fetched[value] ? fetch : compute) += statement(value);
    }
    source.define(name_ + "_LANES", lanes_)
        .define(name_ + "_PARAMETERS", parameters())
        .define(name_ + "_DECLARE", declare)
        .define(name_ + "_FETCH", fetch)
        .define(name_ + "_COMPUTE", compute)
        .define(name_ + "_VALUE", lane(expression_.result()))
        .define(name_ + "_TYPE", stored_type(expression_.type()))
        .define(name_ + "_STORE_SIDE", store_side_outputs())
        .define(name_ + "_STORE(out)",
                text("do { ", name_, "_STORE_SIDE ", store(), "; } while (0)"));
    std::string choice;
    for (std::size_t k = expression_.results().size(); k-- > 1;) {
      choice += text("k == ", k, " ? ", lane(expression_.results()[k]), " : ");
    }
    source.define(name_ + "_RESULT(k)", text("(", choice, name_, "_VALUE)"));
    if (expression_.is_load()) {
      source.define(name_ + "_ADDRESS", "&" + element(expression_.steps()[expression_.result()]));
    }
  }

 private:
  [[nodiscard]] std::string array(const char* suffix) const {
    return text(name_, "_", suffix, "[", lanes_, "]");
  }

  [[nodiscard]] std::string variable(Value value) const {
    if (value >= Expression::first_scalar) {
      return text(name_, "_scalar", value - Expression::first_scalar);
    }
    switch (expression_.steps()[value].code) {
      case Code::position:
        return name_ + "_position";
      case Code::row:
        return name_ + "_row";
      case Code::column:
        return name_ + "_column";
      case Code::supplied:
        return name_ + "_supplied";
      case Code::load:
      case Code::apply:
        break;
    }
    return text(name_, "_step", value);
  }

  [[nodiscard]] std::string lane(Value value) const {
    return variable(value) + (value < Expression::first_scalar ? "[u]" : "");
  }

  [[nodiscard]] std::string element(const Step& load) const {
    return text(name_, "_input", load.detail, "[", lane(load.operands[0]), "]");
  }

  [[nodiscard]] std::string store() const {
    const std::string assign =
        text("] = PACK_", name_of(expression_.type()), "(", lane(expression_.result()), ")");
    const auto target = expression_.target();
    if (!target) return text("out[", name_, "_position[u]", assign);
    return text("if (", lane(*target), " >= 0) out[", lane(*target), assign);
  }

  [[nodiscard]] std::string store_side_outputs() const {
    std::string statements;
    for (std::size_t i = 0; i < expression_.side_outputs().size(); ++i) {
      const Value value = expression_.side_outputs()[i].value;
      statements += text(name_, "_output", i, "[", name_, "_position[u]] = PACK_",
                         name_of(expression_.type_of(value)), "(", lane(value), "); ");
    }
    return statements;
  }

  [[nodiscard]] std::string parameters() const {
    std::string list;
    for (std::size_t i = 0; i < expression_.side_outputs().size(); ++i) {
      const Type type = expression_.type_of(expression_.side_outputs()[i].value);
      list += text(", global ", stored_type(type), "* ", name_, "_output", i);
    }
    for (std::size_t i = 0; i < expression_.inputs().size(); ++i) {
      list += text(", global const ", stored_type(expression_.inputs()[i].type), "* ", name_,
                   "_input", i);
    }
    for (std::size_t i = 0; i < expression_.scalars().size(); ++i) {
      list += text(", ", register_type(expression_.scalars()[i].type), " ", name_, "_scalar", i);
    }
    return list;
  }

  [[nodiscard]] std::vector<bool> needed_by_loads() const {
    const std::vector<Step>& steps = expression_.steps();
    std::vector<bool> needed(steps.size());
    for (std::size_t value = steps.size(); value-- > 0;) {
      if (steps[value].code == Code::load) needed[value] = true;
      for (int i = 0; needed[value] && i < steps[value].arity(); ++i) {
        const Value operand = steps[value].operands[i];
        if (operand < Expression::first_scalar) needed[operand] = true;
      }
    }
    return needed;
  }

  [[nodiscard]] std::string statement(Value value) const {
    const Step& step = expression_.steps()[value];
    const std::string assign = text("EACH_LANE(", lanes_, ") ", lane(value), " = ");
    const Value first = step.operands[0];
    if (step.code == Code::load) {
      return text(assign, "UNPACK_", name_of(step.type), "(", element(step), "); ");
    }
    const Operation& operation = step.operation();
    if (vector_builtins_ && operation.rule == NaRule::builtin && first < Expression::first_scalar) {
      return text("vstore", lanes_, "(", operation.real_formula, "(vload", lanes_, "(0, ",
                  variable(first), ")), 0, ", variable(value), "); ", assign, "checked_",
                  name_of(step.type), "(", lane(value), ", ", lane(first), ", &status); ");
    }
    std::string call = function_name(operation, step.type) + "(";
    for (int i = 0; i < operation.arity; ++i) call += lane(step.operands[i]) + ", ";
    return assign + call + "&status); ";
  }

  std::string name_;
  const Expression& expression_;
  Index lanes_;
  bool vector_builtins_;
};

}  // namespace

void add_functions(Source& source, const std::set<Instance>& instances) {
  std::set<Type> types;
  std::set<std::pair<Type, std::string_view>> helpers;
  for (const auto& [id, type] : instances) {
    types.insert(function_type(type));
    const Operation& operation = all_operations()[id];
    if (!operation.helpers.empty()) {
      helpers.emplace(operation.result.value_or(type), operation.helpers);
    }
  }
  for (const auto& [type, file] : helpers) source.use_type(type).include(file);
  for (const Type type : types) {
    std::set<const Operation*> operations;
    for (const auto& [id, computed] : instances) {
      if (function_type(computed) == type) operations.insert(&all_operations()[id]);
    }
    source.use_type(type);
    if (!operations.empty()) source.include("arithmetic.cl");
    if (is_real(type) && !operations.empty()) source.include("elementary.cl");
    std::set<std::string_view> libraries;
    for (const Operation* row : operations) {
      if (!row->double_library.empty()) libraries.insert(row->double_library);
    }
    const auto is_math = [](const Operation* row) { return row->rule == NaRule::math; };
    if (is_real(type) &&
        (!libraries.empty() || std::any_of(operations.begin(), operations.end(), is_math))) {
      source.include("special.cl").include("distributions.cl").include("densities.cl");
      source.include("scores.cl");
    }
    for (const std::string_view library : libraries) source.include(library);
    for (const Operation* operation : operations) source.line(function_source(*operation, type));
  }
}

Index lanes_for(const Expression& expression, const StreamTuning& tuning) {
  if (expression.cost() == Cost::iterative) return 1;
  if (tuning.serial_items || expression.cost() != Cost::light) return tuning.lanes;
  std::size_t bytes = 0;
  for (const Expression::Input& input : expression.inputs()) bytes += size_of(input.type);
  if (bytes > sizeof(float)) return tuning.lanes;
  return tuning.lanes * (bytes > 2 || bytes == 0 ? 2 : 4);
}

FusedKernel& FusedKernel::slot(std::string name, const Expression& expression, Index lanes) {
  slots_.push_back({std::move(name), &expression, lanes});
  return *this;
}

std::string FusedKernel::source(const Source& body) const {
  std::set<Instance> instances;
  for (const Slot& slot : slots_) {
    for (const Step& step : slot.expression->steps()) {
      if (step.code == Code::apply) instances.emplace(step.detail, step.type);
    }
  }
  Source source;
  add_functions(source, instances);
  // A CPU's compiler does not vectorise calls of math functions by itself.
  const bool vector_builtins = device_.description().kind == DeviceKind::cpu;
  for (const Slot& slot : slots_) {
    SlotWriter(slot.name, *slot.expression, slot.lanes, vector_builtins).write(source);
  }
  return source.line(body.unexpanded()).expanded(device_.description());
}

cl_kernel FusedKernel::kernel(const Source& body) const {
  std::string key = body.unexpanded();
  for (const Slot& slot : slots_) {
    key.append(std::to_string(slot.lanes)).append(slot.name).append(slot.expression->structure());
  }
  return device_.programs().kernel(key, name_, [&] { return source(body); });
}

void FusedKernel::launch(const Source& body, const Grid& grid, Arguments arguments) const {
  cl_kernel compiled = kernel(body);
  const bool may_warn = std::any_of(slots_.begin(), slots_.end(),
                                    [](const Slot& slot) { return slot.expression->may_warn(); });
  arguments.add(may_warn ? device_.status_word() : nullptr);
  for (const Slot& slot : slots_) {
    for (const auto& output : slot.expression->side_outputs()) arguments.add(output.buffer);
    for (const Expression::Input& input : slot.expression->inputs()) arguments.add(input.buffer);
    for (const Expression::Scalar& scalar : slot.expression->scalars()) {
      arguments.add_bytes(&scalar.bits, size_of(function_type(scalar.type)));
    }
  }
  device_.launch(compiled, grid, arguments);
}

}  // namespace clm::kernels
