#include "statistics/design.h"

#include <map>
#include <utility>

#include "graph/binding.h"
#include "graph/products.h"
#include "graph/shorthand.h"
#include "linalg/matrices.h"
#include "runtime/error.h"
#include "runtime/session.h"

namespace clm::statistics {

Design::Design(std::vector<Block> blocks, Index columns, Type type, Device& device,
               bool keeps_blocks)
    : blocks_(std::move(blocks)),
      kept_(blocks_.size()),
      columns_(columns),
      type_(type),
      device_(&device),
      keeps_blocks_(keeps_blocks) {}

Array Design::matrix(std::size_t block) {
  session().check_interrupt();
  if (const std::optional<Array>& kept = kept_[block]) return *kept;
  Array built = cast(blocks_[block].build(), type_);
  if (built.columns() != columns_) {
    fail(ErrorKind::shape, "model.matrix", "the terms have ", built.columns(), " columns, not ",
         columns_);
  }
  built.compute();
  if (keeps_blocks_) kept_[block] = built;
  return built;
}

Array Design::part(const Array& x, std::size_t block, Device& device) const {
  const Block& range = blocks_[block];
  if (range.rows == x.rows()) return as_matrix(x).moved_to(device);
  return linalg::submatrix(x, range.first, 0, range.rows, x.columns()).moved_to(device);
}

void Design::release() {
  keeps_blocks_ = false;
  kept_.assign(blocks_.size(), std::nullopt);
}

Array Design::times(const Array& coefficients) {
  if (blocks_.size() == 1) return multiply(matrix(0), coefficients);
  std::vector<Array> products;
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    const Array x = matrix(block);
    products.push_back(multiply(x, coefficients.moved_to(x.device())));
    products.back().start();
  }
  for (Array& product : products) product = product.moved_to(*device_);
  return bound(products, Binding::rows);
}

std::vector<double> Design::cross_products(const std::optional<Array>& roots, const Array& y,
                                           bool with_gram, const std::optional<Array>& change) {
  std::vector<double> sums(columns_ * (y.columns() + (with_gram ? columns_ : 0)));
  const auto add = [&](const Array& term) {
    const std::vector<double> values = linalg::on_host(term);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[i];
  };
  // The last term of each device, by its id, so that the devices work at the same time.
  std::map<int, Array> unread;
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    Array x = matrix(block);
    if (change) {
      x = multiply(x, change->moved_to(x.device()));
      x.compute();
    }
    std::optional<Array> weights;
    if (roots) {
      const Array own = part(*roots, block, x.device());
      weights = apply("*", {own, own});
    }
    const auto cross = [&](const Array& right) {
      return multiply(transpose(x), weights ? apply("*", {right, *weights}, right.shape()) : right);
    };
    const Array moments = cross(part(y, block, x.device()));
    const Array term = with_gram ? concatenate({cross(x), moments}) : moments;
    term.start();
    const auto [last, is_first] = unread.emplace(x.device().id(), term);
    if (!is_first) add(std::exchange(last->second, term));
  }
  for (const auto& [id, term] : unread) add(term);
  return sums;
}

Array interaction(const std::vector<Array>& variables) {
  Array product = variables.front();
  for (std::size_t i = 1; i < variables.size(); ++i) {
    const Array& next = variables[i];
    const Shape shape = Shape::matrix(product.rows(), product.columns() * next.columns());
    std::vector<Index> columns(shape.columns);
    for (Index j = 0; j < shape.columns; ++j) columns[j] = j / product.columns();
    const bool is_recycled = product.columns() == 1 || next.columns() == 1;
    product =
        apply("*", {product, is_recycled ? next : linalg::chosen_columns(next, columns)}, shape);
  }
  return product;
}

}  // namespace clm::statistics
