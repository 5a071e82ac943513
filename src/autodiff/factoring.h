#pragma once

#include <array>
#include <unordered_map>

#include "autodiff/application.h"

namespace clm::autodiff {

// Follows logarithms and roots through the steps after them, and can take their arguments out
// again. A step that undoes one is then differentiated without its infinite slope at 0.
class Factoring {
 public:
  enum class Form : std::uint8_t {
    plus_log,    // rest + log(base), where the base is 1 unless the logarithm is infinite.
    minus_log,   // rest - log(base), likewise.
    times_root,  // rest * sqrt(base).
  };

  struct Parts {
    Array base;
    Array rest;
  };

  // In the order in which they were applied.
  void note(const Application& application);

  // Applies the steps that make the parts, if `x` has that form.
  std::optional<Parts> parts(const Array& x, Form form);

 private:
  static constexpr std::array forms{Form::plus_log, Form::minus_log, Form::times_root};

  // An array in one form. Those of a source, such as log() itself, have no terms.
  struct Factored {
    Application step;
    std::vector<std::pair<std::size_t, Factored*>> terms;  // With the inputs that they are.
    std::optional<Parts> parts = std::nullopt;
    // The base has yet to be raised to this. Powers taken in turn could be singular themselves.
    double power = 1;

    // From the parts of its terms. Sets the power.
    Parts joined(bool is_root);
    [[nodiscard]] Parts raised() const;
  };

  Factored* find(const Array& x, Form form);

  std::array<std::unordered_map<const Node*, Factored>, forms.size()> known_;
};

}  // namespace clm::autodiff
