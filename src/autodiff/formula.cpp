#include "autodiff/formula.h"

#include <cctype>
#include <map>
#include <utility>

#include "autodiff/arrays.h"
#include "runtime/error.h"

namespace clm::autodiff {
namespace {

constexpr double pi = 3.14159265358979323846;

// A call, a variable, which has no arguments, or a number, which has no name.
struct Term {
  std::string_view name;
  std::vector<Term> arguments = {};
  double number = 0;
};

// By recursive descent, from the loosest binding to the tightest.
class Parser {
 public:
  explicit Parser(std::string_view formula) : rest_(formula) {}

  Term whole() {
    Term term = comparison();
    if (!rest_.empty()) reject();
    return term;
  }

 private:
  using Symbols = std::initializer_list<std::string_view>;

  Term comparison() { return joined({"==", "!=", "<=", ">=", "<", ">"}, &Parser::sum); }
  Term sum() { return joined({"+", "-"}, &Parser::product); }
  Term product() { return joined({"*", "/"}, &Parser::negation); }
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
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" (),+-*/^=!<>"));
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

const Term& parsed(std::string_view formula) {
  static std::map<std::string_view, Term> terms;
  const auto known = terms.find(formula);
  if (known != terms.end()) return known->second;
  return terms.emplace(formula, Parser(formula).whole()).first->second;
}

const definition::Constant* constant_in(const Array& x) {
  return x.node()->as<definition::Constant>();
}

struct Scope {
  const kernels::Operation& operation;
  const std::vector<Array>& operands;
  const Array& result;

  [[nodiscard]] Array value_of(const Term& term) const {
    if (term.name.empty()) return number_like(term.number, result);
    if (term.name == "y") return result;
    if (term.name == "da") return derivative(operation, 0, operands, result);
    if (term.arguments.empty()) return operands.at(term.name.front() - 'a');

    std::vector<Array> values{value_of(term.arguments.front())};
    const definition::Constant* first = constant_in(values.front());
    if (first != nullptr && term.name == "ifelse") {
      return value_of(term.arguments.at(first->value != 0 ? 1 : 2));
    }
    for (std::size_t i = 1; i < term.arguments.size(); ++i) {
      values.push_back(value_of(term.arguments[i]));
    }
    if (first != nullptr && term.name == "==" && constant_in(values[1]) != nullptr) {
      return number_like(is_constant(values[1], first->value) ? 1 : 0, result);
    }
    if (term.name == "/" && is_constant(values[1], 1)) return values[0];
    if (term.name == "chain") return chain(values[0], values[1]);
    return apply(term.name, std::move(values));
  }
};

}  // namespace

Array derivative(const kernels::Operation& operation, std::size_t operand,
                 const std::vector<Array>& operands, const Array& result) {
  const std::string_view formula = operation.derivatives.at(operand);
  if (formula.empty()) {
    fail(ErrorKind::unsupported, operation.name, "argument ", operand + 1,
         " depends on the parameters, and there is no derivative with respect to it");
  }
  return Scope{operation, operands, result}.value_of(parsed(formula));
}

}  // namespace clm::autodiff
