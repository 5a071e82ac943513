#pragma once

#include "kernels/expression.h"
#include "kernels/source.h"
#include "kernels/store.h"

namespace clm::kernels {

// `which_min` and `which_max` give the first position of the extreme, or NA if there is none.
enum class Reducer { sum, mean, product, min, max, which_min, which_max };

enum class Axis { each_row, each_column };

struct Reduction {
  Reducer reducer;
  Axis axis;
  Index rows;
  Index columns;
  bool remove_missing = false;

  [[nodiscard]] Index outputs() const { return axis == Axis::each_row ? rows : columns; }
  [[nodiscard]] Index extent() const { return axis == Axis::each_row ? columns : rows; }

  // Whole numbers are summed exactly, as `index`. Means and products need real elements.
  [[nodiscard]] Type result_type(Type element) const;
  // Whether one kernel can do both, on elements of one type.
  [[nodiscard]] bool shares_pass_with(const Reduction& other) const;
  // As result_of() in accumulators.cl takes them.
  [[nodiscard]] cl_uint options() const {
    return (remove_missing ? 1U : 0U) | (reducer == Reducer::mean ? 2U : 0U);
  }
};

// For kernels built on accumulators.cl.
const char* macro_of(Reducer reducer);
Source accumulator_source(Reducer reducer, Type type);
constexpr std::size_t largest_accumulator = 32;  // Bytes.

// The expression's rows must be the reduction's, unless there is one column. Where nothing is left
// to reduce, a real minimum is Inf and a whole one is NA.
Buffer reduce(Device& device, const Expression& expression, const Reduction& reduction);

struct ReductionJob {
  Reduction reduction;
  Buffer out;
};
constexpr std::size_t most_reductions_in_a_pass = 4;

// A job for each result of the expression, in one pass. An epilogue, if there is one, then runs at
// each position of their results, which it may load there.
void reduce(Device& device, const Expression& expression, const std::vector<ReductionJob>& jobs,
            const Epilogue* epilogue);

// Finishes a job whose accumulators another kernel has left in `partials`, one part after another.
void merge_parts(Device& device, Type element, const Buffer& partials, Index parts,
                 const ReductionJob& job);

}  // namespace clm::kernels
