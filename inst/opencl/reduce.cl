// Reduces one part of the extent of each row or column of the expression X. With several parts,
// their states go to `partials` for merge.cl.

// On a CPU the lanes are neighbouring elements, so in a reduction of rows they are separate rows.
#define LANES_ARE_OUTPUTS (SERIAL_ITEMS && EACH_ROW)
// A CPU keeps a total for each lane, in vector registers.
#define TOTALS (SERIAL_ITEMS ? X_LANES : 1)

#if OWN_ROWS
#define FIND_OWN_ROW                                                \
  X_column[u] = divide(X_position[u], rows_multiplier, rows_shift); \
  X_row[u] = X_position[u] - X_column[u] * rows;
#else
#define FIND_OWN_ROW
#endif

#define ROUND(IS_WHOLE)                                                                        \
  {                                                                                            \
    long place[X_LANES];                                                                       \
    EACH_LANE (X_LANES) {                                                                      \
      const long own = !LANES_ARE_OUTPUTS ? output                                             \
                       : IS_WHOLE         ? output + u                                         \
                                          : min(output + u, outputs - 1);                              \
      place[u] = IS_WHOLE ? part_start + first + (long)u * lane_step                           \
                          : part_start + min(first + u * lane_step, count - 1);                \
      X_row[u] = EACH_ROW ? own : place[u];                                                    \
      X_column[u] = EACH_ROW ? place[u] : own;                                                 \
      X_position[u] = X_row[u] + X_column[u] * (EACH_ROW ? outputs : extent);                  \
      FIND_OWN_ROW                                                                             \
    }                                                                                          \
    X_FETCH                                                                                    \
    X_COMPUTE                                                                                  \
    bool all_usual = IS_WHOLE;                                                                 \
    EACH_LANE (X_LANES) all_usual &= is_usual(X_VALUE);                                        \
    if (all_usual) {                                                                           \
      EACH_LANE (X_LANES) add_usual(&totals[u % TOTALS].partial, X_VALUE, place[u]);           \
    } else {                                                                                   \
      EACH_LANE (X_LANES) {                                                                    \
        if (first + u * lane_step < count) accumulate(&totals[u % TOTALS], X_VALUE, place[u]); \
      }                                                                                        \
    }                                                                                          \
  }

KERNEL(GROUP)
reduce(global RESULT* out, global Accumulator* partials, long outputs, long extent, uint team,
       long part_length, int remove_missing, long rows, ulong rows_multiplier, ulong rows_shift,
       global uint* status_word X_PARAMETERS) {
  local Accumulator shared[GROUP];
  X_DECLARE
  uint status = 0;
  Accumulator totals[TOTALS];
  EACH_LANE (TOTALS) clear(&totals[u]);

  const long output = output_of(team) * (LANES_ARE_OUTPUTS ? X_LANES : 1);
  const uint member = member_of(team);
  const long part_start = group_id(1) * part_length;
  const uint count = output < outputs ? min(part_length, extent - part_start) : 0;
  const uint lane_step = LANES_ARE_OUTPUTS ? 0 : SERIAL_ITEMS ? 1 : team;
  const uint round_step = LANES_ARE_OUTPUTS ? 1 : X_LANES * lane_step;

  uint first = member;
  // Rounds in which every lane has an element need no checks. On a CPU they are what vectorises.
  const uint reach = (X_LANES - 1) * lane_step;
  if (!LANES_ARE_OUTPUTS || output + X_LANES <= outputs) {
    for (; first + reach < count; first += round_step) ROUND(true)
  }
  for (; first < count; first += round_step) ROUND(false)
  report(status, status_word);

#if !LANES_ARE_OUTPUTS
  EACH_LANE (TOTALS - 1) absorb(&totals[0], totals[u + 1]);
  absorb_team(&totals[0], team, shared);
#endif
  EACH_LANE (LANES_ARE_OUTPUTS ? X_LANES : 1) {
    if (member != 0 || output + u >= outputs) continue;
    if (partials != 0) {
      partials[group_id(1) * outputs + output + u] = totals[u];
    } else {
      out[output + u] = result_of(totals[u], extent, remove_missing);
    }
  }
}
