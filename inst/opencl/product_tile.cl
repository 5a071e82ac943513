// How a work-group multiplies the tiles of A and B that it holds in local memory. Both forms give:
//   SUM_TYPE                       the type of the tiles and of the sums
//   A_AT(line, k), B_AT(line, k)   an element's place in a tile; a line is a row of A or column of B
//   tile_row(i), tile_column(j)    where in the tile a work-item's sums[j][i] belongs
//   add_products(...)              adds half of the tiles' depth to the sums

#define GROUP (TILE_ROWS / ITEM_ROWS * (TILE_COLUMNS / ITEM_COLUMNS))
#define HALF_DEPTH (TILE_DEPTH / 2)

// Tensor cores read a tile in either order, so it keeps the order of its source.
#define KEEPS_DEPTH_ORDER(along_depth) (TENSOR_CORES && (along_depth))
#define TILE_AT(along_depth, lines, line, k)                              \
  (KEEPS_DEPTH_ORDER(along_depth) ? (line) * (TILE_DEPTH + PADDING) + (k) \
                                  : (k) * ((lines) + PADDING) + (line))
#define TILE_SIZE(along_depth, lines)                                \
  (KEEPS_DEPTH_ORDER(along_depth) ? (lines) * (TILE_DEPTH + PADDING) \
                                  : TILE_DEPTH * ((lines) + PADDING))
#define A_AT(line, k) TILE_AT(A_ALONG_DEPTH, TILE_ROWS, line, k)
#define B_AT(line, k) TILE_AT(B_ALONG_DEPTH, TILE_COLUMNS, line, k)
#define A_SIZE TILE_SIZE(A_ALONG_DEPTH, TILE_ROWS)
#define B_SIZE TILE_SIZE(B_ALONG_DEPTH, TILE_COLUMNS)

#if TENSOR_CORES

// The fragments of PTX's mma.m16n8k8: a warp is 8 work-items down by 4 across.
#define SUM_TYPE double
#define WARPS_DOWN (TILE_ROWS / (8 * ITEM_ROWS))
#define WARP ((uint)get_local_id(0) / 32)
#define DOWN ((uint)get_local_id(0) % 32 / 4)
#define ACROSS ((uint)get_local_id(0) % 4)
#define WARP_COLUMN (WARP / WARPS_DOWN * (4 * ITEM_COLUMNS))

INLINE uint tile_row(int i) { return WARP % WARPS_DOWN * (8 * ITEM_ROWS) + DOWN + 8 * i; }
INLINE uint tile_column(int j) { return WARP_COLUMN + 2 * ACROSS + j / 2 * 8 + j % 2; }

INLINE void add_products(SUM_TYPE sums[ITEM_COLUMNS][ITEM_ROWS], local const SUM_TYPE* a,
                         local const SUM_TYPE* b, int first_k, T exponent) {
  a += A_AT(tile_row(0), ACROSS);
  b += B_AT(WARP_COLUMN + DOWN, ACROSS);
  UNROLL for (int k = first_k; k < first_k + HALF_DEPTH; k += 8) {
    double right[ITEM_COLUMNS];
    EACH_LANE(ITEM_COLUMNS) right[u] = b[B_AT(u / 2 * 8, k + u % 2 * 4)];
    UNROLL for (int i = 0; i < ITEM_ROWS; i += 2) {
      double left[4];
      EACH_LANE(4) left[u] = a[A_AT(8 * (i + u % 2), k + u / 2 * 4)];
      UNROLL for (int j = 0; j < ITEM_COLUMNS; j += 2) {
        asm volatile(
            "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+d"(sums[j][i]), "+d"(sums[j + 1][i]), "+d"(sums[j][i + 1]), "+d"(sums[j + 1][i + 1])
            : "d"(left[0]), "d"(left[1]), "d"(left[2]), "d"(left[3]), "d"(right[j]),
              "d"(right[j + 1]));
      }
    }
  }
}

#else

// A work-item's rows come in runs of 16 bytes, which it can read from a tile at once.
#define SUM_TYPE T
#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define RUN_LENGTH (TYPE == TYPE_float ? 4 : 2)
#define RUN(count) ((count) > 8 || (count) < RUN_LENGTH ? (count) : RUN_LENGTH)
#define SPREAD(item, items, count, i) \
  ((item)*RUN(count) + (i) % RUN(count) + (i) / RUN(count) * ((items)*RUN(count)))

INLINE uint tile_row(int i) {
  return SPREAD((uint)get_local_id(0) % ITEMS_DOWN, ITEMS_DOWN, ITEM_ROWS, i);
}

INLINE uint tile_column(int j) {
  return SPREAD((uint)get_local_id(0) / ITEMS_DOWN, ITEMS_ACROSS, ITEM_COLUMNS, j);
}

INLINE void add_products(SUM_TYPE sums[ITEM_COLUMNS][ITEM_ROWS], local const SUM_TYPE* a,
                         local const SUM_TYPE* b, int first_k, T exponent) {
  UNROLL for (int k = first_k; k < first_k + HALF_DEPTH; ++k) {
    T left[ITEM_ROWS];
    EACH_LANE(ITEM_ROWS) left[u] = a[A_AT(tile_row(u), k)];
    UNROLL for (int j = 0; j < ITEM_COLUMNS; ++j) {
      const T right = b[B_AT(tile_column(j), k)];
      EACH_LANE(ITEM_ROWS) sums[j][u] = TERM(sums[j][u], left[u], right, exponent);
    }
  }
}

#endif
