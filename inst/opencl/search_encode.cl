// Rows and queries as 8-bit codes, with the terms that bound what the codes lose.
//
// With a centre c, a row is c + r and a query is b c + p. Their scores are
//   dot product        p.r + b (c.r) + q.c      where b c is the query's projection on c
//   -distance^2 / 2    p.r - r.r / 2 - p.p / 2  where b is 1
// and a cosine is the dot product of unit vectors. Only p.r is taken from the codes. If they miss r
// by e and p by f, Cauchy-Schwarz puts it within |p| |e| + |f| (|r| + |e|). `rounding` is a
// relative error that covers the sums here, those of the exact score, and evaluating the bounds in
// float.

#include "search_common.cl"

// Bounds whose terms pass this could overflow, so they are made infinite.
#define LARGEST_NORM 1e18f
#define EACH_WORD for (int word = team.member; word < 4 * team.chunks; word += team.size)

// The work-items that share one vector.
typedef struct {
  uint size, member;
  int width, chunks;
  local T4* shared;
} Team;

INLINE Team team_of(uint size, int width, local T4* shared) {
  const Team team = {size, get_local_id(0) % size, width, (width + 15) / 16, shared};
  return team;
}

// For every member: the totals of x, y and z, and the largest w.
INLINE T4 combined(Team team, T4 own) {
  const uint item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  team.shared[item] = own;
  for (uint distance = team.size / 2; distance > 0; distance /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (team.member < distance) {
      const T4 other = team.shared[item + distance];
      own = (T4)(own.x + other.x, own.y + other.y, own.z + other.z, fmax(own.w, other.w));
      team.shared[item] = own;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return team.shared[item - team.member];
}

INLINE T add_dot(T total, T4 a, T4 b) {
  return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, total))));
}

// No less than the true norm, even if squares were rounded down or lost to underflow.
INLINE float norm_above(T squares, int width, float rounding) {
  return (float)sqrt(squares) * (1 + rounding) + sqrt(4 * FLT_MIN * width);
}

