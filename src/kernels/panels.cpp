#include "kernels/panels.h"

#include <algorithm>
#include <utility>

namespace clm::kernels {
namespace {

// Each group reads what all the others found, so more groups than this gain nothing.
constexpr Index groups_per_unit = 2;
constexpr Index words_per_letter = 4;

Buffer zero_words(Device& device, Index count) {
  return Block::zeros(device, Type::integer, count, 1).buffer;
}

}  // namespace

Stepper::Stepper(const Block& matrix, const char* file, const char* name, Index most_groups)
    : device_(*matrix.device),
      tuning_(matrix),
      most_groups_(most_groups),
      kernel_(tuning_.source(matrix.type, file).kernel(device_, name)),
      mail_(zero_words(
          device_, 2 * (groups_for(matrix.rows) + 1) * (tuning_.panel + 2) * words_per_letter)) {}

Index Stepper::groups_for(Index rows) const {
  return std::min(most_groups_, ceil_div(rows, tuning_.group_size));
}

bool Stepper::takes_all_steps(const Grid& grid) const {
  return grid.groups_x == 1 ||
         (tuning_.groups_can_wait && grid.groups_x <= device_.actual_description().compute_units);
}

Elimination::Elimination(const Block& square, Buffer row_order)
    : square_(square),
      stepper_(square, "elimination.cl", "eliminate", square.rows),
      row_order_(std::move(row_order)),
      places_(square.device->allocate(Type::integer, square.rows)),
      pivot_rows_(square.device->allocate(Type::integer, stepper_.tuning().panel)),
      exchanges_(zero_words(*square.device, 1)) {}

void Elimination::eliminate(Index first, Index width) {
  const Index order = square_.rows;
  const auto columns = static_cast<cl_int>(width);
  stepper_.run(order - first, width, square_.buffer, order, first, columns, places_, pivot_rows_,
               exchanges_);
  const FactorTuning& tuning = stepper_.tuning();
  Device& device = *square_.device;
  device.launch(tuning.source(square_.type, "elimination.cl").kernel(device, "exchange_rows"),
                {tuning.group_size, ceil_div((order + 1) * 2 * tuning.panel, tuning.group_size)},
                Arguments(square_.buffer, order, first, columns, places_, pivot_rows_, row_order_));
}

PanelReflection::PanelReflection(const Block& matrix, Block triangle, Convention convention)
    : matrix_(matrix),
      triangle_(std::move(triangle)),
      convention_(convention),
      stepper_(matrix, "householder.cl", "reflect_panel",
               groups_per_unit * matrix.device->description().compute_units) {}

void PanelReflection::reflect(Index first, Index width) {
  stepper_.run(matrix_.rows - first, width, matrix_.buffer, matrix_.rows, first,
               static_cast<cl_int>(width), triangle_.buffer, triangle_.rows,
               static_cast<cl_int>(convention_ == Convention::linpack_reflects));
}

}  // namespace clm::kernels
