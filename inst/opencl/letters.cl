// Each step of a panel reads the letters that all groups posted in the step before. OpenCL orders
// groups only between launches, so a launch takes several steps only if it has one group or if
// GROUPS_CAN_WAIT. A reader then looks until a letter has the stamp that it expects. Each word has
// its own stamp, so no fence is needed. Two sets of boxes take turns, and no group can be two steps
// ahead of another.

#include "cooperation.cl"

typedef ulong2 Letter;

#define STEP_PARAMETERS                                                \
  int first_step, int end_step, uint first_stamp, global Letter *mail, \
      volatile global uint *status_word
// The boxes and the stamp of a step. There are PANEL + 2 boxes for each group, and for one more.
#define BOXES(step, group) (mail + (((step)&1) * (GROUPS + 1) + (group)) * (PANEL + 2))
#define STAMP(step) (first_stamp + (step))

INLINE void post(global Letter* box, ulong contents, uint stamp) {
  const Letter letter = {upsample(stamp, (uint)contents), upsample(stamp, (uint)(contents >> 32))};
#if GROUPS_CAN_WAIT && NVIDIA_CAPABILITY
  asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(box), "l"(letter.x),
               "l"(letter.y));
#else
  *box = letter;
#endif
}

INLINE Letter look(global const Letter* box) {
#if GROUPS_CAN_WAIT && NVIDIA_CAPABILITY
  ulong low, high;
  asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(box));
  return (Letter)(low, high);
#else
  return *box;
#endif
}

INLINE bool is_late(Letter letter, uint stamp) {
  return GROUPS_CAN_WAIT && (((uint)(letter.x >> 32) ^ stamp) | ((uint)(letter.y >> 32) ^ stamp));
}

// Groups that cannot all run at once, as on a shared device, would wait for ever. After some
// seconds they all give up, and the host raises an error. A group that is alone has no
// `status_word`.
INLINE bool keeps_waiting(bool is_waiting, uint* looks, volatile global uint* status_word) {
  if (!is_waiting || ++*looks % 1024 != 0 || status_word == 0) return is_waiting;
  return (atomic_or(status_word, *looks >> 24 != 0 ? GROUPS_STALLED : 0) & GROUPS_STALLED) == 0;
}

INLINE ulong contents_of(Letter letter) { return upsample((uint)letter.y, (uint)letter.x); }
