// Exports for operators and elementwise functions, with base R's rules for attributes.
#include "graph/elementwise.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "glue/labels.h"
#include "glue/operands.h"
#include "glue/parts.h"
#include "glue/residents.h"
#include "graph/tracing.h"
#include "graph/views.h"

namespace clm::glue {
namespace {

// Arithmetic and math keep every attribute; tests and comparisons keep names and dimensions.
bool keeps_all_attributes(const Array& result) { return result.type() != Type::logical; }

// A traced number stands for an ordinary one, so with others of either kind it gives a number.
Shape shape_for(const Shape& shape, const std::vector<SEXP>& operands) {
  if (shape.length() != 1 || has_dim(shape)) return shape;
  for (SEXP operand : operands) {
    if (is_device_object(operand) && shape_of(operand).rank != Rank::scalar) {
      return Shape::vector(1);
    }
  }
  return {};
}

// A test of one traced element comes back to R, since `if` cannot take a device object.
SEXP for_branching(SEXP value, const Array& result, const std::vector<SEXP>& operands) {
  if (Tracer::active == nullptr || result.type() != Type::logical || result.length() != 1) {
    return value;
  }
  const Rcpp::Shield<SEXP> kept(value);
  const bool has_traced = std::any_of(operands.begin(), operands.end(), [](SEXP operand) {
    if (!is_device_object(operand)) return false;
    const std::vector<Array> arrays = resident_arrays(operand);
    return is_traced(arrays.front()) || is_traced(arrays.back());
  });
  return has_traced ? r_function("to_host")(value) : value;
}

bool has_one_dimension(SEXP value) { return Rf_xlength(dim_attribute(value)) == 1; }

// Base R holds an array of one dimension, a vector to the core, to the rules for arrays.
Shape result_shape(std::string_view operation, SEXP left, SEXP right) {
  if (!has_one_dimension(left) && !has_one_dimension(right)) {
    return operator_shape(operation, shape_of(left), shape_of(right));
  }
  if (has_dim(shape_of(left)) || has_dim(shape_of(right))) {
    fail(ErrorKind::shape, operation, "non-conformable arrays: one of one dimension, and ",
         describe(has_one_dimension(left) ? right : left));
  }
  const auto as_column = [](SEXP value) {
    return has_one_dimension(value) ? Shape::matrix(Rf_xlength(value), 1) : shape_of(value);
  };
  return Shape::vector(operator_shape(operation, as_column(left), as_column(right)).length());
}

Resident of_complex(std::string_view operation, const fourier::Complex& z) {
  if (const std::optional<Array> real = real_function(operation, z)) return {{*real}};
  return Resident::of(complex_function(operation, z));
}

SEXP unary(std::string_view operation, SEXP x) {
  if (is_split(x)) return on_pieces("split_unary", operation, Rcpp::List::create(x));
  Resident whole = TYPEOF(x) == CPLXSXP ? of_complex(operation, from_r<fourier::Complex>(x))
                                        : Resident{{apply(operation, {from_r<Array>(x)})}};
  const Array result = whole.pieces.front();
  const bool keeps_all = keeps_all_attributes(result) || operation == "!";
  const std::vector<SEXP> values{x};
  SEXP value = to_r(std::move(whole), keeps_all ? values : std::vector<SEXP>(), names_of(x),
                    dimnames_of(x), dim_attribute(x));
  return for_branching(value, result, values);
}
EXPORT_TO_R(unary);

// Float would round integers above 2^24, such as identifiers and dates. So where it is the default,
// whole doubles meet device integers as integers, in the operations that cannot overflow.
bool meets_as_integer(std::string_view operation, SEXP host, SEXP other) {
  if (TYPEOF(host) != REALSXP || TYPEOF(other) != INTSXP || is_device_object(host)) return false;
  const bool divides = operation == "%%" || operation == "%/%";
  const kernels::Operation& row = kernels::operation_named(operation, 2);
  if (!divides && row.result != Type::logical) return false;
  if (real_type({from_r<Array>(other)}) != Type::float32) return false;
  const auto* values = static_cast<const double*>(read_only_data_of(host));
  return std::all_of(values, values + XLENGTH(host), [&](double value) {
    return std::abs(value) <= INT_MAX && value == std::trunc(value) && !(divides && value == 0);
  });
}

Resident real_operator(std::string_view operation, const std::vector<SEXP>& values) {
  SEXP left = values[0];
  SEXP right = values[1];
  const bool is_whole = meets_as_integer(operation, right, left) ||
                        (operation[0] != '%' && meets_as_integer(operation, left, right));
  std::vector<Array> operands =
      operands_of(operation, values, is_whole ? std::optional(Type::integer) : std::nullopt);
  Array result = apply(operation, std::move(operands),
                       shape_for(result_shape(operation, left, right), values));
  if (is_whole && result.type() == Type::integer) result = cast(result, Type::float32);
  return {{result}};
}

Resident complex_operator(std::string_view operation, const std::vector<SEXP>& values) {
  const std::vector<fourier::Complex> operands = complex_operands(operation, values);
  const Shape shape = shape_for(result_shape(operation, values[0], values[1]), values);
  const auto recycled = [&](const Array& part) { return recycle(part, shape); };
  const fourier::Complex z = operands[0].each(recycled);
  const fourier::Complex w = operands[1].each(recycled);
  if (operation == "==" || operation == "!=") return {{compared(operation, z, w)}};
  return Resident::of(arithmetic(operation, z, w));
}

SEXP binary(std::string_view operation, SEXP first, SEXP second) {
  const Rcpp::Shield<SEXP> list(plain_operands(operation, {first, second}, OtherClasses::kept));
  SEXP left = VECTOR_ELT(list, 0);
  SEXP right = VECTOR_ELT(list, 1);
  const bool is_complex = TYPEOF(left) == CPLXSXP || TYPEOF(right) == CPLXSXP;
  if (!is_complex && any_split(list)) return on_pieces("split_operator", operation, list);
  const std::vector<SEXP> values{left, right};
  Resident whole = (is_complex ? complex_operator : real_operator)(operation, values);
  const Array result = whole.pieces.front();
  const std::array shapes{shape_of(left), shape_of(right)};
  const bool has_array = has_dim(shapes[0]) || has_dim(shapes[1]) || has_one_dimension(left) ||
                         has_one_dimension(right);

  std::vector<SEXP> donors;
  SEXP labels = R_NilValue;
  SEXP dim = R_NilValue;
  for (const auto& [operand, shape] : {std::pair(right, shapes[1]), std::pair(left, shapes[0])}) {
    if (shape.length() != result.length()) continue;
    if (keeps_all_attributes(result)) donors.push_back(operand);
    if (dim_attribute(operand) != R_NilValue) dim = dim_attribute(operand);
    SEXP own = has_array ? dimnames_of(operand) : names_of(operand);
    if (own != R_NilValue) labels = own;
  }
  SEXP value = has_array ? to_r(std::move(whole), donors, R_NilValue, labels, dim)
                         : to_r(std::move(whole), donors, labels, R_NilValue);
  return for_branching(value, result, values);
}
EXPORT_TO_R(binary);

// With binary()'s errors and warnings, for operands that may be split.
SEXP binary_shape(std::string_view operation, SEXP left, SEXP right) {
  return shape_to_r(result_shape(operation, left, right));
}
EXPORT_TO_R(binary_shape);

// Ordinary numbers have no say in it.
Type result_type(const std::vector<SEXP>& values) {
  std::vector<Array> resident;
  for (SEXP value : values) {
    if (is_device_object(value)) resident.push_back(from_r<Array>(value));
  }
  return real_type(resident);
}

// As R's distribution functions do: recycles silently, and the first longest operand gives its
// shape and attributes.
SEXP recycled(std::string_view operation, SEXP given) {
  const Rcpp::Shield<SEXP> list(plain_operands(operation, given, OtherClasses::kept));
  if (any_split(list)) return on_pieces("split_elementwise", operation, list);
  const std::vector<SEXP> values = elements_of(list);
  const bool is_double_only =
      !kernels::operation_named(operation, static_cast<int>(values.size())).double_library.empty();
  std::vector<Array> operands =
      operands_of(operation, values, is_double_only ? std::optional(Type::float64) : std::nullopt);
  const auto applied = [&](const Shape& shape) {
    return is_double_only ? apply_in_double(operation, operands, shape, result_type(values))
                          : apply(operation, std::move(operands), shape);
  };
  std::size_t longest = 0;
  bool any_empty = false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].length() > operands[longest].length()) longest = i;
    any_empty = any_empty || operands[i].length() == 0;
  }
  if (operands[0].length() == 0) longest = 0;
  if (any_empty && operands[longest].length() != 0) {
    return to_r(applied(Shape::vector(0)));
  }
  const Shape shape = shape_for(operands[longest].shape(), values);
  return to_r_like(applied(shape), values[longest]);
}
EXPORT_TO_R(recycled);

}  // namespace
}  // namespace clm::glue
