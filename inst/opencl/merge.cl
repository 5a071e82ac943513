// Finishes a reduction that reduce.cl did in parts.

KERNEL(GROUP)
merge(global RESULT* out, global const Accumulator* partials, long outputs, long extent, uint team,
      long parts, int remove_missing) {
  local Accumulator shared[GROUP];
  const long output = output_of(team);
  const uint member = member_of(team);
  Accumulator total;
  clear(&total);
  for (long part = member; part < parts && output < outputs; part += team) {
    absorb(&total, partials[part * outputs + output]);
  }
  absorb_team(&total, team, shared);
  if (member == 0 && output < outputs) out[output] = result_of(total, extent, remove_missing);
}
