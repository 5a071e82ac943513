// Sums each row of X, runs the epilogue Y on the sums, and then sums each column of Z, which may
// read what Y has stored for its own row. A group does all three for one tile of rows at a time, so
// that a matrix that both X and Z read is still in the cache the second time. The states of the
// columns go to `partials`, for reduce.cl to merge.

#define TEAM (GROUP / TILE_ROWS)   // Work-items on a row.
#define RUN (TILE_ROWS / Z_LANES)  // Work-items on a column.
#define COLUMNS_AT_ONCE (GROUP / RUN)
#define EACH_OWN_COLUMN UNROLL for (int j = 0; j < OWN_COLUMNS; ++j)

#define ADD_LANES(total, lanes, value, is_whole, is_wanted)    \
  {                                                            \
    bool all_usual = is_whole;                                 \
    EACH_LANE (lanes) all_usual &= is_usual(value);            \
    if (all_usual) {                                           \
      EACH_LANE (lanes) add_usual(&(total).partial, value, 0); \
    } else {                                                   \
      EACH_LANE (lanes) {                                      \
        if (is_wanted) accumulate(&(total), value, 0);         \
      }                                                        \
    }                                                          \
  }

KERNEL(GROUP)
two_way(global RESULT* row_sums, global Y_TYPE* epilogue_out, global Accumulator* partials,
        uint rows, uint columns, uint groups, uint options, long epilogue_rows,
        ulong epilogue_multiplier, ulong epilogue_shift,
        global uint* status_word X_PARAMETERS Y_PARAMETERS Z_PARAMETERS) {
  local Accumulator shared[GROUP];
  uint status = 0;
  const uint item = get_local_id(0);
  const uint member = member_of(TEAM);
  Accumulator column_totals[OWN_COLUMNS];
  EACH_OWN_COLUMN clear(&column_totals[j]);

  for (uint top = group_id(0) * TILE_ROWS; top < rows; top += groups * TILE_ROWS) {
    const uint row = top + item % TILE_ROWS;
    Accumulator row_total;
    clear(&row_total);
    for (uint first = member; first < columns; first += TEAM * X_LANES) {
      X_DECLARE
      EACH_LANE (X_LANES) {
        X_row[u] = min(row, rows - 1);
        X_column[u] = min(first + u * TEAM, columns - 1);
        X_position[u] = X_row[u] + X_column[u] * rows;
      }
      X_FETCH
      X_COMPUTE
      ADD_LANES(row_total, X_LANES, X_VALUE, first + (X_LANES - 1) * TEAM < columns,
                first + u * TEAM < columns)
    }
    absorb_team(&row_total, TEAM, shared);
    if (member == 0 && row < rows) {
      row_sums[row] = result_of(row_total, columns, options);
      RUN_EPILOGUE(row)
    }
    barrier(CLK_GLOBAL_MEM_FENCE);

    EACH_OWN_COLUMN {
      const uint column = item / RUN + j * COLUMNS_AT_ONCE;
      const uint first = top + item % RUN;
      if (column >= columns) continue;
      Z_DECLARE
      EACH_LANE (Z_LANES) {
        Z_row[u] = min(first + u * RUN, rows - 1);
        Z_column[u] = column;
        Z_position[u] = Z_row[u] + Z_column[u] * rows;
      }
      Z_FETCH
      Z_COMPUTE
      ADD_LANES(column_totals[j], Z_LANES, Z_VALUE, top + TILE_ROWS <= rows, first + u * RUN < rows)
    }
  }
  report(status, status_word);

  EACH_OWN_COLUMN {
    const uint column = item / RUN + j * COLUMNS_AT_ONCE;
    shared[item] = column_totals[j];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item % RUN == 0 && column < columns) {
      for (uint other = 1; other < RUN; ++other) absorb(&column_totals[j], shared[item + other]);
      partials[group_id(0) * columns + column] = column_totals[j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
