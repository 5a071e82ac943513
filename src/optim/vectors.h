#pragma once

#include <Eigen/Core>

#include "optim/device_vector.h"

// The algorithms are templates over HostVector and DeviceVector, which share Eigen's spelling.
// The functions here cover what Eigen has no word for.
namespace clm::optim {

using HostVector = Eigen::ArrayXd;

// A dot product that is only used to scale vectors, and so can stay where they are.
inline double inner(const HostVector& left, const HostVector& right) {
  return (left * right).sum();
}
inline DeviceVector inner(const DeviceVector& left, const DeviceVector& right) {
  return (left * right).lazy_sum();
}

inline HostVector filled_like(const HostVector& model, double value) {
  return HostVector::Constant(model.size(), value);
}
inline DeviceVector filled_like(const DeviceVector& model, double value) {
  return DeviceVector(
      Array::constant(value, model.array().type(), model.array().shape(), &model.array().device()));
}

// Computes a vector that will be kept, so that it holds on to no others.
inline void settle(const HostVector& /*vector*/) {}
inline void settle(const DeviceVector& vector) { vector.array().buffer(); }

inline DeviceVector to_device(const HostVector& vector, Device& device, Type type) {
  return DeviceVector(Array::uploaded(device, vector.data(), type, Shape::vector(vector.size())));
}
inline DeviceVector to_device(const DeviceVector& vector, Device& /*device*/, Type /*type*/) {
  return vector;
}

inline HostVector to_host(const Array& array) {
  HostVector vector(array.length());
  array.download(vector.data());
  return vector;
}

}  // namespace clm::optim
