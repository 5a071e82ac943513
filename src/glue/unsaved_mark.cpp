// Exports for R/cluster.R: a value that warns when it is saved, and loads as an ordinary vector.
#include "glue/unsaved_mark.h"

#include <R_ext/Altrep.h>

namespace clm::glue {
namespace {

R_altrep_class_t mark_class;

SEXP new_unsaved_mark() { return R_new_altrep(mark_class, R_NilValue, R_NilValue); }
EXPORT_TO_R(new_unsaved_mark);

bool is_unsaved_mark(SEXP value) { return R_altrep_inherits(value, mark_class) != 0; }
EXPORT_TO_R(is_unsaved_mark);

// With no state, R saves the elements.
SEXP serialized_state(SEXP /*mark*/) {
  Rf_warningcall(R_NilValue,
                 "[save] data on the workers of a cluster is not saved, and the copy "
                 "cannot be used; see ?\"gpu-cluster\"");
  return nullptr;
}

}  // namespace

void register_unsaved_mark(DllInfo* library) {
  mark_class = R_make_altraw_class("unsaved_mark", "clmatrix", library);
  R_set_altrep_Length_method(mark_class, [](SEXP) { return R_xlen_t{0}; });
  R_set_altvec_Dataptr_method(mark_class, [](SEXP, Rboolean) -> void* { return &mark_class; });
  R_set_altrep_Serialized_state_method(mark_class, serialized_state);
}

}  // namespace clm::glue
