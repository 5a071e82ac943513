#include "linalg/spectra.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/elementwise.h"
#include "graph/shorthand.h"
#include "kernels/bisection.h"
#include "linalg/lapack.h"
#include "linalg/reflectors.h"

namespace clm::linalg {
namespace {

// With this many rows for each column, it is less work to reduce the triangle of a QR.
constexpr double tall_ratio = 11.0 / 6;
// By this part of its size, a shifted tridiagonal matrix is diagonally dominant.
constexpr double dominance = 1.0 / 64;
// The host is quicker with a band up to this long.
constexpr Index longest_on_host = 128;

bool is_long(const Device& device, const Band& band) {
  return band.order() > device.description().tuned("band.longest_on_host", longest_on_host);
}

Array values_of(const Array& x, std::vector<double> values, double scale) {
  for (double& value : values) value *= scale;
  return Array::uploaded(x.device(), values.data(), x.type(),
                         Shape::vector(static_cast<Index>(values.size())));
}

// Shifted to be positive definite, a tridiagonal matrix is B' B for a bidiagonal B. The right
// singular vectors of B are its eigenvectors.
Spectrum eigen_by_division(Device& device, Type type, Band band) {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (Index i = 0; i < band.order(); ++i) {
    const double radius = (i > 0 ? std::abs(band.beside[i - 1]) : 0) +
                          (i + 1 < band.order() ? std::abs(band.beside[i]) : 0);
    lowest = std::min(lowest, band.diagonal[i] - radius);
    highest = std::max(highest, band.diagonal[i] + radius);
  }
  const double shift = dominance * (highest - lowest) - lowest;
  for (Index i = 0; i < band.order(); ++i) {
    const double above = i > 0 ? band.beside[i - 1] : 0;
    band.diagonal[i] = std::sqrt(std::max(0.0, band.diagonal[i] + shift - above * above));
    if (i + 1 < band.order() && band.diagonal[i] > 0) band.beside[i] /= band.diagonal[i];
  }
  Spectrum spectrum = divide_and_conquer(device, type, band, false);
  for (double& value : spectrum.values) value = std::fma(value, value, -shift);
  return spectrum;
}

Spectrum band_eigen(Device& device, Type type, const Band& band, bool wants_vectors) {
  if (!is_long(device, band)) return lapack::tridiagonal_eigen(device, type, band, wants_vectors);
  if (wants_vectors) return eigen_by_division(device, type, band);
  return {kernels::bisect(device, type, band.diagonal, band.beside, band.order())};
}

Spectrum band_svd(Device& device, Type type, const Band& band, bool wants_left, bool wants_right) {
  const bool wants_vectors = wants_left || wants_right;
  if (!is_long(device, band)) return lapack::bidiagonal_svd(device, type, band, wants_vectors);
  if (wants_vectors) return divide_and_conquer(device, type, band, wants_left);
  // With both diagonals interleaved beside zeros, the eigenvalues are plus and minus the singular
  // values, and even the smallest keeps its digits.
  std::vector<double> both;
  for (Index i = 0; i < band.order(); ++i) {
    if (i > 0) both.push_back(band.beside[i - 1]);
    both.push_back(band.diagonal[i]);
  }
  return {kernels::bisect(device, type, std::vector<double>(both.size() + 1), both, band.order())};
}

// `count` columns of a matrix that has `vectors` in its corner and is otherwise an identity.
Block extended(const Block& vectors, Index rows, Index count) {
  Block result = writable_copy(identity(*vectors.device, vectors.type, rows, count));
  const Index known = std::min(count, vectors.columns);
  copy(result.part(0, 0, vectors.rows, known), vectors.some_columns(0, known));
  return result;
}

// Of a scaled matrix with no more columns than rows.
Spectrum upright_svd(const Array& x, Index left_count, Index right_count) {
  const Index rows = x.rows();
  const Index columns = x.columns();
  if (rows > columns && rows >= static_cast<Index>(tall_ratio * columns)) {
    const Householder qr = householder(writable_copy(x), Convention::lapack_keeps);
    Spectrum result =
        upright_svd(array_of(qr.triangle), std::min(left_count, columns), right_count);
    if (left_count > 0) {
      result.left = extended(*result.left, rows, left_count);
      reflect(qr.vectors, Times::q, *result.left);
    }
    return result;
  }
  const auto [band, left_vectors, right_vectors] = bidiagonalise(x);
  Spectrum result = band_svd(x.device(), x.type(), band, left_count > 0, right_count > 0);
  if (left_count > 0) {
    result.left = extended(*result.left, rows, left_count);
    reflect(left_vectors, Times::q, *result.left);
  }
  if (right_count > 0) {
    result.right = result.right->some_columns(0, right_count);
    reflect(right_vectors, Times::q, result.right->from(1, 0));
  }
  return result;
}

Spectrum scaled_svd(const Array& x, Index left_count, Index right_count) {
  if (kernels::uses_host_blas(x.device())) {
    return lapack::svd(writable_copy(x), left_count, right_count);
  }
  if (x.rows() >= x.columns()) return upright_svd(x, left_count, right_count);
  Spectrum result = upright_svd(transpose(x), right_count, left_count);
  std::swap(result.left, result.right);
  return result;
}

Spectrum scaled_eigen(const Array& x, bool wants_vectors) {
  if (kernels::uses_host_blas(x.device())) return lapack::eigen(writable_copy(x), wants_vectors);
  const auto [band, vectors] = tridiagonalise(x);
  Spectrum result = band_eigen(x.device(), x.type(), band, wants_vectors);
  if (wants_vectors) reflect(vectors, Times::q, result.right->from(1, 0));
  return result;
}

}  // namespace

Eigensystem symmetric_eigen(const Array& x, bool wants_vectors) {
  require_square("eigen", x.shape());
  const Array real = cast(x, real_type({x}));
  finite_scale("eigen", real);
  const double scale = finite_scale("eigen", with_halves(transpose(real), real));
  const Spectrum result =
      scaled_eigen(apply("/", {real, number_like(real, scale)}, x.shape()), wants_vectors);
  return {values_of(real, result.values, scale),
          wants_vectors ? std::optional(array_of(*result.right)) : std::nullopt};
}

Svd svd(const Array& x, Index left_count, Index right_count) {
  if (x.length() == 0) fail(ErrorKind::shape, "svd", "a dimension is zero in ", x.shape());
  const Array real = as_matrix(cast(x, real_type({x})));
  const double scale = finite_scale("svd", real);
  const Spectrum result = scaled_svd(apply("/", {real, number_like(real, scale)}, real.shape()),
                                     left_count, right_count);
  const auto vectors = [&](const std::optional<Block>& found, Index rows, Index count) {
    return count > 0 ? array_of(found->some_columns(0, count))
                     : Array::constant(0, real.type(), Shape::matrix(rows, 0), &x.device());
  };
  return {values_of(real, result.values, scale), vectors(result.left, x.rows(), left_count),
          vectors(result.right, x.columns(), right_count)};
}

}  // namespace clm::linalg
