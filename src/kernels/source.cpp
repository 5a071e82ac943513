#include "kernels/source.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "runtime/session.h"
#include "runtime/status.h"

namespace clm::kernels {
namespace {

void expand(std::istream& lines, std::string& out) {
  constexpr std::string_view directive = "#include \"";
  for (std::string line; std::getline(lines, line);) {
    if (line.compare(0, directive.size(), directive) != 0) {
      out.append(line).push_back('\n');
      continue;
    }
    const std::string name = line.substr(directive.size(), line.rfind('"') - directive.size());
    std::ifstream file(std::filesystem::u8path(session().kernel_folder) / name);
    if (!file) fail(ErrorKind::driver, "compile", name, " is missing; install clmatrix again");
    expand(file, out);
  }
}

}  // namespace

Source& Source::define(std::string_view name, std::string_view value) {
  return line("#define ", name, " ", value);
}

Source& Source::use_type(Type type) {
  return line("#undef TYPE\n#define TYPE TYPE_", name_of(type)).include("typed.cl");
}

std::string Source::expanded(const Description& description) const {
  Source prelude;
  prelude.define("NVIDIA_CAPABILITY", description.nvidia_capability);
  prelude.define("ADDRESS_BITS", description.address_bits);
  prelude.define("HAS_DOUBLE", static_cast<Index>(description.has_double));
  prelude.define("EXACT_FLOAT_DIVISION", static_cast<Index>(description.exact_float_division));
  prelude.define("KEEPS_NAN_PAYLOADS", static_cast<Index>(description.keeps_nan_payloads()));
  prelude.define("GROUPS_STALLED", Index{groups_stalled});
  for (std::size_t bit = 0; bit < status_flags.size(); ++bit) {
    prelude.define(status_flags[bit].macro, Index{1} << bit);
  }
  for (const Type type : all_types) {
    prelude.define(text("TYPE_", name_of(type)), static_cast<Index>(type) + 1);
  }
  std::istringstream lines(prelude.include("prelude.cl").text_ + text_);
  std::string out;
  expand(lines, out);
  return out;
}

cl_kernel Source::kernel(Device& device, const char* name) const {
  return device.programs().kernel(text_, name, [&] { return expanded(device.description()); });
}

}  // namespace clm::kernels
