// How a work-group multiplies the tiles of A and B that it holds in local memory. Both forms give:
//   A_AT(line, k), B_AT(line, k)   an element's place in a tile; a line is a row of A or column of
//   B tile_row(i), tile_column(j)    where in the tile a work-item's sums[j][i] belongs
//   read_slice(a, b, k)            a work-item's share of SLICE_DEPTH of the depth, from k on
//   add_slice(sums, slice, ...)    adds that to its sums, which are of SUM_TYPE
//   element_of(sum)                a sum as T

// A small tile would leave most of a compute unit idle, so TEAMS of work-items share its depth.
#define TEAM_SIZE (TILE_ROWS / ITEM_ROWS * (TILE_COLUMNS / ITEM_COLUMNS))
#define GROUP (TEAMS * TEAM_SIZE)
#define TEAM (TEAMS == 1 ? 0 : (uint)get_local_id(0) / TEAM_SIZE)
#define MEMBER ((uint)get_local_id(0) - TEAM * TEAM_SIZE)
#define TEAM_DEPTH (TILE_DEPTH / TEAMS)

// Tensor cores read a tile in either order, so it keeps the order of its source.
#define KEEPS_DEPTH_ORDER(along_depth) (TENSOR_CORES && (along_depth))
// Keeps a warp's reads in different banks.
#define LINE_PADDING (TENSOR_CORES && TYPE == TYPE_float ? 2 * PADDING : PADDING)
#define TILE_AT(along_depth, lines, line, k)                              \
  (KEEPS_DEPTH_ORDER(along_depth) ? (line) * (TILE_DEPTH + PADDING) + (k) \
                                  : (k) * ((lines) + LINE_PADDING) + (line))
#define TILE_SIZE(along_depth, lines)                                \
  (KEEPS_DEPTH_ORDER(along_depth) ? (lines) * (TILE_DEPTH + PADDING) \
                                  : TILE_DEPTH * ((lines) + LINE_PADDING))
#define A_AT(line, k) TILE_AT(A_ALONG_DEPTH, TILE_ROWS, line, k)
#define B_AT(line, k) TILE_AT(B_ALONG_DEPTH, TILE_COLUMNS, line, k)
#define A_SIZE TILE_SIZE(A_ALONG_DEPTH, TILE_ROWS)
#define B_SIZE TILE_SIZE(B_ALONG_DEPTH, TILE_COLUMNS)

#if TENSOR_CORES

// The fragments of PTX's mma.m16n8k4: a warp is 8 work-items down by 4 across.
#define SUM_TYPE double
#define SLICE_DEPTH 4
#define WARPS_DOWN (TILE_ROWS / (8 * ITEM_ROWS))
#define WARP (MEMBER / 32)
#define DOWN ((uint)get_local_id(0) % 32 / 4)
#define ACROSS ((uint)get_local_id(0) % 4)
#define WARP_COLUMN (WARP / WARPS_DOWN * (4 * ITEM_COLUMNS))

INLINE uint tile_row(int i) { return WARP % WARPS_DOWN * (8 * ITEM_ROWS) + DOWN + 8 * i; }

// The fragments' eight columns are shuffled, so that a warp stores runs of four and still reads
// from different banks.
INLINE uint shuffled(uint column) {
  return column % 2 == 0 ? column / 2 : 4 + (column / 2 + 2) % 4;
}
INLINE uint tile_column(int j) { return WARP_COLUMN + j / 2 * 8 + shuffled(2 * ACROSS + j % 2); }

typedef struct {
  T left[ITEM_ROWS], right[ITEM_COLUMNS / 2];
} Slice;

INLINE Slice read_slice(local const T* a, local const T* b, int k) {
  a += A_AT(tile_row(0), TEAM * TEAM_DEPTH + ACROSS);
  b += B_AT(WARP_COLUMN + shuffled(DOWN), TEAM * TEAM_DEPTH + ACROSS);
  Slice slice;
  EACH_LANE (ITEM_ROWS) slice.left[u] = a[A_AT(8 * u, k)];
  EACH_LANE (ITEM_COLUMNS / 2) slice.right[u] = b[B_AT(8 * u, k)];
  return slice;
}

INLINE void add_slice(SUM_TYPE sums[ITEM_COLUMNS][ITEM_ROWS], Slice slice, T exponent) {
  UNROLL for (int i = 0; i < ITEM_ROWS; i += 2) {
    UNROLL for (int j = 0; j < ITEM_COLUMNS; j += 2) {
      asm volatile(
          "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
          "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+d"(sums[j][i]), "+d"(sums[j + 1][i]), "+d"(sums[j][i + 1]), "+d"(sums[j + 1][i + 1])
          : "d"((double)slice.left[i]), "d"((double)slice.left[i + 1]),
            "d"((double)slice.right[j / 2]));
    }
  }
}

// A float's NA keeps its payload when it is widened, in the high bits.
INLINE T element_of(double sum) {
  const bool was_float_na = as_ulong(sum) << 1 == 0x7ff800f440000000UL << 1;
  return TYPE == TYPE_float && was_float_na ? NA : (T)sum;
}

#else

// A work-item's rows come in runs of 16 bytes, which it can read from a tile at once.
#define SUM_TYPE T
#define SLICE_DEPTH 1
#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define RUN_LENGTH (TYPE == TYPE_float ? 4 : 2)
#define RUN(count) ((count) > 8 || (count) < RUN_LENGTH ? (count) : RUN_LENGTH)
#define SPREAD(item, items, count, i) \
  ((item)*RUN(count) + (i) % RUN(count) + (i) / RUN(count) * ((items)*RUN(count)))

INLINE uint tile_row(int i) { return SPREAD(MEMBER % ITEMS_DOWN, ITEMS_DOWN, ITEM_ROWS, i); }

INLINE uint tile_column(int j) {
  return SPREAD(MEMBER / ITEMS_DOWN, ITEMS_ACROSS, ITEM_COLUMNS, j);
}

typedef struct {
  T left[ITEM_ROWS], right[ITEM_COLUMNS];
} Slice;

INLINE Slice read_slice(local const T* a, local const T* b, int k) {
  k += TEAM * TEAM_DEPTH;
  Slice slice;
  EACH_LANE (ITEM_ROWS) slice.left[u] = a[A_AT(tile_row(u), k)];
  EACH_LANE (ITEM_COLUMNS) slice.right[u] = b[B_AT(tile_column(u), k)];
  return slice;
}

INLINE void add_slice(SUM_TYPE sums[ITEM_COLUMNS][ITEM_ROWS], Slice slice, T exponent) {
  UNROLL for (int j = 0; j < ITEM_COLUMNS; ++j) {
    EACH_LANE (ITEM_ROWS) sums[j][u] = TERM(sums[j][u], slice.left[u], slice.right[j], exponent);
  }
}

INLINE T element_of(T sum) { return sum; }

#endif
