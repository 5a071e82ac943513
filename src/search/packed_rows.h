#pragma once

#include "graph/array.h"

namespace clm::search {

// Vectors as a file has them: IEEE numbers of 2, 4 or 8 bytes. Places are counted in numbers.
struct PackedRows {
  const unsigned char* bytes;
  Index rows;
  Index width;
  Index number_bytes;
  bool is_swapped;  // In the other byte order than this machine's.
  Index first;
  Index row_stride;
  Index column_stride;
};

// A column for each vector, still on the host.
Array unpacked(const PackedRows& packed, Type type, Device& device);

}  // namespace clm::search
