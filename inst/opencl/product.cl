// One tile of the product of the expressions A and B, over one part of the depth, stored through
// the expression C. While one pair of tiles is multiplied, the next two are on their way.

#include "terms.cl"
// It uses TERM.
#include "product_tile.cl"

// On a CPU it gains nothing, and takes three times as long to compile.
#if IS_CPU
#define UNROLL_ON_GPU _Pragma("unroll 1")
#else
#define UNROLL_ON_GPU UNROLL
#endif
// AMD's compiler would read the whole last tile ahead, and run out of registers.
#if NVIDIA_CAPABILITY
#define UNROLL_LAST_TILE UNROLL_ON_GPU
#else
#define UNROLL_LAST_TILE _Pragma("unroll 1")
#endif

// Tiles of this many rows of tiles are visited together, so that they share the cache.
#define BAND 8

// The line and depth, within a tile, of the element that lane u of a work-item brings in.
#define ELEMENT ((uint)get_local_id(0) + u * GROUP)
#define LINE_OF(X, lines) (X##_ALONG_DEPTH ? ELEMENT / TILE_DEPTH : ELEMENT % (lines))
#define DEPTH_OF(X, lines) (X##_ALONG_DEPTH ? ELEMENT % TILE_DEPTH : ELEMENT / (lines))

// Places past an edge read the edge: extra lines are not stored, and extra depth is made zero. The
// depth that does not fill a tile is taken first, so only the first tile is RAGGED.
#define FETCH_TILE(X, lines, first_line, line_count, first_k, RAGGED)                      \
  EACH_LANE (X##_LANES) {                                                                  \
    const uint line = min(first_line + LINE_OF(X, lines), line_count - 1);                 \
    const uint k =                                                                         \
        (first_k) + (RAGGED ? min(DEPTH_OF(X, lines), ragged - 1) : DEPTH_OF(X, lines));   \
    X##_row[u] = X##_ALONG_DEPTH ? k : line;                                               \
    X##_column[u] = X##_ALONG_DEPTH ? line : k;                                            \
    X##_position[u] = X##_row[u] + X##_column[u] * (X##_ALONG_DEPTH ? depth : line_count); \
  }                                                                                        \
  X##_FETCH

