#pragma once

namespace clm::glue {

// The functions of inst/include/clmatrix/loan.h.
void register_lending();

}  // namespace clm::glue
