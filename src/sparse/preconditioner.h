#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "sparse/host_rows.h"
#include "sparse/matrix.h"

namespace clm::sparse {

using Square = std::variant<Matrix, Array>;

// An approximate inverse of a matrix.
struct Preconditioner {
  std::function<Array(const Array&)> apply = [](const Array& x) { return x; };
  std::optional<Array> weights;  // If it only multiplies by these.
  bool is_on_host = false;
};

Preconditioner diagonal_preconditioner(const Array& weights);

// The entries that are not zero.
HostRows downloaded_rows(const Square& a);

// ILU(0), whose triangles are inverted on the device by a few terms of a series. For a symmetric
// matrix it is symmetric, and can be made positive definite. `model` has the device and the type.
Preconditioner zero_fill_preconditioner(const HostRows& a, const Array& model,
                                        bool must_be_positive);

// See ThresholdLu.
std::optional<Preconditioner> threshold_preconditioner(const HostRows& a, double threshold);

}  // namespace clm::sparse
