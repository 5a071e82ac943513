#pragma once

#include "graph/leaves.h"
#include "kernels/source.h"
#include "search/tuning.h"

namespace clm::search {

enum class Metric : cl_int { dot, cosine, euclidean };

// Where the values are. Only codes are on the device if they are on the host. Rows that are
// searched once are `uncoded`.
enum class Storage { device, host, uncoded };

using HostValues = std::shared_ptr<const Upload>;

// Consecutive rows of an index. It never changes, so indexes can share it.
struct Segment {
  Index rows = 0;
  // One of these has a column for each row, so that a row is read in one piece.
  Buffer values;
  HostValues host_values;
  Buffer factors;  // For cosines, what gives each row length 1.

  // The compact copy, if there is one: see search_encode.cl.
  Buffer centre;
  Buffer codes;
  Buffer terms;
  float rounding = 0;

  [[nodiscard]] std::size_t device_bytes() const;
};

// `values` must have at least one column.
Segment make_segment(const Array& values, Metric metric, Storage storage);

bool are_codes_smaller(Type type, Index width);

// The columns of all the pieces. One that is on the host already is not copied.
HostValues joined_on_host(const std::vector<Array>& pieces);
// An array of its own, so that computing with it leaves nothing on the device.
Array host_array(const HostValues& values, Device& device);

Array uploaded_integers(const std::vector<std::int32_t>& values, Device& device);

// A relative error that covers any sum over a row, and the evaluation of a bound.
float rounding_error(const Tuning& tuning, Type type, Index width);

// Words of codes that hold `count` vectors.
Index code_words(Index count, Index width);

// What every program of a search starts with.
kernels::Source search_source(Index group_size);

}  // namespace clm::search
