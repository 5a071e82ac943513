#include "runtime/element.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace clm {
namespace {

// R marks NA by 1954 in a NaN's low bits. Float's NA does the same: see prelude.cl.
constexpr std::uint32_t na_payload = 1954;
constexpr std::uint64_t double_na_bits = 0x7ff8000000000000 | na_payload;
constexpr std::uint32_t float_na_bits = 0x7fc00000 | na_payload;
constexpr std::uint32_t float_sign_and_quiet_bits = 0x80400000;

float narrow_nan(double value) { return is_na(value) ? bit_cast<float>(float_na_bits) : NAN; }

double widen_nan(float value) {
  const bool na =
      ((bit_cast<std::uint32_t>(value) ^ float_na_bits) & ~float_sign_and_quiet_bits) == 0;
  return na ? double_na() : NAN;
}

// Blocks of a fixed size with no branch inside are what compilers vectorise at -O2.
template <typename From, typename To>
void convert_reals(const From* from, To* to, Index count, To (*convert_nan)(From)) {
  constexpr Index block = 64;
  const auto convert = [&](From value) {
    return std::isnan(value) ? convert_nan(value) : static_cast<To>(value);
  };
  Index done = 0;
  for (; done + block <= count; done += block) {
    for (Index i = 0; i < block; ++i) to[done + i] = static_cast<To>(from[done + i]);
    const float* singles = nullptr;
    if constexpr (std::is_same_v<To, float>) {
      singles = to + done;
    } else {
      singles = from + done;
    }
    int any_nan = 0;
    for (Index i = 0; i < block; ++i) any_nan |= static_cast<int>(std::isnan(singles[i]));
    if (any_nan != 0) std::transform(from + done, from + done + block, to + done, convert);
  }
  std::transform(from + done, from + count, to + done, convert);
}

template <typename From, typename To>
void convert_logicals(const void* from, void* to, Index count) {
  const auto* first = static_cast<const From*>(from);
  std::transform(first, first + count, static_cast<To*>(to), [](From value) {
    return value == std::numeric_limits<From>::min() ? std::numeric_limits<To>::min()
                                                     : static_cast<To>(value != 0);
  });
}

}  // namespace

double double_na() { return bit_cast<double>(double_na_bits); }

bool is_na(double value) {
  return std::isnan(value) &&
         static_cast<std::uint32_t>(bit_cast<std::uint64_t>(value)) == na_payload;
}

void encode(Type type, Layout layout, const void* host, void* device, Index count) {
  if (size_of(type, layout) == size_of(type)) {
    std::memcpy(device, host, bytes_of(type, count));
  } else if (type == Type::logical) {
    convert_logicals<std::int32_t, std::int8_t>(host, device, count);
  } else {
    convert_reals(static_cast<const double*>(host), static_cast<float*>(device), count, narrow_nan);
  }
}

void decode(Type type, Layout layout, const void* device, void* host, Index count) {
  if (size_of(type, layout) == size_of(type)) {
    std::memcpy(host, device, bytes_of(type, count));
  } else if (type == Type::logical) {
    convert_logicals<std::int8_t, std::int32_t>(device, host, count);
  } else {
    convert_reals(static_cast<const float*>(device), static_cast<double*>(host), count, widen_nan);
  }
}

}  // namespace clm
