#include "graph/overlay.h"

#include "graph/adjoints.h"
#include "graph/launch.h"
#include "graph/shorthand.h"

namespace clm {
namespace {

struct Range {
  Index first;
  Index count;
};

// Some rows and columns of a matrix or, if `matrix_rows` is 0, a run of elements.
struct Block {
  Index matrix_rows;
  Range rows;
  Range columns = {0, 1};
};

std::optional<Block> block_of(const Mapping& mapping, Index count) {
  if (count == 1 || (mapping.period == 0 && mapping.inner == 1)) {
    return Block{0, {mapping.offset, count}};
  }
  const Index rows = std::max<Index>(mapping.period, 1);
  const Index stride = mapping.period == 0 ? mapping.inner : mapping.outer;
  if ((rows > 1 && mapping.inner != 1) || stride < rows || count % rows != 0 ||
      mapping.offset % stride + rows > stride) {
    return std::nullopt;
  }
  return Block{stride, {mapping.offset % stride, rows}, {mapping.offset / stride, count / rows}};
}

// The inputs are the array and the values.
class Overlay final : public Fusable {
 public:
  Overlay(const Mapping& mapping, const Block& block) : mapping_(mapping), block_(block) {}

  [[nodiscard]] std::string_view name() const override { return "[<-"; }
  [[nodiscard]] int weight() const override { return block_.matrix_rows == 0 ? 5 : 12; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[0].shape()}};
  }

  [[nodiscard]] Access access(const Node& node, std::size_t input) const override {
    if (input == 0) return Access::aligned;
    const bool repeats_little =
        node.length() <= std::max(short_length, 2 * node.inputs()[1]->length());
    return repeats_little ? Access::permuted : Access::resampled;
  }

  // Outside the block the nearest value is computed, and not used.
  Value lower(Lowering& lowering, const Node& node, Value position) const override {
    kernels::Expression& expression = lowering.expression();
    const auto place_in = [&](const Range& range, Value at) {
      const std::vector operands{at, expression.index(range.first),
                                 expression.index(range.count - 1)};
      return std::pair(expression.apply("nearest_place", operands),
                       expression.apply("is_outside", operands));
    };
    const auto [row, column] = block_.matrix_rows == 0
                                   ? kernels::Expression::Cell{position, position}
                                   : expression.cell_of(position, block_.matrix_rows);
    auto [place, is_outside] = place_in(block_.rows, row);
    if (block_.matrix_rows != 0) {
      const auto [own_column, is_beside] = place_in(block_.columns, column);
      place = expression.position_of({place, own_column}, block_.rows.count);
      is_outside = expression.apply("|", {is_outside, is_beside});
    }
    return expression.apply("ifelse",
                            {expression.apply(kernels::cast_to(node.type()), {is_outside}),
                             lowering.value_of(node.inputs()[0], position),
                             lowering.value_of(node.inputs()[1], place)});
  }

  void vjp(const Backward& step) const override {
    const Array& values = step.inputs[1];
    if (Adjoints::wants(values)) {
      step.adjoints.add(values, view(step.adjoint(), mapping_, values.shape()));
    }
    if (Adjoints::wants(step.inputs[0])) {
      step.adjoints.add(step.inputs[0], Array::lazy(std::make_shared<Overlay>(*this),
                                                    {step.adjoint(), number_like(0, values)}));
    }
  }

 private:
  Mapping mapping_;
  Block block_;
};

}  // namespace

std::optional<Array> overlay(const Array& x, const Mapping& mapping, const Array& values) {
  const Mapping simple = simplified(mapping, values.length());
  const std::optional<Block> block = block_of(simple, values.length());
  if (!block) return std::nullopt;
  return Array::lazy(std::make_shared<Overlay>(simple, *block), {x, values});
}

}  // namespace clm
