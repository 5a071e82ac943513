#include "kernels/bisection.h"

#include "kernels/factor_tuning.h"

namespace clm::kernels {

std::vector<double> bisect(Device& device, Type type, const std::vector<double>& diagonal,
                           const std::vector<double>& beside, Index count) {
  std::vector<double> elements;
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    elements.insert(elements.end(), {i == 0 ? 0 : beside[i - 1] * beside[i - 1], diagonal[i]});
  }
  const Block band = Block::uploaded(device, type, elements, 2);
  const Block found = Block::uninitialised(device, type, count, 1);
  const FactorTuning tuning(found);
  Grid grid{tuning.group_size, ceil_div(count, tuning.group_size)};
  grid.group_work = bisection_work * static_cast<double>(tuning.group_size * band.columns);
  device.launch(tuning.source(type, "bisection.cl").kernel(device, "bisect"), grid,
                Arguments(band.buffer, static_cast<cl_int>(band.columns),
                          static_cast<cl_int>(count), found.buffer));
  return found.downloaded();
}

}  // namespace clm::kernels
