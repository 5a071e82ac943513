#include "kernels/block.h"

#include "kernels/product.h"
#include "kernels/store.h"
#include "runtime/transfer.h"

namespace clm::kernels {
namespace {

// Expression::map() would give a stride of 1 a kernel of its own.
Expression::Value place_in(Expression& expression, const Block& block) {
  if (block.is_transposed) return expression.map(expression.position(), block.mapping());
  const Expression::Value in_first_column =
      expression.apply("offset", {expression.index(block.offset), expression.row()});
  return expression.apply("stride",
                          {in_first_column, expression.column(), expression.index(block.stride)});
}

Expression reading(const Block& block) {
  Expression expression(block.rows);
  expression.set_result(expression.load(block.buffer, block.type, place_in(expression, block)));
  return expression;
}

Expression as_stored(const Block& factor) {
  return reading(factor.is_transposed ? factor.transposed() : factor);
}

ProductShape shape_of(const Block& left, const Block& right, Symmetry symmetry) {
  ProductShape shape{left.rows, right.columns, left.columns, left.is_transposed,
                     right.is_transposed};
  shape.symmetric = symmetry != Symmetry::none;
  shape.needs_only_lower = symmetry == Symmetry::lower_half;
  return shape;
}

}  // namespace

Block Block::zeros(Device& device, Type type, Index rows, Index columns) {
  Expression zero;
  zero.set_result(zero.scalar(type, 0));
  return {&device, store(device, zero, rows * columns), type, rows, columns};
}

Block Block::uploaded(Device& device, Type type, const std::vector<double>& elements, Index rows) {
  Block block = uninitialised(device, type, rows, static_cast<Index>(elements.size()) / rows);
  upload(device, {block.buffer, type, block.length()}, elements.data());
  return block;
}

std::vector<double> Block::downloaded() const {
  std::vector<double> elements(length());
  download(*device, {buffer, type, length()}, elements.data());
  return elements;
}

void fill(const Block& to, Expression values) {
  if (to.length() == 0) return;
  values.set_target(place_in(values, to));
  store(*to.device, values, to.length(), to.buffer);
}

void copy(const Block& to, const Block& from) { fill(to, reading(from)); }

Block copy_of(const Block& from) {
  Block result = Block::uninitialised(*from.device, from.type, from.rows, from.columns);
  copy(result, from);
  return result;
}

Block product_of(const Block& left, const Block& right, Symmetry symmetry) {
  return {
      left.device,
      multiply(*left.device, shape_of(left, right, symmetry), as_stored(left), as_stored(right)),
      left.type, left.rows, right.columns};
}

void subtract_product(const Block& from, const Block& left, const Block& right, Symmetry symmetry) {
  if (from.length() == 0 || left.columns == 0) return;
  Expression finish(from.rows);
  const Expression::Value place = place_in(finish, from);
  finish.set_result(
      finish.apply("-", {finish.load(from.buffer, from.type, place), finish.supplied(from.type)}));
  finish.set_target(place);
  multiply(*from.device, shape_of(left, right, symmetry), as_stored(left), as_stored(right), finish,
           from.buffer);
}

}  // namespace clm::kernels
