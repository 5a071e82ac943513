#pragma once

#include "laplace/factor.h"
#include "laplace/steps.h"

namespace clm::laplace {

struct Point {
  Array effects;
  Array parameters;
};

struct Sparsity {
  Factor::Form form;
  Index nonzeros;
  int colours;
};

// One way through the branches of the joint function f, with the derivatives that Laplace's method
// needs of it. H is its Hessian in the effects, given by its entries. All but value() need a point
// at which value() has given a number.
class Path {
 public:
  struct Expansion {
    Array gradient;  // In the effects.
    Array hessian;
  };

  // The inputs of the recording are the vectors of a point.
  Path(Recording recording, Device& device);

  // None if the point is on another path.
  std::optional<double> value(const Point& point);
  Expansion expansion(const Point& point);
  // The gradient of trace(weights H) / 2, for constant symmetric weights with the entries of H.
  Point trace_gradient(const Point& point, const Array& weights);
  // The gradient in the parameters of f less its slope along a constant `shift` of the effects.
  Array shifted_gradient(const Point& point, const Array& shift);
  // How the gradient in the effects changes along a direction of the parameters.
  Array cross_derivative(const Point& point, const Array& direction);

  Factor& factor() { return *analysis().factor; }
  Sparsity sparsity() { return analysis().sparsity; }
  // The place of each diagonal element among the entries.
  const Array& diagonal() { return analysis().diagonal; }
  // The first effect in which f has no curvature anywhere.
  std::optional<int> flat_effect() { return analysis().flat_effect; }

 private:
  // The colours are taken some at a time, as many as memory allows.
  struct Round {
    Index first_entry;
    Array places;  // Of its entries, in H times its seeds.
  };

  struct Analysis {
    Array colours;
    Index width;  // The colours of a round.
    std::vector<Round> rounds;
    Array diagonal;
    std::unique_ptr<Factor> factor;
    std::optional<int> flat_effect;
    Sparsity sparsity;
  };

  // A program that multiplies H by seeds. It takes them as a batch until a step refuses that.
  struct SeededProgram {
    Program program;
    bool batches = true;
  };

  using Arrays = Program::Arrays;

  Analysis& analysis();
  [[nodiscard]] Index round_width(Index colours) const;
  Array seeds(std::size_t round);
  [[nodiscard]] Array joint(const Point& point) const;
  [[nodiscard]] Array effects_gradient(const Point& point) const;
  [[nodiscard]] Expansion products(const Point& point, const Array& seeds, bool batches) const;
  [[nodiscard]] Expansion products_in_turn(const Point& point, const Array& seeds) const;
  static Arrays run(SeededProgram& seeded, const Arrays& inputs,
                    const std::function<Arrays(const Arrays&)>& body);

  replay::Player player_;
  Device& device_;
  Type type_;
  int order_;
  std::optional<Analysis> analysis_;
  SeededProgram expanding_;
  SeededProgram tracing_;
  Program shifting_;
  Program crossing_;
};

}  // namespace clm::laplace
