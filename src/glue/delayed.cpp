#include "glue/delayed.h"

#include <R_ext/Altrep.h>

#include <algorithm>

#include "runtime/registry.h"

// The first datum says how to make the elements, until the second holds them. For doubles it is an
// external pointer to a Delayed, which protects the spare, and for labels the arguments of
// new_padded_labels().
namespace clm::glue {
namespace {

R_altrep_class_t doubles_class;
R_altrep_class_t labels_class;

bool is_made(SEXP x) { return R_altrep_data2(x) != R_NilValue; }

void keep(SEXP x, SEXP elements) {
  R_set_altrep_data2(x, elements);
  R_set_altrep_data1(x, R_NilValue);
}

const Delayed& delayed_in(SEXP x) {
  return *static_cast<const Delayed*>(R_ExternalPtrAddr(R_altrep_data1(x)));
}

R_xlen_t doubles_length(SEXP x) {
  return is_made(x) ? XLENGTH(R_altrep_data2(x)) : delayed_in(x).rows * delayed_in(x).columns;
}

void make_by_spare(SEXP x) {
  SEXP spare = R_ExternalPtrProtected(R_altrep_data1(x));
  if (spare == R_NilValue) return;
  SEXP elements = PROTECT(Rf_eval(PROTECT(Rf_lang1(spare)), R_BaseEnv));
  // A copy, since R may write to it and other vectors share the spare.
  if (TYPEOF(elements) == REALSXP && XLENGTH(elements) == doubles_length(x)) {
    keep(x, Rf_duplicate(elements));
  }
  UNPROTECT(2);
}

void* doubles(SEXP x, Rboolean /*writable*/) {
  if (!is_made(x) && is_forked()) make_by_spare(x);
  if (!is_made(x)) {
    // A condition would leave half a file, if the vector is being saved.
    guarded(
        [&] {
          const Delayed& delayed = delayed_in(x);
          const Rcpp::Shield<SEXP> elements(new_vector(REALSXP, doubles_length(x)));
          for (Index j = 0; j < delayed.columns; ++j) {
            std::copy_n(delayed.top.data() + j * delayed.top_rows, delayed.top_rows,
                        REAL(elements) + j * delayed.rows);
          }
          delayed.fill(REAL(elements));
          keep(x, elements);
          return R_NilValue;
        },
        Warnings::deferred);
  }
  return REAL(R_altrep_data2(x));
}

double one_double(SEXP x, R_xlen_t position) {
  if (is_made(x)) return REAL(R_altrep_data2(x))[position];
  const Delayed& delayed = delayed_in(x);
  const Index row = position % delayed.rows;
  if (row >= delayed.top_rows) return REAL_RO(x)[position];
  return delayed.top[row + position / delayed.rows * delayed.top_rows];
}

R_xlen_t labels_length(SEXP x) {
  return is_made(x) ? XLENGTH(R_altrep_data2(x))
                    : static_cast<R_xlen_t>(REAL(CADDR(R_altrep_data1(x)))[0]);
}

SEXP one_label(SEXP x, R_xlen_t position) {
  if (is_made(x)) return STRING_ELT(R_altrep_data2(x), position);
  SEXP first = CAR(R_altrep_data1(x));
  SEXP last = CADR(R_altrep_data1(x));
  if (position < XLENGTH(first)) return STRING_ELT(first, position);
  const R_xlen_t in_last = position - (labels_length(x) - XLENGTH(last));
  return in_last >= 0 ? STRING_ELT(last, in_last) : R_BlankString;
}

SEXP all_labels(SEXP x) {
  if (!is_made(x)) {
    SEXP all = PROTECT(Rf_allocVector(STRSXP, labels_length(x)));
    for (R_xlen_t i = 0; i < XLENGTH(all); ++i) SET_STRING_ELT(all, i, one_label(x, i));
    keep(x, all);
    UNPROTECT(1);
  }
  return R_altrep_data2(x);
}

// R copies a vector to set its attributes, which should not make its elements.
SEXP duplicate(SEXP x, Rboolean /*deep*/) {
  if (is_made(x)) return nullptr;
  return R_new_altrep(TYPEOF(x) == REALSXP ? doubles_class : labels_class, R_altrep_data1(x),
                      R_NilValue);
}

const void* elements_if_made(SEXP x) {
  return is_made(x) ? DATAPTR_RO(R_altrep_data2(x)) : nullptr;
}

}  // namespace

void register_delayed_vectors(DllInfo* library) {
  doubles_class = R_make_altreal_class("delayed_real", "clmatrix", library);
  R_set_altrep_Length_method(doubles_class, doubles_length);
  R_set_altvec_Dataptr_method(doubles_class, doubles);
  R_set_altreal_Elt_method(doubles_class, one_double);

  labels_class = R_make_altstring_class("padded_labels", "clmatrix", library);
  R_set_altrep_Length_method(labels_class, labels_length);
  R_set_altvec_Dataptr_method(
      labels_class, [](SEXP x, Rboolean) { return const_cast<void*>(DATAPTR_RO(all_labels(x))); });
  R_set_altstring_Elt_method(labels_class, one_label);
  R_set_altstring_Set_elt_method(labels_class, [](SEXP x, R_xlen_t position, SEXP label) {
    PROTECT(label);
    SET_STRING_ELT(all_labels(x), position, label);
    UNPROTECT(1);
  });

  for (const R_altrep_class_t made : {doubles_class, labels_class}) {
    R_set_altrep_Duplicate_method(made, duplicate);
    R_set_altvec_Dataptr_or_null_method(made, elements_if_made);
  }
}

SEXP new_delayed_vector(Delayed delayed, SEXP spare) {
  const Rcpp::XPtr<Delayed> pointer(new Delayed(std::move(delayed)), true, R_NilValue, spare);
  return R_new_altrep(doubles_class, pointer, R_NilValue);
}

SEXP new_padded_labels(SEXP first, SEXP last, Index length) {
  const Rcpp::Shield<SEXP> recipe(
      Rf_list3(first, last, Rf_ScalarReal(static_cast<double>(length))));
  return R_new_altrep(labels_class, recipe, R_NilValue);
}

}  // namespace clm::glue
