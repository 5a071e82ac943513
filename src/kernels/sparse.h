#pragma once

#include "runtime/device.h"

// Launchers for sparse.cl. Every matrix here has at least one entry.
namespace clm::kernels {

// The layout of ViennaCL's compressed_matrix: 32-bit positions from 0, rising within each row.
struct CompressedRows {
  Index rows;
  Index entries;
  Index longest_row;
  Buffer starts;
  Buffer indices;
};

// How a product's work is shared out. It depends only on the pattern and the device.
struct Tiling {
  Index step = 0;
  Index slack = 0;
  Index tiles = 0;
  Buffer cuts;
};

// Makes `tiling` fit the matrix and the device, unless it does already.
void update_tiling(Device& device, Type type, const CompressedRows& matrix, Tiling& tiling);

// The product is held by rows if this is.
struct DenseFactor {
  Buffer buffer;
  Index rows;
  Index columns;
  bool by_rows;
};

// Whether a factor of several columns is worth holding by rows, given what that would cost.
bool prefers_rows(const Description& description, Index terms, bool is_free);

Buffer multiply(Device& device, Type type, const CompressedRows& matrix, const Tiling& tiling,
                const Buffer& values, const DenseFactor& x);

// For each of the first `count` rows, the index of its entry on the diagonal, or NA.
Buffer find_diagonal(Device& device, Type type, const CompressedRows& matrix, Index count);

}  // namespace clm::kernels
