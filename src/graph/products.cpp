#include "graph/products.h"

#include "graph/elementwise.h"
#include "graph/product_primitive.h"
#include "graph/reductions.h"
#include "graph/views.h"
#include "runtime/error.h"

namespace clm {
namespace {

const char* name_of(ProductForm form) {
  if (form == ProductForm::plain) return "%*%";
  return form == ProductForm::cross ? "crossprod" : "tcrossprod";
}

Shape as_row(const Shape& vector) { return Shape::matrix(1, vector.length()); }
Shape as_column(const Shape& vector) { return Shape::matrix(vector.length(), 1); }

Index left_depth(ProductForm form, const Shape& left) {
  return form == ProductForm::cross ? left.rows : left.columns;
}

Index right_depth(ProductForm form, const Shape& right) {
  return form == ProductForm::transposed_cross ? right.columns : right.rows;
}

// Base R's rules, which let a vector lie either way in some places and not in others.
std::pair<Shape, Shape> as_matrices(ProductForm form, const Shape& left, const Shape& right) {
  if (left.is_matrix() && right.is_matrix()) return {left, right};
  if (left.is_matrix()) {
    const bool along = right.length() == left_depth(form, left);
    if (form != ProductForm::transposed_cross)
      return {left, along ? as_column(right) : as_row(right)};
    return {left, left.rows == 1 ? as_row(right) : as_column(right)};
  }
  if (right.is_matrix()) {
    const bool along = left.length() == right_depth(form, right);
    return {along && form != ProductForm::cross ? as_row(left) : as_column(left), right};
  }
  if (form == ProductForm::transposed_cross) return {as_column(left), as_column(right)};
  return {form == ProductForm::cross ? as_column(left) : as_row(left),
          left.length() == 1 ? as_row(right) : as_column(right)};
}

// A product with a vector is bound by memory, so it is a reduction, which fuses with more.
Array times_vector(const Array& matrix, const Array& vector) {
  if (const std::optional<Array> original = untransposed(matrix)) {
    return reduce(apply("*", {*original, vector}, original->shape()), Reducer::sum,
                  Axis::each_column);
  }
  return paired_dots(matrix, spread_across_columns(vector, matrix.rows()));
}

// Whether `scaled` is `x` times one weight for each position of the depth.
bool is_weighted(const Array& scaled, const Array& x, bool by_rows) {
  const auto* elementwise = scaled.node()->as<Elementwise>();
  if (elementwise == nullptr || elementwise->name() != "*") return false;
  const std::vector<NodePtr>& factors = scaled.node()->inputs();
  if (factors[0] != x.node() && factors[1] != x.node()) return false;
  return are_weights({factors[factors[0] == x.node() ? 1 : 0], x.shape()}, by_rows);
}

Array tiled(const Array& left, const Array& right, kernels::Term term, double exponent) {
  const Type type = real_type({left, right});
  const Shape shape = Shape::matrix(left.rows(), right.columns());
  const std::optional<Array> left_original = untransposed(left);
  const std::optional<Array> right_original = untransposed(right);
  const Array first = left_original.value_or(left);
  const Array second = right_original.value_or(right);
  const bool same = first.node() == second.node();
  const bool by_rows = left_original.has_value();
  const bool symmetric =
      first.shape() == second.shape() && by_rows != right_original.has_value() &&
      (same || (term == kernels::Term::product &&
                (is_weighted(first, second, by_rows) || is_weighted(second, first, by_rows))));
  const kernels::ProductShape plan{shape.rows,
                                   shape.columns,
                                   left.columns(),
                                   left_original.has_value(),
                                   right_original.has_value(),
                                   symmetric,
                                   term,
                                   exponent};
  const Array real_first = cast(first, type);
  const auto primitive = std::make_shared<Product>(plan);
  if (same && symmetric) return Array::lazy(primitive, {real_first});
  return Array::lazy(primitive, {real_first, same ? real_first : cast(second, type)});
}

}  // namespace

bool are_weights(const Array& x, bool by_rows) {
  const auto* view = x.node()->as<View>();
  return view != nullptr && view->mapping().period == x.rows() &&
         (by_rows ? view->mapping().outer : view->mapping().inner) == 0;
}

std::pair<Shape, Shape> factor_shapes(ProductForm form, const Shape& left, const Shape& right) {
  const std::pair<Shape, Shape> shapes = as_matrices(form, left, right);
  if (left_depth(form, shapes.first) != right_depth(form, shapes.second)) {
    fail(ErrorKind::shape, name_of(form), "non-conformable arguments: ", left, " and ", right,
         "; the first's ", form == ProductForm::cross ? "rows" : "columns", " must be as many as ",
         "the second's ", form == ProductForm::transposed_cross ? "columns" : "rows");
  }
  return shapes;
}

Array product(ProductForm form, const Array& left, const Array& right) {
  const auto [left_shape, right_shape] = factor_shapes(form, left.shape(), right.shape());
  if (Device* device = shared_device(name_of(form), {left, right})) {
    left.node()->place(*device);
    right.node()->place(*device);
  }
  const Array first = left.reshaped(left_shape);
  const Array second = right.reshaped(right_shape);
  return multiply(form == ProductForm::cross ? transpose(first) : first,
                  form == ProductForm::transposed_cross ? transpose(second) : second);
}

Array multiply(const Array& left, const Array& right) {
  const Type type = real_type({left, right});
  const Shape shape = Shape::matrix(left.rows(), right.columns());
  const Index depth = left.columns();
  if (depth == 0 || shape.length() == 0) return Array::constant(0, type, shape, &left.device());
  if (depth == 1) {
    return apply("*", {cast(left, type), spread_across_columns(right, shape.rows)}, shape);
  }
  if (shape.columns == 1) return times_vector(left, cast(right, type)).reshaped(shape);
  if (shape.rows == 1) return times_vector(transpose(right), cast(left, type)).reshaped(shape);

  return tiled(left, right, kernels::Term::product, 0);
}

Array pairwise(const Array& x, const Array& y, kernels::Term term, double exponent) {
  if (x.columns() == 0) return multiply(x, transpose(y));
  return tiled(x, transpose(y), term, exponent);
}

Array paired_dots(const Array& x, const Array& y) {
  return reduce(apply("*", {cast(x, real_type({x, y})), y}, x.shape()), Reducer::sum,
                Axis::each_row);
}

}  // namespace clm
