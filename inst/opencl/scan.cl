// Running totals of the expression X, stored through the expression Y. If SEGMENTED, they start
// again wherever the expression H is true. Each work-group takes one part, a tile at a time. With
// several parts it runs twice: first for TOTALS_ONLY, which it leaves in `part_runs`.

// A short tile repeats its last element, which spoils only totals that nothing reads.
#define IS_UNORDERED (TOTALS_ONLY && !SEGMENTED)
#define TILE (GROUP * X_LANES)
// A work-item adds up X_LANES neighbours; the gaps keep work-items in different banks.
#define SPACED(place) ((place) + (place) / X_LANES)

typedef struct {
  Accumulator total;
#if SEGMENTED
  int restarted;
#endif
} Run;

INLINE Run no_run() {
  Run run = {0};
  clear(&run.total);
  return run;
}

INLINE Run joined(Run earlier, Run later) {
#if SEGMENTED
  if (later.restarted) return later;
#endif
  absorb(&earlier.total, later.total);
  if (NEVER_MISSING) earlier.total.missing = 0;
  return earlier;
}

INLINE void extend(Run* run, T x, bool restarts) {
#if SEGMENTED
  if (restarts) {
    clear(&run->total);
    run->restarted = 1;
  }
#endif
  if (NEVER_MISSING) {
    add_any(&run->total.partial, x, 0);
  } else {
    accumulate(&run->total, x, 0);
  }
}

// The runs of all earlier work-items, joined. That of the whole group is left in the last place.
INLINE Run runs_before(Run own, local Run* shared) {
  const uint item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[item] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint step = 1; step < GROUP; step *= 2) {
    if (item >= step) own = joined(shared[item - step], own);
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return item == 0 ? no_run() : shared[item - 1];
}

#define LOCATE(S)                                               \
  EACH_LANE (X_LANES) {                                         \
    S##_position[u] = first + min(item + u * GROUP, count - 1); \
    S##_column[u] = divide(S##_position[u], multiplier, shift); \
    S##_row[u] = S##_position[u] - S##_column[u] * rows;        \
  }

KERNEL(GROUP)
scan(global Y_TYPE* out, global Run* part_runs, long length, long part_length, int remove_missing,
     long rows, ulong multiplier, ulong shift,
     global uint* status_word X_PARAMETERS H_PARAMETERS Y_PARAMETERS) {
  local RESULT tile[IS_UNORDERED ? 1 : SPACED(TILE)];
  local char heads[SEGMENTED ? TILE : 1];
  local Run shared[GROUP];
  const uint item = get_local_id(0);
  const uint part = group_id(0);
  uint status = 0;

  Run earlier = no_run();
  const uint share = TOTALS_ONLY || part_runs == 0 ? 0 : (part + GROUP - 1) / GROUP;
  for (uint i = item * share; i < min((item + 1) * share, part); ++i) {
    earlier = joined(earlier, part_runs[i]);
  }
  runs_before(earlier, shared);
  Run carried = shared[GROUP - 1];

  const long end = min(length, (part + 1) * part_length);
  for (long first = part * part_length; first < end; first += TILE) {
    const uint count = min(end - first, (long)TILE);
    X_DECLARE
    H_DECLARE
    Y_DECLARE
    LOCATE(X)
    LOCATE(H)
    X_FETCH
    H_FETCH
    X_COMPUTE
    H_COMPUTE
    if (IS_UNORDERED) {
      EACH_LANE (X_LANES) {
        if (item + u * GROUP < count) extend(&carried, X_VALUE, false);
      }
      continue;
    }
    EACH_LANE (X_LANES) {
      tile[SPACED(item + u * GROUP)] = X_VALUE;
      if (SEGMENTED) heads[item + u * GROUP] = H_VALUE;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    local RESULT* own = &tile[SPACED(item * X_LANES)];
    local const char* own_heads = &heads[SEGMENTED ? item * X_LANES : 0];
    Run run = no_run();
    EACH_LANE (X_LANES) extend(&run, own[u], SEGMENTED && own_heads[u]);
    run = joined(carried, runs_before(run, shared));
    carried = joined(carried, shared[GROUP - 1]);
    EACH_LANE (TOTALS_ONLY ? 0 : X_LANES) {
      extend(&run, own[u], SEGMENTED && own_heads[u]);
      own[u] = result_of(run.total, length, remove_missing);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (!TOTALS_ONLY) {
      LOCATE(Y)
      EACH_LANE (X_LANES) Y_supplied[u] = tile[SPACED(min(item + u * GROUP, count - 1))];
      Y_FETCH
      Y_COMPUTE
      EACH_LANE (X_LANES) {
        if (item + u * GROUP < count) Y_STORE(out);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (IS_UNORDERED) {
    runs_before(carried, shared);
    carried = shared[GROUP - 1];
  }
  if (TOTALS_ONLY && item == 0) part_runs[part] = carried;
  report(status, status_word);
}
