// Exports for R/index*.R.
#include "glue/index.h"

#include <algorithm>

#include "graph/on_demand.h"
#include "graph/views.h"
#include "search/packed_rows.h"

namespace clm::glue {

using search::Metric;
using search::Run;
using search::Runs;
using search::Storage;
using search::VectorIndex;

template <>
Metric from_r<Metric>(SEXP value) {
  return choose<Metric>(
      value, "metric",
      {{"dot", Metric::dot}, {"cosine", Metric::cosine}, {"euclidean", Metric::euclidean}});
}

template <>
Storage from_r<Storage>(SEXP value) {
  return choose<Storage>(value, "values", {{"device", Storage::device}, {"host", Storage::host}});
}

// In R, a list of how many rows are `skipped` before each run, and its `count`.
template <>
Runs from_r<Runs>(SEXP value) {
  const auto skipped = from_r<std::vector<double>>(VECTOR_ELT(value, 0));
  const auto counts = from_r<std::vector<double>>(VECTOR_ELT(value, 1));
  Runs runs;
  for (std::size_t i = 0; i < skipped.size(); ++i) {
    search::extend(runs, {static_cast<Index>(skipped[i]), static_cast<Index>(counts.at(i))});
  }
  return runs;
}

namespace {

using SharedIndex = std::shared_ptr<const VectorIndex>;

Rcpp::List runs_to_r(const Runs& runs) {
  std::vector<double> skipped;
  std::vector<double> counts;
  for (const Run& run : runs) {
    skipped.push_back(static_cast<double>(run.first));
    counts.push_back(static_cast<double>(run.count));
  }
  return Rcpp::List::create(Rcpp::Named("skipped") = skipped, Rcpp::Named("count") = counts);
}

Rcpp::List runs_at(const Runs& runs, const Runs& wanted) {
  return runs_to_r(search::runs_at(runs, wanted));
}
EXPORT_TO_R(runs_at);

void hold(SEXP pointer, const SharedIndex& index) {
  R_RegisterCFinalizer(
      pointer, [](SEXP dying) { delete static_cast<SharedIndex*>(R_ExternalPtrAddr(dying)); });
  R_SetExternalPtrAddr(pointer, new SharedIndex(index));
}

// What is saved. The rows of an edited index are put in order only then, a piece at a time.
Array saved_piece(const SharedIndex& index, Run run) {
  if (!index->is_edited()) return index->columns({run});
  const ArraySpec spec{index->type(), Shape::matrix(index->width(), run.count)};
  auto source = std::make_shared<OnDemand>(spec, [index, run] { return index->columns({run}); });
  return {std::make_shared<Node>(&index->device(), spec.type, spec.shape.length(), source),
          spec.shape};
}

// The slots of a gpuIndex that come from here. An empty index keeps its width in an empty piece.
Rcpp::List slots_of(VectorIndex built) {
  const auto index = std::make_shared<const VectorIndex>(std::move(built));
  Rcpp::List pieces;
  for (const Run& run : index->rows() > 0 ? index->pieces() : Runs{{0, 0}}) {
    pieces.push_back(Rcpp::RObject(compactly_saved_to_r(saved_piece(index, run))));
  }
  const Rcpp::RObject pointer(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  hold(pointer, index);
  return Rcpp::List::create(Rcpp::Named("pieces") = pieces, Rcpp::Named("pointer") = pointer);
}

SharedIndex rebuilt(SEXP object) {
  const Rcpp::List saved = r_function("saved_contents")(Rcpp::List::create(object));
  std::vector<Array> pieces;
  for (SEXP piece : elements_of(saved["pieces"])) pieces.push_back(from_r<Array>(piece));
  auto index = std::make_shared<VectorIndex>(pieces.front().device(), pieces.front().type(),
                                             pieces.front().rows(), from_r<Metric>(saved["metric"]),
                                             from_r<Storage>(saved["values"]));
  for (const Array& piece : pieces) index->append_saved(piece);
  return index;
}

SEXP pointer_in(SEXP object) {
  static SEXP slot = Rf_install(".pointer");
  return Rf_getAttrib(object, slot);
}

bool is_built(SEXP object) {
  SEXP pointer = pointer_in(object);
  return TYPEOF(pointer) == EXTPTRSXP && R_ExternalPtrAddr(pointer) != nullptr;
}

bool are_indexes_built(SEXP list) {
  if (TYPEOF(list) != VECSXP) return false;
  const std::vector<SEXP> objects = elements_of(list);
  return !objects.empty() && std::all_of(objects.begin(), objects.end(), is_built);
}
EXPORT_TO_R(are_indexes_built);

Rcpp::List empty_index(Device* device, Type type, Index width, Metric metric, Storage storage) {
  return slots_of(VectorIndex(*device, type, width, metric, storage));
}
EXPORT_TO_R(empty_index);

Rcpp::List with_columns(VectorIndex index, const Array& values) {
  index.append(values);
  return slots_of(std::move(index));
}

// `rows` has the index's device, type and width.
Rcpp::List index_with_rows(SEXP object, const Array& rows) {
  return with_columns(index_in(object), transpose(rows));
}
EXPORT_TO_R(index_with_rows);

// `places` are those of the first number, of the next row's and of the next column's, from 0.
Rcpp::List index_with_bytes(SEXP object, SEXP bytes, Index rows, Index number_bytes,
                            bool is_swapped, const std::vector<double>& places) {
  const VectorIndex& index = index_in(object);
  const auto place = [&](std::size_t i) { return static_cast<Index>(places.at(i)); };
  const search::PackedRows packed{RAW(bytes), rows,     index.width(), number_bytes,
                                  is_swapped, place(0), place(1),      place(2)};
  return with_columns(index, search::unpacked(packed, index.type(), index.device()));
}
EXPORT_TO_R(index_with_bytes);

Rcpp::List index_subset(SEXP object, const Runs& wanted) {
  return slots_of(index_in(object).subset(wanted));
}
EXPORT_TO_R(index_subset);

// A loaded index may have had to cut the pieces that it was saved in.
Rcpp::List index_pieces(SEXP object) { return runs_to_r(index_in(object).pieces()); }
EXPORT_TO_R(index_pieces);

SEXP index_rows(SEXP object, const Runs& wanted) {
  return to_r(transpose(index_in(object).columns(wanted)));
}
EXPORT_TO_R(index_rows);

int index_device(SEXP object) { return index_in(object).device().id(); }
EXPORT_TO_R(index_device);

// On the device and on the host.
std::vector<double> index_bytes(SEXP object) {
  std::vector<double> bytes(2);
  for (const search::Segment& segment : index_in(object).segments()) {
    bytes[0] += static_cast<double>(segment.device_bytes());
    if (segment.host_values) bytes[1] += static_cast<double>(segment.host_values->bytes().size());
  }
  return bytes;
}
EXPORT_TO_R(index_bytes);

}  // namespace

// R saves an external pointer as null, so a loaded index is rebuilt here, on first use.
const VectorIndex& index_in(SEXP object) {
  if (!is_built(object)) hold(pointer_in(object), rebuilt(object));
  return **static_cast<const SharedIndex*>(R_ExternalPtrAddr(pointer_in(object)));
}

}  // namespace clm::glue
