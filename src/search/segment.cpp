#include "search/segment.h"

#include <cfloat>
#include <climits>

#include "graph/evaluate.h"
#include "runtime/transfer.h"

namespace clm::search {
namespace {

constexpr Index rows_for_centre = 512;
constexpr Index row_terms = 4;
constexpr Index encoding_work = 16;                    // For each element.
constexpr Index widest_coded = INT_MAX / (127 * 127);  // Dot products of codes must fit an int.

// Beside its terms, a row may take this much more than its values. Padding rules out narrow ones.
constexpr double most_overhead = 0.3;

std::size_t code_bytes(Index width) { return ceil_div(width, chunk_columns) * chunk_columns; }

bool is_worth_coding(Type type, Index width, Metric metric) {
  const std::size_t extra = code_bytes(width) + (metric == Metric::cosine ? size_of(type) : 0);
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
  if (const std::vector<char>* host = values.host_bytes()) {
    upload(device, {buffer, values.type(), values.length()}, host->data(), Layout::device);
  } else {
    scatter(values.node(), Array::positions(values.shape(), &device).node(), buffer);
  }
  values.node()->store(buffer);
  return buffer;
}

}  // namespace

std::size_t Segment::device_bytes() const {
  std::size_t total = 0;
  for (const Buffer& buffer : {values, factors, centre, codes, terms}) {
    if (buffer) total += buffer->bytes;
  }
  return total;
}

bool are_codes_smaller(Type type, Index width) {
  return width <= widest_coded &&
         code_bytes(width) + bytes_of(Type::float32, row_terms) < bytes_of(type, width);
}

HostValues joined_on_host(const std::vector<Array>& pieces) {
  const Array& first = pieces.front();
  Index columns = 0;
  for (const Array& piece : pieces) columns += piece.columns();
  const ArraySpec spec{first.type(), Shape::matrix(first.rows(), columns)};
  if (pieces.size() == 1 && first.host_bytes() != nullptr) {
    auto shared = std::static_pointer_cast<const Upload>(first.node()->primitive());
    if (shared->output_shapes({}).front().shape == spec.shape) return shared;
  }
  std::vector<char> bytes(bytes_of(spec.type, spec.shape.length()));
  char* next = bytes.data();
  for (const Array& piece : pieces) {
    piece.download(next, Layout::device);
    next += bytes_of(spec.type, piece.length());
  }
  return std::make_shared<Upload>(spec, std::move(bytes));
}

Array host_array(const HostValues& values, Device& device) {
  const auto [type, shape] = values->output_shapes({}).front();
  return {std::make_shared<Node>(&device, type, shape.length(), values), shape};
}

Array uploaded_integers(const std::vector<std::int32_t>& values, Device& device) {
  return Array::uploaded(device, values.data(), Type::integer,
                         Shape::vector(static_cast<Index>(values.size())));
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

Segment make_segment(const Array& values, Metric metric, Storage storage) {
  Device& device = values.device();
  const Tuning tuning = tuning_for(device.description(), values.type());
  const Type type = values.type();
  const Index rows = values.columns();
  const Index width = values.rows();
  const Index team = tuning.team_size(width);
  Segment segment;
  segment.rows = rows;
  if (storage == Storage::host) segment.host_values = joined_on_host({values});
  // A loaded index holds on to `values`, which must not keep what is uploaded here.
  const Array own = segment.host_values && values.host_bytes() != nullptr
                        ? host_array(segment.host_values, device)
                        : values;
  const Buffer stored = storage == Storage::device ? store_tightly(own) : own.buffer();
  if (storage != Storage::host) segment.values = stored;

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
  if (storage == Storage::uncoded) return segment;
  if (storage == Storage::device && !is_worth_coding(type, width, metric)) return segment;

  segment.centre = allocate_exactly(device, type, width);
  segment.codes = allocate_exactly(device, Type::integer, code_words(rows, width));
  segment.terms = allocate_exactly(device, Type::float32, row_terms * rows);
  segment.rounding = rounding_error(tuning, type, width);
  launch("find_centre", width, stored, segment.factors, rows, static_cast<cl_int>(width),
         ceil_div(rows, rows_for_centre), segment.centre);
  launch("encode_rows", ceil_div(rows, block_vectors) * block_vectors * team, stored,
         segment.factors, rows, static_cast<cl_int>(width), static_cast<cl_uint>(team), metric,
         segment.centre, segment.rounding, segment.codes, segment.terms);
  if (storage == Storage::host) segment.factors = nullptr;
  return segment;
}

}  // namespace clm::search
