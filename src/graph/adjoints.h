#pragma once

#include <optional>
#include <unordered_map>
#include <utility>

#include "graph/selection.h"

namespace clm {

// The derivatives of the final value with respect to traced arrays, as far as they are summed.
class Adjoints {
 public:
  // For the tape that marks its nodes with this bit of their trace.
  explicit Adjoints(std::uint64_t bit) : earlier_bit_(std::exchange(wanted_bit, bit)) {}
  Adjoints(const Adjoints&) = delete;
  Adjoints& operator=(const Adjoints&) = delete;
  ~Adjoints() { wanted_bit = earlier_bit_; }

  // The rest do nothing for an `x` that is not wanted.
  [[nodiscard]] static bool wants(const Array& x) { return (x.node()->trace() & wanted_bit) != 0; }

  // `amounts` has an element for each of `x`.
  void add(const Array& x, const Array& amounts);
  // These have an element for each of a view or a gather of `x`, which may repeat elements.
  void add_through(const Array& x, const Mapping& mapping, const Array& amounts);
  void add_at(const Array& x, const Array& positions, const Array& amounts);

  // Removes the sum, and gives it in the shape of `x`. There is none if nothing was added.
  std::optional<Array> take(const Array& x);

 private:
  void add_to_distinct(const Array& x, const Selection& selection, const Array& amounts);

  static inline std::uint64_t wanted_bit = 0;
  std::uint64_t earlier_bit_;
  std::unordered_map<const Node*, Array> sums_;
};

}  // namespace clm
