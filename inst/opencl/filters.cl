// Linear filters down the columns of matrices: see src/fourier/filters.h. An operand with fewer
// columns than the result has each of its own repeated so many times.

#define RUN 8  // Neighbouring results of a work-item, which share what it loads.
#define TILE (GROUP * RUN)
#define CHUNK 128
#define PADDED(place) ((place) + (place) / RUN)

// One result by the rules for missing values, for where plain arithmetic has given NaN.
INLINE T careful_sum(global const T* x, long rows, global const T* taps, long first, long last,
                     long start, int zero_wins) {
  T sum = 0;
  for (long j = max(first, -start); j < min(last, rows - start); ++j) {
    const T value = x[start + j];
    if (zero_wins == 0 && isnan(value)) return NA;
    if (zero_wins == 0 || (value != 0 && taps[j] != 0)) sum = fma(taps[j], value, sum);
  }
  return sum;
}

// A group takes a tile of one column's results, and one part of the taps.
KERNEL(GROUP)
correlate(global const T* x, long rows, long x_repeats, global const T* taps, long tap_count,
          long tap_repeats, global T* out, long count, long columns, long offset, long part_length,
          int zero_wins) {
  local T window[PADDED(TILE + CHUNK)];
  local T weights[CHUNK];
  const int item = get_local_id(0);
  const long tiles = (count + TILE - 1) / TILE;
  const long group = group_id(0);
  const long tile = group % tiles * TILE;
  const long column = group / tiles % columns;
  const long first = group / tiles / columns * part_length;
  const long last = min(first + part_length, tap_count);
  x += column / x_repeats * rows;
  taps += column / tap_repeats * tap_count;
  const int wanted = (int)min(count - tile, (long)TILE);

  T sums[RUN];
  EACH_LANE (RUN) sums[u] = 0;
  for (long chunk = first; chunk < last; chunk += CHUNK) {
    const int length = (int)min(last - chunk, (long)CHUNK);
    const int rounded = (length + RUN - 1) / RUN * RUN;
    for (int at = item; at < rounded; at += GROUP) weights[at] = at < length ? taps[chunk + at] : 0;
    for (int at = item; at < (wanted + RUN - 1) / RUN * RUN + rounded; at += GROUP) {
      const long row = tile + offset + chunk + at;
      window[PADDED(at)] = row >= 0 && row < rows ? x[row] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item * RUN < wanted) {
      // A sum for each chunk keeps the rounding of long filters small.
      T partial[RUN];
      T values[2 * RUN];
      EACH_LANE (RUN) {
        partial[u] = 0;
        values[RUN + u] = window[item * (RUN + 1) + u];
      }
      for (int step = 0; step < rounded / RUN; ++step) {
        EACH_LANE (RUN) {
          values[u] = values[RUN + u];
          values[RUN + u] = window[(item + step + 1) * (RUN + 1) + u];
        }
        UNROLL for (int j = 0; j < RUN; ++j) {
          const T weight = weights[step * RUN + j];
          EACH_LANE (RUN) partial[u] = fma(weight, values[j + u], partial[u]);
        }
      }
      EACH_LANE (RUN) sums[u] += partial[u];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // Through local memory, so that neighbouring work-items store neighbours.
  EACH_LANE (RUN) window[item * (RUN + 1) + u] = sums[u];
  barrier(CLK_LOCAL_MEM_FENCE);
  out += group / tiles * count + tile;
  for (int at = item; at < wanted; at += GROUP) {
    const T sum = window[PADDED(at)];
    out[at] =
        isnan(sum) ? careful_sum(x, rows, taps, first, last, tile + offset + at, zero_wins) : sum;
  }
}

// A work-item runs the recursion over one block of a column, in R's order of operations. It starts
// from `order` earlier results, latest first, which `starts` has for each block. A null `x` or
// `starts` is 0. If there is a `mismatches`, it says whether the block ends too far from where the
// next was started.
KERNEL(GROUP)
recur(global const T* x, global const T* taps, int order, long tap_repeats, global const T* starts,
      global T* out, long rows, long columns, long block_length, global int* mismatches,
      T tolerance) {
  const long blocks = (rows + block_length - 1) / block_length;
  const long at = (long)group_id(0) * GROUP + get_local_id(0);
  if (at >= blocks * columns) return;
  const long column = at / blocks;
  const long first = column * rows + at % blocks * block_length;
  const long length = min(block_length, (column + 1) * rows - first);
  taps += column / tap_repeats * order;
  out += first;

  T latest = starts != 0 ? starts[at * order] : 0;
  T largest = 0;
  for (long i = 0; i < length; ++i) {
    T sum = (x != 0 ? x[first + i] : 0) + latest * taps[0];
    bool is_missing = isnan(latest);
    for (int j = 1; j < order; ++j) {
      const T earlier = j < i ? out[i - j - 1] : starts != 0 ? starts[at * order + j - i] : 0;
      is_missing = is_missing || isnan(earlier);
      sum += earlier * taps[j];
    }
    latest = is_missing ? NA : sum;
    out[i] = latest;
    if (isfinite(latest)) largest = fmax(largest, fabs(latest));
  }

  if (mismatches == 0) return;
  bool agrees = true;
  for (int j = 0; j < order && (at + 1) % blocks != 0; ++j) {
    const T assumed = starts[(at + 1) * order + j];
    const T found = out[length - j - 1];
    // One missing value makes all that follow missing.
    agrees = agrees &&
             (isnan(latest) ? j > 0 || isnan(assumed)
                            : assumed == found || fabs(assumed - found) <= tolerance * largest);
  }
  mismatches[at] = !agrees;
}

// A work-item finds the starts of a column's blocks in turn. Each is the end of the block before,
// in `forced`, which was run from 0, plus the `responses` of a block to each unit start.
KERNEL(GROUP)
carry_states(global const T* forced, global const T* responses, int order, long tap_repeats,
             global const T* initial, global T* starts, long rows, long columns,
             long block_length) {
  const long blocks = (rows + block_length - 1) / block_length;
  const long column = (long)group_id(0) * GROUP + get_local_id(0);
  if (column >= columns) return;
  responses += column / tap_repeats * order * block_length;
  starts += column * blocks * order;
  for (int j = 0; j < order; ++j) starts[j] = initial[column * order + j];
  for (long block = 1; block < blocks; ++block) {
    for (int j = 0; j < order; ++j) {
      T sum = forced[column * rows + block * block_length - j - 1];
      for (int k = 0; k < order; ++k) {
        sum = fma(responses[(k + 1) * block_length - j - 1], starts[(block - 1) * order + k], sum);
      }
      starts[block * order + j] = sum;
    }
  }
}
