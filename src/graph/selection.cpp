#include "graph/selection.h"

#include "graph/elementwise.h"

namespace clm {

Selection Selection::crossing(const Selection& rows, const Selection& columns, Index matrix_rows,
                              Device& device) {
  // The rows may stand for several dimensions, and so be more than those of an R matrix.
  const Shape shape{Rank::matrix, rows.shape().length(), columns.shape().length()};
  if (shape.length() == 0) return regular({}, shape);
  std::optional<Mapping> down = rows.form_.mapping;
  if (down) down = simplified(*down, shape.rows);
  const std::optional<Mapping>& across = columns.form_.mapping;
  if (down && across && across->period == 0) {
    const Index offset = down->offset + across->offset * matrix_rows;
    const Index leap = across->inner * matrix_rows;
    if (down->period == 0) return regular({offset, down->inner, shape.rows, leap}, shape);
    const bool keeps_pace =
        shape.rows % down->period == 0 && shape.rows / down->period * down->outer == leap;
    if (shape.columns == 1 || keeps_pace) {
      return regular({offset, down->inner, down->period, down->outer}, shape);
    }
  }
  const Array row = recycle(rows.positions(device), shape);
  const Array column = view(columns.positions(device), Mapping::repeating_each(shape.rows), shape);
  const Array stride = Array::constant(static_cast<double>(matrix_rows), Type::index);
  if (!rows.form_.may_be_missing && !columns.form_.may_be_missing) {
    return listed(apply("stride", {row, column, stride}), false);
  }
  return listed(apply("+", {row, apply("*", {column, stride})}), true);
}

Array Selection::positions(Device& device) const {
  if (!form_.mapping) return listed_.value();
  return view(Array::positions(Shape::longest_vector(), &device), *form_.mapping, shape());
}

Array Selection::read_or(const Array& x, double if_missing) const {
  if (form_.mapping) return view(x, *form_.mapping, shape());
  const Array& listed = listed_.value();
  if (!form_.may_be_missing) return gather(x, listed);
  Array missing = Array::constant(if_missing, x.type(), shape(), &x.device());
  if (x.length() == 0) return missing;
  const Array present = gather(x, apply("or_else", {listed, Array::constant(0, Type::index)}));
  return apply("ifelse", {apply("is.na", {listed}), missing, present});
}

}  // namespace clm
