#include "kernels/store.h"

#include "kernels/fused.h"
#include "kernels/interpreter.h"
#include "kernels/tuning.h"

namespace clm::kernels {
namespace {

// Rows in the patch of a work-group that reads a transpose, so that it uses whole cache lines of
// both its source and its result.
constexpr Index patch_rows = 32;

}  // namespace

void store(Device& device, const Expression& expression, Index length, const Buffer& out) {
  if (length == 0) return;
  if (!is_worth_compiling(device, length) && can_interpret(expression)) {
    interpret(device, expression, length, out);
    return;
  }
  const StreamTuning tuning = stream_tuning(device.description());
  const Index lanes = lanes_for(expression, tuning);
  const Index rows = std::max<Index>(expression.rows(), 1);
  const Index columns = length / rows;
  const Index patch_columns = tuning.group_size * lanes / patch_rows;
  const bool patches = expression.reads_transposed() && tuning.group_size >= patch_rows &&
                       rows * columns == length && rows >= patch_rows && columns >= patch_columns;
  const Index groups = patches ? ceil_div(rows, patch_rows) * ceil_div(columns, patch_columns)
                               : ceil_div(length, tuning.group_size * lanes);

  Source body;
  body.define("GROUP", tuning.group_size)
      .define("SERIAL_ITEMS", static_cast<Index>(tuning.serial_items))
      .define("PATCH_ROWS", patches ? patch_rows : 0)
      .include("store.cl");
  const Divisor by_rows(rows);
  FusedKernel(device, "store")
      .slot("X", expression, lanes)
      .launch(body, {tuning.group_size, groups},
              Arguments(out, length, rows, columns, by_rows.multiplier, by_rows.shift));
}

Buffer store(Device& device, const Expression& expression, Index length) {
  Buffer out = device.allocate(expression.type(), length);
  store(device, expression, length, out);
  return out;
}

}  // namespace clm::kernels
