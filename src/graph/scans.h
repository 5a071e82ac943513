#pragma once

#include "graph/reductions.h"

// What is computed by running totals. These are evaluated at once.
namespace clm {

// cumsum() and its family, as a vector.
Array cumulative(const Array& x, Reducer reducer);

// The positions, from 1, of the `count` true elements of a logical array with no NA.
Array true_positions(const Array& mask, Index count);

// Sums down each column of `x`, starting again in each row where `restarts` is true. The sum so far
// in row i is stored in row `targets[i]`, from 1, of the result, unless that is NA.
Array segment_sums(const Array& x, const Array& restarts, const Array& targets, Index segments,
                   bool remove_missing);

// Running sums down each column, which start again in the rows where `restarts` is true.
Array restarting_sums(const Array& x, const Array& restarts);
// Over the same stretches, from the last row of each to its first.
Array restarting_sums_from_the_end(const Array& x, const Array& restarts);
// Where a vector is not known to equal its element before.
Array run_starts(const Array& x);
// The last element of each such run.
Array run_ends(const Array& starts);

// The adjoint of the vector `x`, from that of cumulative(x, reducer).
Array cumulative_vjp(Reducer reducer, const Array& x, const Array& result, const Array& adjoint);

}  // namespace clm
