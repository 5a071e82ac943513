#include "glue/objects.h"

#include <algorithm>
#include <array>
#include <limits>

#include "glue/adoption.h"
#include "glue/download.h"
#include "glue/migration.h"
#include "glue/operands.h"
#include "graph/elementwise.h"
#include "graph/pinning.h"
#include "graph/recording.h"
#include "graph/reductions.h"

namespace clm::glue {
namespace {

constexpr std::array class_names{"gpuVector", "gpuMatrix", "gpuNdArray", "gpuSplitVector",
                                 "gpuSplitMatrix"};
constexpr std::size_t first_split_class = 3;

SEXP class_attribute(const char* name, bool is_float) {
  Rcpp::CharacterVector attribute(name);
  attribute.attr("package") = "clmatrix";
  if (is_float) attribute.attr("type") = "float";
  R_PreserveObject(attribute);
  MARK_NOT_MUTABLE(attribute);
  return attribute;
}

// The classes of R/array-classes.R are filled in here: new() would take longer than an operation.
struct Classes {
  Classes() {
    for (std::size_t i = 0; i < class_names.size(); ++i) {
      plain[i] = class_attribute(class_names[i], false);
      floats[i] = class_attribute(class_names[i], true);
    }
  }
  std::array<SEXP, class_names.size()> plain{};
  std::array<SEXP, class_names.size()> floats{};
  SEXP type = Rf_install("type");
  // The slots of format 1: see migration.h.
  SEXP handle = Rf_install(".handle");
  SEXP labels = Rf_install(".labels");
  SEXP pieces = Rf_install(".pieces");
};

const Classes& classes() {
  static const Classes instance;
  return instance;
}

// Whether the class is among `class_names`, from `first` on.
bool has_class(SEXP value, std::size_t first) {
  SEXP given = Rf_getAttrib(value, R_ClassSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(given); ++i) {
    for (std::size_t known = first; known < class_names.size(); ++known) {
      if (STRING_ELT(given, i) == STRING_ELT(classes().plain[known], 0)) return true;
    }
  }
  return false;
}

bool is_format_1(SEXP value) { return TYPEOF(value) == S4SXP && is_device_object(value); }

SEXP label_of(SEXP value, SEXP symbol) {
  if (!is_format_1(value)) return Rf_getAttrib(value, symbol);
  SEXP labels = Rf_getAttrib(value, classes().labels);
  SEXP names = Rf_getAttrib(labels, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); ++i) {
    if (STRING_ELT(names, i) == PRINTNAME(symbol)) return VECTOR_ELT(labels, i);
  }
  return R_NilValue;
}

void copy_other_attributes(const std::vector<SEXP>& donors, SEXP object) {
  for (SEXP donor : donors) {
    Rf_copyMostAttrib(donor, object);
    if (TYPEOF(donor) != S4SXP) continue;
    for (SEXP slot : {classes().handle, classes().labels, classes().pieces}) {
      Rf_setAttrib(object, slot, R_NilValue);
    }
  }
}

// Gives `vector`, from new_device_vector(), the attributes of a device object.
SEXP as_object(SEXP vector, const Shape& shape, const std::vector<SEXP>& donors, SEXP names,
               SEXP dimnames, SEXP given_dim) {
  const Rcpp::Shield<SEXP> object(vector);
  const bool fits = given_dim != R_NilValue && from_r<Shape>(given_dim) == shape;
  const Rcpp::Shield<SEXP> dim(fits ? given_dim : has_dim(shape) ? shape_to_r(shape) : R_NilValue);
  const R_xlen_t rank = Rf_xlength(dim);
  if (rank > 0) Rf_setAttrib(object, R_DimSymbol, dim);
  // With one dimension R keeps the names in the dimnames, so those come last.
  if (names != R_NilValue) Rf_setAttrib(object, R_NamesSymbol, names);
  if (rank > 0 && dimnames != R_NilValue) Rf_setAttrib(object, R_DimNamesSymbol, dimnames);
  copy_other_attributes(donors, object);
  const Resident& resident = *any_resident_in(object);
  const bool is_float = resident.pieces.front().type() == Type::float32;
  std::size_t kind = rank == 2 ? 1 : 0;
  if (resident.is_split) {
    kind += first_split_class;
  } else if (rank == 1 || rank > 2) {
    kind = 2;
  }
  Rf_setAttrib(object, R_ClassSymbol, (is_float ? classes().floats : classes().plain)[kind]);
  return Rf_asS4(object, TRUE, 0);
}

const Resident& resident_of(SEXP value) {
  if (const Resident* resident = resident_in(value)) return *resident;
  if (is_format_1(value)) return resident_in_handle(Rf_getAttrib(value, classes().handle));
  if (holds_complex(value)) {
    fail(ErrorKind::unsupported, "device", "this has no form for complex numbers on the device");
  }
  if (!holds_array(value)) {
    fail(ErrorKind::unsupported, "device", "this object of type ", Rf_type2char(TYPEOF(value)),
         " is no array that a device can hold");
  }
  return adopted(value);
}

// The one place where a reduction becomes an R number.
SEXP number_to_r(const Array& scalar) {
  const double number = scalar.number();
  if (is_real(scalar.type())) return Rf_ScalarReal(number);
  if (scalar.type() != Type::logical) return count_to_r(number);
  return Rf_ScalarLogical(ISNAN(number) ? NA_LOGICAL : static_cast<int>(number));
}

// With the attributes that a device object would have had, but for its class.
SEXP labelled_number(SEXP value, const std::vector<SEXP>& donors, SEXP names) {
  const Rcpp::Shield<SEXP> number(value);
  if (names == R_NilValue && donors.empty()) return number;
  const Rcpp::Shield<SEXP> copy(Rf_duplicate(number));  // R shares its TRUE and FALSE.
  copy_other_attributes(donors, copy);
  Rf_setAttrib(copy, R_ClassSymbol, R_NilValue);
  Rf_setAttrib(copy, R_NamesSymbol, names);
  return Rf_asS4(copy, FALSE, 0);
}

// Whether it is known to count fewer flags than an integer holds.
bool is_short_count(const Array& scalar) {
  if (scalar.node()->as<Reduce>() == nullptr) return false;
  const Node& flags = *scalar.node()->inputs().front();
  return flags.type() == Type::logical && flags.length() <= std::numeric_limits<int>::max();
}

std::uint64_t recorded_numbers = 0;

// The downloads so far, with those that recordings have saved, and the recorded steps that may
// warn.
double chances_to_warn() {
  return static_cast<double>(session().counters.downloads + recorded_numbers + recorded_warnings());
}
EXPORT_TO_R(chances_to_warn);

// While recording, what stands for that number, in its type. A logical is for a branch, and so is
// read, as is a count too large for an integer.
std::optional<Array> recorded_number(const Array& scalar) {
  if (!is_recorded(scalar) || scalar.type() == Type::logical) return std::nullopt;
  ++recorded_numbers;
  if (is_real(scalar.type())) {
    return scalar.device().description().has_double ? cast(scalar, Type::float64) : scalar;
  }
  if (scalar.type() == Type::index && !is_short_count(scalar)) {
    const Array most = Array::constant(std::numeric_limits<int>::max(), Type::index);
    if (apply(">", {apply("abs", {scalar}), most}).number() == 1) return std::nullopt;
  }
  return cast(scalar, Type::integer);
}

// Numbers that a recording keeps on the device take the real type of the arrays, as R's own do.
void narrow_recorded_numbers(std::vector<Array>& operands) {
  const auto is_number = [](const Array& x) {
    return x.shape() == Shape() && x.type() == Type::float64 && !is_traced(x) && is_recorded(x);
  };
  std::vector<Array> arrays;
  std::remove_copy_if(operands.begin(), operands.end(), std::back_inserter(arrays), is_number);
  if (arrays.empty() || arrays.size() == operands.size()) return;
  for (Array& operand : operands) {
    if (is_number(operand)) operand = cast(operand, real_type(arrays));
  }
}

}  // namespace

