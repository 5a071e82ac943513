#pragma once

#include <utility>

#include "kernels/low_rank.h"
#include "optim/dense.h"
#include "optim/inverse_hessian.h"
#include "optim/vectors.h"

namespace clm::optim {

// HostMatrix's counterpart on a device, for vectors on either side.
class DeviceMatrix {
 public:
  DeviceMatrix(Device& device, Index size, Type type);

  [[nodiscard]] Index size() const { return matrix_.size; }
  [[nodiscard]] Index terms() const { return matrix_.count; }
  [[nodiscard]] bool is_dense() const { return matrix_.is_dense; }
  // Whether the device has the memory for a fold, or else for another term.
  [[nodiscard]] bool has_room(bool to_fold) const;

  template <typename Vector>
  void set_diagonal(const Vector& diagonal) {
    set_base(to_device(diagonal, device_, matrix_.type).array().buffer(), false);
  }
  void set(const Square& matrix);
  // Without its scale.
  void set(const InverseHessian& matrix);

  void add(const HostVector& s, const HostVector& z);
  void add(const DeviceVector& s, const DeviceVector& z);

  // Unless the matrix changes first, the next times() gives these products.
  template <typename Vector>
  void start_times(const Vector& first, const Vector& second) {
    append(first, second);
    started_ = kernels::multiply_pair(device_, matrix_);
    device_.flush();
  }

  std::pair<HostVector, HostVector> times(const HostVector& first, const HostVector& second);
  std::pair<DeviceVector, DeviceVector> times(const DeviceVector& first,
                                              const DeviceVector& second);

  void fold(double scale);

  InverseHessian release(double scale);

 private:
  void set_base(Buffer base, bool is_dense);
  [[nodiscard]] Index needed_capacity() const;
  // These put two columns after the terms.
  void append(const HostVector& first, const HostVector& second);
  void append(const DeviceVector& first, const DeviceVector& second);
  void make_room();

  Device& device_;
  kernels::LowRank matrix_;
  Buffer started_;
  Index capacity_ = 0;  // In pairs of columns.
};

}  // namespace clm::optim
