#pragma once

#include <vector>

#include "kernels/expression.h"
#include "runtime/device.h"

namespace clm::kernels {

// A rectangle of a real matrix in a buffer, or its transpose, for algorithms that work in place.
struct Block {
  Device* device;
  Buffer buffer;
  Type type;
  Index rows;
  Index columns;
  Index stride = rows;  // Between the stored columns.
  Index offset = 0;
  bool is_transposed = false;

  static Block uninitialised(Device& device, Type type, Index rows, Index columns) {
    return {&device, device.allocate(type, rows * columns), type, rows, columns};
  }
  static Block zeros(Device& device, Type type, Index rows, Index columns);
  static Block uploaded(Device& device, Type type, const std::vector<double>& elements, Index rows);
  // The block must fill its buffer.
  [[nodiscard]] std::vector<double> downloaded() const;

  [[nodiscard]] Index length() const { return rows * columns; }
  [[nodiscard]] Index down() const { return is_transposed ? stride : 1; }
  [[nodiscard]] Index across() const { return is_transposed ? 1 : stride; }
  [[nodiscard]] Index at(Index row, Index column) const {
    return offset + row * down() + column * across();
  }
  [[nodiscard]] Mapping mapping() const { return {offset, down(), rows, across()}; }

  [[nodiscard]] Block part(Index row, Index column, Index part_rows, Index part_columns) const {
    return {device, buffer, type, part_rows, part_columns, stride, at(row, column), is_transposed};
  }
  // All that lies below and to the right of an element, with it.
  [[nodiscard]] Block from(Index row, Index column) const {
    return part(row, column, rows - row, columns - column);
  }
  [[nodiscard]] Block some_rows(Index first, Index count) const {
    return part(first, 0, count, columns);
  }
  [[nodiscard]] Block some_columns(Index first, Index count) const {
    return part(0, first, rows, count);
  }
  [[nodiscard]] Block transposed() const {
    return {device, buffer, type, columns, rows, stride, offset, !is_transposed};
  }
};

// The expression's rows must be the block's.
void fill(const Block& to, Expression values);
void copy(const Block& to, const Block& from);
Block copy_of(const Block& from);

// With `lower_half`, the result is symmetric and what becomes of its upper half does not matter.
enum class Symmetry { none, symmetric, lower_half };

Block product_of(const Block& left, const Block& right, Symmetry symmetry = Symmetry::none);
void subtract_product(const Block& from, const Block& left, const Block& right,
                      Symmetry symmetry = Symmetry::none);

}  // namespace clm::kernels
