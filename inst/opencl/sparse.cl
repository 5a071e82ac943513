// A matrix in compressed rows times a dense one.
//
// The work is a path with a step for each entry and one for the end of each row. It is cut into
// tiles of about equal length, so no mix of empty, short and long rows leaves work-groups idle. A
// cut is a row (x) and an entry (y). Only long rows are cut through, and add_carries() mends those.

#define ITEM ((uint)get_local_id(0))
#define MOST_TEAM 32
// Rows of equal length would otherwise meet in one bank of local memory.
#define PADDED(place) ((place) + (place) / 16)

#if TYPE == TYPE_float
// GPUs give one NaN for all in float, which would turn NA into NaN.
INLINE T plus(T a, T b) { return isnan(a) ? a : isnan(b) ? b : a + b; }
INLINE T times(T a, T b) { return isnan(a) ? a : isnan(b) ? b : a * b; }
#else
INLINE T plus(T a, T b) { return a + b; }
INLINE T times(T a, T b) { return a * b; }
#endif

// The matrix is read once, and should not push the dense operand out of the cache.
#if NVIDIA_CAPABILITY
INLINE uint index_once(global const uint* from) {
  uint index;
  asm("ld.global.cs.u32 %0, [%1];" : "=r"(index) : "l"(from));
  return index;
}
INLINE T value_once(global const T* from) {
  T value;
#if TYPE == TYPE_float
  asm("ld.global.cs.f32 %0, [%1];" : "=f"(value) : "l"(from));
#else
  asm("ld.global.cs.f64 %0, [%1];" : "=d"(value) : "l"(from));
#endif
  return value;
}
#else
#define index_once(from) (*(from))
#define value_once(from) (*(from))
#endif

// A cut every `step` steps, moved back to the start of its row unless that is longer than `slack`.
KERNEL(GROUP)
find_cuts(global uint2* cuts, global const uint* starts, uint rows, uint tiles, uint step,
          uint slack) {
  const uint tile = get_global_id(0);
  if (tile > tiles) return;
  const long place = (long)tile * step;
  uint row = 0;
  for (uint last = rows; row < last;) {
    const uint middle = last - (last - row) / 2;
    const bool is_reached = (long)starts[middle] + middle <= place;
    row = is_reached ? middle : row;
    last = is_reached ? last : middle - 1;
  }
  const bool is_long = row < rows && starts[row + 1] - starts[row] > slack;
  cuts[tile] = (uint2)(row, is_long ? (uint)(place - row) : starts[row]);
}

// The entries of a row that are in the tile, counted from the tile's first.
INLINE uint2 span_of(global const uint* starts, uint row, uint2 from, uint2 to) {
  if (row > to.x) return (uint2)(0);
  return (uint2)(max(starts[row], from.y), row < to.x ? starts[row + 1] : to.y) - from.y;
}

