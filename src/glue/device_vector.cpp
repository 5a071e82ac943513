#include "glue/device_vector.h"

#include <R_ext/Altrep.h>

#include <cstring>

#include "glue/download.h"
#include "glue/stored_form.h"
#include "graph/recording.h"

// The first datum is an external pointer to a Cell, or NULL once C code has changed the elements.
// It protects the latest download by any copy. The second datum is NULL until this vector's
// elements are asked for, and then a pair: its host copy, and whether that may have been written
// to.
namespace clm::glue {
namespace {

struct Cell {
  Resident resident;
  R_xlen_t length = 0;
  std::size_t fingerprint = 0;  // Of the elements, once they have been downloaded.
  R_xlen_t single_reads = 0;
  bool is_always_checked = false;
};

// C code can keep a pointer and write through it between calls back to R. Up to this length,
// checking for that at every use costs less than a launch.
constexpr R_xlen_t longest_always_checked = 4096;

// Saved indexes name these classes, so their names cannot change.
R_altrep_class_t real_class;
R_altrep_class_t integer_class;
R_altrep_class_t logical_class;
R_altrep_class_t complex_class;

R_altrep_class_t class_for(SEXPTYPE type) {
  if (type == REALSXP) return real_class;
  if (type == CPLXSXP) return complex_class;
  return type == INTSXP ? integer_class : logical_class;
}

Cell& cell_of(SEXP x) { return *static_cast<Cell*>(R_ExternalPtrAddr(R_altrep_data1(x))); }

SEXP host_copy(SEXP x) {
  SEXP pair = R_altrep_data2(x);
  return pair == R_NilValue ? R_NilValue : CAR(pair);
}

// R asks for a writable pointer to read, too, so only the elements tell whether it wrote.
bool is_unchanged(SEXP x) {
  if (R_altrep_data1(x) == R_NilValue) return false;
  SEXP pair = R_altrep_data2(x);
  if (pair == R_NilValue || CDR(pair) == R_NilValue) return true;
  if (fingerprint(CAR(pair)) != cell_of(x).fingerprint) {
    R_set_altrep_data1(x, R_NilValue);
    return false;
  }
  if (!cell_of(x).is_always_checked) SETCDR(pair, R_NilValue);
  return true;
}

// The device vector that `value` is, or is in. To change the attributes of a shared vector, R wraps
// it in an ALTREP of its own, whose data are that vector and two flags.
SEXP unwrapped(SEXP value) {
  while (ALTREP(value) != 0) {
    if (R_altrep_inherits(value, class_for(TYPEOF(value))) != 0) return value;
    SEXP inner = R_altrep_data1(value);
    SEXP flags = R_altrep_data2(value);
    if (TYPEOF(inner) != TYPEOF(value) || TYPEOF(flags) != INTSXP || XLENGTH(flags) != 2) break;
    value = inner;
  }
  return nullptr;
}

// A copy of what this vector or another copy of it has downloaded, or else NULL.
SEXP copy_of_download(SEXP x) {
  SEXP earlier = R_ExternalPtrProtected(R_altrep_data1(x));
  if (earlier == R_NilValue || fingerprint(earlier) != cell_of(x).fingerprint) return R_NilValue;
  return copy_of_elements(earlier);
}

void keep(SEXP x, SEXP values) {
  const Rcpp::Shield<SEXP> kept(values);
  R_set_altrep_data2(x, Rf_cons(values, R_NilValue));
  R_SetExternalPtrProtected(R_altrep_data1(x), values);
}

// A download for saving raises nothing that can wait, since a condition would leave half a file.
void fetch(SEXP x, Purpose purpose) {
  guarded(
      [&] {
        Cell& cell = cell_of(x);
        if (cell.length <= longest_always_checked || is_within_writer())
          cell.is_always_checked = true;
        if (SEXP values = copy_of_download(x); values != R_NilValue) {
          keep(x, values);
        } else {
          download_for(purpose, cell.resident, [&](SEXP fresh) {
            cell.fingerprint = fingerprint(fresh);
            keep(x, fresh);
          });
        }
        return R_NilValue;
      },
      purpose == Purpose::saving ? Warnings::deferred : Warnings::raised);
}

// R suspends its collector here, as the callers of the other methods need it to.
void* elements(SEXP x, Rboolean writable) {
  if (R_altrep_data2(x) == R_NilValue) fetch(x, purpose_of_download());
  SEXP pair = R_altrep_data2(x);
  if (writable != 0) SETCDR(pair, R_MissingArg);
  // A recent R gives an invalid pointer for no elements, yet chol2inv() and others read one.
  static Rcomplex spare;
  return XLENGTH(CAR(pair)) == 0 ? &spare : data_of(CAR(pair));
}

template <typename Element>
Element element(SEXP x, R_xlen_t position) {
  return static_cast<const Element*>(DATAPTR_RO(x))[position];
}

template <typename Element>
R_xlen_t region(SEXP x, R_xlen_t first, R_xlen_t most, Element* to) {
  const R_xlen_t count = std::min(most, XLENGTH(x) - first);
  std::copy_n(static_cast<const Element*>(DATAPTR_RO(x)) + first, count, to);
  return count;
}

// `class(x) <- "name"` leaves an S4 object, which R then misprints and warns about. No method runs
// at that moment, so the flag is cleared here, where R comes before it does most things.
R_xlen_t length(SEXP x) {
  if (Rf_isS4(x) != 0 && Rf_isObject(x) != 0 &&
      Rf_getAttrib(Rf_getAttrib(x, R_ClassSymbol), R_PackageSymbol) == R_NilValue) {
    Rf_copyMostAttrib(R_NilValue, x);
  }
  return R_altrep_data1(x) == R_NilValue ? XLENGTH(host_copy(x)) : cell_of(x).length;
}

// With no state, R saves the elements as those of an ordinary vector.
SEXP serialized_state(SEXP x) {
  if (is_unchanged(x) && cell_of(x).resident.saves_stored_form) {
    return guarded([&] { return to_stored_form(cell_of(x).resident.pieces.front()); },
                   Warnings::deferred);
  }
  if (R_altrep_data2(x) == R_NilValue) fetch(x, Purpose::saving);
  return nullptr;
}

SEXP unserialize(SEXP /*class*/, SEXP state) {
  return guarded(
      [&] {
        return new_device_vector({{from_stored_form(state)}, false, true});
      },
      Warnings::deferred);
}

R_altrep_class_t with_common_methods(R_altrep_class_t made) {
  R_set_altrep_Length_method(made, length);
  R_set_altrep_Duplicate_method(
      made, [](SEXP x, Rboolean) { return is_unchanged(x) ? sharing_elements(x) : nullptr; });
  R_set_altrep_Serialized_state_method(made, serialized_state);
  R_set_altrep_Unserialize_method(made, unserialize);
  R_set_altvec_Dataptr_method(made, elements);
  R_set_altvec_Dataptr_or_null_method(made, [](SEXP x) -> const void* {
    return host_copy(x) == R_NilValue ? nullptr : DATAPTR_RO(host_copy(x));
  });
  return made;
}

}  // namespace

void register_device_vectors(DllInfo* library) {
  real_class = with_common_methods(R_make_altreal_class("device_real", "clmatrix", library));
  R_set_altreal_Elt_method(real_class, element<double>);
  R_set_altreal_Get_region_method(real_class, region<double>);
  integer_class =
      with_common_methods(R_make_altinteger_class("device_integer", "clmatrix", library));
  R_set_altinteger_Elt_method(integer_class, element<int>);
  R_set_altinteger_Get_region_method(integer_class, region<int>);
  logical_class =
      with_common_methods(R_make_altlogical_class("device_logical", "clmatrix", library));
  R_set_altlogical_Elt_method(logical_class, element<int>);
  R_set_altlogical_Get_region_method(logical_class, region<int>);
  complex_class =
      with_common_methods(R_make_altcomplex_class("device_complex", "clmatrix", library));
  R_set_altcomplex_Elt_method(complex_class, element<Rcomplex>);
  R_set_altcomplex_Get_region_method(complex_class, region<Rcomplex>);
}

SEXP new_device_vector(Resident resident) {
  const SEXPTYPE type = resident.imaginary ? CPLXSXP : r_type_of(resident.pieces.front().type());
  R_xlen_t length = 0;
  for (const Array& piece : resident.pieces) length += piece.length();
  const Rcpp::Shield<SEXP> pointer(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(pointer,
                       [](SEXP dying) { delete static_cast<Cell*>(R_ExternalPtrAddr(dying)); });
  R_SetExternalPtrAddr(pointer, new Cell{std::move(resident), length});
  return R_new_altrep(class_for(type), pointer, R_NilValue);
}

SEXP sharing_elements(SEXP device_vector) {
  return R_new_altrep(class_for(TYPEOF(device_vector)), R_altrep_data1(unwrapped(device_vector)),
                      R_NilValue);
}

const Resident* any_resident_in(SEXP value) {
  SEXP x = unwrapped(value);
  return x != nullptr && is_unchanged(x) ? &cell_of(x).resident : nullptr;
}

const Resident* resident_in(SEXP value) {
  return TYPEOF(value) == CPLXSXP ? nullptr : any_resident_in(value);
}

SEXP downloaded(SEXP device_vector) {
  SEXP x = unwrapped(device_vector);
  SEXP values = copy_of_download(x);
  return values != R_NilValue ? values : download_whole(cell_of(x).resident);
}

const void* elements_if_read_often(SEXP value) {
  // Reading one element takes about as long as downloading this many more.
  constexpr R_xlen_t elements_per_read = 10000;
  constexpr R_xlen_t least_reads = 64;
  if (TYPEOF(value) != REALSXP && TYPEOF(value) != INTSXP && TYPEOF(value) != LGLSXP)
    return nullptr;
  if (Tracer::active != nullptr) return nullptr;
  SEXP x = unwrapped(value);
  if (x != nullptr && R_altrep_data2(x) == R_NilValue && Recorder::active == nullptr) {
    Cell& cell = cell_of(x);
    if (++cell.single_reads > least_reads + cell.length / elements_per_read) {
      Rcpp::unwindProtect([&] {
        fetch(x, Purpose::saving);
        return R_NilValue;
      });
    }
  }
  return DATAPTR_OR_NULL(value);
}

SEXP copy_of_elements(SEXP vector) {
  const Rcpp::Shield<SEXP> values(new_vector(TYPEOF(vector), XLENGTH(vector)));
  const std::size_t bytes = XLENGTH(vector) * element_size(TYPEOF(vector));
  if (bytes > 0) std::memcpy(data_of(values), read_only_data_of(vector), bytes);
  return values;
}

bool is_within_writer() { return Rcpp::as<bool>(r_function("is_within_writer")()); }

std::size_t fingerprint(SEXP vector, R_xlen_t stride) {
  const std::size_t size = element_size(TYPEOF(vector));
  const std::string_view bytes(static_cast<const char*>(read_only_data_of(vector)),
                               XLENGTH(vector) * size);
  if (stride == 1) return std::hash<std::string_view>()(bytes);
  std::string sample;
  for (std::size_t at = 0; at < bytes.size(); at += stride * size) sample += bytes.substr(at, size);
  return std::hash<std::string>()(sample);
}

}  // namespace clm::glue