// Float arithmetic on a GPU does not carry NA through, so the lines that hold one are noted.
#define NOTES_NA (IS_PRODUCT && TYPE == TYPE_float && !TENSOR_CORES)
#define KEEP_TILE(X, lines, tile, has_na, RAGGED)                        \
  X##_COMPUTE EACH_LANE (X##_LANES) {                                    \
    if (NOTES_NA && FN(is_na)(X##_VALUE)) has_na[LINE_OF(X, lines)] = 1; \
    (tile)[X##_AT(LINE_OF(X, lines), DEPTH_OF(X, lines))] =              \
        RAGGED && DEPTH_OF(X, lines) >= ragged ? 0 : X##_VALUE;          \
  }

#define FETCH_A(first_k, RAGGED) FETCH_TILE(A, TILE_ROWS, first_row, rows, first_k, RAGGED)
#define FETCH_B(first_k, RAGGED) FETCH_TILE(B, TILE_COLUMNS, first_column, columns, first_k, RAGGED)
#define A_TILE(stage) (a_tiles + (stage)*A_SIZE)
#define B_TILE(stage) (b_tiles + (stage)*B_SIZE)
#define KEEP_A(stage, RAGGED) KEEP_TILE(A, TILE_ROWS, A_TILE(stage), row_has_na, RAGGED)
#define KEEP_B(stage, RAGGED) KEEP_TILE(B, TILE_COLUMNS, B_TILE(stage), column_has_na, RAGGED)

// A whole tile is sent for two rounds before it is used, and received one round before. If its
// factor is only loaded, tensor-core devices copy it straight to local memory. Otherwise it waits
// in registers.
#define STAGES (TENSOR_CORES ? 3 : 2)
#define AFTER(stage) ((stage) == STAGES - 1 ? 0 : (stage) + 1)
#define COPY_TILE(X, lines, tile)                                                            \
  EACH_LANE (X##_LANES) {                                                                    \
    const uint place = (uint) & (tile)[X##_AT(LINE_OF(X, lines), DEPTH_OF(X, lines))];       \
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(place), "l"(X##_ADDRESS), \
                 "n"(sizeof(T)));                                                            \
  }
#if TENSOR_CORES && defined(A_ADDRESS)
#define SEND_FOR_A(first_k, stage) \
  FETCH_A(first_k, false)          \
  COPY_TILE(A, TILE_ROWS, A_TILE(stage))
#define RECEIVE_A(stage)
#else
#define SEND_FOR_A(first_k, stage) FETCH_A(first_k, false)
#define RECEIVE_A(stage) KEEP_A(stage, false)
#endif
#if TENSOR_CORES && defined(B_ADDRESS)
#define SEND_FOR_B(first_k, stage) \
  FETCH_B(first_k, false)          \
  COPY_TILE(B, TILE_COLUMNS, B_TILE(stage))
#define RECEIVE_B(stage)
#else
#define SEND_FOR_B(first_k, stage) FETCH_B(first_k, false)
#define RECEIVE_B(stage) KEEP_B(stage, false)
#endif

// Ends a round: all copies but this round's have then arrived.
INLINE void await_tiles() {
#if TENSOR_CORES
  asm volatile("cp.async.commit_group; cp.async.wait_group 1;" ::: "memory");
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Each slice is read while the one before it is added. See prelude.cl on assigning structs.
#define ADVANCE(k)                                                               \
  {                                                                              \
    const Slice coming = read_slice(A_TILE(stage), B_TILE(stage), k);            \
    add_slice(sums, slice, exponent);                                            \
    EACH_LANE (ITEM_ROWS) slice.left[u] = coming.left[u];                        \
    EACH_LANE (sizeof slice.right / sizeof(T)) slice.right[u] = coming.right[u]; \
  }

// Which tile, down and across, this work-group computes. If SYMMETRIC, only the lower ones.
INLINE uint2 tile_of_group(uint rows, uint columns) {
  const uint group = group_id(0);
#if SYMMETRIC
  uint down = (uint)((sqrt(8.0f * group + 1) - 1) / 2);
  while ((ulong)down * (down + 1) / 2 > group) --down;
  while ((ulong)(down + 1) * (down + 2) / 2 <= group) ++down;
  return (uint2)(down, group - (uint)((ulong)down * (down + 1) / 2));
#else
  const uint tiles_down = (rows + TILE_ROWS - 1) / TILE_ROWS;
  const uint band_size = BAND * (uint)((columns + TILE_COLUMNS - 1) / TILE_COLUMNS);
  const uint band_start = group / band_size * BAND;
  const uint height = min(tiles_down - band_start, (uint)BAND);
  return (uint2)(band_start + group % band_size % height, group % band_size / height);
#endif
}

// Gives team 0 the sums of all the teams, through the memory that the tiles of A no longer need.
#define TEAM_SUMS ((TEAMS - 1) * TILE_ROWS * TILE_COLUMNS * (sizeof(SUM_TYPE) / sizeof(T)))
#define A_ROOM (STAGES * A_SIZE > TEAM_SUMS ? STAGES * A_SIZE : TEAM_SUMS)
#define SUM_OF(team, j, i) \
  shared[((((team)-1) * ITEM_COLUMNS + (j)) * ITEM_ROWS + (i)) * TEAM_SIZE + MEMBER]
INLINE void add_teams(SUM_TYPE sums[ITEM_COLUMNS][ITEM_ROWS], local SUM_TYPE* shared) {
#if TEAMS > 1
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int j = 0; j < ITEM_COLUMNS; ++j) {
    EACH_LANE (ITEM_ROWS) {
      if (TEAM > 0) SUM_OF(TEAM, j, u) = sums[j][u];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (TEAM > 0) return;
  UNROLL_ON_GPU for (int team = 1; team < TEAMS; ++team) {
    UNROLL for (int j = 0; j < ITEM_COLUMNS; ++j) {
      EACH_LANE (ITEM_ROWS) sums[j][u] += SUM_OF(team, j, u);
    }
  }
#endif
}

KERNEL(GROUP)
product(global C_TYPE* out, uint rows, uint columns, uint depth, uint part_depth,
        global const SUM_TYPE* left_norms, global const SUM_TYPE* right_norms,
        global char* is_left_over, T exponent,
        global uint* status_word A_PARAMETERS B_PARAMETERS C_PARAMETERS) {
  local T a_tiles[A_ROOM] __attribute__((aligned(16)));
  local T b_tiles[STAGES * B_SIZE] __attribute__((aligned(16)));
  local char row_has_na[TILE_ROWS];
  local char column_has_na[TILE_COLUMNS];
  local int cancels;
#if NVIDIA_CAPABILITY  // Only tensor cores leave tiles over, and PoCL miscompiles this return.
  if (!TRIES_SHORTCUT && is_left_over != 0 && !is_left_over[group_id(0)]) return;
#endif
  if (get_local_id(0) == 0) cancels = 0;
  for (uint i = get_local_id(0); i < TILE_ROWS; i += GROUP) row_has_na[i] = 0;
  for (uint j = get_local_id(0); j < TILE_COLUMNS; j += GROUP) column_has_na[j] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint2 tile = tile_of_group(rows, columns);
  const uint first_row = tile.x * TILE_ROWS;
  const uint first_column = tile.y * TILE_COLUMNS;
  const uint part_start = group_id(1) * part_depth;
  const uint part_end = min(part_start + part_depth, depth);
  const uint ragged = (part_end - part_start - 1) % TILE_DEPTH + 1;
  uint status = 0;
  SUM_TYPE sums[ITEM_COLUMNS][ITEM_ROWS];
  UNROLL for (int j = 0; j < ITEM_COLUMNS; ++j) {
    EACH_LANE (ITEM_ROWS) sums[j][u] = 0;
  }

  A_DECLARE
  B_DECLARE
  FETCH_A(part_start, true)
  FETCH_B(part_start, true)
  KEEP_A(0, true)
  KEEP_B(0, true)
  uint stage = 0;
  if (part_start + ragged < part_end) {
    SEND_FOR_A(part_start + ragged, 1)
    SEND_FOR_B(part_start + ragged, 1)
  }
  await_tiles();
  Slice slice = read_slice(a_tiles, b_tiles, 0);
  for (uint next = part_start + ragged; next < part_end; next += TILE_DEPTH) {
    // The last time round fetches its own tile again, which is cheaper than a branch.
    const uint after_next = min(next + TILE_DEPTH, part_end - TILE_DEPTH);
    RECEIVE_A(AFTER(stage))
    SEND_FOR_A(after_next, AFTER(AFTER(stage)))
    ADVANCE(SLICE_DEPTH)
    RECEIVE_B(AFTER(stage))
    SEND_FOR_B(after_next, AFTER(AFTER(stage)))
    UNROLL_ON_GPU for (int k = 2 * SLICE_DEPTH; k < TEAM_DEPTH; k += SLICE_DEPTH) ADVANCE(k)
    await_tiles();
    stage = AFTER(stage);
    ADVANCE(0)
  }
  UNROLL_LAST_TILE for (int k = SLICE_DEPTH; k < TEAM_DEPTH; k += SLICE_DEPTH) ADVANCE(k)
  add_slice(sums, slice, exponent);
#if TENSOR_CORES
  asm volatile("cp.async.wait_all;" ::: "memory");  // No copy may outlive the work-group.
#endif
  add_teams(sums, (local SUM_TYPE*)a_tiles);

#if TRIES_SHORTCUT
  // Squared distances from dot products: see Shortcut in product.cpp. A double may lose six bits.
  const double least_share = TYPE == TYPE_float ? 0x1p-24 : 0x1p-6;
  UNROLL for (int j = 0; j < ITEM_COLUMNS; ++j) {
    const double right = right_norms[min(first_column + tile_column(j), columns - 1)];
    EACH_LANE (ITEM_ROWS) {
      const double norms = left_norms[min(first_row + tile_row(u), rows - 1)] + right;
      sums[j][u] = fma(-2, sums[j][u], norms);
      if (!(sums[j][u] > least_share * norms)) cancels = 1;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) is_left_over[group_id(0)] = cancels;
  if (cancels) return;
#endif

  // The sums move down a column each time round, so a heavy C is compiled once and they still stay
  // in registers.
  out += group_id(1) * ((long)rows * columns);
  const bool is_mirrored = SYMMETRIC && tile.x != tile.y;
  // C may update in place, so lanes past the edge read a row that no other work-item writes.
  const uint top_row = first_row + tile_row(0);
#if LIGHT_FINISH && !IS_CPU
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int j = 0; j < ITEM_COLUMNS; ++j) {
    const uint column = first_column + tile_column(j);
    UNROLL for (int side = 0; side <= MIRRORS; ++side) {
      if (TEAM > 0 || column >= columns || top_row >= rows || (side == 1 && !is_mirrored)) continue;
      C_DECLARE
      EACH_LANE (ITEM_ROWS) {
        const uint row = first_row + tile_row(u) < rows ? first_row + tile_row(u) : top_row;
        C_row[u] = side == 0 ? row : column;
        C_column[u] = side == 0 ? column : row;
        C_position[u] = C_row[u] + C_column[u] * rows;
        const bool meets_na = NOTES_NA && row_has_na[tile_row(u)] | column_has_na[tile_column(j)];
        C_supplied[u] = meets_na ? NA : element_of(sums[0][u]);
      }
      C_FETCH
      C_COMPUTE
      EACH_LANE (ITEM_ROWS) {
        if (first_row + tile_row(u) < rows) C_STORE(out);
      }
    }
    UNROLL for (int next = 1; next < ITEM_COLUMNS; ++next) {
      EACH_LANE (ITEM_ROWS) sums[next - 1][u] = sums[next][u];
    }
  }
  report(status, status_word);
}
