#include "graph/batch.h"

#include <algorithm>

#include "graph/adjoints.h"
#include "graph/evaluate.h"
#include "graph/launch.h"
#include "graph/movement.h"
#include "graph/selection.h"
#include "graph/shorthand.h"
#include "runtime/session.h"

namespace clm {
namespace {

// A fusable primitive in every slice. Its own code runs on stand-ins the size of one slice.
class InEachSlice final : public Fusable {
 public:
  InEachSlice(const std::shared_ptr<const Fusable>& primitive, const std::vector<Slices>& inputs,
              const ArraySpec& output, Device& device, Index count)
      : count_(count) {
    std::vector<NodePtr> stand_ins;
    for (const Slices& input : inputs) {
      stand_ins.push_back(std::make_shared<Node>(device, input.type(), input.length(), nullptr));
      is_shared_.push_back(input.is_shared());
    }
    one_ = std::make_shared<Node>(&device, output.type, output.shape.length(), primitive,
                                  std::move(stand_ins));
  }

  static Slices of(const std::shared_ptr<const Fusable>& primitive,
                   const std::vector<Slices>& inputs, const ArraySpec& output, Device& device,
                   Index count) {
    std::vector<Array> arrays;
    arrays.reserve(inputs.size());
    for (const Slices& input : inputs) arrays.push_back(input.array());
    const auto each = std::make_shared<InEachSlice>(primitive, inputs, output, device, count);
    return {Array::lazy(each, arrays), output.shape};
  }

  [[nodiscard]] std::string_view name() const override { return own().name(); }
  [[nodiscard]] kernels::Cost cost() const override { return own().cost(); }
  [[nodiscard]] int weight() const override {
    return own().weight() + 3 + static_cast<int>(is_shared_.size());
  }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(const std::vector<Array>&) const override {
    return {{one_->type(), Shape::matrix(one_->length(), count_)}};
  }

  // Work that is quick to repeat in one short slice is not in a whole batch.
  [[nodiscard]] Access access(const Node& node, std::size_t input) const override {
    const bool repeats = node.length() > 2 * node.inputs()[input]->length();
    return std::max(own().access(*one_, input), repeats ? Access::resampled : Access::permuted);
  }

  Value lower(Lowering& lowering, const Node& node, Value position) const override {
    const auto [place, slice] = lowering.expression().cell_of(position, one_->length());
    for (std::size_t i = 0; i < is_shared_.size(); ++i) {
      lowering.add_alias({one_->inputs()[i].get(), node.inputs()[i],
                          is_shared_[i] ? std::nullopt : std::optional(slice)});
    }
    return own().lower(lowering, *one_, place);
  }

  void vjp(const Backward& step) const override {
    if (!only_moves(own())) return Fusable::vjp(step);
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      if (!Adjoints::wants(step.inputs[i])) continue;
      step.adjoints.add_at(step.inputs[i], sources_in(step.inputs, i), step.adjoint());
    }
  }

 private:
  // For each element, its position in that input, or NA if it comes from another.
  [[nodiscard]] Array sources_in(const std::vector<Array>& inputs, std::size_t input) const {
    Device& device = inputs[input].device();
    std::vector<Slices> labels;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Shape& shape = inputs[i].shape();
      const Array all = i == input ? Array::positions(shape, &device)
                        : !is_discrete(inputs[i].type())
                            ? Array::constant(double_na(), Type::index, shape, &device)
                            : inputs[i];
      labels.push_back(is_shared_[i] ? Slices::shared(all)
                                     : Slices(all, Shape::vector(one_->inputs()[i]->length())));
    }
    return of(std::static_pointer_cast<const Fusable>(one_->primitive()), labels,
              {Type::index, Shape::vector(one_->length())}, device, count_)
        .array();
  }

  [[nodiscard]] const Fusable& own() const { return *one_->fusable(); }

  NodePtr one_;
  std::vector<bool> is_shared_;
  Index count_;
};

