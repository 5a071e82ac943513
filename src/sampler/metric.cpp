#include "sampler/metric.h"

#include <cmath>

#include "graph/products.h"
#include "graph/shorthand.h"
#include "linalg/matrices.h"
#include "linalg/spectra.h"
#include "sampler/arithmetic.h"

namespace clm::sampler {
namespace {

// The powers of a symmetric matrix whose eigenvalues are known to be at least `least`.
class Powers {
 public:
  Powers(const Array& x, double least) : system_(linalg::symmetric_eigen(x, true)), least_(least) {}

  [[nodiscard]] Array operator()(double exponent) const {
    const Array& vectors = system_.vectors.value();
    const Blocks values = map("^", {map("pmax", {system_.values, least_}), exponent});
    return multiply((vectors * by_column(values, vectors)).whole(), transpose(vectors));
  }

 private:
  linalg::Eigensystem system_;
  double least_;
};

struct Factor {
  Array matrix;
  Array inverse;
};

// The F for which F' G F equals F^-1 P F^-T. The ridge leaves alone the directions of which neither
// covariance can tell; a later window takes them further.
std::optional<Factor> balancing_factor(const Blocks& positions, const Blocks& gradients) {
  const Array& model = positions.whole();
  const double ridge = model.type() == Type::float32 ? 1e-3 : 1e-5;
  const Array size = reduce_all(model, Reducer::max);
  const Array identity = linalg::identity(model.device(), model.type(), model.rows(), model.rows());
  const Blocks p = positions / size + ridge * identity;
  const Blocks g = gradients / size + ridge * identity;
  if (!statistics::all(is_finite(p + g))) return std::nullopt;
  const Powers outer(g.whole(), ridge);
  const Array half = outer(0.5);
  const Powers inner(multiply(half, multiply(p.whole(), half)), ridge * ridge);
  return Factor{multiply(outer(-0.5), inner(0.25)), multiply(inner(-0.25), half)};
}

}  // namespace

Array Metric::points(const Array& whitened) const {
  return (centre + (is_dense() ? multiply(root, whitened) : root * whitened)).whole();
}

Array Metric::whitened_gradients(const Array& gradients) const {
  return is_dense() ? multiply(transpose(root), gradients) : (root * gradients).whole();
}

Array covariance_of(const Array& x, bool is_dense) {
  const Array centred = (x - row_means(x)).whole();
  const Array sums =
      is_dense ? multiply(centred, transpose(centred)) : paired_dots(centred, centred);
  return (sums / static_cast<double>(x.columns() - 1)).whole();
}

Array refine(Metric& metric, const Array& positions, const Covariances& covariances,
             const Refinement& refinement) {
  const auto deviations = [&](const Array& x) {
    return map("sqrt", {metric.is_dense() ? linalg::diagonal_of(x) : x});
  };
  const Blocks spread = deviations(covariances.positions);
  // Where the density is flat the gradients say nothing.
  const Blocks found = map("pmin", {map("sqrt", {spread / deviations(covariances.gradients)}),
                                    refinement.widest_scale * spread});
  const Array scales = where(is_finite(found) & (found > 0.0), found, 1.0).whole();

  const Array mean = row_means(positions);
  Metric refined{
      flat(metric.points(as_matrix(mean))),
      (metric.root * (metric.is_dense() ? by_column(scales, metric.root) : scales)).whole()};
  Array moved = ((positions - mean) / scales).whole();
  if (metric.is_dense() && refinement.uses_correlations) {
    const Blocks outer = scales * by_column(scales, metric.root);
    if (const auto factor =
            balancing_factor(covariances.positions / outer, covariances.gradients * outer)) {
      refined.root = multiply(refined.root, factor->matrix);
      moved = multiply(factor->inverse, moved);
    }
  }
  metric = std::move(refined);
  return moved;
}

}  // namespace clm::sampler
