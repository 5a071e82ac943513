// How the work-items and work-groups of the factorisations' kernels work together.

#define ITEM ((int)get_local_id(0))
#define GROUP_ID ((int)get_group_id(0))
#define GROUPS ((int)get_num_groups(0))

// Gives every work-item the total of the group. `shared` has GROUP elements.
INLINE T group_sum(T value, local T* shared) {
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[ITEM] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int width = GROUP / 2; width > 0; width /= 2) {
    if (ITEM < width) shared[ITEM] += shared[ITEM + width];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return shared[0];
}

// Each step of a panel reads what all groups wrote in the step before. OpenCL orders groups only
// between launches, so a launch takes several steps only if it has one group or GROUPS_CAN_WAIT.
#define STEP_PARAMETERS int first_step, int end_step, global uint *arrivals, uint arrived
#define END_STEP(step) \
  wait_for_groups(arrivals, arrived += GROUPS, GROUPS > 1 && (step) + 1 < end_step)

INLINE void wait_for_groups(global uint* arrivals, uint expected, bool is_needed) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#if GROUPS_CAN_WAIT
  if (is_needed && ITEM == 0) {
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(arrivals) : "memory");
    uint seen;
    do {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(arrivals) : "memory");
    } while ((int)(seen - expected) < 0);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}
