#include "sparse/reflections.h"

#include <algorithm>

#include "graph/assignment.h"
#include "graph/elementwise.h"
#include "graph/products.h"
#include "graph/views.h"

namespace clm::sparse {
namespace {

Array as_column(const Array& x) { return x.reshaped(Shape::matrix(x.length(), 1)); }

Array dots(const Array& normals, const Array& x) {
  return product(ProductForm::cross, normals, as_column(x));
}

std::vector<double> on_host(const Array& x) {
  std::vector<double> values(x.length());
  x.download(values.data());
  return values;
}

}  // namespace

Reflections::Reflections(const Array& model, Index most)
    : normals_(
          Array::constant(0, model.type(), Shape::matrix(model.length(), most), &model.device())) {}

Array Reflections::columns(std::size_t first, std::size_t count) const {
  const Index rows = normals_.rows();
  return view(normals_, {static_cast<Index>(first) * rows},
              Shape::matrix(rows, static_cast<Index>(count)));
}

std::size_t Reflections::add(const Array& normal, double beta) {
  const std::size_t number = betas_.size();
  overlaps_.push_back(on_host(dots(columns(0, number), normal)));
  betas_.push_back(beta);
  const Mapping column{static_cast<Index>(number) * normals_.rows()};
  normals_ = assign(normals_, Selection::regular(column, normal.shape()), normal);
  return number;
}

Array Reflections::applied(const std::vector<std::size_t>& sequence, const Array& x) const {
  const auto [least, most] = std::minmax_element(sequence.begin(), sequence.end());
  const std::size_t first = *least;
  const std::size_t count = *most - first + 1;
  const std::vector<double> along = on_host(dots(columns(first, count), x));
  std::vector<double> amounts(count);
  for (auto now = sequence.begin(); now != sequence.end(); ++now) {
    double left = along[*now - first];
    for (auto done = sequence.begin(); done != now; ++done) {
      left -= overlaps_[std::max(*now, *done)][std::min(*now, *done)] * amounts[*done - first];
    }
    amounts[*now - first] = betas_[*now] * left;
  }
  const Shape shape = Shape::matrix(static_cast<Index>(count), 1);
  const Array factors = count == 1 ? Array::constant(amounts[0], x.type(), shape)
                                   : Array::uploaded(x.device(), amounts.data(), x.type(), shape);
  return apply("-", {x, multiply(columns(first, count), factors)}, x.shape());
}

}  // namespace clm::sparse
