#pragma once

#include "glue/boundary.h"
#include "graph/array.h"

// An R object keeps its Array in a handle: an environment, so that serialize() writes a shared one
// once, around an ALTREP vector, whose serialised state is the stored form of stored_form.h.
namespace clm::glue {

void register_holder(DllInfo* library);

SEXP new_handle(const Array& array);

// A handle that was loaded is checked and rebuilt here, on first use.
Array array_in(SEXP handle);

}  // namespace clm::glue
