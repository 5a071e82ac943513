// A matrix product for a CPU. One work-item takes a block of the result and a part of the depth. It
// packs a slab of each factor, so that the innermost loop reads them in order, and holds a panel of
// PANEL_ROWS x PANEL_COLUMNS sums in vector registers.

#if TYPE == TYPE_float
#define WIDTH 8
#else
#define WIDTH 4
#endif
#define VECTOR JOIN(T, WIDTH)
#define LOAD JOIN(vload, WIDTH)
#define STORE JOIN(vstore, WIDTH)
#define PANEL_ROWS (2 * WIDTH)
#define EACH_COLUMN UNROLL for (int j = 0; j < PANEL_COLUMNS; ++j)

// Element (i, k) goes to panel i / PANEL_ROWS, which holds its rows side by side for each k.
INLINE void pack_rows(local T* packed, global const T* a, long row_step, long depth_step,
                      int height, int slab) {
  const int whole = row_step == 1 ? height - height % PANEL_ROWS : 0;
  // Memory serves several columns at once faster than one.
  for (int first = 0; first < slab; first += 8) {
    for (int i = 0; i < whole; i += PANEL_ROWS) {
      for (int k = first; k < min(first + 8, slab); ++k) {
        EACH_LANE (2) STORE(LOAD(u, a + i + k * depth_step), u, packed + i * slab + k * PANEL_ROWS);
      }
    }
  }
  for (int i = whole; i < height; i += PANEL_ROWS) {
    long starts[PANEL_ROWS];
    EACH_LANE (PANEL_ROWS) starts[u] = min(i + u, height - 1) * row_step;
    for (int k = 0; k < slab; ++k) {
      EACH_LANE (PANEL_ROWS) packed[i * slab + k * PANEL_ROWS + u] = a[starts[u] + k * depth_step];
    }
  }
}

INLINE void add_to_column(global T* out, VECTOR top, VECTOR bottom, int height, bool is_first) {
  if (height >= PANEL_ROWS) {
    STORE(is_first ? top : top + LOAD(0, out), 0, out);
    STORE(is_first ? bottom : bottom + LOAD(1, out), 1, out);
    return;
  }
  T sums[PANEL_ROWS];
  STORE(top, 0, sums);
  STORE(bottom, 1, sums);
  for (int i = 0; i < height; ++i) out[i] = is_first ? sums[i] : sums[i] + out[i];
}

// Part p of the depth goes to the p-th matrix in `out`.
KERNEL(GROUP)
cpu_product(global T* out, long rows, long columns, long depth, long block_rows, long block_columns,
            long part_depth, global const T* a, long a_row_step, long a_depth_step,
            global const T* b, long b_column_step, long b_depth_step) {
  local T packed_rows[PACKED] __attribute__((aligned(64)));
  T packed_columns[SLAB * PANEL_COLUMNS];
  const long blocks_down = (rows + block_rows - 1) / block_rows;
  const long first_row = group_id(0) % blocks_down * block_rows;
  const long first_column = group_id(0) / blocks_down * block_columns;
  const long end_column = min(first_column + block_columns, columns);
  const long start = group_id(1) * part_depth;
  const long end = min(start + part_depth, depth);
  const int height = min(block_rows, rows - first_row);
  out += group_id(1) * rows * columns + first_row;

  for (long done = start; done < end; done += SLAB) {
    const int slab = min((long)SLAB, end - done);
    pack_rows(packed_rows, a + first_row * a_row_step + done * a_depth_step, a_row_step,
              a_depth_step, height, slab);
    for (long column = first_column; column < end_column; column += PANEL_COLUMNS) {
      for (int k = 0; k < slab; ++k) {
        EACH_COLUMN {
          packed_columns[k * PANEL_COLUMNS + j] =
              b[min(column + j, columns - 1) * b_column_step + (done + k) * b_depth_step];
        }
      }
      for (int i = 0; i < height; i += PANEL_ROWS) {
        local const VECTOR* panel = (local const VECTOR*)(packed_rows + i * slab);
        VECTOR top[PANEL_COLUMNS], bottom[PANEL_COLUMNS];
        EACH_COLUMN top[j] = bottom[j] = 0;
        for (int k = 0; k < slab; ++k) {
          EACH_COLUMN {
            const VECTOR factor = packed_columns[k * PANEL_COLUMNS + j];
            top[j] = fma(panel[2 * k], factor, top[j]);
            bottom[j] = fma(panel[2 * k + 1], factor, bottom[j]);
          }
        }
        EACH_COLUMN {
          if (column + j >= end_column) continue;
          add_to_column(out + (column + j) * rows + i, top[j], bottom[j], height - i,
                        done == start);
        }
      }
    }
  }
}
