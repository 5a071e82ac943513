#include "search/packed_rows.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "search/segment.h"

namespace clm::search {
namespace {

// Exact. No step makes a subnormal float, which some machines would flush.
float float_of_half(std::uint16_t half) {
  const std::uint32_t exponent = half >> 10U & 31U;
  const std::uint32_t fraction = half & 1023U;
  const std::uint32_t wide_exponent = exponent == 31 ? 255 : exponent + 127 - 15;
  const float size = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                                   : bit_cast<float>(wide_exponent << 23U | fraction << 13U);
  return half >> 15U != 0 ? -size : size;
}

template <typename Number>
void read_row(const PackedRows& packed, Index row, std::vector<Number>& numbers) {
  const unsigned char* start =
      packed.bytes + (packed.first + row * packed.row_stride) * sizeof(Number);
  numbers.resize(packed.width);
  for (Index column = 0; column < packed.width; ++column) {
    std::array<unsigned char, sizeof(Number)> own{};
    std::memcpy(own.data(), start + column * packed.column_stride * sizeof(Number), own.size());
    if (packed.is_swapped) std::reverse(own.begin(), own.end());
    numbers[column] = bit_cast<Number>(own);
  }
}

}  // namespace

Array unpacked(const PackedRows& packed, Type type, Device& device) {
  const ArraySpec spec{type, Shape::matrix(packed.width, packed.rows)};
  std::vector<char> bytes(bytes_of(type, spec.shape.length()));
  std::vector<std::uint16_t> halves;
  std::vector<float> floats(packed.width);
  std::vector<double> doubles;
  for (Index row = 0; row < packed.rows; ++row) {
    char* out = bytes.data() + bytes_of(type, row * packed.width);
    if (packed.number_bytes == sizeof(double)) {
      read_row(packed, row, doubles);
      encode(type, Layout::r, doubles.data(), out, packed.width);
      continue;
    }
    if (packed.number_bytes == sizeof(float)) {
      read_row(packed, row, floats);
    } else {
      read_row(packed, row, halves);
      std::transform(halves.begin(), halves.end(), floats.begin(), float_of_half);
    }
    decode(Type::float32, type == Type::float32 ? Layout::device : Layout::r, floats.data(), out,
           packed.width);
  }
  return host_array(std::make_shared<Upload>(spec, std::move(bytes)), device);
}

}  // namespace clm::search
