#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "graph/elementwise.h"
#include "graph/reductions.h"
#include "runtime/transfer.h"
#include "sparse/reflections.h"

namespace clm::sparse {

inline Array stored(Array values) {
  values.compute();
  return values;
}

inline double dot(const Array& x, const Array& y) {
  return reduce_all(apply("*", {x, y}), Reducer::sum).number();
}

// What the vectors of one run of a solver share.
struct KrylovSpace {
  Reflections reflections;
  double least_norm;
};

// An array with the interface that ViennaCL's solver templates ask of a vector. So their steps
// fuse, and use the package's memory, counters and compiled kernels. Sums are stored at once.
class KrylovVector {
 public:
  using value_type = double;
  using size_type = std::size_t;

  KrylovVector(KrylovSpace& space, Array values) : space_(&space), values_(std::move(values)) {}
  [[nodiscard]] KrylovVector like(Array values) const { return {*space_, std::move(values)}; }

  [[nodiscard]] size_type size() const { return values_.length(); }
  [[nodiscard]] Array number(double value) const { return Array::constant(value, values_.type()); }
  [[nodiscard]] double norm() const {
    return std::max(std::sqrt(dot(array(), array())), space_->least_norm);
  }

  [[nodiscard]] Array array() const {
    if (!waiting_.empty()) values_ = stored(space_->reflections.applied(waiting_, values_));
    waiting_.clear();
    return weights_ ? apply("*", {values_, *weights_}) : values_;
  }

  // Weights are applied afresh for each reader, since fusion would store a product that two read.
  void weigh(const Array& weights) {
    *this = like(array());
    weights_ = weights;
  }

  // Waits, to be done together with the reflections that follow. `normal` gives up its elements.
  void reflect(const KrylovVector& normal, double beta) {
    if (!normal.reflection_) {
      normal.reflection_ = space_->reflections.add(normal.array(), beta);
      normal.values_ = zeros();
    }
    if (weights_ || std::count(waiting_.begin(), waiting_.end(), *normal.reflection_) > 0) {
      *this = like(array());
    }
    last_read_.reset();
    waiting_.push_back(*normal.reflection_);
  }

  void clear() { *this = like(zeros()); }

  // Takes the elements of `other` from `first` on.
  void copy_tail(const KrylovVector& other, size_type first) {
    replace(">=", first, other.array());
  }

  void copy_to(double* host, size_type first, size_type count) const {
    download(
        values_.device(),
        {array().buffer(), values_.type(), static_cast<Index>(count), static_cast<Index>(first)},
        host);
  }

  double operator()(size_type i) const {
    if (!last_read_ || last_read_->first != i) {
      double element = 0;
      copy_to(&element, i, 1);
      last_read_ = {i, element};
    }
    return last_read_->second;
  }

  struct Element {
    KrylovVector& owner;
    size_type i;

    operator double() const { return owner(i); }
    Element& operator=(double value) {
      owner.replace("==", i, owner.number(value));
      return *this;
    }
    void operator+=(double amount) {
      owner.replace("==", i, apply("+", {owner.array(), owner.number(amount)}));
    }
  };
  Element operator[](size_type i) { return {*this, i}; }

  friend KrylovVector operator*(double factor, const KrylovVector& x) {
    return x.like(apply("*", {x.number(factor), x.array()}));
  }
  KrylovVector operator+(const KrylovVector& other) const { return with("+", other.array()); }
  KrylovVector operator-(const KrylovVector& other) const { return with("-", other.array()); }
  void operator+=(const KrylovVector& other) { *this = *this + other; }
  void operator-=(const KrylovVector& other) { *this = *this - other; }
  void operator*=(double factor) { *this = with("*", number(factor)); }
  void operator/=(double divisor) { *this = with("/", number(divisor)); }

 private:
  [[nodiscard]] Array zeros() const {
    return Array::constant(0, values_.type(), values_.shape(), &values_.device());
  }

  [[nodiscard]] KrylovVector with(const char* operation, const Array& operand) const {
    return like(stored(apply(operation, {array(), operand})));
  }

  void replace(const char* comparison, size_type i, const Array& values) {
    const Array is_chosen =
        apply(comparison, {Array::positions(values_.shape(), &values_.device()),
                           Array::constant(static_cast<double>(i), Type::index)});
    *this = like(stored(apply("ifelse", {is_chosen, values, array()})));
  }

  KrylovSpace* space_;
  mutable Array values_;
  mutable std::vector<std::size_t> waiting_;  // Reflections, which come before the weights.
  std::optional<Array> weights_;
  mutable std::optional<std::size_t> reflection_;  // Whose normal this is.
  mutable std::optional<std::pair<size_type, double>> last_read_;
};

}  // namespace clm::sparse
