// Factorisations of many matrices that are too large for one work-item each. A team of TEAM
// work-items has a matrix, and each member a row of it, so that neighbours read neighbouring
// elements. A group has one team or several. The matrices lie one after another.
//
// Members without a row, and teams without a matrix, touch no global memory but meet every barrier.

#include "batched_common.cl"

#define TEAMS (GROUP / TEAM)
#define OWN_TEAM ((int)get_local_id(0) / TEAM)
#define MEMBER ((int)get_local_id(0) % TEAM)
#define TASK ((long)group_id(0) * TEAMS + OWN_TEAM)
#define AT(matrix, i, j) matrix[(i) + (j)*rows]
#define SHARE_LOCAL barrier(CLK_LOCAL_MEM_FENCE)
#define SHARE_ALL barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
// Members that each search a part of a column for its pivot.
#define SEARCHERS (TEAM <= 32 ? 4 : TEAM <= 64 ? 8 : 16)
// Columns that a member loads before it stores any, so that the loads overlap.
#define AHEAD 4

// The largest of the first members' values, or NaN. `shared` has room for the team.
INLINE T largest_in_team(T value, local T* shared, int members) {
  shared[MEMBER] = value;
  SHARE_LOCAL;
  T largest = 0;
  for (int k = 0; k < members; ++k) largest = larger(largest, shared[k]);
  SHARE_LOCAL;
  return largest;
}

INLINE int any_among(int flag, local int* shared, int first, int count) {
  shared[get_local_id(0)] = flag;
  SHARE_LOCAL;
  int found = 0;
  for (int k = 0; k < count; ++k) found |= shared[first + k];
  SHARE_LOCAL;
  return found;
}

// The factor's transpose is built in the lower half of `a`, PANEL columns at a time. A member's
// part of the panel moves along its registers, so that the current column is the first.
KERNEL(GROUP)
cholesky_teams(global const T* given, global T* a, long count, int rows, global int* failed) {
  local T columns[2][GROUP];
  const int i = MEMBER;
  const bool has_row = TASK < count && i < rows;
  given += has_row ? TASK * rows * rows : 0;
  a += has_row ? TASK * rows * rows : 0;
  int is_positive = 1;
  for (int first = 0; first < rows; first += PANEL) {
    T own[PANEL];
    EACH_LANE (PANEL) own[u] = has_row && first + u <= i ? AT(given, first + u, i) : 0;
    const int earlier = has_row && i >= first ? first : 0;
#pragma unroll 4
    for (int k = 0; k < earlier; ++k) {
      const T factor = AT(a, i, k);
      EACH_LANE (PANEL) own[u] = fma(-factor, AT(a, min(first + u, rows - 1), k), own[u]);
    }
    for (int j = first; j < min(first + PANEL, rows); ++j) {
      local T* column = columns[j % 2] + OWN_TEAM * TEAM;
      column[i] = own[0];
      SHARE_LOCAL;
      if (has_row && i >= j) {
        if (!(column[j] > 0)) is_positive = 0;
        const T root = sqrt(column[j]);
        const T scale = 1 / root;
        const T factor = own[0] * scale;
        AT(a, i, j) = i == j ? root : factor;
        EACH_LANE (PANEL - 1) {
          own[u] = fma(-factor, column[min(j + u + 1, rows - 1)] * scale, own[u + 1]);
        }
      }
    }
    SHARE_ALL;
  }
  for (int j = i + 1; j < rows && has_row; ++j) AT(a, i, j) = AT(a, j, i);
  SHARE_ALL;
  for (int j = 0; j < i && has_row; ++j) AT(a, i, j) = 0;
  if (has_row && i == rows - 1) failed[TASK] = !is_positive;
}

// The first of the largest elements from row `j` on.
INLINE int pivot_row_in(local const T* column, local int* found, int j, int rows) {
  if (MEMBER < SEARCHERS) {
    int best = j;
    for (int k = j + 1 + MEMBER; k < rows; k += SEARCHERS) {
      if (fabs(column[k]) > fabs(column[best])) best = k;
    }
    found[MEMBER] = best;
  }
  SHARE_LOCAL;
  int best = j;
  T largest = fabs(column[j]);
  EACH_LANE (SEARCHERS) {
    const T size = fabs(column[found[u]]);
    if (size > largest || (size == largest && found[u] < best)) {
      best = found[u];
      largest = size;
    }
  }
  return best;
}

