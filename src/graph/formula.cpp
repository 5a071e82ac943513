#include "graph/formula.h"

#include <cctype>
#include <limits>
#include <map>
#include <utility>

#include "graph/kinks.h"
#include "graph/recording.h"
#include "graph/shorthand.h"
#include "runtime/error.h"

namespace clm {
namespace {

constexpr double pi = 3.14159265358979323846;

// A call, a variable, which has no arguments, or a number, which has no name.
struct Term {
  std::string_view name;
  std::vector<Term> arguments = {};
  double number = 0;
};

struct Formula {
  std::map<std::string_view, Term> parts;
  Term whole;
};

// By recursive descent, from the loosest binding to the tightest.
class Parser {
 public:
  explicit Parser(std::string_view formula) : rest_(formula) {}

  Formula formula() {
    Formula formula;
    while (rest_.find(';') != std::string_view::npos) {
      const std::string_view name = word();
      if (!take("=") || !formula.parts.emplace(name, comparison()).second || !take(";")) reject();
    }
    formula.whole = comparison();
    if (!rest_.empty()) reject();
    return formula;
  }

 private:
  using Symbols = std::initializer_list<std::string_view>;

  Term comparison() { return joined({"==", "!=", "<=", ">=", "<", ">"}, &Parser::sum); }
  Term sum() { return joined({"+", "-"}, &Parser::product); }
  Term product() { return joined({"*", "/", "%/%"}, &Parser::negation); }
  Term negation() { return take("-") ? Term{"-", {negation()}} : joined({"^"}, &Parser::primary); }

  Term joined(Symbols symbols, Term (Parser::*operand)()) {
    Term left = (this->*operand)();
    for (const auto* symbol = symbols.begin(); symbol != symbols.end();) {
      if (take(*symbol)) {
        left = Term{*symbol == "*" ? "chain" : *symbol, {std::move(left), (this->*operand)()}};
        symbol = symbols.begin();
      } else {
        ++symbol;
      }
    }
    return left;
  }

  Term primary() {
    if (take("(")) return closed(comparison());
    Term term{word()};
    if (term.name == "pi") return {{}, {}, pi};
    if (std::isdigit(term.name.front()) != 0) {
      std::istringstream digits{std::string(std::exchange(term.name, {}))};
      digits.imbue(std::locale::classic());
      digits >> term.number;
    }
    if (!take("(")) return term;
    do {
      term.arguments.push_back(comparison());
    } while (take(","));
    return closed(std::move(term));
  }

  Term closed(Term term) {
    if (!take(")")) reject();
    return term;
  }

  std::string_view word() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" (),+-*/^=!<>;"));
    if (word.empty() || !take(word)) reject();
    return word;
  }

  bool take(std::string_view symbol) {
    if (rest_.substr(0, symbol.size()) != symbol) return false;
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(' ', symbol.size())));
    return true;
  }

  [[noreturn]] void reject() const {
    throw std::logic_error(text("a derivative's formula is malformed at \"", rest_, '"'));
  }

  std::string_view rest_;
};

const Formula& parsed(std::string_view formula) {
  static std::map<std::string_view, Formula> formulas;
  const auto known = formulas.find(formula);
  if (known != formulas.end()) return known->second;
  return formulas.emplace(formula, Parser(formula).formula()).first->second;
}

// Calls only the branch that a constant test takes.
template <typename Yes, typename No>
Array choose(const Array& test, const Yes& yes, const No& no) {
  if (const std::optional<double> known = test.constant_value()) return *known != 0 ? yes() : no();
  return apply("ifelse", {test, yes(), no()});
}

Array quotient(const Array& top, const Array& bottom) {
  return is_constant(bottom, 1) ? top : apply("/", {top, bottom});
}

struct Scope {
  const kernels::Operation& operation;
  const std::vector<Array>& operands;
  const Array& result;
  const Formula& formula;
  std::map<std::string_view, Array> known_parts = {};

  Array value_of(const Term& term) {
    if (term.name.empty()) return number_like(term.number, result);
    if (term.arguments.empty()) return variable(term.name);

    const auto later = [&](std::size_t i) {
      return [&, i] { return value_of(term.arguments.at(i)); };
    };
    if (term.name == "ifelse") return choose(value_of(term.arguments[0]), later(1), later(2));
    if (term.name == "edge") {
      const auto limit = [&] {
        return without_slope_across(term.arguments[0], value_of(term.arguments[1]));
      };
      return choose(operands.back(), later(2),
                    [&] { return choose(value_of(term.arguments[0]), limit, later(2)); });
    }
    if (term.name == "kink") {
      const Array slope = value_of(term.arguments.at(1));
      return Sweep::minds_kinks() ? with_kink_at_zero(value_of(term.arguments.at(0)), slope)
                                  : slope;
    }
    if (term.name == "shortcut") {
      const Array tested = value_of(term.arguments.at(0));
      const Array applies = call("==", {tested, value_of(term.arguments.at(1))});
      return is_followed(tested) ? chain(applies, value_of(term.arguments.at(2))) : applies;
    }
    std::vector<Array> values;
    values.reserve(term.arguments.size());
    for (const Term& argument : term.arguments) values.push_back(value_of(argument));
    return call(term.name, std::move(values));
  }

