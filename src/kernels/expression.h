#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/operations.h"
#include "runtime/pool.h"

namespace clm::kernels {

// Sends position i to `offset + i % period * inner + i / period * outer`, or with no period to
// `offset + i * inner`. Transposes, recycling, blocks and diagonals are all of this form.
struct Mapping {
  Index offset = 0;
  Index inner = 1;
  Index period = 0;
  Index outer = 0;

  static Mapping transposing(Index rows, Index columns) { return {0, rows, columns, 1}; }
  static Mapping cycling(Index length) { return {0, 1, length, 0}; }
  static Mapping repeating_each(Index times) { return {0, 0, times, 1}; }
  static Mapping block(Index offset, Index rows, Index stride) { return {offset, 1, rows, stride}; }

  // Whether neighbours in the source lie a period apart.
  [[nodiscard]] bool transposes() const { return period > 1 && inner > 1 && outer == 1; }
};

// The multiplier and shift with which prelude.cl divides by a number fixed for the launch.
struct Divisor {
  explicit Divisor(Index divisor);
  std::uint64_t multiplier;
  std::uint64_t shift = 0;
};

// Straight-line code that gives one element for each position of a launch. Its scalars and buffers
// are kernel arguments, so expressions of one structure share a kernel.
class Expression {
 public:
  // Names the result of a step or, from `first_scalar` up, a scalar.
  using Value = std::uint16_t;
  static constexpr Value first_scalar = 0x8000;

  // The launch supplies the first four: `supplied` is the element of a product being stored.
  enum class Code : std::uint8_t { position, row, column, supplied, load, apply };

  struct Step {
    Code code;
    Type type;             // The type loaded, supplied or computed in.
    std::uint16_t detail;  // The buffer's place or the operation's id.
    std::array<Value, max_arity> operands;

    [[nodiscard]] const Operation& operation() const { return all_operations()[detail]; }
    [[nodiscard]] int arity() const;
    [[nodiscard]] Type result_type() const;
  };

  struct Scalar {
    Type type;
    std::uint64_t bits;  // As held in a register, in the first bytes.
  };

  struct Input {
    Type type;
    Buffer buffer;
  };

  // A value that is also stored, at the position, by each kernel that computes the expression.
  struct SideOutput {
    Value value;
    Buffer buffer;
  };

  struct Cell {
    Value row;
    Value column;
  };

  // `rows` relates positions to rows and columns. If it is 0, the first mapping chooses it.
  explicit Expression(Index rows = 0) : rows_(rows) {}

  // The elements of a buffer, in order or as mapped.
  static Expression reading(const Buffer& buffer, Type type, Index rows = 0,
                            const std::optional<Mapping>& mapping = std::nullopt);

  Value position() { return add({Code::position, Type::index, 0, {}}); }
  Value row() { return add({Code::row, Type::index, 0, {}}); }
  Value column() { return add({Code::column, Type::index, 0, {}}); }
  Value supplied(Type type) { return add({Code::supplied, type, 0, {}}); }
  Value scalar(Type type, double value);
  Value index(Index value);
  Value load(const Buffer& buffer, Type type, Value position);
  // Between a position in a matrix of `rows` rows and its row and column. Each is found once.
  Cell cell_of(Value position, Index rows);
  Value position_of(Cell cell, Index rows);
  Value map(Value position, const Mapping& mapping);
  // The operands must all have the type to compute in.
  Value apply(const Operation& operation, const std::vector<Value>& operands);
  Value apply(std::string_view name, const std::vector<Value>& operands);

  // Only a reduction takes several results.
  void set_result(Value value) { results_.assign(1, value); }
  void add_result(Value value) { results_.push_back(value); }
  void add_side_output(Value value, Buffer buffer) {
    side_outputs_.push_back({value, std::move(buffer)});
  }
  // Where the result is stored, if not at its position. Nothing is stored at a negative one, or NA.
  void set_target(Value position) { target_ = position; }

  [[nodiscard]] Value result() const { return results_.front(); }
  [[nodiscard]] const std::vector<Value>& results() const { return results_; }
  [[nodiscard]] const std::vector<SideOutput>& side_outputs() const { return side_outputs_; }
  [[nodiscard]] std::optional<Value> target() const { return target_; }
  [[nodiscard]] Type type_of(Value value) const;
  [[nodiscard]] Type type() const { return type_of(result()); }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const std::vector<Scalar>& scalars() const { return scalars_; }
  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }

  [[nodiscard]] bool reads_transposed() const { return reads_transposed_; }
  [[nodiscard]] bool may_warn() const;
  [[nodiscard]] bool uses(Type type) const;
  [[nodiscard]] Cost cost() const;
  // About how many arithmetic operations one position takes as long as.
  [[nodiscard]] double work() const;
  // Whether its result is an element of a buffer, unchanged.
  [[nodiscard]] bool is_load() const {
    return result() < first_scalar && steps_[result()].code == Code::load;
  }
  // Whether it is only the elements of one buffer, in order.
  [[nodiscard]] bool is_plain() const;

  // Equal for expressions that generate the same code.
  [[nodiscard]] std::string structure() const;
  // A copy for generating that code, which keeps no memory alive.
  [[nodiscard]] Expression without_buffers() const;

 private:
  struct KnownCell {
    Value position;
    Index rows;
    Cell cell;
  };

  Value add(const Step& step);
  Value add_scalar(Type type, std::uint64_t bits);
  Value advance(Value start, Value count, Index stride);

  std::vector<Step> steps_;
  std::vector<Scalar> scalars_;
  std::vector<Input> inputs_;
  std::vector<KnownCell> cells_;
  std::vector<Value> results_;
  std::vector<SideOutput> side_outputs_;
  std::optional<Value> target_;
  Index rows_;
  bool reads_transposed_ = false;
};

}  // namespace clm::kernels
