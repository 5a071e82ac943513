#include "kernels/user_kernel.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <utility>

#include "runtime/error.h"
#include "runtime/profile.h"
#include "runtime/registry.h"

namespace clm::kernels {
namespace {

using Role = Parameter::Role;

// As options, so that the source goes to the driver unchanged and its log has the user's lines.
constexpr const char* missing_values =
    "-DNA_LOGICAL=CHAR_MIN -DNA_INTEGER=INT_MIN -DNA_FLOAT=as_float(0x7fc007a2) "
    "-DNA_REAL=as_double(0x7ff80000000007a2L)";

constexpr std::array numbers_of_opencl{
    Number{"double", 8, true, Type::float64}, Number{"float", 4, true, Type::float32},
    Number{"int", 4, true, Type::integer},    Number{"uint", 4, false, Type::integer},
    Number{"char", 1, true, Type::logical},   Number{"uchar", 1, false, std::nullopt},
    Number{"short", 2, true, std::nullopt},   Number{"ushort", 2, false, std::nullopt},
    Number{"long", 8, true, std::nullopt},    Number{"ulong", 8, false, std::nullopt},
};

std::string chosen_name(cl_program program, const std::string& wanted) {
  std::size_t count = 0;
  check(clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, nullptr),
        "clGetProgramInfo");
  if (count == 0) {
    fail(ErrorKind::argument, "gpuKernel", "the source has no function declared `kernel void`");
  }
  std::istringstream names(text_from("clGetProgramInfo", [&](auto... rest) {
    return clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, rest...);
  }));
  std::string listed;
  for (std::string name; std::getline(names, name, ';');) {
    if (name == wanted || (wanted.empty() && count == 1)) return name;
    listed += text(listed.empty() ? "" : ", ", '"', name, '"');
  }
  fail(ErrorKind::argument, "gpuKernel", "`name` must be one of the source's kernels: ", listed);
}

template <typename Value>
Value group_info(cl_kernel kernel, const Device& device, cl_kernel_work_group_info what) {
  Value value{};
  check(clGetKernelWorkGroupInfo(kernel, device.description().handle, what, sizeof value, &value,
                                 nullptr),
        "clGetKernelWorkGroupInfo");
  return value;
}

bool is_count(double value) { return value >= 0 && value <= 0x1p53 && value == std::floor(value); }

}  // namespace

UserKernel::UserKernel(Device& device, const std::string& source, std::string name)
    : device_(device), name_(std::move(name)) {
  require_unforked();
  program_ = device.programs().described(source, missing_values);
  name_ = chosen_name(program_, name_);
  cl_int status = CL_SUCCESS;
  kernel_.reset(clCreateKernel(program_, name_.c_str(), &status));
  check(status, "clCreateKernel");
  cl_uint count = 0;
  check(clGetKernelInfo(kernel_.get(), CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr),
        "clGetKernelInfo");
  for (cl_uint position = 0; position < count; ++position) {
    parameters_.push_back(describe(position));
  }
  if (std::none_of(parameters_.begin(), parameters_.end(),
                   [](const Parameter& parameter) { return parameter.role == Role::output; })) {
    fail(ErrorKind::argument, name_, "the kernel has no result; give it a `global` pointer that ",
         "is not `const`");
  }
  require_local_memory(device, kernel_.get(), name_.c_str());
  local_bytes_ =
      static_cast<double>(group_info<cl_ulong>(kernel_.get(), device, CL_KERNEL_LOCAL_MEM_SIZE));
}

Parameter UserKernel::describe(cl_uint position) const {
  const auto words = [&](cl_kernel_arg_info what) {
    return text_from("clGetKernelArgInfo", [&](auto... rest) {
      return clGetKernelArgInfo(kernel_.get(), position, what, rest...);
    });
  };
  const auto flags = [&](cl_kernel_arg_info what, auto value) {
    check(clGetKernelArgInfo(kernel_.get(), position, what, sizeof value, &value, nullptr),
          "clGetKernelArgInfo");
    return value;
  };
  const auto space = flags(CL_KERNEL_ARG_ADDRESS_QUALIFIER, cl_kernel_arg_address_qualifier{});
  const auto qualifiers = flags(CL_KERNEL_ARG_TYPE_QUALIFIER, cl_kernel_arg_type_qualifier{});
  Role role = Role::input;
  if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) role = Role::value;
  if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) role = Role::scratch;
  if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL && (qualifiers & CL_KERNEL_ARG_TYPE_CONST) == 0) {
    role = Role::output;
  }

  const std::string name = words(CL_KERNEL_ARG_NAME);
  const std::string declared = words(CL_KERNEL_ARG_TYPE_NAME);
  const std::string type = role == Role::value ? declared : declared.substr(0, declared.rfind('*'));
  const bool is_array = role == Role::input || role == Role::output;
  for (const Number& number : numbers_of_opencl) {
    if (type.rfind(number.name, 0) != 0 || (is_array && !number.element)) continue;
    for (const Index width : {1, 2, 3, 4, 8, 16}) {
      if (type.substr(number.name.size()) != (width == 1 ? "" : std::to_string(width))) continue;
      if (number.element) device_.require_type(*number.element, name_);
      return {name, type, role, number, width};
    }
  }
  fail(ErrorKind::type, name_, "R has nothing to pass as `", declared, " ", name, "`; ",
       is_array ? "arrays hold double, float, int, uint or char" : "use one of OpenCL's numbers",
       ", and another name for one must come from #define, not typedef");
}

