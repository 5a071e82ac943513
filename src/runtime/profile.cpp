#include "runtime/profile.h"

#include <chrono>

namespace clm {

double clock_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Profile::add(Stage stage, const std::string& name, const Entry& entry) {
  Entry& total = entries_[{stage, name}];
  total.calls += entry.calls;
  total.seconds += entry.seconds;
  total.bytes += entry.bytes;
  accounted_ += entry.seconds;
}

}  // namespace clm