std::vector<Array> arrays_of(const std::vector<Slices>& values) {
  std::vector<Array> arrays;
  arrays.reserve(values.size());
  for (const Slices& value : values) arrays.push_back(value.array());
  return arrays;
}

std::vector<Slices> all_shared(const std::vector<Array>& arrays) {
  std::vector<Slices> values;
  values.reserve(arrays.size());
  for (const Array& array : arrays) values.push_back(Slices::shared(array));
  return values;
}

// `source` has a column for each slice.
Array view_of_columns(const Array& source, const Mapping& mapping, Index length) {
  const Shape shape = Shape::matrix(length, source.columns());
  if (const std::optional<Mapping> whole = across_slices(mapping, length, source.rows())) {
    return view(source, *whole, shape);
  }
  const Shape one = Shape::vector(length);
  return InEachSlice::of(std::make_shared<View>(mapping, one),
                         {{source, Shape::vector(source.rows())}}, {source.type(), one},
                         source.device(), source.columns())
      .array();
}

// The outputs of one slice, or none if its values are ones that the primitive refuses.
std::vector<Array> outputs_in_slice(const BatchStep& step, Index number) {
  std::vector<Array> inputs;
  for (const Slices& input : step.inputs) {
    inputs.push_back(input.is_shared()
                         ? input.array()
                         : view(input.array(), {number * input.length()}, input.shape()));
  }
  try {
    return applied(step.primitive, inputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::singular && error.kind() != ErrorKind::argument) throw;
    return {};
  }
}

}  // namespace

Slices Slices::shared(const Array& value) {
  Slices slices(value, value.shape());
  slices.is_shared_ = true;
  return slices;
}

// Slices with no elements are all alike.
Slices::Slices(const Array& all, Shape shape)
    : elements_(std::make_shared<Elements>(Elements{all, std::nullopt})),
      shape_(shape),
      is_shared_(shape.length() == 0) {}

Slices::Slices(Broadcast broadcast, Shape shape)
    : elements_(std::make_shared<Elements>(Elements{std::nullopt, std::move(broadcast)})),
      shape_(shape),
      is_shared_(false) {}

Type Slices::type() const {
  return broadcast() != nullptr ? broadcast()->source.type() : elements_->array.value().type();
}

const Slices::Broadcast* Slices::broadcast() const {
  return elements_->broadcast ? &*elements_->broadcast : nullptr;
}

Slices Slices::reshaped(Shape shape) const {
  Slices copy = *this;
  copy.shape_ = shape;
  return copy;
}

Slices Slices::chosen(const Array& numbers) const {
  const auto columns_of = [&](const Array& all) {
    return Selection::crossing(Selection::regular({}, Shape::vector(all.rows())),
                               Selection::listed(numbers, false), all.rows(), all.device())
        .read(all);
  };
  const Broadcast* own = broadcast();
  if (own == nullptr) return {columns_of(array()), shape_};
  return {{columns_of(own->source), own->mapping, own->factor}, shape_};
}

Array Slices::array() const {
  std::optional<Array>& array = elements_->array;
  if (!array) {
    const auto& [source, mapping, factor] = *broadcast();
    const Array repeated = view_of_columns(source, mapping, length());
    array = factor ? apply("*", {flat(*factor), repeated}, repeated.shape()) : repeated;
  }
  return array->reshaped(is_shared_ ? shape_ : Shape::matrix(length(), array->length() / length()));
}

Array Slices::columns(Index count) const {
  return recycle(array(), Shape::matrix(length(), count));
}

Array Slices::side_by_side() const {
  const Array all = array();
  return all.reshaped(Shape::matrix(shape_.rows, all.length() / shape_.rows));
}

std::vector<Slices> BatchStep::results(const std::vector<Array>& arrays) const {
  std::vector<Slices> values;
  values.reserve(arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) values.emplace_back(arrays[i], outputs[i].shape);
  return values;
}

bool BatchStep::shares_all_but(std::size_t input) const {
  return input < inputs.size() && std::all_of(inputs.begin(), inputs.end(), [&](const Slices& x) {
           return x.is_shared() || &x == &inputs[input];
         });
}

