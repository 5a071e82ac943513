// Exports for R/search.R.
#include "search/search.h"

#include <algorithm>
#include <cmath>

#include "glue/index.h"
#include "graph/elementwise.h"
#include "search/merge.h"

namespace clm::glue {
namespace {

using search::Metric;
using search::VectorIndex;

// Ordinary data or a device object, beside the index and in `type`.
Array beside(const VectorIndex& index, SEXP value, Type type, Shape shape) {
  if (!is_device_object(value)) return from_host(value, type, shape, index.device());
  const Array array = from_r<Array>(value).reshaped(shape);
  const Shape index_shape = Shape::matrix(index.rows(), index.width());
  shared_device("gpuSearch", {Array::constant(0, type, index_shape, &index.device()), array});
  array.node()->place(index.device());
  return cast(array, type);
}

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
    fail(ErrorKind::shape, "gpuSearch", "there are no rows to search: the index is empty");
  }
  const bool is_number = (TYPEOF(k) == REALSXP || TYPEOF(k) == INTSXP) && Rf_isFactor(k) == 0;
  const double value = is_number && Rf_xlength(k) == 1 ? Rf_asReal(k) : 0;
  if (!(value >= 1 && value <= static_cast<double>(rows)) || value != std::floor(value)) {
    fail(ErrorKind::argument, "gpuSearch", "`k` must be a whole number from 1 to ", rows,
         ", the number of rows that could be found");
  }
  return static_cast<Index>(value);
}

// The checks of search_index(), for searches that R puts together.
double query_count(SEXP query, Index width) {
  return static_cast<double>(query_shape(query, width).rows);
}
EXPORT_TO_R(query_count);

double checked_count(SEXP k, Index rows) { return static_cast<double>(checked_k(k, rows)); }
EXPORT_TO_R(checked_count);

// The columns after the first `found` are NA.
Rcpp::List new_matches(Index queries, Index k, Index found) {
  const Shape shape = Shape::matrix(queries, k);
  const Rcpp::Shield<SEXP> dim(shape_to_r(shape));
  const Rcpp::Shield<SEXP> rows(new_vector(INTSXP, shape.length()));
  const Rcpp::Shield<SEXP> scores(new_vector(REALSXP, shape.length()));
  Rf_setAttrib(rows, R_DimSymbol, dim);
  Rf_setAttrib(scores, R_DimSymbol, dim);
  std::fill_n(INTEGER(rows) + queries * found, queries * (k - found), NA_INTEGER);
  std::fill_n(REAL(scores) + queries * found, queries * (k - found), NA_REAL);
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
  const Index k = checked_k(r_k, index.rows());
  const Index found = is_restricted ? std::min(k, from_r<Index>(VECTOR_ELT(subset, 1))) : k;
  const Rcpp::List matches = new_matches(queries, k, found);
  search::find_best(
      {job_for(index, query, found, is_restricted ? VECTOR_ELT(subset, 0) : R_NilValue, matches)});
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
    found[i] = new_matches(query_shape(query, index.width()).rows, k, k);
    jobs.push_back(job_for(index, query, k, VECTOR_ELT(masks, i), found[i]));
  }
  search::find_best(jobs);
  return found;
}
EXPORT_TO_R(search_indexes);

Rcpp::List merge_matches(SEXP found, Index queries, Index k, Metric metric) {
  std::vector<search::PartialMatches> parts;
  Index offered = 0;
  for (SEXP part : elements_of(found)) {
    parts.push_back({matches_in(part), shape_of(VECTOR_ELT(part, 0)).columns});
    offered += parts.back().k;
  }
  const Rcpp::List merged = new_matches(queries, k, std::min(k, offered));
  search::merge_matches(parts, queries, std::min(k, offered), metric, matches_in(merged));
  return merged;
}
EXPORT_TO_R(merge_matches);

// For queries that are the index's own rows after the first `skipped`. Each loses its own row or,
// if others have crowded that out, its last.
Rcpp::List without_own_rows(SEXP found, Index skipped) {
  const Shape shape = shape_of(VECTOR_ELT(found, 0));
  const Index queries = shape.rows;
  const Rcpp::List others = new_matches(queries, shape.columns - 1, shape.columns - 1);
  const search::Matches from = matches_in(found);
  const search::Matches to = matches_in(others);
  for (Index query = 0; query < queries; ++query) {
    Index passed = 0;
    for (Index place = query; place < shape.length() - queries; place += queries) {
      if (from.rows[place] == skipped + query + 1) passed = queries;
      to.rows[place] = from.rows[place + passed];
      to.scores[place] = from.scores[place + passed];
    }
  }
  return others;
}
EXPORT_TO_R(without_own_rows);

}  // namespace
}  // namespace clm::glue
