#include "kernels/compiling.h"

#include <algorithm>
#include <unordered_map>

#include "kernels/interpreter.h"
#include "kernels/product.h"
#include "kernels/tuning.h"

namespace clm::kernels {
namespace {

// A loop that branches makes ever new chains of the same few operations. So of the long expressions
// in one family, only the first few are compiled at once, and each later one must run twice as
// often as the one before it.
constexpr int least_rationed_operations = 8;
constexpr int free_compiles = 2;
constexpr Index product_slowness = 4;  // Its kernel takes longer to compile than the others.
constexpr std::size_t most_remembered = 1 << 14;

struct History {
  Index runs = 0;
  double interpreted_steps = 0;
  bool is_compiled = false;
};

std::unordered_map<std::string, History> histories;
std::unordered_map<std::string, int> compiles_in_family;

// The user's operations, without the arithmetic on positions.
std::u16string operations_in(const Expression& expression) {
  std::u16string operations;
  for (const Expression::Step& step : expression.steps()) {
    if (step.code == Expression::Code::apply && step.type != Type::index) {
      operations.push_back(static_cast<char16_t>(step.detail << 3U | static_cast<int>(step.type)));
    }
  }
  return operations;
}

std::string family_of(std::u16string operations) {
  std::sort(operations.begin(), operations.end());
  operations.erase(std::unique(operations.begin(), operations.end()), operations.end());
  return {reinterpret_cast<const char*>(operations.data()), operations.size() * sizeof(char16_t)};
}

}  // namespace

bool is_worth_compiling(const Device& device, Index length) {
  return length > stream_tuning(device.description()).longest_interpreted;
}

bool should_compile(const Device& device, Host host, const Expression& expression, Index length) {
  if (expression.cost() == Cost::iterative) return host == Host::store;
  const StreamTuning tuning = stream_tuning(device.description());
  const bool is_long_array = host == Host::product ? is_worth_fusing_with_product(device, length)
                                                   : length > tuning.longest_interpreted;
  const bool is_due_at_once = is_long_array || (host == Host::store && !tuning.interprets_special &&
                                                expression.cost() == Cost::special);
  if (tuning.longest_interpreted == 0 || (host == Host::store && !can_interpret(expression))) {
    return true;
  }
  if (!is_due_at_once && tuning.runs_to_compile == 0) return false;
  const std::u16string operations = operations_in(expression);
  const bool is_rationed = operations.size() >= least_rationed_operations;
  if (is_due_at_once && !is_rationed) return true;

  if (histories.size() > most_remembered) {
    histories.clear();
    compiles_in_family.clear();
  }
  const std::string scope{static_cast<char>(device.id()), static_cast<char>(host)};
  History& history = histories[scope + expression.structure()];
  if (history.is_compiled) return true;
  int& compiles = compiles_in_family[scope + family_of(operations)];
  const int doublings = is_rationed ? std::clamp(compiles + 1 - free_compiles, 0, 30) : 0;
  const Index runs = tuning.runs_to_compile * (host == Host::product ? product_slowness : 1);
  Repeated* repeated = Repeated::active;
  const Index times = repeated != nullptr ? repeated->times_ : 1;
  history.runs += times;
  history.interpreted_steps += static_cast<double>(times * length * expression.steps().size());
  history.is_compiled = history.runs >= (is_due_at_once ? 1 : runs) << doublings ||
                        history.interpreted_steps > tuning.steps_worth_a_compile;
  if (history.is_compiled && is_rationed) ++compiles;
  if (!history.is_compiled && repeated != nullptr) repeated->may_compile_later_ = true;
  return history.is_compiled;
}

}  // namespace clm::kernels
