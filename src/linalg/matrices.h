#pragma once

#include <vector>

#include "graph/array.h"
#include "kernels/block.h"

// What the factorisations share: the way between arrays and blocks, and a few plain matrices.
namespace clm::linalg {

using kernels::Block;

// For reading only. A vector counts as one column.
Block block_of(const Array& x);
// With no buffer, for planning before anything is computed.
Block outline_of(const Array& x);
Block writable_copy(const Array& x);
// The block must not change while the array, or anything lazy made from it, lives.
Array array_of(const Block& block);
// The values may read the same elements of the block, but no others.
void assign(const Block& to, const Array& values);

Array submatrix(const Array& x, Index row, Index column, Index rows, Index columns);
Array diagonal_of(const Array& x);
Array identity(Device& device, Type type, Index rows, Index columns);
// `upper` on and above the diagonal, and `lower` below it.
Array with_halves(const Array& upper, const Array& lower);
// At zero-based positions.
Array chosen_rows(const Array& x, const Array& rows);
Array chosen_columns(const Array& x, const std::vector<Index>& columns);

// A number in the type of an array.
Array number_like(const Array& x, double value);
std::vector<double> on_host(const Array& x);
// The one integer of a block, which is waited for.
Index count_in(const Block& block);

// The power of two nearest below each size, by which division is exact. It is never 0.
Array scale_of(const Array& sizes);
// The scale of the largest element. An error if any is not finite.
double finite_scale(std::string_view operation, const Array& x);
void require_finite(std::string_view operation, double largest);
void require_square(std::string_view operation, const Shape& shape);

double epsilon_of(Type type);

// Where a recursion cuts `count` lines: at a multiple of `leaf` near the middle, or after `most`.
Index split_point(Index count, Index leaf, Index most);

}  // namespace clm::linalg
