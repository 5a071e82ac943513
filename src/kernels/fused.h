#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kernels/expression.h"
#include "kernels/source.h"
#include "kernels/tuning.h"

namespace clm::kernels {

// Mesa turns a switch into nested branches, and its CPU driver crashes on 80 of those.
constexpr std::size_t cases_per_switch = 32;

// An operation's id and the type that it computes in.
using Instance = std::pair<int, Type>;

// Adds the functions for these operations, with their helpers.
void add_functions(Source& source, const std::set<Instance>& instances);

// Narrow elements need more lanes to keep as many bytes in flight.
Index lanes_for(const Expression& expression, const StreamTuning& tuning);

// A hand-written kernel with expressions spliced in. A slot called X gives the kernel these macros,
// which work on X_LANES elements at a time so that several loads are in flight at once:
//
//   X_PARAMETERS   the expression's arguments, each with a comma in front
//   X_DECLARE      its variables, and the arrays X_position, X_row, X_column and X_supplied
//   X_FETCH        its loads, once the kernel has filled those arrays with valid places
//   X_COMPUTE      the rest, which may set flags in the kernel's `uint status`
//   X_VALUE        the result for lane u; of several, which have one type, X_RESULT(k) is the k-th
//   X_ADDRESS      where that is in memory, defined only if it is just loaded
//   X_STORE_SIDE   stores the side outputs of lane u
//   X_STORE(out)   and the result in a buffer of X_TYPE, at its position or its target
//
// The kernel's last parameters are `global uint* status_word` and then those of each slot.
class FusedKernel {
 public:
  FusedKernel(Device& device, const char* name) : device_(device), name_(name) {}

  FusedKernel& slot(std::string name, const Expression& expression, Index lanes);

  // `body` comes after the generated code.
  [[nodiscard]] cl_kernel kernel(const Source& body) const;
  // `arguments` are those before the status word.
  void launch(const Source& body, const Grid& grid, Arguments arguments) const;

 private:
  struct Slot {
    std::string name;
    const Expression* expression;
    Index lanes;
  };

  [[nodiscard]] std::string source(const Source& body) const;

  Device& device_;
  const char* name_;
  std::vector<Slot> slots_;
};

}  // namespace clm::kernels
