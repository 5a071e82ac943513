#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "graph/reductions.h"

// Arithmetic on arrays that may be split between devices, so that a statistic is written once.
namespace clm::statistics {

// Blocks of rows: one, unless the array is split. Operands must be split in the same places.
struct Blocks {
  Blocks(const Array& whole) : pieces{whole} {}
  Blocks(std::vector<Array> rows, bool split) : pieces(std::move(rows)), is_split(split) {}

  [[nodiscard]] const Array& whole() const { return pieces.front(); }  // If it is not split.
  [[nodiscard]] Type type() const { return pieces.front().type(); }
  [[nodiscard]] Index columns() const { return pieces.front().columns(); }
  [[nodiscard]] Index rows() const;

  template <typename Change>
  [[nodiscard]] Blocks each(const Change& change) const {
    Blocks result = *this;
    for (Array& piece : result.pieces) piece = change(piece);
    return result;
  }

  std::vector<Array> pieces;
  bool is_split = false;
};

struct Missing {};

// Blocks or a number. A whole number changes no type, and a real one takes that of the blocks.
struct Operand {
  Operand(Blocks value) : blocks(std::move(value)) {}
  Operand(const Array& value) : blocks(value) {}
  Operand(int value) : number(value), type(Type::integer) {}
  Operand(double value) : number(value) {}
  Operand(Missing) : number(double_na()), type(Type::logical) {}

  std::optional<Blocks> blocks;
  double number = 0;
  std::optional<Type> type;
};

// A row of the operation table.
Blocks map(std::string_view operation, std::initializer_list<Operand> operands);

inline Blocks operator+(const Operand& x, const Operand& y) { return map("+", {x, y}); }
inline Blocks operator-(const Operand& x, const Operand& y) { return map("-", {x, y}); }
inline Blocks operator*(const Operand& x, const Operand& y) { return map("*", {x, y}); }
inline Blocks operator/(const Operand& x, const Operand& y) { return map("/", {x, y}); }
inline Blocks operator<(const Operand& x, const Operand& y) { return map("<", {x, y}); }
inline Blocks operator>(const Operand& x, const Operand& y) { return map(">", {x, y}); }
inline Blocks operator<=(const Operand& x, const Operand& y) { return map("<=", {x, y}); }
inline Blocks operator&(const Operand& x, const Operand& y) { return map("&", {x, y}); }
inline Blocks operator|(const Operand& x, const Operand& y) { return map("|", {x, y}); }
inline Blocks operator!(const Operand& x) { return map("!", {x}); }
inline Blocks equals(const Operand& x, const Operand& y) { return map("==", {x, y}); }
inline Blocks is_na(const Blocks& x) { return map("is.na", {x}); }
inline Blocks is_finite(const Blocks& x) { return map("is.finite", {x}); }
inline Blocks square(const Blocks& x) { return map("^", {x, 2}); }
inline Blocks where(const Blocks& test, const Operand& yes, const Operand& no) {
  return map("ifelse", {test, yes, no});
}

Blocks converted(const Blocks& x, Type type);
// Queues the work now, so that it is stored.
Blocks evaluated(const Blocks& x);

// A vector. That for the columns of a split array is on the current device.
Blocks totals(const Blocks& x, Reducer reducer, Axis axis, bool remove_missing = false);
// A scalar, likewise.
Array total(const Blocks& x, Reducer reducer, bool remove_missing = false);
// What totals() gave for each row or column, ready to be combined with `x`.
Blocks spread(const Blocks& values, const Blocks& x, Axis axis);
// t(x) %*% y.
Array cross_product(const Blocks& x, const Blocks& y);

// These wait for the device, and may read what is traced. Missing flags count as false.
double peek(const Blocks& x, Reducer reducer);
bool any(const Blocks& flags);
bool all(const Blocks& flags);

}  // namespace clm::statistics