// A group takes one tile and `1 << width_shift` columns of `x`, whose elements are `row_step` and
// `column_step` apart. What it has of the row that ends in a later tile goes to `carries`.
KERNEL(GROUP)
multiply(global T* out, global T* carries, global const uint2* restrict cuts,
         global const uint* restrict starts, global const uint* restrict indices,
         global const T* restrict values, global const T* restrict x, uint tiles, long columns,
         long row_step, long column_step, long out_column_step, uint width_shift) {
#if STAGED
  const uint shift = 0;
  const uint tile = group_id(0);
  const long column = 0;
#else
  const uint shift = width_shift;
  const uint tile = group_id(0) % tiles;
  const long column = (group_id(0) / tiles << shift) + (ITEM & ((1 << shift) - 1));
#endif
  const uint2 from = cuts[tile];
  const uint2 to = cuts[tile + 1];
  indices += from.y;
  values += from.y;

  // Where rows are few, a team of slices shares each.
  const uint slices = GROUP >> shift;
  const uint segments = to.x - from.x + 1;
  const uint team_shift = 31 - clz(clamp(slices / segments, 1U, (uint)MOST_TEAM));
  const uint team = 1 << team_shift;
  const uint member = ITEM >> shift & (team - 1);
  uint row = from.x + (ITEM >> shift >> team_shift);
  uint2 span = span_of(starts, row, from, to);

#if STAGED
  // With one column, the terms are made in the order of memory, whatever rows they are in.
  local T terms[PADDED(GROUP * LANES)];
  const uint count = to.y - from.y;
  uint own_indices[LANES];
  T own_values[LANES];
  if (count > 0) {
    EACH_LANE (LANES) own_indices[u] = index_once(indices + min(ITEM + u * GROUP, count - 1));
    EACH_LANE (LANES) own_values[u] = value_once(values + min(ITEM + u * GROUP, count - 1));
    EACH_LANE (LANES) own_values[u] = times(own_values[u], x[own_indices[u]]);
    EACH_LANE (LANES) terms[PADDED(ITEM + u * GROUP)] = own_values[u];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#define TERM(entry) terms[PADDED(entry)]
#else
  x += min(column, columns - 1) * column_step;
#define TERM(entry) times(values[entry], x[indices[entry] * row_step])
#endif

#define ADD_UP_SPAN                                                                       \
  total = 0;                                                                              \
  _Pragma("unroll 4") for (uint entry = span.x + member; entry < span.y; entry += team) { \
    total = plus(total, TERM(entry));                                                     \
  }

  T total;
  ADD_UP_SPAN
#if GROUP > 1
  local T shared[GROUP];
  shared[ITEM] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint other = 1; other < team && member == 0; ++other) {
    total = plus(total, shared[ITEM + (other << shift)]);
  }
#endif
  if (member != 0 || column >= columns) return;
  while (row < to.x) {
    out[row * row_step + column * out_column_step] = total;
    row += slices;  // Past the end, if there are teams.
    span = span_of(starts, row, from, to);
    ADD_UP_SPAN
  }
  if (row == to.x && carries != 0) carries[column * tiles + tile] = total;
}

// A team for each tile and column adds what earlier tiles had of the row that the tile finishes.
KERNEL(GROUP)
add_carries(global T* out, global const T* carries, global const uint2* cuts,
            global const uint* starts, uint tiles, long columns, uint step, long row_step,
            long out_column_step) {
  const uint member = ITEM % CARRY_TEAM;
  const long job = get_global_id(0) / CARRY_TEAM;
  const uint tile = job % tiles;
  const long column = job / tiles;
  const uint2 from = cuts[tile];
  const bool finishes = column < columns && cuts[tile + 1].x > from.x && from.y > starts[from.x];
  const uint first = finishes ? ((long)starts[from.x] + from.x) / step : tile;
  T total = 0;
#pragma unroll 8
  for (uint earlier = first + member; earlier < tile; earlier += CARRY_TEAM) {
    total = plus(total, carries[column * tiles + earlier]);
  }
#if CARRY_TEAM > 1
  local T shared[GROUP];
  shared[ITEM] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint other = 1; other < CARRY_TEAM && member == 0 && finishes; ++other) {
    total = plus(total, shared[ITEM + other]);
  }
#endif
  if (member != 0 || !finishes) return;
  global T* own = out + from.x * row_step + column * out_column_step;
  *own = plus(total, *own);
}

// The entry that each row has on the diagonal, or NA.
KERNEL(GROUP)
find_diagonal(global long* entries, global const uint* starts, global const uint* indices,
              uint count) {
  const uint row = get_global_id(0);
  if (row >= count) return;
  const uint end = starts[row + 1];
  uint entry = starts[row];
  for (uint last = end; entry < last;) {
    const uint middle = entry + (last - entry) / 2;
    const bool is_before = indices[middle] < row;
    entry = is_before ? middle + 1 : entry;
    last = is_before ? last : middle;
  }
  entries[row] = entry < end && indices[entry] == row ? entry : NA_long;
}
