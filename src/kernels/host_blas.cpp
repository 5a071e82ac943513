#include "kernels/host_blas.h"

#define USE_FC_LEN_T
#include <R_ext/BLAS.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "kernels/store.h"
#include "runtime/profile.h"
#include "runtime/session.h"

namespace clm::kernels {
namespace {

Block stored_factor(Device& device, const Expression& factor, Index rows, Index columns,
                    bool is_transposed) {
  if (is_transposed) std::swap(rows, columns);
  return {&device, buffer_of(device, factor, rows * columns), factor.type(), rows, columns};
}

// A sum of sizes is quicker than a test of each. One that overflows only costs time.
bool is_finite(const HostMatrix& x) {
  const int step = 1;
  double total = 0;
  for (Index j = 0; j < x.columns; ++j) {
    total += F77_CALL(dasum)(&x.rows, x.column(j), &step);
  }
  return std::isfinite(total);
}

}  // namespace

bool uses_host_blas(const Device& device) {
  const Description& description = device.description();
  return description.kind == DeviceKind::cpu && description.tuned("host_blas", 1) != 0;
}

void in_host_slices(const Device& device, int lines, double operations_per_line,
                    const std::function<void(int, int)>& step) {
  constexpr Index operations_per_unit = 10'000'000'000;
  constexpr double fewest_lines = 256;  // Thinner slices are bound by memory.
  const Description& description = device.description();
  const auto operations = static_cast<double>(description.compute_units *
                                              description.tuned("slice.work", operations_per_unit));
  const auto width = static_cast<int>(
      std::min<double>(lines, std::max(fewest_lines, operations / operations_per_line)));
  for (int left = lines; left > 0; left -= width) {
    if (left < lines && !Uninterrupted::is_active()) session().check_interrupt();
    step(lines - left, std::min(width, left));
  }
}

bool is_for_host(const Device& device, const ProductShape& shape) {
  return uses_host_blas(device) && shape.term == Term::product &&
         std::max({shape.rows, shape.columns, shape.depth}) <= std::numeric_limits<int>::max();
}

HostMatrix::HostMatrix(Block block, Access access)
    : rows(static_cast<int>(block.is_transposed ? block.columns : block.rows)),
      columns(static_cast<int>(block.is_transposed ? block.rows : block.columns)),
      stride(static_cast<int>(block.stride)),
      block_(std::move(block)),
      access_(access),
      mapped_(*block_.device, block_.buffer,
              access == Access::read ? CL_MAP_READ : CL_MAP_READ | CL_MAP_WRITE,
              {bytes_of(block_.type, block_.offset), bytes_of(block_.type, extent())}) {
  const Index widened = block_.type == Type::float64 ? 0 : extent();
  block_.device->pool().make_host_room(bytes_of(Type::float64, widened));
  widened_.resize(widened);
  data_ = widened_.empty() ? reinterpret_cast<double*>(mapped_.data()) : widened_.data();
  if (!widened_.empty()) decode(block_.type, Layout::r, mapped_.data(), data_, extent());
}

HostMatrix::~HostMatrix() {
  if (!widened_.empty() && access_ == Access::update) {
    encode(block_.type, Layout::r, data_, mapped_.data(), extent());
  }
}

void HostMatrix::mirror_upper_half() const {
  constexpr Index patch = 32;
  for (Index first = 0; first < rows; first += patch) {
    for (Index i = first; i < rows; ++i) {
      for (Index j = first; j < std::min(i, first + patch); ++j) column(j)[i] = column(i)[j];
    }
  }
}

Buffer multiply_on_host(Device& device, const ProductShape& shape, const Expression& left,
                        const Expression& right) {
  const HostStep counted("product");
  using Access = HostMatrix::Access;
  const Block first = stored_factor(device, left, shape.rows, shape.depth, shape.left_transposed);
  const Block second =
      stored_factor(device, right, shape.depth, shape.columns, shape.right_transposed);
  const Block result = Block::uninitialised(device, left.type(), shape.rows, shape.columns);
  const bool is_gram = shape.symmetric && first.buffer == second.buffer;
  const char* left_form = shape.left_transposed ? "T" : "N";
  const double one = 1;

  const HostMatrix a(first, Access::read);
  if (!is_finite(a)) return nullptr;
  std::optional<HostMatrix> b;
  if (!is_gram && !is_finite(b.emplace(second, Access::read))) return nullptr;
  const HostMatrix c(result, Access::update);
  const auto add_terms = [&](int start, int count) {
    const double kept = start == 0 ? 0 : 1;
    const double* of_left = shape.left_transposed ? a.data() + start : a.column(start);
    if (!b) {
      F77_CALL(dsyrk)
      ("U", left_form, &c.rows, &count, &one, of_left, &a.stride, &kept, c.data(),
       &c.stride FCONE FCONE);
      return;
    }
    F77_CALL(dgemm)
    (left_form, shape.right_transposed ? "T" : "N", &c.rows, &c.columns, &count, &one, of_left,
     &a.stride, shape.right_transposed ? b->column(start) : b->data() + start, &b->stride, &kept,
     c.data(), &c.stride FCONE FCONE);
  };
  in_host_slices(device, static_cast<int>(shape.depth), 2.0 * c.rows * c.columns, add_terms);
  if (shape.symmetric) c.mirror_upper_half();
  return result.buffer;
}

}  // namespace clm::kernels
