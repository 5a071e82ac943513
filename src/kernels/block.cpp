#include "kernels/block.h"

#include "kernels/product.h"
#include "kernels/store.h"

namespace clm::kernels {
namespace {

Expression reading(const Block& block) {
  return Expression::reading(block.buffer, block.type, block.rows, block.mapping());
}

Expression as_stored(const Block& factor) {
  return reading(factor.is_transposed ? factor.transposed() : factor);
}

ProductShape shape_of(const Block& left, const Block& right, Symmetry symmetry) {
  return {left.rows,          right.columns,       left.columns,
          left.is_transposed, right.is_transposed, symmetry == Symmetry::symmetric};
}

}  // namespace

Block Block::zeros(Device& device, Type type, Index rows, Index columns) {
  Expression zero;
  zero.set_result(zero.scalar(type, 0));
  return {&device, store(device, zero, rows * columns), type, rows, columns};
}

void fill(const Block& to, Expression values) {
  if (to.length() == 0) return;
  values.set_target(values.map(values.position(), to.mapping()));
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
  const Expression::Value place = finish.map(finish.position(), from.mapping());
  finish.set_result(
      finish.apply("-", {finish.load(from.buffer, from.type, place), finish.supplied(from.type)}));
  finish.set_target(place);
  multiply(*from.device, shape_of(left, right, symmetry), as_stored(left), as_stored(right), finish,
           from.buffer);
}

}  // namespace clm::kernels
