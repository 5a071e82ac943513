#include "kernels/sort.h"

#include "kernels/scan.h"
#include "kernels/store.h"
#include "kernels/tuning.h"
#include "runtime/session.h"

namespace clm::kernels {
namespace {

constexpr Index digit_count = 256;
constexpr Index squad_size = 32;
constexpr Index sort_lanes = 12;  // With 256 work-items, the most that fits 32 KiB of local memory.
constexpr Index local_bins = 4096;

enum class Wanted { keys, order };

Buffer running_totals(Device& device, const Buffer& counts, Index length) {
  Expression totals;
  totals.set_result(totals.supplied(Type::index));
  Buffer out = device.allocate(Type::index, length);
  scan(device, {Reducer::sum, length, Expression::reading(counts, Type::integer), totals}, out);
  return out;
}

Buffer radix_sort(Device& device, Buffer keys, Type type, Index length, Ordering ordering,
                  Wanted wanted) {
  const Description& description = device.description();
  Index group_size = team_tuning(description).group_size;
  if (group_size < squad_size) group_size = 1;
  const Index lanes = description.tuned("sort.lanes", sort_lanes);
  const Index part = part_length(description, length, group_size * lanes);
  const Index parts = ceil_div(length, part);
  const bool is_lone_tile = group_size > 1 && length <= group_size * lanes;
  Source source;
  source.define("GROUP", group_size)
      .define("LANES", lanes)
      .define("KEY", size_of(type) == sizeof(cl_uint) ? "uint" : "ulong")
      .use_type(type)
      .include("sort.cl");

  Buffer order;
  const auto bits = static_cast<cl_uint>(8 * size_of(type));
  for (cl_uint shift = 0; shift < bits; shift += 8) {
    const auto pass = [&](const char* name, const auto&... rest) {
      device.launch(source.kernel(device, name), {group_size, parts},
                    Arguments(keys, static_cast<cl_uint>(length), static_cast<cl_uint>(part), shift,
                              static_cast<cl_int>(ordering.decreasing),
                              static_cast<cl_int>(ordering.missing_last), rest...));
    };
    session().check_interrupt();
    Buffer ends;
    if (!is_lone_tile) {
      const Buffer counts = device.allocate(Type::integer, digit_count * parts);
      pass("count_digits", counts);
      ends = running_totals(device, counts, digit_count * parts);
    }
    const bool needs_keys = wanted == Wanted::keys || shift + 8 < bits;
    Buffer new_keys = needs_keys ? device.allocate(type, length) : nullptr;
    Buffer new_order = wanted == Wanted::order ? device.allocate(Type::integer, length) : nullptr;
    pass("distribute", ends, order, new_keys, new_order);
    keys = std::move(new_keys);
    order = std::move(new_order);
  }
  return wanted == Wanted::keys ? keys : order;
}

}  // namespace

Buffer sorted(Device& device, const Buffer& keys, Type type, Index length, Ordering ordering) {
  return radix_sort(device, keys, type, length, ordering, Wanted::keys);
}

Buffer order(Device& device, const Buffer& keys, Type type, Index length, Ordering ordering) {
  return radix_sort(device, keys, type, length, ordering, Wanted::order);
}

Buffer histogram(Device& device, const Buffer& values, Index length, Index bins) {
  Expression zero;
  zero.set_result(zero.scalar(Type::integer, 0));
  Buffer counts = store(device, zero, bins);
  const Index group_size = team_tuning(device.description()).group_size;
  const Index part = part_length(device.description(), length, 8 * group_size);
  Source source;
  source.define("GROUP", group_size).define("LOCAL_BINS", bins <= local_bins ? local_bins : 0);
  device.launch(source.include("histogram.cl").kernel(device, "histogram"),
                {group_size, ceil_div(length, part)},
                Arguments(values, length, part, static_cast<cl_uint>(bins), counts));
  return counts;
}

}  // namespace clm::kernels
