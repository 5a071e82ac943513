// Exports for R/sample*.R.
#include "glue/objects.h"
#include "linalg/matrices.h"
#include "sampler/diagnostics.h"
#include "sampler/sampler.h"

namespace clm::glue {
namespace {

using Numbers = std::vector<double>;
using Rcpp::Named;
using sampler::Sampler;
using sampler::Target;

// `record` gives what record_slice() made, or NULL.
SEXP new_target(const Rcpp::Function& record, const Rcpp::Function& evaluate, const Array& start) {
  Target::Function function{
      [record](const Numbers& point) -> std::optional<Recording> {
        const Rcpp::RObject made = record(point);
        if (made.isNULL()) return std::nullopt;
        return std::move(*Rcpp::XPtr<Recording>(made));
      },
      [evaluate](const Numbers& points) { return Rcpp::as<Numbers>(evaluate(points)); }};
  return Rcpp::XPtr<Target>(new Target(std::move(function), start));
}
EXPORT_TO_R(new_target);

// Its functions refer to its pointer, so R's collector would never free it.
void release_target(Rcpp::XPtr<Target> target) { target.release(); }
EXPORT_TO_R(release_target);

double suited_chains(const Rcpp::XPtr<Target>& target, Device* device) {
  return static_cast<double>(target->suited_chains(*device));
}
EXPORT_TO_R(suited_chains);

// The target must outlive the run. The pointer keeps the array of draws.
SEXP new_sampler(const Rcpp::XPtr<Target>& target, const Rcpp::List& start,
                 const Rcpp::List& settings, SEXP dimnames) {
  const auto array = [&](const char* name) { return from_r<Array>(start[name]); };
  const auto count = [&](const char* name) { return from_r<Index>(settings[name]); };
  const Array offsets = array("offsets");
  const sampler::Settings chosen{count("warmup"), count("draws"), count("thin"),
                                 settings["acceptance"], start["is_guess"]};
  const auto index = [&](const char* name) {
    return Array::constant(settings[name], Type::index, {}, &offsets.device());
  };
  const Stream stream{index("key"), index("counter")};
  const Shape shape = Shape::of({chosen.draws, offsets.columns(), offsets.rows()});
  Rcpp::RObject store(new_vector(REALSXP, shape.length()));
  store.attr("dim") = Rcpp::RObject(shape_to_r(shape));
  store.attr("dimnames") = dimnames;
  auto made = std::make_unique<Sampler>(
      *target, sampler::Bounds(start["lower"], start["upper"], array("centre")),
      sampler::Metric{array("centre"), array("root")}, offsets, stream, chosen, REAL(store));
  return Rcpp::XPtr<Sampler>(made.release(), true, R_NilValue, store);
}
EXPORT_TO_R(new_sampler);

Rcpp::List advance_sampler(const Rcpp::XPtr<Sampler>& sampler, Index iteration) {
  sampler->advance_to(iteration);
  const Array& counts = sampler->tally().divergences;
  std::vector<int> divergences(counts.length());
  counts.download(divergences.data());
  return Rcpp::List::create(Named("iterations", static_cast<double>(sampler->iterations())),
                            Named("step_size", sampler->step_size()),
                            Named("steps", static_cast<double>(sampler->steps())),
                            Named("divergences", divergences));
}
EXPORT_TO_R(advance_sampler);

// Ends the run, and gives its memory back. Only the first `count` draws of the store are set.
Rcpp::List finish_sampler(Rcpp::XPtr<Sampler> sampler) {
  sampler->flush();
  const Rcpp::List result =
      Rcpp::List::create(Named("store", R_ExternalPtrProtected(sampler)),
                         Named("count", static_cast<double>(sampler->stored_draws())),
                         Named("acceptance", linalg::on_host(sampler->tally().acceptance)),
                         Named("is_dense", sampler->metric().is_dense()));
  sampler.release();
  return result;
}
EXPORT_TO_R(finish_sampler);

// The fields of sampler::Summary, for one parameter after another.
Numbers summarise_draws(SEXP draws, Index superchains, Type type, Device* device) {
  const std::vector<Index> extents = shape_of(draws).extents();
  const sampler::Draws given{REAL(draws), extents.at(0), extents.at(1), extents.at(2), superchains};
  Numbers fields;
  for (const sampler::Summary& each : sampler::summarise(given, *device, type)) {
    fields.insert(fields.end(), {each.mean, each.deviation, each.lower, each.median, each.upper,
                                 each.rhat, each.bulk_size, each.tail_size});
  }
  return fields;
}
EXPORT_TO_R(summarise_draws);

}  // namespace
}  // namespace clm::glue
