// The routine of a script that reduces each row or column of a buffer. It is included once for each
// reducer and type, so the names of accumulators.cl get the routine's in front.

#define Accumulator JOIN(ROUTINE, Accumulator_)
#define Partial JOIN(ROUTINE, Partial_)
#define absorb JOIN(ROUTINE, absorb_)
#define accumulate JOIN(ROUTINE, accumulate_)
#define add_any JOIN(ROUTINE, add_any_)
#define add_usual JOIN(ROUTINE, add_usual_)
#define clear JOIN(ROUTINE, clear_)
#define combine JOIN(ROUTINE, combine_)
#define conclude JOIN(ROUTINE, conclude_)
#define is_moderate JOIN(ROUTINE, is_moderate_)
#define is_usual JOIN(ROUTINE, is_usual_)
#define mean_of JOIN(ROUTINE, mean_of_)
#define moderate JOIN(ROUTINE, moderate_)
#define reset JOIN(ROUTINE, reset_)
#define result_of JOIN(ROUTINE, result_of_)
#if !(SUM && IS_REAL)
#undef add_any  // It is then a macro there.
#endif

#include "accumulators.cl"

// With several parts, one instruction leaves their states in `partials` and the next merges them.
CALLED uint ROUTINE(uint item, global RESULT* out, global const STORED* in,
                    global Accumulator* partials, uint outputs, uint extent, uint parts,
                    uint each_row, uint options, uint merges) {
  for (uint job = item; job < outputs * (merges ? 1 : parts); job += GROUP) {
    const uint output = job % outputs;
    Accumulator total;
    clear(&total);
    if (merges) {
      for (uint part = 0; part < parts; ++part) absorb(&total, partials[output + part * outputs]);
    } else {
      for (uint place = job / outputs; place < extent; place += parts) {
        const uint position = each_row ? output + place * outputs : place + output * extent;
        accumulate(&total, UNPACK(in[position]), place);
      }
    }
    if (merges || parts == 1) {
      out[output] = result_of(total, extent, options);
    } else {
      partials[job] = total;
    }
  }
  return 0;
}

#undef add_any
#undef BEATS
#undef FARTHEST
#undef RESULT
#undef RESULT_NA
#undef ROUTINE
#undef WORST
