// One pass of a stable radix sort, on the byte of the keys at `shift`. Each work-group takes one
// part: `count_digits` counts its keys by digit, and `distribute` moves them into place.

#define DIGIT_COUNT 256

// The keys' order is that of these unsigned numbers. NA and NaN tie, as do 0 and -0.
INLINE uint digit_of(T x, uint shift, int decreasing, int missing_last) {
  const KEY sign = (KEY)1 << (8 * sizeof(KEY) - 1);
#if IS_REAL
  const KEY bits = JOIN(as_, KEY)(x == 0 ? (T)0 : decreasing ? -x : x);
  const KEY key = isnan(x) ? (KEY)0 - missing_last : bits & sign ? ~bits : bits | sign;
#else
  const KEY key = ((decreasing ? (KEY)0 - (KEY)x : (KEY)x) ^ sign) - missing_last;
#endif
  return (uint)(key >> shift) % DIGIT_COUNT;
}

#define DIGIT(x) digit_of(x, shift, decreasing, missing_last)
#define EACH_DIGIT for (uint digit = item; digit < DIGIT_COUNT; digit += GROUP)
#define PASS_PARAMETERS \
  global const T *keys, uint length, uint part_length, uint shift, int decreasing, int missing_last

KERNEL(GROUP) count_digits(PASS_PARAMETERS, global int* counts) {
  local uint histogram[DIGIT_COUNT];
  const uint item = get_local_id(0);
  const uint start = get_group_id(0) * part_length;
  const uint end = min(length, start + part_length);
  EACH_DIGIT histogram[digit] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint first = start + item; first < end; first += 4 * GROUP) {
    T own[4];
    EACH_LANE (4) own[u] = keys[min(first + u * GROUP, end - 1)];
    EACH_LANE (4) {
      if (first + u * GROUP >= end) continue;
      if (GROUP > 1) {
        atomic_inc(&histogram[DIGIT(own[u])]);
      } else {
        ++histogram[DIGIT(own[u])];
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_DIGIT counts[digit * get_num_groups(0) + get_group_id(0)] = histogram[digit];
}

// `ends` holds the running totals of the counts; a lone tile needs none. With no `order`, the keys
// are in their first order. With no `new_order` or `new_keys`, that is not wanted.
#define DISTRIBUTE_PARAMETERS                                                            \
  PASS_PARAMETERS, global const long *ends, global const int *order, global T *new_keys, \
      global int *new_order

INLINE uint first_place(global const long* ends, uint digit) {
  const uint slot = digit * get_num_groups(0) + get_group_id(0);
  return ends == 0 || slot == 0 ? 0 : ends[slot - 1];
}

#if GROUP == 1

KERNEL(1) distribute(DISTRIBUTE_PARAMETERS) {
  const uint item = 0;
  const uint start = get_group_id(0) * part_length;
  uint next[DIGIT_COUNT];
  EACH_DIGIT next[digit] = first_place(ends, digit);
  for (uint i = start; i < min(length, start + part_length); ++i) {
    const uint place = next[DIGIT(keys[i])]++;
    if (new_keys != 0) new_keys[place] = keys[i];
    if (new_order != 0) new_order[place] = order != 0 ? order[i] : i + 1;
  }
}

#else

// A tile is first sorted in local memory, so that each digit's keys are written side by side. A
// squad of 32 work-items ranks 32 neighbouring keys at a time, each marking a bit under its digit.
#define SQUADS (GROUP / 32)
#define TILE (GROUP * LANES)
#define MARK_COUNT (2 * SQUADS * DIGIT_COUNT)

KERNEL(GROUP) distribute(DISTRIBUTE_PARAMETERS) {
  local union {
    uint marks[MARK_COUNT];  // Rounds alternate between two sets, which saves a barrier.
    T keys[TILE];
    int order[TILE];
  } shared;
  local ushort seen[SQUADS][DIGIT_COUNT];
  local ushort tile_ends[2][DIGIT_COUNT];
  local uint next[DIGIT_COUNT];
  local uint moves[DIGIT_COUNT];  // From a key's place in the sorted tile to its place in all.
  const uint item = get_local_id(0);
  const uint squad = item / 32;
  const uint member = item % 32;
  const uint start = get_group_id(0) * part_length;
  const uint end = min(length, start + part_length);
  EACH_DIGIT next[digit] = first_place(ends, digit);

  for (uint first = start; first < end; first += TILE) {
    const uint own_first = first + squad * (32 * LANES) + member;
    T own[LANES];
    uint places[LANES];
    EACH_LANE (LANES) own[u] = keys[min(own_first + 32 * u, end - 1)];
    for (uint i = item; i < MARK_COUNT; i += GROUP) shared.marks[i] = 0;
    for (uint digit = member; digit < DIGIT_COUNT; digit += 32) seen[squad][digit] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // Places past the end take the last digit, so they sort to the end of the tile.
#define OWN_DIGIT (own_first + 32 * u < end ? DIGIT(own[u]) : DIGIT_COUNT - 1)
    EACH_LANE (LANES) {
      const uint digit = OWN_DIGIT;
      local uint* marks = &shared.marks[(u % 2 * SQUADS + squad) * DIGIT_COUNT + digit];
      atomic_or(marks, 1U << member);
      barrier(CLK_LOCAL_MEM_FENCE);
      const uint peers = *marks;
      const uint ahead = popcount(peers & ((1U << member) - 1));
      places[u] = seen[squad][digit] + ahead;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (ahead == 0) {
        *marks = 0;
        seen[squad][digit] = places[u] + popcount(peers);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_DIGIT {
      uint total = 0;
      EACH_LANE (SQUADS) {
        const uint count = seen[u][digit];
        seen[u][digit] = total;
        total += count;
      }
      tile_ends[0][digit] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE (8) {
      local const ushort* from = tile_ends[u % 2];
      EACH_DIGIT {
        tile_ends[1 - u % 2][digit] = from[digit] + (digit >= 1 << u ? from[digit - (1 << u)] : 0);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    EACH_DIGIT {
      const uint tile_start = digit == 0 ? 0 : tile_ends[0][digit - 1];
      moves[digit] = ends == 0 ? 0 : next[digit] - tile_start;
      next[digit] += tile_ends[0][digit] - tile_start;
      EACH_LANE (SQUADS) seen[u][digit] += tile_start;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE (LANES) {
      places[u] += seen[squad][OWN_DIGIT];
      shared.keys[places[u]] = own[u];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint targets[LANES];
    int own_order[LANES];
    EACH_LANE (LANES) {
      const uint place = item + u * GROUP;
      const uint from = min(own_first + 32 * u, end - 1);
      own_order[u] = order != 0 ? order[from] : from + 1;
      targets[u] = moves[DIGIT(shared.keys[place])] + place;
      if (new_keys != 0 && first + place < end) new_keys[targets[u]] = shared.keys[place];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE (LANES) {
      if (new_order != 0) shared.order[places[u]] = own_order[u];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE (LANES) {
      const uint place = item + u * GROUP;
      if (new_order != 0 && first + place < end) new_order[targets[u]] = shared.order[place];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

#endif
