#pragma once

#include "glue/objects.h"

// The arguments of a call, made ready for base R's rules. Calls on whole arrays pass straight
// through; R converts other classes, and works through the pieces of a split array.
namespace clm::glue {

// Whether base R's result would have the class of an operand, such as a time series.
enum class OtherClasses { dropped, kept };

// A list of the operands, in which those of other classes are plain data. Protect it.
SEXP plain_operands(std::string_view operation, SEXP list, OtherClasses classes);
SEXP plain_operands(std::string_view operation, std::initializer_list<SEXP> values,
                    OtherClasses classes);

bool any_split(SEXP list);

// R's `function` of R/split-operations.R, for the operation and the list of operands.
SEXP on_pieces(const char* function, std::string_view operation, SEXP list);

bool flag_of(SEXP value, std::string_view operation, const char* name);

// An error unless it is a matrix.
Shape matrix_shape_of(SEXP value, std::string_view operation);

// For what has forms only for vectors and matrices.
void refuse_arrays(std::string_view operation, const std::vector<SEXP>& values);

// For messages: "a 2 x 3 matrix", "an object of type list".
std::string describe(SEXP value);

}  // namespace clm::glue
