// Exports that take the arguments of a compiled function apart, and put its results together.
#include <algorithm>
#include <array>

#include "glue/download.h"
#include "glue/labels.h"
#include "glue/residents.h"
#include "graph/elementwise.h"

namespace clm::glue {
namespace {

using Change = std::function<SEXP(SEXP)>;

// A list that is nested further counts as one leaf, which bounds the recursion.
constexpr int deepest_list = 100;

Rcpp::List attributes_of(SEXP x) {
  static SEXP function = Rf_findFun(Rf_install("attributes"), R_BaseEnv);
  const Rcpp::Shield<SEXP> call(Rf_lang2(function, x));
  const Rcpp::Shield<SEXP> all(Rf_eval(call, R_BaseEnv));
  return all == R_NilValue ? Rcpp::List() : Rcpp::List(all);
}

bool is_structural(SEXP name) {
  const std::array names{R_DimSymbol, R_DimNamesSymbol, R_NamesSymbol, R_ClassSymbol,
                         R_TspSymbol, R_RowNamesSymbol, R_LevelsSymbol};
  return std::count(names.begin(), names.end(), name) != 0;
}

// `x` with a change to all that is no list, at any depth of lists and attributes.
SEXP changed(SEXP x, const Change& change, int depth = 0) {
  const bool is_list = TYPEOF(x) == VECSXP && Rf_isS4(x) == 0 && depth < deepest_list;
  Rcpp::RObject result(x);
  const auto copy = [&]() -> SEXP {
    if (result == x) result = Rf_shallow_duplicate(x);
    return result;
  };
  if (is_list || Rf_isVectorAtomic(x) != 0) {
    const Rcpp::List attributes = attributes_of(x);
    for (R_xlen_t i = 0; i < attributes.size(); ++i) {
      SEXP name = Rf_installTrChar(STRING_ELT(Rf_getAttrib(attributes, R_NamesSymbol), i));
      if (is_structural(name)) continue;
      const Rcpp::Shield<SEXP> value(changed(VECTOR_ELT(attributes, i), change, depth + 1));
      if (value != VECTOR_ELT(attributes, i)) Rf_setAttrib(copy(), name, value);
    }
  }
  if (!is_list) return change(result);
  for (R_xlen_t i = 0; i < XLENGTH(x); ++i) {
    const Rcpp::Shield<SEXP> part(changed(VECTOR_ELT(x, i), change, depth + 1));
    if (part != VECTOR_ELT(x, i)) SET_VECTOR_ELT(copy(), i, part);
  }
  return result;
}

// `change` gets each leaf in a list of its own, so that one which is code is not evaluated.
SEXP with_leaves(SEXP x, const Rcpp::Function& change) {
  return changed(x, [&](SEXP leaf) -> SEXP { return change(Rcpp::List::create(leaf)); });
}
EXPORT_TO_R(with_leaves);

// Ordinary numbers are inputs only where they are known to vary.
bool is_input(SEXP leaf, bool varies) {
  if (Rf_isObject(leaf) != 0) return (holds_array(leaf) || holds_complex(leaf)) && !is_split(leaf);
  return varies && (TYPEOF(leaf) == REALSXP || TYPEOF(leaf) == INTSXP) && XLENGTH(leaf) > 0;
}
EXPORT_TO_R(is_input);

// Two are identical() only for one object. Comparing device objects themselves would download.
SEXP address_of(SEXP object) { return R_MakeExternalPtr(object, R_NilValue, object); }
EXPORT_TO_R(address_of);

// What a recording assumes of an input.
SEXP signature_of(SEXP input) {
  std::vector<double> numbers{static_cast<double>(TYPEOF(input)),
                              static_cast<double>(shape_of(input).length())};
  if (is_device_object(input)) {
    const Array array = resident_arrays(input).front();
    numbers.push_back(array.device().id());
    numbers.push_back(static_cast<double>(array.type()));
  }
  const Rcpp::Shield<SEXP> described(Rcpp::wrap(numbers));
  return Rf_lang3(R_MissingArg, described, attributes_of(input));
}

// `x` without its inputs, which go to `inputs`. It is quick to compare, and holds no array.
SEXP pattern_of(SEXP x, bool varies, std::vector<Rcpp::RObject>& inputs) {
  return changed(x, [&](SEXP leaf) {
    if (!is_input(leaf, varies)) return Rf_isS4(leaf) != 0 ? address_of(leaf) : leaf;
    inputs.emplace_back(leaf);
    return signature_of(leaf);
  });
}

Rcpp::List parted(SEXP x, bool varies) {
  std::vector<Rcpp::RObject> inputs;
  const Rcpp::RObject pattern(pattern_of(x, varies, inputs));
  return Rcpp::List::create(Rcpp::Named("pattern", pattern),
                            Rcpp::Named("inputs", Rcpp::List(inputs.begin(), inputs.end())));
}
EXPORT_TO_R(parted);

// As identical(), to the last bit of each number.
bool is_same(SEXP first, SEXP second) {
  constexpr int flags = IDENT_NUM_AS_BITS | IDENT_NA_AS_BITS | IDENT_USE_CLOENV;
  Rboolean answer = FALSE;
  Rcpp::unwindProtect([&] {
    answer = R_compute_identical(first, second, flags);
    return R_NilValue;
  });
  return answer != 0;
}
EXPORT_TO_R(is_same);

// The inputs in `values`, or NULL if what is left of any is not its pattern.
SEXP inputs_in(SEXP values, SEXP patterns, const Rcpp::LogicalVector& vary) {
  std::vector<Rcpp::RObject> inputs;
  for (R_xlen_t i = 0; i < vary.size(); ++i) {
    const Rcpp::Shield<SEXP> pattern(pattern_of(VECTOR_ELT(values, i), vary[i] != 0, inputs));
    if (!is_same(pattern, VECTOR_ELT(patterns, i))) return R_NilValue;
  }
  return Rcpp::List(inputs.begin(), inputs.end());
}
EXPORT_TO_R(inputs_in);

SEXP parent_of(SEXP env) {
#if R_VERSION >= R_Version(4, 5, 0)
  return R_ParentEnv(env);
#else
  return ENCLOS(env);
#endif
}

// As get0() gives each name, from its environment.
Rcpp::List looked_up(SEXP environments, SEXP names, const Rcpp::LogicalVector& are_functions) {
  Rcpp::List values(are_functions.size());
  Rcpp::unwindProtect([&] {
    for (R_xlen_t i = 0; i < values.size(); ++i) {
      SEXP name = VECTOR_ELT(names, i);
      for (SEXP env = VECTOR_ELT(environments, i); env != R_EmptyEnv; env = parent_of(env)) {
        if (R_existsVarInFrame(env, name) == 0) continue;
        SEXP value = Rf_eval(name, env);
        if (are_functions[i] != 0 && Rf_isFunction(value) == 0) continue;
        SET_VECTOR_ELT(values, i, value);
        break;
      }
    }
    return R_NilValue;
  });
  return values;
}
EXPORT_TO_R(looked_up);

// `model` may have lost our class.
SEXP resident_like(Resident value, SEXP model) {
  if (is_device_object(model)) {
    return to_r(std::move(value), {model}, names_of(model), dimnames_of(model),
                dim_attribute(model));
  }
  const Rcpp::Shield<SEXP> values(new_device_vector(std::move(value)));
  SHALLOW_DUPLICATE_ATTRIB(values, model);
  return values;
}

// An object like `x` that takes no memory.
SEXP blank_like(SEXP x) {
  const auto blank = [](const Array& array) {
    return Array::constant(0, array.type(), array.shape(), &array.device());
  };
  return resident_like(resident_value(x).each(blank), x);
}
EXPORT_TO_R(blank_like);

// With the type and attributes of `model`, and on the host if that is.
SEXP result_like(const Resident& result, SEXP model) {
  if (is_resident(model)) {
    const Array blank = resident_value(model).pieces.front();
    const auto fitted = [&](const Array& x) {
      return cast(x, blank.type()).reshaped(blank.shape());
    };
    return resident_like(result.each(fitted), model);
  }
  const Rcpp::Shield<SEXP> downloaded(download_whole(result));
  const Rcpp::Shield<SEXP> values(Rf_coerceVector(downloaded, TYPEOF(model)));
  SHALLOW_DUPLICATE_ATTRIB(values, model);
  return values;
}

// `skeleton` with `results` in place of the leaves that are marked.
SEXP with_results(SEXP skeleton, const Rcpp::LogicalVector& are_results, SEXP results) {
  R_xlen_t place = 0;
  R_xlen_t taken = 0;
  return changed(skeleton, [&](SEXP leaf) {
    if (are_results[place++] == 0) return leaf;
    const auto next = [&] { return from_r<Array>(VECTOR_ELT(results, taken++)); };
    return result_like(
        TYPEOF(leaf) == CPLXSXP ? Resident::of({next(), next()}) : Resident{{next()}}, leaf);
  });
}
EXPORT_TO_R(with_results);

}  // namespace
}  // namespace clm::glue
