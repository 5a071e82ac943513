#include "runtime/version.h"

#include "runtime/error.h"

namespace clm {

std::string why_outdated(const Description& device) {
  const std::string version = text_from("clGetDeviceInfo", [&](auto... rest) {
    return clGetDeviceInfo(device.handle, CL_DEVICE_VERSION, rest...);
  });
  const std::string standard = version.substr(0, version.find(' ', sizeof "OpenCL"));
  if (standard == "OpenCL 1.0" || standard == "OpenCL 1.1") {
    return text("its driver has only ", standard, ", and 1.2 is needed");
  }
  // The first release crashes on an array in a kernel's arguments, which no check could survive.
  if (device.platform_name == "rusticl" && device.driver.rfind("22.", 0) == 0) {
    return text("its driver, Rusticl ", device.driver, ", miscompiles kernels");
  }
  return "";
}

}  // namespace clm
