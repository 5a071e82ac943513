#include "glue/holder.h"

#include <R_ext/Altrep.h>

#include "glue/stored_form.h"

namespace clm::glue {
namespace {

// Saved objects name the class and the variable, so neither name can change. A holder's first datum
// points to its Array. A loaded holder has none yet, and its second datum is the stored form.
R_altrep_class_t holder_class;
SEXP holder_symbol = nullptr;

SEXP new_pointer(const Array& array) {
  const Rcpp::Shield<SEXP> pointer(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(pointer,
                       [](SEXP dying) { delete static_cast<Array*>(R_ExternalPtrAddr(dying)); });
  R_SetExternalPtrAddr(pointer, new Array(array));
  return pointer;
}

bool is_loaded(SEXP holder) { return R_altrep_data1(holder) == R_NilValue; }

const Array& held_by(SEXP holder) {
  return *static_cast<const Array*>(R_ExternalPtrAddr(R_altrep_data1(holder)));
}

SEXP serialized_state(SEXP holder) {
  if (is_loaded(holder)) return R_altrep_data2(holder);
  return guarded([&] { return to_stored_form(held_by(holder)); });
}

}  // namespace

void register_holder(DllInfo* library) {
  holder_symbol = Rf_install("holder");
  holder_class = R_make_altraw_class("holder", "clmatrix", library);
  R_set_altrep_Length_method(holder_class, [](SEXP) { return R_xlen_t{0}; });
  R_set_altvec_Dataptr_method(holder_class, [](SEXP, Rboolean) -> void* { return &holder_class; });
  R_set_altrep_Duplicate_method(holder_class, [](SEXP holder, Rboolean) {
    return R_new_altrep(holder_class, R_altrep_data1(holder), R_altrep_data2(holder));
  });
  R_set_altrep_Serialized_state_method(holder_class, serialized_state);
  R_set_altrep_Unserialize_method(
      holder_class, [](SEXP, SEXP state) { return R_new_altrep(holder_class, R_NilValue, state); });
}

SEXP new_handle(const Array& array) {
  const Rcpp::Shield<SEXP> pointer(new_pointer(array));
  const Rcpp::Shield<SEXP> holder(R_new_altrep(holder_class, pointer, R_NilValue));
  const Rcpp::Shield<SEXP> handle(R_NewEnv(R_EmptyEnv, FALSE, 0));
  Rf_defineVar(holder_symbol, holder, handle);
  return handle;
}

Array array_in(SEXP handle) {
  SEXP holder = TYPEOF(handle) == ENVSXP && R_existsVarInFrame(handle, holder_symbol) != 0
                    ? Rf_eval(holder_symbol, handle)
                    : R_NilValue;
  if (R_altrep_inherits(holder, holder_class) == 0) {
    fail(ErrorKind::format, "load",
         "this device object has no data: it was saved with version = 2, ",
         "deparsed or damaged; save it with saveRDS()'s default, version = 3");
  }
  if (is_loaded(holder)) {
    R_set_altrep_data1(holder, new_pointer(from_stored_form(R_altrep_data2(holder))));
    R_set_altrep_data2(holder, R_NilValue);
  }
  return held_by(holder);
}

}  // namespace clm::glue
