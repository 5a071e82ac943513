#pragma once

#define RCPP_USE_UNWIND_PROTECT
#include <Rcpp/Lightest>

#include <type_traits>

#include "runtime/error.h"

namespace clm::glue {

// Deferred warnings are left for a later call.
enum class Warnings { raised, deferred };

// Runs `body`, then raises its warnings, or its error as an R condition, once no C++ frame is left.
SEXP guarded(SEXP (*body)(const void*), const void* closure, Warnings warnings);

template <typename Body>
SEXP guarded(const Body& body, Warnings warnings = Warnings::raised) {
  static_assert(std::is_trivially_destructible_v<Body>);
  return guarded([](const void* closure) { return (*static_cast<const Body*>(closure))(); }, &body,
                 warnings);
}

// Specialised for the package's own types.
template <typename Value>
Value from_r(SEXP value) {
  return Rcpp::as<Value>(value);
}

template <auto function>
struct Entry;

template <typename Result, typename... Parameters, Result (*function)(Parameters...)>
struct Entry<function> {
  template <typename>
  using Sexp = SEXP;
  static constexpr int arity = sizeof...(Parameters);

  static SEXP call(Sexp<Parameters>... arguments) {
    return guarded([&]() -> SEXP {
      if constexpr (std::is_void_v<Result>) {
        function(from_r<std::decay_t<Parameters>>(arguments)...);
        return R_NilValue;
      } else if constexpr (std::is_same_v<Result, bool>) {
        return Rf_ScalarLogical(function(from_r<std::decay_t<Parameters>>(arguments)...));
      } else {
        return Rcpp::wrap(function(from_r<std::decay_t<Parameters>>(arguments)...));
      }
    });
  }
};

bool add_export(const char* name, DL_FUNC function, int arity) noexcept;

// For other packages' compiled code, which gets it from R_GetCCallable().
template <typename Function>
void register_callable(const char* name, Function* function) {
  R_RegisterCCallable("clmatrix", name,
                      reinterpret_cast<DL_FUNC>(reinterpret_cast<void (*)()>(function)));
}

// Registers the exports and the ALTREP classes, when R loads the library.
void register_with_r(DllInfo* library);

// A function of the package's namespace.
Rcpp::Function r_function(const char* name);

inline std::size_t element_size(SEXPTYPE type) {
  if (type == CPLXSXP) return sizeof(Rcomplex);
  return type == REALSXP ? sizeof(double) : sizeof(int);
}

// An R vector whose failed allocation unwinds C++ frames as an exception.
SEXP new_vector(SEXPTYPE type, R_xlen_t length);

}  // namespace clm::glue

// Makes a typed C++ function callable from R as .Call(C_name, ...). Rcpp's attributes would do this
// only for files directly in src/.
#define EXPORT_TO_R(name)                                                                    \
  const bool name##_is_exported = clm::glue::add_export(                                     \
      #name,                                                                                 \
      reinterpret_cast<DL_FUNC>(reinterpret_cast<void (*)()>(clm::glue::Entry<name>::call)), \
      clm::glue::Entry<name>::arity)
