// What an exact score is. Every kernel on every device adds it up in the same order, so equal rows
// tie, batches agree with single queries, and devices agree with each other.
//
// A row is cut into runs of two words, which are dealt out in turn to some strands. A strand adds
// its terms from first to last, and then the strands' sums are added from first to last.

#include "search_common.cl"

INLINE T add_term(T total, T row, T query) {
#if IS_EUCLIDEAN
  query = row = row - query;
#endif
  return fma(row, query, total);
}

INLINE T add_terms(T total, T4 row, T4 query) {
  total = add_term(add_term(total, row.x, query.x), row.y, query.y);
  return add_term(add_term(total, row.z, query.z), row.w, query.w);
}

// Whether squares may have overflowed or been lost, or the row needs both parts of its factor.
INLINE bool needs_rescaling(T total, T factor) {
  return IS_EUCLIDEAN ? isinf(total) || total < SMALLEST / EPSILON / EPSILON : factor < 0;
}

// The total again, by one work-item, from terms that are brought into range. A distance is left
// multiplied by `scale`.
CALLED T rescaled_total(global const T* row, global const T* query, int width, int strands, T scale,
                        T factor) {
  T total = 0;
  for (int strand = 0; strand < strands; ++strand) {
    T part = 0;
    for (int run = strand; 8 * run < width; run += strands) {
      EACH_LANE (2) {
        const T4 x = four(row, 2 * run + u, width);
        const T4 y = four(query, 2 * run + u, width);
        part = IS_EUCLIDEAN ? add_terms(part, scale * (x - y), 0)
                            : add_terms(part, factor * (scale * x), y);
      }
    }
    total += part;
  }
  return total;
}

// Larger is better. Rounding can take a cosine past 1.
INLINE KEY key_of_total(T total, bool is_cosine) {
  if (IS_EUCLIDEAN) return key_of(-FN(root)(total));
  return key_of(is_cosine && fabs(total) > 1 ? sign(total) : total);
}

INLINE KEY rescaled_key(global const T* row, global const T* query, int width, int strands,
                        bool has_overflowed, T factor) {
  const T scale = !IS_EUCLIDEAN ? prescale(factor) : has_overflowed ? 1 / RESCALE : RESCALE;
  const T total = rescaled_total(row, query, width, strands, scale, fabs(factor));
  return IS_EUCLIDEAN ? key_of(FN(divided)(-FN(root)(total), scale)) : key_of_total(total, true);
}

INLINE global int* score_bucket(global int* buckets, int bucket_count, long query, int row) {
  return buckets + (2 * query + 1) * bucket_count + (row & (bucket_count - 1));
}

INLINE void add_to_bucket(global int* buckets, int bucket_count, long query, int row, KEY key) {
  atomic_max(score_bucket(buckets, bucket_count, query, row), LEADING(key));
}
