#include "statistics/weighted_qr.h"

#include <algorithm>
#include <cmath>

#include "graph/binding.h"
#include "graph/products.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "linalg/qr.h"
#include "runtime/session.h"

namespace clm::statistics {
namespace {

void download_rows(const Array& x, double* first, Index stride) {
  const std::vector<double> values = linalg::on_host(x);
  for (Index j = 0; j < x.columns(); ++j) {
    std::copy_n(values.data() + j * x.rows(), x.rows(), first + j * stride);
  }
}

SmallMatrix downloaded(const Array& x) {
  SmallMatrix result(x.rows(), x.columns());
  x.download(result.values.data());
  return result;
}

Array uploaded_rows(const SmallMatrix& x, Index first, Index count, Device& device, Type type) {
  SmallMatrix rows(count, x.columns);
  for (Index j = 0; j < x.columns; ++j) {
    for (Index i = 0; i < count; ++i) rows(i, j) = x(first + i, j);
  }
  return Array::uploaded(device, rows.values.data(), type, Shape::matrix(count, x.columns));
}

SmallMatrix stacked(const std::vector<SmallMatrix>& parts, Index columns) {
  Index rows = 0;
  for (const SmallMatrix& part : parts) rows += part.rows;
  SmallMatrix result(rows, columns);
  Index first = 0;
  for (const SmallMatrix& part : parts) {
    for (Index j = 0; j < columns; ++j) {
      for (Index i = 0; i < part.rows; ++i) result(first + i, j) = part(i, j);
    }
    first += part.rows;
  }
  return result;
}

bool is_all_finite(const Array& x) {
  return std::isfinite(reduce_all(apply("abs", {x}), Reducer::max).number());
}

// Columns that are only rounding error are set aside: reflecting one after another would underflow.
linalg::Qr factorised(const Array& x) { return linalg::qr(x, 2 * linalg::epsilon_of(x.type())); }

Index reflector_count(Index rank, Index rows) { return std::min(rank, rows - 1); }

}  // namespace

WeightedQr::WeightedQr(std::shared_ptr<Design> design, std::optional<Array> roots, Array y,
                       std::optional<std::vector<Index>> used)
    : design_(std::move(design)),
      roots_(std::move(roots)),
      y_(std::move(y)),
      used_(std::move(used)) {}

Index WeightedQr::rows() const {
  return used_ ? static_cast<Index>(used_->size()) : design_->rows();
}

std::vector<WeightedQr::Run> WeightedQr::runs(Index first, Index end) const {
  const auto used_before = [&](Index row) -> Index {
    return used_ ? std::lower_bound(used_->begin(), used_->end(), row) - used_->begin() : row;
  };
  std::vector<Run> result;
  for (std::size_t block = 0; block < design_->blocks().size(); ++block) {
    const Design::Block& range = design_->blocks()[block];
    const Index from = std::max(first, used_before(range.first));
    const Index to = std::min(end, used_before(range.first + range.rows));
    if (from < to) result.push_back({block, from, to - from});
  }
  return result;
}

Array WeightedQr::weighted(const Array& block, const Run& run) const {
  Device& device = block.device();
  const Index skipped = design_->blocks()[run.block].first;
  const Array all =
      roots_ ? apply("*", {block, design_->part(*roots_, run.block, device)}, block.shape())
             : block;
  if (!used_) return linalg::submatrix(all, run.first - skipped, 0, run.count, all.columns());
  const Array rows =
      Array::uploaded(device, used_->data() + run.first, Type::index, Shape::vector(run.count));
  return linalg::chosen_rows(all, shifted(rows, -static_cast<double>(skipped)));
}

Array WeightedQr::design_rows(const Run& run) { return weighted(design_->matrix(run.block), run); }

Array WeightedQr::response_rows(const Run& run, Device& device) const {
  return weighted(design_->part(y_, run.block, device), run);
}

SmallMatrix WeightedQr::top() {
  std::vector<SmallMatrix> parts;
  for (const Run& run : runs(0, top_rows())) {
    const Array x = design_rows(run);
    parts.push_back(downloaded(bound({x, response_rows(run, x.device())}, Binding::columns)));
  }
  return stacked(parts, design_->columns() + y_.columns());
}

SmallMatrix WeightedQr::reduce(bool keeps_factors) {
  const Index order = design_->columns();
  const Index width = order + y_.columns();
  std::vector<SmallMatrix> parts;
  reduced_.clear();
  for (const Run& run : runs(top_rows(), rows())) {
    const Array x = design_rows(run);
    const Array y = response_rows(run, x.device());
    if (const bool is_x_finite = is_all_finite(x); !is_x_finite || !is_all_finite(y)) {
      SmallMatrix row(1, width);
      row(0, is_x_finite ? order : 0) = std::nan("");
      return row;
    }
    const linalg::Qr qr = factorised(x);
    const Array effects = linalg::reflect_packed(
        qr.packed, qr.heads, reflector_count(qr.rank, run.count), linalg::Times::q_transposed, y);
    SmallMatrix& part = parts.emplace_back(qr.rank, width);
    if (qr.rank > 0) {
      const SmallMatrix triangle = downloaded(linalg::submatrix(qr.packed, 0, 0, qr.rank, order));
      for (Index j = 0; j < order; ++j) {
        for (Index i = 0; i < std::min(j + 1, qr.rank); ++i) part(i, qr.pivot[j]) = triangle(i, j);
      }
      download_rows(linalg::submatrix(effects, 0, 0, qr.rank, y.columns()), &part(0, order),
                    qr.rank);
    }
    reduced_.push_back({qr.rank, std::nullopt});
    if (keeps_factors) reduced_.back().kept = {qr.packed, qr.heads};
  }
  return stacked(parts, width);
}

void WeightedQr::fill_below_top(const SmallMatrix& z, bool adds_response, double* matrix) {
  const Type type = design_->type();
  Index first = 0;
  // The rows of B %*% z for one run.
  const auto combination = [&](const Run& run, std::size_t number) {
    if (reduced_.empty()) {
      const Array x = design_rows(run);
      return multiply(x, uploaded_rows(z, 0, z.rows, x.device(), type));
    }
    const auto& [rank, kept] = reduced_[number];
    const auto [packed, heads] = kept ? *kept : [&] {
      const linalg::Qr qr = factorised(design_rows(run));
      return Reflectors{qr.packed, qr.heads};
    }();
    Device& device = packed.device();
    std::vector<Array> pieces;
    if (rank > 0) pieces.push_back(uploaded_rows(z, first, rank, device, type));
    pieces.push_back(Array::constant(0, type, Shape::matrix(run.count - rank, z.columns), &device));
    first += rank;
    return linalg::reflect_packed(packed, heads, reflector_count(rank, run.count), linalg::Times::q,
                                  bound(pieces, Binding::rows));
  };
  std::size_t number = 0;
  for (const Run& run : runs(top_rows(), rows())) {
    Array values = combination(run, number++);
    if (adds_response) values = apply("+", {values, response_rows(run, values.device())});
    download_rows(values, matrix + run.first, rows());
  }
}

std::vector<double> reflect_orthonormal(SmallMatrix& x, Index order) {
  std::vector<double> signs(order);
  for (Index step = 0; step < order; ++step) {
    session().check_interrupt();
    double* vector = &x(0, step);
    signs[step] = vector[step] < 0 ? 1 : -1;
    for (Index i = step; i < x.rows; ++i) vector[i] *= -signs[step];
    vector[step] += 1;
    for (Index j = step + 1; j < x.columns; ++j) {
      double* column = &x(0, j);
      const double multiple = column[step] / vector[step];
      for (Index i = step; i < x.rows; ++i) column[i] -= multiple * vector[i];
    }
  }
  return signs;
}

}  // namespace clm::statistics
