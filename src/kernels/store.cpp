#include "kernels/store.h"

#include <algorithm>
#include <climits>

#include "kernels/compiling.h"
#include "kernels/fused.h"
#include "kernels/interpreter.h"
#include "kernels/naming.h"
#include "kernels/task.h"
#include "kernels/tuning.h"
#include "runtime/profile.h"

namespace clm::kernels {
namespace {

// A work-group that reads a transpose takes a patch, about square, so that it uses whole cache
// lines of both its source and its result.
constexpr Index patch_run = 8;
constexpr Index widest_patch = 32;

void launch_store(Device& device, const Expression& expression, Index length, const Buffer& out) {
  const Naming naming([&] { return words_for_store(expression); });
  if (!should_compile(device, Host::store, expression, length)) {
    interpret(device, expression, length, out);
    return;
  }
  const StreamTuning tuning = stream_tuning(device.description());
  // One lane compiles soonest.
  const Index lanes = is_worth_compiling(device, length) ? lanes_for(expression, tuning) : 1;
  const Index rows = std::max<Index>(expression.rows(), 1);
  const Index columns = length / rows;
  const Index span = tuning.group_size * lanes;
  const bool patches = expression.reads_transposed() && tuning.group_size >= patch_run &&
                       rows * columns == length && rows >= widest_patch &&
                       std::max(rows, columns) <= INT_MAX;
  cl_uint patch_shift = 0;
  while (Index{1} << patch_shift < std::min({columns, widest_patch, span / patch_run}))
    ++patch_shift;
  const Index groups =
      patches ? ceil_div(rows, span >> patch_shift) * ceil_div(columns, 1 << patch_shift)
              : ceil_div(length, span);

  Source body;
  body.define("GROUP", tuning.group_size)
      .define("SERIAL_ITEMS", static_cast<Index>(tuning.serial_items))
      .define("PATCHES", static_cast<Index>(patches))
      .define("IS_SHORT", static_cast<Index>(length < span))
      .include("store.cl");
  const Divisor by_rows(rows);
  FusedKernel(device, "store")
      .slot("X", expression, lanes)
      .launch(
          body, {tuning.group_size, groups, 1, 1, expression.work() * static_cast<double>(span)},
          Arguments(out, length, rows, columns, by_rows.multiplier, by_rows.shift, patch_shift));
}

}  // namespace

void store(Device& device, const Expression& expression, Index length, const Buffer& out) {
  if (length == 0) return;
  const auto launch = [&] { launch_store(device, expression, length, out); };
  if (!TaskObserver::wants(expression, length)) return launch();
  TaskObserver::active->launch_in_place_of(device, {{expression, length, out}}, launch);
}

Buffer store(Device& device, const Expression& expression, Index length) {
  Buffer out = device.allocate(expression.type(), length);
  store(device, expression, length, out);
  return out;
}

}  // namespace clm::kernels
