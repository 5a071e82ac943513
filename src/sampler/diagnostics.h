#pragma once

#include <vector>

#include "runtime/device.h"

// The summaries of Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), from split chains.
namespace clm::sampler {

struct Draws {
  const double* values;  // On the host: draws by chains by parameters.
  Index length;
  Index chains;
  Index parameters;
  // Equal runs of chains that had one starting point. R-hat pools the draws of each.
  Index superchains;
};

// What the draws cannot tell is NaN.
struct Summary {
  double mean;
  double deviation;
  double lower;  // The quantiles at 0.05, 0.5 and 0.95.
  double median;
  double upper;
  double rhat;
  double bulk_size;
  double tail_size;
};

// There must be some draws. The device takes a block of parameters at a time.
std::vector<Summary> summarise(const Draws& draws, Device& device, Type type);

}  // namespace clm::sampler
