#pragma once

#include "graph/recording.h"
#include "laplace/dependence.h"

// The recordings here have the random effects as their first input, and one number as their result.
namespace clm::laplace {

// For each value, whether the effects have a derivative that passes through it to the result.
std::vector<bool> carriers_of_effects(const Recording& recording);

// The pattern of the Hessian in the effects, at every point where the recording holds. It comes
// from the steps and from the captured data, and so misses no element that is 0 by chance.
Neighbours hessian_sparsity(const Recording& recording, Device& device);

}  // namespace clm::laplace
