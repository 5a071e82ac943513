// Exports for `[<-`.
#include <cmath>
#include <unordered_set>

#include "glue/labels.h"
#include "glue/operands.h"
#include "glue/parts.h"
#include "glue/subscript.h"
#include "graph/assignment.h"
#include "graph/elementwise.h"
#include "runtime/session.h"

namespace clm::glue {
namespace {

// Makes all but the last of equal positions missing, since the last value assigned wins.
Subscript without_repeats(const Subscript& subscript) {
  if (subscript.is_distinct || subscript.count < 2) return subscript;
  if (is_device_object(subscript.listed)) {
    Subscript result = subscript;
    result.listed = r_function("last_of_equals")(subscript.listed);
    result.has_missing = true;
    return result;
  }
  std::vector<double> positions = positions_on_host(subscript);
  std::unordered_set<double> seen(positions.size());
  for (auto position = positions.rbegin(); position != positions.rend(); ++position) {
    if (!std::isnan(*position) && !seen.insert(*position).second) *position = NA_REAL;
  }
  return listed_subscript(positions, true);
}

SEXP replace(SEXP x, std::vector<Subscript> subscripts, SEXP value) {
  const std::vector<Array> operands = operands_of("[<-", {x, value});
  const Index supplied = operands[1].length();
  Index count = 1;
  for (const Subscript& subscript : subscripts) {
    count *= subscript.count;
    if (supplied > 1 && subscript.has_missing) {
      fail(ErrorKind::index, "[<-",
           "NAs are not allowed in subscripted assignments of several values");
    }
  }
  if (count > 0 && (supplied == 0 || count % supplied != 0)) {
    if (supplied == 0 || subscripts.size() > 1) {
      fail(ErrorKind::shape, "[<-", "cannot replace ", count, " elements of ", describe(x),
           " with ", describe(value), ", whose length must divide that number");
    }
    session().warnings.emplace_back(
        "number of items to replace is not a multiple of replacement length");
  }
  if (supplied > 1) {
    for (Subscript& subscript : subscripts) subscript = without_repeats(subscript);
  }
  return to_r_like(assign(operands[0], selection_in(operands[0], subscripts), operands[1]), x);
}
EXPORT_BY_PARTS(replace, 0, 2);

bool is_mask_of(SEXP index, SEXP x) {
  return holds_array(index) && shape_of(index).length() == shape_of(x).length() &&
         pieces_of(index).front().type() == Type::logical;
}

// x[mask] <- number needs no positions, and so stays lazy.
SEXP replace_masked(SEXP x, SEXP mask, SEXP value) {
  const Rcpp::Shield<SEXP> values(plain_operands("[<-", {x, mask, value}, OtherClasses::dropped));
  if (any_split(values)) return on_pieces("split_masked", "[<-", values);
  const std::vector<Array> operands = operands_of("[<-", {x, mask, value});
  const Array chosen = apply("or_else", {operands[1], Array::constant(0, Type::logical)});
  return to_r_like(apply("ifelse", {chosen, operands[2], operands[0]}, operands[0].shape()), x);
}

SEXP replace_elements(SEXP x, SEXP index, SEXP value) {
  if (shape_of(value).length() == 1 && is_mask_of(index, x)) return replace_masked(x, index, value);
  if (TYPEOF(index) == STRSXP && !is_matrix_index(x, index)) {
    const Rcpp::List widened = r_function("with_new_names")(x, index);
    return replace_elements(widened[0], widened[1], value);
  }
  const Subscript subscript = element_subscript(x, index);
  const bool extends = subscript.most > static_cast<double>(shape_of(x).length());
  const Rcpp::Shield<SEXP> target(extends ? r_function("extended")(x, subscript.most) : x);
  return replace(target, {subscript}, value);
}

// x[i] <- value or x[i, j, ...] <- value: see indexes_of().
SEXP subassign(SEXP x, int count, SEXP i, SEXP j, SEXP later, SEXP given) {
  const std::vector<SEXP> indexes = indexes_of(x, count, i, j, later, "[<-");
  const Rcpp::Shield<SEXP> values(plain_operands("[<-", {given}, OtherClasses::dropped));
  SEXP value = VECTOR_ELT(values, 0);
  if (count < 2) return replace_elements(x, i, value);
  return replace(x, margin_subscripts(x, indexes), value);
}
EXPORT_BY_PARTS(subassign, 0, 5);

}  // namespace
}  // namespace clm::glue