// In the first bytes.
std::uint64_t UserKernel::encoded(const Parameter& parameter, double value) const {
  const Number& number = parameter.number;
  std::uint64_t bits = 0;
  if (number.is_real()) {
    encode(*number.element, Layout::r, &value, &bits, 1);
    return bits;
  }
  const double end =
      std::ldexp(1.0, static_cast<int>(8 * number.bytes) - (number.is_signed ? 1 : 0));
  const double least = number.is_signed ? -end : 0;
  if (is_na(value) && number.is_signed && number.element) value = least;
  if (!(value >= least && value < end && value == std::floor(value))) {
    fail(ErrorKind::type, name_, "`", parameter.name, "` is declared ", parameter.type_name,
         ", which cannot hold ",
         std::isnan(value) ? "NA or NaN" : text(std::setprecision(15), value));
  }
  return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                   : static_cast<std::uint64_t>(value);
}

void UserKernel::add_scratch(Arguments& arguments, const Parameter& parameter, double count) {
  if (!is_count(count) || count == 0) {
    fail(ErrorKind::argument, name_, "`", parameter.name, "` is local memory, so it takes its ",
         "number of elements, which must be whole and positive");
  }
  const double bytes =
      count * static_cast<double>(parameter.number.bytes * parameter.padded_width());
  scratch_bytes_ += bytes;
  const double total = local_bytes_ + scratch_bytes_;
  if (total > static_cast<double>(device_.description().local_memory)) {
    fail(ErrorKind::device, name_, "with `", parameter.name, "` it needs ", std::setprecision(15),
         total, " bytes of local memory, and ", device_.label(), " has ",
         device_.description().local_memory);
  }
  arguments.add_local_memory(static_cast<std::size_t>(bytes));
}

void UserKernel::add_numbers(Arguments& arguments, const Parameter& parameter,
                             const std::vector<double>& numbers) {
  if (parameter.role == Role::scratch) {
    add_scratch(arguments, parameter, numbers.at(0));
    return;
  }
  std::string bytes;
  for (const double number : numbers) {
    const std::uint64_t bits = encoded(parameter, number);
    bytes.append(reinterpret_cast<const char*>(&bits), parameter.number.bytes);
  }
  bytes.resize(parameter.number.bytes * parameter.padded_width());
  arguments.add_bytes(bytes.data(), bytes.size());
}

Range UserKernel::range(const std::vector<double>& global, const std::vector<double>& local) const {
  if (global.empty() || global.size() > 3 || !std::all_of(global.begin(), global.end(), is_count)) {
    fail(ErrorKind::argument, name_, "`global` must be one, two or three whole numbers");
  }
  if (!local.empty() &&
      (local.size() != global.size() || !std::all_of(local.begin(), local.end(), is_count) ||
       std::count(local.begin(), local.end(), 0) != 0)) {
    fail(ErrorKind::argument, name_, "`local` must have a positive whole number for each of the ",
         global.size(), " in `global`");
  }
  Range result{{1, 1, 1}, std::nullopt, {}, static_cast<cl_uint>(global.size())};
  std::copy(global.begin(), global.end(), result.global.begin());
  const auto required =
      group_info<Range::Sizes>(kernel_.get(), device_, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  if (local.empty() && required[0] == 0) return result;

  Range::Sizes group = local.empty() ? required : Range::Sizes{1, 1, 1};
  std::copy(local.begin(), local.end(), group.begin());
  if (required[0] != 0 && group != required) {
    fail(ErrorKind::argument, name_, "the kernel requires `local` to be ", required[0], " x ",
         required[1], " x ", required[2]);
  }
  double items = 1;
  for (std::size_t i = 0; i < group.size(); ++i) {
    items *= static_cast<double>(group[i]);
    if (result.global[i] % group[i] == 0) continue;
    fail(ErrorKind::argument, name_, "`global` must be a multiple of `local`, and ",
         result.global[i], " is not one of ", group[i],
         "; round it up, and have the kernel test its bounds");
  }
  if (items > static_cast<double>(device_.description().max_group_size)) {
    fail(ErrorKind::device, name_, "`local` asks for ", items, " work-items in a group, and ",
         device_.label(), " allows ", device_.description().max_group_size);
  }
  result.local = group;
  return result;
}

void UserKernel::launch(const Range& range, const Arguments& arguments) const {
  const Naming naming([&] { return "your kernel " + name_; });
  device_.launch_whole(program_, kernel_.get(), range, arguments);
}

}  // namespace clm::kernels
