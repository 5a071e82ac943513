#include "sparse/preconditioner.h"

#include <algorithm>
#include <cmath>

#include "graph/shorthand.h"
#include "runtime/error.h"
#include "runtime/session.h"
#include "sparse/krylov.h"
#include "sparse/threshold_lu.h"

namespace clm::sparse {
namespace {

// Products that stand in for a triangular solve, which has too little parallel work for a device.
constexpr int sweeps = 3;
// The diagonal is enlarged by these shares in turn, until the pivots are sound.
constexpr double diagonal_shifts[] = {0, 1e-3, 1e-2, 0.1, 1, 10, 1e3};
constexpr double least_pivot_share = 1e-6;

template <typename Element>
std::vector<Element> on_host(const Array& x) {
  std::vector<Element> elements(x.length());
  x.download(elements.data());
  return elements;
}

template <typename Element>
Array uploaded(const std::vector<Element>& elements, Device& device, Type type) {
  return Array::uploaded(device, elements.data(), type,
                         Shape::vector(static_cast<Index>(elements.size())));
}

Matrix uploaded(const HostRows& a, const Array& model) {
  Device& device = model.device();
  return {std::make_shared<Pattern>(uploaded(a.starts, device, Type::integer),
                                    uploaded(a.columns, device, Type::integer), a.rows()),
          uploaded(a.values, device, model.type()), false};
}

template <typename... Parts>
[[noreturn]] void refuse_zero_fill(const Parts&... cause) {
  fail(ErrorKind::argument, "gpuSolve", "the preconditioner \"ilu0\" does not suit `a`: ", cause...,
       "; use \"ilut\"");
}

std::vector<Index> diagonal_entries(const HostRows& a) {
  std::vector<Index> entries;
  for (Index row = 0; row < a.rows(); ++row) {
    const auto end = a.columns.begin() + a.starts[row + 1];
    const auto found = std::find(a.columns.begin() + a.starts[row], end, row);
    if (found == end) refuse_zero_fill("the diagonal is zero in row ", row + 1);
    entries.push_back(found - a.columns.begin());
  }
  return entries;
}

// ViennaCL searches a row for each pair of entries, and cannot be interrupted.
void require_short_rows(const HostRows& a) {
  const auto length = [&](Index row) -> double { return a.starts[row + 1] - a.starts[row]; };
  double work = 0;
  for (Index row = 0; row < a.rows(); ++row) {
    a.for_row(row, [&](Index column, double) {
      if (column < row) work += length(row) * length(column);
    });
  }
  if (work > 1e10 + 1e3 * static_cast<double>(a.entries())) refuse_zero_fill("its rows are long");
}

HostRows sound_factors(const HostRows& a, const std::vector<Index>& diagonal, bool keeps_signs) {
  require_short_rows(a);
  for (const double shift : diagonal_shifts) {
    session().check_interrupt();
    HostRows factors = a;
    for (const Index entry : diagonal) factors.values[entry] *= 1 + shift;
    factorise_without_fill(factors);
    const auto is_sound = [&](Index entry) {
      const double share = factors.values[entry] / a.values[entry];
      return std::isfinite(share) && (keeps_signs ? share : std::abs(share)) > least_pivot_share;
    };
    if (std::all_of(diagonal.begin(), diagonal.end(), is_sound)) return factors;
  }
  refuse_zero_fill("a pivot vanishes");
}

// About the inverse of the identity plus `strict`, times `x`.
Array swept(const Matrix& strict, const Array& x) {
  Array y = x;
  for (int sweep = 0; sweep < sweeps; ++sweep) y = apply("-", {x, strict.times(y)}, x.shape());
  return y;
}

}  // namespace

Preconditioner diagonal_preconditioner(const Array& weights) {
  return {[weights](const Array& x) { return apply("*", {x, weights}, x.shape()); }, weights};
}

HostRows downloaded_rows(const Square& a) {
  HostRows result;
  const auto add = [&](Index column, double value) {
    if (value != 0) result.add(column, value);
  };
  if (const auto* matrix = std::get_if<Matrix>(&a)) {
    const Matrix rows = matrix->by_rows();
    const HostRows all{on_host<std::int32_t>(rows.pattern().starts()),
                       on_host<std::int32_t>(rows.entry_columns()), on_host<double>(rows.values())};
    for (Index row = 0; row < all.rows(); ++row) {
      all.for_row(row, add);
      result.end_row();
    }
    return result;
  }
  const auto& dense = std::get<Array>(a);
  const std::vector<double> elements = on_host<double>(dense);
  for (Index row = 0; row < dense.rows(); ++row) {
    for (Index j = 0; j < dense.columns(); ++j) add(j, elements[row + j * dense.rows()]);
    result.end_row();
  }
  return result;
}

Preconditioner zero_fill_preconditioner(const HostRows& a, const Array& model,
                                        bool must_be_positive) {
  const std::vector<Index> diagonal = diagonal_entries(a);
  const HostRows factors = sound_factors(a, diagonal, must_be_positive);
  HostRows lower;
  HostRows upper;
  std::vector<double> weights;
  for (Index row = 0; row < a.rows(); ++row) {
    const double pivot = factors.values[diagonal[row]];
    weights.push_back(1 / (must_be_positive ? std::abs(pivot) : pivot));
    factors.for_row(row, [&](Index column, double value) {
      if (column < row) lower.add(column, value);
      if (column > row) upper.add(column, value / pivot);
    });
    lower.end_row();
    upper.end_row();
  }
  return {[left = uploaded(lower, model), right = uploaded(upper, model),
           middle = uploaded(weights, model.device(), model.type())](const Array& x) {
            return swept(right, apply("*", {swept(left, x), middle}, x.shape()));
          },
          std::nullopt};
}

std::optional<Preconditioner> threshold_preconditioner(const HostRows& a, double threshold) {
  const auto factors = std::make_shared<std::optional<ThresholdLu>>(ThresholdLu::of(a, threshold));
  if (!*factors) return std::nullopt;
  const auto solve = [factors](const Array& x) {
    return uploaded((*factors)->solve(on_host<double>(x)), x.device(), x.type())
        .reshaped(x.shape());
  };
  return Preconditioner{solve, std::nullopt, true};
}

}  // namespace clm::sparse
