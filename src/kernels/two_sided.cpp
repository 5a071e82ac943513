#include "kernels/two_sided.h"

#include <algorithm>

namespace clm::kernels {
namespace {

constexpr Index groups_per_unit = 6;
constexpr Index most_chunks = 16;
constexpr Index most_rows_in_one_group = 480;

FactorTuning one_group_tuning(const Block& square) {
  FactorTuning tuning(square);
  const Description& description = square.device->description();
  if (description.nvidia_capability != 0) {
    tuning.group_size = description.tuned("factor.group_size", description.max_group_size);
  }
  return tuning;
}

}  // namespace

bool fits_one_group(const Block& square) {
  return square.rows <= one_group_tuning(square).group_size &&
         square.rows <=
             square.device->description().tuned("band.one_group", most_rows_in_one_group);
}

std::vector<double> tridiagonalise_in_one_group(const Block& square, const Block& vectors) {
  Device& device = *square.device;
  const FactorTuning tuning = one_group_tuning(square);
  const Block band = Block::uninitialised(device, square.type, 2 * square.rows - 1, 1);
  device.launch(
      tuning.source(square.type, "small_tridiagonal.cl").kernel(device, "tridiagonalise"),
      {tuning.group_size, 1},
      Arguments(square.buffer, static_cast<cl_int>(square.rows), vectors.buffer, band.buffer));
  return band.downloaded();
}

ReflectedSide::ReflectedSide(Device& device, Type type, Index rows, Index columns, Index reflectors,
                             Symmetry symmetry)
    : columns_(columns),
      vectors_(Block::zeros(device, type, rows, reflectors)),
      tuning_(vectors_),
      wanted_groups_(device.description().compute_units *
                     device.description().tuned("factor.groups_per_unit", groups_per_unit)),
      storage_(Block::uninitialised(device, type, rows, columns + tuning_.terms + 1)),
      values_(Block::uninitialised(device, type, reflectors, 1)),
      dots_(device.allocate(type, most_chunks * storage_.columns)),
      line_head_(device.allocate(type, 1)) {
  const bool is_symmetric = symmetry != Symmetry::none;
  const Source source = tuning_.source(
      type, "two_sided.cl", Source().define("SYMMETRIC", static_cast<Index>(is_symmetric)));
  tail_dots_ = source.kernel(device, "tail_dots");
  reflect_line_ = source.kernel(device, "reflect_line");
  if (is_symmetric) {
    wanted_groups_ *= 2;  // Those above the diagonal have nothing to read.
    mirrored_ = device.allocate(type, rows * strips_of(columns));
    parts_ = device.allocate(type, 1 + strips_of(columns));
    symmetrise_ = source.kernel(device, "symmetrise");
  }
}

void ReflectedSide::reflect(Index index, Index head, Index first, Index count,
                            const Block& other_terms) {
  Device& device = *storage_.device;
  const Index rows = storage_.rows;
  const Index group = tuning_.group_size;
  const Index strips = strips_of(columns_ - first) + strips_of(count + 1);
  const Index wanted_chunks = std::clamp<Index>(wanted_groups_ / strips, 1, most_chunks);
  const Index chunk_rows = ceil_div(rows - head, wanted_chunks * group) * group;
  const Index chunks = ceil_div(rows - head, chunk_rows);
  const auto terms = static_cast<cl_int>(count);
  device.launch(tail_dots_, {group, chunks, strips},
                Arguments(storage_.buffer, rows, columns_, head, first, terms, chunk_rows,
                          static_cast<cl_int>(index % 2), dots_, mirrored_, line_head_));
  device.launch(
      reflect_line_, {group, strips_of(std::max(rows - head, columns_ - first))},
      Arguments(storage_.buffer, rows, columns_, head, first, terms, static_cast<cl_int>(chunks),
                dots_, mirrored_, line_head_, other_terms.buffer, other_terms.offset,
                vectors_.buffer, index, values_.buffer, parts_));
}

void ReflectedSide::reflect_symmetric(Index index, Index count, const Block& other_terms,
                                      const Block& diagonal) {
  const Index head = index + 1;
  const Index lines = columns_ - head;
  reflect(index, head, head, count, other_terms);
  storage_.device->launch(
      symmetrise_, {tuning_.group_size, ceil_div(lines, tuning_.group_size)},
      Arguments(storage_.buffer, columns_, other_terms.buffer, head, static_cast<cl_int>(count),
                parts_, static_cast<cl_int>(strips_of(lines)), diagonal.buffer));
}

}  // namespace clm::kernels
