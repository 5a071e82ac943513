#include "glue/migration.h"

#include <R_ext/Altrep.h>

#include "glue/stored_form.h"

namespace clm::glue {
namespace {

// A handle is an environment with a holder in it. The holder's first datum is the stored form, and
// from its first use the second is a device vector.
R_altrep_class_t holder_class;

SEXP unserialize(SEXP /*class*/, SEXP stored_form) {
  guarded([]() -> SEXP { return r_function("migrate_when_loaded")(); }, Warnings::deferred);
  return R_new_altrep(holder_class, stored_form, R_NilValue);
}

}  // namespace

void register_format_1(DllInfo* library) {
  holder_class = R_make_altraw_class("holder", "clmatrix", library);
  R_set_altrep_Length_method(holder_class, [](SEXP) { return R_xlen_t{0}; });
  R_set_altvec_Dataptr_method(holder_class, [](SEXP, Rboolean) -> void* { return &holder_class; });
  R_set_altrep_Serialized_state_method(holder_class, R_altrep_data1);
  R_set_altrep_Unserialize_method(holder_class, unserialize);
}

const Resident& resident_in_handle(SEXP handle) {
  static SEXP name = Rf_install("holder");
  const bool has_holder = TYPEOF(handle) == ENVSXP && R_existsVarInFrame(handle, name) != 0;
  SEXP holder = has_holder ? Rf_eval(name, handle) : R_NilValue;
  if (R_altrep_inherits(holder, holder_class) == 0) {
    fail(ErrorKind::format, "load", "this device object has no data: it is damaged, or clmatrix ",
         "0.2.0 or earlier saved it with version = 2");
  }
  if (R_altrep_data2(holder) == R_NilValue) {
    R_set_altrep_data2(holder, new_device_vector({{from_stored_form(R_altrep_data1(holder))}}));
  }
  return *resident_in(R_altrep_data2(holder));
}

}  // namespace clm::glue
