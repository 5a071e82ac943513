// Adds to `counts` how often each of 1, ..., `bins` occurs. If LOCAL_BINS is not 0, all bins fit in
// local memory, and each work-group counts there first.

KERNEL(GROUP)
histogram(global const int* values, long length, long part_length, uint bins, global int* counts) {
  const uint item = get_local_id(0);
#if LOCAL_BINS
  local int tally[LOCAL_BINS];
  for (uint bin = item; bin < bins; bin += GROUP) tally[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  global int* tally = counts;
#endif
  const long end = min(length, ((long)get_group_id(0) + 1) * part_length);
  for (long first = get_group_id(0) * part_length + item; first < end; first += 8 * GROUP) {
    uint own[8];
    EACH_LANE (8) own[u] = first + u * GROUP < end ? (uint)values[first + u * GROUP] - 1 : bins;
    EACH_LANE (8) {
      if (own[u] < bins) atomic_inc(&tally[own[u]]);
    }
  }
#if LOCAL_BINS
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint bin = item; bin < bins; bin += GROUP) {
    if (tally[bin] != 0) atomic_add(&counts[bin], tally[bin]);
  }
#endif
}