  // A slope at an edge says nothing of that beside it. If a second derivative is being
  // taken, this adds a 0 whose derivative is NaN with respect to whatever `test` finds equal.
  Array without_slope_across(const Term& test, Array limit) {
    // A recording may be replayed under a tape.
    if (Tracer::active == nullptr && Recorder::active == nullptr) return limit;
    if (test.name != "==") {
      for (const Term& part : test.arguments) limit = without_slope_across(part, limit);
      return limit;
    }
    const Array gap = apply("-", {value_of(test.arguments[0]), value_of(test.arguments[1])});
    const Array unknown = number_like(std::numeric_limits<double>::quiet_NaN(), gap);
    return apply("+",
                 {limit, chain(gap, zero_unless(are_equal(gap, number_like(0, gap)), unknown))});
  }

  Array times_whole(const Array& factor) {
    const auto& [name, arguments, number] = formula.whole;
    if (name == "ldexp") {
      return apply("ldexp", {chain(factor, value_of(arguments[0])), value_of(arguments[1])});
    }
    if (name != "/") return chain(factor, value_of(formula.whole));
    return apply("chain_over", {factor, value_of(arguments[0]), value_of(arguments[1])});
  }

  Array variable(std::string_view name) {
    if (name == "y") return result;
    if (name == "da") return derivative(operation, 0, operands, result);
    const auto part = formula.parts.find(name);
    if (part == formula.parts.end()) return operands.at(name.front() - 'a');
    if (known_parts.count(name) == 0) known_parts.emplace(name, value_of(part->second));
    return known_parts.at(name);
  }

  [[nodiscard]] Array call(std::string_view name, std::vector<Array> values) const {
    if (name == "==" && values[0].constant_value() && values[1].constant_value()) {
      return number_like(is_constant(values[1], *values[0].constant_value()) ? 1 : 0, result);
    }
    if (name == "-" && values.size() == 1 && values[0].constant_value()) {
      return number_like(-*values[0].constant_value(), result);
    }
    if (name == "/") return quotient(values[0], values[1]);
    if (name == "chain") return chain(values[0], values[1]);
    if (name == "score") {
      return density_slope(values[0], values.size() == 2 ? values[1] : number_like(1, result));
    }
    return apply(name, std::move(values));
  }

  // From the log density, since the density may underflow where its slope does not.
  [[nodiscard]] Array density_slope(const Array& top, const Array& bottom) const {
    return choose(
        operands.back(), [&] { return quotient(top, bottom); },
        [&] {
          std::vector<Array> with_log = operands;
          with_log.back() = number_like(1, result);
          return apply("ratio_times_exp", {top, bottom, apply(operation.name, with_log)});
        });
  }
};

const Formula& formula_for(const kernels::Operation& operation, std::size_t operand) {
  const std::string_view formula = operation.derivatives.at(operand);
  if (formula.empty()) {
    fail(ErrorKind::unsupported, operation.name, "argument ", operand + 1,
         " depends on the parameters, and there is no derivative with respect to it");
  }
  return parsed(formula);
}

}  // namespace

Array derivative(const kernels::Operation& operation, std::size_t operand,
                 const std::vector<Array>& operands, const Array& result) {
  const Formula& formula = formula_for(operation, operand);
  return Scope{operation, operands, result, formula}.value_of(formula.whole);
}

Array times_derivative(const Array& factor, const kernels::Operation& operation,
                       std::size_t operand, const std::vector<Array>& operands,
                       const Array& result) {
  const Formula& formula = formula_for(operation, operand);
  Scope scope{operation, operands, result, formula};
  Array amounts = scope.times_whole(factor);
  if (!Sweep::is_differentiated_again() || formula.parts.count("cusp") == 0) return amounts;
  const Array is_cusp = scope.variable("cusp");
  if (is_constant(is_cusp, 0)) return amounts;
  return unknown_where(are_equal(is_cusp, number_like(1, is_cusp)), operands[operand], amounts);
}

}  // namespace clm
