#include "kernels/lu_strips.h"

#include <algorithm>
#include <array>
#include <vector>

namespace clm::kernels {
namespace {

// The first that holds a matrix's rows, and that the device can hold, is the quickest. The keys of
// lu_strips.cl have room for 1024 rows.
constexpr std::array<StripShape, 7> shapes{{
    {32, 1, 4, 32, 16},
    {64, 1, 4, 64, 16},
    {128, 1, 2, 32, 8},
    {256, 1, 2, 32, 8},
    {256, 1, 1, 16, 8},
    {512, 1, 1, 16, 8},
    {512, 2, 1, 16, 8},
}};

constexpr Index summary_length = 4;
// Groups that hold a whole matrix are short-lived, so a few rounds of them beat further launches.
constexpr Index most_rounds_of_whole = 4;

std::optional<StripShape> shape_for(const Block& matrix, const FactorTuning& tuning) {
  const auto is_usable = [&](const StripShape& shape) {
    return matrix.rows <= shape.down * shape.item_rows &&
           shape.down * shape.across <= tuning.wide_group &&
           shape.item_rows * (shape.panel + shape.strip) / shape.across <= tuning.most_held &&
           ceil_div(std::max<Index>(matrix.rows - shape.panel, 1), shape.strip) <= tuning.abreast;
  };
  const Description& description = matrix.device->description();
  if (const Index down = description.tuned("strips.down", 0); down != 0) {
    const auto tuned = [&](const char* setting) { return description.tuned(setting, 1); };
    const StripShape given{down, tuned("strips.item_rows"), tuned("strips.across"),
                           tuned("strips.panel"), tuned("strips.strip")};
    return is_usable(given) ? std::optional(given) : std::nullopt;
  }
  const auto* found = std::find_if(shapes.data(), shapes.data() + shapes.size(), is_usable);
  return found == shapes.data() + shapes.size() ? std::nullopt : std::optional(*found);
}

cl_int small(Index count) { return static_cast<cl_int>(count); }

}  // namespace

Strips::Strips(const Block& matrix, Index sides)
    : tuning_(matrix), shape_(shape_for(matrix, tuning_)) {
  if (!shape_) return;
  tuning_.group_size = shape_->down * shape_->across;
  tuning_.panel = shape_->panel;
  is_whole_ = shape_->panel >= shape_->down * shape_->item_rows;
  const Index others = ceil_div(std::max<Index>(matrix.rows - shape_->panel, 0), shape_->strip);
  const Index spare = is_whole_ ? most_rounds_of_whole * tuning_.abreast : tuning_.abreast - others;
  carries_sides_ = ceil_div(sides, shape_->strip) <= std::max<Index>(spare, 2);
}

Strips::Result Strips::eliminate(const Block& matrix, const RightSides& sides) const {
  const StripShape& shape = shape_.value();
  Device& device = *matrix.device;
  const Index order = matrix.rows;
  const auto block = [&](Index rows, Index columns) {
    return Block::uninitialised(device, matrix.type, rows, columns);
  };
  Result result{{block(order, order), Block::uninitialised(device, Type::index, order, 1),
                 device.allocate(Type::integer, 1)},
                block(order, sides.columns + sides.trials),
                block(summary_length, 1)};
  const Block rest = order > shape.panel ? block(order, order) : result.factors.square;
  const Block given = sides.values.value_or(Block{});
  for (Index first = 0; first < order; first += shape.panel) {
    Source sizes;
    sizes.define("DOWN", shape.down)
        .define("ITEM_ROWS", ceil_div(order - first, shape.down))
        .define("STRIP", shape.strip)
        .define("WHOLE", static_cast<Index>(is_whole_));
    cl_kernel kernel =
        tuning_.source(matrix.type, "lu_strips.cl", sizes).kernel(device, "eliminate_strips");
    const Block& a = first == 0 ? matrix : rest;
    const Block& b = first == 0 ? given : result.sides;
    const Index groups = ceil_div(result.sides.columns, shape.strip) +
                         ceil_div(order - std::min(shape.panel, order - first), shape.strip);
    device.launch(kernel, {tuning_.group_size, std::max<Index>(groups, 1)},
                  Arguments(a.buffer, small(a.down()), small(a.across()), b.buffer, small(b.down()),
                            small(b.across()), small(order), small(first), small(sides.columns),
                            small(sides.trials), rest.buffer, result.factors.square.buffer,
                            result.factors.row_order.buffer, result.sides.buffer,
                            result.factors.exchanges, result.summary.buffer));
  }
  return result;
}

LuSummary summarise(const LuFactors& factors, const Buffer& column_sums, const Block& trials) {
  const Block& square = factors.square;
  Device& device = *square.device;
  const FactorTuning tuning(square);
  const Block summary = Block::uninitialised(device, square.type, summary_length, 1);
  device.launch(tuning.source(square.type, "lu_summary.cl").kernel(device, "summarise_lu"),
                {tuning.group_size, 1},
                Arguments(summary.buffer, square.buffer, small(square.rows), factors.exchanges,
                          column_sums, trials.buffer, trials.offset, small(trials.columns)));
  return read_summary(summary);
}

LuSummary read_summary(const Block& summary) {
  const std::vector<double> values = summary.downloaded();
  return {static_cast<Index>(values[0]), static_cast<Index>(values[1]), values[2], values[3]};
}

}  // namespace clm::kernels
