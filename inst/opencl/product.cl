// One tile of the product of the expressions A and B, over one part of the depth, stored through
// the expression C. While one pair of tiles is multiplied, the next is written to local memory and
// the one after is on its way from global memory.

#include "terms.cl"
// It uses TERM.
#include "product_tile.cl"

// Tiles of this many rows of tiles are visited together, so that they share the cache.
#define BAND 8

// The line and depth, within a tile, of the element that lane u of a work-item brings in.
#define ELEMENT ((uint)get_local_id(0) + u * GROUP)
#define LINE_OF(X, lines) (X##_ALONG_DEPTH ? ELEMENT / TILE_DEPTH : ELEMENT % (lines))
#define DEPTH_OF(X, lines) (X##_ALONG_DEPTH ? ELEMENT % TILE_DEPTH : ELEMENT / (lines))

// Places past an edge read the edge: extra lines are not stored, and extra depth is made zero.
#define FETCH_TILE(X, lines, first_line, line_count, first_k)                            \
  EACH_LANE(X##_LANES) {                                                                 \
    const uint last_line = min(line_count - first_line, (long)(lines)) - 1;              \
    const long line = first_line + min(LINE_OF(X, lines), last_line);                    \
    const long k = part_start + min((first_k) + DEPTH_OF(X, lines), part_count - 1);     \
    X##_row[u] = X##_ALONG_DEPTH ? k : line;                                             \
    X##_column[u] = X##_ALONG_DEPTH ? line : k;                                          \
    X##_position[u] = X##_row[u] + X##_column[u] * (X##_ALONG_DEPTH ? depth : line_count); \
  }                                                                                      \
  X##_FETCH

// Not all hardware carries NA through a product, so the lines that hold one are noted.
#define KEEP_TILE(X, lines, tile, has_na, first_k)                                        \
  X##_COMPUTE EACH_LANE(X##_LANES) {                                                      \
    if (IS_PRODUCT && FN(is_na)(X##_VALUE)) has_na[LINE_OF(X, lines)] = 1;                              \
    (tile)[X##_AT(LINE_OF(X, lines), DEPTH_OF(X, lines))] =                               \
        (first_k) + DEPTH_OF(X, lines) < part_count ? X##_VALUE : 0;                      \
  }

#define FETCH_TILES(first_k)                           \
  FETCH_TILE(A, TILE_ROWS, first_row, rows, first_k) \
  FETCH_TILE(B, TILE_COLUMNS, first_column, columns, first_k)

#define KEEP_TILES(stage, first_k)                                         \
  KEEP_TILE(A, TILE_ROWS, a_tiles + (stage)*A_SIZE, row_has_na, first_k) \
  KEEP_TILE(B, TILE_COLUMNS, b_tiles + (stage)*B_SIZE, column_has_na, first_k)

// Which tile, down and across, this work-group computes. If SYMMETRIC, only the lower ones.
INLINE uint2 tile_of_group(long rows, long columns) {
  const uint group = get_group_id(0);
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

KERNEL(GROUP)
product(global C_TYPE* out, long rows, long columns, long depth, long part_depth, T exponent,
        global uint* status_word A_PARAMETERS B_PARAMETERS C_PARAMETERS) {
  local SUM_TYPE a_tiles[2 * A_SIZE] __attribute__((aligned(16)));
  local SUM_TYPE b_tiles[2 * B_SIZE] __attribute__((aligned(16)));
  local char row_has_na[TILE_ROWS];
  local char column_has_na[TILE_COLUMNS];
  for (uint i = get_local_id(0); i < TILE_ROWS; i += GROUP) row_has_na[i] = 0;
  for (uint j = get_local_id(0); j < TILE_COLUMNS; j += GROUP) column_has_na[j] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint2 tile = tile_of_group(rows, columns);
  const long first_row = (long)tile.x * TILE_ROWS;
  const long first_column = (long)tile.y * TILE_COLUMNS;
  const long part_start = get_group_id(1) * part_depth;
  const uint part_count = min(part_depth, depth - part_start);
  uint status = 0;
  SUM_TYPE sums[ITEM_COLUMNS][ITEM_ROWS];
  UNROLL for (int j = 0; j < ITEM_COLUMNS; ++j) { EACH_LANE(ITEM_ROWS) sums[j][u] = 0; }

  A_DECLARE B_DECLARE
  FETCH_TILES(0)
  KEEP_TILES(0, 0)
  FETCH_TILES(TILE_DEPTH)
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint k0 = 0, stage = 0; k0 < part_count; k0 += TILE_DEPTH, stage ^= 1) {
    add_products(sums, a_tiles + stage * A_SIZE, b_tiles + stage * B_SIZE, 0, exponent);
    KEEP_TILES(stage ^ 1, k0 + TILE_DEPTH)
    FETCH_TILES(k0 + 2 * TILE_DEPTH)
    add_products(sums, a_tiles + stage * A_SIZE, b_tiles + stage * B_SIZE, HALF_DEPTH, exponent);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // The sums move down a column each time round, so a heavy C is compiled once and they still stay
  // in registers.
  out += get_group_id(1) * rows * columns;
  const int sides = SYMMETRIC && tile.x != tile.y ? 2 : 1;
#if LIGHT_FINISH
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int j = 0; j < ITEM_COLUMNS; ++j) {
    const long column = first_column + tile_column(j);
    for (int side = 0; side < sides && column < columns; ++side) {
      C_DECLARE
      bool wanted[ITEM_ROWS];
      EACH_LANE(ITEM_ROWS) {
        const long row = min(first_row + tile_row(u), rows - 1);
        wanted[u] = first_row + tile_row(u) < rows;
        C_row[u] = side == 0 ? row : column;
        C_column[u] = side == 0 ? column : row;
        C_position[u] = C_row[u] + C_column[u] * rows;
        C_supplied[u] = row_has_na[tile_row(u)] | column_has_na[tile_column(j)] ? NA : sums[0][u];
      }
      C_FETCH C_COMPUTE
      EACH_LANE(ITEM_ROWS) {
        if (wanted[u]) C_STORE(out);
      }
    }
    UNROLL for (int next = 1; next < ITEM_COLUMNS; ++next) {
      EACH_LANE(ITEM_ROWS) sums[next - 1][u] = sums[next][u];
    }
  }
  report(status, status_word);
}
