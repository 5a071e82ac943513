// Stores the expression X. Lanes past the end repeat the last element and store nothing.

KERNEL(GROUP)
store(global X_TYPE* out, long length, long rows, long columns, ulong rows_multiplier,
      ulong rows_shift, global uint* status_word X_PARAMETERS) {
  X_DECLARE
  bool wanted[X_LANES];
  uint status = 0;
  const uint item = get_local_id(0);
#if PATCH_ROWS
  // Eight work-items go down a column and the next eight down the next.
  const uint patches_down = (rows + PATCH_ROWS - 1) / PATCH_ROWS;
  const uint patch = get_group_id(0);
  const long first_row = (long)(patch % patches_down) * PATCH_ROWS;
  const long first_column = (long)(patch / patches_down) * (GROUP * X_LANES / PATCH_ROWS);
  EACH_LANE(X_LANES) {
    const long row = first_row + item % 8 + u % (PATCH_ROWS / 8) * 8;
    const long column = first_column + item / 8 + u / (PATCH_ROWS / 8) * (GROUP / 8);
    wanted[u] = row < rows && column < columns;
    X_row[u] = min(row, rows - 1);
    X_column[u] = min(column, columns - 1);
    X_position[u] = X_row[u] + X_column[u] * rows;
  }
#else
  const long first = (long)get_group_id(0) * (GROUP * X_LANES);
  const uint last = min(length - first, (long)(GROUP * X_LANES)) - 1;
  EACH_LANE(X_LANES) {
    const uint place = SERIAL_ITEMS ? item * X_LANES + u : item + u * GROUP;
    wanted[u] = place <= last;
    X_position[u] = first + min(place, last);
    X_column[u] = divide(X_position[u], rows_multiplier, rows_shift);
    X_row[u] = X_position[u] - X_column[u] * rows;
  }
#endif
  X_FETCH
  X_COMPUTE
  EACH_LANE(X_LANES) {
    if (wanted[u]) X_STORE(out);
  }
  report(status, status_word);
}
