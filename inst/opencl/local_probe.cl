// Builds and runs only if a work-group may have as much local memory as the largest product tile.

#define WORDS (128 * 1024 / 4)

kernel void probe(global int* out) {
  local volatile int words[WORDS];
  const uint item = get_local_id(0);
  words[WORDS - 1 - item] = item;
  out[item] = words[WORDS - 1 - item];
}