// With partial pivoting. A panel is factorised in local memory. Each member then takes a column
// through its exchanges and its triangle, and then updates its own row of what remains.
KERNEL(GROUP)
lu_teams(global const T* given, global T* a, long count, int rows, global long* row_order,
         global T* log_moduli, global int* signs, global int* failed) {
  local T panels[TEAMS][PANEL * TEAM];
  local int origins[TEAMS][TEAM];
  local int found[TEAMS][SEARCHERS];
  local int exchanges[TEAMS][PANEL];
  local T* panel = panels[OWN_TEAM];
  local int* origin = origins[OWN_TEAM];
  const int i = MEMBER;
  const bool has_row = TASK < count && i < rows;
  given += has_row ? TASK * rows * rows : 0;
  a += has_row ? TASK * rows * rows : 0;
  for (int j = 0; j < rows && has_row; j += AHEAD) {
    T values[AHEAD];
    EACH_LANE (AHEAD) values[u] = AT(given, i, min(j + u, rows - 1));
    EACH_LANE (AHEAD) AT(a, i, min(j + u, rows - 1)) = values[u];
  }
  origin[i] = i;
  T own_pivot = 1;
  int sign_changes = 0;

  for (int first = 0; first < rows; first += PANEL) {
    const int width = min(PANEL, rows - first);
    T own[PANEL];
    EACH_LANE (PANEL) {
      own[u] = has_row && u < width ? AT(a, i, first + u) : 0;
      panel[u * TEAM + i] = own[u];
    }
    SHARE_LOCAL;
    for (int step = 0; step < width; ++step) {
      const int j = first + step;
      const int pivot_row = pivot_row_in(panel + step * TEAM, found[OWN_TEAM], j, rows);
      const T pivot = panel[step * TEAM + pivot_row];
      const int source = i == j ? pivot_row : i == pivot_row ? j : i;
      const int own_origin = origin[source];
      const bool is_eliminated = i > j && pivot != 0;
      const T factor = is_eliminated ? panel[step * TEAM + source] / pivot : 0;
      EACH_LANE (PANEL) {
        own[u] = panel[u * TEAM + source];
        if (is_eliminated && u >= step) {
          own[u] = u == step ? factor : fma(-factor, panel[u * TEAM + pivot_row], own[u]);
        }
      }
      if (i == j) {
        own_pivot = pivot;
        sign_changes = (pivot_row != j) + (pivot < 0);
        exchanges[OWN_TEAM][step] = pivot_row;
      }
      SHARE_LOCAL;
      EACH_LANE (PANEL) panel[u * TEAM + i] = own[u];
      origin[i] = own_origin;
      SHARE_LOCAL;
    }
    EACH_LANE (PANEL) {
      if (has_row && i >= first && u < width) AT(a, i, first + u) = own[u];
    }
    SHARE_ALL;

    const bool remains = has_row && i >= first + PANEL;
    for (int step = 0; step < width && (remains || (has_row && i < first)); ++step) {
      const int other = exchanges[OWN_TEAM][step];
      const T held = AT(a, other, i);
      AT(a, other, i) = AT(a, first + step, i);
      AT(a, first + step, i) = held;
    }
    if (remains) {
      T top[PANEL];
      EACH_LANE (PANEL) {
        top[u] = AT(a, first + u, i);
        UNROLL for (int k = 0; k < PANEL; ++k) {
          if (k < u) top[u] = fma(-AT(a, first + u, first + k), top[k], top[u]);
        }
      }
      EACH_LANE (PANEL) AT(a, first + u, i) = panel[u * TEAM + i] = top[u];
    }
    SHARE_ALL;

    for (int j = first + PANEL; j < rows && remains; j += AHEAD) {
      T values[AHEAD];
      EACH_LANE (AHEAD) {
        const int column = min(j + u, rows - 1);
        values[u] = AT(a, i, column);
        UNROLL for (int k = 0; k < PANEL; ++k) {
          values[u] = fma(-own[k], panel[k * TEAM + column], values[u]);
        }
      }
      EACH_LANE (AHEAD) AT(a, i, min(j + u, rows - 1)) = values[u];
    }
    SHARE_ALL;
  }

  if (has_row) row_order[TASK * rows + i] = origin[i];
  origin[i] = sign_changes;
  panel[i] = log(fabs(own_pivot));
  panel[TEAM + i] = own_pivot;
  SHARE_LOCAL;
  if (has_row && i == 0) {
    T log_modulus = 0;
    int changes = 0;
    bool is_singular = false;
    for (int k = 0; k < rows; ++k) {
      log_modulus += panel[k];
      changes += origin[k];
      is_singular = is_singular || panel[TEAM + k] == 0;
    }
    log_moduli[TASK] = is_singular ? -INFINITY : log_modulus;
    signs[TASK] = is_singular || changes % 2 == 0 ? 1 : -1;
    failed[TASK] = is_singular;
  }
}

