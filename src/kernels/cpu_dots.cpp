#include "kernels/cpu_dots.h"

#include <algorithm>
#include <optional>

#include "kernels/naming.h"
#include "kernels/tuning.h"
#include "runtime/profile.h"

namespace clm::kernels {
namespace {

using Code = Expression::Code;
using Value = Expression::Value;

constexpr Index shortest = 65536;
constexpr Index most_tile_rows = 1024;       // Their sums stay in the nearest cache.
constexpr Index longest_column_run = 16384;  // Of a vector, which stays in the next.
constexpr Index least_tile = 32768;          // Elements.
constexpr Index lanes = 8;

// The position `offset + row * step + column * stride`.
struct Layout2d {
  Index offset = 0;
  Index step = 0;
  Index stride = 0;
};

struct Factor {
  Buffer buffer;
  Layout2d layout;
};

// Nothing if the position is computed in any other way.
std::optional<Layout2d> layout_of(const Expression& expression, Value value, Index rows) {
  if (value >= Expression::first_scalar) {
    return Layout2d{
        static_cast<Index>(expression.scalars()[value - Expression::first_scalar].bits)};
  }
  const Expression::Step& step = expression.steps()[value];
  if (step.code == Code::position) return Layout2d{0, 1, rows};
  if (step.code == Code::row && expression.rows() == rows) return Layout2d{0, 1, 0};
  if (step.code == Code::column && expression.rows() == rows) return Layout2d{0, 0, 1};
  if (step.code != Code::apply || step.type != Type::index) return std::nullopt;

  const bool is_strided = step.operation().name == "stride";
  if (!is_strided && step.operation().name != "offset") return std::nullopt;
  const auto start = layout_of(expression, step.operands[0], rows);
  const auto count = layout_of(expression, step.operands[1], rows);
  const auto size = is_strided ? layout_of(expression, step.operands[2], rows) : Layout2d{1};
  if (!start || !count || !size || size->step != 0 || size->stride != 0) return std::nullopt;
  return Layout2d{start->offset + count->offset * size->offset,
                  start->step + count->step * size->offset,
                  start->stride + count->stride * size->offset};
}

std::optional<Factor> factor_of(const Expression& expression, Value value, Index rows) {
  if (value >= Expression::first_scalar) return std::nullopt;
  const Expression::Step& step = expression.steps()[value];
  if (step.code != Code::load) return std::nullopt;
  const auto layout = layout_of(expression, step.operands[0], rows);
  if (!layout || layout->step < 0 || layout->step > 1 || layout->stride < 0) return std::nullopt;
  return Factor{expression.inputs()[step.detail].buffer, *layout};
}

// The first has step 1.
std::optional<std::pair<Factor, Factor>> factors_of(const Expression& expression, Index rows) {
  if (expression.result() >= Expression::first_scalar) return std::nullopt;
  const Expression::Step& product = expression.steps()[expression.result()];
  if (product.code != Code::apply || product.operation().name != "*") return std::nullopt;
  auto a = factor_of(expression, product.operands[0], rows);
  auto b = factor_of(expression, product.operands[1], rows);
  if (!a || !b || a->layout.step + b->layout.step == 0) return std::nullopt;
  return a->layout.step == 1 ? std::pair{*a, *b} : std::pair{*b, *a};
}

struct Tiling {
  Index rows;
  Index columns;
};

Tiling tiling_for(const Description& description, const Reduction& reduction) {
  const Index groups = description.compute_units * stream_tuning(description).groups_per_unit;
  const auto share_of_columns = [&](Index rows) {
    const Index groups_across = ceil_div(groups, ceil_div(reduction.rows, rows));
    return std::max(ceil_div(reduction.columns, groups_across), ceil_div(least_tile, rows));
  };
  const Index longest = reduction.axis == Axis::each_row ? most_tile_rows : longest_column_run;
  const Index rows = even_piece(reduction.rows, longest, lanes);
  return {rows, share_of_columns(rows)};
}

}  // namespace

bool try_cpu_dots(Device& device, const Expression& expression, const Reduction& reduction,
                  const Buffer& out) {
  const Description& description = device.description();
  const Type type = expression.type();
  if (description.kind != DeviceKind::cpu || reduction.reducer != Reducer::sum || !is_real(type) ||
      reduction.rows * reduction.columns < description.tuned("cpu.shortest_dots", shortest)) {
    return false;
  }
  const auto factors = factors_of(expression, reduction.rows);
  if (!factors) return false;
  const auto& [a, b] = *factors;

  const Naming naming([&] { return words_for(reduction, expression); });
  const bool by_row = reduction.axis == Axis::each_row;
  const Tiling tile = tiling_for(description, reduction);
  const Index down = ceil_div(reduction.rows, tile.rows);
  const Index across = ceil_div(reduction.columns, tile.columns);
  const Index parts = by_row ? across : down;
  const Index outputs = reduction.outputs();
  const Buffer partials =
      parts > 1 ? device.pool().take(largest_accumulator * parts * outputs) : nullptr;
  const auto remove_missing = static_cast<cl_int>(reduction.remove_missing);
  Source source = accumulator_source(Reducer::sum, type);
  source.define("GROUP", 1).define("MOST_TILE_ROWS", most_tile_rows).include("cpu_dots.cl");
  device.launch(
      source.kernel(device, by_row ? "row_dots" : "column_dots"),
      {1, by_row ? down : across, parts, 1, static_cast<double>(tile.rows * tile.columns)},
      Arguments(out, partials, reduction.rows, reduction.columns, tile.rows, tile.columns,
                remove_missing, a.buffer, a.layout.offset, a.layout.stride, b.buffer,
                b.layout.offset, b.layout.step, b.layout.stride));
  if (parts == 1) return true;
  device.launch(source.kernel(device, "add_parts"), {1, 1},
                Arguments(out, partials, outputs, reduction.extent(), parts, remove_missing));
  return true;
}

}  // namespace clm::kernels
