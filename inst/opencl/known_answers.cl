// A little of all that the other kernels trust a compiler with: see driver_check.cpp. The operands
// are arguments, so that nothing is worked out while compiling.

// Each work-item has four values. The largest is at two places, and one of the first is NA.
INLINE float value_at(int place, int peak, float missing) {
  return place == 1 ? missing : place == peak || place == peak + 1 ? 9 : place % 7;
}

KERNEL(GROUP)
known_answers(global long* answers, uint team, int peak, float missing, long dividend,
              ulong multiplier, ulong shift, float near_one, global uint* nothing) {
  local Accumulator shared[GROUP];
  local int arrivals;
  const int item = get_local_id(0);
  if (item == 0) arrivals = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&arrivals, item + 1);

  Accumulator totals[4];
  EACH_LANE (4) {
    clear(&totals[u]);
    accumulate(&totals[u], value_at(4 * item + u, peak, missing), 4 * item + u);
  }
  EACH_LANE (3) absorb(&totals[0], totals[u + 1]);
  absorb_team(&totals[0], team, shared);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item != 0) return;

  const float huge = near_one * 0x1p30f;
  answers[0] = result_of(totals[0], 4 * GROUP, true);
  answers[1] = totals[0].missing;
  answers[2] = arrivals;
  answers[3] = divide(dividend, multiplier, shift);
  answers[4] = (huge + near_one) - huge == 0;
  answers[5] = fma(near_one, near_one, -1) * 0x1p24f;
  answers[6] = nothing == 0;
}