std::vector<Slices> BatchStep::on_all_columns(std::size_t input) const {
  std::vector<Array> arrays = arrays_of(inputs);
  arrays[input] = inputs[input].side_by_side();
  std::vector<Slices> values = all_shared(applied(primitive, arrays));
  values.front() = {values.front().array(), outputs.front().shape};
  return values;
}

std::vector<Slices> Primitive::batched(const BatchStep& step) const {
  for (const Slices& input : step.inputs) {
    if (!input.is_shared()) input.array().compute();
  }
  std::vector<Array> stacks;
  for (const auto& [type, shape] : step.outputs) {
    stacks.push_back(
        Array::constant(0, type, Shape::matrix(shape.length(), step.count()), &step.batch.device));
  }
  std::vector<std::int32_t> failed(step.count());
  for (Index number = 0; number < step.count(); ++number) {
    session().check_interrupt();
    const std::vector<Array> outputs = outputs_in_slice(step, number);
    failed[number] = static_cast<std::int32_t>(outputs.empty());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Array& output = outputs[i];
      if (output.length() == 0) continue;
      if (output.node()->device_if_placed() == nullptr) output.node()->place(step.batch.device);
      stacks[i] = stacks[i].moved_to(output.device());
      kernels::Expression piece = fuse(output.node());
      piece.set_target(piece.map(piece.position(), {number * output.length()}));
      // Nothing else has seen the stack yet, so it can be written to.
      kernels::store(output.device(), piece, output.length(), stacks[i].buffer());
    }
  }
  if (std::count(failed.begin(), failed.end(), 1) > 0) {
    step.batch.failures.push_back(Array::uploaded(step.batch.device, failed.data(), Type::integer,
                                                  Shape::vector(step.count())));
  }
  return step.results(stacks);
}

std::vector<Slices> Fusable::batched(const BatchStep& step) const {
  return {InEachSlice::of(std::static_pointer_cast<const Fusable>(step.primitive), step.inputs,
                          step.outputs.front(), step.batch.device, step.count())};
}

std::vector<Slices> apply_batched(const std::shared_ptr<const Primitive>& primitive,
                                  const std::vector<Slices>& inputs, Batch& batch) {
  if (std::all_of(inputs.begin(), inputs.end(), [](const Slices& x) { return x.is_shared(); })) {
    return all_shared(applied(primitive, arrays_of(inputs)));
  }
  std::vector<Array> outlines;
  outlines.reserve(inputs.size());
  for (const Slices& input : inputs) {
    outlines.push_back(Array::constant(0, input.type(), input.shape(), &batch.device));
  }
  return primitive->batched({primitive, inputs, primitive->output_shapes(outlines), batch});
}

Slices view(const Slices& source, const Mapping& mapping, Shape shape) {
  if (source.is_shared()) return Slices::shared(view(source.array(), mapping, shape));
  const Mapping simple = simplified(mapping, shape.length());
  if (shape.length() > source.length()) return {{source.array(), simple}, shape};
  return {view_of_columns(source.array(), simple, shape.length()), shape};
}

Slices transpose(const Slices& x) {
  const Shape& shape = x.shape();
  if (x.is_shared()) return Slices::shared(transpose(x.array()));
  return view(x, Mapping::transposing(shape.rows, shape.columns),
              Shape::matrix(shape.columns, shape.rows));
}

std::optional<Mapping> across_slices(const Mapping& mapping, Index length, Index stride) {
  const Mapping simple = simplified(mapping, length);
  if (simple.period == 0)
    return simplified({simple.offset, simple.inner, length, stride}, length + 1);
  const bool continues =
      length % simple.period == 0 && length / simple.period * simple.outer == stride;
  return continues ? std::optional(simple) : std::nullopt;
}

Array column_starts(Device& device, Index length, Index count, Index stride) {
  return view(Array::positions(Shape::longest_vector(), &device), {0, 0, length, stride},
              Shape::matrix(length, count));
}

}  // namespace clm