// Solves with one triangle for `width` right sides, of which `x` is the member's row. `shared` has
// room for two such rows.
INLINE void substitute_rows(global const T* a, T* x, local T* shared, int rows, int width,
                            bool has_row, bool is_upper, bool is_unit) {
  const int i = MEMBER;
  const T scale = has_row && !is_unit ? 1 / AT(a, i, i) : 1;
  for (int turn = 0; turn < rows; ++turn) {
    const int k = is_upper ? rows - 1 - turn : turn;
    local T* solved = shared + turn % 2 * PANEL;
    const bool is_later = has_row && (is_upper ? i < k : i > k);
    const T factor = is_later ? AT(a, i, k) : 0;
    EACH_LANE (PANEL) {
      if (i == k && u < width) solved[u] = x[u] = x[u] * scale;
    }
    SHARE_LOCAL;
    EACH_LANE (PANEL) {
      if (is_later && u < width) x[u] = fma(-factor, solved[u], x[u]);
    }
  }
  SHARE_LOCAL;
}

// As substitute_each(). A team has PANEL right sides.
KERNEL(GROUP)
substitute_teams(global const T* a, global const T* b, global T* x, long count, int rows,
                 int columns, global const long* row_order, int is_upper, global int* failed) {
  local T shared[TEAMS][2 * PANEL];
  const int panels = (columns + PANEL - 1) / PANEL;
  const int i = MEMBER;
  const bool has_row = TASK < count * panels && i < rows;
  const long slice = has_row ? TASK / panels : 0;
  const int first = TASK % panels * PANEL;
  const int width = min(PANEL, columns - first);
  const bool is_lu = row_order != 0;
  const long start = (slice * columns + first) * rows;
  const int row = is_lu && has_row ? row_order[slice * rows + i] : i;
  a += slice * rows * rows;
  T own[PANEL];
  EACH_LANE (PANEL) {
    own[u] = b != 0 && has_row && u < width ? b[start + u * rows + row] : (T)(row == first + u);
  }
  for (int pass = 0; pass < (is_lu ? 2 : 1); ++pass) {
    substitute_rows(a, own, shared[OWN_TEAM], rows, width, has_row, is_lu ? pass == 1 : is_upper,
                    is_lu && pass == 0);
  }
  EACH_LANE (PANEL) {
    if (has_row && u < width) x[start + u * rows + i] = own[u];
  }
  if (!is_lu && has_row && i == 0 && first == 0) {
    int has_zero = 0;
    for (int k = 0; k < rows; ++k) has_zero |= AT(a, k, k) == 0;
    failed[slice] = has_zero;
  }
}

// A matrix with the LU factors `a` fails if its condition number reaches `most_condition`. Random
// right sides usually show that it is less, by `margin`. Otherwise the inverse's columns are found.
KERNEL(GROUP)
condition_teams(global const T* given, global const T* a, long count, int rows, T most_condition,
                T margin, int refuses_missing, global int* failed) {
  local T sizes[TEAMS][PANEL * TEAM];
  local T shared[TEAMS][2 * PANEL];
  local int flags[GROUP];
  const int i = MEMBER;
  const bool has_row = TASK < count && i < rows;
  given += has_row ? TASK * rows * rows : 0;
  a += has_row ? TASK * rows * rows : 0;
  T norm = 0;
  for (int k = 0; k < rows && has_row; ++k) norm += fabs(AT(given, k, i));
  norm = largest_in_team(norm, sizes[OWN_TEAM], rows);
  // Right sides of this size keep the solutions in range however the matrix is scaled.
  const T unit = sqrt(norm);
  bool is_sound = false;
  T condition = 0;
  int end = 0;
  for (int first = -PANEL; first < end; first += PANEL) {
    T own[PANEL];
    EACH_LANE (PANEL) {
      const T uniform = (T)scramble(i, u) / (1 << 30) - 1;
      own[u] = unit * (first < 0 ? uniform : (T)(i == first + u));
    }
    for (int pass = 0; pass < 2; ++pass) {
      substitute_rows(a, own, shared[OWN_TEAM], rows, PANEL, has_row, pass == 1, pass == 0);
    }
    EACH_LANE (PANEL) sizes[OWN_TEAM][i * PANEL + u] = fabs(own[u]);
    SHARE_LOCAL;
    T sum = 0;
    for (int k = 0; k < rows && i < PANEL; ++k) sum += sizes[OWN_TEAM][k * PANEL + i];
    SHARE_LOCAL;
    const T growth = unit * largest_in_team(sum, sizes[OWN_TEAM], PANEL);
    if (first < 0) is_sound = growth * margin < most_condition;
    if (first >= 0) condition = larger(condition, growth);
    end = any_among(has_row && !is_sound, flags, 0, GROUP) ? rows : 0;
  }
  if (has_row && i == 0 && !is_sound && !(condition < most_condition)) {
    if (refuses_missing || !isnan(norm)) failed[TASK] = 1;
  }
}