// What makes a vector of length 1, for SCALED(); 0 for a zero vector. Its squares are added in
// strands, so that it is the same on every device.
INLINE T unit_factor(Team team, int strands, global const T* values, long stride) {
  T4 own = 0;
  for (int j = team.member; j < team.width; j += team.size) {
    own.w = fmax(own.w, fabs(values[j * stride]));
  }
  const T largest = combined(team, own).w;
  const T extreme = RESCALE * 0x1p20f;
  const T scale = largest > extreme ? 1 / RESCALE : largest < 1 / extreme ? RESCALE : 1;
  const T shrink = FN(divided)(1, clamp(largest * scale, SMALLEST, 1 / SMALLEST));
  const int sharers = team.size < strands ? 1 : strands;
  own.x = 0;
  for (int strand = team.member; team.member < sharers && strand < strands; strand += sharers) {
    T part = 0;
    _Pragma("unroll 8") for (int j = strand; j < team.width; j += strands) {
      const T shrunk = values[j * stride] * scale * shrink;
      part = fma(shrunk, shrunk, part);
    }
    own.x += part;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  team.shared[get_local_id(0)] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  T squares = 0;
  for (int i = 0; i < sharers; ++i) squares += team.shared[get_local_id(0) - team.member + i].x;
  return squares == 0 ? 0 : FN(divided)(scale == 1 ? shrink : -shrink, FN(root)(squares));
}

typedef struct {
  float scale, error, norm;
  T squares, along_centre;
} Coded;

// Writes the codes of `factor` times the values less `share` times the centre.
INLINE Coded encoded(Team team, global const T* values, T factor, global const T* centre, T share,
                     float rounding, global int* codes, long vector, bool writes) {
#define RESIDUAL \
  (SCALED(factor, four(values, word, team.width)) - share * four(centre, word, team.width))
  T4 own = 0;
  EACH_WORD {
    const T4 residual = RESIDUAL;
    const T4 size = fabs(residual);
    own.x = add_dot(own.x, residual, residual);
    own.y = add_dot(own.y, residual, four(centre, word, team.width));
    own.w = fmax(own.w, fmax(fmax(size.x, size.y), fmax(size.z, size.w)));
  }
  const T4 totals = combined(team, own);
  const float scale = clamp((float)totals.w / 127, 1e-30f, LARGEST_NORM);
  const T inverse = 1 / scale;
  own = 0;
  EACH_WORD {
    const T4 residual = RESIDUAL;
    const T4 code = fmin(fmax(rint(residual * inverse), (T4)-127), (T4)127);
    const T4 missed = residual - code * (T)scale;
    own.x = add_dot(own.x, missed, missed);
    if (writes) codes[word_place(vector, word, team.chunks)] = as_int(convert_char4(code));
  }
  const Coded coded = {scale, norm_above(combined(team, own).x, team.width, rounding),
                       norm_above(totals.x, team.width, rounding), totals.x, totals.y};
  return coded;
}

KERNEL(GROUP)
unit_factors(global const T* values, long rows, int width, uint team_size, int strands,
             global T* factors) {
  local T4 shared[GROUP];
  const Team team = team_of(team_size, width, shared);
  const long row = get_global_id(0) / team_size;
  const T factor = unit_factor(team, strands, values + min(row, rows - 1) * width, 1);
  if (row < rows && team.member == 0) factors[row] = factor;
}

// The mean of every `step`th row, passing over elements that would spoil every bound.
KERNEL(GROUP)
find_centre(global const T* values, global const T* factors, long rows, int width, long step,
            global T* centre) {
  const int column = get_global_id(0);
  if (column >= width) return;
  T total = 0;
  int count = 0;
  for (long row = 0; row < rows; row += step) {
    const T factor = factors != 0 ? factors[row] : 1;
    const T value = SCALED(factor, values[row * width + column]);
    if (fabs(value) < LARGEST_NORM / 1024) {
      total += value;
      ++count;
    }
  }
  centre[column] = total / max(count, 1);
}

// The last row is repeated to fill its block.
KERNEL(GROUP)
encode_rows(global const T* values, global const T* factors, long rows, int width, uint team_size,
            int metric, global const T* centre, float rounding, global int* codes,
            global RowTerms* terms) {
  local T4 shared[GROUP];
  const Team team = team_of(team_size, width, shared);
  const long place = get_global_id(0) / team_size;
  const long row = min(place, rows - 1);
  const Coded r = encoded(team, values + row * width, factors != 0 ? factors[row] : 1, centre, 1,
                          rounding, codes, place, place / 32 == row / 32);
  const RowTerms bounded = {r.scale, metric == EUCLIDEAN ? -r.squares / 2 : r.along_centre, r.error,
                            r.norm + r.error};
  const RowTerms unbounded = {0, 0, INFINITY, 0};
  if (place >= rows || team.member != 0) return;
  terms[row] = r.norm < LARGEST_NORM ? bounded : unbounded;
}

// Copies chosen rows of a column-major matrix, and clears their tallies and buckets.
KERNEL(GROUP)
take_queries(global const T* matrix, long matrix_rows, global const int* chosen, long first,
             int width, int strands, int metric, global T* queries, global Tally* tallies,
             global int* buckets, int bucket_count) {
  local T4 shared[GROUP];
  const Team team = team_of(GROUP, width, shared);
  const long query = get_group_id(0);
  matrix += chosen != 0 ? chosen[first + query] : first + query;
  const T factor = metric == COSINE ? unit_factor(team, strands, matrix, matrix_rows) : 1;
  for (int j = team.member; j < width; j += GROUP) {
    queries[query * width + j] = SCALED(factor, matrix[j * matrix_rows]);
  }
  for (int i = team.member; i < bucket_count; i += GROUP) {
    buckets[query * bucket_count + i] = EXCLUDED;
  }
  const Tally clear = {0, 0, {LOWEST, LOWEST}};
  if (team.member == 0) tallies[query] = clear;
}

// Work-groups past the last query repeat it.
KERNEL(GROUP)
encode_queries(global const T* queries, int count, int width, int metric, global const T* centre,
               float rounding, global int* codes, global QueryTerms* terms) {
  local T4 shared[GROUP];
  const Team team = team_of(GROUP, width, shared);
  const int place = get_group_id(0);
  global const T* query = queries + (long)min(place, count - 1) * width;
  T4 own = 0;
  EACH_WORD {
    const T4 q = four(query, word, width);
    const T4 c = four(centre, word, width);
    own = (T4)(add_dot(own.x, q, q), add_dot(own.y, q, c), add_dot(own.z, c, c), 0);
  }
  const T4 totals = combined(team, own);
  const float share = metric == EUCLIDEAN ? 1 : totals.z > 1e-20f ? totals.y / totals.z : 0;
  const Coded p = encoded(team, query, 1, centre, share, rounding, codes, place, true);
  if (team.member != 0) return;

  // Rounding errors grow with `reach` times the lengths of the centre and of the row's residual.
  float reach = p.norm + p.error;
  float centre_norm = 0;
  float offset = -p.squares / 2;
  float bias_slack = 4 * rounding;
  if (metric != EUCLIDEAN) {
    centre_norm = norm_above(totals.z, width, rounding);
    reach += norm_above(totals.x, width, rounding) + fabs(share) * centre_norm;
    offset = totals.y;
    bias_slack = 0;
  }
  const float slack = rounding * reach * centre_norm + bias_slack * fabs(offset);
  const QueryTerms bounded = {p.scale,
                              p.norm,
                              p.error + rounding * reach,
                              0,
                              share - bias_slack,
                              offset + slack,
                              share + bias_slack,
                              offset - slack};
  const QueryTerms unbounded = {0, 1, 0, 0, 0, INFINITY, 0, -INFINITY};
  terms[place] = reach < LARGEST_NORM && centre_norm < LARGEST_NORM ? bounded : unbounded;
}
