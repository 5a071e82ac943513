#include "kernels/two_sided.h"

#include <algorithm>

namespace clm::kernels {

ReflectedSide::ReflectedSide(Device& device, Type type, Index rows, Index columns, Index reflectors)
    : columns_(columns),
      vectors_(Block::zeros(device, type, rows, reflectors)),
      tuning_(vectors_),
      storage_(Block::uninitialised(device, type, rows, columns + tuning_.terms + 1)),
      values_(Block::uninitialised(device, type, reflectors, 1)),
      heads_and_dots_(device.allocate(type, 2 * storage_.columns)),
      parts_(device.allocate(type, 1 + grid_for(std::max(rows, columns)).groups_x)) {
  const Source source = tuning_.source(type, "two_sided.cl");
  tail_dots_ = source.kernel(device, "tail_dots");
  reflect_line_ = source.kernel(device, "reflect_line");
  symmetrise_ = source.kernel(device, "symmetrise");
}

Grid ReflectedSide::grid_for(Index lines) const {
  return {tuning_.group_size, ceil_div(lines, tuning_.group_size)};
}

void ReflectedSide::reflect(Index index, Index head, Index first, Index count,
                            const Block& other_terms) {
  Device& device = *storage_.device;
  const Index rows = storage_.rows;
  const Index line = columns_ + count;
  device.launch(tail_dots_,
                {tuning_.group_size, ceil_div(line + 1 - first, FactorTuning::columns_per_group)},
                Arguments(storage_.buffer, rows, head, first, line, static_cast<cl_int>(index % 2),
                          heads_and_dots_));
  device.launch(reflect_line_, grid_for(std::max(rows - head, columns_ - first)),
                Arguments(storage_.buffer, rows, columns_, other_terms.buffer, other_terms.offset,
                          head, first, static_cast<cl_int>(count), heads_and_dots_, vectors_.buffer,
                          index, values_.buffer, parts_));
}

void ReflectedSide::reflect_symmetric(Index index, Index count, const Block& other_terms,
                                      const Block& diagonal) {
  const Index head = index + 1;
  reflect(index, head, head, count, other_terms);
  storage_.device->launch(symmetrise_, grid_for(columns_ - head),
                          Arguments(storage_.buffer, columns_, other_terms.buffer, head,
                                    static_cast<cl_int>(count), parts_, diagonal.buffer));
}

}  // namespace clm::kernels
