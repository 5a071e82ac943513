// A work-group of SIDE by SIDE work-items that holds square blocks in registers. Element [p][q] of
// a work-item is in row ROW(p) and column COLUMN(q), so all stay busy as the block shrinks.

#include "cooperation.cl"

#define ROW(p) (ITEM % SIDE + (p)*SIDE)
#define COLUMN(q) (ITEM / SIDE + (q)*SIDE)
#define HELD (PANEL / SIDE)
#define EACH(index, count) UNROLL for (int index = 0; index < (count); ++index)

// Column j is in the elements [][c]. Registers cannot be indexed, so each c has its own code.
#define EACH_STEP(count, step)                 \
  UNROLL_ON_GPU for (int c = 0; c < HELD; ++c) \
      ROLLED for (int j = c * SIDE; j < min(count, (c + 1) * SIDE); j += (step))
