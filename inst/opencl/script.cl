// One work-group carries out the instructions between two places in `words`: see script.h.

#include "bits.cl"

#define WORD(place) words[at + 1 + (place)]
#define BUFFER(place) \
  ((global void*)(buffers[READ_ONLY + as_char((uchar)WORD(place))] + (WORD(place) >> 8)))
#define REDUCE_ARGUMENTS \
  BUFFER(0), BUFFER(1), BUFFER(2), WORD(3), WORD(4), WORD(5), WORD(6), WORD(7), WORD(8)

KERNEL(GROUP)
script(global const ulong* words, long first, long end,
       global uint* status_word BUFFER_PARAMETERS) {
  global char* const buffers[] = {BUFFERS};
  const uint item = get_local_id(0);
  uint status = 0;
  for (long at = first; at < end; at += words[at] >> 32) {
    const uint routine = (uint)words[at];
    ROUTINE_SWITCHES
#if GROUP > 1
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
  }
  report(status, status_word);
}
