#pragma once

#include <cstdint>

#include "graph/array.h"

namespace clm {

enum class Distribution { uniform, normal };

// Names an endless run of draws. The key alone would be shared by some two of 100,000 streams.
struct Stream {
  Array key;            // One index, below 2^32.
  Array first_counter;  // One index, below 2^53.
};

// The start of a stream, in standard form. Like any elementwise array it is computed where it is
// read.
Array draws(Distribution distribution, const Stream& stream, Type type, Index count,
            Device& device);

// Standard draws with R's two parameters, which are recycled and take the type of the draws.
Array rescaled(Distribution distribution, const Array& standard, const Array& first,
               const Array& second);

// The row `operation` of the uniform draws, in double, and of the parameters, which are recycled.
Array inverted(std::string_view operation, const Stream& stream, Type type, Index count,
               Device& device, std::vector<Array> parameters);

}  // namespace clm
