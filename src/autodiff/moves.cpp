#include "autodiff/moves.h"

#include "autodiff/arrays.h"
#include "autodiff/tape.h"

namespace clm::autodiff {
namespace {

void start_if_pending(const Array& x) {
  if (x.node()->as<definition::Constant>() == nullptr &&
      x.node()->as<definition::OnHost>() == nullptr) {
    x.start();
  }
}

Array moved_one(const Array& x, Device& device) {
  if (x.node()->device_if_placed() == &device) return x;
  return recorded(
      {x}, [&] { return x.moved_to(device); },
      [x](const Array& /*result*/, const Array& adjoint, Adjoints& adjoints) {
        adjoints.add(x, adjoint.moved_to(x.device()));
      });
}

Array starting_its_adjoint(const Array& x) {
  if (!is_traced(x)) return x;
  return recorded(
      {x}, [&] { return detached(x); },
      [x](const Array& /*result*/, const Array& adjoint, Adjoints& adjoints) {
        start_if_pending(adjoint);
        adjoints.add(x, adjoint);
      });
}

}  // namespace

std::vector<Array> moved(std::vector<Array> arrays, const std::vector<Device*>& devices) {
  for (const Array& array : arrays) start_if_pending(array);
  for (std::size_t i = 0; i < arrays.size(); ++i) arrays[i] = moved_one(arrays[i], *devices.at(i));
  for (Array& array : arrays) array = starting_its_adjoint(array);
  return arrays;
}

}  // namespace clm::autodiff
