#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "graph/elementwise.h"
#include "graph/reductions.h"

namespace clm::sparse {

inline Array stored(Array values) {
  values.compute();
  return values;
}

inline double dot(const Array& x, const Array& y) {
  return reduce_all(apply("*", {x, y}), Reducer::sum).number();
}

inline double epsilon_of(Type type) {
  return type == Type::float32 ? std::numeric_limits<float>::epsilon()
                               : std::numeric_limits<double>::epsilon();
}

// An array with the interface that ViennaCL's solver templates ask of a vector. So their steps
// fuse, and use the package's memory, counters and compiled kernels. Sums are stored at once.
class KrylovVector {
 public:
  using value_type = double;
  using size_type = std::size_t;

  KrylovVector(Array values, double least_norm)
      : values_(std::move(values)), least_norm_(least_norm) {}
  [[nodiscard]] KrylovVector like(Array values) const { return {std::move(values), least_norm_}; }

  [[nodiscard]] size_type size() const { return values_.length(); }
  [[nodiscard]] Array number(double value) const { return Array::constant(value, values_.type()); }
  [[nodiscard]] double norm() const {
    return std::max(std::sqrt(dot(array(), array())), least_norm_);
  }

  [[nodiscard]] Array array() const {
    return weights_ ? apply("*", {values_, *weights_}) : values_;
  }

  // Weights are applied afresh for each reader, since fusion would store a product that two read.
  void weigh(const Array& weights) {
    *this = like(array());
    weights_ = weights;
  }

  void clear() { *this = like(zeros()); }

  friend KrylovVector operator*(double factor, const KrylovVector& x) {
    return x.like(apply("*", {x.number(factor), x.array()}));
  }
  KrylovVector operator+(const KrylovVector& other) const { return with("+", other.array()); }
  KrylovVector operator-(const KrylovVector& other) const { return with("-", other.array()); }
  void operator+=(const KrylovVector& other) { *this = *this + other; }
  void operator-=(const KrylovVector& other) { *this = *this - other; }

 private:
  [[nodiscard]] Array zeros() const {
    return Array::constant(0, values_.type(), values_.shape(), &values_.device());
  }

  [[nodiscard]] KrylovVector with(const char* operation, const Array& operand) const {
    return like(stored(apply(operation, {array(), operand})));
  }

  Array values_;
  double least_norm_;
  std::optional<Array> weights_;
};

}  // namespace clm::sparse
