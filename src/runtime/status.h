#pragma once

#include <array>

namespace clm {

// Warnings that depend on the data. Kernels set bit i of the status word, by its macro, for row i.
struct StatusFlag {
  const char* macro;
  const char* warning;
};

inline constexpr std::array status_flags{
    StatusFlag{"NAN_PRODUCED", "NaNs produced"},
    StatusFlag{"INTEGER_OVERFLOW", "NAs produced by integer overflow"},
    StatusFlag{"OUT_OF_INTEGER_RANGE", "NAs introduced by coercion to integer range"},
    StatusFlag{"NON_INTEGER_COUNT", "non-integer x in a discrete density, or k in lchoose()"},
    StatusFlag{"MODULUS_INACCURATE", "probable complete loss of accuracy in modulus"},
    StatusFlag{"NA_PRODUCED", "NAs produced"},
};

// The next bit, GROUPS_STALLED, is an error: see letters.cl.
constexpr unsigned groups_stalled = 1U << status_flags.size();

}  // namespace clm
