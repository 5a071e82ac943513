#include "glue/boundary.h"

#include <utility>
#include <vector>

#include "glue/adoption.h"
#include "glue/delayed.h"
#include "glue/lending.h"
#include "glue/migration.h"
#include "glue/optim_callable.h"
#include "runtime/host_memory.h"
#include "runtime/registry.h"
#include "runtime/session.h"

namespace clm::glue {
namespace {

std::vector<R_CallMethodDef>& exports() {
  static std::vector<R_CallMethodDef> table;
  return table;
}

SEXP package_namespace() {
  const Rcpp::Shield<SEXP> name(Rf_mkString("clmatrix"));
  return R_FindNamespace(name);
}

const char* name_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::argument:
      return "argument";
    case ErrorKind::shape:
      return "shape";
    case ErrorKind::type:
      return "type";
    case ErrorKind::index:
      return "index";
    case ErrorKind::device:
      return "device";
    case ErrorKind::memory:
      return "memory";
    case ErrorKind::driver:
      return "driver";
    case ErrorKind::compile:
      return "compile";
    case ErrorKind::format:
      return "format";
    case ErrorKind::singular:
      return "singular";
    case ErrorKind::unsupported:
      break;
  }
  return "unsupported";
}

SEXP call_to_raise(ErrorKind kind, const char* message) {
  const Rcpp::Shield<SEXP> r_kind(Rf_mkString(name_of(kind)));
  const Rcpp::Shield<SEXP> r_message(Rf_mkString(message));
  return Rf_lang3(Rf_install("raise_error"), r_kind, r_message);
}

void raise_warnings() {
  if (session().warnings.empty()) return;
  SEXP messages = PROTECT(Rcpp::wrap(std::exchange(session().warnings, {})));
  for (R_xlen_t i = 0; i < Rf_xlength(messages); ++i) {
    Rf_warningcall(R_NilValue, "%s", CHAR(STRING_ELT(messages, i)));
  }
  UNPROTECT(1);
}

// A failed operation leaves every object its value, and each turn lowers a limit.
SEXP within_group_limits(SEXP (*body)(const void*), const void* closure) {
  while (true) {
    try {
      return body(closure);
    } catch (const GroupLimitLowered&) {
      continue;
    }
  }
}

// R cannot see that a CPU device's garbage and idle buffers fill the host's memory.
void make_room_for_vector(std::size_t bytes) {
  constexpr std::size_t least_worth_asking = std::size_t{32} << 20;
  if (bytes < least_worth_asking || !devices_discovered() || host_can_give(bytes)) return;
  for (Device& device : all_devices()) device.pool().relieve();
}

}  // namespace

SEXP guarded(SEXP (*body)(const void*), const void* closure, Warnings warnings) {
  enum class Outcome { returned, failed, jumped };
  Outcome outcome = Outcome::failed;
  SEXP value = R_NilValue;
  try {
    value = within_group_limits(body, closure);
    outcome = Outcome::returned;
  } catch (const Error& error) {
    value = call_to_raise(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    value = call_to_raise(ErrorKind::memory, "[allocate] the host is out of memory");
  } catch (const std::exception& error) {
    value = call_to_raise(ErrorKind::argument, error.what());
  } catch (const Rcpp::LongjumpException& jump) {
    value = jump.token;
    outcome = Outcome::jumped;
  }
  PROTECT(value);
  if (outcome == Outcome::jumped) Rcpp::internal::resumeJump(value);
  if (warnings == Warnings::raised) raise_warnings();
  if (outcome == Outcome::failed) Rf_eval(value, package_namespace());
  UNPROTECT(1);
  return value;
}

bool add_export(const char* name, DL_FUNC function, int arity) noexcept {
  exports().push_back({name, function, arity});
  return true;
}

Rcpp::Function r_function(const char* name) { return {name, package_namespace()}; }

SEXP new_vector(SEXPTYPE type, R_xlen_t length) {
  const std::size_t bytes = length * element_size(type);
  make_room_for_vector(bytes);
  prepare_host_memory(bytes);
  // Not returned through unwindProtect(), which would leave it looking shared, and so be copied.
  SEXP vector = R_NilValue;
  Rcpp::unwindProtect([&] {
    vector = Rf_allocVector(type, length);
    return R_NilValue;
  });
  return vector;
}

void register_with_r(DllInfo* library) {
  add_export(nullptr, nullptr, 0);
  R_registerRoutines(library, nullptr, exports().data(), nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
  register_device_vectors(library);
  register_adoption(library);
  register_delayed_vectors(library);
  register_format_1(library);
  register_optim_callable();
  register_lending();
}

}  // namespace clm::glue
