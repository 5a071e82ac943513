// A work-group of a reduction has `team` work-items, a power of two, on each of its outputs.
// Neighbouring work-items take neighbouring elements: so other outputs if EACH_ROW, else the same.

INLINE uint member_of(uint team) {
  const uint item = get_local_id(0);
  return EACH_ROW ? item / (GROUP / team) : item & (team - 1);
}

INLINE long output_of(uint team) {
  const uint item = get_local_id(0);
  return (long)group_id(0) * (GROUP / team) + (EACH_ROW ? item & (GROUP / team - 1) : item / team);
}

// Leaves member 0 with the total of the whole team.
INLINE void absorb_team(Accumulator* total, uint team, local Accumulator* shared) {
#if GROUP > 1
  const uint item = get_local_id(0);
  const uint member = member_of(team);
  const uint spacing = EACH_ROW ? GROUP / team : 1;
  for (uint half_team = team / 2; half_team > 0; half_team /= 2) {
    if (member >= half_team && member < 2 * half_team) shared[item] = *total;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < half_team) absorb(total, shared[item + half_team * spacing]);
  }
#endif
}
