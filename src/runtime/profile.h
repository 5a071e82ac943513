#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "runtime/session.h"

// Where the time goes, for gpuProfile(). While a profile is taken each launch and transfer is
// waited for, so nothing overlaps and every moment has one owner. Otherwise all of this tests one
// pointer.
namespace clm {

enum class Stage { starting, compiling, allocating, uploading, launching, computing, downloading };

// Seconds on a clock that never goes back.
double clock_seconds();

class Profile {
 public:
  static inline Profile* active = nullptr;

  struct Entry {
    double calls = 0;
    double seconds = 0;
    double bytes = 0;
  };
  using Entries = std::map<std::pair<Stage, std::string>, Entry>;

  void add(Stage stage, const std::string& name, const Entry& entry);

  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] double elapsed() const { return clock_seconds() - start_; }
  [[nodiscard]] double accounted() const { return accounted_; }

  // What the kernels being launched do, if that is known: see Naming.
  std::string job;

 private:
  Entries entries_;
  double start_ = clock_seconds();
  double accounted_ = 0;
};

// Gives its lifetime to a stage, less what is accounted for meanwhile. Only for R's thread.
class Timed {
 public:
  explicit Timed(Stage stage, const char* name = "", std::size_t bytes = 0)
      : profile_(Profile::active), stage_(stage), name_(name), bytes_(bytes) {
    if (profile_ != nullptr) unaccounted_ = unaccounted();
  }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() {
    if (profile_ == nullptr) return;
    profile_->add(stage_, name_, {1, unaccounted() - unaccounted_, static_cast<double>(bytes_)});
  }

 private:
  [[nodiscard]] double unaccounted() const { return profile_->elapsed() - profile_->accounted(); }

  Profile* profile_;
  Stage stage_;
  const char* name_;
  std::size_t bytes_;
  double unaccounted_ = 0;
};

// A step that the host's BLAS or LAPACK takes in place of a kernel, and that counts as a launch.
class HostStep : Timed {
 public:
  explicit HostStep(const char* name) : Timed(Stage::computing, name) {
    ++session().counters.launches;
  }
};

// Names the kernels launched in its lifetime, in R's words. Others go by their names in OpenCL C.
class Naming {
 public:
  template <typename Words>
  explicit Naming(const Words& words) {
    if (Profile::active != nullptr) outer_ = std::exchange(Profile::active->job, words());
  }
  Naming(const Naming&) = delete;
  Naming& operator=(const Naming&) = delete;
  ~Naming() {
    if (outer_) Profile::active->job = *std::move(outer_);
  }

 private:
  std::optional<std::string> outer_;
};

}  // namespace clm
