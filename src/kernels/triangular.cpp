#include "kernels/triangular.h"

#include <algorithm>

#include "kernels/factor_tuning.h"

namespace clm::kernels {
namespace {

// An upper triangle is a lower one when read from its last element backwards.
struct Sweep {
  const Triangle& triangle;

  [[nodiscard]] Index direction() const { return triangle.half == Half::lower ? 1 : -1; }
  [[nodiscard]] Index row(Index step) const {
    return triangle.half == Half::lower ? step : triangle.order() - 1 - step;
  }
  [[nodiscard]] Arguments arguments_from(Index step) const {
    const Block& square = triangle.square;
    return Arguments(square.buffer, square.at(row(step), row(step)), direction() * square.down(),
                     direction() * square.across(), static_cast<cl_int>(triangle.diagonal));
  }
};

template <typename... Values>
Arguments followed_by(Arguments arguments, const Values&... values) {
  (arguments.add(values), ...);
  return arguments;
}

// Every group spends a leaf of its work-items on the diagonal block.
Index groups_for(const FactorTuning& tuning, Index lines) {
  return std::max<Index>(1, ceil_div(lines - tuning.leaf, tuning.group_size - tuning.leaf));
}

}  // namespace

void solve_leaf(const Triangle& triangle, const Block& b) {
  const FactorTuning tuning(b);
  const Sweep sweep{triangle};
  b.device->launch(
      tuning.source(b.type, "triangular.cl").kernel(*b.device, "solve_columns"),
      {tuning.group_size, ceil_div(b.columns, tuning.group_size)},
      followed_by(sweep.arguments_from(0), b.buffer, b.at(sweep.row(0), 0), sweep.direction(),
                  b.stride, static_cast<cl_int>(b.rows), b.columns));
}

void solve_few_columns(const Triangle& triangle, const Block& b) {
  const FactorTuning tuning(b);
  const Sweep sweep{triangle};
  const Block rest = copy_of(b);
  cl_kernel kernel = tuning.source(b.type, "triangular.cl").kernel(*b.device, "solve_rows");
  for (Index step = 0; step < b.rows; step += tuning.leaf) {
    const Index row = sweep.row(step);
    b.device->launch(kernel, {tuning.group_size, groups_for(tuning, b.rows - step), b.columns},
                     followed_by(sweep.arguments_from(step), rest.buffer, row, sweep.direction(),
                                 rest.stride, b.buffer, b.at(row, 0), b.stride, b.rows - step));
  }
}

void cholesky_rows(const Block& matrix, const Block& factor, Index first, Index count,
                   const Buffer& failed_minor) {
  const FactorTuning tuning(matrix);
  Device& device = *matrix.device;
  device.launch(tuning.source(matrix.type, "cholesky.cl").kernel(device, "cholesky_rows"),
                {tuning.group_size, groups_for(tuning, matrix.rows - first)},
                Arguments(matrix.buffer, factor.buffer, matrix.rows, first,
                          static_cast<cl_int>(count), failed_minor));
}

}  // namespace clm::kernels
