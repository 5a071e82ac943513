// The batched forms of products, and of reductions, since a matrix times a vector is one.
#include <algorithm>

#include "graph/batch.h"
#include "graph/product_primitive.h"
#include "graph/products.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "kernels/batched.h"

namespace clm {
namespace {

// A shared matrix whose rows, or columns, each slice multiplies by weights of its own.
struct Weighted {
  Array matrix;
  std::optional<Array> weights;  // A column for each slice. There are none if `x` is shared.
};

std::optional<Weighted> as_weighted(const Slices& x, Axis axis) {
  if (x.is_shared()) return Weighted{x.array(), std::nullopt};
  const Slices::Broadcast* broadcast = x.broadcast();
  if (broadcast == nullptr || !broadcast->factor) return std::nullopt;
  const Shape& shape = x.shape();
  const Mapping& mapping = broadcast->mapping;
  const bool by_rows = axis == Axis::each_row;
  const bool fits = mapping.offset == 0 && mapping.period == shape.rows &&
                    mapping.inner == (by_rows ? 1 : 0) && mapping.outer == (by_rows ? 0 : 1) &&
                    broadcast->source.rows() == (by_rows ? shape.rows : shape.columns);
  if (!fits) return std::nullopt;
  return Weighted{broadcast->factor->reshaped(shape), broadcast->source};
}

// A factor of a product, as it is given.
struct Factor {
  Slices value;
  bool depth_is_rows;

  // With the depth along its columns, or down its rows.
  [[nodiscard]] Slices wide() const { return depth_is_rows ? transpose(value) : value; }
  [[nodiscard]] Slices tall() const { return depth_is_rows ? value : transpose(value); }

  // Wide, with its weights along the depth.
  [[nodiscard]] std::optional<Weighted> weighted() const {
    auto found = as_weighted(value, depth_is_rows ? Axis::each_row : Axis::each_column);
    if (found && depth_is_rows) found->matrix = transpose(found->matrix);
    return found;
  }
};

// Each slice of crossprod(X, w * X) is a weighted sum of the same outer products of rows.
Array sum_of_outer_products(const Weighted& left, const Weighted& right) {
  const Array weights = left.weights && right.weights ? apply("*", {*left.weights, *right.weights})
                        : left.weights                ? *left.weights
                                                      : right.weights.value();
  return multiply(outer_products(left.matrix, right.matrix), weights);
}

}  // namespace

Array outer_products(const Array& left, const Array& right) {
  const Index rows = left.rows();
  const Shape outer = Shape::vector(rows * right.rows());
  const Array down = view(Slices(left, Shape::vector(rows)), Mapping::cycling(rows), outer).array();
  const Array across = spread_across_columns(right, rows);
  return apply("*", {down, across}, down.shape());
}

std::vector<Slices> Product::batched(const BatchStep& step) const {
  const auto factor = [&](const Slices& value, Index width, bool depth_is_rows) {
    return Factor{value.reshaped(depth_is_rows ? Shape::matrix(shape_.depth, width)
                                               : Shape::matrix(width, shape_.depth)),
                  depth_is_rows};
  };
  const Factor left = factor(step.inputs.front(), shape_.rows, shape_.left_transposed);
  const Factor right = factor(step.inputs.back(), shape_.columns, !shape_.right_transposed);
  const bool is_product = shape_.term == kernels::Term::product;

  // In a narrower batch the outer products would be larger than the factors.
  if (is_product && std::max(shape_.rows, shape_.columns) <= step.count()) {
    const std::optional<Weighted> first = left.weighted();
    const std::optional<Weighted> second = right.weighted();
    if (first && second) return step.results({sum_of_outer_products(*first, *second)});
  }
  const auto with_all = [&](const Factor& shared, const Factor& own) {
    const Array x = shared.wide().array();
    const Array y = own.tall().side_by_side();
    return is_product ? multiply(x, y) : pairwise(x, transpose(y), shape_.term, shape_.exponent);
  };
  if (left.value.is_shared()) return step.results({with_all(left, right)});
  if (right.value.is_shared()) {
    return {transpose(Slices(with_all(right, left), Shape::matrix(shape_.columns, shape_.rows)))};
  }

  Device& device = step.batch.device;
  if (!kernels::suits_batched_product(device, step.count(), shape_)) return Deferred::batched(step);
  const Type type = left.value.type();
  Buffer out = kernels::multiply_each(device, type, shape_, step.count(),
                                      left.value.array().buffer(), right.value.array().buffer());
  return step.results({Array::stored(device, std::move(out), type,
                                     Shape::matrix(shape_.rows * shape_.columns, step.count()))});
}

std::vector<Slices> Reduce::batched(const BatchStep& step) const {
  const auto& [reducer, axis, rows, columns, remove_missing] = reduction_;
  const Factor x{step.inputs[0].reshaped(Shape::matrix(rows, columns)), axis == Axis::each_column};
  if (reducer == Reducer::sum && !remove_missing && is_real(element_)) {
    if (const std::optional<Weighted> found = x.weighted()) {
      return step.results({multiply(found->matrix, found->weights.value())});
    }
  }
  return step.results(
      {reduce(x.tall().side_by_side(), reducer, Axis::each_column, remove_missing)});
}

}  // namespace clm
