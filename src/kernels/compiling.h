#pragma once

#include <utility>

#include "kernels/expression.h"
#include "runtime/device.h"

// A compile takes as long as thousands of small launches, so not every expression gets one.
namespace clm::kernels {

// Whether an array is long enough for an expression over it to be compiled when it is first met.
bool is_worth_compiling(const Device& device, Index length);

// The hand-written kernel that an expression would be spliced into.
enum class Host : std::uint8_t { store, reduce, epilogue_of_reduce, product };

// Whether to use a kernel of the expression's own, over `length` positions. If not, the interpreter
// stores it. Each call counts as a run: what is run often enough is compiled in the end.
bool should_compile(const Device& device, Host host, const Expression& expression, Index length);

// While one lives, each run of an expression stands for this many, as it does in a schedule.
class Repeated {
 public:
  explicit Repeated(Index times) : times_(times), outer_(std::exchange(active, this)) {}
  Repeated(const Repeated&) = delete;
  Repeated& operator=(const Repeated&) = delete;
  ~Repeated() { active = outer_; }

  // Whether more runs could have an expression compiled that was not.
  [[nodiscard]] bool may_compile_later() const { return may_compile_later_; }

 private:
  friend bool should_compile(const Device&, Host, const Expression&, Index);

  static inline Repeated* active = nullptr;
  Index times_;
  Repeated* outer_;
  bool may_compile_later_ = false;
};

}  // namespace clm::kernels
