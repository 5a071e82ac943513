#include "optim/device_matrix.h"

#include <algorithm>

#include "graph/evaluate.h"
#include "graph/views.h"
#include "kernels/store.h"
#include "runtime/transfer.h"

namespace clm::optim {
namespace {

using kernels::Expression;

constexpr Index first_capacity = 40;

}  // namespace

DeviceMatrix::DeviceMatrix(Device& device, Index size, Type type)
    : device_(device), matrix_{type, size} {
  device.require_type(type, "gpuOptim");
}

bool DeviceMatrix::has_room(bool to_fold) const {
  if (terms() == 0 || (to_fold ? is_dense() : needed_capacity() == capacity_)) return true;
  const auto bytes_of_columns = [&](Index columns) {
    return bytes_of(matrix_.type, size() * columns);
  };
  const std::size_t bytes = bytes_of_columns(to_fold ? size() : 2 * needed_capacity());
  // A quarter is left for the objective.
  return bytes <= device_.description().max_buffer &&
         bytes + bytes_of_columns(2 * capacity_) <= device_.pool().limit() / 4 * 3;
}

void DeviceMatrix::set_base(Buffer base, bool is_dense) {
  matrix_.base = std::move(base);
  matrix_.is_dense = is_dense;
  matrix_.count = 0;
  started_ = nullptr;
}

void DeviceMatrix::set(const Square& matrix) {
  set(InverseHessian{
      Array::uploaded(device_, matrix.data(), matrix_.type, Shape::matrix(size(), size()))});
}

void DeviceMatrix::set(const InverseHessian& matrix) {
  // Copies, since folds and new terms write in place.
  const auto copy_of = [&](const Array& array) {
    const Array placed = cast(array.moved_to(device_), matrix_.type);
    return kernels::store(device_, fuse(placed.node()), placed.length());
  };
  set_base(copy_of(matrix.base), matrix.is_dense());
  if (!matrix.terms) return;
  matrix_.terms = copy_of(*matrix.terms);
  capacity_ = matrix_.count = matrix.terms->columns() / 2;
}

void DeviceMatrix::add(const HostVector& s, const HostVector& z) {
  append(s, z);
  ++matrix_.count;
}

void DeviceMatrix::add(const DeviceVector& s, const DeviceVector& z) {
  append(s, z);
  ++matrix_.count;
}

std::pair<HostVector, HostVector> DeviceMatrix::times(const HostVector& first,
                                                      const HostVector& second) {
  if (!started_) start_times(first, second);
  std::pair<HostVector, HostVector> products(size(), size());
  download(device_, {std::exchange(started_, nullptr), matrix_.type, 2 * size()},
           {products.first.data(), products.second.data()});
  return products;
}

std::pair<DeviceVector, DeviceVector> DeviceMatrix::times(const DeviceVector& first,
                                                          const DeviceVector& second) {
  if (!started_) start_times(first, second);
  const Array both = Array::stored(device_, std::exchange(started_, nullptr), matrix_.type,
                                   Shape::vector(2 * size()));
  return {DeviceVector(view(both, {0}, Shape::vector(size()))),
          DeviceVector(view(both, {size()}, Shape::vector(size())))};
}

void DeviceMatrix::fold(double scale) {
  started_ = nullptr;
  kernels::fold(device_, matrix_, scale);
}

InverseHessian DeviceMatrix::release(double scale) {
  const Shape shape = is_dense() ? Shape::matrix(size(), size()) : Shape::vector(size());
  InverseHessian matrix{Array::stored(device_, matrix_.base, matrix_.type, shape), std::nullopt,
                        scale};
  if (terms() > 0) {
    matrix.terms =
        Array::stored(device_, matrix_.terms, matrix_.type, Shape::matrix(size(), 2 * terms()));
  }
  return matrix;
}

Index DeviceMatrix::needed_capacity() const {
  return terms() < capacity_ ? capacity_ : std::max(first_capacity, 2 * capacity_);
}

void DeviceMatrix::make_room() {
  const Index capacity = needed_capacity();
  if (capacity == capacity_) return;
  Buffer larger = device_.allocate(matrix_.type, 2 * size() * capacity);
  kernels::store(device_, Expression::reading(matrix_.terms, matrix_.type), 2 * size() * terms(),
                 larger);
  matrix_.terms = std::move(larger);
  capacity_ = capacity;
}

void DeviceMatrix::append(const HostVector& first, const HostVector& second) {
  make_room();
  upload(device_, {matrix_.terms, matrix_.type, 2 * size(), 2 * size() * terms()},
         {first.data(), second.data()});
}

void DeviceMatrix::append(const DeviceVector& first, const DeviceVector& second) {
  make_room();
  Index offset = 2 * size() * terms();
  for (const DeviceVector* column : {&first, &second}) {
    Expression copy = Expression::reading(column->array().buffer(), matrix_.type);
    copy.set_target(copy.map(copy.position(), {offset}));
    kernels::store(device_, copy, size(), matrix_.terms);
    offset += size();
  }
}

}  // namespace clm::optim
