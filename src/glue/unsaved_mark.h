#pragma once

#include "glue/boundary.h"

namespace clm::glue {

void register_unsaved_mark(DllInfo* library);

}  // namespace clm::glue
