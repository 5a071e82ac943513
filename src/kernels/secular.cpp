#include "kernels/secular.h"

#include <cmath>
#include <numeric>

#include "kernels/factor_tuning.h"
#include "runtime/transfer.h"

namespace clm::kernels {

SecularSolution::SecularSolution(Device& device, Type type, const Arrow& arrow)
    : arrow_(arrow),
      count_(static_cast<cl_int>(arrow.poles.size())),
      roots_(Block::uninitialised(device, type, count_, 2)) {
  const std::vector<double>& weights = arrow.weights;
  std::vector<double> reals = arrow.poles;
  std::vector<int> places = arrow.places;
  reals.insert(reals.end(), weights.begin(), weights.end());
  for (const Arrow::Rotation& rotation : arrow.rotations) {
    reals.insert(reals.end(), {rotation.cosine, rotation.sine});
    places.insert(places.end(), {rotation.emptied, rotation.kept});
  }
  reals_ = Block::uploaded(device, type, reals, 1).buffer;
  const auto place_count = static_cast<Index>(places.size());
  places_ = device.allocate(Type::integer, place_count);
  upload(device, {places_, Type::integer, place_count}, places.data());

  const FactorTuning tuning(roots_);
  const Source source = tuning.source(type, "secular.cl");
  Arguments arguments(reals_, count_);
  arguments.add_real(type,
                     2 * std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0));
  arguments.add(roots_.buffer);
  Grid grid{tuning.group_size, count_};
  grid.group_work = bisection_work * count_;
  device.launch(source.kernel(device, "find_roots"), grid, arguments);
  device.launch(source.kernel(device, "fit_weights"), {tuning.group_size, count_},
                Arguments(reals_, count_, roots_.buffer));
}

std::vector<double> SecularSolution::values() const {
  std::vector<double> roots = roots_.downloaded();
  for (cl_int i = 0; i < count_; ++i) roots[i] = std::sqrt(roots[i] * roots[i] + roots[count_ + i]);
  roots.resize(count_);
  return roots;
}

Block SecularSolution::vectors(Side side) const {
  Device& device = *roots_.device;
  const auto places = static_cast<cl_int>(arrow_.places.size());
  const auto left_out = static_cast<cl_int>(side == Side::left && arrow_.has_extra_column);
  const Index size = places - left_out;
  const Block as_rows = Block::zeros(device, roots_.type, size, size);
  const FactorTuning tuning(roots_);
  const Source source = tuning.source(roots_.type, "secular.cl");
  device.launch(source.kernel(device, "form_vectors"), {tuning.group_size, size},
                Arguments(reals_, count_, roots_.buffer, places_,
                          static_cast<cl_int>(side == Side::left), as_rows.buffer, size));
  if (const auto rotations = static_cast<cl_int>(arrow_.rotations.size()); rotations > left_out) {
    device.launch(
        source.kernel(device, "rotate_back"),
        {tuning.group_size, ceil_div(size, tuning.group_size)},
        Arguments(reals_, count_, places_, places, left_out, rotations, as_rows.buffer, size));
  }
  return as_rows.transposed();
}

}  // namespace clm::kernels
