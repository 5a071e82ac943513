#include "graph/selection.h"

#include "graph/elementwise.h"
#include "graph/views.h"

namespace clm {

Selection Selection::listed(const Array& positions, bool may_be_missing) {
  return {positions, positions.shape(), may_be_missing};
}

Selection Selection::crossing(const Selection& rows, const Selection& columns, Index matrix_rows,
                              Device& device) {
  const Shape shape = Shape::matrix(rows.shape_.length(), columns.shape_.length());
  if (shape.length() == 0) return regular({}, shape);
  const auto* down = std::get_if<Mapping>(&rows.where_);
  const auto* across = std::get_if<Mapping>(&columns.where_);
  if (down != nullptr && across != nullptr && down->period == 0 && across->period == 0) {
    return regular({down->offset + across->offset * matrix_rows, down->inner, shape.rows,
                    across->inner * matrix_rows},
                   shape);
  }
  const Array row = recycle(rows.positions(device), shape);
  const Array column = spread_across_columns(columns.positions(device), shape.rows);
  const Array stride = Array::constant(static_cast<double>(matrix_rows), Type::index);
  if (!rows.may_be_missing_ && !columns.may_be_missing_) {
    return listed(apply("stride", {row, column, stride}), false);
  }
  return listed(apply("+", {row, apply("*", {column, stride})}), true);
}

Array Selection::positions(Device& device) const {
  const auto* mapping = std::get_if<Mapping>(&where_);
  if (mapping == nullptr) return std::get<Array>(where_);
  return view(Array::positions(Shape::longest_vector(), &device), *mapping, shape_);
}

Array Selection::read(const Array& x) const {
  if (const auto* mapping = std::get_if<Mapping>(&where_)) return view(x, *mapping, shape_);
  const auto& listed = std::get<Array>(where_);
  if (!may_be_missing_) return gather(x, listed);
  Array missing = Array::constant(double_na(), x.type(), shape_, &x.device());
  if (x.length() == 0) return missing;
  const Array present = gather(x, apply("or_else", {listed, Array::constant(0, Type::index)}));
  return apply("ifelse", {apply("is.na", {listed}), missing, present});
}

}  // namespace clm
