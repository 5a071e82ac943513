#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/element.h"

namespace clm::laplace {

// For each row of a symmetric matrix, the columns that may not be 0. It is empty if that is all.
using Neighbours = std::vector<std::vector<int>>;

// Numbers the sets of effects on which elements depend, and notes which sets meet in a step that is
// not linear.
class Dependence {
 public:
  using Set = std::int32_t;
  static constexpr Set zero = 0;  // No effects, and the element is always 0.
  static constexpr Set none = 1;
  static constexpr Set all = 2;

  explicit Dependence(int effects);

  static Set only(int effect) { return all + 1 + effect; }

  Set of_sum(Set first, Set second);
  Set of_sum(const std::vector<Set>& terms);
  Set of_product(Set first, Set second);
  // Of any function of an element.
  Set of_curve(Set set);
  void note_meeting(Set first, Set second);

  // The pattern of the Hessian. It lacks the diagonal element of an effect that enters linearly.
  [[nodiscard]] Neighbours neighbours();

 private:
  struct Members {
    const int* first;
    const int* last;
    [[nodiscard]] const int* begin() const { return first; }
    [[nodiscard]] const int* end() const { return last; }
  };

  [[nodiscard]] Members members(Set set) const;
  std::vector<int> united(const std::vector<Set>& sets, std::size_t enough);

  std::vector<int> effects_;
  std::vector<bool> is_met_;
  std::map<std::vector<int>, Set> numbers_;
  std::vector<const std::vector<int>*> unions_;
  std::unordered_map<std::uint64_t, Set> sums_;
  std::unordered_set<std::uint64_t> meetings_;
};

}  // namespace clm::laplace
