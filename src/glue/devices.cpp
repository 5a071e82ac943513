// Exports for R/device.R, and the session's hooks.
#include <set>

#include "glue/residents.h"
#include "graph/pinning.h"
#include "kernels/driver_check.h"
#include "runtime/registry.h"
#include "runtime/session.h"

namespace clm::glue {
namespace {

std::optional<double> memory_limit() {
  static SEXP name = Rf_install("clmatrix.memory_limit");
  SEXP option = Rf_GetOption1(name);
  if (option == R_NilValue) return std::nullopt;
  if (Rf_isNumeric(option) == 0 || Rf_xlength(option) != 1 || !(Rf_asReal(option) > 0)) {
    fail(ErrorKind::argument, "option clmatrix.memory_limit", "must be a positive number of bytes");
  }
  return Rf_asReal(option);
}

std::optional<Type> chosen_real_type() {
  static SEXP name = Rf_install("clmatrix.type");
  SEXP option = Rf_GetOption1(name);
  if (option == R_NilValue) return std::nullopt;
  return choose<Type>(option, "option clmatrix.type",
                      {{"double", Type::float64}, {"float", Type::float32}});
}

// R's handlers run in here. If one resumes, so does the work.
void check_interrupt() {
  const BuffersFixed fixed;
  Rcpp::unwindProtect([] {
    R_CheckUserInterrupt();
    return R_NilValue;
  });
}

void start_session(const std::string& kernel_folder, Index most_threads) {
  Session& hooks = session();
  hooks.kernel_folder = kernel_folder;
  hooks.most_threads = most_threads;
  hooks.cache_folder = [] { return Rcpp::as<std::string>(r_function("cache_folder")()); };
  hooks.memory_limit = memory_limit;
  hooks.current_device = []() -> Device& {
    return *from_r<Device*>(r_function("current_device")());
  };
  hooks.chosen_real_type = chosen_real_type;
  hooks.inform = [](const std::string& message) { r_function("message")(message); };
  hooks.explain_compiling = [] { r_function("explain_compiling")(); };
  hooks.collect_garbage = [](Collection depth) {
    r_function("collect_garbage")(depth == Collection::full);
  };
  hooks.check_interrupt = check_interrupt;
}
EXPORT_TO_R(start_session);

// The narrowest of the devices' default types; with no devices, the host's.
std::string default_type(const Rcpp::List& devices) {
  Type type = chosen_real_type().value_or(Type::float64);
  for (SEXP id : devices) type = std::min(type, from_r<Device*>(id)->default_real_type());
  return std::string(name_of(type));
}
EXPORT_TO_R(default_type);

bool has_doubles(Device* device) { return device->description().has_double; }
EXPORT_TO_R(has_doubles);

const char* name_of(DeviceKind kind) {
  if (kind == DeviceKind::gpu) return "gpu";
  return kind == DeviceKind::cpu ? "cpu" : "accelerator";
}

Rcpp::List device_columns() {
  const auto column = [](auto field) {
    std::vector<decltype(field(Description{}))> values;
    for (const Device& device : all_devices()) values.push_back(field(device.description()));
    return values;
  };
  using Rcpp::Named;
  using Row = const Description&;
  return Rcpp::List::create(
      Named("name") = column([](Row row) { return row.name; }),
      Named("type") = column([](Row row) { return std::string(name_of(row.kind)); }),
      Named("double") = column([](Row row) { return row.has_double; }),
      Named("memory") = column([](Row row) { return static_cast<double>(row.memory); }),
      Named("unified") = column([](Row row) { return row.unified_memory; }),
      Named("max_buffer") = column([](Row row) { return static_cast<double>(row.max_buffer); }),
      Named("units") = column([](Row row) { return static_cast<int>(row.compute_units); }),
      Named("vendor") = column([](Row row) { return row.vendor_name; }),
      Named("platform") = column([](Row row) { return row.platform_name; }),
      Named("driver") = column([](Row row) { return row.driver; }));
}
EXPORT_TO_R(device_columns);

std::string driver_problem(Device* device) { return kernels::driver_problem(*device); }
EXPORT_TO_R(driver_problem);

Rcpp::NumericVector device_room(Device* device) {
  const std::size_t limit = device->pool().limit();
  const std::size_t free = limit - std::min(limit, device->pool().bytes_in_use());
  return Rcpp::NumericVector::create(Rcpp::Named("free", free),
                                     Rcpp::Named("largest", device->description().max_buffer));
}
EXPORT_TO_R(device_room);

void evaluate_within(SEXP value, std::set<Device*>& devices) {
  if (is_resident(value) || holds_array(value)) {
    if (TYPEOF(value) == CPLXSXP) from_r<fourier::Complex>(value).compute();
    for (const Array& piece : is_split(value) ? pieces_of(value) : resident_arrays(value)) {
      piece.start();
      devices.insert(&piece.device());
    }
  } else if (TYPEOF(value) == VECSXP) {
    for (SEXP element : elements_of(value)) evaluate_within(element, devices);
  }
}

// With no device objects, waits for every device in use.
void synchronize(SEXP values) {
  std::set<Device*> devices;
  evaluate_within(values, devices);
  if (devices.empty() && devices_discovered() && !is_forked()) {
    for (Device& device : all_devices()) devices.insert(&device);
  }
  for (Device* device : devices) device->finish();
}
EXPORT_TO_R(synchronize);

void start_evaluating(SEXP x) {
  for (const Array& piece : pieces_of(x)) piece.compute();
}
EXPORT_TO_R(start_evaluating);

Rcpp::List statistics(bool reset) {
  std::size_t in_use = 0;
  std::size_t pooled = 0;
  if (devices_discovered()) {
    for (Device& device : all_devices()) {
      in_use += device.pool().bytes_in_use();
      pooled += device.pool().bytes_pooled();
    }
  }
  const Counters counters = session().counters;
  if (reset) session().counters = {};
  using Rcpp::Named;
  return Rcpp::List::create(
      Named("uploads", counters.uploads), Named("upload_bytes", counters.upload_bytes),
      Named("downloads", counters.downloads), Named("download_bytes", counters.download_bytes),
      Named("launches", counters.launches), Named("compiles", counters.compiles),
      Named("bytes_in_use", in_use), Named("bytes_pooled", pooled));
}
EXPORT_TO_R(statistics);

void release_memory() {
  if (!devices_discovered()) return;
  unpin_all();
  for (Device& device : all_devices()) device.pool().release_all();
}
EXPORT_TO_R(release_memory);

// Describes a device as it is, but for the settings given. Names that are not limits are tuning.
void restrict_device(Device* device, const Rcpp::List& settings) {
  Description description = device->actual_description();
  const Rcpp::RObject names = settings.names();
  for (R_xlen_t i = 0; i < settings.size(); ++i) {
    const std::string name = CHAR(STRING_ELT(names, i));
    const auto value = from_r<Index>(settings[i]);
    if (name == "gpu") {
      description.kind = value != 0 ? DeviceKind::gpu : DeviceKind::cpu;
    } else if (name == "double") {
      description.has_double = value != 0;
    } else if (name == "fast_doubles") {
      description.fast_doubles = value != 0;
    } else if (name == "exact_division") {
      description.exact_float_division = value != 0;
    } else if (name == "denormals") {
      description.float_denormals = value != 0;
    } else if (name == "unified") {
      description.unified_memory = value != 0;
    } else if (name == "nvidia_capability") {
      description.nvidia_capability = static_cast<int>(value);
    } else if (name == "address_bits") {
      description.address_bits = static_cast<int>(value);
    } else if (name == "units") {
      description.compute_units = value;
    } else if (name == "max_group_size") {
      description.max_group_size = value;
    } else if (name == "local_memory") {
      description.local_memory = value;
    } else if (name == "memory") {
      description.memory = value;
    } else if (name == "max_buffer") {
      description.max_buffer = value;
    } else {
      description.tuning_overrides[name] = value;
    }
  }
  device->redescribe(description);
}
EXPORT_TO_R(restrict_device);

}  // namespace
}  // namespace clm::glue
