// Exports for R/split.R and R/split-operations.R.
#include "glue/objects.h"
#include "graph/moves.h"

namespace clm::glue {
namespace {

Rcpp::List to_r_each(const std::vector<Array>& arrays) {
  Rcpp::List objects(arrays.size());
  for (R_xlen_t i = 0; i < objects.size(); ++i) objects[i] = to_r(arrays[i]);
  return objects;
}

std::vector<Array> arrays_in(SEXP objects) {
  std::vector<Array> arrays;
  for (SEXP object : elements_of(objects)) arrays.push_back(from_r<Array>(object));
  return arrays;
}

Rcpp::List pieces(SEXP x) { return to_r_each(pieces_of(x)); }
EXPORT_TO_R(pieces);

SEXP new_split(SEXP blocks) {
  return to_r(Resident{arrays_in(blocks), true}, {}, R_NilValue, R_NilValue);
}
EXPORT_TO_R(new_split);

Rcpp::List move_each(SEXP objects, SEXP ids) {
  std::vector<Device*> devices;
  for (SEXP id : elements_of(ids)) devices.push_back(from_r<Device*>(id));
  return to_r_each(moved(arrays_in(objects), devices));
}
EXPORT_TO_R(move_each);

}  // namespace
}  // namespace clm::glue
