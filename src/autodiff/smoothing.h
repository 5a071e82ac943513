#pragma once

#include "autodiff/factoring.h"

namespace clm::autodiff {

// Whether a derivative must be right where a logarithm or a root of exactly 0 is undone only
// several steps later. That takes extra work at every point.
enum class Zeros : std::uint8_t { matter, are_ignored };

// A step that undoes a singular one before it, as exp() does log() at 0, is differentiated as the
// two together are. The chain rule would multiply 0 by Inf.
class Smoothing {
 public:
  explicit Smoothing(Zeros zeros) : zeros_(zeros) {}

  // As Tracer::note_exponential().
  void note_exponential(const Array& logarithm, const Array& exponential);

  // Takes a tape's steps in order, and gives the step to differentiate in place of each. That may
  // read new arrays, whose steps must be recorded before it.
  Application smoothed(Application step);

 private:
  std::optional<Array> exponential_of(const Array& x);
  std::optional<Array> product_of(const Array& x, const Array& y);
  std::optional<Array> gram_matrix_of(const Array& x, bool by_rows);

  Zeros zeros_;
  Factoring factoring_;
  std::unordered_map<const Node*, std::pair<Array, Array>> exponentials_;
  std::unordered_map<const Node*, Application> roots_;  // Of abs(), sqrt() and Mod().
};

}  // namespace clm::autodiff
