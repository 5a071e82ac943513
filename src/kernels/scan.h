#pragma once

#include "kernels/reduce.h"

namespace clm::kernels {

enum class Missing { spreads, is_skipped, is_absent };

// Running totals, in order. The expressions must agree on their rows.
struct Scan {
  Reducer reducer;  // A sum, product, minimum or maximum.
  Index length;
  Expression values;
  Expression finish;                        // Supplied with the totals, and stored.
  std::optional<Expression> restarts = {};  // True where the totals start again.
  Index restart_period = 0;                 // If not 0, they are known to at each multiple of this.
  Missing missing = Missing::spreads;
};

void scan(Device& device, const Scan& job, const Buffer& out);

}  // namespace clm::kernels
