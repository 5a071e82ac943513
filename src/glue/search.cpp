// Exports for R/index.R and R/search.R.
#include "search/search.h"

#include <algorithm>
#include <cmath>

#include "glue/objects.h"
#include "graph/elementwise.h"
#include "graph/views.h"
#include "search/merge.h"

namespace clm::glue {

using search::Metric;
using search::VectorIndex;

template <>
Metric from_r<Metric>(SEXP value) {
  return choose<Metric>(
      value, "metric",
      {{"dot", Metric::dot}, {"cosine", Metric::cosine}, {"euclidean", Metric::euclidean}});
}

namespace {

void hold(SEXP pointer, const VectorIndex& index) {
  R_RegisterCFinalizer(
      pointer, [](SEXP dying) { delete static_cast<VectorIndex*>(R_ExternalPtrAddr(dying)); });
  R_SetExternalPtrAddr(pointer, new VectorIndex(index));
}

// An empty index keeps its width in an empty piece.
Rcpp::List pieces_of(const VectorIndex& index) {
  Rcpp::List pieces;
  for (const search::Segment& segment : index.segments()) {
    pieces.push_back(Rcpp::RObject(compactly_saved_to_r(segment.values)));
  }
  if (index.rows() == 0) {
    pieces.push_back(Rcpp::RObject(compactly_saved_to_r(
        Array::constant(0, index.type(), Shape::matrix(index.width(), 0), &index.device()))));
  }
  return pieces;
}

// The slots of a gpuIndex that come from here.
Rcpp::List slots_of(const VectorIndex& index) {
  const Rcpp::List pieces = pieces_of(index);
  const Rcpp::RObject pointer(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  hold(pointer, index);
  return Rcpp::List::create(Rcpp::Named("pieces") = pieces, Rcpp::Named("pointer") = pointer);
}

VectorIndex rebuilt(SEXP object) {
  const Rcpp::List saved = r_function("saved_contents")(Rcpp::List::create(object));
  std::vector<Array> pieces;
  for (SEXP piece : elements_of(saved["pieces"])) pieces.push_back(from_r<Array>(piece));
  Device& device = pieces.front().device();
  VectorIndex index(device, pieces.front().type(), pieces.front().rows(),
                    from_r<Metric>(saved["metric"]));
  for (const Array& piece : pieces) index.append_saved(piece);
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

// R saves an external pointer as null, so a loaded index is rebuilt here, on first use.
const VectorIndex& index_in(SEXP object) {
  if (!is_built(object)) hold(pointer_in(object), rebuilt(object));
  return *static_cast<const VectorIndex*>(R_ExternalPtrAddr(pointer_in(object)));
}

bool are_indexes_built(SEXP list) {
  if (TYPEOF(list) != VECSXP) return false;
  const std::vector<SEXP> objects = elements_of(list);
  return !objects.empty() && std::all_of(objects.begin(), objects.end(), is_built);
}
EXPORT_TO_R(are_indexes_built);

// Ordinary data or a device object, beside the index and in `type`.
Array beside(const VectorIndex& index, SEXP value, Type type, Shape shape) {
  if (!is_device_object(value)) return from_host(value, type, shape, index.device());
  const Array array = from_r<Array>(value).reshaped(shape);
  const Shape index_shape = Shape::matrix(index.rows(), index.width());
  shared_device("gpuSearch", {Array::constant(0, type, index_shape, &index.device()), array});
  array.node()->place(index.device());
  return cast(array, type);
}

Rcpp::List empty_index(Device* device, Type type, Index width, Metric metric) {
  return slots_of(VectorIndex(*device, type, width, metric));
}
EXPORT_TO_R(empty_index);

// `rows` has the index's device, type and width.
Rcpp::List index_with_rows(SEXP object, const Array& rows) {
  VectorIndex index = index_in(object);
  index.append(transpose(rows));
  return slots_of(index);
}
EXPORT_TO_R(index_with_rows);

// A loaded index may have had to cut the pieces that it was saved in.
SEXP index_pieces(SEXP object) { return pieces_of(index_in(object)); }
EXPORT_TO_R(index_pieces);

int index_device(SEXP object) { return index_in(object).device().id(); }
EXPORT_TO_R(index_device);

double index_bytes(SEXP object) {
  double bytes = 0;
  for (const search::Segment& segment : index_in(object).segments()) {
    bytes += static_cast<double>(segment.bytes());
  }
  return bytes;
}
EXPORT_TO_R(index_bytes);

Shape query_shape(SEXP query, Index width) {
  const Shape given = shape_of(query);
  const Shape shape = given.is_matrix() ? given : Shape::matrix(1, given.length());
  if (shape.columns != width) {
    fail(ErrorKind::shape, "gpuSearch", "`query` is ", given, "; a query must be a vector of ",
         "length ", width, ", or a row of a matrix with as many columns");
  }
  return shape;
}

Index checked_k(SEXP k, Index rows) {
  if (rows == 0) {
    fail(ErrorKind::shape, "gpuSearch", "there are no rows to search: the index is empty, or ",
         "`rows` chooses none");
  }
  const bool is_number = (TYPEOF(k) == REALSXP || TYPEOF(k) == INTSXP) && Rf_isFactor(k) == 0;
  const double value = is_number && Rf_xlength(k) == 1 ? Rf_asReal(k) : 0;
  if (!(value >= 1 && value <= static_cast<double>(rows)) || value != std::floor(value)) {
    fail(ErrorKind::argument, "gpuSearch", "`k` must be a whole number from 1 to ", rows,
         ", the number of rows searched");
  }
  return static_cast<Index>(value);
}

// The checks of search_index(), for an index that is in shards. Gives k.
double checked_search(SEXP query, Index width, SEXP k, Index rows) {
  query_shape(query, width);
  return static_cast<double>(checked_k(k, rows));
}
EXPORT_TO_R(checked_search);

Rcpp::List new_matches(Index queries, Index k) {
  const Shape shape = Shape::matrix(queries, k);
  const Rcpp::Shield<SEXP> dim(shape_to_r(shape));
  const Rcpp::Shield<SEXP> rows(new_vector(INTSXP, shape.length()));
  const Rcpp::Shield<SEXP> scores(new_vector(REALSXP, shape.length()));
  Rf_setAttrib(rows, R_DimSymbol, dim);
  Rf_setAttrib(scores, R_DimSymbol, dim);
  return Rcpp::List::create(Rcpp::Named("index") = static_cast<SEXP>(rows),
                            Rcpp::Named("score") = static_cast<SEXP>(scores));
}

search::Matches matches_in(SEXP list) {
  return {INTEGER(VECTOR_ELT(list, 0)), REAL(VECTOR_ELT(list, 1))};
}

// `mask` is NULL, or a logical for each row.
search::Job job_for(const VectorIndex& index, SEXP query, Index k, SEXP mask, SEXP matches) {
  std::optional<Array> allowed;
  if (mask != R_NilValue) allowed = beside(index, mask, Type::logical, Shape::vector(index.rows()));
  return {index, beside(index, query, index.type(), query_shape(query, index.width())), k, allowed,
          matches_in(matches)};
}

// `subset` is NULL, or a list of a mask and the number that are true in it.
Rcpp::List search_index(SEXP object, SEXP query, SEXP r_k, SEXP subset) {
  const VectorIndex& index = index_in(object);
  const Index queries = query_shape(query, index.width()).rows;
  const bool is_restricted = subset != R_NilValue;
  const Index k =
      checked_k(r_k, is_restricted ? from_r<Index>(VECTOR_ELT(subset, 1)) : index.rows());
  const Rcpp::List matches = new_matches(queries, k);
  search::find_best(
      {job_for(index, query, k, is_restricted ? VECTOR_ELT(subset, 0) : R_NilValue, matches)});
  return matches;
}
EXPORT_TO_R(search_index);

// Searches several at once, each with a k and a mask of its own that have been checked.
Rcpp::List search_indexes(SEXP objects, SEXP query, const std::vector<double>& ks, SEXP masks) {
  Rcpp::List found(ks.size());
  std::vector<search::Job> jobs;
  for (R_xlen_t i = 0; i < found.size(); ++i) {
    const VectorIndex& index = index_in(VECTOR_ELT(objects, i));
    const auto k = static_cast<Index>(ks[i]);
    found[i] = new_matches(query_shape(query, index.width()).rows, k);
    jobs.push_back(job_for(index, query, k, VECTOR_ELT(masks, i), found[i]));
  }
  search::find_best(jobs);
  return found;
}
EXPORT_TO_R(search_indexes);

Rcpp::List merge_matches(SEXP found, Index k, Metric metric) {
  std::vector<search::PartialMatches> parts;
  Index queries = 0;
  for (SEXP part : elements_of(found)) {
    const Shape shape = shape_of(VECTOR_ELT(part, 0));
    parts.push_back({matches_in(part), shape.columns});
    queries = shape.rows;
  }
  const Rcpp::List merged = new_matches(queries, k);
  search::merge_matches(parts, queries, k, metric, matches_in(merged));
  return merged;
}
EXPORT_TO_R(merge_matches);

}  // namespace
}  // namespace clm::glue
