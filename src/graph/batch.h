#pragma once

#include <optional>

#include "graph/views.h"

// What the batched forms of primitives work with. A batch is many problems of one shape, its
// slices, which take the same steps.
namespace clm {

// One value, in every slice of a batch.
class Slices {
 public:
  // A view that repeats the elements of each slice, perhaps times a shared array. It is far larger
  // than its source, and a product with a shared matrix need never form it.
  struct Broadcast {
    Array source;  // A column for each slice.
    Mapping mapping;
    std::optional<Array> factor = std::nullopt;
  };

  static Slices shared(const Array& value);
  // `all` holds slices of this shape, one after another.
  Slices(const Array& all, Shape shape);
  Slices(Broadcast broadcast, Shape shape);

  [[nodiscard]] bool is_shared() const { return is_shared_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Index length() const { return shape_.length(); }
  [[nodiscard]] Type type() const;
  [[nodiscard]] const Broadcast* broadcast() const;
  [[nodiscard]] Slices reshaped(Shape shape) const;
  // The slices with these numbers, from 0, of a value that is not shared.
  [[nodiscard]] Slices chosen(const Array& numbers) const;

  // The shared value, or else a matrix with a column for each slice.
  [[nodiscard]] Array array() const;
  // Such a matrix, even of a shared value.
  [[nodiscard]] Array columns(Index count) const;
  // The slices' own columns, side by side.
  [[nodiscard]] Array side_by_side() const;

 private:
  struct Elements {
    std::optional<Array> array;  // That of a broadcast is made when it is first asked for.
    std::optional<Broadcast> broadcast;
  };

  std::shared_ptr<Elements> elements_;
  Shape shape_;
  bool is_shared_;
};

struct Batch {
  Device& device;
  Index count;
  // Each has an element for each slice, which is not 0 if a step would raise an error there. Such a
  // slice goes on with values that mean nothing, so that the batch waits once for all its steps.
  std::vector<Array> failures = {};
};

// One application of a primitive to a batch. At least one input is not shared.
struct BatchStep {
  const std::shared_ptr<const Primitive>& primitive;
  const std::vector<Slices>& inputs;
  const std::vector<ArraySpec>& outputs;  // Of one slice.
  Batch& batch;

  [[nodiscard]] Index count() const { return batch.count; }
  [[nodiscard]] Array columns(std::size_t input) const { return inputs[input].columns(count()); }
  // The outputs, from arrays that hold their slices one after another.
  [[nodiscard]] std::vector<Slices> results(const std::vector<Array>& arrays) const;

  // For a primitive that treats each column of one input alike, and gives the first output's
  // columns from them. If the other inputs are shared, one application serves the batch.
  [[nodiscard]] bool shares_all_but(std::size_t input) const;
  [[nodiscard]] std::vector<Slices> on_all_columns(std::size_t input) const;
};

// The primitive's outputs in every slice. It is applied just once if all the inputs are shared.
std::vector<Slices> apply_batched(const std::shared_ptr<const Primitive>& primitive,
                                  const std::vector<Slices>& inputs, Batch& batch);

// view() and transpose() of each slice.
Slices view(const Slices& source, const Mapping& mapping, Shape shape);
Slices transpose(const Slices& x);

// The mapping that does for slices side by side what this one does for `length` positions of one,
// if there is such a mapping. What it maps into has slices of `stride` elements.
std::optional<Mapping> across_slices(const Mapping& mapping, Index length, Index stride);

// For each element of `count` columns of `length`, the number of its column times `stride`.
Array column_starts(Device& device, Index length, Index count, Index stride);

}  // namespace clm
