#pragma once

#include "kernels/block.h"

// The Cholesky factorisation of a matrix that has few enough tiles for all to be updated at once:
// see cholesky_tiles.cl. It is one launch for each panel.
namespace clm::kernels {

bool suits_tiles(const Block& square);
bool is_one_panel(const Block& square);

// Writes the lower factor from column `first` on, with its zeros, from the lower half of a matrix
// that is up to date with the columns before. All three blocks fill their buffers. `rest` is
// scratch, unused for one panel, and may be the matrix. `failed_minor` gets the order of the first
// leading minor that is not positive, or 0, unless an earlier column has left one there.
void cholesky_by_tiles(const Block& matrix, const Block& rest, const Block& factor, Index first,
                       const Buffer& failed_minor);

// The inverse of L L', for a lower factor of one panel that fills its buffer. `first_zero` gets the
// first place, from 1, of a zero on the diagonal, or 0.
Block invert_from_cholesky(const Block& factor, const Buffer& first_zero);

}  // namespace clm::kernels
