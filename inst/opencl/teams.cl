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
  barrier(CLK_LOCAL_MEM_FENCE);  // So that `shared` can be used again.
#endif
}

// Runs the epilogue Y at one position. The kernel has the four `epilogue_` arguments.
#define RUN_EPILOGUE(position)                                           \
  {                                                                      \
    Y_DECLARE                                                            \
    Y_position[0] = position;                                            \
    Y_column[0] = divide(position, epilogue_multiplier, epilogue_shift); \
    Y_row[0] = position - Y_column[0] * epilogue_rows;                   \
    Y_FETCH                                                              \
    Y_COMPUTE                                                            \
    EACH_LANE (1) Y_STORE(epilogue_out);                                 \
  }

#if LAST_GROUP_MERGES

// A CPU needs only the plain fence, which lets tests run this form.
#if NVIDIA_CAPABILITY
#define FENCE_ACROSS_GROUPS asm volatile("membar.gl;" ::: "memory")
#else
#define FENCE_ACROSS_GROUPS mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

// Whether this is the last of `groups` to come here. If so, it can read all that they have written.
INLINE bool is_last_to_finish(global uint* counter, uint groups, local uint* ticket) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    FENCE_ACROSS_GROUPS;
    *ticket = atomic_inc(counter);
    if (*ticket == groups - 1) *counter = 0;
    FENCE_ACROSS_GROUPS;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  return *ticket == groups - 1;
}

#endif
