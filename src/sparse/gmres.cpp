#include "sparse/gmres.h"

#include <algorithm>
#include <cmath>

#include "graph/evaluate.h"
#include "graph/products.h"
#include "graph/shorthand.h"
#include "sparse/krylov_vector.h"

namespace clm::sparse {
namespace {

using kernels::Block;

// Steps between waits: before anything is known of the rate, and at most.
constexpr Index first_steps = 8;
constexpr Index most_steps = 50;
constexpr double most_overlap = 0.01;

Array first_columns(const Block& block, Index count) {
  return Array::stored(*block.device, block.buffer, block.type, Shape::matrix(block.rows, count));
}

Array column_of(const Block& block, Index column) {
  return slice(first_columns(block, column + 1), column * block.rows, block.rows);
}

void write(const Block& column, const Array& values) {
  kernels::fill(column, fuse(values.node(), column.rows));
}

Array overlaps(const Array& columns, const Array& x) {
  return stored(multiply(transpose(columns), as_matrix(x)));
}

}  // namespace

// The least-squares problem of a cycle, kept triangular by Givens rotations.
class Gmres::Rotations {
 public:
  explicit Rotations(double start) : right_{start} {}

  [[nodiscard]] Index steps() const { return static_cast<Index>(triangle_.size()); }
  [[nodiscard]] double residual() const { return std::abs(right_.back()); }

  // Takes the next column of the Hessenberg matrix, unless it adds nothing to the others.
  bool add(const double* given, double epsilon) {
    const Index last = steps();
    std::vector<double> column(given, given + last + 2);
    double size = 0;
    for (const double element : column) size = std::hypot(size, element);
    for (Index i = 0; i < last; ++i) rotate(turns_[i], &column[i]);
    const double pivot = std::hypot(column[last], column[last + 1]);
    if (!(pivot > epsilon * size)) return false;
    turns_.push_back({column[last] / pivot, column[last + 1] / pivot});
    column[last] = pivot;
    triangle_.push_back(std::move(column));
    right_.push_back(0);
    rotate(turns_.back(), &right_[last]);
    return true;
  }

  [[nodiscard]] std::vector<double> solution() const {
    std::vector<double> y(right_.begin(), right_.end() - 1);
    for (Index j = steps() - 1; j >= 0; --j) {
      y[j] /= triangle_[j][j];
      for (Index i = 0; i < j; ++i) y[i] -= triangle_[j][i] * y[j];
    }
    return y;
  }

 private:
  struct Turn {
    double cosine;
    double sine;
  };

  static void rotate(const Turn& turn, double* pair) {
    const double first = turn.cosine * pair[0] + turn.sine * pair[1];
    pair[1] = turn.cosine * pair[1] - turn.sine * pair[0];
    pair[0] = first;
  }

