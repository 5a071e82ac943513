#pragma once

#include <array>
#include <functional>

#include "glue/objects.h"

// Complex data, on the device or not, as their real and imaginary parts.
namespace clm::glue {

enum class Part { real, imaginary };

// Of a complex vector: ordinary doubles, with no attributes.
SEXP part_on_host(SEXP vector, Part part);

// As to_r_like() and operands_of(). Real operands are made complex.
SEXP complex_like(const fourier::Complex& z, SEXP model);
std::vector<fourier::Complex> complex_operands(std::string_view operation,
                                               const std::vector<SEXP>& values);

// With the attributes of `real`. The parts have one length, and either may be ordinary.
SEXP from_parts(SEXP real, SEXP imaginary);

// Whether it is complex, or a list with a complex element.
bool has_complex(SEXP value);

// For an operation that only moves elements: calls it with the real parts of the arguments at the
// places `data`, and again with the imaginary ones. Those arguments are vectors or lists of them.
SEXP by_parts(const std::vector<SEXP>& arguments, const std::vector<std::size_t>& data,
              const std::function<SEXP(const std::vector<SEXP>&)>& operation);

template <auto function, std::size_t... data>
struct EntryByParts;

template <typename... Parameters, SEXP (*function)(Parameters...), std::size_t... data>
struct EntryByParts<function, data...> {
  template <typename>
  using Sexp = SEXP;

  template <std::size_t... place>
  static SEXP with(const std::vector<SEXP>& given, std::index_sequence<place...> /*places*/) {
    return function(from_r<std::decay_t<Parameters>>(given[place])...);
  }

  static SEXP call(Sexp<Parameters>... arguments) {
    const std::array all{arguments...};
    if (!(has_complex(all[data]) || ...)) return Entry<function>::call(arguments...);
    return guarded([&] {
      return by_parts({arguments...}, {data...}, [](const std::vector<SEXP>& given) {
        return with(given, std::index_sequence_for<Parameters...>());
      });
    });
  }
};

}  // namespace clm::glue

// As EXPORT_TO_R, for a function that by_parts() can extend to complex data at these places.
#define EXPORT_BY_PARTS(name, ...)                                                         \
  const bool name##_is_exported = clm::glue::add_export(                                   \
      #name,                                                                               \
      reinterpret_cast<DL_FUNC>(                                                           \
          reinterpret_cast<void (*)()>(clm::glue::EntryByParts<name, __VA_ARGS__>::call)), \
      clm::glue::Entry<name>::arity)
