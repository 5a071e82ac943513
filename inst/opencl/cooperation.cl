// How the work-items of the factorisations' kernels work together.

#define ITEM ((int)get_local_id(0))
#define GROUP_ID ((int)get_group_id(0))
#define GROUPS ((int)get_num_groups(0))

#define ROLLED _Pragma("unroll 1")
#if IS_GPU  // Its registers cannot be indexed. A CPU's compiler is slow with so many barriers.
#define UNROLL_ON_GPU UNROLL
#else
#define UNROLL_ON_GPU ROLLED
#endif

// A group seen as SLICES runs of PANEL lanes.
#define SLICES (GROUP / PANEL)
#define LANE (ITEM % PANEL)
#define SLICE (ITEM / PANEL)

#if TYPE == TYPE_double
#define BITS ulong
#else
#define BITS uint
#endif
#define TO_BITS JOIN(as_, BITS)
#define FROM_BITS(bits) JOIN(as_, T)((BITS)(bits))

// Unlike fmax(), it keeps a NaN.
INLINE T larger(T a, T b) { return b > a || isnan(b) ? b : a; }
INLINE T added(T a, T b) { return a + b; }

// These give every work-item the result for the group. `shared` has GROUP elements, here and below.
#define GROUP_FUNCTION(name, combined)                                               \
  INLINE T name(T value, local T* shared) {                                          \
    barrier(CLK_LOCAL_MEM_FENCE);                                                    \
    shared[ITEM] = value;                                                            \
    barrier(CLK_LOCAL_MEM_FENCE);                                                    \
    for (int width = GROUP / 2; width > 0; width /= 2) {                             \
      if (ITEM < width) shared[ITEM] = combined(shared[ITEM], shared[ITEM + width]); \
      barrier(CLK_LOCAL_MEM_FENCE);                                                  \
    }                                                                                \
    return shared[0];                                                                \
  }
GROUP_FUNCTION(group_sum, added)
GROUP_FUNCTION(group_max, larger)

INLINE T lane_total(local const T* shared, int lane) {
  T total = 0;
  EACH_LANE (SLICES) total += shared[u * PANEL + lane];
  return total;
}

// Gives every work-item the total of its lane.
INLINE T lane_sum(T value, local T* shared) {
  shared[ITEM] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  return lane_total(shared, LANE);
}

// Gives every work-item the group's total of sums[LANE].
#define SPREAD_SIZE (PANEL * (GROUP + 1))
INLINE T column_sum(const T sums[PANEL], local T* spread, local T* shared) {
  EACH_LANE (PANEL) spread[u * (GROUP + 1) + ITEM] = sums[u];
  barrier(CLK_LOCAL_MEM_FENCE);
  T parts[4] = {0, 0, 0, 0};
  EACH_LANE (PANEL) parts[u % 4] += spread[LANE * (GROUP + 1) + SLICE * PANEL + u];
  return lane_sum((parts[0] + parts[1]) + (parts[2] + parts[3]), shared);
}