  std::vector<std::vector<double>> triangle_;  // By columns.
  std::vector<Turn> turns_;
  std::vector<double> right_;
};

Gmres::Gmres(Multiply multiply, const Preconditioner& preconditioner, const Array& model,
             Index restart)
    : multiply_(std::move(multiply)),
      preconditioner_(preconditioner),
      basis_(Block::uninitialised(model.device(), model.type(), model.length(), restart + 1)),
      passes_(preconditioner.is_on_host ? 2 : 1) {
  if (preconditioner.is_on_host) {
    directions_ = Block::uninitialised(model.device(), model.type(), model.length(), restart);
  }
}

Array Gmres::next_product(Index step) const {
  const Array direction = preconditioner_.apply(column_of(basis_, step));
  if (directions_) write(directions_->some_columns(step, 1), direction);
  return multiply_(direction);
}

// Makes `product` the next vector of the basis. Its coefficients are followed by filler.
void Gmres::extend(const Array& product, Index known, const Block& coefficients) const {
  Array rest = stored(product);
  std::optional<Array> along;
  for (int pass = 0; known > 0 && pass < passes_; ++pass) {
    const Array amounts = overlaps(first_columns(basis_, known), rest);
    rest =
        stored(apply("-", {rest, multiply(first_columns(basis_, known), amounts)}, rest.shape()));
    along = along ? apply("+", {*along, amounts}) : amounts;
  }
  const Array norm = stored(apply("sqrt", {reduce_all(apply("*", {rest, rest}), Reducer::sum)}));
  write(basis_.some_columns(known, 1), apply("/", {rest, norm}, rest.shape()));
  const Shape shape = Shape::vector(coefficients.rows);
  const Array is_norm = apply(
      "==", {Array::positions(shape, basis_.device), Array::constant(known, Type::index)}, shape);
  write(coefficients,
        apply("ifelse", {is_norm, norm, recycle(along.value_or(norm), shape)}, shape));
}

// Brings the basis from `known` vectors to `end`. Gives a column of `end` coefficients for each.
std::vector<double> Gmres::take_steps(const Array& residual, Index known, Index end) {
  const Index count = end - known;
  const Block found = Block::uninitialised(*basis_.device, basis_.type, end, count + 1);
  for (Index vector = known; vector < end; ++vector) {
    extend(vector == 0 ? residual : next_product(vector - 1), vector,
           found.some_columns(vector - known, 1));
  }
  write(found.some_columns(count, 1),
        overlaps(first_columns(basis_, end), column_of(basis_, end - 1)));
  std::vector<double> coefficients = found.downloaded();
  const auto is_large = [](double overlap) { return std::abs(overlap) > most_overlap; };
  if (std::any_of(coefficients.end() - end, coefficients.end() - 1, is_large)) passes_ = 2;
  return coefficients;
}

// Steps beyond the one that reaches the goal are wasted.
Index Gmres::steps_to_queue(double reduction) const {
  if (preconditioner_.is_on_host) return 1;
  if (!log_rate_) return first_steps;
  const double expected = *log_rate_ < 0 ? std::log(reduction) / *log_rate_ : most_steps;
  return static_cast<Index>(std::clamp<double>(expected + 2, 2, most_steps));
}

Gmres::Cycle Gmres::run(const Array& residual, double goal, Index most_iterations) {
  const double epsilon = epsilon_of(basis_.type);
  const Index most = std::min(most_iterations, basis_.columns - 1);
  Rotations problem(latest_);
  double start = 0;
  bool broke_down = false;
  const auto is_over = [&] {
    return broke_down || problem.steps() == most || !(problem.residual() > goal);
  };
  Index known = 0;
  do {
    const Index earlier = problem.steps();
    const Index end = 1 + std::min(earlier + steps_to_queue(goal / problem.residual()), most);
    const std::vector<double> coefficients = take_steps(residual, known, end);
    if (known == 0) {
      start = coefficients[0];
      problem = Rotations(start);
      goal = std::max(goal, 16 * epsilon * start);
    }
    const double before = problem.residual();
    while (!is_over() && problem.steps() + 1 < end) {
      broke_down = !problem.add(&coefficients[(problem.steps() + 1 - known) * end], epsilon);
    }
    if (problem.steps() > earlier) {
      log_rate_ =
          std::log(problem.residual() / before) / static_cast<double>(problem.steps() - earlier);
    }
    known = end;
  } while (!is_over());

  latest_ = problem.residual();
  if (problem.steps() == 0) return {start, start, 0, number_like(0, residual), broke_down};
  const Array amounts = Array::uploaded(*basis_.device, problem.solution().data(), basis_.type,
                                        Shape::matrix(problem.steps(), 1));
  const Array sum =
      stored(flat(multiply(first_columns(directions_.value_or(basis_), problem.steps()), amounts)));
  return {start, latest_, problem.steps(), directions_ ? sum : preconditioner_.apply(sum),
          broke_down};
}

}  // namespace clm::sparse
