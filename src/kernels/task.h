#pragma once

#include <functional>

#include "kernels/reduce.h"

namespace clm::kernels {

// Up to this many positions, one work-group does the work in less time than a launch takes.
constexpr Index longest_task = 1024;

// Work that is short enough for a script: see script.h.
struct Task {
  Expression expression;
  Index length;
  Buffer out;
  // If there is one, the expression is plain, and is reduced. Otherwise it is stored.
  std::optional<Reduction> reduction = std::nullopt;
};

// While one is active, launches that could have been tasks go through it.
class TaskObserver {
 public:
  static inline TaskObserver* active = nullptr;

  // Must call `launch`, which has the effect of the tasks in turn.
  virtual void launch_in_place_of(Device& device, const std::vector<Task>& tasks,
                                  const std::function<void()>& launch) = 0;

  static bool wants(const Expression& expression, Index length) {
    return active != nullptr && length > 0 && length <= longest_task &&
           expression.cost() != Cost::iterative;
  }

 protected:
  ~TaskObserver() = default;
};

}  // namespace clm::kernels
