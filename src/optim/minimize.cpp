// Chooses the model and where it lives.
#include <memory>

#include "optim/bfgs.h"
#include "optim/device_matrix.h"
#include "optim/host_matrix.h"
#include "optim/limited_memory.h"
#include "optim/solver.h"

namespace clm::optim {
namespace {

// Up to here the matrix stays in a core's cache, and a product takes less than a trip to a device.
constexpr Index most_host_parameters = 500;

template <typename Vector>
std::unique_ptr<Model<Vector>> bfgs_on(Device& device, Index size, const Settings& settings) {
  return std::make_unique<Bfgs<Vector, DeviceMatrix>>(DeviceMatrix(device, size, settings.type),
                                                      settings);
}

std::unique_ptr<Model<HostVector>> model_for(const HostVector& start, const Settings& settings) {
  Device* device = settings.device;
  if (settings.method == Method::limited_memory) {
    // Sending a step costs about as much as all the work on it.
    if (device == nullptr) return std::make_unique<LimitedMemory<HostVector>>(settings);
    return std::make_unique<RemoteLimitedMemory>(*device, settings);
  }
  const Index size = start.size();
  const auto current_device_has_type = [&] {
    return settings.type != Type::float64 || session().current_device().description().has_double;
  };
  if (device == nullptr && (size <= most_host_parameters || !current_device_has_type())) {
    return std::make_unique<Bfgs<HostVector, HostMatrix>>(HostMatrix(size, settings.type),
                                                          settings);
  }
  return bfgs_on<HostVector>(device != nullptr ? *device : session().current_device(), size,
                             settings);
}

std::unique_ptr<Model<DeviceVector>> model_for(const DeviceVector& start,
                                               const Settings& settings) {
  if (settings.method == Method::limited_memory) {
    return std::make_unique<LimitedMemory<DeviceVector>>(settings);
  }
  return bfgs_on<DeviceVector>(start.array().device(), start.size(), settings);
}

template <typename Vector>
Result<Vector> solve(const Problem<Vector>& problem, const Settings& settings) {
  const std::unique_ptr<Model<Vector>> model = model_for(problem.start, settings);
  return Solver<Vector>(problem, settings, *model).run();
}

}  // namespace

Result<HostVector> minimize(const Problem<HostVector>& problem, const Settings& settings) {
  return solve(problem, settings);
}

Result<DeviceVector> minimize(const Problem<DeviceVector>& problem, const Settings& settings) {
  return solve(problem, settings);
}

}  // namespace clm::optim
