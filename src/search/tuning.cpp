#include "search/tuning.h"

#include <algorithm>
#include <limits>

#include "kernels/tuning.h"

namespace clm::search {
namespace {

constexpr Index warp_size = 32;
constexpr Index local_bytes_per_item = 112;  // In the exact scores of a batch of doubles.
constexpr Index mebibyte = Index{1} << 20;

}  // namespace

Index strand_count(Index width) {
  return std::min(power_of_two_at_least(ceil_div(width, 16)), most_strands);
}

Index Tuning::team_size(Index width) const {
  return serial_items || group_size < strand_count(width) ? 1 : strand_count(width);
}

Tuning tuning_for(const Description& description, Type type) {
  const bool is_cpu = description.kind == DeviceKind::cpu;
  const auto memory = static_cast<Index>(description.memory);
  const auto max_buffer = static_cast<Index>(description.max_buffer);
  Tuning tuning{};
  tuning.serial_items = is_cpu;
  tuning.group_size = is_cpu ? 32 : 256;
  while (tuning.group_size > description.max_group_size ||
         tuning.group_size * local_bytes_per_item > static_cast<Index>(description.local_memory)) {
    tuning.group_size /= 2;
  }
  const bool has_warps = !is_cpu && tuning.group_size >= warp_size;
  tuning.shuffles = has_warps && description.nvidia_capability >= 70;
  tuning.tensor_cores = has_warps && description.nvidia_capability >= 80;
  tuning.busy_groups = description.compute_units * description.tuned("search.groups_per_unit", 8);
  const bool few_registers = kernels::has_few_registers(description);
  const bool would_spill = few_registers && type == Type::float64;
  tuning.scan_lanes = description.tuned("search.scan_lanes", few_registers ? 8 : 16);
  tuning.score_lanes = description.tuned("search.score_lanes", would_spill ? 1 : 3);
  tuning.plain = tuning.shuffles ? Blocking{4, 4} : would_spill ? Blocking{1, 2} : Blocking{2, 4};
  tuning.tiled_item = description.tuned("search.tiled_item", tuning.shuffles ? 8 : 4);
  tuning.least_tiled = !is_cpu && tuning.group_size == tiled_side * tiled_side
                           ? description.tuned("search.least_tiled", 32)
                           : std::numeric_limits<Index>::max();
  tuning.most_ranked_pairs =
      description.tuned("search.most_ranked_pairs", description.compute_units << 20);
  tuning.tile = {description.tuned("search.row_blocks", 1),
                 description.tuned("search.query_blocks", 1)};
  tuning.tile_group_size =
      std::min(tuning.group_size, description.tuned("search.tile_group_size", 128));
  tuning.least_batch = description.tuned("search.least_batch", tuning.tensor_cores ? 3
                                                               : is_cpu            ? 6
                                                                                   : 16);
  tuning.least_bytes = description.tuned("search.least_bytes", is_cpu ? mebibyte : 32 * mebibyte);
  tuning.most_ranked = description.tuned("search.most_ranked", is_cpu ? 2048 : 32768);
  tuning.pass_bytes =
      description.tuned("search.pass_bytes", std::min({2048 * mebibyte, memory / 32, max_buffer}));
  tuning.pass_work = description.compute_units << (is_cpu ? 29 : 33);
  tuning.merged_bytes = std::min(memory / 16, max_buffer);
  return tuning;
}

}  // namespace clm::search
