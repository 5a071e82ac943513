#pragma once

#include <utility>
#include <vector>

#include "optim/dense.h"
#include "optim/inverse_hessian.h"
#include "optim/vectors.h"

namespace clm::optim {

// A symmetric matrix on the host: a diagonal or dense base plus terms s z' + z s'.
class HostMatrix {
 public:
  // It computes in double; `type` is that of the released matrix.
  HostMatrix(Index size, Type type) : size_(size), type_(type) {}

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index terms() const { return static_cast<Index>(terms_.size()); }
  [[nodiscard]] bool is_dense() const { return dense_.size() != 0; }
  [[nodiscard]] static bool has_room(bool /*to_fold*/) { return true; }

  void set_diagonal(const HostVector& diagonal) {
    diagonal_ = diagonal;
    dense_.resize(0, 0);
    terms_.clear();
  }

  void set(Square matrix) {
    dense_ = std::move(matrix);
    terms_.clear();
    fold(1);  // As on a device, only the lower triangle counts.
  }

  // Without its scale.
  void set(const InverseHessian& matrix) {
    Square dense(size_, size_);
    const bool is_whole = matrix.is_dense() && !matrix.terms;
    (is_whole ? matrix.base : InverseHessian{matrix.base, matrix.terms}.expanded())
        .download(dense.data());
    set(std::move(dense));
  }

  void add(const HostVector& s, const HostVector& z) { terms_.emplace_back(s, z); }

  static void start_times(const HostVector& /*first*/, const HostVector& /*second*/) {}

  [[nodiscard]] std::pair<HostVector, HostVector> times(const HostVector& first,
                                                        const HostVector& second) const {
    return {times(first), times(second)};
  }

  void fold(double scale) {
    if (!is_dense()) dense_ = diagonal_.matrix().asDiagonal();
    auto lower = dense_.selfadjointView<Eigen::Lower>();
    for (const auto& [s, z] : terms_) lower.rankUpdate(s.matrix(), z.matrix());
    dense_ = Eigen::MatrixXd(lower) * scale;
    terms_.clear();
  }

  InverseHessian release(double scale) {
    fold(scale);
    return {Array::on_host(dense_.data(), Layout::r, type_, Shape::matrix(size_, size_))};
  }

 private:
  [[nodiscard]] HostVector times(const HostVector& x) const {
    HostVector result = is_dense() ? HostVector(dense_.transpose().lazyProduct(x.matrix()))
                                   : HostVector(diagonal_ * x);
    for (const auto& [s, z] : terms_) result += s * inner(z, x) + z * inner(s, x);
    return result;
  }

  Index size_;
  Type type_;
  HostVector diagonal_;
  Eigen::MatrixXd dense_;
  std::vector<std::pair<HostVector, HostVector>> terms_;
};

}  // namespace clm::optim
