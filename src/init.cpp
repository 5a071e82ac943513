// R expects a source file directly in src/.
#include <R_ext/Visibility.h>

#include "glue/boundary.h"

extern "C" attribute_visible void R_init_clmatrix(DllInfo* library) {
  clm::glue::register_with_r(library);
}
