#include "optim/settings.h"

namespace clm::optim {

Verdict verdict_of(Stop stop) {
  switch (stop) {
    case Stop::small_gradient:
      return {0, "converged: the gradient is within gradtol"};
    case Stop::no_decrease:
      return {0, "converged: no decrease is left"};
    case Stop::noise_floor:
      return {0, "converged: any decrease that is left is lost in the rounding of the function"};
    case Stop::small_change:
      return {0, "stopped as asked: the value changed by less than reltol"};
    case Stop::target_reached:
      return {0, "stopped as asked: the value reached abstol"};
    case Stop::iteration_limit:
      return {1, "not converged: maxit iterations were taken"};
    case Stop::interrupted:
      return {2, "not converged: interrupted"};
    case Stop::unbounded:
      return {52, "not converged: the function seems to have no minimum"};
    case Stop::random:
      return {52,
              "not converged: the function gives different values at one point; draw any random "
              "numbers once, outside it"};
    case Stop::no_progress:
      break;
  }
  return {52,
          "not converged: no better point was found, yet this one cannot be shown to be a "
          "minimum; the gradient may be wrong, the "
          "function not smooth, or gradtol too small"};
}

}  // namespace clm::optim
