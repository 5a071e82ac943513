// Reduces one part of the extent of each row or column of the REDUCTIONS results of the expression
// X. With several parts, their states go to `partials`, and are merged either by the last group to
// finish or, in plain OpenCL, by a second launch. The epilogue Y then runs on each result.

// On a CPU the lanes are neighbouring elements, so in a reduction of rows they are separate rows.
#define LANES_ARE_OUTPUTS (SERIAL_ITEMS && EACH_ROW)
#define OWN_OUTPUTS (LANES_ARE_OUTPUTS ? X_LANES : 1)
// A CPU keeps a total for each lane, in vector registers.
#define TOTALS (SERIAL_ITEMS ? X_LANES : 1)
#define EACH_REDUCTION UNROLL for (int k = 0; k < REDUCTIONS; ++k)
#define TOTAL(lane) totals[k * TOTALS + (lane)]
#define PARTIAL(part) partials[((part)*REDUCTIONS + k) * outputs + output + u]

#if !HAS_EPILOGUE
#define Y_PARAMETERS
#endif

#if OWN_ROWS
#define FIND_OWN_ROW                                                \
  X_column[u] = divide(X_position[u], rows_multiplier, rows_shift); \
  X_row[u] = X_position[u] - X_column[u] * rows;
#else
#define FIND_OWN_ROW
#endif

#define ROUND(IS_WHOLE)                                                                           \
  {                                                                                               \
    long place[X_LANES];                                                                          \
    EACH_LANE (X_LANES) {                                                                         \
      const long own = !LANES_ARE_OUTPUTS ? output                                                \
                       : IS_WHOLE         ? output + u                                            \
                                          : min(output + u, outputs - 1);                                 \
      place[u] = IS_WHOLE ? part_start + first + (long)u * lane_step                              \
                          : part_start + min(first + u * lane_step, count - 1);                   \
      X_row[u] = EACH_ROW ? own : place[u];                                                       \
      X_column[u] = EACH_ROW ? place[u] : own;                                                    \
      X_position[u] = X_row[u] + X_column[u] * (EACH_ROW ? outputs : extent);                     \
      FIND_OWN_ROW                                                                                \
    }                                                                                             \
    X_FETCH                                                                                       \
    X_COMPUTE                                                                                     \
    EACH_LANE (X_LANES) {                                                                         \
      X_STORE_SIDE                                                                                \
    }                                                                                             \
    bool all_usual = IS_WHOLE;                                                                    \
    EACH_REDUCTION EACH_LANE (X_LANES) all_usual &= is_usual(X_RESULT(k));                        \
    if (all_usual) {                                                                              \
      EACH_REDUCTION EACH_LANE (X_LANES)                                                          \
          add_usual(&TOTAL(u % TOTALS).partial, X_RESULT(k), place[u]);                           \
    } else {                                                                                      \
      EACH_REDUCTION EACH_LANE (X_LANES) {                                                        \
        if (first + u * lane_step < count) accumulate(&TOTAL(u % TOTALS), X_RESULT(k), place[u]); \
      }                                                                                           \
    }                                                                                             \
  }

// `options` has four bits for each reduction: see result_of().
KERNEL(GROUP)
reduce(global RESULT* out0, global RESULT* out1, global RESULT* out2, global RESULT* out3,
       global Accumulator* partials, global uint* tickets, long outputs, long extent,
       long part_length, long parts, uint options, long rows, ulong rows_multiplier,
       ulong rows_shift, uint team, int only_merges,
#if HAS_EPILOGUE
       global Y_TYPE* epilogue_out, long epilogue_rows, ulong epilogue_multiplier,
       ulong epilogue_shift,
#endif
       global uint* status_word X_PARAMETERS Y_PARAMETERS) {
  local Accumulator shared[GROUP];
  local uint ticket;
  X_DECLARE
  uint status = 0;
  Accumulator totals[REDUCTIONS * TOTALS];
  EACH_LANE (REDUCTIONS* TOTALS) clear(&totals[u]);

  const long output = output_of(team) * OWN_OUTPUTS;
  const uint member = member_of(team);
  const long part_start = group_id(1) * part_length;
  const uint count = output < outputs && !only_merges ? min(part_length, extent - part_start) : 0;
  const uint lane_step = LANES_ARE_OUTPUTS ? 0 : SERIAL_ITEMS ? 1 : team;
  const uint round_step = LANES_ARE_OUTPUTS ? 1 : X_LANES * lane_step;

  uint first = member;
  // Rounds in which every lane has an element need no checks. On a CPU they are what vectorises.
  const uint reach = (X_LANES - 1) * lane_step;
  if (!LANES_ARE_OUTPUTS || output + X_LANES <= outputs) {
    for (; first + reach < count; first += round_step) ROUND(true)
  }
  for (; first < count; first += round_step) ROUND(false)
#if !LANES_ARE_OUTPUTS
  EACH_REDUCTION EACH_LANE (TOTALS - 1) absorb(&TOTAL(0), TOTAL(u + 1));
#endif

  // The first turn adds up a team's elements, and the second the parts, always in the same order.
  bool is_merging = only_merges;
  bool concludes = parts == 1;
  for (int turn = 0; turn < 1 + LAST_GROUP_MERGES; ++turn) {
    EACH_REDUCTION EACH_LANE (OWN_OUTPUTS) {
      if (!is_merging || output + u >= outputs) continue;
      clear(&TOTAL(u));
      for (long part = member; part < parts; part += team) absorb(&TOTAL(u), PARTIAL(part));
    }
    EACH_REDUCTION absorb_team(&TOTAL(0), team, shared);
    concludes |= is_merging;
    if (concludes) break;
    EACH_REDUCTION EACH_LANE (OWN_OUTPUTS) {
      if (member == 0 && output + u < outputs) PARTIAL(group_id(1)) = TOTAL(u);
    }
#if LAST_GROUP_MERGES
    is_merging = tickets != 0 && is_last_to_finish(&tickets[group_id(0)], parts, &ticket);
    if (!is_merging) break;
#endif
  }

  EACH_LANE (OWN_OUTPUTS) {
    if (!concludes || member != 0 || output + u >= outputs) continue;
    EACH_REDUCTION {
      global RESULT* out = k == 0 ? out0 : k == 1 ? out1 : k == 2 ? out2 : out3;
      out[output + u] = result_of(TOTAL(u), extent, options >> 4 * k);
    }
  }
#if HAS_EPILOGUE
  // It loads the results, which this work-item has just stored.
  const long end = concludes && member == 0 ? min(output + OWN_OUTPUTS, outputs) : 0;
  for (long position = output; position < end; ++position) RUN_EPILOGUE(position)
#endif
  report(status, status_word);
}
