// Exports for R/models-design.R and R/models-least-squares.R.
#include <map>

#include "glue/delayed.h"
#include "glue/objects.h"
#include "graph/binding.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "linalg/matrices.h"
#include "statistics/weighted_qr.h"

namespace clm::glue {
namespace {

using statistics::Design;
using statistics::SmallMatrix;
using statistics::WeightedQr;

template <typename Held>
using Handle = Rcpp::XPtr<std::shared_ptr<Held>>;

template <typename Held, typename... Arguments>
SEXP new_handle(Arguments&&... arguments) {
  return Handle<Held>(
      new std::shared_ptr<Held>(std::make_shared<Held>(std::forward<Arguments>(arguments)...)));
}

SEXP small_to_r(const SmallMatrix& x) {
  return Rcpp::NumericMatrix(static_cast<int>(x.rows), static_cast<int>(x.columns),
                             x.values.begin());
}

SmallMatrix small_from_r(const Rcpp::NumericMatrix& x) {
  SmallMatrix result(x.nrow(), x.ncol());
  result.values.assign(x.begin(), x.end());
  return result;
}

// `count` rows from `first`, of a device object or ordinary data, as a matrix in their own type or,
// if they are real, in `type`.
Array rows_of(SEXP value, Index first, Index count, Type type, Device& device) {
  const Shape shape = shape_of(value);
  if (is_device_object(value)) {
    const auto whole = from_r<Array>(value);
    refuse_traced("lm", {whole});
    whole.node()->place(device);
    if (count == shape.rows) return as_matrix(whole);
    return linalg::submatrix(whole, first, 0, count, whole.columns());
  }
  if (TYPEOF(value) != REALSXP) type = TYPEOF(value) == INTSXP ? Type::integer : Type::logical;
  if (count == shape.rows) return as_matrix(from_host(value, type, shape, device));
  const auto* data = static_cast<const char*>(read_only_data_of(value));
  std::vector<Array> columns;
  for (Index start = first; start < shape.length(); start += shape.rows) {
    columns.push_back(Array::uploaded(device, data + start * element_size(TYPEOF(value)), type,
                                      Shape::matrix(count, 1)));
  }
  return bound(columns, Binding::columns);
}

Array operand(SEXP value, const Design& design) {
  return cast(rows_of(value, 0, shape_of(value).rows, design.type(), design.device()),
              design.type());
}

std::optional<Array> optional_operand(SEXP value, const Design& design) {
  return value == R_NilValue ? std::nullopt : std::optional(operand(value, design));
}

// A term is a list of variables, and a variable a list of its values and, for a factor, the matrix
// that has a row for each level. Values that are in several terms are uploaded once.
Array rows_of_terms(SEXP terms, Index first, Index count, Type type, Device& device) {
  std::map<SEXP, Array> uploads;
  const auto columns_of = [&](SEXP variable) {
    SEXP values = VECTOR_ELT(variable, 0);
    SEXP coding = VECTOR_ELT(variable, 1);
    if (uploads.count(values) == 0) {
      uploads.emplace(values, rows_of(values, first, count, type, device));
    }
    if (coding == R_NilValue) return cast(uploads.at(values), type);
    return linalg::chosen_rows(from_host(coding, type, shape_of(coding), device),
                               shifted(flat(uploads.at(values)), -1));
  };
  std::vector<Array> pieces;
  for (SEXP term : elements_of(terms)) {
    std::vector<Array> variables;
    for (SEXP variable : elements_of(term)) variables.push_back(columns_of(variable));
    pieces.push_back(variables.empty() ? Array::constant(1, type, Shape::matrix(count, 1), &device)
                                       : statistics::interaction(variables));
  }
  return bound(pieces, Binding::columns);
}

// Each part is a list of terms, its number of rows and its device, and is cut into blocks.
SEXP new_design(SEXP parts, Index columns, Type type, Device* home, Index most_rows,
                bool keeps_blocks) {
  std::vector<Design::Block> blocks;
  Index skipped = 0;
  for (SEXP part : elements_of(parts)) {
    const Rcpp::RObject terms(VECTOR_ELT(part, 0));
    const auto rows = from_r<Index>(VECTOR_ELT(part, 1));
    auto* device = from_r<Device*>(VECTOR_ELT(part, 2));
    for (Index first = 0; first < rows; first += most_rows) {
      const Index count = std::min(most_rows, rows - first);
      blocks.push_back({skipped + first, count,
                        [=] { return rows_of_terms(terms, first, count, type, *device); }});
    }
    skipped += rows;
  }
  return new_handle<Design>(std::move(blocks), columns, type, *home, keeps_blocks);
}
EXPORT_TO_R(new_design);

void release_design(const Handle<Design>& design) { (*design)->release(); }
EXPORT_TO_R(release_design);

SEXP design_times(const Handle<Design>& handle, SEXP coefficients) {
  Design& design = **handle;
  const Array product = design.times(operand(coefficients, design));
  return to_r(product.columns() == 1 ? flat(product) : product);
}
EXPORT_TO_R(design_times);

SEXP design_cross_products(const Handle<Design>& handle, SEXP roots, SEXP y, bool with_gram,
                           SEXP change) {
  Design& design = **handle;
  const std::vector<double> sums =
      design.cross_products(optional_operand(roots, design), operand(y, design), with_gram,
                            optional_operand(change, design));
  const auto order = static_cast<int>(design.columns());
  return Rcpp::NumericMatrix(order, static_cast<int>(sums.size() / order), sums.begin());
}
EXPORT_TO_R(design_cross_products);

// `used` is NULL for all the rows.
SEXP new_weighted_qr(const Handle<Design>& design, SEXP roots, SEXP y, SEXP used) {
  std::optional<std::vector<Index>> rows;
  if (used != R_NilValue) {
    rows.emplace();
    for (const int row : Rcpp::IntegerVector(used)) rows->push_back(row - 1);
  }
  return new_handle<WeightedQr>(*design, optional_operand(roots, **design), operand(y, **design),
                                std::move(rows));
}
EXPORT_TO_R(new_weighted_qr);

SEXP weighted_top(const Handle<WeightedQr>& qr) { return small_to_r((*qr)->top()); }
EXPORT_TO_R(weighted_top);

SEXP reduced_rows(const Handle<WeightedQr>& qr, bool keeps_factors) {
  return small_to_r((*qr)->reduce(keeps_factors));
}
EXPORT_TO_R(reduced_rows);

Rcpp::List reflect_orthonormal(const Rcpp::NumericMatrix& given, Index order) {
  SmallMatrix x = small_from_r(given);
  const Rcpp::RObject signs = Rcpp::wrap(statistics::reflect_orthonormal(x, order));
  return Rcpp::List::create(Rcpp::Named("x", Rcpp::RObject(small_to_r(x))),
                            Rcpp::Named("signs", signs));
}
EXPORT_TO_R(reflect_orthonormal);

// The elements of `top` above B %*% z: see WeightedQr.
SEXP delayed_rows(const Handle<WeightedQr>& handle, const Rcpp::NumericMatrix& top,
                  const Rcpp::NumericMatrix& z, bool adds_response, SEXP spare) {
  const auto fill = [qr = *handle, factor = small_from_r(z), adds_response](double* matrix) {
    qr->fill_below_top(factor, adds_response, matrix);
  };
  return new_delayed_vector(
      {(*handle)->rows(), top.ncol(), fill, top.nrow(), small_from_r(top).values}, spare);
}
EXPORT_TO_R(delayed_rows);

// The array must be real.
SEXP delayed_download(const Array& x, SEXP spare) {
  x.compute();
  return new_delayed_vector({x.length(), 1, [x](double* values) { x.download(values); }, 0, {}},
                            spare);
}
EXPORT_TO_R(delayed_download);

EXPORT_TO_R(new_padded_labels);

}  // namespace
}  // namespace clm::glue
