#pragma once

#include <string>

#include "kernels/reduce.h"

// What fused kernels do, in words for a profile.
namespace clm::kernels {

std::string words_for_store(const Expression& expression);
std::string words_for(const Reduction& reduction, const Expression& expression);

}  // namespace clm::kernels
