// A symmetric matrix, held as a base plus terms s z' + z s', times two vectors at once. The columns
// of `terms` are s and z of each term in turn, and then the two vectors.

#define PAIR JOIN(T, 2)
#define SLICES (GROUP / ROWS)

// One work-group for each term: s and z against both vectors.
KERNEL(GROUP) term_dots(global PAIR* dots, global const T* terms, long size, long count) {
  local PAIR shared[2][GROUP];
  const uint item = get_local_id(0);
  global const T* term = terms + 2 * size * get_group_id(0);
  global const T* vectors = terms + 2 * size * count;
  const long share = (size + GROUP - 1) / GROUP;
  const long first = SERIAL_ITEMS ? item * share : item;
  const long end = SERIAL_ITEMS ? min(size, first + share) : size;
  PAIR totals[2];
  EACH_LANE (2) totals[u] = 0;
#pragma unroll 4
  for (long i = first; i < end; i += SERIAL_ITEMS ? 1 : GROUP) {
    const PAIR both = (PAIR)(vectors[i], vectors[size + i]);
    EACH_LANE (2) totals[u] += term[u * size + i] * both;
  }
  EACH_LANE (2) shared[u][item] = totals[u];
  for (uint width = GROUP / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < width)
      EACH_LANE (2) shared[u][item] += shared[u][item + width];
  }
  if (item == 0)
    EACH_LANE (2) dots[2 * get_group_id(0) + u] = shared[u][0];
}

// One work-group for each tile of the lower triangle, which also stands for its mirror image: half
// of the work-items take its rows and half its columns. Column p of `parts` gets the products with
// the p-th stretch of the vectors.
KERNEL(2 * TILE)
dense_parts(global PAIR* parts, global const T* dense, global const T* terms, long size,
            long count) {
  local T tile[TILE * (TILE + 1)];  // Padded, so that rows and columns both span the banks.
  local PAIR stretches[2 * TILE];
  // The triangle is cut in two and laid out as a rectangle.
  const uint tiles = (size + TILE - 1) / TILE;
  const uint x = get_group_id(0);
  const uint y = get_group_id(1);
  const bool is_wrapped = x >= tiles - y;
  const uint across = is_wrapped ? tiles - 1 - y : y;
  const uint down = is_wrapped ? x - 1 : x + y;

  const uint item = get_local_id(0);
  const uint line = item % TILE;
  const uint side = item / TILE;
  const long last = size - 1;
  global const T* row = dense + min((long)down * TILE + line, last);
  T loaded[TILE / 2];
  EACH_LANE (TILE / 2) loaded[u] = row[min((long)across * TILE + 2 * u + side, last) * size];
  EACH_LANE (TILE / 2) tile[line + (2 * u + side) * (TILE + 1)] = loaded[u];

  global const T* vectors = terms + 2 * size * count;
  const uint part = side == 0 ? across : down;
  const long place = (long)part * TILE + line;
  stretches[item] = place < size ? (PAIR)(vectors[place], vectors[size + place]) : (PAIR)(0);
  barrier(CLK_LOCAL_MEM_FENCE);

  PAIR total = 0;
  for (uint k = 0; k < TILE; ++k) {
    const bool along_row = down == across ? k <= line : side == 0;
    total += tile[along_row ? line + k * (TILE + 1) : k + line * (TILE + 1)] *
             stretches[side * TILE + k];
  }
  // With an odd number of tiles, the middle column of them comes up twice.
  const bool is_repeat = (is_wrapped && across == y) || (side == 1 && down == across);
  const long output = (long)(side == 0 ? down : across) * TILE + line;
  if (output < size && !is_repeat) parts[part * size + output] = total;
}

// SLICES work-items share each row. The base is `diagonal` if there are no parts.
KERNEL(GROUP)
add_up(global T* out, global const T* diagonal, global const PAIR* parts, long part_count,
       global const PAIR* dots, global const T* terms, long size, long count) {
  local PAIR shared[GROUP];
  const uint item = get_local_id(0);
  const long wanted = (long)get_group_id(0) * ROWS + item % ROWS;
  const long row = min(wanted, size - 1);
  PAIR total = 0;
#pragma unroll 4
  for (long part = item / ROWS; part < part_count; part += SLICES) {
    total += parts[part * size + row];
  }
#pragma unroll 4
  for (long term = item / ROWS; term < count; term += SLICES) {
    EACH_LANE (2) total += terms[(2 * term + u) * size + row] * dots[2 * term + 1 - u];
  }
  shared[item] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item >= ROWS || wanted >= size) return;
  for (uint slice = 1; slice < SLICES; ++slice) total += shared[slice * ROWS + item];
  global const T* vectors = terms + 2 * size * count;
  if (part_count == 0) total += diagonal[row] * (PAIR)(vectors[row], vectors[size + row]);
  out[row] = total.x;
  out[size + row] = total.y;
}
