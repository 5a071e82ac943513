#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/element.h"

namespace clm::kernels {

constexpr int max_arity = 5;

// The least type that an operation computes in, once its operands are promoted to a common one.
enum class Domain { any, number, real, logical };

enum class NaRule {
  own,         // The formula deals with missing operands.
  arithmetic,  // A missing operand is the result, unless the formula gives a number.
  strict,      // A missing operand gives NA.
  math,        // A missing operand gives NA or NaN, and any other NaN is warned of.
  builtin,     // As `math`; the formula names an OpenCL function that takes vectors too.
};

// Light operations may be repeated to save a temporary. Special ones are slow to compile. Iterative
// ones loop hundreds of times, and get a kernel of their own, since some drivers cut short a
// work-item that loops too often in all.
enum class Cost { light, heavy, special, iterative };

// One elementwise operation. Formulas are OpenCL C in the operands a, b, c, d, e and `status`.
struct Operation {
  std::string_view name;
  int arity;
  Domain domain;
  NaRule rule;
  Cost cost;
  std::string_view real_formula;
  std::string_view integer_formula = {};
  std::optional<Type> result = std::nullopt;  // The type computed in, if not given.
  // With respect to each operand, in the language of graph/formula.h. Empty if there is none.
  std::array<std::string_view, max_arity> derivatives = {};
  std::string_view helpers = {};  // A .cl file that the formula needs, in the type of its result.
  // The .cl file of a row that takes only doubles. Such a row is never interpreted, so only the
  // expressions that use it pay for compiling it.
  std::string_view double_library = {};

  template <typename... Formulas>
  [[nodiscard]] Operation with_derivatives(Formulas... formulas) const {
    Operation row = *this;
    row.derivatives = {formulas...};
    return row;
  }

  [[nodiscard]] bool computes_in(Type type) const {
    return !(is_real(type) ? real_formula : integer_formula).empty();
  }
  [[nodiscard]] bool may_warn(Type type) const;
  [[nodiscard]] int id() const;
};

const std::vector<Operation>& all_operations();
std::vector<Operation> double_operations();  // The last of those.
const Operation& operation_named(std::string_view name, int arity);
const Operation& cast_to(Type type);

// The OpenCL C function that carries out `operation` in `type`, and its name.
std::string function_name(const Operation& operation, Type type);
std::string function_source(const Operation& operation, Type type);

}  // namespace clm::kernels
