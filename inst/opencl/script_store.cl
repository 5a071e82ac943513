// The routine of a script that stores the expression X, and has its name. It gives its status.
#define DEFINE_STORE(X)                                                                         \
  CALLED uint X(uint item, global X##_TYPE* out, uint length, long rows, ulong rows_multiplier, \
                ulong rows_shift X##_PARAMETERS) {                                              \
    uint status = 0;                                                                            \
    for (uint position = item; position < length; position += GROUP) {                          \
      X##_DECLARE X##_position[0] = position;                                                   \
      X##_column[0] = divide(position, rows_multiplier, rows_shift);                            \
      X##_row[0] = position - X##_column[0] * rows;                                             \
      X##_FETCH X##_COMPUTE EACH_LANE (1) X##_STORE(out);                                       \
    }                                                                                           \
    return status;                                                                              \
  }
