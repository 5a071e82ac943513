#pragma once

#include "graph/array.h"
#include "kernels/source.h"
#include "search/tuning.h"

namespace clm::search {

enum class Metric : cl_int { dot, cosine, euclidean };

// Consecutive rows of an index. It never changes, so indexes can share it.
struct Segment {
  Array values;    // A column for each row, so that a row is read in one piece.
  Buffer factors;  // For cosines, what gives each row length 1.

  // The compact copy, if there is one: see search_encode.cl.
  Buffer centre;
  Buffer codes;
  Buffer terms;
  float rounding = 0;

  [[nodiscard]] Index rows() const { return values.columns(); }
  [[nodiscard]] std::size_t bytes() const;
};

// `values` must have at least one column.
Segment make_segment(const Array& values, Metric metric);

// A relative error that covers any sum over a row, and the evaluation of a bound.
float rounding_error(const Tuning& tuning, Type type, Index width);

// Words of codes that hold `count` vectors.
Index code_words(Index count, Index width);

// What every program of a search starts with.
kernels::Source search_source(Index group_size);

}  // namespace clm::search
