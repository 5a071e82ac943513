#include "graph/reductions.h"

#include "graph/adjoints.h"
#include "graph/elementwise.h"
#include "graph/launch.h"
#include "graph/views.h"
#include "kernels/two_way.h"

namespace clm {
namespace {

Axis other(Axis axis) { return axis == Axis::each_row ? Axis::each_column : Axis::each_row; }

}  // namespace

std::vector<ArraySpec> Reduce::output_shapes(const std::vector<Array>& inputs) const {
  return {{reduction_.result_type(inputs[0].type()), Shape::vector(reduction_.outputs())}};
}

bool Reduce::shares_pass_with(const Deferred& other) const {
  const auto* reduce = dynamic_cast<const Reduce*>(&other);
  return reduce != nullptr && reduce->element_ == element_ &&
         reduce->reduction_.shares_pass_with(reduction_);
}

std::vector<Buffer> Reduce::launch(Launch& launch) const {
  std::vector<Buffer> results;
  std::vector<kernels::ReductionJob> jobs;
  for (std::size_t i = 0; i < launch.size(); ++i) {
    results.push_back(launch.allocate(i));
    jobs.push_back({static_cast<const Reduce&>(launch.primitive(i)).reduction_, results.back()});
  }
  std::optional<kernels::Epilogue> epilogue;
  if (launch.has_epilogue()) epilogue = launch.epilogue_reading(results);
  const Index rows = reduction_.columns > 1 ? reduction_.rows : 0;
  const kernels::Expression operand = launch.operand(0, rows);
  if (launch.has_follower()) {
    kernels::reduce_two_ways(launch.device(), operand, jobs.front(), epilogue.value(),
                             launch.follower_operand(results.front(), rows), jobs.back());
  } else {
    kernels::reduce(launch.device(), operand, jobs, epilogue ? &*epilogue : nullptr);
  }
  launch.note_epilogue_done();
  return results;
}

void Reduce::vjp(const Backward& step) const {
  step.adjoints.add(step.inputs[0], reduction_vjp(reduction_, step.inputs[0], step.adjoint()));
}

Array reduce(const Array& x, Reducer reducer, Axis axis, bool remove_missing) {
  if (const std::optional<Array> original = untransposed(x)) {
    return reduce(*original, reducer, other(axis), remove_missing);
  }
  const bool needs_real = reducer == Reducer::mean || reducer == Reducer::product;
  const Array input = needs_real ? cast(x, real_type({x})) : x;
  kernels::Reduction reduction{reducer, axis, x.rows(), x.columns(), remove_missing};
  if (reduction.outputs() == 1) {
    reduction = {reducer, Axis::each_column, x.length(), 1, remove_missing};
  }
  return Array::lazy(std::make_shared<Reduce>(reduction, input.type()), {input});
}

Array reduce_all(const Array& x, Reducer reducer, bool remove_missing) {
  const bool order_matters = reducer == Reducer::which_min || reducer == Reducer::which_max;
  const Array elements = order_matters ? x : untransposed(x).value_or(x);
  return reduce(elements.reshaped(Shape::vector(x.length())), reducer, Axis::each_column,
                remove_missing)
      .reshaped({});
}

}  // namespace clm