bool is_device_object(SEXP value) {
  if (Rf_isObject(value) == 0) return false;
  return has_class(value, 0) ||
         (Rf_isS4(value) != 0 && TYPEOF(value) != S4SXP && Rf_inherits(value, "gpuArray") != 0);
}

bool holds_array(SEXP value) {
  const int type = TYPEOF(value);
  return is_device_object(value) &&
         (type == REALSXP || type == INTSXP || type == LGLSXP || type == S4SXP);
}

bool holds_complex(SEXP value) { return TYPEOF(value) == CPLXSXP && is_device_object(value); }

bool is_marked_float(SEXP value) {
  return Rf_getAttrib(Rf_getAttrib(value, R_ClassSymbol), classes().type) != R_NilValue;
}

bool has_split_class(SEXP value) { return has_class(value, first_split_class); }

template <>
Array from_r<Array>(SEXP value) {
  if (is_split(value)) r_function("fail_split")();
  const Shape shape = shape_of(value);
  return resident_of(value).pieces.front().reshaped(shape);
}

template <>
fourier::Complex from_r<fourier::Complex>(SEXP value) {
  if (TYPEOF(value) != CPLXSXP) fail(ErrorKind::type, "device", "this object is not complex");
  const Resident* resident = any_resident_in(value);
  const fourier::Complex z = (resident != nullptr ? *resident : adopted(value)).parts();
  return z.each([&](const Array& part) { return part.reshaped(shape_of(value)); });
}

