#include "linalg/rank.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/elementwise.h"
#include "graph/reductions.h"
#include "linalg/reflectors.h"
#include "runtime/session.h"

namespace clm::linalg {
namespace {

std::vector<double> column_norms(const Array& x) {
  std::vector<double> norms = on_host(reduce(apply("*", {x, x}), Reducer::sum, Axis::each_column));
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

// Goes through the columns in order, and accepts those that add enough to the ones accepted before.
class Search {
 public:
  Search(const Array& triangle, double tolerance)
      : rest_(triangle), thresholds_(column_norms(triangle)), candidates_(thresholds_.size()) {
    for (double& threshold : thresholds_) threshold = tolerance * (threshold == 0 ? 1 : threshold);
    std::iota(candidates_.begin(), candidates_.end(), 0);
  }

  std::vector<Index> accepted_columns() {
    const Index run = accept_run(rest_, 0);
    rest_ = submatrix(rest_, run, run, rest_.rows() - run, rest_.columns() - run);
    while (rest_.length() > 0 && drop_negligible()) {
      session().check_interrupt();
      reflect_next_run();
    }
    return accepted_;
  }

 private:
  // Accepts candidates, at least `least`, until one has too small an element on the diagonal.
  Index accept_run(const Array& triangle, Index least) {
    const std::vector<double> diagonal = on_host(diagonal_of(triangle));
    Index run = least;
    while (run < static_cast<Index>(diagonal.size()) &&
           std::abs(diagonal[run]) >= thresholds_[candidates_[run]]) {
      ++run;
    }
    accepted_.insert(accepted_.end(), candidates_.begin(), candidates_.begin() + run);
    candidates_.erase(candidates_.begin(), candidates_.begin() + run);
    return run;
  }

  // What remains of a column only shrinks, so all that are negligible can go now. False if none
  // stay.
  bool drop_negligible() {
    const std::vector<double> norms = column_norms(rest_);
    std::vector<Index> places;
    for (std::size_t place = 0; place < norms.size(); ++place) {
      if (norms[place] < thresholds_[candidates_[place]]) continue;
      candidates_[places.size()] = candidates_[place];
      places.push_back(static_cast<Index>(place));
    }
    candidates_.resize(places.size());
    if (!places.empty()) rest_ = chosen_columns(rest_, places);
    return !places.empty();
  }

  void reflect_next_run() {
    const Block rest = writable_copy(rest_);
    const Index width = std::min({kernels::FactorTuning(rest).leaf, rest.rows, rest.columns});
    const Householder trial =
        householder(copy_of(rest.some_columns(0, width)), Convention::lapack_keeps);
    const Index run = accept_run(array_of(trial.triangle), 1);
    reflect(trial.vectors.some_columns(0, run), Times::q_transposed, rest.from(0, run));
    rest_ = array_of(rest.from(run, run));
  }

  Array rest_;  // What the accepted columns leave of the candidates.
  std::vector<double> thresholds_;
  std::vector<Index> candidates_;
  std::vector<Index> accepted_;
};

}  // namespace

ColumnOrder order_columns(const Array& triangle, double tolerance) {
  const std::vector<Index> accepted = Search(triangle, tolerance).accepted_columns();
  ColumnOrder order{static_cast<Index>(accepted.size()), accepted};
  // Once every row is used, the columns that remain are not examined, and so are not moved.
  const Index examined = order.rank == triangle.rows() ? accepted.back() + 1 : triangle.columns();
  for (Index column = examined; column < triangle.columns(); ++column)
    order.pivot.push_back(column);
  for (Index column = 0; column < examined; ++column) {
    if (!std::binary_search(accepted.begin(), accepted.end(), column))
      order.pivot.push_back(column);
  }
  return order;
}

}  // namespace clm::linalg
