#include "glue/adoption.h"

#include <R_ext/Altrep.h>

#include <algorithm>
#include <cmath>

#include "glue/parts.h"
#include "runtime/session.h"

// An attribute would show, and be saved and compared. So the vector's class is replaced by an
// ALTREP of the same text, whose second datum holds an Adoption.
namespace clm::glue {
namespace {

R_altrep_class_t marked_class;

// The elements of that list.
enum Adoption { owner, device_vector, sample_stride, owner_fingerprint, adoption_size };

// The owner is marked as not mutable, so R copies it before changing it. C code can write in place
// all the same, as data.table does to columns. Reading all of a large matrix at each use would cost
// more than most operations on it, so that is sampled.
R_xlen_t stride_for(SEXP vector) {
  constexpr R_xlen_t sample_size = 4096;
  const R_xlen_t stride = XLENGTH(vector) / sample_size | 1;
  return stride > 1 && Rf_isArray(vector) != 0 && !is_within_writer() ? stride : 1;
}

double fingerprint_of(SEXP vector, SEXP adoption) {
  const auto stride = static_cast<R_xlen_t>(REAL(VECTOR_ELT(adoption, sample_stride))[0]);
  return static_cast<double>(fingerprint(vector, stride));
}

const Resident* earlier_adoption(SEXP vector) {
  SEXP name = Rf_getAttrib(vector, R_ClassSymbol);
  if (R_altrep_inherits(name, marked_class) == 0) return nullptr;
  SEXP adoption = R_altrep_data2(name);
  const bool holds =
      VECTOR_ELT(adoption, owner) == vector &&
      REAL(VECTOR_ELT(adoption, owner_fingerprint))[0] == fingerprint_of(vector, adoption);
  return holds ? any_resident_in(VECTOR_ELT(adoption, device_vector)) : nullptr;
}

void remember(SEXP vector, SEXP resident) {
  const Rcpp::Shield<SEXP> adoption(Rf_allocVector(VECSXP, adoption_size));
  SET_VECTOR_ELT(adoption, owner, vector);
  SET_VECTOR_ELT(adoption, device_vector, resident);
  SET_VECTOR_ELT(adoption, sample_stride, Rf_ScalarReal(static_cast<double>(stride_for(vector))));
  SET_VECTOR_ELT(adoption, owner_fingerprint, Rf_ScalarReal(fingerprint_of(vector, adoption)));
  MARK_NOT_MUTABLE(vector);
  const Rcpp::Shield<SEXP> name(Rf_duplicate(Rf_getAttrib(vector, R_ClassSymbol)));
  const Rcpp::Shield<SEXP> marked(R_new_altrep(marked_class, name, adoption));
  SHALLOW_DUPLICATE_ATTRIB(marked, name);
  Rf_setAttrib(vector, R_ClassSymbol, marked);
}

bool float_holds(double value) { return std::isnan(value) || static_cast<float>(value) == value; }

Resident copied(SEXP vector, Type type) {
  const auto array_of = [&](SEXP values) {
    return Array::on_host(read_only_data_of(values), Layout::r, type, shape_of(vector));
  };
  if (TYPEOF(vector) != CPLXSXP) return {{array_of(vector)}};
  const auto part = [&](Part which) {
    const Rcpp::Shield<SEXP> values(part_on_host(vector, which));
    return array_of(values);
  };
  return Resident::of({part(Part::real), part(Part::imaginary)});
}

}  // namespace

void register_adoption(DllInfo* library) {
  marked_class = R_make_altstring_class("marked_class", "clmatrix", library);
  R_set_altrep_Length_method(marked_class, [](SEXP x) { return XLENGTH(R_altrep_data1(x)); });
  R_set_altstring_Elt_method(marked_class,
                             [](SEXP x, R_xlen_t i) { return STRING_ELT(R_altrep_data1(x), i); });
  R_set_altstring_Set_elt_method(marked_class, [](SEXP x, R_xlen_t i, SEXP text) {
    SET_STRING_ELT(R_altrep_data1(x), i, text);
  });
  R_set_altvec_Dataptr_method(marked_class, [](SEXP x, Rboolean) {
    return const_cast<void*>(DATAPTR_RO(R_altrep_data1(x)));
  });
}

// R copies the mark of a float along with the class, so the values must bear it out.
Type type_to_adopt(SEXP vector) {
  if (TYPEOF(vector) == INTSXP) return Type::integer;
  if (TYPEOF(vector) == LGLSXP) return Type::logical;
  if (!is_marked_float(vector)) return Type::float64;
  if (const Resident* earlier = earlier_adoption(vector)) return earlier->pieces.front().type();
  const auto* values = static_cast<const double*>(read_only_data_of(vector));
  const R_xlen_t count = XLENGTH(vector) * (TYPEOF(vector) == CPLXSXP ? 2 : 1);
  return std::all_of(values, values + count, float_holds) ? Type::float32 : Type::float64;
}

const Resident& adopted(SEXP vector) {
  if (const Resident* earlier = earlier_adoption(vector)) return *earlier;
  Type type = type_to_adopt(vector);
  if (type == Type::float64 && !session().current_device().description().has_double) {
    type = Type::float32;
  }
  const Rcpp::Shield<SEXP> resident(
      has_split_class(vector) && TYPEOF(vector) != CPLXSXP
          ? r_function("split_again")(Rcpp::List::create(vector), std::string(name_of(type)))
          : new_device_vector(copied(vector, type)));
  remember(vector, resident);
  return *any_resident_in(resident);
}

}  // namespace clm::glue