bool is_split(SEXP value) {
  if (!is_device_object(value) || TYPEOF(value) == CPLXSXP) return false;
  const Resident* resident = resident_in(value);
  return resident != nullptr ? resident->is_split : has_split_class(value);
}

std::vector<Array> pieces_of(SEXP value) {
  if (!is_split(value)) return {from_r<Array>(value)};
  std::vector<Array> pieces;
  if (is_format_1(value)) {
    SEXP list = Rf_getAttrib(value, classes().pieces);
    if (TYPEOF(list) != VECSXP || Rf_xlength(list) == 0) resident_in_handle(R_NilValue);
    for (SEXP piece : elements_of(list)) pieces.push_back(from_r<Array>(piece));
    return pieces;
  }
  const Shape shape = shape_of(value);
  pieces = resident_of(value).pieces;
  if (resident_of(value).shape().rows != shape.rows || shape.rank == Rank::array) {
    r_function("fail_split")();
  }
  for (Array& piece : pieces) {
    piece = piece.reshaped(shape.is_matrix() ? Shape::matrix(piece.rows(), shape.columns)
                                             : Shape::vector(piece.rows()));
  }
  return pieces;
}

SEXP to_r(const Array& array) { return to_r(array, {}, R_NilValue, R_NilValue); }

SEXP to_r(const Array& array, const std::vector<SEXP>& donors, SEXP names, SEXP dimnames,
          SEXP dim) {
  if (array.shape().rank == Rank::scalar && array.node()->trace() == 0) {
    if (const std::optional<Array> kept = recorded_number(array)) {
      return as_object(new_device_vector({{*kept}}), {}, donors, names, R_NilValue, R_NilValue);
    }
    return labelled_number(number_to_r(array), donors, names);
  }
  if (Tracer::active == nullptr) watch_pinning(array.node());
  return as_object(new_device_vector({{array}}), array.shape(), donors, names, dimnames, dim);
}

Resident value_of(SEXP object) { return {pieces_of(object), is_split(object)}; }

SEXP to_r(Resident value, const std::vector<SEXP>& donors, SEXP names, SEXP dimnames, SEXP dim) {
  if (!value.is_split && !value.imaginary) {
    return to_r(value.pieces.front(), donors, names, dimnames, dim);
  }
  const Shape shape = value.shape();
  if (value.imaginary) {
    const std::vector<Array> parts = value.arrays();
    const auto stays = [](const Array& x) { return x.node()->trace() != 0 || is_recorded(x); };
    if (shape.rank == Rank::scalar && std::none_of(parts.begin(), parts.end(), stays)) {
      return labelled_number(download_whole(value), donors, names);
    }
    for (const Array& part : parts) {
      if (Tracer::active == nullptr) watch_pinning(part.node());
    }
  }
  return as_object(new_device_vector(std::move(value)), shape, donors, names, dimnames, dim);
}

SEXP object_like(Resident value, SEXP model) {
  const Shape shape = value.shape();
  return as_object(new_device_vector(std::move(value)), shape, {model}, names_of(model),
                   dimnames_of(model), dim_attribute(model));
}

