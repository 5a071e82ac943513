// Exports for R/device-profile.R and R/bench.R.
#include "runtime/profile.h"

#include <memory>
#include <vector>

#include "glue/convert.h"

namespace clm::glue {
namespace {

std::unique_ptr<Profile> profile;

void start_profile() {
  if (profile) fail(ErrorKind::argument, "gpuProfile", "a profile is already being taken");
  profile = std::make_unique<Profile>();
  Profile::active = profile.get();
}
EXPORT_TO_R(start_profile);

// Stages are numbered from 1, in the order of Stage.
Rcpp::List stop_profile() {
  Profile::active = nullptr;
  const std::unique_ptr<Profile> taken = std::move(profile);
  const double total = taken->elapsed();
  std::vector<int> stages;
  std::vector<std::string> names;
  std::vector<double> calls;
  std::vector<double> seconds;
  std::vector<double> bytes;
  for (const auto& [key, entry] : taken->entries()) {
    stages.push_back(static_cast<int>(key.first) + 1);
    names.push_back(key.second);
    calls.push_back(entry.calls);
    seconds.push_back(entry.seconds);
    bytes.push_back(entry.bytes);
  }
  using Rcpp::Named;
  return Rcpp::List::create(Named("total", total), Named("stage", stages), Named("name", names),
                            Named("calls", calls), Named("seconds", seconds),
                            Named("bytes", bytes));
}
EXPORT_TO_R(stop_profile);

EXPORT_TO_R(clock_seconds);

}  // namespace
}  // namespace clm::glue
