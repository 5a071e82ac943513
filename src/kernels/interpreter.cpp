#include "kernels/interpreter.h"

#include <algorithm>

#include "kernels/fused.h"
#include "kernels/tuning.h"

namespace clm::kernels {
namespace {

using Code = Expression::Code;

constexpr std::size_t max_steps = 64;
// Steps and scalars together. With the other arguments, they fit the 1,024 bytes that every device
// allows.
constexpr std::size_t max_words = 96;
constexpr std::size_t max_buffers = most_interpreted_buffers;

// Side outputs are steps after the expression's own.
constexpr cl_ulong store_code = 255;

// Matches `Program` in interpreter.cl. A step's bytes, from the lowest, are its code, its type, its
// detail and its operands. Operands from `max_steps` up are scalars.
struct Program {
  std::array<cl_ulong, max_words> words;  // Steps from the front, and scalars from the back.
};

cl_uint operand_code(Expression::Value value) {
  return value < Expression::first_scalar ? value : value - Expression::first_scalar + max_steps;
}

// The number of a type in OpenCL C: the prelude's TYPE_ macros.
cl_uint type_code(Type type) { return static_cast<cl_uint>(type) + 1; }

Program assemble(const Expression& expression) {
  Program program{};
  auto* word = program.words.begin();
  for (const Expression::Step& step : expression.steps()) {
    for (int i = step.arity(); i-- > 0;) *word = *word << 8 | operand_code(step.operands[i]);
    *word = (*word << 8 | step.detail) << 8 | type_code(step.type);
    *word = *word << 8 | static_cast<cl_ulong>(step.code);
    ++word;
  }
  cl_ulong buffer = 0;
  for (const Expression::SideOutput& output : expression.side_outputs()) {
    const cl_ulong operand_and_buffer = operand_code(output.value) << 8 | buffer++;
    *word++ =
        (operand_and_buffer << 8 | type_code(expression.type_of(output.value))) << 8 | store_code;
  }
  auto bits = program.words.rbegin();
  for (const Expression::Scalar& scalar : expression.scalars()) *bits++ = scalar.bits;
  return program;
}

template <typename Operand>
void add_buffers(Arguments& arguments, const std::vector<Operand>& operands) {
  for (const Operand& operand : operands) arguments.add(operand.buffer);
  for (std::size_t i = operands.size(); i < max_buffers; ++i) arguments.add(cl_mem{});
}

// Real types and special functions are compiled in only if the expression has them.
struct Variant {
  bool floats;
  bool doubles;
  bool all_special;
  std::string special_ids;  // Otherwise just these, a byte for each.

  [[nodiscard]] bool has(Type type) const {
    return !is_real(type) || (type == Type::float32 ? floats : doubles);
  }
  [[nodiscard]] bool has(const Operation& operation, Type type) const {
    return operation.double_library.empty() && operation.computes_in(type) && has(type) &&
           has(operation.result.value_or(type)) &&
           (operation.cost != Cost::special || all_special ||
            special_ids.find(static_cast<char>(operation.id())) != std::string::npos);
  }
};

Variant variant_for(const Description& description, const Expression& expression) {
  const bool floats = expression.uses(Type::float32);
  Variant variant{floats, expression.uses(Type::float64) || (!floats && description.has_double),
                  false, ""};
  if (expression.cost() != Cost::special) return variant;
  variant.all_special = stream_tuning(description).interprets_special;
  std::set<char> ids;
  for (const Expression::Step& step : expression.steps()) {
    if (!variant.all_special && step.code == Code::apply &&
        step.operation().cost == Cost::special) {
      ids.insert(static_cast<char>(step.detail));
    }
  }
  variant.special_ids.assign(ids.begin(), ids.end());
  return variant;
}

std::string case_for(const Operation& operation, Type type) {
  std::string labels = text("case ", operation.id() << 8 | type_code(type), ": ");
  if (type == Type::integer) {
    labels += text("case ", operation.id() << 8 | type_code(Type::logical), ": ");
  }
  std::string call = function_name(operation, type) + "(";
  for (int i = 0; i < operation.arity; ++i) {
    call += text("AS_", register_type(type), "(OPERAND(", i, ")), ");
  }
  return text(labels, "result = BITS_OF_", register_type(operation.result.value_or(type)), "(",
              call, "&status)); break; ");
}

std::string source_for(const Description& description, const Variant& variant) {
  std::set<Instance> instances;
  std::string cases;
  for (const Operation& operation : all_operations()) {
    for (const Type type : all_types) {
      if (type == Type::logical || !variant.has(operation, type)) continue;
      instances.emplace(operation.id(), type);
      if (instances.size() % cases_per_switch == 0) cases += "} switch (operation) { ";
      cases += case_for(operation, type);
    }
  }
  Source source;
  add_functions(source, instances);
  return source.define("OPERATION_SWITCHES", text("switch (operation) { ", cases, "}"))
      .define("MAX_STEPS", max_steps)
      .define("MAX_WORDS", max_words)
      .define("CODE_POSITION", static_cast<Index>(Code::position))
      .define("CODE_ROW", static_cast<Index>(Code::row))
      .define("CODE_COLUMN", static_cast<Index>(Code::column))
      .define("CODE_LOAD", static_cast<Index>(Code::load))
      .define("CODE_STORE", store_code)
      .include("interpreter.cl")
      .expanded(description);
}

}  // namespace

bool can_interpret(const Expression& expression) {
  const std::size_t side_outputs = expression.side_outputs().size();
  const std::size_t steps = expression.steps().size() + side_outputs;
  const auto needs_library = [](const Expression::Step& step) {
    return step.code == Code::apply && !step.operation().double_library.empty();
  };
  return std::none_of(expression.steps().begin(), expression.steps().end(), needs_library) &&
         steps <= max_steps && steps + expression.scalars().size() <= max_words &&
         expression.inputs().size() + side_outputs <= max_buffers;
}

void interpret(Device& device, const Expression& expression, Index length, const Buffer& out) {
  const Description& description = device.description();
  const Variant variant = variant_for(description, expression);
  const std::string key =
      std::string{static_cast<char>(variant.floats), static_cast<char>(variant.doubles),
                  static_cast<char>(variant.all_special)} += variant.special_ids;
  cl_kernel kernel =
      device.programs().kernel(key, "interpret", [&] { return source_for(description, variant); });

  const auto target = expression.target();
  const std::vector<Expression::SideOutput>& side_outputs = expression.side_outputs();
  Arguments arguments(out, type_code(expression.type()), length,
                      std::max<Index>(expression.rows(), 1), assemble(expression),
                      static_cast<cl_uint>(expression.steps().size() + side_outputs.size()),
                      operand_code(expression.result()),
                      target ? static_cast<cl_int>(operand_code(*target)) : cl_int{-1},
                      expression.may_warn() ? device.status_word() : nullptr);
  add_buffers(arguments, expression.inputs());
  add_buffers(arguments, side_outputs);
  const Index group_size = std::min<Index>(64, description.max_group_size);
  constexpr double slowdown = 8;
  const double group_work = slowdown * expression.work() * static_cast<double>(group_size);
  device.launch(kernel, {group_size, ceil_div(length, group_size), 1, 1, group_work}, arguments);
}

}  // namespace clm::kernels
