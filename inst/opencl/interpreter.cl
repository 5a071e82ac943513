// Steps through an expression for one position per work-item: see interpreter.cpp.

typedef struct {
  ulong words[MAX_WORDS];
} Program;

#include "bits.cl"

#define BYTE(word, place) ((uint)((word) >> (8 * (place))) & 255)
// Both are read and then one is chosen: Intel's CPU compiler crashes on a choice of where to read.
#define VALUE(code)                                                   \
  chosen((code) < MAX_STEPS, values[(code) < MAX_STEPS ? (code) : 0], \
         program.words[(code) < MAX_STEPS ? 0 : MAX_WORDS - 1 + MAX_STEPS - (code)])
#define OPERAND(place) operands[place]

INLINE ulong chosen(bool is_first, ulong first, ulong second) { return is_first ? first : second; }

INLINE bool is_wide(uint type) { return type == TYPE_index || type == TYPE_double; }

INLINE ulong load_bits(global const char* buffer, uint type, long at) {
  if (type == TYPE_logical) return as_uint(UNPACK_logical(buffer[at]));
  return is_wide(type) ? ((global const ulong*)buffer)[at] : ((global const uint*)buffer)[at];
}

INLINE void store_bits(global char* buffer, uint type, long at, ulong bits) {
  if (type == TYPE_logical) {
    buffer[at] = PACK_logical(AS_int(bits));
  } else if (is_wide(type)) {
    ((global ulong*)buffer)[at] = bits;
  } else {
    ((global uint*)buffer)[at] = (uint)bits;
  }
}

// If a launch fails, every buffer that is not const counts as lost.
#define INPUT global const char*
#define SIDE global char*

kernel void interpret(global char* out, uint out_type, long length, long rows,
                      const Program program, uint step_count, uint result_code, int target_code,
                      global uint* status_word, INPUT in0, INPUT in1, INPUT in2, INPUT in3,
                      INPUT in4, INPUT in5, INPUT in6, INPUT in7, INPUT in8, INPUT in9, INPUT in10,
                      INPUT in11, SIDE side0, SIDE side1, SIDE side2, SIDE side3, SIDE side4,
                      SIDE side5, SIDE side6, SIDE side7, SIDE side8, SIDE side9, SIDE side10,
                      SIDE side11) {
  const long position = get_global_id(0);
  if (position >= length) return;
  INPUT const inputs[] = {in0, in1, in2, in3, in4, in5, in6, in7, in8, in9, in10, in11};
  ulong values[MAX_STEPS];
  values[0] = 0;
  uint status = 0;
  for (uint i = 0; i < step_count; ++i) {
    const ulong step = program.words[i];
    const uint code = BYTE(step, 0);
    ulong result = position;
    if (code == CODE_ROW) {
      result = position % rows;
    } else if (code == CODE_COLUMN) {
      result = position / rows;
    } else if (code == CODE_LOAD) {
      result = load_bits(inputs[BYTE(step, 2)], BYTE(step, 1), VALUE(BYTE(step, 3)));
    } else if (code == CODE_STORE) {
      SIDE const sides[] = {side0, side1, side2, side3, side4,  side5,
                            side6, side7, side8, side9, side10, side11};
      store_bits(sides[BYTE(step, 2)], BYTE(step, 1), position, VALUE(BYTE(step, 3)));
    } else if (code != CODE_POSITION) {
      ulong operands[5];
      EACH_LANE (5) operands[u] = VALUE(BYTE(step, 3 + u));
      const uint operation = BYTE(step, 2) << 8 | BYTE(step, 1);
      OPERATION_SWITCHES
    }
    values[i] = result;
  }
  const long target = target_code < 0 ? position : AS_long(VALUE(target_code));
  if (target >= 0) store_bits(out, out_type, target, VALUE(result_code));
  report(status, status_word);
}
