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

inline HostVector positions_like(const HostVector& model) {
  return HostVector::LinSpaced(model.size(), 0, static_cast<double>(model.size() - 1));
}
inline DeviceVector positions_like(const DeviceVector& model) {
  const Array& array = model.array();
  return DeviceVector(cast(Array::positions(array.shape(), &array.device()), array.type()));
}

// Numbers between -1 and 1 with no pattern that a problem could share. They leave R's seed alone.
template <typename Vector>
Vector scattered_like(const Vector& model, int seed) {
  return (((positions_like(model) + 1.0) * (1.37 + 0.23 * seed)).sin() * 977.0).sin();
}

template <typename Vector>
bool is_finite(const Vector& vector) {
  return static_cast<Index>(vector.isFinite().count()) == vector.size();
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

inline const HostVector& on_host(const HostVector& vector) { return vector; }
inline HostVector on_host(const DeviceVector& vector) { return to_host(vector.array()); }

inline HostVector placed_like(const HostVector& /*model*/, HostVector values) { return values; }
inline DeviceVector placed_like(const DeviceVector& model, const HostVector& values) {
  return to_device(values, model.array().device(), model.array().type());
}

}  // namespace clm::optim
