// The reflector I - u u' / u[0] that turns a vector into a multiple of the first unit vector. The
// vector's tail is all but its first element. Its matrix must be scaled to elements of about 1.

typedef struct {
  T head;   // u[0], or 0 for no reflection.
  T scale;  // Turns the vector's tail into that of u.
  T ratio;  // scale / head
  T value;  // What the first element becomes.
} Reflector;

INLINE Reflector reflector_of(T head, T tail_squares, bool even_without_tail) {
  Reflector result = {0, 0, 0, head};
  // A smaller sum has lost digits to underflow, and is far below the matrix's rounding errors.
  if (tail_squares > SMALLEST / EPSILON) {
    const T norm = sqrt(fma(head, head, tail_squares));
    result.value = head < 0 ? norm : -norm;
    result.scale = -1 / result.value;
    result.ratio = 1 / (head - result.value);
    result.head = fma(head, result.scale, K(1.0));
  } else if (even_without_tail && head != 0) {
    result.head = 2;
    result.value = -head;
  }
  return result;
}

// The multiple of u that a column loses, from its head and the dot product of the two tails.
INLINE T multiple_of(Reflector reflector, T head, T tail_dot) {
  return reflector.head == 0 ? 0 : fma(tail_dot, reflector.ratio, head);
}
