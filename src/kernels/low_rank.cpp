#include "kernels/low_rank.h"

#include <algorithm>

#include "kernels/product.h"
#include "kernels/source.h"
#include "kernels/tuning.h"

namespace clm::kernels {
namespace {

constexpr Index coalesced_rows = 32;
constexpr Index widest_tile = 64;

Index tile_side(const Description& description, Type type) {
  Index side = widest_tile;
  while (side > 2 && (2 * side > description.max_group_size ||
                      bytes_of(type, side * (side + 5)) > description.local_memory)) {
    side /= 2;
  }
  return side;
}

Expression::Value base_element(Expression& finish, const LowRank& matrix) {
  if (matrix.is_dense) return finish.load(matrix.base, matrix.type, finish.position());
  const Expression::Value on_diagonal =
      finish.apply(cast_to(matrix.type), {finish.apply("==", {finish.row(), finish.column()})});
  return finish.apply("*", {on_diagonal, finish.load(matrix.base, matrix.type, finish.row())});
}

}  // namespace

Buffer multiply_pair(Device& device, const LowRank& matrix) {
  const auto& [type, size, base, is_dense, terms, count] = matrix;
  const StreamTuning tuning = stream_tuning(device.description());
  const Index rows = std::min(coalesced_rows, tuning.group_size);
  const Index side = tile_side(device.description(), type);
  Source source;
  source.define("GROUP", tuning.group_size)
      .define("SERIAL_ITEMS", static_cast<Index>(tuning.serial_items))
      .define("ROWS", rows)
      .define("TILE", side)
      .use_type(type)
      .include("low_rank.cl");

  const Index tiles = is_dense ? ceil_div(size, side) : 0;
  const Buffer parts = is_dense ? device.allocate(type, 2 * size * tiles) : nullptr;
  if (is_dense) {
    device.launch(source.kernel(device, "dense_parts"), {2 * side, tiles + 1, ceil_div(tiles, 2)},
                  Arguments(parts, base, terms, size, count));
  }
  // In few sizes, so that the pool has one.
  const Buffer dots = device.allocate(type, 4 * power_of_two_at_least(std::max(count, size)));
  device.launch(source.kernel(device, "term_dots"), {tuning.group_size, count},
                Arguments(dots, terms, size, count));
  Buffer out = device.allocate(type, 2 * size);
  device.launch(source.kernel(device, "add_up"), {tuning.group_size, ceil_div(size, rows)},
                Arguments(out, base, parts, tiles, dots, terms, size, count));
  return out;
}

void fold(Device& device, LowRank& matrix, double scale) {
  const Type type = matrix.type;
  const Index size = matrix.size;
  Expression partners(size);
  const Expression::Value partner = partners.map(partners.column(), swapping_neighbours);
  partners.set_result(
      partners.load(matrix.terms, type,
                    partners.apply("stride", {partners.row(), partner, partners.index(size)})));

  Expression finish(size);
  const Expression::Value sum =
      finish.apply("+", {base_element(finish, matrix), finish.supplied(type)});
  finish.set_result(finish.apply("*", {sum, finish.scalar(type, scale)}));

  const Buffer dense = matrix.is_dense ? matrix.base : device.allocate(type, size * size);
  const Uninterrupted whole;
  multiply(device, {size, size, 2 * matrix.count, false, true, true},
           Expression::reading(matrix.terms, type, size), partners, finish, dense);
  matrix.base = dense;
  matrix.is_dense = true;
  matrix.count = 0;
}

}  // namespace clm::kernels
