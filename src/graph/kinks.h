#pragma once

#include <utility>

#include "graph/array.h"

// At a kink a first derivative takes a slope between those on either side. A higher one that is
// built on such a slope can be any number, so there the slope is NaN, and so are its derivatives.
// A factor of 0 still wins, which leaves the result right wherever the kink cannot matter.
namespace clm {

// Says what the backward pass that runs during its life is part of.
class Sweep {
 public:
  enum class Role : std::uint8_t {
    first_derivative,
    differentiated_again,
    last_of_several,
  };

  explicit Sweep(Role role) : earlier_(std::exchange(current, role)) {}
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;
  ~Sweep() { current = earlier_; }

  static bool minds_kinks() { return current != Role::first_derivative; }
  static bool is_differentiated_again() { return current == Role::differentiated_again; }

 private:
  static inline Role current = Role::first_derivative;
  Role earlier_;
};

// `slope`, but where `test` holds it is NaN, as are its derivatives with respect to `cause`.
Array unknown_where(const Array& test, const Array& cause, const Array& slope);

// The same where `gap` is 0, if the sweep minds kinks.
Array with_kink_at_zero(const Array& gap, const Array& slope);

// Amounts for some `values`, each of which is one of `ties` equal ones, with a kink at each tie. It
// is needed on both sides of a sum over ties, since either sweep's terms may cancel.
Array with_kink_at_ties(const Array& amounts, const Array& ties, const Array& values);

}  // namespace clm
