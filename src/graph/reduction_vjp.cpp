#include "graph/kinks.h"
#include "graph/reductions.h"
#include "graph/scaled.h"
#include "graph/shorthand.h"

namespace clm {
namespace {

// The rows or the columns of a matrix, whichever a reduction ran along.
struct Lines {
  Shape shape;
  Axis axis;

  // One value for each line, repeated along it.
  [[nodiscard]] Array broadcast(const Array& values) const {
    return axis == Axis::each_row ? recycle(values, shape)
                                  : view(values, Mapping::repeating_each(shape.rows), shape);
  }

  [[nodiscard]] Array count(const Array& flags) const { return reduce(flags, Reducer::sum, axis); }
};

// Dividing the product by each element would fail at a zero, and where the product leaves the
// range.
Array of_product(const Array& factors, const Array& adjoint) {
  const Scaled before = Scaled::products_before(factors);
  const Scaled after = Scaled::products_before(reversed(factors)).reversed();
  return (before * after * Scaled(adjoint)).value();
}

// Tied extremes share the adjoint equally, as those of pmin() and pmax() do.
Array of_extreme(const Array& x, const Array& adjoint, const Lines& lines,
                 const kernels::Reduction& reduction) {
  x.compute();  // A value that another kernel computes again need not have the same last bit.
  const Array extreme = reduce(x, reduction.reducer, lines.axis, reduction.remove_missing);
  const Array is_extreme = apply("==", {x, lines.broadcast(extreme)});
  const Array ties = reduce(is_extreme, Reducer::sum, lines.axis, true);
  const Array shares = chain(lines.broadcast(apply("/", {adjoint, ties})), is_extreme);
  return Sweep::minds_kinks() ? with_kink_at_ties(shares, lines.broadcast(ties), x) : shares;
}

}  // namespace

Array reduction_vjp(const kernels::Reduction& reduction, const Array& input, const Array& adjoint) {
  const Lines lines{{Rank::matrix, reduction.rows, reduction.columns}, reduction.axis};
  const Array x = input.reshaped(lines.shape);
  const auto of_all_elements = [&] {
    switch (reduction.reducer) {
      case Reducer::mean: {
        const Array count = reduction.remove_missing
                                ? lines.count(apply("!", {apply("is.na", {x})}))
                                : number_like(static_cast<double>(reduction.extent()), adjoint);
        return lines.broadcast(apply("/", {adjoint, count}));
      }
      case Reducer::product:
        if (reduction.outputs() != 1) throw std::logic_error("only whole arrays have products");
        return of_product(
            flat(reduction.remove_missing ? apply("or_else", {x, number_like(1, x)}) : x),
            flat(lines.broadcast(adjoint)));
      case Reducer::min:
      case Reducer::max:
        return of_extreme(x, adjoint, lines, reduction);
      default:
        return lines.broadcast(adjoint);
    }
  };
  const Array amounts = of_all_elements().reshaped(lines.shape);
  return reduction.remove_missing ? zero_where(apply("is.na", {x}), amounts) : amounts;
}

}  // namespace clm
