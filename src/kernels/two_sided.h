#pragma once

#include <vector>

#include "kernels/factor_tuning.h"

namespace clm::kernels {

// A matrix that is being reflected from the left, on the way to tridiagonal or bidiagonal form. It
// stands for matrix() - terms() Q', where Q is the terms of the other side: see two_sided.cl.
class ReflectedSide {
 public:
  // matrix() is then to be filled, with elements of at most about 1. With Symmetry::lower_half,
  // only that half is read.
  ReflectedSide(Device& device, Type type, Index rows, Index columns, Index reflectors,
                Symmetry symmetry);

  [[nodiscard]] Block matrix() const { return storage_.some_columns(0, columns_); }
  [[nodiscard]] Block terms() const { return storage_.from(0, columns_); }
  // The reflectors' vectors, and the element that each left of its line.
  [[nodiscard]] const Block& vectors() const { return vectors_; }
  [[nodiscard]] const Block& values() const { return values_; }

  // Reflects the line that follows `count` terms, from row `head` down, and with it the columns
  // from `first` on. Each side gains a term, and `other_terms` the line for the next reflection.
  void reflect(Index index, Index head, Index first, Index count, const Block& other_terms);

  // The same from both sides of a symmetric matrix. Each side gains two terms, this one gains the
  // next line, and `diagonal` gets its element `head`.
  void reflect_symmetric(Index index, Index count, const Block& other_terms, const Block& diagonal);

 private:
  [[nodiscard]] Index strips_of(Index lines) const { return ceil_div(lines, tuning_.panel); }

  Index columns_;
  Block vectors_;
  FactorTuning tuning_;
  Index wanted_groups_;
  Block storage_;
  Block values_;
  Buffer dots_;
  Buffer line_head_;
  cl_kernel tail_dots_;
  cl_kernel reflect_line_;
  // Only for a symmetric matrix.
  Buffer mirrored_;
  Buffer parts_;
  cl_kernel symmetrise_ = nullptr;
};

// For a symmetric matrix this small, launches take longer than one work-group needs for all the
// work.
bool fits_one_group(const Block& square);
// Both halves of `square` are read, and overwritten. Gives the diagonal, and then the one beside
// it.
std::vector<double> tridiagonalise_in_one_group(const Block& square, const Block& vectors);

}  // namespace clm::kernels
