// Exports for R/map-run.R.
#include "batch/pass.h"
#include "glue/labels.h"
#include "glue/parts.h"
#include "glue/residents.h"

namespace clm::glue {
namespace {

using Rcpp::Named;

EXPORT_TO_R(is_resident);

// Records `fn(slices)`, which gives a list of resident vectors.
Rcpp::List record_slice(SEXP slices, const Rcpp::Function& fn) {
  std::vector<Array> inputs = resident_arrays_in(slices);
  for (Array& input : inputs) {
    if (input.shape() == Shape::vector(1) && input.type() != Type::logical)
      input = input.reshaped({});
  }
  Recording recording = record(inputs, [&](const std::vector<Array>& stand_ins) {
    Rcpp::List given(Rf_xlength(slices));
    auto next = stand_ins.begin();
    for (R_xlen_t i = 0; i < given.size(); ++i) {
      SEXP slice = VECTOR_ELT(slices, i);
      given[i] = TYPEOF(slice) == CPLXSXP ? complex_like({*next++, *next++}, slice)
                                          : to_r_like(*next++, slice);
    }
    return resident_arrays_in(Rcpp::RObject(fn(given)));
  });
  const Rcpp::XPtr<Recording> kept(new Recording(std::move(recording)));
  return Rcpp::List::create(Named("recording", kept), Named("obstacle", kept->obstacle),
                            Named("steps", static_cast<double>(kept->steps.size())));
}
EXPORT_TO_R(record_slice);

// The two fields of batch::Outcome. A recording is used once, and then lets go of its arrays.
// A complex result comes as its two parts.
Rcpp::List run_batch(Rcpp::XPtr<Recording> recording, SEXP stacks) {
  const batch::Outcome outcome = batch::run(*recording, resident_arrays_in(stacks));
  recording.release();
  Rcpp::List results(outcome.results.size());
  for (R_xlen_t i = 0; i < results.size(); ++i) results[i] = to_r(outcome.results[i]);
  return Rcpp::List::create(Named("exits", outcome.exits), Named("results", results));
}
EXPORT_TO_R(run_batch);

}  // namespace
}  // namespace clm::glue
