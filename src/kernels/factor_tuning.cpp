#include "kernels/factor_tuning.h"

#include <algorithm>

namespace clm::kernels {
namespace {

constexpr int first_capability_with_memory_model = 70;
// A panel with this many rows for each compute unit is bound by memory, and so is better narrow.
constexpr Index tall_share = 512;

}  // namespace

FactorTuning::FactorTuning(const Block& matrix) {
  const Description& description = matrix.device->description();
  const bool is_recent_nvidia = description.nvidia_capability >= first_capability_with_memory_model;
  is_gpu = matrix.device->actual_description().kind != DeviceKind::cpu;
  const bool is_tall = is_gpu && matrix.rows > tall_share * description.compute_units;
  group_size = description.tuned("factor.group_size", is_tall ? 256 : 128);
  leaf = description.tuned("factor.leaf", is_recent_nvidia ? 64 : 32);
  panel = description.tuned("factor.panel", is_recent_nvidia && !is_tall ? 32 : 16);
  block = description.tuned("factor.block", 512);
  terms = description.tuned("factor.terms", 64);
  groups_can_wait =
      description.tuned("factor.groups_can_wait", static_cast<Index>(is_recent_nvidia)) != 0;
  wide_group = description.tuned("factor.wide_group", is_recent_nvidia ? 512 : 256);
  const bool is_slow_type = matrix.type == Type::float64 && !description.fast_doubles;
  most_held = description.tuned("factor.most_held", is_recent_nvidia && !is_slow_type ? 64 : 24);
  abreast = description.tuned("factor.abreast", description.compute_units);

  // The kernels that need most local memory hold about this many elements.
  const auto fits = [&] {
    return bytes_of(matrix.type, (panel + 4) * (group_size + 2) + 2 * terms) <=
           description.local_memory;
  };
  while (group_size > description.max_group_size) group_size /= 2;
  constexpr Index local_per_item = 9;  // In the kernels of wide groups, at most.
  while (wide_group > description.max_group_size ||
         bytes_of(matrix.type, local_per_item * wide_group) > description.local_memory) {
    wide_group /= 2;
  }
  while (!fits() && group_size > 2) (panel > 8 ? panel : group_size) /= 2;
  if (std::min(group_size, wide_group) < 2) {
    fail(ErrorKind::device, "factorise", matrix.device->label(), " has too small work-groups");
  }
  leaf = std::min(leaf, group_size / 2);
  panel = std::min(panel, group_size / 2);
}

Source FactorTuning::source(Type type, const char* file, Source source) const {
  source.define("GROUP", group_size)
      .define("LEAF", leaf)
      .define("PANEL", panel)
      .define("TERMS", terms)
      .define("IS_GPU", static_cast<Index>(is_gpu))
      .define("GROUPS_CAN_WAIT", static_cast<Index>(groups_can_wait))
      .use_type(type)
      .include(file);
  return source;
}

}  // namespace clm::kernels