SEXP compactly_saved_to_r(const Array& array) {
  return as_object(new_device_vector({{array}, false, true}), array.shape(), {}, R_NilValue,
                   R_NilValue, R_NilValue);
}

SEXP relabelled(SEXP object, SEXP names, SEXP dimnames) {
  const Shape shape = shape_of(object);
  SEXP vector = resident_in(object) != nullptr ? sharing_elements(object)
                                               : new_device_vector(value_of(object));
  return as_object(vector, shape, {object}, names, dimnames, dim_attribute(object));
}

Shape shape_of(SEXP value) {
  if (is_format_1(value)) {
    return is_split(value) ? value_of(value).shape() : resident_of(value).shape();
  }
  SEXP dim = dim_attribute(value);
  if (dim != R_NilValue) return from_r<Shape>(dim);
  const R_xlen_t length = Rf_xlength(value);
  const Resident* resident = length == 1 ? any_resident_in(value) : nullptr;
  const bool is_number = resident != nullptr && resident->pieces.front().shape() == Shape();
  return is_number ? Shape() : Shape::vector(length);
}

SEXP dim_attribute(SEXP value) { return Rf_getAttrib(value, R_DimSymbol); }
SEXP names_of(SEXP value) { return label_of(value, R_NamesSymbol); }
SEXP dimnames_of(SEXP value) { return label_of(value, R_DimNamesSymbol); }

bool is_plain_data(SEXP value) {
  const int type = TYPEOF(value);
  return type == REALSXP || type == INTSXP || type == LGLSXP || type == NILSXP;
}

Array from_host(SEXP value, Type type, Shape shape, Device& device) {
  if (TYPEOF(value) == CPLXSXP) {
    fail(ErrorKind::type, "upload", "this takes real numbers, not complex ones");
  }
  // unclass() of a device object is still on its device.
  const Resident* resident = resident_in(value);
  if (resident != nullptr && !resident->is_split &&
      resident->pieces[0].length() == shape.length() &&
      resident->pieces[0].node()->device_if_placed() == &device) {
    return cast(resident->pieces[0].reshaped(shape), type);
  }
  const Rcpp::Shield<SEXP> coerced(
      static_cast<SEXPTYPE>(TYPEOF(value)) == r_type_of(type) ? value : Rcpp::unwindProtect([&] {
        return Rf_coerceVector(value, r_type_of(type));
      }));
  device.require_type(type, "upload");
  if (shape.length() == 0) return Array::constant(0, type, shape, &device);
  if (Rf_xlength(coerced) == 1) return Array::constant(first_number(coerced), type, shape, &device);
  return Array::uploaded(device, read_only_data_of(coerced), type, shape);
}

std::vector<Array> operands_of(std::string_view operation, const std::vector<SEXP>& values,
                               std::optional<Type> for_doubles) {
  std::vector<Array> resident;
  for (SEXP value : values) {
    if (is_device_object(value)) {
      resident.push_back(from_r<Array>(value));
    } else if (!is_plain_data(value)) {
      std::string all;
      for (SEXP each : values) all += text(all.empty() ? "" : " and ", describe(each));
      fail(ErrorKind::type, operation, "non-numeric argument: the operands are ", all,
           "; convert with as.numeric()");
    }
  }
  Device* device = shared_device(operation, resident);
  if (device == nullptr) device = &resident.at(0).device();
  for (const Array& array : resident) array.node()->place(*device);
  if (Recorder::active != nullptr) narrow_recorded_numbers(resident);
  if (resident.size() == values.size()) return resident;

  std::vector<Array> operands;
  auto next = resident.begin();
  for (SEXP value : values) {
    if (is_device_object(value)) {
      operands.push_back(*next++);
      continue;
    }
    Type type = TYPEOF(value) == INTSXP ? Type::integer : Type::logical;
    if (TYPEOF(value) == REALSXP) type = for_doubles ? *for_doubles : real_type(resident);
    operands.push_back(from_host(value, type, shape_of(value), *device));
  }
  return operands;
}

std::vector<SEXP> elements_of(SEXP list) {
  std::vector<SEXP> elements(Rf_xlength(list));
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) elements[i] = VECTOR_ELT(list, i);
  return elements;
}

}  // namespace clm::glue
