#include "search/segment.h"

#include <cfloat>
#include <climits>

#include "graph/evaluate.h"

namespace clm::search {
namespace {

constexpr Index rows_for_centre = 512;
constexpr Index row_terms = 4;
constexpr Index encoding_work = 16;                    // For each element.
constexpr Index widest_coded = INT_MAX / (127 * 127);  // Dot products of codes must fit an int.

// Beside its terms, a row may take this much more than its values. Padding rules out narrow ones.
constexpr double most_overhead = 0.3;

bool is_worth_coding(Type type, Index width, Metric metric) {
  const std::size_t padded = ceil_div(width, chunk_columns) * chunk_columns;
  const std::size_t extra = padded + (metric == Metric::cosine ? size_of(type) : 0);
  return width <= widest_coded &&
         static_cast<double>(extra) <= most_overhead * static_cast<double>(bytes_of(type, width));
}

Buffer allocate_exactly(Device& device, Type type, Index count) {
  return device.pool().take(bytes_of(type, count), Pool::Fit::exact);
}

// The pool rounds sizes up, by more than an index can spare.
Buffer store_tightly(const Array& values) {
  Device& device = values.device();
  const std::size_t bytes = bytes_of(values.type(), values.length());
  const Buffer& stored = values.node()->buffer();
  if (stored && stored->bytes == bytes) return stored;
  Buffer buffer = allocate_exactly(device, values.type(), values.length());
  scatter(values.node(), Array::positions(values.shape(), &device).node(), buffer);
  values.node()->store(buffer);
  return buffer;
}

}  // namespace

std::size_t Segment::bytes() const {
  std::size_t total = 0;
  for (const Buffer& buffer : {values.buffer(), factors, centre, codes, terms}) {
    if (buffer) total += buffer->bytes;
  }
  return total;
}

float rounding_error(const Tuning& tuning, Type type, Index width) {
  const Index team = tuning.team_size(width);
  const Index additions = 8 * ceil_div(width, 8 * team) + strand_count(width) + 12;
  const double epsilon = type == Type::float32 ? FLT_EPSILON : DBL_EPSILON;
  return static_cast<float>(2 * static_cast<double>(additions) * epsilon + 16 * FLT_EPSILON);
}

Index code_words(Index count, Index width) {
  return ceil_div(count, block_vectors) * block_vectors * ceil_div(width, chunk_columns) *
         (chunk_columns / 4);
}

kernels::Source search_source(Index group_size) {
  kernels::Source source;
  source.define("GROUP", group_size)
      .define("COSINE", static_cast<Index>(Metric::cosine))
      .define("EUCLIDEAN", static_cast<Index>(Metric::euclidean));
  return source;
}

Segment make_segment(const Array& values, Metric metric) {
  Device& device = values.device();
  const Tuning tuning = tuning_for(device.description(), values.type());
  const Type type = values.type();
  const Index rows = values.columns();
  const Index width = values.rows();
  const Index team = tuning.team_size(width);
  Segment segment{values, nullptr, nullptr, nullptr, nullptr};
  const Buffer stored = store_tightly(values);

  kernels::Source source = search_source(tuning.group_size);
  source.use_type(type).include("search_encode.cl");
  const Index group_rows = tuning.group_size / team;
  const auto group_work = static_cast<double>(group_rows * width * encoding_work);
  const auto launch = [&](const char* name, Index items, const auto&... arguments) {
    device.launch(source.kernel(device, name),
                  {tuning.group_size, ceil_div(items, tuning.group_size), 1, 1, group_work},
                  Arguments(arguments...));
  };
  if (metric == Metric::cosine) {
    segment.factors = allocate_exactly(device, type, rows);
    launch("unit_factors", rows * team, stored, rows, static_cast<cl_int>(width),
           static_cast<cl_uint>(team), static_cast<cl_int>(strand_count(width)), segment.factors);
  }
  if (!is_worth_coding(type, width, metric)) return segment;

  segment.centre = allocate_exactly(device, type, width);
  segment.codes = allocate_exactly(device, Type::integer, code_words(rows, width));
  segment.terms = allocate_exactly(device, Type::float32, row_terms * rows);
  segment.rounding = rounding_error(tuning, type, width);
  launch("find_centre", width, stored, segment.factors, rows, static_cast<cl_int>(width),
         ceil_div(rows, rows_for_centre), segment.centre);
  launch("encode_rows", ceil_div(rows, block_vectors) * block_vectors * team, stored,
         segment.factors, rows, static_cast<cl_int>(width), static_cast<cl_uint>(team), metric,
         segment.centre, segment.rounding, segment.codes, segment.terms);
  return segment;
}

}  // namespace clm::search
