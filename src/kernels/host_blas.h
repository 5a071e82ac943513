#pragma once

#include <functional>
#include <vector>

#include "kernels/block.h"
#include "kernels/product.h"
#include "runtime/mapped_buffer.h"

// A CPU device's memory is the host's, and R's BLAS and LAPACK outrun portable kernels on it.
namespace clm::kernels {

bool uses_host_blas(const Device& device);

// A library call cannot be interrupted, so a long one is made in slices. This calls `step(first,
// count)` for stretches of `lines` that each take a fraction of a second, and checks between them.
void in_host_slices(const Device& device, int lines, double operations_per_line,
                    const std::function<void(int, int)>& step);

// A block that is not empty, as doubles that the host may use while this object lives. Doubles are
// mapped; floats are widened, and rounded back if they may have been written.
class HostMatrix {
 public:
  enum class Access { read, update };

  HostMatrix(Block block, Access access);
  HostMatrix(const HostMatrix&) = delete;
  HostMatrix& operator=(const HostMatrix&) = delete;
  ~HostMatrix();

  [[nodiscard]] double* data() const { return data_; }
  [[nodiscard]] double* column(Index j) const { return data_ + j * stride; }
  void mirror_upper_half() const;

  // As stored, in the form that Fortran takes.
  const int rows;
  const int columns;
  const int stride;

 private:
  [[nodiscard]] Index extent() const { return Index{stride} * (columns - 1) + rows; }

  Block block_;
  Access access_;
  MappedBuffer mapped_;
  std::vector<double> widened_;
  double* data_;
};

bool is_for_host(const Device& device, const ProductShape& shape);

// Null if an element is not finite, since a BLAS need not carry those through.
Buffer multiply_on_host(Device& device, const ProductShape& shape, const Expression& left,
                        const Expression& right);

}  // namespace clm::kernels
