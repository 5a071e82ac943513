#include "kernels/operations.h"

#include <unordered_map>

#include "kernels/source.h"

namespace clm::kernels {
namespace {

// `function` of each operand, with `separator` between them.
std::string over_operands(const Operation& operation, std::string_view function,
                          std::string_view separator) {
  std::string joined;
  for (int i = 0; i < operation.arity; ++i) {
    joined += text(i == 0 ? "" : separator, function, "(", static_cast<char>('a' + i), ")");
  }
  return joined;
}

std::string function_body(const Operation& operation, Type type) {
  const std::string_view formula =
      is_real(type) ? operation.real_formula : operation.integer_formula;
  const std::string any_missing = over_operands(operation, "FN(is_missing)", " || ");
  switch (operation.rule) {
    case NaRule::own:
      return text(formula);
    case NaRule::arithmetic:
      if (is_real(type)) {
        return text("FN(keep_missing)(", formula, ", a, ", operation.arity == 1 ? "a" : "b", ")");
      }
      break;
    case NaRule::strict:
      break;
    case NaRule::math:
      return text(any_missing, " ? (", over_operands(operation, "FN(is_na)", " || "),
                  " ? NA : NAN) : FN(checked)(", formula, ", 0, status)");
    case NaRule::builtin:
      return text("FN(checked)(", formula, "(a), a, status)");
  }
  return text(any_missing, " ? NA_", register_type(operation.result.value_or(type)), " : (",
              formula, ")");
}

}  // namespace

bool Operation::may_warn(Type type) const {
  const std::string_view formula = is_real(type) ? real_formula : integer_formula;
  return rule == NaRule::math || rule == NaRule::builtin ||
         ((type != Type::index || result) && formula.find("status") != std::string_view::npos);
}

int Operation::id() const { return static_cast<int>(this - all_operations().data()); }

const Operation& operation_named(std::string_view name, int arity) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, std::array<const Operation*, max_arity + 1>> rows;
    for (const Operation& row : all_operations()) rows[row.name].at(row.arity) = &row;
    return rows;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end() || arity > max_arity || found->second[arity] == nullptr) {
    fail(ErrorKind::unsupported, name, "not available on the device; call as.matrix() first");
  }
  return *found->second[arity];
}

const Operation& cast_to(Type type) {
  return operation_named(std::string("as.") += name_of(type), 1);
}

std::string function_name(const Operation& operation, Type type) {
  return text("operation", operation.id(), "_", register_type(type));
}

std::string function_source(const Operation& operation, Type type) {
  return text("INLINE ", register_type(operation.result.value_or(type)), " ",
              function_name(operation, type), "(", over_operands(operation, "const T ", ", "),
              ", uint* status) {\n  return ", function_body(operation, type), ";\n}");
}

}  // namespace clm::kernels