// By Jacobi's rotations. In each round the rows meet in pairs, as in a tournament, and all the
// rotations take the matrix from one of two stacks to the other. `vectors` may be null.
KERNEL(GROUP)
eigen_teams(global const T* given, global T* a, global T* spare, long count, int rows,
            global T* values, global T* vectors, global int* failed) {
  local T cosines[TEAMS][TEAM];
  local T sines[TEAMS][TEAM];
  local int flags[GROUP];
  local T* cosine = cosines[OWN_TEAM];
  local T* sine = sines[OWN_TEAM];
  const int i = MEMBER;
  const bool has_row = TASK < count && i < rows;
  const bool has_vector = has_row && vectors != 0;
  const long start = has_row ? TASK * rows * rows : 0;
  given += start;
  a += start;
  spare += start;
  if (has_vector) vectors += start;

  T largest = SMALLEST;
  int is_faulty = 0;
  for (int j = 0; j < rows && has_row; ++j) {
    is_faulty |= !isfinite(AT(given, i, j));
    if (j <= i) largest = fmax(largest, fabs(AT(given, i, j)));
  }
  is_faulty = any_among(is_faulty, flags, OWN_TEAM * TEAM, rows);
  largest = largest_in_team(largest, cosine, rows);
  const int exponent = is_faulty ? 0 : ilogb(largest);
  for (int j = 0; j < rows && has_row; ++j) {
    AT(a, i, j) = is_faulty ? 0 : ldexp(AT(given, max(i, j), min(i, j)), -exponent);
    if (has_vector) AT(vectors, i, j) = i == j ? 1 : 0;
  }
  SHARE_ALL;

  // Row `rounds`, if there is one, stays in its seat while the others move round.
  const int rounds = (rows - 1) | 1;
  int has_turned = 0;
  for (int sweep = 0, goes_on = 1; sweep < MOST_SWEEPS && goes_on; ++sweep) {
    has_turned = 0;
    for (int turn = 0; turn < rounds; ++turn) {
      const int seated = rounds < rows ? rounds : turn;
      const int partner = i == rounds ? turn
                          : i == turn ? seated
                                      : (2 * turn + rounds - i) % rounds;
      const int low = min(i, partner);
      const int high = max(i, partner);
      const T off = has_row && low != high ? AT(a, high, low) : 0;
      T tangent = has_row ? jacobi_tangent(AT(a, low, low), AT(a, high, high), off) : 0;
      has_turned |= tangent != 0;
      if (i == low) tangent = -tangent;
      const T own_cosine = 1 / sqrt(fma(tangent, tangent, (T)1));
      const T own_sine = tangent * own_cosine;
      cosine[i] = own_cosine;
      sine[i] = own_sine;
      SHARE_LOCAL;
      for (int pair = 0; 2 * pair < rounds && has_row; ++pair) {
        const int p = pair == 0 ? seated : turn + pair - (turn + pair < rounds ? 0 : rounds);
        const int q = turn - pair + (turn < pair ? rounds : 0);
        const T x = own_cosine * AT(a, i, p) + own_sine * AT(a, partner, p);
        const T y = own_cosine * AT(a, i, q) + own_sine * AT(a, partner, q);
        const T v = has_vector ? AT(vectors, i, p) : 0;
        const T w = has_vector ? AT(vectors, i, q) : 0;
        AT(spare, i, p) = cosine[p] * x + sine[p] * y;
        AT(spare, i, q) = cosine[p] * y - sine[p] * x;
        if (has_vector && sine[p] != 0) {
          AT(vectors, i, p) = cosine[p] * v + sine[p] * w;
          AT(vectors, i, q) = cosine[p] * w - sine[p] * v;
        }
      }
      if (has_row) {
        AT(spare, i, partner) = 0;
        AT(spare, i, i) = AT(a, i, i) + tangent * off;
      }
      SHARE_ALL;
      global T* const turned = spare;
      spare = a;
      a = turned;
    }
    goes_on = any_among(has_turned, flags, 0, GROUP);
  }
  is_faulty = any_among(is_faulty | has_turned, flags, OWN_TEAM * TEAM, rows);
  if (has_row && i == 0) failed[TASK] = is_faulty;

  // Each value goes to its place in decreasing order, and its vector with it.
  local int* places = flags + OWN_TEAM * TEAM;
  const T value = has_row ? AT(a, i, i) : 0;
  cosine[i] = value;
  SHARE_LOCAL;
  int place = 0;
  for (int k = 0; k < rows; ++k) place += cosine[k] > value || (cosine[k] == value && k < i);
  places[i] = place;
  SHARE_LOCAL;
  if (has_row) values[TASK * rows + place] = ldexp(value, exponent);
  for (int j = 0; j < rows && has_vector; ++j) AT(spare, i, places[j]) = AT(vectors, i, j);
  for (int j = 0; j < rows && has_vector; ++j) AT(vectors, i, j) = AT(spare, i, j);
}
