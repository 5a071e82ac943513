#include "kernels/factor_tuning.h"

namespace clm::kernels {
namespace {

constexpr int first_capability_with_memory_model = 70;

}  // namespace

FactorTuning::FactorTuning(const Block& matrix) {
  const Description& description = matrix.device->description();
  const bool is_recent_nvidia = description.nvidia_capability >= first_capability_with_memory_model;
  group_size = description.tuned("factor.group_size", 128);
  leaf = description.tuned("factor.leaf", is_recent_nvidia ? 64 : 32);
  panel = description.tuned("factor.panel", is_recent_nvidia ? 32 : 16);
  block = description.tuned("factor.block", 512);
  terms = description.tuned("factor.terms", 64);
  groups_can_wait = is_recent_nvidia && description.tuned("factor.groups_can_wait", 1) != 0;

  const auto fits = [&](Index elements) {
    return bytes_of(matrix.type, elements) <= description.local_memory;
  };
  while (group_size > description.max_group_size || !fits(8 * group_size)) group_size /= 2;
  if (group_size < columns_per_group) {
    fail(ErrorKind::device, "factorise", matrix.device->label(), " has too small work-groups");
  }
  while (2 * leaf > group_size || !fits(leaf * leaf)) leaf /= 2;
  while (2 * panel > group_size || !fits((panel + 2) * (group_size + 2))) panel /= 2;
}

Source FactorTuning::source(Type type, const char* file) const {
  Source source;
  source.define("GROUP", group_size)
      .define("LEAF", leaf)
      .define("PANEL", panel)
      .define("TERMS", terms)
      .define("COLUMNS", columns_per_group)
      .define("GROUPS_CAN_WAIT", static_cast<Index>(groups_can_wait))
      .use_type(type)
      .include(file);
  return source;
}

}  // namespace clm::kernels
