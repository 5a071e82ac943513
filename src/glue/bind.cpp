// Exports for c(), cbind() and rbind(), with base R's rules for recycling and names.
#include <algorithm>

#include "glue/labels.h"
#include "glue/operands.h"
#include "glue/parts.h"
#include "graph/binding.h"
#include "graph/tracing.h"
#include "graph/views.h"
#include "runtime/session.h"

namespace clm::glue {
namespace {

// With no names.
SEXP join(SEXP pieces) { return to_r(concatenate(operands_of("c", elements_of(pieces)))); }
EXPORT_BY_PARTS(join, 0);

SEXP combine(SEXP given, SEXP uses_names) {
  const Rcpp::Shield<SEXP> list(plain_operands("c", given, OtherClasses::kept));
  const std::vector<SEXP> pieces = elements_of(list);
  const Array result = concatenate(operands_of("c", pieces));
  const auto is_named = [](SEXP x) { return names_of(x) != R_NilValue; };
  const bool has_names = is_named(list) || std::any_of(pieces.begin(), pieces.end(), is_named);
  const Rcpp::Shield<SEXP> names(has_names && flag_of(uses_names, "c", "use.names")
                                     ? r_function("combined_names")(static_cast<SEXP>(list))
                                     : R_NilValue);
  const bool is_number = result.length() == 1 && is_traced(result);
  return to_r(is_number ? result.reshaped({}) : result, {}, names, R_NilValue);
}
EXPORT_BY_PARTS(combine, 0);

// Margins are 0 for rows and 1 for columns.
Index extent_of(const Shape& shape, int margin) { return margin == 0 ? shape.rows : shape.columns; }

const char* margin_name(int margin) { return margin == 0 ? "rows" : "columns"; }

// The extent that the pieces share, in the dimension that binding leaves alone.
Index shared_extent(const std::vector<Array>& pieces, int shared, std::string_view operation) {
  const Shape* first = nullptr;
  Index longest = 0;
  for (const Array& piece : pieces) {
    longest = std::max(longest, piece.length());
    if (!piece.shape().is_matrix()) continue;
    if (first == nullptr) first = &piece.shape();
    if (extent_of(piece.shape(), shared) != extent_of(*first, shared)) {
      fail(ErrorKind::shape, operation, *first, " and ", piece.shape(),
           " must have the same number of ", margin_name(shared));
    }
  }
  return first == nullptr ? longest : extent_of(*first, shared);
}

// What argument `i` calls the row or column that it becomes, if it is a vector.
SEXP argument_label(SEXP list, SEXP code, R_xlen_t i, int deparse_level) {
  SEXP given = names_of(list);
  if (given != R_NilValue && STRING_ELT(given, i) != R_BlankString) return STRING_ELT(given, i);
  SEXP expression = CAR(Rf_nthcdr(code, static_cast<int>(i) + 1));
  if (deparse_level >= 1 && TYPEOF(expression) == SYMSXP) return PRINTNAME(expression);
  if (deparse_level != 2) return R_BlankString;
  return STRING_ELT(r_function("deparse_first")(Rcpp::List::create(expression)), 0);
}

// The labels of the margin that binding adds to. `blocks` are the pieces as matrices.
SEXP joined_labels(SEXP list, SEXP code, int deparse_level, const std::vector<Array>& blocks,
                   int grown, Index total) {
  Rcpp::RObject labels;
  const auto set = [&](Index position, SEXP label) {
    const Rcpp::Shield<SEXP> kept(label);
    if (labels == R_NilValue) labels = Rf_allocVector(STRSXP, total);
    SET_STRING_ELT(labels, position, label);
  };
  Index next = 0;
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) {
    SEXP piece = VECTOR_ELT(list, i);
    const Index width = extent_of(blocks[i].shape(), grown);
    if (shape_of(piece).is_matrix()) {
      SEXP own = margin_labels(dimnames_of(piece), grown).labels;
      for (R_xlen_t j = 0; j < Rf_xlength(own); ++j) set(next + j, STRING_ELT(own, j));
    } else if (width > 0) {
      SEXP label = argument_label(list, code, i, deparse_level);
      if (label != R_BlankString) set(next, label);
    }
    next += width;
  }
  return labels;
}

// The first that fit.
SEXP shared_labels(const std::vector<SEXP>& pieces, Index extent, int shared) {
  for (SEXP piece : pieces) {
    const Shape shape = shape_of(piece);
    SEXP labels = shape.is_matrix()          ? margin_labels(dimnames_of(piece), shared).labels
                  : shape.length() == extent ? names_of(piece)
                                             : R_NilValue;
    if (labels != R_NilValue) return labels;
  }
  return R_NilValue;
}

// `code` is the call list(...), whose arguments name the vectors.
SEXP bind(std::string_view operation, SEXP given, SEXP code, int deparse_level) {
  const Rcpp::Shield<SEXP> list(plain_operands(operation, given, OtherClasses::kept));
  const std::vector<SEXP> pieces = elements_of(list);
  const int grown = operation == "rbind" ? 0 : 1;
  const int shared = 1 - grown;
  std::vector<Array> blocks = operands_of(operation, pieces);
  const Index extent = shared_extent(blocks, shared, operation);
  bool is_uneven = false;
  for (Array& block : blocks) {
    if (block.shape().is_matrix()) continue;
    const Index length = block.length();
    is_uneven = is_uneven || (length > 0 && (length > extent || extent % length != 0));
    const Index width = length > 0 || extent == 0 ? 1 : 0;
    block =
        recycle(block, grown == 0 ? Shape::matrix(width, extent) : Shape::matrix(extent, width));
  }
  if (is_uneven) {
    session().warnings.push_back(
        text("number of ", margin_name(shared), " of result is not a multiple of vector length"));
  }
  const Array result = bound(blocks, grown == 0 ? Binding::rows : Binding::columns);

  const Rcpp::Shield<SEXP> along(
      joined_labels(list, code, deparse_level, blocks, grown, extent_of(result.shape(), grown)));
  const MarginLabels across{shared_labels(pieces, extent, shared)};
  const bool is_named = std::any_of(pieces.begin(), pieces.end(),
                                    [](SEXP piece) { return names_of(piece) != R_NilValue; });
  const Blank blank = extent == 0 && !is_named ? Blank::kept : Blank::dropped;
  const Rcpp::Shield<SEXP> dimnames(grown == 0 ? new_dimnames({along}, across, blank)
                                               : new_dimnames(across, {along}, blank));
  return to_r(result, {}, R_NilValue, dimnames);
}
EXPORT_BY_PARTS(bind, 1);

}  // namespace
}  // namespace clm::glue
