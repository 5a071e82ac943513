// Stores the expression X. Lanes past the end compute some element again and store nothing.

#define SPAN (GROUP * X_LANES)

KERNEL(GROUP)
store(global X_TYPE* out, long length, long rows, long columns, ulong rows_multiplier,
      ulong rows_shift, uint patch_shift, global uint* status_word X_PARAMETERS) {
  X_DECLARE
  bool wanted[X_LANES];
  uint status = 0;
  const uint item = get_local_id(0);
#if PATCHES
  // Eight work-items go down a column and the next eight down the next, 2^patch_shift times.
  const uint patch_rows = SPAN >> patch_shift;
  const uint patches_down = ((uint)rows + patch_rows - 1) / patch_rows;
  const uint patch = group_id(0);
  EACH_LANE (X_LANES) {
    const uint run = (item + u * GROUP) / 8;
    const uint row = patch % patches_down * patch_rows + item % 8 + (run >> patch_shift) * 8;
    const uint column = (patch / patches_down << patch_shift) + (run & ((1 << patch_shift) - 1));
    wanted[u] = row < (uint)rows && column < (uint)columns;
    X_row[u] = min(row, (uint)rows - 1);
    X_column[u] = min(column, (uint)columns - 1);
    X_position[u] = X_row[u] + X_column[u] * (uint)rows;
  }
#else
  // The last group starts early, if it can, so that all lanes are a fixed distance apart.
  const long start = (long)group_id(0) * SPAN;
  const long first = IS_SHORT ? 0 : min(start, length - SPAN);
  EACH_LANE (X_LANES) {
    const uint place = SERIAL_ITEMS ? item * X_LANES + u : item + u * GROUP;
    wanted[u] = IS_SHORT ? place < length : place >= (uint)(start - first);
    X_position[u] = IS_SHORT       ? min((long)place, length - 1)
                    : SERIAL_ITEMS ? first + item * X_LANES + u
                                   : first + item + u * GROUP;
    X_column[u] = divide(X_position[u], rows_multiplier, rows_shift);
    X_row[u] = X_position[u] - X_column[u] * rows;
  }
#endif
  X_FETCH
  X_COMPUTE
  EACH_LANE (X_LANES) {
    if (wanted[u]) X_STORE(out);
  }
  report(status, status_word);
}
