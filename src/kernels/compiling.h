#pragma once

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

}  // namespace clm::kernels
