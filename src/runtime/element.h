#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

namespace clm {

// Lengths, positions and strides, in elements.
using Index = std::int64_t;

// In order of promotion. `index` holds zero-based positions and never reaches the user.
enum class Type : std::uint8_t { logical, integer, index, float32, float64 };

inline constexpr std::array all_types{Type::logical, Type::integer, Type::index, Type::float32,
                                      Type::float64};

// R holds logicals as int and floats as double; the device holds them in 1 and 4 bytes.
enum class Layout { r, device };

constexpr std::int8_t logical_na = std::numeric_limits<std::int8_t>::min();
constexpr std::int32_t integer_na = std::numeric_limits<std::int32_t>::min();
constexpr Index index_na = std::numeric_limits<Index>::min();

struct TypeTraits {
  std::string_view name;
  bool is_real;
  std::size_t size;                // In a buffer.
  std::size_t size_in_r;           // In an R vector.
  std::string_view stored_type;    // In OpenCL C.
  std::string_view register_type;  // Likewise, while it is computed with.
};

inline constexpr std::array<TypeTraits, all_types.size()> type_table{{
    {"logical", false, 1, 4, "char", "int"},
    {"integer", false, 4, 4, "int", "int"},
    {"index", false, 8, 8, "long", "long"},
    {"float", true, 4, 8, "float", "float"},
    {"double", true, 8, 8, "double", "double"},
}};

constexpr const TypeTraits& traits_of(Type type) {
  return type_table[static_cast<std::size_t>(type)];
}

constexpr bool is_real(Type type) { return traits_of(type).is_real; }

// The type in which R gives positions in an array of this length.
constexpr Type position_type(Index length) {
  return length <= std::numeric_limits<std::int32_t>::max() ? Type::integer : Type::float64;
}

constexpr Index ceil_div(Index total, Index part) { return (total + part - 1) / part; }

// The size of equal pieces, at most `most`, in multiples of `unit`.
constexpr Index even_piece(Index total, Index most, Index unit) {
  return ceil_div(ceil_div(total, ceil_div(total, most)), unit) * unit;
}

constexpr Index power_of_two_at_least(Index count) {
  Index power = 1;
  while (power < count) power *= 2;
  return power;
}

constexpr std::string_view name_of(Type type) { return traits_of(type).name; }

constexpr std::size_t size_of(Type type, Layout layout = Layout::device) {
  return layout == Layout::r ? traits_of(type).size_in_r : traits_of(type).size;
}

inline std::size_t bytes_of(Type type, Index count, Layout layout = Layout::device) {
  return size_of(type, layout) * static_cast<std::size_t>(count);
}

double double_na();
bool is_na(double value);

// Copy `count` elements between a host layout and the device's, keeping NA apart from NaN.
void encode(Type type, Layout layout, const void* host, void* device, Index count);
void decode(Type type, Layout layout, const void* device, void* host, Index count);

template <typename To, typename From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace clm
