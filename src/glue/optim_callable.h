#pragma once

namespace clm::glue {

// Registers the entry point of inst/include/clmatrix.h.
void register_optim_callable();

}  // namespace clm::glue
